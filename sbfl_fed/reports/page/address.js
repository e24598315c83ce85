// The page's address holds all that the reader chose: #FILE:LINE?cause=2&by=function&filter=TEXT. Any part may be missing.

class Address {
  static PAUSE = 200; // Safari refuses rapid changes of the address, as when a key is held down

  #pending = null;
  #timer = 0;
  #gesture = "";

  constructor(restore) {
    addEventListener("hashchange", () => {
      this.#pending = null;
      this.#gesture = "";
      restore();
    });
  }

  static read() {
    const [, place, query = ""] = location.hash.match(/^#?([^?]*)(?:\?(.*))?/s);
    const [, path, line] = place.match(/^(.+):(\d+)$/) ?? [];
    const options = new URLSearchParams(query);
    return {
      name: path && Address.#decoded(path),
      line: Number(line),
      view: views[Number(options.get("cause"))] ?? views[0],
      level: LEVELS.find((level) => level === options.get("by")) ?? data.level,
      filter: options.get("filter") ?? "",
    };
  }

  static #decoded(path) {
    try {
      return decodeURIComponent(path);
    } catch {
      return path; // typed by hand, with a bare %
    }
  }

  static #link({ name, line, view, level, filter }) {
    const options = new URLSearchParams();
    if (view !== views[0]) options.set("cause", views.indexOf(view));
    if (level !== data.level) options.set("by", level);
    if (filter) options.set("filter", filter);
    const place = name ? `${encodeURIComponent(name).replaceAll("%2F", "/")}:${line}` : "";
    return `#${place}${options.size ? `?${options}` : ""}`;
  }

  // Complete the address that the page was opened with.
  replace(choices) {
    history.replaceState(null, "", Address.#link(choices));
  }

  // Add a step for Back to return from. A run of one `gesture`, such as typing, is one step.
  push(choices, gesture = "") {
    const link = Address.#link(choices);
    if (gesture && gesture === this.#gesture) {
      this.#pending = link;
      if (!this.#timer) this.#flushAndPause();
      return;
    }
    this.#flush();
    if (link === location.hash) return;
    this.#gesture = gesture;
    history.pushState(null, "", link);
  }

  #flush() {
    if (this.#pending) history.replaceState(null, "", this.#pending);
    this.#pending = null;
  }

  #flushAndPause() {
    this.#timer = this.#pending ? setTimeout(() => this.#flushAndPause(), Address.PAUSE) : 0;
    this.#flush();
  }
}
