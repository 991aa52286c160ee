// The controls above the table, and the rows that pass them.

const FILTER_IDS = ["table-kind", "search", "table-scope", "mode-filter", "state-filter"];

// The controls' values by id. An empty string means that a filter is off.
function readFilters() {
  return Object.fromEntries(FILTER_IDS.map((id) => [id, getElement(id).value]));
}

function writeFilters(filters) {
  for (const id of FILTER_IDS) getElement(id).value = filters[id];
}

function appendOptions(id, items) {
  items.forEach(({ name, short_name: shortName }, index) => {
    getElement(id).append(createElement("option", { value: index, title: name }, shortName ?? name));
  });
}

function populateFilters(dataset) {
  appendOptions("current-file", dataset.files);
  appendOptions("mode-filter", dataset.modes);
  appendOptions("state-filter", dataset.states);
  for (const id of ["current-file", "table-scope"]) getElement(id).parentElement.hidden = dataset.files.length === 1;
  getElement("state-filter").parentElement.hidden = !dataset.hasStates;
}

function normalizeId(text) {
  return text.trim().toLowerCase();
}

// The tracks that the table can list: those of the current file, or those of all files.
function listTracksInScope(dataset, filters, fileIndex) {
  if (filters["table-scope"] === "all") return listIndices(0, dataset.tracks.id.length);
  return dataset.listFileTracks(fileIndex);
}

// The segments or tracks that pass the filters. A track passes a mode or state filter if one of its segments does.
function filterRows(dataset, filters, fileIndex) {
  const { segments, tracks } = dataset;
  const query = normalizeId(filters.search);
  const matchesQuery = (track) => normalizeId(tracks.id[track]).includes(query);
  const trackRows = listTracksInScope(dataset, filters, fileIndex).filter(matchesQuery);
  const passesFilter = (id, column, row) => filters[id] === "" || column[row] === Number(filters[id]);
  const segmentRows = trackRows
    .flatMap((track) => dataset.listSegments(track))
    .filter((row) => passesFilter("mode-filter", segments.mode, row))
    .filter((row) => passesFilter("state-filter", segments.state, row));
  if (filters["table-kind"] === "segment") return segmentRows;
  const hasSegmentFilter = filters["mode-filter"] !== "" || filters["state-filter"] !== "";
  return hasSegmentFilter ? [...new Set(segmentRows.map((row) => segments.track[row]))] : trackRows;
}

// The track whose whole id is the search text, or undefined. The current file precedes the others in scope.
function findSearchedTrack(dataset, filters, fileIndex) {
  const { id } = dataset.tracks;
  const tracks = dataset.listFileTracks(fileIndex).concat(listTracksInScope(dataset, filters, fileIndex));
  const exactMatch = tracks.find((track) => id[track] === filters.search.trim());
  return exactMatch ?? tracks.find((track) => normalizeId(id[track]) === normalizeId(filters.search));
}
