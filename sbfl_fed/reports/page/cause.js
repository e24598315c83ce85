// Why the chosen tests fail: the verdict, what changed, the values, the patch and the tests themselves.

const CHANGES_AT_FIRST = 12;

// `go` has the actions that leave the panel: `toView(view)` and `toLine(file, line)`.
function causePanel(view, go) {
  if (!view.cause) return overview(go);
  const { cause } = view;
  const where = (place) => placeLink(place, go);
  // Sections start open where the ranking below has little to add.
  const isAnswer = cause.verified || !view.total;
  return [
    el("h2", verdictOf(cause), cause.elsewhere && el("span.pill.quiet", cause.elsewhere)),
    cause.summary && el("p", quoted(cause.summary)),
    cause.weak && !cause.verified && el("p.warning", quoted(cause.weak)),
    changes(cause),
    edits(cause, where),
    cause.patch && undoing(cause),
    cause.trace && values(cause.trace, where),
    cause.proposal && proposal(cause.proposal),
    folded(`${cause.size} failing`, isAnswer && !cause.patch, testList(view.tests, failure), cause.rerun && commandBlock("rerun", cause.rerun)),
    nextStep(),
  ];
}

const folded = (title, open, ...body) => el("details.fold", open ? { open: "" } : {}, el("summary", title), ...body);

const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const verdictOf = (cause) => el(cause.verified ? "span.passing" : "span", capitalized(cause.verdict) || "Where to look");

const nextStep = () => data.why && el("p.quiet", "Next, find the cause by rerunning: ", el("code", data.why));

function overview(go) {
  const item = (view, index) =>
    el("li", button(`Cause ${index + 1}`, () => go.toView(view)), el("span", el("b", verdictOf(view.cause)), el("span.quiet", ` · ${view.cause.size}`)));
  return [el("h2", plural(views.length - 1, "cause")), el("ul.causes", views.slice(1).map(item)), nextStep()];
}

// A place is a button if the page holds its file.
function placeLink({ file, line }, go) {
  const label = `${file}:${line}`;
  if (!fileNumbers.has(file)) return el("code.quiet", label);
  return el("button.link", { type: "button", onclick: () => go.toLine(fileNumbers.get(file), line) }, label);
}

function changes(cause) {
  if (!cause.changes.length) return null;
  const list = el("ul.changes", cause.changes.map((change) => el("li", el("code", change))));
  const isOpen = !cause.verified && cause.changes.length <= CHANGES_AT_FIRST;
  return folded(isOpen ? cause.changesTitle : `${cause.changesTitle} (${counted(cause.changes.length)})`, isOpen, list);
}

function edits(cause, where) {
  if (!cause.edits.length) return null;
  const shown = cause.edits.map((edit) => el("div.edit", where(edit), diffBlock(edit.diff)));
  const hidden = cause.editCount - cause.edits.length;
  const body = [shown, hidden && el("p.quiet", `… and ${plural(hidden, "more edit")}`)];
  return cause.verified ? body : folded(plural(cause.editCount, "edit"), cause.kind !== "edit", body);
}

function undoing(cause) {
  return [
    cause.ifIntended && el("p", cause.ifIntended, cause.undo && " To undo it:"),
    cause.undo && commandBlock("undo", cause.undo),
    folded("The patch that undoes it", !cause.edits.length, patchBlock(cause.patch, "undo.patch")),
  ];
}

function patchBlock(patch, name) {
  const save = () => {
    const href = URL.createObjectURL(new Blob([patch.text], { type: "text/x-diff" }));
    el("a", { href, download: name }).click();
  };
  return [diffBlock(patch.diff), el("p.quiet", button(`Save ${name}`, save), " It applies with ", el("code", "git apply"), " in pytest's root.")];
}

function values(trace, where) {
  return folded(
    trace.title,
    true,
    trace.values.length && valuesTable(trace.values, where),
    trace.chain.length && [el("p.quiet", "On the way to the failure:"), valuesTable(trace.chain, where)],
    trace.parting && el("p.quiet", "The failing and the passing test first part at ", where(trace.parting)),
  );
}

// A model's own words are quoted, so that they cannot pass for the report's.
function proposal({ title, verified, explanation, check, patch }) {
  return folded(
    el(verified ? "span.passing" : "span.warning", title),
    true,
    el("blockquote", explanation),
    check && el("p", check),
    patch && patchBlock(patch, "proposal.patch"),
  );
}

// The button that chooses a view.
function causeCard(view, index, choose) {
  const [first] = view.tests;
  const size = view.cause?.size ?? plural(data.tally.failed, "test");
  const title = index ? `Cause ${index}` : view.cause ? "Failing" : "All failures";
  return el(
    views.length > 1 ? "button.group" : "div.group",
    views.length > 1 ? { type: "button", onclick: choose } : {},
    el("span.clip", el("b", title), el("span.quiet", ` · ${size}`), view.cause?.verified && el("span.passing", " · verified")),
    view.cause && [
      el("code.failing.clip", { title: data.tests[first] }, splitTest(first).name),
      el("code.quiet.clip", data.failures[first].message.split("\n")[0]),
    ],
  );
}
