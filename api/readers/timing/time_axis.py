"""Choose the time axis of one movie from its frames, its time stamps, its declared interval and the user's `dt`."""

import math
from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.columns.column_map import COLUMNS_HELP
from diffmodes.readers.errors import RowError
from diffmodes.readers.ordering import LINKING_ADVICE
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.timing.frame_rates import RateGroup, split_frame_rates
from diffmodes.readers.timing.frame_timing import MAX_FRAME, TimeGrid, fit_grid_to_frames, fit_grid_to_times
from diffmodes.readers.units import SECONDS, get_unit_size
from diffmodes.segment.errors import InputError

DT_TOLERANCE = 0.05  # relative difference up to which `dt` confirms the interval of the stamps
DECLARED_TOLERANCE = 0.01  # the same for a declared interval


@dataclass(frozen=True)
class TimeAxis:
    """The frames of the tracks that share one frame rate."""

    rows: np.ndarray | slice  # those tracks' rows in the table
    grid: TimeGrid  # their frames, and the interval in the file's time unit
    dt: float | None  # the user's seconds per frame for these tracks


def build_time_axes(table: PositionTable, tracks: Runs, dt: float | None) -> list[TimeAxis]:
    """Return one time axis for each frame rate in a movie, fastest first. There is nearly always one."""
    if table.frame is None:
        groups = _fit_times(table, tracks, dt)
    else:
        groups = _fit_frames(table, table.frame.astype(np.int64), tracks)
    if table.track is None and (np.diff(groups[0].grid.frame) == 0).any():
        raise InputError(f"frames repeat, but no column is the track: {LINKING_ADVICE}, or {COLUMNS_HELP}")
    if len(groups) == 1 or dt is None:
        return [TimeAxis(group.rows, group.grid, dt) for group in groups]

    # `dt` can be the interval of only one rate. The others keep their ratio to it.
    intervals = [group.grid.interval or 1.0 for group in groups]
    confirmed = [interval for interval in intervals if _is_same_duration(interval, table.units.time_unit, dt)]
    if not confirmed:
        listed = ", ".join(f"{interval:g}" for interval in intervals)
        raise InputError(f"its tracks have different frame intervals ({listed}), and `dt` {dt:g} is none of them")
    return [
        TimeAxis(group.rows, group.grid, dt * interval / confirmed[0]) for group, interval in zip(groups, intervals)
    ]


def _fit_frames(table: PositionTable, frame: np.ndarray, tracks: Runs) -> list[RateGroup]:
    """Use the frame column. Stamps override a declared interval, which may be a placeholder."""
    declared_interval = table.units.interval
    declared = [RateGroup(slice(None), TimeGrid(frame, declared_interval))]
    if table.time is None:
        return declared
    time = np.where(np.abs(table.time) <= MAX_FRAME, table.time, np.nan)
    frame_steps = tracks.diff(frame)
    steps = tracks.diff(time) / np.where(frame_steps > 0, frame_steps, np.nan)
    groups = split_frame_rates(steps, tracks, lambda rows, runs: fit_grid_to_frames(frame[rows], time[rows], runs))
    grid = groups[0].grid
    if declared_interval and len(groups) == 1 and not grid.note:
        are_stamps_uninformative = grid.interval in (None, 1)
        if are_stamps_uninformative or math.isclose(grid.interval or 0, declared_interval, rel_tol=DECLARED_TOLERANCE):
            return declared
    return groups


def _fit_times(table: PositionTable, tracks: Runs, dt: float | None) -> list[RateGroup]:
    """Derive frames from the time column, which may itself count frames."""
    time = table.clock
    unit_size = get_unit_size(table.units.time_unit, SECONDS)
    expected_interval = dt / unit_size if dt and unit_size else None
    steps = tracks.diff(time)
    steps[tracks.starts] = np.nan
    groups = split_frame_rates(steps, tracks, lambda rows, runs: fit_grid_to_times(time[rows], runs, expected_interval))
    if table.track is not None:
        _reject_repeated_times(table, tracks, groups)
    is_unit_named = unit_size and not table.units.is_time_implied
    if is_unit_named or len(groups) > 1 or (time != np.rint(time)).any():
        return groups

    interval = groups[0].grid.interval
    if interval in (1, None):  # as in Imaris, whose "Time" counts frames
        return [RateGroup(slice(None), TimeGrid(time.astype(np.int64), None))]
    if dt and interval and not table.is_time_explicit and not _is_same_duration(interval, "", dt):
        raise InputError(
            f"its time column has no unit and steps by {interval:g}, so `dt` is ambiguous: "
            'if the column counts frames, name it as in `columns="frame=t"`; '
            'if each step is one frame, as in `columns="time=t"`'
        )
    return groups


def _reject_repeated_times(table: PositionTable, tracks: Runs, groups: list[RateGroup]) -> None:
    """Refuse a table in which most tracks repeat a stamp, since the interval of the others is then unreliable."""
    frame = np.empty(len(table), dtype=np.int64)
    for group in groups:
        frame[group.rows] = group.grid.frame
    is_repeat = tracks.diff(frame) == 0
    is_repeat[tracks.starts] = False
    has_repeat = np.logical_or.reduceat(is_repeat, tracks.starts)
    if np.count_nonzero(has_repeat) > 1 and tracks.lengths[has_repeat].sum() > len(table) / 2:
        raise RowError(
            table.row[is_repeat.argmax()],
            "most tracks have two positions at one time. If the times are rounded, save them with more digits or add "
            'a frame column; if the table pools movies, name that column as in `columns="movie=1"`',
        )


def _is_same_duration(interval: float, time_unit: str, dt: float) -> bool:
    """Return whether an interval equals `dt` seconds, in its own unit or, if that is unknown, in any."""
    unit_size = get_unit_size(time_unit, SECONDS)
    unit_sizes = [unit_size] if unit_size else SECONDS.values()
    return any(math.isclose(interval * size, dt, rel_tol=DT_TOLERANCE) for size in unit_sizes)
