"""The MSD of runs with unequal lengths and missed frames, which are padded into rectangular batches."""

from collections.abc import Iterator

import numpy as np

from diffmodes.features.displacement import BATCH_POSITIONS, compute_pair_sums
from diffmodes.features.runs import Runs, batch_by_size


def batch_on_frame_grid(
    frame: np.ndarray, xyz: np.ndarray, runs: Runs, cell_count: int = BATCH_POSITIONS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Partition runs into rectangular batches of similar duration, with one row per frame.

    Parameters
    ----------
    frame : (positions,) integer array.
    xyz : (positions, dims) array.
    runs : the rows of each track or segment.
    cell_count : the approximate number of frames in a batch.

    Yields
    ------
    run_indices : (batch size,) array.
    batch : (batch size, frames, dims) array, NaN in missed frames and after a run's end.
    """
    first_frames = frame[runs.starts]
    frame_counts = frame[runs.stops - 1] - first_frames + 1
    for run_indices in batch_by_size(frame_counts, cell_count):
        selected, rows = runs.select(run_indices)
        width = frame_counts[run_indices].max()
        # The batch is filled as a flat array of cells, one coordinate at a time, which NumPy does fastest.
        cells = frame[rows] + selected.repeat(np.arange(len(selected)) * width - first_frames[run_indices])
        batch = np.full((xyz.shape[1], len(selected) * width), np.nan)
        for target, coordinate in zip(batch, xyz.T):
            target[cells] = coordinate[rows]
        yield run_indices, np.moveaxis(batch.reshape(-1, len(selected), width), 0, 2)


def compute_run_sums(frame: np.ndarray, xyz: np.ndarray, runs: Runs, lag_count: int) -> np.ndarray:
    """Return `compute_pair_sums` for runs of any lengths.

    Parameters
    ----------
    frame : (positions,) integer array.
    xyz : (positions, dims) array, in any length unit.
    runs : the rows of each track or segment.
    lag_count : the lags are 0..lag_count - 1.

    Returns
    -------
    (2, runs, lag_count) array: the sums in length², and the pair counts.
    """
    totals = np.zeros((2, len(runs), lag_count))
    for run_indices, batch in batch_on_frame_grid(frame, xyz, runs):
        usable_lag_count = min(batch.shape[1], lag_count)
        totals[:, run_indices, :usable_lag_count] = compute_pair_sums(batch, usable_lag_count)
    return totals
