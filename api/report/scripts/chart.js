// Lay out a chart (see figures/plots/chart.py) as one SVG element: a legend above a grid of panels.

const TEXT_COLOR = "#1a1a1a";
const MUTED_COLOR = "#5a5f66";
const MAX_PANEL_WIDTH = 600;
const TICK_LENGTH = 4;
const PANEL_MARGIN = { top: 6, right: 16, bottom: 42 };
let clipPathCount = 0;

// Break `text` at spaces, or inside a word that is too long, so that each line fits `width` pixels.
function wrapText(text, width, weight) {
  const lines = [];
  let line = "";
  for (const character of text) {
    if (character === "\n") {
      lines.push(line);
      line = "";
    } else if (character !== " " && measureText(line + character, weight) > width) {
      const breakIndex = Math.max(line.lastIndexOf(" "), line.lastIndexOf("_")) + 1 || line.length;
      lines.push(line.slice(0, breakIndex));
      line = line.slice(breakIndex) + character;
    } else {
      line += character;
    }
  }
  return [...lines, line].join("\n");
}

function countLines(text) {
  return text ? text.split("\n").length : 0;
}

function renderLegendSymbol(entry, x, y) {
  const identity = { toPixel: (value) => value };
  const marks = {
    line: { type: "line", x: [x, x + 18], y: [y, y], width: 2 },
    box: { type: "rectangles", left: [x + 6], right: [x + 18], bottom: [y + 5], top: [y - 5] },
  };
  const mark = marks[entry.symbol] ?? { type: "points", x: [x + 13], y: [y], marker: entry.symbol, size: 6 };
  return renderMark({ ...entry, ...mark }, { x: identity, y: identity });
}

// Append the entries in as many rows as `width` requires, and return their height.
function appendLegend(svg, entries, width) {
  const symbolWidth = 22;
  const group = svg.appendChild(createSvgElement("g", { class: "legend" }));
  let x = 0;
  let top = 0;
  let bottom = 0;
  for (const entry of entries) {
    const label = wrapText(entry.label, width - symbolWidth);
    const entryWidth = symbolWidth + measureText(label);
    if (x > 0 && x + entryWidth > width) {
      x = 0;
      top = bottom;
    }
    const height = countLines(label) * LINE_HEIGHT + 3;
    group.append(renderLegendSymbol(entry, x, top + height / 2), renderText(label, x + symbolWidth, top + height / 2));
    x += entryWidth + 9;
    bottom = Math.max(bottom, top + height);
  }
  return bottom;
}

// Widen the limits of one axis, so that a length covers as many pixels along x as along y.
function equalizeLimits(xLimits, yLimits, width, height) {
  const unitsPerPixel = Math.max((xLimits[1] - xLimits[0]) / width, (yLimits[1] - yLimits[0]) / height);
  const widen = ([low, high], size) => [low + high - unitsPerPixel * size, low + high + unitsPerPixel * size];
  return [widen(xLimits, width), widen(yLimits, height)].map((limits) => limits.map((value) => value / 2));
}

// The limits of the axis `name` of `panel`, from the marks' coordinates `keys` in all panels that share it.
function computePanelLimits(chart, panel, name, keys) {
  const isShared = (other) => chart.has_shared_axes && other[name].label === panel[name].label;
  const panels = chart.panels.filter((other) => other === panel || isShared(other));
  const arrays = panels.flatMap(({ marks }) => marks.flatMap((mark) => keys.map((key) => mark[key] ?? [])));
  return computeLimits(panel[name], arrays);
}

function createViewport(panel, limits, { left, top, right, bottom }) {
  let [xLimits, yLimits] = limits;
  if (panel.has_equal_scales) [xLimits, yLimits] = equalizeLimits(xLimits, yLimits, right - left, bottom - top);
  const yPixels = panel.y_axis.is_inverted ? [top, bottom] : [bottom, top];
  const x = createScale(xLimits, left, right, panel.x_axis.is_log);
  const y = createScale(yLimits, ...yPixels, panel.y_axis.is_log);
  return { left, top, right, bottom, x, y };
}

// Every second label of the x axis is lowered by `staggerHeight` pixels.
function renderAxes(panel, viewport, cellLeft, staggerHeight) {
  const { left, top, right, bottom } = viewport;
  const group = createSvgElement("g", { class: "axes" });
  // A long label near the right end is shifted so that it stays inside the panel's cell.
  const clampCenter = (x, text) => Math.min(x, right + PANEL_MARGIN.right - measureText(text) / 2);
  let outline = `M${left},${top}V${bottom}H${right}`;
  computeTicks(panel.x_axis, viewport.x, true).forEach(({ value, label }, index) => {
    const x = roundPixel(viewport.x.toPixel(value));
    const offset = (index % 2) * staggerHeight;
    outline += `M${x},${bottom}v${TICK_LENGTH + offset}`;
    const attributes = { class: "x-tick", "text-anchor": "middle" };
    group.append(renderText(label, clampCenter(x, label), bottom + 13 + offset, attributes));
  });
  for (const { value, label } of computeTicks(panel.y_axis, viewport.y, false)) {
    const y = roundPixel(viewport.y.toPixel(value));
    outline += `M${left},${y}h${-TICK_LENGTH}`;
    group.append(renderText(label, left - TICK_LENGTH - 3, y, { class: "y-tick", "text-anchor": "end" }));
  }
  const xLabel = panel.x_axis.label;
  const xLabelCenter = [clampCenter((left + right) / 2, xLabel), bottom + 30 + staggerHeight];
  const rotation = `translate(${cellLeft + 9},${(top + bottom) / 2}) rotate(-90)`;
  group.append(
    createSvgElement("path", { d: outline, fill: "none", stroke: TEXT_COLOR, "stroke-width": 0.8 }),
    renderText(xLabel, ...xLabelCenter, { "text-anchor": "middle" }),
    renderText(panel.y_axis.label, 0, 0, { "text-anchor": "middle", transform: rotation }),
  );
  return group;
}

