// Ties the panes together, and handles the keyboard and the theme.

function showSummary() {
  const { failed, passed, ignored, reused } = data.tally;
  byId("tally").append(
    ...[
      el(failed ? "span.failing" : "span.quiet", `${counted(failed)} failing`),
      el("span.passing", `${counted(passed)} passing`, reused && `, ${counted(reused)} reused`),
      ignored && el("span.quiet", `${counted(ignored)} ignored`),
      data.formula !== "fedrak" && el("span.quiet", `formula ${data.formula}`),
    ].filter(Boolean),
  );
  byId("notes").append(...data.notes.map((note) => el("p", quoted(note))));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

class App {
  // All that the reader chose. `name` and `line` are missing while there is no line to show.
  choices = {};
  address = new Address(() => this.restore());
  list = new SuspectList((place) => this.goTo(lineOf(place)));
  source = new SourcePane((file, line) => this.choose({ name: data.files[file].name, line }, { sideways: false }));

  constructor() {
    fill(byId("groups"), views.map((view, index) => causeCard(view, index, () => this.choose({ view }))));
    fill(byId("levels"), LEVELS.map((level) => button(`${capitalized(level)}s`, () => this.choose({ level }))));
    byId("filter").addEventListener("input", () => this.choose({ filter: byId("filter").value }, { gesture: "typing" }));
    for (const { title, place, evidence } of data.leads) {
      const view = () => (this.choices.view.rowOf(place) < 0 ? views[0] : this.choices.view);
      const go = () => this.goTo({ view: view(), ...lineOf(place) });
      byId("notes").append(el("p", button(`${title}: ${fileOf(place).name}:${places.line[place]}`, go), evidence));
    }
    this.restore();
    matrixReady.then(() => this.#showLine({ sideways: true }));
    byId("suspects").focus({ preventScroll: true, focusVisible: false });
  }

  restore() {
    this.#show(Address.read(), { sideways: true });
    this.address.replace(this.choices);
  }

  // Change some choices. One that names no line selects the list's first.
  choose(change, { gesture = "", sideways = true } = {}) {
    this.#show({ ...this.choices, name: undefined, ...change }, { sideways });
    this.address.push(this.choices, gesture);
  }

  // Choose a line from outside the source, which on a narrow screen is further down the page.
  goTo(change) {
    this.choose(change);
    byId("viewer").scrollIntoView({ block: "nearest" });
  }

  #show(choices, options) {
    const before = this.choices;
    const { view, level, filter } = choices;
    if (view !== before.view) this.#showCause(view);
    if (view !== before.view || level !== before.level || filter !== before.filter) {
      [...byId("levels").children].forEach((tab, index) => (tab.ariaPressed = LEVELS[index] === level));
      byId("filter").value = filter;
      this.list.fill(view, level, filter);
    }
    const first = this.list.placeAt(0);
    this.choices = choices.name || first === undefined ? choices : { ...choices, ...lineOf(first) };
    this.#showLine(options);
  }

  #showCause(view) {
    const cards = byId("groups").querySelectorAll("button");
    cards.forEach((card, index) => (card.ariaPressed = views[index] === view));
    const card = cards[views.indexOf(view)];
    if (card) byId("groups").scrollTop = clamp(byId("groups").scrollTop, card.offsetTop + card.offsetHeight - byId("groups").clientHeight, card.offsetTop);
    const go = {
      toView: (other) => {
        this.choose({ view: other });
        byId("cause").focus(); // the button that had the focus is gone
      },
      toLine: (file, line) => this.goTo({ name: data.files[file].name, line }),
    };
    fill(byId("cause"), causePanel(view, go));
    byId("cause").scrollTop = 0;
    document.querySelector("main").classList.toggle("unranked", !view.total);
  }

  #showLine(options) {
    const { view, name, line } = this.choices;
    const file = fileNumbers.get(name);
    const place = file === undefined ? undefined : view.placeAt(file, line);
    const absence = this.#absence(file, place);
    byId("viewer").hidden = Boolean(absence);
    Object.assign(byId("nothing"), { hidden: !absence, textContent: absence });
    if (!absence) this.source.show(view, file, line, place, options);
    this.list.follow(place);
    fill(byId("details"), !absence && details(view, file, line, place));
  }

  // Why there is no line to show; empty if there is one.
  #absence(file, place) {
    const { view, level, filter, name, line } = this.choices;
    if (!name) return view.total ? `No suspect ${level} matches “${filter}”.` : "No line of your code is a suspect for these failures.";
    if (file === undefined) return `${name}:${line} is not in this report, which holds only the files that have suspects.`;
    const { length } = data.files[file].lines;
    if (place === undefined && length && (line < 1 || line > length)) return `${name} had no line ${line} when the tests ran.`;
    return "";
  }

  keys() {
    const { view, name } = this.choices;
    const moveTo = (change) => change.line && this.choose(change, { gesture: "keys" });
    const moveInList = (steps) => () => moveTo(lineOf(this.list.placeAt(this.list.index + steps)));
    const moveInSource = (steps) => () => moveTo({ name, line: this.source.lineAfter(steps) });
    const toSuspectLine = (direction) => () => byId("viewer").hidden || moveTo({ name, line: this.source.suspectLine(direction) });
    const move = document.activeElement === byId("source") ? moveInSource : moveInList;
    const arrows = { ArrowDown: move(1), ArrowUp: move(-1), PageDown: move(10), PageUp: move(-10) };
    if (document.activeElement === byId("filter")) {
      return { ...arrows, Enter: () => byId("suspects").focus(), Escape: () => byId("suspects").focus() };
    }
    const isReading = document.activeElement.closest("#details, #cause"); // there the arrows scroll
    return {
      ...(isReading ? {} : { ...arrows, Home: move(-Infinity), End: move(Infinity) }),
      ...Object.fromEntries(LEVELS.map((level, index) => [index + 1, () => this.choose({ level })])),
      j: moveInList(1),
      k: moveInList(-1),
      n: toSuspectLine(1),
      p: toSuspectLine(-1),
      g: () => this.choose({ view: views[(views.indexOf(view) + 1) % views.length] }),
      c: copyRerunCommand,
      "/": () => byId("filter").select(),
    };
  }
}

const lineOf = (place) => ({ name: fileOf(place)?.name, line: places.line[place] });

// That of the selected line if it has one, and otherwise the cause's.
function copyRerunCommand() {
  const copy = document.querySelector("#details .rerun button") ?? document.querySelector("#cause .rerun button");
  copy?.closest("details")?.setAttribute("open", "");
  copy?.click();
}

byId("plain").remove();
byId("app").hidden = false;
showSummary();
const app = data.tally.failed ? new App() : null;
if (!app) {
  document.querySelector("main").hidden = true;
  Object.assign(byId("empty"), { hidden: false, textContent: data.green });
}
const showHelp = () => byId("help").showModal();
byId("theme").addEventListener("click", switchTheme);
byId("help-button").addEventListener("click", showHelp);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("help").open) return;
  const everywhere = event.target === byId("filter") ? {} : { t: switchTheme, "?": showHelp };
  const action = { ...everywhere, ...app?.keys() }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
