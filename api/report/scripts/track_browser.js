// The track browser owns the selection, and synchronizes the table, the map, the details and the history with it.
//
// A selection is {track, segment, colorColumn}: two row indices, with segment null for a whole track,
// and "mode" or "state". The file of the selected track is the current file.

class TrackBrowser {
  constructor(dataset) {
    this.dataset = dataset;
    this.columns = { segment: buildSegmentColumns(dataset), track: buildTrackColumns(dataset) };
    this.details = new TrackDetails(dataset);
    this.map = new TrackMap(dataset);
    new MapControls(
      this.map,
      (track) => this.#selectOnMap(track),
      () => history.back(),
    );
    this.table = new PagedTable({
      onSelect: (row) => this.#selectRow(row),
      isSelected: (row) => this.#isSelected(row),
      isPinned: (row) => this.query !== "" && normalizeId(dataset.tracks.id[this.#getTrack(row)]) === this.query,
    });
    populateFilters(dataset);
    getElement("color-column").parentElement.hidden = !dataset.hasStates;

    // After a reload, the history entry may belong to an earlier report at the same path.
    if (!this.#hasOwnHistoryEntry()) {
      this.selection = { track: dataset.findLongestTrack(0), segment: null, colorColumn: dataset.color_column };
      this.filters = readFilters();
      history.replaceState(this.#getState(), "");
    }
    this.#restoreState();
    this.#addListeners();
  }

  #getFileIndex() {
    return this.dataset.tracks.file[this.selection.track];
  }

  #listsSegments() {
    return this.filters["table-kind"] === "segment";
  }

  #getTrack(row) {
    return this.#listsSegments() ? this.dataset.segments.track[row] : row;
  }

  #isSelected(row) {
    const { track, segment } = this.selection;
    return this.#listsSegments() && segment !== null ? row === segment : this.#getTrack(row) === track;
  }

  #selectRow(row) {
    this.#select({ track: this.#getTrack(row), segment: this.#listsSegments() ? row : null });
    this.map.revealSelection();
    this.#scrollToPlots();
  }

  #selectSearchedTrack() {
    const searchText = this.filters.search.trim();
    if (searchText === "") return;
    const track = findSearchedTrack(this.dataset, this.filters, this.#getFileIndex());
    if (track === undefined) {
      const scope = this.filters["table-scope"] === "all" ? "any file" : this.dataset.files[this.#getFileIndex()].name;
      getElement("search-status").textContent = `This page has no track “${searchText}” in ${scope}.`;
      return;
    }
    this.#select({ track, segment: null });
    this.map.revealSelection();
    this.#scrollToPlots();
  }

  #selectOnMap(track) {
    const isChanged = this.#select({ track, segment: null });
    this.#scrollToPlots();
    return isChanged;
  }

  #scrollToPlots() {
    // On a narrow screen the plots are taller than the window, and "nearest" could leave their heading out of view.
    const plots = getElement("track-view");
    plots.scrollIntoView({ block: plots.offsetHeight > innerHeight ? "start" : "nearest" });
  }

  // Apply `changes` to the selection as a new history entry. Return whether anything changed.
  #select(changes) {
    const isChanged = Object.entries(changes).some(([key, value]) => this.selection[key] !== value);
    if (!isChanged) return false;
    const previousFileIndex = this.#getFileIndex();
    this.selection = { ...this.selection, ...changes };
    history.pushState(this.#getState(), "");
    if (this.#getFileIndex() !== previousFileIndex && this.filters["table-scope"] !== "all") this.#applyFilters();
    this.#showSelection();
    return true;
  }

  #showSelection() {
    const { selection } = this;
    getElement("search-status").textContent = "";
    getElement("current-file").value = this.#getFileIndex();
    getElement("color-column").value = selection.colorColumn;
    this.map.show(selection);
    this.details.show(selection);
    this.table.revealSelection();
  }

  #applyFilters() {
    this.filters = readFilters();
    this.query = normalizeId(this.filters.search);
    const kind = this.filters["table-kind"];
    const columns = this.columns[kind].filter(({ label }) => label !== "file" || this.filters["table-scope"] === "all");
    this.table.setContent(columns, filterRows(this.dataset, this.filters, this.#getFileIndex()), kind);
    getElement("search-status").textContent = "";
    for (const glossary of document.querySelectorAll("[data-glossary]")) {
      glossary.hidden = glossary.dataset.glossary !== kind;
    }
  }

  #getState() {
    return { reportId: this.dataset.report_id, selection: this.selection, filters: this.filters };
  }

  #hasOwnHistoryEntry() {
    return history.state?.reportId === this.dataset.report_id;
  }

  // Set every control from the history entry, overriding the form values that browsers restore by themselves.
  #restoreState() {
    // A link to a section makes an entry without state, which keeps the current selection.
    if (!this.#hasOwnHistoryEntry()) return history.replaceState(this.#getState(), "");
    this.selection = history.state.selection;
    writeFilters(history.state.filters);
    this.#applyFilters();
    this.#showSelection();
    this.map.revealSelection();
  }

  #addListeners() {
    for (const id of FILTER_IDS) {
      getElement(id).addEventListener(id === "search" ? "input" : "change", () => {
        this.#applyFilters();
        history.replaceState(this.#getState(), "");
      });
    }
    addKeyActions(getElement("search"), { Enter: () => this.#selectSearchedTrack() });
    getElement("current-file").addEventListener("change", ({ target }) => {
      this.#select({ track: this.dataset.findLongestTrack(Number(target.value)), segment: null });
    });
    getElement("color-column").addEventListener("change", ({ target }) => this.#select({ colorColumn: target.value }));
    addEventListener("popstate", () => this.#restoreState());
    addEventListener("pageshow", () => this.#restoreState());
  }
}
