// A sortable table that renders one page of its rows. The header and the body are one Tab stop each;
// the arrow keys move within them.
//
// A column is {label, unit, description, isText, getSortKey(row), renderCell(row)}, where `row` is a row index.

const PAGE_SIZE = 8;

class PagedTable {
  #columns = [];
  #unsortedRows = [];
  #rows = [];
  #sorting = null; // {label, direction}, with direction 1 for ascending and -1 for descending
  #cursor = 0; // the index in #rows of the row that takes the focus; it determines the page
  #headerCursor = 0;

  // `onSelect(row)` reports a chosen row. `isSelected(row)` tells which rows to highlight, and
  // `isPinned(row)` which to list first.
  constructor({ onSelect, isSelected, isPinned }) {
    Object.assign(this, { onSelect, isSelected, isPinned });
    this.table = getElement("data-table");
    this.body = this.table.tBodies[0];
    this.#addListeners();
  }

  setContent(columns, rows, noun) {
    this.#columns = columns;
    this.#unsortedRows = rows;
    this.#headerCursor = Math.min(this.#headerCursor, columns.length - 1);
    this.noun = noun;
    this.#sortRows();
  }

  // Highlight the selection, and turn to its page if it is on another.
  revealSelection() {
    const index = this.#rows.findIndex(this.isSelected);
    if (index >= 0 && !this.isSelected(this.#rows[this.#cursor])) this.#cursor = index;
    this.#renderBody();
  }

  #selectCursorRow() {
    if (this.#rows.length) this.onSelect(this.#rows[this.#cursor]);
  }

  #sortRows() {
    const column = this.#columns.find(({ label }) => label === this.#sorting?.label);
    let rows = this.#unsortedRows;
    if (column) {
      const keys = Float64Array.from(rows, column.getSortKey);
      const indices = listIndices(0, rows.length);
      const sortedIndices = indices.filter((index) => !Number.isNaN(keys[index]));
      sortedIndices.sort((a, b) => this.#sorting.direction * (keys[a] - keys[b]));
      const emptyIndices = indices.filter((index) => Number.isNaN(keys[index])); // last in both directions
      rows = sortedIndices.concat(emptyIndices).map((index) => this.#unsortedRows[index]);
    }
    this.#rows = rows.filter(this.isPinned).concat(rows.filter((row) => !this.isPinned(row)));
    this.#cursor = 0;
    this.#renderHeader();
    this.#renderBody();
  }

  #sortBy(columnIndex) {
    const { label } = this.#columns[columnIndex];
    const direction = label === this.#sorting?.label ? -this.#sorting.direction : 1;
    this.#sorting = { label, direction };
    this.#headerCursor = columnIndex;
    this.#sortRows();
    this.#moveHeaderCursor(0);
  }

  #renderHeader() {
    const cells = this.#columns.map(({ label, unit, description, isText }, index) => {
      const tabindex = index === this.#headerCursor ? 0 : -1;
      const content = [createElement("span", {}, label), createElement("small", {}, unit || "\u00a0")];
      const button = createElement("button", { type: "button", tabindex, title: description }, ...content);
      button.addEventListener("click", () => this.#sortBy(index));
      const direction = this.#sorting?.direction > 0 ? "ascending" : "descending";
      const sort = label === this.#sorting?.label ? direction : null;
      return createElement("th", { scope: "col", class: isText ? "text" : null, "aria-sort": sort }, button);
    });
    this.table.tHead.replaceChildren(createElement("tr", {}, ...cells));
  }

  #renderRow(index) {
    const row = this.#rows[index];
    const cells = this.#columns.map((column) =>
      createElement("td", { class: column.isText ? "text" : null }, ...[column.renderCell(row)].flat()),
    );
    const attributes = { tabindex: index === this.#cursor ? 0 : -1, "aria-selected": this.isSelected(row) };
    const element = createElement("tr", attributes, ...cells);
    element.addEventListener("click", (event) => {
      if (event.detail > 1) return; // the first click may have scrolled another row under the pointer
      this.#cursor = index;
      this.#selectCursorRow();
    });
    return element;
  }

  #renderBody() {
    const hadFocus = this.body.contains(document.activeElement);
    const rowCount = this.#rows.length;
    const start = this.#cursor - (this.#cursor % PAGE_SIZE);
    const stop = Math.min(start + PAGE_SIZE, rowCount);
    this.body.replaceChildren(...listIndices(start, stop).map((index) => this.#renderRow(index)));
    if (hadFocus) this.body.querySelector('[tabindex="0"]')?.focus({ preventScroll: true });
    const pageText = `${formatInteger(start + 1)}–${formatInteger(stop)} of ${formatCount(rowCount, this.noun)}`;
    getElement("page-status").textContent = rowCount ? pageText : `No ${this.noun} matches`;
    getElement("previous-page").setAttribute("aria-disabled", start === 0);
    getElement("next-page").setAttribute("aria-disabled", stop === rowCount);
  }

  #moveCursor(offset) {
    this.#cursor = Math.max(0, Math.min(this.#cursor + offset, this.#rows.length - 1));
    this.#renderBody();
    this.body.querySelector(":focus")?.firstChild.scrollIntoView({ block: "nearest" });
  }

  #moveHeaderCursor(offset) {
    const buttons = this.table.tHead.querySelectorAll("button");
    this.#headerCursor = Math.max(0, Math.min(this.#headerCursor + offset, buttons.length - 1));
    buttons.forEach((button, index) => (button.tabIndex = index === this.#headerCursor ? 0 : -1));
    buttons[this.#headerCursor].focus();
  }

  #addListeners() {
    addKeyActions(this.table.tHead, {
      ArrowLeft: () => this.#moveHeaderCursor(-1),
      ArrowRight: () => this.#moveHeaderCursor(1),
    });
    addKeyActions(this.body, {
      ArrowUp: () => this.#moveCursor(-1),
      ArrowDown: () => this.#moveCursor(1),
      PageUp: () => this.#moveCursor(-PAGE_SIZE),
      PageDown: () => this.#moveCursor(PAGE_SIZE),
      Home: () => this.#moveCursor(-Infinity),
      End: () => this.#moveCursor(Infinity),
      Enter: () => this.#selectCursorRow(),
      " ": () => this.#selectCursorRow(),
    });
    getElement("previous-page").addEventListener("click", () => this.#moveCursor(-PAGE_SIZE));
    getElement("next-page").addEventListener("click", () => this.#moveCursor(PAGE_SIZE));
  }
}
