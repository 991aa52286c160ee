// The charts of the selected track's path and of its segments' MSD curves.

const MIN_MSD_AXIS_RATIO = 4; // a narrower axis would make a close fit look poor
const FADED_OPACITY = 0.25;
const FLAGGED_STEP_STYLE = { color: "#000000", marker: "cross", symbol: "cross", size: 8, label: "flagged step" };
const START_STYLE = { color: "#000000", fill: "#ffffff", symbol: "circle", size: 7, label: "start" };

function appendPoint(mark, [x, y]) {
  mark.x.push(x);
  mark.y.push(y);
}

// One line mark for each value in `column` ("mode" or "state") among the position rows of `ranges`.
// A step takes the color of the position that it leads to. `getPoint(row)` returns [x, y].
function buildPathMarks(dataset, ranges, column, getPoint, style) {
  const { is_missing: isMissing, [column]: categories } = dataset.positions;
  const marks = new Map();
  const getMark = (index) => {
    if (!marks.has(index)) {
      const { name, color } = dataset.getCategory(column, index);
      marks.set(index, { type: "line", x: [], y: [], color, label: name, index, cap: "round", ...style });
    }
    return marks.get(index);
  };
  const singlePoints = { type: "points", x: [], y: [], color: dataset.modes.at(-1).color, size: style.width };
  for (const [start, stop] of ranges) {
    let previousPoint = null;
    let previousMark = null;
    for (let row = start; row < stop; row++) {
      if (isMissing[row]) continue;
      const point = getPoint(row);
      if (previousPoint) {
        const mark = getMark(categories[row]);
        if (mark !== previousMark) {
          appendPoint(mark, [NaN, NaN]);
          appendPoint(mark, previousPoint);
        }
        appendPoint(mark, point);
        previousMark = mark;
      }
      previousPoint = point;
    }
    if (previousPoint && !previousMark) appendPoint(singlePoints, previousPoint);
  }
  // Undetermined positions and fast states are drawn first, so that they do not hide the others.
  const getOrder = ({ index }) => {
    if (column === "state") return -index;
    return index === dataset.modes.length - 1 ? -1 : index;
  };
  return [singlePoints, ...[...marks.values()].sort((a, b) => getOrder(a) - getOrder(b))];
}

function buildPathLegend(marks) {
  const labeledMarks = marks.filter((mark) => mark.label).sort((a, b) => a.index - b.index);
  return labeledMarks.map(({ label, color }) => ({ label, color, symbol: "line" }));
}

function listFlaggedRows(dataset, track) {
  return listIndices(...dataset.getPositionRange(track)).filter((row) => dataset.positions.is_flagged[row]);
}

function findSegmentRange(dataset, segment) {
  const [start, stop] = dataset.getPositionRange(dataset.segments.track[segment]);
  const frames = dataset.positions.frame.subarray(start, stop);
  const first = frames.indexOf(dataset.segments.start_frame[segment]);
  const last = frames.findLastIndex((frame) => frame <= dataset.segments.end_frame[segment]);
  return [start + first, start + last + 1];
}

function buildSpatialPanel(file, marks) {
  return {
    x_axis: { label: `x (${file.length_unit})` },
    y_axis: { label: `y (${file.length_unit})`, is_inverted: true }, // as in the movie
    has_equal_scales: true,
    marks,
  };
}

function buildPathChart(dataset, { track, segment, colorColumn }) {
  const { x, y, drift_x: driftX, drift_y: driftY } = dataset.positions;
  const getPoint = (row) => (driftX ? [x[row] - driftX[row], y[row] - driftY[row]] : [x[row], y[row]]);
  const range = dataset.getPositionRange(track);
  const opacity = segment === null ? 1 : FADED_OPACITY;
  const marks = buildPathMarks(dataset, [range], colorColumn, getPoint, { width: 1.3, opacity });
  const legend = buildPathLegend(marks);
  if (segment !== null) {
    const segmentRange = findSegmentRange(dataset, segment);
    marks.push(...buildPathMarks(dataset, [segmentRange], colorColumn, getPoint, { width: 1.5 }));
  }
  const addMarkers = (rows, style) => {
    if (!rows.length) return;
    const mark = { type: "points", x: [], y: [], ...style };
    for (const row of rows) appendPoint(mark, getPoint(row));
    marks.push(mark);
    legend.push(style);
  };
  const observedRows = listIndices(...range).filter((row) => !dataset.positions.is_missing[row]);
  addMarkers(observedRows.slice(0, 1), START_STYLE);
  addMarkers(listFlaggedRows(dataset, track), FLAGGED_STEP_STYLE);
  const title = driftX ? "Path, drift subtracted" : "Path";
  const panel = buildSpatialPanel(dataset.getFile(track), marks);
  return { name: "path", title, legend, panel_height: 215, panels: [panel] };
}

// The longest segments of the track, always including the selected one, in order of time.
function listDisplayedSegments(dataset, { track, segment }) {
  const getPriority = (row) => (row === segment ? Infinity : dataset.segments.n_positions[row]);
  const byPriority = dataset.listSegments(track).sort((a, b) => getPriority(b) - getPriority(a));
  return byPriority.slice(0, dataset.max_curve_count).sort((a, b) => a - b);
}

function buildMsdChart(dataset, selection) {
  const file = dataset.getFile(selection.track);
  const marks = listDisplayedSegments(dataset, selection).flatMap((segment) => {
    const range = [dataset.segmentCurveOffsets[segment], dataset.segmentCurveOffsets[segment + 1]];
    const measured = dataset.curves.measured.subarray(...range);
    const fitted = dataset.curves.fitted.subarray(...range);
    const x = measured.map((_, index) => (index + 1) * file.lag_time);
    const { color } = dataset.getCategory(selection.colorColumn, dataset.segments[selection.colorColumn][segment]);
    const opacity = selection.segment === null || selection.segment === segment ? 1 : FADED_OPACITY;
    // A fit at a single lag has no length, so it is drawn as a short horizontal line.
    const fit = x.length === 1 ? { x: [x[0] / 1.15, x[0] * 1.15], y: [fitted[0], fitted[0]] } : { x, y: fitted };
    return [
      { type: "line", ...fit, color, width: 1.2, opacity },
      { type: "points", x, y: measured, color, size: 3.5, opacity },
    ];
  });
  const hasValues = marks.some((mark) => mark.y.some((value) => value > 0));
  const panel = {
    x_axis: { label: `lag (${file.time_unit})`, is_log: true, min_ratio: MIN_MSD_AXIS_RATIO },
    y_axis: { label: `MSD (${file.length_unit}²)`, is_log: true, min_ratio: MIN_MSD_AXIS_RATIO },
    note: hasValues ? "" : "This track has no displacement to plot.",
    marks,
  };
  const legend = [
    { label: "measured", color: TEXT_COLOR, symbol: "circle" },
    { label: "fit", color: TEXT_COLOR, symbol: "line" },
  ];
  return { name: "msd", title: "MSD of each segment", legend, panel_height: 215, panels: [panel] };
}
