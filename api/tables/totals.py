"""The sums that the comparisons need from one file, by replicate: tracks within a file, files within a condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diffmodes.features.displacement import compute_pair_sums
from diffmodes.features.fitting.frame_grid import batch_on_frame_grid
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import MODES, Mode
from diffmodes.tables.schema import PARAMETERS
from diffmodes.tables.table import Table, concatenate_tables

MAX_REPLICATES = 500  # more tracks than this are partitioned into as many batches, each of which is one replicate
MSD_LAGS = 20
CURVE_NAMES = (*MODES, "all")  # "all" is whole tracks, whatever their modes


@dataclass(frozen=True)
class UsablePositions:
    """The positions of one file that are in a segment.

    Attributes
    ----------
    tick : (N,) time in ticks, the analysed frames.
    xyz : (N, dims) coordinates in the file's length unit, less any drift that was subtracted.
    stretches : the pieces of the tracks within which positions are paired.
    tick_time : the duration of one tick, in the file's time unit.
    """

    tick: np.ndarray
    xyz: np.ndarray
    stretches: Runs
    tick_time: float


@dataclass(frozen=True)
class Totals:
    """Sums over the positions of one file or one condition, with one row per replicate.

    Attributes
    ----------
    are_files : whether the replicates are files. Otherwise they are tracks.
    position_counts : (replicates, modes), the undetermined included.
    confidence_sums : (modes,) sums of the positions' confidence.
    lag_times : (lags,) in the time unit.
    squared_sums, pair_counts : (replicates, curves, lags) sums of squared displacements, and their numbers.
    runs : one row per run of one mode, with its `replicate`, `mode`, `duration` and `at_track_end`; `next_mode`,
        which is undetermined at the end of a stretch; and `dwell`, the duration up to the next run's start.
    segments : one row per segment, with its `replicate`, `mode` and parameters.
    """

    are_files: bool
    position_counts: np.ndarray
    confidence_sums: np.ndarray
    lag_times: np.ndarray
    squared_sums: np.ndarray
    pair_counts: np.ndarray
    runs: Table
    segments: Table


def compute_totals(positions: UsablePositions, segments: Table, tracks: Table) -> Totals:
    """Return one file's totals, with its tracks as the replicates.

    Parameters
    ----------
    positions : the file's usable positions.
    segments, tracks : the file's tables.

    Returns
    -------
    Totals
    """
    # The branches of one track are not independent, so they form one replicate.
    track_replicate = Runs.from_equal_values(tracks["track"]).run_index % MAX_REPLICATES
    replicate_count = int(track_replicate.max()) + 1
    replicate = np.repeat(track_replicate, tracks["n_segments"])
    mode = np.zeros(len(replicate), dtype=np.int8)
    for each_mode in Mode:
        mode[segments["mode"] == each_mode.label] = each_mode
    lengths = segments["n_positions"]

    position_counts = np.zeros((replicate_count, len(Mode)))
    np.add.at(position_counts, (replicate, mode), lengths)
    unusable_counts = np.bincount(track_replicate, tracks["n_positions"]) - position_counts.sum(axis=1)
    position_counts[:, Mode.UNDETERMINED] += unusable_counts

    # A change of state ends a segment, but not a run of one mode.
    segment_runs = Runs(lengths)
    stretch_index = np.searchsorted(positions.stretches.stops, segment_runs.starts, side="right")
    first_segments = Runs.from_equal_values(stretch_index, mode).starts
    mode_runs = Runs(np.diff(segment_runs.starts[first_segments], append=len(positions.tick)))
    run_stretch = stretch_index[first_segments]
    runs = _build_runs_table(positions, mode_runs, run_stretch, mode[first_segments])
    runs["replicate"] = replicate[first_segments]

    squared_sums, pair_counts = _sum_squared_displacements(positions, mode_runs, run_stretch, runs, replicate_count)
    # Rounded, so that files whose frame intervals differ only by jitter are pooled.
    lag_times = [float(f"{lag * positions.tick_time:.4g}") for lag in range(1, MSD_LAGS + 1)]
    return Totals(
        are_files=False,
        position_counts=position_counts,
        confidence_sums=np.bincount(mode, segments["confidence"] * lengths, minlength=len(Mode)),
        lag_times=np.array(lag_times),
        squared_sums=squared_sums,
        pair_counts=pair_counts,
        runs=runs,
        segments={"replicate": replicate, "mode": mode} | {name: segments[name] for name in PARAMETERS},
    )


def _build_runs_table(positions: UsablePositions, mode_runs: Runs, stretch: np.ndarray, mode: np.ndarray) -> Table:
    """Return the times and neighbours of the runs, given each run's stretch index and mode."""
    has_previous = mode_runs.starts > positions.stretches.starts[stretch]
    has_next = mode_runs.stops < positions.stretches.stops[stretch]
    start_tick = positions.tick[mode_runs.starts]
    end_tick = positions.tick[mode_runs.stops - 1]
    # The step between two runs counts for the first, so that no time is lost.
    exit_tick = np.where(has_next, np.roll(start_tick, -1), end_tick)
    return {
        "mode": mode,
        "next_mode": np.where(has_next, np.roll(mode, -1), Mode.UNDETERMINED),
        "duration": (end_tick - start_tick) * positions.tick_time,
        "dwell": (exit_tick - start_tick) * positions.tick_time,
        "at_track_end": ~(has_previous & has_next),
    }


