// The ranked list, by statement, function or file, and the groups of failures above it.

const LEVELS = ["statement", "function", "file"];

class SuspectList {
  #view;
  #level;
  #ranking;
  #shown = []; // the rows that pass the filter
  index = -1;

  constructor(choose) {
    this.chooseAt = (index) => {
      if (this.#shown.length) choose(this.#ranking.place[this.#shown[clamp(index, 0, this.#shown.length - 1)]]);
    };
    this.rows = new Rows(byId("suspects"), { height: 54, wholeUpTo: 200, build: (index) => this.#row(index), choose: this.chooseAt });
  }

  fill(view, level, filter) {
    this.#view = view;
    this.#level = level;
    this.#ranking = { statement: view, function: view.functions, file: view.files }[level];
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const all = this.#ranking.place;
    this.#shown = [...all.keys()];
    if (words.length) this.#shown = this.#shown.filter((row) => words.every((word) => this.#text(all[row]).includes(word)));
    this.rows.reset(this.#shown.length);
    const total = level === "statement" ? view.total : all.length;
    const some = this.#shown.length < total ? `${counted(this.#shown.length)} of ` : "";
    byId("count").textContent = `${some}${plural(total, level)} run by failing tests`;
  }

  // Mark the row that holds a place.
  follow(place) {
    const holds = {
      statement: (other) => other === place,
      function: (other) => places.file[other] === places.file[place] && places.function[other] === places.function[place],
      file: (other) => places.file[other] === places.file[place],
    }[this.#level];
    const exact = this.#shown.findIndex((row) => this.#ranking.place[row] === place);
    const found = exact >= 0 ? exact : this.#shown.findIndex((row) => holds(this.#ranking.place[row]));
    this.rows.select(found);
    if (found >= 0) this.rows.reveal((this.index = found));
  }

  #searchable = [];

  #text(place) {
    if (this.#level === "file") return fileOf(place).name.toLowerCase();
    if (this.#level === "function") return `${fileOf(place).name} ${functionOf(place)}`.toLowerCase();
    return (this.#searchable[place] ??= `${fileOf(place).name}:${places.line[place]} ${functionOf(place)} ${codeOf(place)}`.toLowerCase());
  }

  #row(index) {
    const [view, ranking, row] = [this.#view, this.#ranking, this.#shown[index]];
    const place = ranking.place[row];
    const path = fileOf(place).name;
    const cut = path.lastIndexOf("/") + 1;
    const [folder, name, below] = {
      statement: [path.slice(0, cut), `${path.slice(cut)}:${places.line[place]}`, codeOf(place) || functionOf(place)],
      function: ["", functionOf(place) || path.slice(cut), path],
      file: [path.slice(0, cut), path.slice(cut), `most suspect at line ${places.line[place]}`],
    }[this.#level];
    return el(
      "div.suspect.heated",
      { "--heat": view.heat(ranking, row), "--share": view.share(ranking, row), title: path },
      el("span.rank", rankLabel(ranking, row)),
      el("span.where", el("span.quiet.clip", folder), el("b.clip", name)),
      el("span.value", view.figure(ranking, row)),
      el("code.quiet.clip", below),
      el("span.meter"),
    );
  }
}

function groupCard(view, index, choose) {
  const several = views.length > 1;
  const tests = plural(view.tests.length, "failing test");
  const title = index ? `Cause ${index}` : several ? "All failures" : tests;
  const first = view.tests[0];
  return el(
    several ? "button.group" : "div.group",
    several ? { type: "button", onclick: () => choose(index) } : {},
    el("span.clip", el("b", title), several && el("span.quiet", ` · ${tests}`)),
    (index || !several) && [
      el("code.failing.clip", { title: data.tests[first] }, splitTest(first).name),
      el("code.quiet.clip", data.failures[first].message.split("\n")[0]),
    ],
  );
}
