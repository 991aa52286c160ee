// The map of all tracks in one file. They are drawn on a canvas, which is fast at a million positions;
// an SVG element above it holds the axes and the selected track. The export is all SVG.

const MAX_MAP_HEIGHT = 440; // pixels
const HIGHLIGHT_WIDTH = 4; // pixels
const MIN_TICK_LABEL_WIDTH = 40; // pixels; the plot then keeps its size while the labels change in a drag
const MIN_VIEW_SIZE = 40; // multiples of the coordinates' resolution
const MAX_STROKE_STEP_COUNT = 200; // a canvas strokes many short paths faster than one long path

// Steps outside the viewport are skipped, so that a zoomed map is redrawn at the speed of a drag.
function strokeLineMark(context, mark, viewport) {
  Object.assign(context, { strokeStyle: mark.color, lineWidth: mark.width, lineJoin: "bevel", lineCap: "square" });
  const [xMin, xMax] = viewport.x.limits;
  const [yMin, yMax] = viewport.y.limits;
  const overlaps = (start, end, min, max) => Math.max(start, end) >= min && Math.min(start, end) <= max; // not NaN
  const { x, y } = mark;
  let stepCount = 0;
  for (let index = 1; index <= x.length; index++) {
    const isVisible = overlaps(x[index - 1], x[index], xMin, xMax) && overlaps(y[index - 1], y[index], yMin, yMax);
    if (stepCount === MAX_STROKE_STEP_COUNT || (stepCount > 0 && !isVisible)) {
      context.stroke();
      stepCount = 0;
    }
    if (!isVisible) continue;
    if (stepCount === 0) {
      context.beginPath();
      context.moveTo(viewport.x.toPixel(x[index - 1]), viewport.y.toPixel(y[index - 1]));
    }
    context.lineTo(viewport.x.toPixel(x[index]), viewport.y.toPixel(y[index]));
    stepCount++;
  }
}

function fillPointsMark(context, mark, viewport) {
  context.fillStyle = mark.color;
  mark.x.forEach((x, index) => context.fillRect(viewport.x.toPixel(x), viewport.y.toPixel(mark.y[index]), 1, 1));
}

// The interval of length `size` with the same center as [low, high].
function resizeInterval([low, high], size) {
  return [(low + high - size) / 2, (low + high + size) / 2];
}

class TrackMap {
  #limits = null; // the zoomed {x, y} limits, or null for the whole file

