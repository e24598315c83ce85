// Building blocks. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);

// el("b.rank", {title: "x"}, "text", child). Attributes named --x are style variables, and on… are listeners.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("--")) node.style.setProperty(name, value);
      else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
      else node.setAttribute(name, value);
    }
  }
  node.append(...present(children));
  return node;
}

// Children may be nested in arrays, and a falsy one is left out.
const present = (children) => children.flat(Infinity).filter(Boolean);
const fill = (node, ...children) => node.replaceChildren(...present(children));

const counted = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
