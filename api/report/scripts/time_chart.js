// The chart of the selected track's labels over time: the modes' probabilities, below bars of its modes and states.

const MAX_TIME_SERIES_LENGTH = 4000;
const MIN_GAP_DURATION = 1.5; // analysed frames between two positions
const BAR_LEVELS = { mode: 1.17, state: 1.37 };
const BAR_HALF_HEIGHT = 0.065;
const MAX_BOUNDARY_WIDTH_SUM = 80; // pixels; more boundaries are drawn thinner, so that they do not hide the bars

// Split the observed position rows of `track` at each missed frame, into ranges [start, stop).
function listObservedRanges(dataset, track) {
  const { t, is_missing: isMissing } = dataset.positions;
  const minGapTime = MIN_GAP_DURATION * dataset.getFile(track).lag_time;
  const ranges = [];
  for (const row of listIndices(...dataset.getPositionRange(track))) {
    if (isMissing[row]) continue;
    const continuesRange = ranges.at(-1)?.[1] === row && t[row] - t[row - 1] < minGapTime;
    if (continuesRange) ranges.at(-1)[1]++;
    else ranges.push([row, row + 1]);
  }
  return ranges;
}

// Reduce a long time series to the minimum and maximum of each bucket, which looks the same on screen.
function decimateSeries({ x, y }) {
  if (x.length <= MAX_TIME_SERIES_LENGTH) return { x, y };
  const bucketSize = Math.ceil((2 * x.length) / MAX_TIME_SERIES_LENGTH);
  const series = { x: [], y: [] };
  for (let start = 0; start < x.length; start += bucketSize) {
    series.x.push(x[start], x[start]);
    series.y.push(...findRange([y.slice(start, start + bucketSize)]));
  }
  return series;
}

// One line for each mode that has probabilities, broken between the `ranges` of position rows.
function buildProbabilityMarks(dataset, ranges) {
  return dataset.modes.flatMap(({ name, color, dashes }) => {
    const percents = dataset.positions[`p_${name}`];
    if (!percents) return [];
    const series = { x: [], y: [] };
    for (const [start, stop] of ranges) {
      for (let row = start; row < stop; row++) {
        appendPoint(series, [dataset.positions.t[row], percents[row] < 0 ? NaN : percents[row] / 100]);
      }
      appendPoint(series, [series.x.at(-1), NaN]);
    }
    if (series.y.every(Number.isNaN)) return [];
    return { type: "line", ...decimateSeries(series), color, dashes, width: 1.4, label: name };
  });
}

// One rectangle for each run of equal values in `column` within the `ranges` of position rows.
function buildBarMarks(dataset, column, ranges, halfStep) {
  const { t, [column]: categories } = dataset.positions;
  const marks = new Map();
  for (const [rangeStart, rangeStop] of ranges) {
    for (let start = rangeStart, stop = start + 1; start < rangeStop; start = stop++) {
      const index = categories[start];
      while (stop < rangeStop && categories[stop] === index) stop++;
      if (!marks.has(index)) {
        const { name, color } = dataset.getCategory(column, index);
        marks.set(index, { type: "rectangles", left: [], right: [], bottom: [], top: [], color, label: name, index });
      }
      const mark = marks.get(index);
      mark.left.push(t[start] - halfStep);
      mark.right.push(t[stop - 1] + halfStep);
      mark.bottom.push(BAR_LEVELS[column] - BAR_HALF_HEIGHT);
      mark.top.push(BAR_LEVELS[column] + BAR_HALF_HEIGHT);
    }
  }
  return [...marks.values()].sort((a, b) => a.index - b.index);
}

// A line across the bars where each segment but the first starts: neighbouring segments can have the same labels.
function buildBoundaryMark(dataset, track, halfStep, top) {
  const { t, frame } = dataset.positions;
  const laterSegments = dataset.listSegments(track).slice(1);
  const startFrames = new Set(laterSegments.map((segment) => dataset.segments.start_frame[segment]));
  const width = Math.min(1, MAX_BOUNDARY_WIDTH_SUM / startFrames.size);
  const mark = { type: "line", x: [], y: [], color: TEXT_COLOR, width };
  for (const row of listIndices(...dataset.getPositionRange(track))) {
    if (!startFrames.has(frame[row])) continue;
    for (const y of [BAR_LEVELS.mode - 2 * BAR_HALF_HEIGHT, top, NaN]) appendPoint(mark, [t[row] - halfStep, y]);
  }
  return mark;
}

function buildTimeChart(dataset, { track, segment }) {
  const { t } = dataset.positions;
  const file = dataset.getFile(track);
  const halfStep = file.lag_time / 2;
  const getTimeSpan = ([start, stop]) => [t[start] - halfStep, t[stop - 1] + halfStep];
  const ranges = listObservedRanges(dataset, track);
  const ticks = [0, 0.5, 1].map((value) => ({ value, label: String(value) }));
  const barColumns = dataset.hasStates ? ["mode", "state"] : ["mode"];
  const top = BAR_LEVELS[barColumns.at(-1)] + 2 * BAR_HALF_HEIGHT;

  const marks = buildProbabilityMarks(dataset, ranges);
  const legend = marks.map(({ label, color, dashes }) => ({ label, color, dashes, symbol: "line" }));
  const note = marks.length ? "" : "This track has no mode probabilities.";
  if (segment !== null) {
    const [left, right] = getTimeSpan(findSegmentRange(dataset, segment));
    marks.unshift({ type: "rectangles", left: [left], right: [right], bottom: [-1], top: [top], color: "#e9ecef" });
  }
  for (const column of barColumns) {
    const barMarks = buildBarMarks(dataset, column, ranges, halfStep);
    const unlistedMarks = barMarks.filter((mark) => !legend.some((entry) => entry.label === mark.label));
    legend.push(...unlistedMarks.map(({ label, color }) => ({ label, color, symbol: "box" })));
    marks.push(...barMarks);
    ticks.push({ value: BAR_LEVELS[column], label: column });
  }
  marks.push(buildBoundaryMark(dataset, track, halfStep, top));
  const flaggedTimes = listFlaggedRows(dataset, track).map((row) => t[row]);
  if (flaggedTimes.length) {
    marks.push({ type: "points", x: flaggedTimes, y: flaggedTimes.map(() => BAR_LEVELS.mode), ...FLAGGED_STEP_STYLE });
    legend.push(FLAGGED_STEP_STYLE);
  }
  const [minimum, maximum] = getTimeSpan(dataset.getPositionRange(track));
  const panel = {
    x_axis: { label: `time (${file.time_unit})`, minimum, maximum },
    y_axis: { label: "probability", minimum: -0.04, maximum: top, ticks },
    note,
    marks,
  };
  return { name: "labels", title: "Labels over time", legend, panel_height: 180, panels: [panel] };
}
