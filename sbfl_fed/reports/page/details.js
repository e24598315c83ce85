// What is known about the selected line: its standing, the evidence, and its tests.

const SIGNALS_AT_FIRST = 4;
const TESTS_AT_FIRST = 8;
const TESTS_AT_A_TIME = 500;
const RERUN_TESTS = 10;

const section = (title, ...body) => el("section", el("h3", title), ...body);

function details(view, file, line, place) {
  const row = view.rowOf(place);
  if (row < 0) {
    const cut = view.place.length < view.total ? `, or it is not among their ${counted(view.place.length)} best suspects` : "";
    const whose = view === views[0] ? "No failing test" : "None of these failing tests";
    return [el("section", el("h2", `${data.files[file].name}:${line}`), el("p.quiet", `${whose} ran this line${cut}.`))];
  }
  const tests = testsOf(place);
  const failing = tests.filter((test) => view.failing.has(test));
  const passing = tests.filter((test) => !(test in data.failures));
  return [
    standing(view, row, place),
    ...data.leads.filter((lead) => lead.place === place).map(leadSection),
    evidence(view, row),
    failing.length && section(`${plural(failing.length, "failing test")} ran it`, testList(failing, failure)),
    passing.length && section(`${plural(passing.length, "passing test")} ran it`, testList(passing, (test) => el("code.passing", splitTest(test).name))),
    rerun(failing),
  ].filter(Boolean);
}

function standing(view, row, place) {
  const figure = (value, label) => el("div", el("b", value), el("span", label));
  return el(
    "section",
    el("h2", `${fileOf(place).name}:${places.line[place]}`),
    functionOf(place) && el("p.quiet", "in ", el("code", functionOf(place))),
    el(
      "div.figures",
      figure(`#${counted(view.rank[row])}`, `${isTied(view, row) ? "tied, " : ""}of ${counted(view.total)}`),
      figure(view.figure(view, row), view.calibrated ? "likely" : "score"),
      figure(`${counted(view.failed[row])}/${counted(view.tests.length)}`, "failing"),
      figure(`${counted(view.passed[row])}/${counted(data.tally.passed)}`, "passing"),
    ),
  );
}

function evidence(view, row) {
  const strength = (factor) => Math.abs(Math.log(factor || 1));
  const signals = (view.signals[row] ?? []).toSorted((a, b) => strength(b[1]) - strength(a[1]));
  const [strong, weak] = [signals.slice(0, SIGNALS_AT_FIRST), signals.slice(SIGNALS_AT_FIRST)];
  const reasons = data.reasons[view.reasons[row]].filter((reason) => !strong.some(([text]) => text === reason));
  if (!signals.length && !reasons.length) return null;
  const scale = Math.max(0.7, ...strong.map(([, factor]) => strength(factor)));
  const signal = ([text, factor]) =>
    el(
      factor < 1 ? "li.signal.lowers" : "li.signal",
      { title: "Multiplies the score, relative to a typical suspect" },
      el("b", `×${factor.toFixed(factor < 10 ? 2 : 0)}`),
      el("span.meter", { "--share": strength(factor) / scale }),
      el("span", quoted(data.texts[text])),
    );
  return section(
    "Evidence",
    el("ul.reasons", reasons.map((text) => el("li", quoted(data.texts[text])))),
    el("ul", strong.map(signal)),
    weak.length && el("details.weaker", el("summary.quiet", plural(weak.length, "weaker signal")), el("ul", weak.map(signal))),
  );
}

// Reasons put names between backticks.
const quoted = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));

function leadSection(lead) {
  const lines = lead.diff.map((text) => el(text.startsWith("-") ? "div.failing" : "div.passing", text));
  return section(lead.title, el("pre", lines), el("p.quiet", lead.evidence));
}

function failure(test, position) {
  const name = el("code.failing", splitTest(test).name);
  const { message } = data.failures[test];
  return message ? el("details", position ? {} : { open: "" }, el("summary", name), el("pre.message", message)) : name;
}

function testList(tests, build) {
  const list = el("ul");
  const more = el("button", { type: "button", onclick: () => extend(TESTS_AT_A_TIME) });
  function extend(count) {
    const start = list.children.length;
    for (let index = start; index < Math.min(start + count, tests.length); index++) {
      const { owner } = splitTest(tests[index]);
      const heading = owner && (!index || owner !== splitTest(tests[index - 1]).owner) && el("code.quiet.owner", owner);
      list.append(el("li", { title: data.tests[tests[index]] }, heading, build(tests[index], index)));
    }
    const left = tests.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show ${counted(Math.min(left, TESTS_AT_A_TIME))} more` });
  }
  extend(TESTS_AT_FIRST);
  return [list, more];
}

function rerun(failing) {
  const commands = failing.slice(0, RERUN_TESTS).map((test) => data.failures[test].command).filter(Boolean);
  if (!commands.length) return null;
  const text = el("pre", { id: "command" }, commands.map((each, index) => (index ? each.slice(each.indexOf(" ")) : each)).join(""));
  const copy = el("button", { id: "copy", type: "button" }, "Copy");
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected"; // a page served over plain HTTP has no clipboard
    }
  });
  return section([failing.length > RERUN_TESTS ? `Rerun the first ${RERUN_TESTS}` : "Rerun the failing tests", copy], text);
}