  constructor(dataset) {
    this.dataset = dataset;
    this.container = getElement("map");
    this.image = new Image();
    if (dataset.image) {
      this.image.addEventListener("load", () => this.selection && this.#draw());
      this.image.src = dataset.image.url;
    }
    observeWidth(this.container, () => this.#draw());
  }

  get isZoomed() {
    return this.#limits !== null;
  }

  show(selection) {
    const { dataset } = this;
    const fileIndex = dataset.tracks.file[selection.track];
    const isNewFile = fileIndex !== this.fileIndex;
    const isNewLayer = isNewFile || selection.colorColumn !== this.selection.colorColumn;
    Object.assign(this, { selection, fileIndex, file: dataset.files[fileIndex] });
    if (isNewFile) this.#limits = null;
    if (!isNewLayer) return this.#drawOverlay();
    const ranges = dataset.listFileTracks(fileIndex).map((track) => dataset.getPositionRange(track));
    this.marks = this.#buildMarks(ranges, { width: 0.9 });
    const extent = dataset.image?.extent ?? [];
    this.fullLimits = {
      x: computeLimits({}, [...this.marks.map((mark) => mark.x), extent.slice(0, 2)]),
      y: computeLimits({}, [...this.marks.map((mark) => mark.y), extent.slice(2)]),
    };
    this.#draw();
  }

  save() {
    const { image } = this.dataset;
    const imageMarks = image ? [{ type: "image", ...image }] : [];
    const chart = this.#buildChart([...imageMarks, ...this.marks, ...this.#buildHighlightMarks()]);
    const { svg } = renderChart(chart, this.container.clientWidth);
    downloadSvg(svg, `tracks ${this.file.name}`);
  }

  // Zoom to {x: [low, high], y: [low, high]}, or with null to the whole file.
  setLimits(limits) {
    const widen = (interval) =>
      resizeInterval(interval, Math.max(interval[1] - interval[0], MIN_VIEW_SIZE * this.file.resolution));
    this.#limits = limits && { x: widen(limits.x), y: widen(limits.y) };
    this.#draw();
  }

  // Magnify the view by `factor`, and shift it by fractions of its size. `viewport` is the view to start from.
  moveView(factor, xShift = 0, yShift = 0, viewport = this.viewport) {
    const move = ([low, high], shift) => {
      const offset = shift * (high - low);
      return resizeInterval([low + offset, high + offset], (high - low) / factor);
    };
    this.setLimits({ x: move(viewport.x.limits, xShift), y: move(viewport.y.limits, yShift) });
  }

  // Center the selected track, in a view of at least the given size.
  zoomToSelection(minWidth = 0, minHeight = 0) {
    const frame = ([low, high], minSize) =>
      resizeInterval([low, high], Math.max((1 + 2 * LIMIT_PADDING) * (high - low), minSize));
    const { x, y } = this.#findSelectionBounds();
    if (Number.isFinite(x[0])) this.setLimits({ x: frame(x, minWidth), y: frame(y, minHeight) });
  }

  // Bring all of the selected track into a zoomed view. The magnification is kept if the track fits.
  revealSelection() {
    const { x, y } = this.#findSelectionBounds();
    const [xMin, xMax] = this.viewport.x.limits;
    const [yMin, yMax] = this.viewport.y.limits;
    const isInView = x[0] >= xMin && x[1] <= xMax && y[0] >= yMin && y[1] <= yMax;
    if (!isInView) this.zoomToSelection(xMax - xMin, yMax - yMin);
  }

  #findSelectionBounds() {
    const range = this.dataset.getPositionRange(this.selection.track);
    const { x, y } = this.dataset.positions;
    return { x: findRange([x.subarray(...range)]), y: findRange([y.subarray(...range)]) };
  }

  #buildMarks(ranges, style) {
    const { x, y } = this.dataset.positions;
    return buildPathMarks(this.dataset, ranges, this.selection.colorColumn, (row) => [x[row], y[row]], style);
  }

  #buildChart(marks) {
    const { x, y } = this.#limits ?? this.fullLimits;
    const panel = buildSpatialPanel(this.file, marks);
    Object.assign(panel.x_axis, { minimum: x[0], maximum: x[1] });
    Object.assign(panel.y_axis, { minimum: y[0], maximum: y[1], min_label_width: MIN_TICK_LABEL_WIDTH });
    return {
      title: `Tracks in ${this.file.name}`,
      legend: buildPathLegend(this.marks),
      panel_height: Math.min(this.container.clientWidth, MAX_MAP_HEIGHT),
      panels: [panel],
    };
  }

  // The selected track, on an outline.
  #buildHighlightMarks() {
    const marks = this.#buildMarks([this.dataset.getPositionRange(this.selection.track)], { width: 1.6 });
    const outlineColor = this.dataset.image ? "#ffffff" : "#000000";
    const outlines = marks.map((mark) => ({ ...mark, color: outlineColor, width: HIGHLIGHT_WIDTH, size: 6 }));
    return [...outlines, ...marks];
  }

  #drawOverlay() {
    const { svg, viewports } = renderChart(this.#buildChart(this.#buildHighlightMarks()), this.container.clientWidth);
    this.viewport = viewports[0];
    getElement("map-overlay").replaceChildren(svg);
  }

  #draw() {
    this.#drawOverlay();
    const { viewport } = this;
    const { left, top, right, bottom } = viewport;
    const canvas = this.container.querySelector("canvas");
    canvas.width = this.container.clientWidth * devicePixelRatio;
    canvas.height = this.container.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    if (this.image.naturalWidth) {
      context.imageSmoothingEnabled = false;
      context.drawImage(this.image, ...projectImage(this.dataset.image, viewport));
    }
    for (const mark of this.marks) {
      if (mark.type === "line") strokeLineMark(context, mark, viewport);
      else fillPointsMark(context, mark, viewport);
    }
    getElement("zoom-reset").setAttribute("aria-disabled", !this.isZoomed);
    this.container.classList.toggle("zoomed", this.isZoomed);
  }
}