def _sum_squared_displacements(
    positions: UsablePositions, mode_runs: Runs, run_stretch: np.ndarray, runs: Table, replicate_count: int
) -> np.ndarray:
    """Return (2, replicates, curves, lags): the sums of squared displacements, and the numbers of pairs."""
    totals = np.zeros((2, replicate_count, len(CURVE_NAMES), MSD_LAGS))
    whole_track_curve = CURVE_NAMES.index("all")
    has_mode = runs["mode"] != Mode.UNDETERMINED
    is_whole_stretch = mode_runs.lengths == positions.stretches.lengths[run_stretch]

    def add_runs(selected: Runs, is_selected: np.ndarray, replicate: np.ndarray, curve: np.ndarray) -> None:
        indices = np.flatnonzero(is_selected & (selected.lengths > 1))
        chosen, rows = selected.select(indices)
        cells = (replicate * len(CURVE_NAMES) + curve)[indices]
        for members, batch in batch_on_frame_grid(positions.tick[rows], positions.xyz.take(rows, axis=0), chosen):
            lag_count = min(batch.shape[1] - 1, MSD_LAGS)
            flat_index = cells[members, None] * MSD_LAGS + np.arange(lag_count)
            for total, values in zip(totals, compute_pair_sums(batch, lag_count + 1)):
                np.add.at(total.reshape(-1), flat_index.ravel(), values[:, 1:].ravel())

    # A stretch of one mode is computed once, for both its mode's curve and that of whole tracks.
    add_runs(mode_runs, is_whole_stretch, runs["replicate"], np.where(has_mode, runs["mode"], whole_track_curve))
    totals[:, :, whole_track_curve] = totals.sum(axis=2)
    add_runs(mode_runs, ~is_whole_stretch & has_mode, runs["replicate"], runs["mode"])
    first_runs = Runs.from_equal_values(run_stretch).starts
    add_runs(
        positions.stretches, ~is_whole_stretch[first_runs], runs["replicate"][first_runs], np.array(whole_track_curve)
    )
    return totals


def merge_totals(files: Sequence[Totals]) -> Totals:
    """Return the totals of a condition, in which each of its `files` is one replicate."""
    lag_times = np.array(sorted({time for file in files for time in file.lag_times.tolist()}))
    squared_sums, pair_counts = np.zeros((2, len(files), len(CURVE_NAMES), len(lag_times)))
    for index, file in enumerate(files):
        lag_index = np.searchsorted(lag_times, file.lag_times)
        squared_sums[index][:, lag_index] = file.squared_sums.sum(axis=0)
        pair_counts[index][:, lag_index] = file.pair_counts.sum(axis=0)
    return Totals(
        are_files=True,
        position_counts=np.array([file.position_counts.sum(axis=0) for file in files]),
        confidence_sums=np.sum([file.confidence_sums for file in files], axis=0),
        lag_times=lag_times,
        squared_sums=squared_sums,
        pair_counts=pair_counts,
        runs=_concatenate_files([file.runs for file in files]),
        segments=_concatenate_files([file.segments for file in files]),
    )


def _concatenate_files(tables: Sequence[Table]) -> Table:
    """Return the rows of all tables, with the index of its table as each row's replicate."""
    row_counts = [len(table["replicate"]) for table in tables]
    return concatenate_tables(tables) | {"replicate": np.repeat(np.arange(len(tables)), row_counts)}
