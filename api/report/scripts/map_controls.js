// Pointer, keyboard and button input for the map.

const MIN_DRAG_DISTANCE = 8; // pixels
const DOUBLE_CLICK_TIMEOUT = 500; // milliseconds
const SELECTION_DELAY = 250; // milliseconds
const ZOOM_FACTOR = 2;
const PAN_FRACTION = 0.25;

function computeDistance(first, second) {
  return Math.hypot(first[0] - second[0], first[1] - second[1]);
}

class MapControls {
  #drag = null; // {start, viewport, isPan, hasMoved} while the button is down
  #previousClick = null;

  // `onSelect(track)` reports a click on a track, and returns whether the selection changed. `onUndo()` revokes it.
  constructor(map, onSelect, onUndo) {
    Object.assign(this, { map, onSelect, onUndo });
    this.zoomBox = getElement("zoom-box");
    this.#addPointerListeners();
    this.#addKeyAndButtonListeners();
  }

  #getPointerPosition(event) {
    const bounds = this.map.container.getBoundingClientRect();
    return [event.clientX - bounds.left, event.clientY - bounds.top];
  }

  // A drag moves a zoomed map. On the whole map, or with Shift, it draws a box to zoom to.
  #startDrag(event) {
    if (event.button !== 0 || event.ctrlKey) return; // Ctrl+click is a right click on macOS
    const { container, viewport, isZoomed } = this.map;
    const isPan = isZoomed && !event.shiftKey;
    this.#drag = { start: this.#getPointerPosition(event), viewport, isPan, hasMoved: false };
    container.setPointerCapture(event.pointerId);
  }

  #continueDrag(event) {
    if (!this.#drag) return;
    const { start, viewport, isPan } = this.#drag;
    const end = this.#getPointerPosition(event);
    this.#drag.hasMoved ||= computeDistance(start, end) >= MIN_DRAG_DISTANCE;
    if (!this.#drag.hasMoved) return;
    if (!isPan) return this.#showZoomBox(start, end);
    const xShift = (start[0] - end[0]) / (viewport.right - viewport.left);
    const yShift = (start[1] - end[1]) / (viewport.bottom - viewport.top);
    this.map.moveView(1, xShift, yShift, viewport);
  }

  #showZoomBox([xStart, yStart], [x, y]) {
    this.zoomBox.hidden = false;
    Object.assign(this.zoomBox.style, {
      left: `${Math.min(x, xStart)}px`,
      top: `${Math.min(y, yStart)}px`,
      width: `${Math.abs(x - xStart)}px`,
      height: `${Math.abs(y - yStart)}px`,
    });
  }

  #cancelDrag() {
    this.#drag = null;
    this.zoomBox.hidden = true;
  }

  #finishDrag(event) {
    if (!this.#drag) return;
    const { start, viewport, isPan, hasMoved } = this.#drag;
    const corners = [start, this.#getPointerPosition(event)];
    this.#cancelDrag();
    if (!hasMoved) return this.#handleClick(event);
    if (isPan || computeDistance(...corners) < MIN_DRAG_DISTANCE) return;
    const x = findRange([corners.map((corner) => viewport.x.toValue(corner[0]))]);
    const y = findRange([corners.map((corner) => viewport.y.toValue(corner[1]))]);
    this.map.setLimits({ x, y });
  }

  // A click selects after a short delay. A second click at the same point resets the zoom and keeps the selection:
  // it cancels the first click, or undoes it if the delay has already passed.
  #handleClick(event) {
    const point = [event.clientX, event.clientY]; // the first click may have scrolled the map
    const time = event.timeStamp;
    const previous = this.#previousClick;
    clearTimeout(previous?.timer);
    const isRecent = previous !== null && time - previous.time < DOUBLE_CLICK_TIMEOUT;
    const isDoubleClick = isRecent && computeDistance(point, previous.point) < MIN_DRAG_DISTANCE;
    if (isDoubleClick) {
      this.#previousClick = null;
      if (previous.hasSelected) this.onUndo();
      return this.map.setLimits(null);
    }
    const click = { point, time, hasSelected: false };
    const track = findNearestTrack(this.map, this.#getPointerPosition(event));
    if (track !== null) click.timer = setTimeout(() => (click.hasSelected = this.onSelect(track)), SELECTION_DELAY);
    this.#previousClick = click;
  }

  #addPointerListeners() {
    const { container } = this.map;
    container.addEventListener("pointerdown", (event) => this.#startDrag(event));
    container.addEventListener("pointermove", (event) => this.#continueDrag(event));
    container.addEventListener("pointerup", (event) => this.#finishDrag(event));
    container.addEventListener("pointercancel", () => this.#cancelDrag());
  }

  #addKeyAndButtonListeners() {
    const { map } = this;
    const zoomIn = () => map.moveView(ZOOM_FACTOR);
    const zoomOut = () => map.moveView(1 / ZOOM_FACTOR);
    const resetZoom = () => map.setLimits(null);
    addKeyActions(map.container, {
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
      0: resetZoom,
      Escape: () => this.#cancelDrag(),
      ArrowLeft: () => map.moveView(1, -PAN_FRACTION, 0),
      ArrowRight: () => map.moveView(1, PAN_FRACTION, 0),
      ArrowUp: () => map.moveView(1, 0, -PAN_FRACTION),
      ArrowDown: () => map.moveView(1, 0, PAN_FRACTION),
    });
    getElement("zoom-in").addEventListener("click", zoomIn);
    getElement("zoom-out").addEventListener("click", zoomOut);
    getElement("zoom-reset").addEventListener("click", resetZoom);
    getElement("zoom-track").addEventListener("click", () => map.zoomToSelection());
    getElement("map-save").addEventListener("click", () => map.save());
  }
}
