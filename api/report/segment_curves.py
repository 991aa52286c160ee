"""Each segment's measured and fitted MSD, from the tables alone, so that saved results can be plotted too."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from diffmodes.features.fitting.frame_grid import compute_run_sums
from diffmodes.features.fitting.motion_models import predict_msd
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.schema import PARAMETERS
from diffmodes.tables.table import Table, concatenate_tables
from diffmodes.tables.track_msd import extract_usable_positions

MAX_LAG = 20  # in analysed frames
MIN_LAG_COUNT = 3  # for a short segment, if it has that many
MAX_CURVES = 12  # more MSD curves in one plot cannot be distinguished
POSITION_COLUMNS = ("t", "x", "y", "z", "drift_x", "drift_y", "drift_z", "segment", "mode", "impossible_step")


@dataclass(frozen=True)
class SegmentCurves:
    """The MSD of several segments over all axes, end to end, in length². Each curve starts at lag 1."""

    lags: Runs
    measured: np.ndarray
    fitted: np.ndarray


def compute_segment_curves(files: Sequence[FileResult]) -> SegmentCurves:
    """Return the MSD and the fit of every segment of `files`, up to half its duration and at most MAX_LAG."""
    # Files with the same camera form one batch: a call for each of many small files would be slow.
    batches = [_compute_batch_curves(list(batch)) for _, batch in groupby(files, key=_get_batch_key)]
    return SegmentCurves(
        Runs(np.concatenate([batch.lags.lengths for batch in batches])),
        np.concatenate([batch.measured for batch in batches]),
        np.concatenate([batch.fitted for batch in batches]),
    )


def concatenate_columns(tables: Sequence[Table], names: Sequence[str]) -> Table:
    """Return the rows of all `tables`, with only those of the columns `names` that exist."""
    return concatenate_tables([{name: table[name] for name in names if name in table} for table in tables])


def _get_batch_key(file: FileResult) -> tuple[float, ...]:
    record = file.record
    return record.n_dims, record.dt, record.frame_stride, record.exposure_in_frames, record.is_drift_subtracted


def _compute_batch_curves(files: Sequence[FileResult]) -> SegmentCurves:
    record = files[0].record
    segments = concatenate_columns(
        [file.segments for file in files], ("mode", "n_positions", "msd_offset", *PARAMETERS)
    )
    runs = Runs(segments["n_positions"])
    if len(runs) == 0:
        return SegmentCurves(runs, np.empty(0), np.empty(0))
    positions = concatenate_columns([file.positions for file in files], POSITION_COLUMNS)
    tracks = concatenate_columns([file.tracks for file in files], ["n_positions"])
    usable, _ = extract_usable_positions(record, positions, tracks)
    durations = usable.tick[runs.stops - 1] - usable.tick[runs.starts]
    lag_counts = np.maximum(durations // 2, np.minimum(durations, MIN_LAG_COUNT))
    lags = Runs(np.clip(lag_counts, 1, MAX_LAG))

    # Like the fits, the curves use no pair that spans two stretches, as at a flagged step.
    is_start = runs.index_in_run == 0
    is_start[usable.stretches.starts] = True
    subsegments = Runs.from_starts(is_start)
    totals = compute_run_sums(usable.tick, usable.xyz, subsegments, lags.lengths.max() + 1)
    subsegments_by_segment = Runs.from_equal_values(runs.run_index[subsegments.starts])
    sums, pair_counts = (subsegments_by_segment.sum(each)[lags.run_index, lags.index_in_run + 1] for each in totals)
    measured = np.divide(sums, pair_counts, out=np.full(lags.row_count, np.nan), where=pair_counts > 0)

    offsets = lags.repeat(segments["msd_offset"])
    fitted = record.n_dims * (_predict_curves(record, segments, lags) + offsets)
    return SegmentCurves(lags, measured, fitted)


def _predict_curves(record: FileRecord, segments: Table, lags: Runs) -> np.ndarray:
    """Return the fitted MSD per axis, with blur and without noise, at the rows of `lags`."""
    fitted = np.full(lags.row_count, np.nan)
    lag_time = record.dt * record.frame_stride
    for mode in Mode:
        is_selected = segments["mode"] == mode.label
        if not is_selected.any():
            continue
        selected_lags, rows = lags.select(is_selected)
        lag_times = lag_time * np.arange(1, selected_lags.lengths.max() + 1)
        parameters = {name: segments[name][is_selected] for name in PARAMETERS}
        curves = predict_msd(mode.label, parameters, lag_times, record.n_dims, record.exposure_in_frames * lag_time)
        fitted[rows] = curves[selected_lags.run_index, selected_lags.index_in_run]
    return fitted
