// The heat map: one file, each statement tinted by how suspect it is, and a strip that shows the whole file.

class SourcePane {
  static BADGES = 99; // ranks shown in the margin

  #file = -1;
  #view = null;
  #placeAt = new Map(); // by line
  #lines = []; // those shown: all of the source or, without it, the suspect ones

  constructor(choose) {
    const chooseAt = (index) => choose(this.#file, this.#lines[index], this.#placeAt.get(this.#lines[index]));
    this.chooseAt = (index) => chooseAt(clamp(index, 0, this.#lines.length - 1));
    this.rows = new Rows(byId("source"), { height: 22, wholeUpTo: 800, build: (index) => this.#row(index), choose: chooseAt });
    const map = byId("map");
    map.addEventListener("click", (event) => this.rows.reveal((event.offsetY / map.clientHeight) * this.#span(), { centred: true }));
    new ResizeObserver(() => this.drawMap()).observe(map);
  }

  show(view, file, line, place) {
    if (file !== this.#file || view !== this.#view) this.#open(view, file);
    const [first, last] = place === undefined ? [line, line] : [places.line[place], places.end[place]];
    this.index = this.#lines.indexOf(line);
    this.rows.select(this.#lines.indexOf(first), this.#lines.findLastIndex((each) => each <= last));
    this.rows.reveal(this.index, { centred: true });
  }

  // Go to the next or previous suspect statement of the file.
  step(direction) {
    const here = this.#placeAt.get(this.#lines[this.index]);
    for (let index = this.index; index in this.#lines; index += direction) {
      const place = this.#placeAt.get(this.#lines[index]);
      if (place !== here && places.line[place] === this.#lines[index]) return this.chooseAt(index);
    }
  }

  drawMap() {
    const map = byId("map");
    Object.assign(map, { width: map.clientWidth, height: map.clientHeight });
    const heats = new Float32Array(map.height);
    const scale = map.height / this.#span();
    this.#lines.forEach((line, index) => {
      if (!this.#placeAt.has(line)) return;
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
    return Math.max(this.#lines.length, byId("map").clientHeight / this.rows.height, 1);
  }

  #open(view, file) {
    this.#file = file;
    this.#view = view;
    this.#placeAt = new Map();
    const ranked = placesByFile[file].filter((place) => view.rowOf(place) >= 0);
    for (const place of ranked.sort((a, b) => view.rowOf(b) - view.rowOf(a))) {
      for (let line = places.line[place]; line <= places.end[place]; line++) this.#placeAt.set(line, place);
    }
    const { name, lines } = data.files[file];
    const shown = new Set([...lines.keys()].map((index) => index + 1));
    if (lines.at(-1) === "") shown.delete(lines.length);
    for (const line of this.#placeAt.keys()) shown.add(line);
    this.#lines = [...shown].sort((a, b) => a - b);
    byId("file").replaceChildren(name, lines.length ? "" : el("span.quiet", " (no source)"));
    byId("source").style.setProperty("--digits", String(this.#lines.at(-1)).length);
    this.rows.reset(this.#lines.length);
    this.drawMap();
  }

  #row(index) {
    const view = this.#view;
    const file = data.files[this.#file];
    const line = this.#lines[index];
    const place = this.#placeAt.get(line);
    const row = view.rowOf(place);
    const badge = row >= 0 && line === places.line[place] && view.rank[row] <= SourcePane.BADGES;
    return el(
      row < 0 ? "div.line" : "div.line.heated",
      row < 0 ? {} : { "--heat": view.heat(view, row).toFixed(3) },
      el("span.badge", badge && `#${rankLabel(view, row)}`),
      el("span.number", String(line)),
      line <= file.lines.length ? el("span", coloured(file, line)) : el("span.quiet", functionOf(place)),
    );
  }
}
