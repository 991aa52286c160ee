// Find the track under the pointer.

const MAX_CLICK_DISTANCE = 15; // pixels

function containsPixel(viewport, x, y) {
  return x >= viewport.left && x <= viewport.right && y >= viewport.top && y <= viewport.bottom;
}

// The distance from a pixel to the nearest point of the track's line that is inside the viewport.
function computeTrackDistance(dataset, track, viewport, [xPixel, yPixel]) {
  const { positions } = dataset;
  const [start, stop] = dataset.getPositionRange(track);
  let minSquaredDistance = Infinity;
  let xPrevious, yPrevious;
  for (let row = start; row < stop; row++) {
    if (positions.is_missing[row]) continue;
    const x = viewport.x.toPixel(positions.x[row]);
    const y = viewport.y.toPixel(positions.y[row]);
    // Project the pixel on the step back to the previous position. The first position has a step of length 0.
    const xStep = (xPrevious ?? x) - x;
    const yStep = (yPrevious ?? y) - y;
    const projection = ((xPixel - x) * xStep + (yPixel - y) * yStep) / (xStep ** 2 + yStep ** 2 || 1);
    const fraction = Math.max(0, Math.min(projection, 1));
    const xNearest = x + fraction * xStep;
    const yNearest = y + fraction * yStep;
    if (containsPixel(viewport, xNearest, yNearest)) {
      minSquaredDistance = Math.min(minSquaredDistance, (xNearest - xPixel) ** 2 + (yNearest - yPixel) ** 2);
    }
    xPrevious = x;
    yPrevious = y;
  }
  return Math.sqrt(minSquaredDistance);
}

// The track of a TrackMap whose line is nearest to a pixel, or null if none is near.
function findNearestTrack({ dataset, fileIndex, viewport, selection }, pixel) {
  if (!containsPixel(viewport, ...pixel)) return null;
  // The highlight of the selected track covers the lines below it.
  if (computeTrackDistance(dataset, selection.track, viewport, pixel) <= HIGHLIGHT_WIDTH / 2) return selection.track;
  let nearestTrack = null;
  let minDistance = MAX_CLICK_DISTANCE;
  for (const track of dataset.listFileTracks(fileIndex)) {
    const distance = computeTrackDistance(dataset, track, viewport, pixel);
    if (distance < minDistance) {
      nearestTrack = track;
      minDistance = distance;
    }
  }
  return nearestTrack;
}
