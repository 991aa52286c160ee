"""Sliding windows over many tracks at once, for the two papers' methods.

A stretch is a part of a track without a long gap. Stretches are stored end to end, and `Runs` holds their lengths.
The methods take `frame` (positions,), `xyz` (positions, 2 or 3) and the `tracks` that these rows form, and use x and y.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diffmodes.features.gaps import interpolate_gaps, split_at_gaps
from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.segment.labels import Labels
from diffmodes.segment.progress import Progress

CHUNK_POSITIONS = 50_000  # positions that are classified in one call
BATCH_WINDOW_POSITIONS = 240_000  # total size of the windows that are copied at one time


def label_stretches(
    frame: np.ndarray,
    xyz: np.ndarray,
    tracks: Runs,
    min_positions: int,
    classify: Callable[[np.ndarray, Runs], Labels],
    progress: Progress,
) -> Labels:
    """Split tracks at long gaps, interpolate the short gaps, and classify each stretch that is long enough.

    `classify` maps (frames, 2) positions without gaps, and their stretches, to one label per frame. A stretch with
    fewer than `min_positions` observed positions stays undetermined.
    """
    labels = Labels.undetermined(len(frame))
    stretches = split_at_gaps(frame, tracks)
    long_stretches, long_rows = stretches.select(stretches.lengths >= min_positions)
    for chunk, row_slice in long_stretches.iterate_chunks(CHUNK_POSITIONS):
        rows = long_rows[row_slice]
        interpolated = interpolate_gaps(frame[rows], xyz[rows, :2], chunk)
        frame_labels = classify(interpolated.xyz, interpolated.stretches)
        labels.fill(rows, frame_labels.select(interpolated.seen))
        progress("classifying", int(row_slice.stop), len(long_rows))
    return labels


def find_window_starts(stretches: Runs, window: int) -> np.ndarray:
    """Return the first row of each of the N - window + 1 windows of each stretch of N frames."""
    stretch_lengths = stretches.repeat(stretches.lengths)
    return np.flatnonzero(stretches.index_in_run + window <= stretch_lengths)


def map_windows(
    function: Callable[[np.ndarray], np.ndarray], xy: np.ndarray, starts: np.ndarray, window: int, worker_count: int = 1
) -> np.ndarray:
    """Apply `function` to the windows that begin at `starts`, in batches that bound the memory used.

    `function` maps a (windows, window, 2) array to one row per window.
    """
    windows = sliding_window_view(xy, window, axis=0).swapaxes(1, 2)
    batch_count = 1 + len(starts) * window // BATCH_WINDOW_POSITIONS
    batches = np.array_split(starts, batch_count)
    return np.concatenate(list(map_in_threads(lambda batch: function(windows[batch]), batches, worker_count)))


def average_covering_windows(values: np.ndarray, starts: np.ndarray, stops: np.ndarray, row_count: int) -> np.ndarray:
    """Return, for each row, the mean of the (windows, columns) `values` of all windows that contain it.

    A window contains the rows start..stop - 1. No two windows share a start or a stop, and no value is negative.
    """
    # The last column counts the windows.
    values_and_count = np.column_stack([values, np.ones(len(values))])
    # A window's values are added to a running sum at its start, and subtracted at its stop.
    increments = np.zeros((row_count + 1, values_and_count.shape[1]))
    increments[starts] += values_and_count
    increments[stops] -= values_and_count
    sums = np.cumsum(increments[:-1], axis=0)
    sums = np.maximum(sums, 0)  # rounding can leave a sum just below 0
    return sums[:, :-1] / sums[:, -1:]
