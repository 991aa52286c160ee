// Find the track under the pointer.

const MAX_CLICK_DISTANCE = 15; // pixels

function containsPixel(viewport, x, y) {
  return x >= viewport.left && x <= viewport.right && y >= viewport.top && y <= viewport.bottom;
}

// The track of the file `fileIndex` whose drawn line is nearest to a pixel, or null if none is near.
function findNearestTrack(dataset, fileIndex, viewport, [xPixel, yPixel]) {
  if (!containsPixel(viewport, xPixel, yPixel)) return null;
  const { positions } = dataset;
  let nearestTrack = null;
  let minSquaredDistance = MAX_CLICK_DISTANCE ** 2;
  for (const track of dataset.listFileTracks(fileIndex)) {
    const [start, stop] = dataset.getPositionRange(track);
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
      const squaredDistance = (xNearest - xPixel) ** 2 + (yNearest - yPixel) ** 2;
      if (squaredDistance < minSquaredDistance && containsPixel(viewport, xNearest, yNearest)) {
        nearestTrack = track;
        minSquaredDistance = squaredDistance;
      }
      xPrevious = x;
      yPrevious = y;
    }
  }
  return nearestTrack;
}
