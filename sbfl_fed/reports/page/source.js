// The heat map: one file, each statement tinted by how suspect it is, and a strip that shows the whole file.

class SourcePane {
  static BADGES = 99; // ranks shown in the margin

  #file = -1;
  #view = null;
  #placeAt = new Map(); // by line
  #lines = []; // those shown: all of the source or, without it, the suspect ones
  #shown = []; // the rows: each is a `line`, or the text that an edit `removed` above it
  #added = new Set();
  #line = 0; // the selected one

  constructor(choose) {
    const chooseAt = (index) => choose(this.#file, this.#shown[index].line);
    this.rows = new Rows(byId("source"), { height: 22, wholeUpTo: 800, build: (index) => this.#row(index), choose: chooseAt });
    const map = byId("map");
    map.addEventListener("click", (event) => this.rows.reveal((event.offsetY / map.clientHeight) * this.#span(), { centred: true }));
    new ResizeObserver(() => this.drawMap()).observe(map);
  }

  // `sideways` also brings the start of the line's code into sight.
  show(view, file, line, place, { sideways }) {
    if (file !== this.#file || view !== this.#view) this.#open(view, file);
    this.#line = line;
    const [first, last] = place === undefined ? [line, line] : [places.line[place], places.end[place]];
    const index = this.#shown.findLastIndex((row) => row.line === first);
    this.rows.select(index, this.#shown.findLastIndex((row) => row.line <= last));
    this.rows.reveal(this.#shown.findLastIndex((row) => row.line <= line), { centred: true });
    if (sideways) this.#revealCode(data.files[file].lines[first - 1] ?? "");
  }

  // The line that is some steps from the selected one.
  lineAfter(steps) {
    return this.#lines[clamp(this.#lines.indexOf(this.#line) + steps, 0, this.#lines.length - 1)];
  }

  // The first line of the next or previous suspect statement of the file; undefined if there is none.
  suspectLine(direction) {
    const here = this.#placeAt.get(this.#line);
    for (let index = this.#lines.indexOf(this.#line); index in this.#lines; index += direction) {
      const place = this.#placeAt.get(this.#lines[index]);
      if (place !== here && places.line[place] === this.#lines[index]) return this.#lines[index];
    }
  }

  #revealCode(text) {
    const CHARACTER = 8; // pixels, roughly
    const scroller = byId("source");
    const indentation = (text.length - text.trimStart().length) * CHARACTER;
    scroller.scrollLeft = indentation > scroller.clientWidth / 2 ? indentation : 0;
  }

  drawMap() {
    const map = byId("map");
    Object.assign(map, { width: map.clientWidth, height: map.clientHeight });
    const heats = new Float32Array(map.height);
    const scale = map.height / this.#span();
    this.#shown.forEach(({ line, removed }, index) => {
      if (removed !== undefined || !this.#placeAt.has(line)) return;
      const heat = 0.12 + 0.88 * this.#view.heat(this.#view, this.#view.rowOf(this.#placeAt.get(line)));
      const top = Math.floor(index * scale);
      for (let y = top; y < top + Math.max(scale, 3); y++) heats[y] = Math.max(heats[y], heat);
    });
    const pen = map.getContext("2d");
    heats.forEach((heat, y) => {
      pen.fillStyle = `hsl(${44 - 36 * heat} 90% 55% / ${heat && 0.15 + 0.85 * heat})`;
      pen.fillRect(2, y, map.width - 4, 1);
    });
  }

  // How many lines the strip stands for. Beside a short file it lines up with the text.
  #span() {
    return Math.max(this.#shown.length, byId("map").clientHeight / this.rows.height, 1);
  }

  #open(view, file) {
    this.#file = file;
    this.#view = view;
    this.#placeAt = new Map();
    const ranked = placesByFile[file].filter((place) => view.rowOf(place) >= 0);
    for (const place of ranked.sort((a, b) => view.rowOf(b) - view.rowOf(a))) {
      for (let line = places.line[place]; line <= places.end[place]; line++) this.#placeAt.set(line, place);
    }
    const { name, lines, edits } = data.files[file];
    const shown = new Set([...lines.keys()].map((index) => index + 1));
    if (lines.at(-1) === "") shown.delete(lines.length);
    for (const line of this.#placeAt.keys()) shown.add(line);
    this.#lines = [...shown].sort((a, b) => a - b);
    const removed = edits.flatMap(({ line, removed }) => removed.map((text) => ({ line, removed: text })));
    this.#shown = [...removed, ...this.#lines.map((line) => ({ line }))].sort((a, b) => a.line - b.line);
    this.#added = new Set(edits.flatMap(({ line, added }) => Array.from({ length: added }, (_, offset) => line + offset)));
    byId("file").replaceChildren(name, lines.length ? "" : el("span.quiet", " (its text is not in this report)"));
    byId("source").style.setProperty("--digits", String(this.#lines.at(-1)).length);
    this.rows.reset(this.#shown.length);
    this.drawMap();
  }

  #row(index) {
    const view = this.#view;
    const file = data.files[this.#file];
    const { line, removed } = this.#shown[index];
    if (removed !== undefined) return el("div.line.removed", el("span.badge"), el("span.number"), el("span.sign", "-"), el("span", removed));
    const seen = view.valuesAt(this.#file, line, line)[0]?.[1] ?? [];
    const place = this.#placeAt.get(line);
    const row = view.rowOf(place);
    const badge = row >= 0 && line === places.line[place] && view.rank[row] <= SourcePane.BADGES;
    return el(
      row < 0 ? "div.line" : "div.line.heated",
      row < 0 ? {} : { "--heat": view.heat(view, row).toFixed(3) },
      el("span.badge", badge && `#${rankLabel(view, row)}`),
      el("span.number", String(line)),
      this.#added.has(line) ? el("span.sign.added", "+") : el("span.sign"),
      line <= file.lines.length ? el("span", coloured(file, line)) : el("span.quiet", functionOf(place)),
      seen.map(({ expression, failing }) => el("span.seen", `${expression} = ${failing}`)),
    );
  }
}
