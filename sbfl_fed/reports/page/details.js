// What is known about the selected line: its standing, the evidence, and its tests.

const SIGNALS_AT_FIRST = 4;
const RERUN_TESTS = 10;

const section = (title, ...body) => el("section", el("h3", title), ...body);

function details(view, file, line, place) {
  const row = view.rowOf(place);
  const seen = view.valuesAt(file, places.line[place] ?? line, places.end[place] ?? line);
  const valueSections = seen.map(([trace, values]) => section("Values", el("p.quiet.small", trace.title), valuesTable(values)));
  if (row < 0) return [el("section", el("h2", `${data.files[file].name}:${line}`), el("p.quiet", whyUnranked(view))), valueSections];
  const tests = testsOf(place);
  const failing = tests.filter((test) => view.failing.has(test));
  const passing = tests.filter((test) => !(test in data.failures));
  return [
    standing(view, row, place),
    data.leads.filter((lead) => lead.place === place).map(leadSection),
    valueSections,
    evidence(view, row),
    failing.length && section(`${plural(failing.length, "failing test")} ran it`, testList(failing, failure)),
    passing.length && section(`${plural(passing.length, "passing test")} ran it`, testList(passing, (test) => el("code.passing", splitTest(test).name))),
    rerun(view, failing),
  ];
}

function whyUnranked(view) {
  // A flaky test's lines are not ranked, though it ran them.
  if ((view.cause ? [view] : views).some((each) => each.cause?.kind === "flaky")) return "This line is not a suspect.";
  const cut = view.place.length < view.total ? `, or it is not among their ${counted(view.place.length)} best suspects` : "";
  return `${view === views[0] ? "No failing test" : "None of these failing tests"} ran this line${cut}.`;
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
      figure(`${counted(view.passed[row])}/${counted(data.passing)}`, "passing"),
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

const leadSection = (lead) => section(lead.title, diffBlock(lead.diff), el("p.quiet", lead.evidence));

function rerun(view, failing) {
  // Tests that fail only in some order may pass on their own.
  if (view.cause?.kind === "order" && view.cause.rerun) return section("See them fail", commandBlock("rerun", view.cause.rerun));
  const tests = [...new Set(failing.map((test) => data.failures[test].argument))].filter(Boolean);
  if (!tests.length) return null;
  const title = tests.length > RERUN_TESTS ? `Rerun the first ${RERUN_TESTS}` : "Rerun the failing tests";
  return section(title, commandBlock("rerun", [data.pytest, ...tests.slice(0, RERUN_TESTS)].join(" ")));
}