function renderMarks(panel, viewport) {
  const { left, top, right, bottom } = viewport;
  const clipId = `clip-${clipPathCount++}`;
  const bounds = createSvgElement("rect", { x: left, y: top, width: right - left, height: bottom - top });
  const group = createSvgElement("g", { class: "marks" }, createSvgElement("clipPath", { id: clipId }, bounds));
  for (const mark of panel.marks) {
    const element = group.appendChild(renderMark(mark, viewport));
    // A marker on a fixed limit, such as a share of 0 %, stays whole. Only a zoomed map has points outside its limits.
    if (mark.type !== "points" || panel.has_equal_scales) element.setAttribute("clip-path", `url(#${clipId})`);
  }
  return group;
}

// Append one panel inside `cell`, whose first `titleHeight` pixels hold the title. Return its viewport.
function appendPanel(svg, chart, panel, title, cell) {
  const limits = [
    computePanelLimits(chart, panel, "x_axis", ["x", "left", "right"]),
    computePanelLimits(chart, panel, "y_axis", ["y", "bottom", "top"]),
  ];
  const top = cell.top + cell.titleHeight + PANEL_MARGIN.top;
  const right = cell.left + cell.width - PANEL_MARGIN.right;
  const bottom = cell.top + cell.height - PANEL_MARGIN.bottom;
  // The left margin depends on the tick labels, so a first pass estimates them.
  const estimate = createViewport(panel, limits, { left: cell.left + 55, top, right, bottom });
  const labelWidths = computeTicks(panel.y_axis, estimate.y, false).map((tick) => measureText(tick.label));
  const labelMargin = panel.y_axis.label ? 32 : 12;
  const left = cell.left + Math.ceil(Math.max(panel.y_axis.min_label_width ?? 12, ...labelWidths)) + labelMargin;
  const xScale = createViewport(panel, limits, { left, top, right, bottom }).x;
  const staggerHeight = hasLabelCollision(panel.x_axis.ticks ?? [], xScale) ? LINE_HEIGHT : 0;
  const viewport = createViewport(panel, limits, { left, top, right, bottom: bottom - staggerHeight });

  const group = svg.appendChild(createSvgElement("g", { class: "panel" }));
  group.append(renderAxes(panel, viewport, cell.left, staggerHeight), renderMarks(panel, viewport));
  if (title) {
    const y = cell.top + 2 + (countLines(title) * LINE_HEIGHT) / 2;
    group.append(renderText(title, cell.left + 2, y, { "font-weight": "bold" }));
  }
  if (panel.note) {
    const note = wrapText(panel.note, right - left - 10);
    const attributes = { "text-anchor": "middle", fill: MUTED_COLOR };
    group.append(renderText(note, (left + right) / 2, (top + bottom) / 2, attributes));
  }
  return viewport;
}

// Return the SVG element of `chart` at `width` pixels, and the viewport of each panel.
function renderChart(chart, width) {
  const svg = createSvgElement("svg", {
    role: "img",
    "aria-label": chart.title,
    "font-family": FONT_FAMILY,
    "font-size": FONT_SIZE,
    fill: TEXT_COLOR,
  });
  const maxColumnCount = Math.max(1, Math.floor(width / (chart.min_panel_width ?? width)));
  const rowCount = Math.ceil(chart.panels.length / maxColumnCount);
  const columnCount = Math.ceil(chart.panels.length / rowCount);
  const cellWidth = Math.min(Math.floor(width / columnCount), chart.min_panel_width ? MAX_PANEL_WIDTH : width);
  const viewports = [];
  let top = appendLegend(svg, chart.legend, width);
  for (let first = 0; first < chart.panels.length; first += columnCount) {
    const panels = chart.panels.slice(first, first + columnCount);
    const titles = panels.map((panel) => wrapText(panel.title ?? "", cellWidth - 12, "bold"));
    const titleHeight = Math.max(...titles.map(countLines)) * LINE_HEIGHT + 4;
    const height = chart.panel_height + titleHeight;
    panels.forEach((panel, column) => {
      const cell = { left: column * cellWidth, top, width: cellWidth, height, titleHeight };
      viewports.push(appendPanel(svg, chart, panel, titles[column], cell));
    });
    top += height;
  }
  populateElement(svg, { width, height: top, viewBox: `0 0 ${width} ${top}` }, []);
  return { svg, viewports };
}

// A <figure> that shows a chart at its own width, and whose button saves the chart as SVG.
class ChartFigure {
  constructor(figure) {
    this.container = figure.querySelector(".chart");
    const saveButton = figure.querySelector("button.save");
    saveButton.addEventListener("click", () => downloadSvg(this.container.firstChild, this.chart.name));
    observeWidth(this.container, () => this.chart && this.show(this.chart));
  }

  show(chart) {
    this.chart = chart;
    this.container.replaceChildren(renderChart(chart, this.container.clientWidth).svg);
  }
}
