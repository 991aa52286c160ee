// Axis limits, scales and ticks. Every axis gets at least two tick labels.

const FONT_FAMILY = "Arial, Helvetica, sans-serif";
const FONT_SIZE = 12;
const LINE_HEIGHT = 14;
const LIMIT_PADDING = 0.05; // fraction of the data range
const MAX_TICK_COUNT = 8;
const MIN_LABEL_GAP = 4; // pixels
const textContext = createElement("canvas").getContext("2d");

function measureText(text, weight = "normal") {
  textContext.font = `${weight} ${FONT_SIZE}px ${FONT_FAMILY}`;
  return Math.max(...text.split("\n").map((line) => textContext.measureText(line).width));
}

// The minimum and maximum of the values that an axis can show; null and NaN are skipped.
function findRange(arrays, isLog = false) {
  let low = Infinity;
  let high = -Infinity;
  for (const values of arrays) {
    for (const value of values) {
      if (!Number.isFinite(value) || (isLog && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}

// The padded range of the data, except where the axis fixes `minimum` or `maximum`.
// The limits of a log axis are at least a factor of `min_ratio` apart, if it has one.
function computeLimits(axis, arrays) {
  const transform = axis.is_log ? Math.log10 : (value) => value;
  const invert = axis.is_log ? (value) => 10 ** value : (value) => value;
  const range = findRange([...arrays, [axis.minimum, axis.maximum]], axis.is_log);
  const [low, high] = range[0] <= range[1] ? range.map(transform) : [0, 1];
  const minLogPadding = axis.min_ratio ? (Math.log10(axis.min_ratio) - (high - low)) / 2 : 0;
  const fallbackPadding = axis.is_log ? 0.35 : LIMIT_PADDING * Math.abs(high) || 1;
  const padding = Math.max(LIMIT_PADDING * (high - low), minLogPadding) || fallbackPadding;
  return [axis.minimum ?? invert(low - padding), axis.maximum ?? invert(high + padding)];
}

// Map the interval `limits` to the pixel interval from `start` to `end`.
function createScale(limits, start, end, isLog = false) {
  const [low, high] = isLog ? limits.map(Math.log10) : limits;
  const slope = (end - start) / (high - low);
  return {
    limits,
    isLog,
    toPixel: (value) => start + slope * ((isLog ? Math.log10(value) : value) - low),
    toValue(pixel) {
      const value = low + (pixel - start) / slope;
      return isLog ? 10 ** value : value;
    },
  };
}

function formatTick(value) {
  const rounded = Number(value.toPrecision(12));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e7);
  return (isPlain ? String(rounded) : rounded.toExponential()).replaceAll("-", "−").replace("+", "");
}

function listMultiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: Math.max(count, 0) }, (_, index) => (first + index) * step);
}

// Candidate lists of tick values, from sparse to dense.
function listLinearTickCandidates([low, high]) {
  const power = 10 ** Math.floor(Math.log10(high - low));
  return [5, 2, 1, 0.5, 0.2, 0.1].map((factor) => listMultiples(factor * power, low, high));
}

function listLogTickCandidates([low, high]) {
  const listPowers = (stride, factors) =>
    listMultiples(stride, Math.log10(low) - 1, Math.log10(high) + 1)
      .flatMap((exponent) => factors.map((factor) => factor * 10 ** exponent))
      .filter((value) => value >= low * (1 - 1e-9) && value <= high * (1 + 1e-9));
  const candidates = [50, 10, 5, 2, 1].map((stride) => listPowers(stride, [1]));
  if (candidates.at(-1).length < 3) candidates.push(listPowers(1, [1, 3]), listPowers(1, [1, 2, 5]));
  return candidates.at(-1).length >= 3 ? candidates : listLinearTickCandidates([low, high]);
}

// Whether two neighbouring labels of a horizontal axis would touch.
function hasLabelCollision(ticks, scale) {
  return ticks.slice(1).some((tick, index) => {
    const previous = ticks[index];
    const spacing = Math.abs(scale.toPixel(tick.value) - scale.toPixel(previous.value));
    return spacing < (measureText(tick.label) + measureText(previous.label)) / 2 + MIN_LABEL_GAP;
  });
}

// The densest ticks whose labels do not collide, as {value, label}.
function computeTicks(axis, scale, isHorizontal) {
  if (axis.ticks) return axis.ticks;
  const listCandidates = scale.isLog ? listLogTickCandidates : listLinearTickCandidates;
  const candidates = listCandidates(scale.limits).filter((values) => values.length >= 2);
  const isLegible = (values) => {
    const labelWidth = Math.max(...values.map((value) => measureText(formatTick(value))));
    const minSpacing = isHorizontal ? Math.max(labelWidth + 10, 30) : 22;
    const pixels = values.map(scale.toPixel);
    const spacings = pixels.slice(1).map((pixel, index) => Math.abs(pixel - pixels[index]));
    return values.length <= MAX_TICK_COUNT && Math.min(...spacings) >= minSpacing;
  };
  const values = candidates.findLast(isLegible) ?? candidates[0] ?? scale.limits;
  return values.map((value) => ({ value, label: formatTick(value) }));
}
