// The report's data, as data.py lays it out. A place is a position in `data.places`; a row is one in a ranking.

const data = JSON.parse(byId("data").textContent);
const places = data.places;

const LEVELS = ["statement", "function", "file"];

const fileNumbers = new Map(data.files.map((file, number) => [file.name, number]));
const fileOf = (place) => data.files[places.file[place]];
const functionOf = (place) => data.texts[places.function[place]];
// A getter and its setter share a name, so the line on which a function starts tells them apart.
const functionKey = (place) => `${places.file[place]} ${places.functionLine[place]} ${places.function[place]}`;
const codeOf = (place) => fileOf(place).lines.slice(places.line[place] - 1, places.end[place]).map((text) => text.trim()).join(" ");
const isTied = (rows, row) => rows.rank[row] === rows.rank[row - 1] || rows.rank[row] === rows.rank[row + 1];
const rankLabel = (rows, row) => rows.rank[row] + (isTied(rows, row) ? "=" : "");

// A test's file or class, and the rest of its id.
function splitTest(test) {
  const [, owner = "", name] = data.tests[test].match(/^(?:(.+?)(?:::|#))?(.*)/s);
  return { owner, name };
}

const placesByFile = data.files.map(() => []);
places.file.forEach((file, place) => placesByFile[file].push(place));

// The ranking for all failures, or for those of one cause.
class View {
  static HOT_CHANCE = 0.3;

  #rows;

  constructor(fields) {
    Object.assign(this, fields);
    this.failing = new Set(this.tests);
  }

  // -1 if these failures did not run the place, or it ranks too low to be listed for them.
  rowOf(place) {
    if (!this.#rows) {
      this.#rows = new Int32Array(places.file.length).fill(-1);
      this.place.forEach((each, row) => (this.#rows[each] = row));
    }
    return this.#rows[place] ?? -1;
  }

  // The best ranked statement that holds a line, if any does.
  placeAt(file, line) {
    const holding = placesByFile[file].filter((place) => places.line[place] <= line && line <= places.end[place] && this.rowOf(place) >= 0);
    return holding.sort((a, b) => this.rowOf(a) - this.rowOf(b))[0];
  }

  // What the traces of this view's causes saw on some lines of a file, as [trace, values].
  valuesAt(file, first, last) {
    const traces = (this.cause ? [this] : views.slice(1)).map((view) => view.cause.trace).filter(Boolean);
    const isHere = (value) => value.file === data.files[file].name && first <= value.line && value.line <= last;
    const seen = (trace) => (trace.values.some(isHere) ? trace.values : trace.chain).filter(isHere);
    return traces.map((trace) => [trace, seen(trace)]).filter(([, values]) => values.length);
  }

  // A percentage only where the chance is calibrated.
  figure(rows, row) {
    const value = rows.value[row];
    if (!rows.calibrated) return value > 0 && value < 0.0005 ? "<0.001" : value.toFixed(3);
    return value < 0.005 ? "<1%" : `${Math.round(Math.min(value, 0.99) * 100)}%`;
  }

  share(rows, row) {
    return clamp(rows.value[row] / Math.max(rows.value[0], 1), 0, 1);
  }

  // The default formula's scores fall off steeply and the others' slowly, so each is bent to use the whole colour range.
  // Where no line is likely, none is red.
  heat(rows, row) {
    const hottest = rows.calibrated ? Math.max(rows.value[0], View.HOT_CHANCE) : rows.value[0];
    return clamp(rows.value[row] / hottest || 0, 0, 1) ** (data.formula === "fedrak" ? 0.5 : 3);
  }
}

const views = data.views.map((fields) => new View(fields));

async function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const numbers = new Int32Array(await new Response(inflated).arrayBuffer());
  for (let i = 1; i < numbers.length; i++) numbers[i] += numbers[i - 1];
  return numbers;
}

let matrix = null;
const matrixReady = Promise.all(data.matrix.map(unpack)).then((arrays) => {
  if (!arrays.length) return;
  const [entryTests, entryPatterns, memberPatterns, memberColumns] = arrays;
  const patternCount = memberPatterns.reduce((most, pattern) => Math.max(most, pattern), 0) + 1;
  matrix = { entryTests, entryPatterns, memberPatterns, memberColumns, patternCount };
});

// Positions in `data.tests`; none until `matrixReady`.
function testsOf(place) {
  if (!matrix) return [];
  const { entryTests, entryPatterns, memberPatterns, memberColumns, patternCount } = matrix;
  const holds = new Uint8Array(patternCount);
  const column = places.column[place];
  for (let i = memberColumns.indexOf(column); i >= 0; i = memberColumns.indexOf(column, i + 1)) holds[memberPatterns[i]] = 1;
  const tests = [];
  for (let i = 0; i < entryPatterns.length; i++) if (holds[entryPatterns[i]] === 1) tests.push(entryTests[i]);
  return tests.sort((a, b) => a - b);
}
