// Ties the panes together, and handles the keyboard, the theme and links to a line.

function showSummary() {
  const { failed, passed, ignored, reused } = data.tally;
  byId("tally").append(
    ...[
      el(failed ? "span.failing" : "span.quiet", `${counted(failed)} failing`),
      el("span.passing", `${counted(passed)} passing`, reused && `, ${counted(reused)} reused`),
      ignored && el("span.quiet", `${counted(ignored)} ignored`),
      el("span.quiet", `formula ${data.formula}`),
    ].filter(Boolean),
  );
  byId("notes").append(...data.notes.map((note) => el("p", note)));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

class App {
  view = views[0];
  level = LEVELS[0];
  list = new SuspectList((place) => this.selectPlace(place));
  source = new SourcePane((file, line, place) => this.select(file, line, place));

  constructor() {
    byId("groups").append(...views.map((view, index) => groupCard(view, index, (chosen) => this.rank({ view: views[chosen] }))));
    const tab = (level) => el("button", { type: "button", onclick: () => this.rank({ level }) }, `${level[0].toUpperCase()}${level.slice(1)}s`);
    byId("levels").append(...LEVELS.map(tab));
    byId("filter").addEventListener("input", () => this.rank());
    for (const { title, place, evidence } of data.leads) {
      const go = el("button", { type: "button", onclick: () => this.jump(place) }, `${title}: ${fileOf(place).name}:${places.line[place]}`);
      byId("notes").append(el("p", go, evidence));
    }
    addEventListener("hashchange", () => this.openLink(location.hash));
    const link = location.hash;
    this.rank();
    this.openLink(link);
    matrixReady.then(() => this.select(...this.selection));
    byId("suspects").focus({ preventScroll: true, focusVisible: false });
  }

  rank(change) {
    Object.assign(this, change);
    byId("groups").querySelectorAll("button").forEach((card, index) => (card.ariaPressed = views[index] === this.view));
    [...byId("levels").children].forEach((tab, index) => (tab.ariaPressed = LEVELS[index] === this.level));
    byId("groups").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
    this.list.fill(this.view, this.level, byId("filter").value);
    this.list.chooseAt(0);
  }

  jump(place) {
    if (this.view.rowOf(place) < 0) this.rank({ view: views[0] });
    this.selectPlace(place);
  }

  selectPlace(place) {
    this.select(places.file[place], places.line[place], place);
  }

  select(file, line, place) {
    this.selection = [file, line, place];
    this.source.show(this.view, file, line, place);
    this.list.follow(place);
    byId("details").replaceChildren(...details(this.view, file, line, place));
    // Safari refuses rapid changes of the address, as when a key is held down.
    clearTimeout(this.linkTimer);
    this.linkTimer = setTimeout(() => history.replaceState(null, "", linkTo(file, line)), 200);
  }

  openLink(link) {
    const line = Number(link.slice(link.lastIndexOf(":") + 1));
    const file = data.files.findIndex((_, index) => linkTo(index, line) === link);
    const place = placesByFile[file]?.find((each) => places.line[each] <= line && line <= places.end[each]);
    if (place !== undefined) this.jump(place);
  }

  keys() {
    const pane = document.activeElement === byId("source") ? this.source : this.list;
    const move = (steps) => () => pane.chooseAt(pane.index + steps);
    const arrows = { ArrowDown: move(1), ArrowUp: move(-1), PageDown: move(10), PageUp: move(-10) };
    if (document.activeElement === byId("filter")) {
      return { ...arrows, Enter: () => byId("suspects").focus(), Escape: () => byId("suspects").focus() };
    }
    return {
      ...(byId("details").contains(document.activeElement) ? {} : { ...arrows, Home: move(-Infinity), End: move(Infinity) }),
      ...Object.fromEntries(LEVELS.map((level, index) => [index + 1, () => this.rank({ level })])),
      j: () => this.list.chooseAt(this.list.index + 1),
      k: () => this.list.chooseAt(this.list.index - 1),
      n: () => this.source.step(1),
      p: () => this.source.step(-1),
      g: () => this.rank({ view: views[(views.indexOf(this.view) + 1) % views.length] }),
      c: () => byId("copy")?.click(),
      "/": () => byId("filter").select(),
    };
  }
}

const linkTo = (file, line) => `#${encodeURIComponent(data.files[file].name).replaceAll("%2F", "/")}:${line}`;

byId("plain").remove();
byId("app").hidden = false;
showSummary();
const app = places.file.length ? new App() : null;
if (!app) {
  document.querySelector("main").hidden = true;
  Object.assign(byId("empty"), { hidden: false, textContent: data.tally.failed ? "There is nothing to rank." : data.green });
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
