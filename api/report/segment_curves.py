"""Each segment's measured and fitted MSD, from a file's tables alone, so that saved results can be plotted too."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.displacement import compute_pair_sums
from diffmodes.features.fitting.frame_grid import batch_on_frame_grid
from diffmodes.features.fitting.motion_models import predict_msd
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.schema import PARAMETERS
from diffmodes.tables.table import Table
from diffmodes.tables.track_msd import find_analysed_positions

MAX_LAG = 20  # in analysed frames
MIN_LAG_COUNT = 3  # for a short segment, if it has that many


@dataclass(frozen=True)
class SegmentCurves:
    """The curves of several segments, end to end. Each starts at lag 1.

    Attributes
    ----------
    lags : the rows of each segment.
    lag_time : the time of one lag, in the file's time unit.
    measured, fitted : (rows,) arrays, the MSD over all axes, in length². NaN where there is none.
    """

    lags: Runs
    lag_time: float
    measured: np.ndarray
    fitted: np.ndarray


def get_corrected_coordinates(record: FileRecord, positions: Table) -> np.ndarray:
    """Return the (N, dimensions) coordinates that were analysed: those in `positions`, less any drift."""
    columns = []
    for axis in "xyz"[: record.n_dims]:
        drift = np.nan_to_num(positions.get(f"drift_{axis}", 0))
        columns.append(positions[axis] - drift)
    return np.column_stack(columns)


def get_flagged_steps(positions: Table) -> np.ndarray:
    """Return an (N,) bool array: whether the step to each position is flagged. Without states, none is."""
    return positions.get("impossible_step", np.zeros(len(positions["frame"]), dtype=bool))


def compute_segment_curves(record: FileRecord, positions: Table, segments: Table) -> SegmentCurves:
    """Return each segment's MSD and its fit, up to half its duration and at most MAX_LAG.

    Parameters
    ----------
    record : the file's units and camera.
    positions : rows of the file's table of positions, in order.
    segments : the segments that those positions are in.

    Returns
    -------
    SegmentCurves
    """
    lag_time = record.dt * record.frame_stride
    is_used = find_analysed_positions(positions)
    runs = Runs.from_equal_values(*(positions[name][is_used] for name in ("track", "branch", "segment")))
    times = positions["t"][is_used]
    ticks = np.rint((times - runs.repeat(times[runs.starts])) / lag_time).astype(int)
    durations = ticks[runs.stops - 1]
    lag_counts = np.maximum(durations // 2, np.minimum(durations, MIN_LAG_COUNT))
    lags = Runs(np.clip(lag_counts, 1, MAX_LAG))
    coordinates = get_corrected_coordinates(record, positions)[is_used]
    measured = _measure_curves(ticks, coordinates, runs, get_flagged_steps(positions)[is_used], lags)
    return SegmentCurves(lags, lag_time, measured, _predict_curves(record, segments, lags, lag_time))


def _measure_curves(
    ticks: np.ndarray, coordinates: np.ndarray, segments: Runs, is_flagged: np.ndarray, lags: Runs
) -> np.ndarray:
    """Return the measured MSD at the rows of `lags`. Like the fits, it uses no pair that spans a flagged step."""
    is_start = is_flagged.copy()
    is_start[segments.starts] = True
    pieces = Runs.from_starts(is_start)
    piece_segments = segments.run_index[pieces.starts]
    sums = np.zeros(lags.row_count)
    pair_counts = np.zeros(lags.row_count)
    for piece_indices, batch in batch_on_frame_grid(ticks, coordinates, pieces):
        max_lag = min(batch.shape[1] - 1, MAX_LAG)
        batch_sums, batch_counts = compute_pair_sums(batch, max_lag + 1)
        batch_segments = piece_segments[piece_indices]
        is_shown = np.arange(max_lag) < lags.lengths[batch_segments, None]
        rows = (lags.starts[batch_segments, None] + np.arange(max_lag))[is_shown]
        np.add.at(sums, rows, batch_sums[:, 1:][is_shown])
        np.add.at(pair_counts, rows, batch_counts[:, 1:][is_shown])
    return np.divide(sums, pair_counts, out=np.full(lags.row_count, np.nan), where=pair_counts > 0)


def _predict_curves(record: FileRecord, segments: Table, lags: Runs, lag_time: float) -> np.ndarray:
    """Return the fitted MSD, with blur and noise, at the rows of `lags`."""
    fitted = np.full(lags.row_count, np.nan)
    offsets = segments.get("msd_offset", np.full(len(lags), record.msd_offset))  # format 1 has one for the file
    exposure = record.exposure_in_frames * lag_time
    for mode in Mode:
        is_selected = segments["mode"] == mode.label
        if not is_selected.any():
            continue
        selected_lags, rows = lags.select(is_selected)
        lag_times = lag_time * np.arange(1, selected_lags.lengths.max() + 1)
        parameters = {name: segments[name][is_selected] for name in PARAMETERS}
        per_axis = predict_msd(mode.label, parameters, lag_times, record.n_dims, exposure)
        curves = record.n_dims * (per_axis + offsets[is_selected, None])
        fitted[rows] = curves[selected_lags.run_index, selected_lags.index_in_run]
    return fitted
