// The columns of the table of segments and of the table of tracks, in the form that PagedTable takes.

const ID_COLLATOR = new Intl.Collator("en", { numeric: true });

// The rank of each track's id in natural order, in which "9" precedes "10".
function rankTrackIds(dataset) {
  const ids = [...new Set(dataset.tracks.id)].sort(ID_COLLATOR.compare);
  const ranks = new Map(ids.map((id, rank) => [id, rank]));
  return dataset.tracks.id.map((id) => ranks.get(id));
}

function renderCategory({ name, color }) {
  return [createSwatch(color), name];
}

// The columns that identify the track of a row. `getTrack(row)` returns its index.
function buildIdentityColumns(dataset, getTrack) {
  let ranks = null; // computed at the first sort
  const fileColumn = {
    label: "file",
    isText: true,
    getSortKey: (row) => dataset.tracks.file[getTrack(row)],
    renderCell(row) {
      const file = dataset.getFile(getTrack(row));
      return createElement("span", { title: file.name }, file.short_name);
    },
  };
  const trackColumn = {
    label: "track",
    isText: true,
    getSortKey: (row) => (ranks ??= rankTrackIds(dataset))[getTrack(row)],
    renderCell(row) {
      const name = dataset.getTrackName(getTrack(row));
      return createElement("span", { class: "truncated", title: name }, name);
    },
  };
  return [fileColumn, trackColumn];
}

function buildIntegerColumn(label, getValue, format = formatInteger) {
  return { label, getSortKey: getValue, renderCell: (row) => format(getValue(row)) };
}

// A column of measured values. Where the files' units differ, each cell names its own.
function buildQuantityColumn(dataset, table, name, getTrack, renderEmptyCell) {
  const units = new Set(dataset.files.map((file) => file.units[name]));
  const hasMixedUnits = units.size > 1;
  return {
    ...dataset.columns[name],
    unit: hasMixedUnits ? "" : [...units][0],
    getSortKey: (row) => table[name][row],
    renderCell(row) {
      if (Number.isNaN(table[name][row])) return renderEmptyCell(row);
      const text = formatNumber(table[name][row]);
      return hasMixedUnits ? `${text} ${dataset.getFile(getTrack(row)).units[name]}` : text;
    },
  };
}

function buildCategoryColumn(dataset, name) {
  return {
    label: name,
    isText: true,
    getSortKey: (row) => dataset.segments[name][row],
    renderCell: (row) => renderCategory(dataset.getCategory(name, dataset.segments[name][row])),
  };
}

function buildSegmentColumns(dataset) {
  const { segments } = dataset;
  const getTrack = (row) => segments.track[row];
  const buildParameterColumn = (name) =>
    buildQuantityColumn(dataset, segments, name, getTrack, (row) => {
      const { isApplicable, reason } = dataset.explainMissingEstimate(row, name);
      return createElement("span", { class: "muted", title: reason }, isApplicable ? "n.d." : "–");
    });
  const reasonColumn = {
    label: "why n.d.",
    description: "Why an estimate that applies to this mode is not determined.",
    isText: true,
    getSortKey: (row) => segments.reason[row] || NaN,
    renderCell: (row) => createElement("span", { class: "muted" }, dataset.getMissingReason(row)),
  };
  return [
    ...buildIdentityColumns(dataset, getTrack),
    buildIntegerColumn("segment", (row) => dataset.getSegmentNumber(row)),
    ...(dataset.hasStates ? ["mode", "state"] : ["mode"]).map((name) => buildCategoryColumn(dataset, name)),
    buildIntegerColumn("positions", (row) => segments.n_positions[row]),
    ...["duration", "confidence"].map((name) => buildQuantityColumn(dataset, segments, name, getTrack, () => "–")),
    ...dataset.parameters.map(buildParameterColumn),
    reasonColumn,
  ];
}

function buildTrackColumns(dataset) {
  const { tracks } = dataset;
  const getTrack = (row) => row;
  const kindColumn = {
    ...dataset.columns.kind,
    isText: true,
    getSortKey: (row) => tracks.kind[row],
    renderCell: (row) => (tracks.kind[row] < 0 ? "mixed" : renderCategory(dataset.modes[tracks.kind[row]])),
  };
  const renderEmptyCell = () => createElement("span", { class: "muted" }, "n.d.: too few positions");
  return [
    ...buildIdentityColumns(dataset, getTrack),
    kindColumn,
    buildIntegerColumn("first frame", (row) => dataset.positions.frame[dataset.trackPositionOffsets[row]], String),
    buildIntegerColumn("positions", (row) => tracks.n_positions[row]),
    buildIntegerColumn("segments", (row) => tracks.n_segments[row]),
    buildQuantityColumn(dataset, tracks, "D_1_4", getTrack, renderEmptyCell),
  ];
}
