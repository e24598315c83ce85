// The ranked list, by statement, function or file.

class SuspectList {
  #view;
  #level;
  #ranking;
  #shown = []; // the rows that pass the filter
  index = -1;

  constructor(choose) {
    this.rows = new Rows(byId("suspects"), { height: 54, wholeUpTo: 200, build: (index) => this.#row(index), choose: (index) => choose(this.placeAt(index)) });
  }

  // The best statement of the nearest row; undefined if there are no rows.
  placeAt(index) {
    return this.#ranking.place[this.#shown[clamp(index, 0, this.#shown.length - 1)]];
  }

  fill(view, level, filter) {
    this.#view = view;
    this.#level = level;
    this.#ranking = { statement: view, function: view.functions, file: view.files }[level];
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const all = this.#ranking.place;
    this.#shown = [...all.keys()];
    if (words.length) this.#shown = this.#shown.filter((row) => words.every((word) => searchText(level, all[row]).includes(word)));
    this.index = -1;
    this.rows.select(-1);
    this.rows.reset(this.#shown.length);
    const total = level === "statement" ? view.total : all.length;
    const some = this.#shown.length < total ? `${counted(this.#shown.length)} of ` : "";
    byId("count").textContent = `${some}${plural(total, `suspect ${level}`)}`;
  }

  // Mark the row that holds a place.
  follow(place) {
    const keyOf = { statement: (each) => each, function: functionKey, file: (each) => places.file[each] }[this.#level];
    const key = keyOf(place);
    const found = this.#shown.findIndex((row) => keyOf(this.#ranking.place[row]) === key);
    this.rows.select(found);
    if (found >= 0) this.rows.reveal((this.index = found));
  }

  #row(index) {
    const [view, ranking, row] = [this.#view, this.#ranking, this.#shown[index]];
    const place = ranking.place[row];
    const path = fileOf(place).name;
    const cut = path.lastIndexOf("/") + 1;
    const [folder, name] = [path.slice(0, cut), path.slice(cut)];
    // When room is short the folder gives way, then the name, and never the line number.
    const location = (tag, style) => [el("span.quiet.clip.folder", folder), el(`${tag}.clip${style}`, name), el(`${tag}.at${style}`, `:${places.line[place]}`)];
    const [above, below] = {
      statement: () => [location("b", ""), el("code.quiet.clip", codeOf(place) || functionOf(place))],
      function: () => [el("b.clip", functionOf(place) || name), el("code.where", location("span", ".quiet"))],
      file: () => [location("b", "").slice(0, 2), el("code.quiet.clip", `best at line ${places.line[place]}`)],
    }[this.#level]();
    return el(
      "div.suspect.heated",
      { "--heat": view.heat(ranking, row), "--share": view.share(ranking, row), title: path },
      el("span.rank", rankLabel(ranking, row)),
      el("span.where", above),
      el("span.value", view.figure(ranking, row)),
      below,
      el("span.meter"),
    );
  }
}

const searchTexts = { statement: [], function: [], file: [] };

// What the filter searches for the row whose best statement is `place`: names, and the code of the row.
function searchText(level, place) {
  return (searchTexts[level][place] ??= textsOf(level, place).join(" ").toLowerCase());
}

function textsOf(level, place) {
  const { name, lines } = fileOf(place);
  const own = [`${name}:${places.line[place]}`, functionOf(place)];
  if (level === "statement") return [...own, codeOf(place)];
  if (level === "file") return [name, ...new Set(placesByFile[places.file[place]].map(functionOf)), lines.join(" ")];
  const members = placesInFunction(place);
  if (functionOf(place) === "<module>") return [...own, ...members.map(codeOf)];
  const last = members.reduce((most, member) => Math.max(most, places.end[member]), 0);
  return [...own, lines.slice(places.functionLine[place] - 1, last).join(" ")];
}

let placesByFunction;

function placesInFunction(place) {
  placesByFunction ??= Map.groupBy(places.file.keys(), functionKey);
  return placesByFunction.get(functionKey(place));
}
