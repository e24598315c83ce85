// A scrolling list of equally high rows. A long one holds only those in sight; a short one all, so that Find works.

class Rows {
  static MARGIN = 30;

  #count = 0;
  #first = 0;
  #last = 0;
  #body = el("div.rows", { role: "presentation" });

  constructor(scroller, { height, wholeUpTo, build, choose }) {
    Object.assign(this, { scroller, height, wholeUpTo, build });
    scroller.append(this.#body);
    scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(scroller);
    scroller.addEventListener("click", (event) => {
      const row = event.target.closest("[data-index]");
      if (row) choose(Number(row.dataset.index));
    });
  }

  // The rows from `first` to `last` are the selected ones.
  select(first, last = first) {
    this.selected = [first, last];
    for (const row of this.#body.children) this.#mark(row);
    this.scroller.setAttribute("aria-activedescendant", first < 0 ? "" : `${this.scroller.id}-${first}`);
  }

  reset(count) {
    this.#count = count;
    this.#first = this.#last = 0;
    this.#body.replaceChildren();
    this.#body.style.cssText = `height: ${count * this.height}px`;
    this.scroller.scrollTo(0, 0);
    this.#draw();
  }

  reveal(index, { centred = false } = {}) {
    const top = index * this.height;
    const { scrollTop, clientHeight } = this.scroller;
    const lowest = top + this.height - clientHeight;
    if (!centred) this.scroller.scrollTop = clamp(scrollTop, lowest, top);
    else if (scrollTop > top - 2 * this.height || scrollTop < lowest + 2 * this.height) this.scroller.scrollTop = top - clientHeight * 0.4;
    this.#draw();
  }

  #mark(row) {
    const [first, last] = this.selected ?? [-1, -1];
    const selected = String(first <= row.dataset.index && row.dataset.index <= last);
    if (row.ariaSelected !== selected) row.setAttribute("aria-selected", selected);
  }

  #draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const top = Math.floor(scrollTop / this.height);
    const bottom = Math.min(Math.ceil((scrollTop + clientHeight) / this.height), this.#count);
    if (this.#first <= top && bottom <= this.#last) return;
    const margin = this.#count <= this.wholeUpTo ? this.#count : Rows.MARGIN;
    this.#first = Math.max(top - margin, 0);
    this.#last = Math.min(bottom + margin, this.#count);
    const rows = [];
    for (let index = this.#first; index < this.#last; index++) {
      const row = this.build(index);
      Object.assign(row, { id: `${this.scroller.id}-${index}`, role: "option", ariaPosInSet: index + 1, ariaSetSize: this.#count });
      row.dataset.index = index;
      this.#mark(row);
      rows.push(row);
    }
    this.#body.style.paddingTop = `${this.#first * this.height}px`;
    this.#body.replaceChildren(...rows);
  }
}
