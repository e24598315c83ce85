// The pieces that the panel of a cause and the panel of a line share.

const TESTS_AT_FIRST = 8;
const TESTS_AT_A_TIME = 500;

// Sentences put names between backticks.
const quoted = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));

const button = (label, onclick) => el("button", { type: "button", onclick }, label);

function diffBlock(lines) {
  const classOf = (text) => (/^(--- |\+\+\+ |@@)/.test(text) ? ".quiet" : ({ "-": ".removed", "+": ".added" }[text[0]] ?? ""));
  return el("pre.diff", lines.map((text) => el(`div${classOf(text)}`, text || " ")));
}

// A command with a button that copies it. The key `c` presses the button of a `rerun` command.
function commandBlock(kind, command) {
  const text = el("pre.command", command);
  const copy = el("button.copy", { type: "button" }, "Copy");
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected"; // a page served over plain HTTP has no clipboard
    }
  });
  return el(`div.copyable.${kind}`, text, copy);
}

// What expressions held in the failing test and in the passing one. `where` makes a row's first cell, if it has one.
function valuesTable(values, where) {
  const compared = values.some((value) => value.passing !== null);
  const row = (value, index) =>
    el(
      "tr",
      where && el("td.place", isSameLine(value, values[index - 1]) ? "" : where(value)),
      el("td", value.expression),
      el("td.failing", value.failing),
      compared && el("td.passing", value.passing ?? ""),
    );
  const head = compared && el("tr", where && el("th"), el("th"), el("th", "failing"), el("th", "passing"));
  return el("table.values", head, values.map(row));
}

const isSameLine = (a, b) => a.file === b?.file && a.line === b.line;

// A failing test, whose message is open if it is the first of its list.
function failure(test, position) {
  const name = el("code.failing", splitTest(test).name);
  const { message } = data.failures[test];
  return message ? el("details", position ? {} : { open: "" }, el("summary", name), el("pre.message", message)) : name;
}

// Tests under the names of their files. `build` makes the element for one.
function testList(tests, build) {
  const list = el("ul.tests");
  const more = button("", () => {
    const firstNew = list.children.length;
    extend(TESTS_AT_A_TIME);
    // The button may be gone now, and focus would fall back to the top of the page.
    list.children[firstNew].focus();
  });
  function extend(count) {
    const start = list.children.length;
    for (let index = start; index < Math.min(start + count, tests.length); index++) {
      const { owner } = splitTest(tests[index]);
      const isNewOwner = owner && (!index || owner !== splitTest(tests[index - 1]).owner);
      const heading = isNewOwner && el("code.quiet.owner", owner);
      list.append(el("li", { title: data.tests[tests[index]], tabindex: -1 }, heading, build(tests[index], index)));
    }
    const left = tests.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show ${counted(Math.min(left, TESTS_AT_A_TIME))} more` });
  }
  extend(TESTS_AT_FIRST);
  return [list, more];
}
