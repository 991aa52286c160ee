"""Select the rows that belong to a track, and sort them by track, branch and time."""

from dataclasses import replace

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.cells import Ids, sort_ids
from diffmodes.readers.errors import RowError
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.timing.frame_timing import MAX_FRAME
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

LINKING_ADVICE = "link the localisations into tracks first (with TrackMate or trackpy, for example)"
MIN_UNLINKED_STEP_RATIO = 0.5  # median step over the median distance between spots of different ids


def sort_track_ids(table: PositionTable) -> PositionTable:
    """Return the table with track ids whose codes are in natural order, and -1 for an unlinked spot."""
    return table if table.track is None else replace(table, track=Ids(*sort_ids(table.track)))


def select_tracked_rows(table: PositionTable, source: Provenance) -> PositionTable:
    """Leave out unlinked spots and filtered tracks."""
    is_kept = np.ones(len(table), dtype=bool) if table.track is None else table.track.codes >= 0
    source.count_skipped("spots in no track", np.count_nonzero(~is_kept))
    if table.is_visible is not None:
        source.count_skipped("spots that the tracker filtered out", np.count_nonzero(is_kept & ~table.is_visible))
        is_kept &= table.is_visible
    return table if is_kept.all() else table[is_kept]


def sort_rows(table: PositionTable) -> tuple[PositionTable, Runs]:
    """Sort by track, branch and frame (or time). Raise RowError for an invalid frame or time."""
    _validate_clock(table)
    if not _is_sorted(table):
        table = table[np.lexsort((table.clock, *reversed(_get_track_keys(table))))]
    tracks = Runs.from_equal_values(*_get_track_keys(table))
    if table.is_track_uncertain:
        _reject_unlinked(table, tracks)
    return table, tracks


def _get_track_keys(table: PositionTable) -> list[np.ndarray]:
    """Return the columns that identify an unbranched track."""
    track_codes = np.zeros(len(table), dtype=np.int8) if table.track is None else table.track.codes
    return [track_codes] if table.branch is None else [track_codes, table.branch]


def _is_sorted(table: PositionTable) -> bool:
    """Return whether sorting, which is slow, can be skipped. Most files are in order."""
    track_steps = np.diff(_get_track_keys(table)[0])
    is_in_order = np.where(track_steps == 0, np.diff(table.clock) >= 0, track_steps > 0)
    return table.branch is None and bool(is_in_order.all())


def _validate_clock(table: PositionTable) -> None:
    """Refuse a frame that is no whole number, and a frame or time that is missing or out of range."""
    clock = table.clock
    is_invalid = ~(np.abs(clock) <= MAX_FRAME)
    if table.frame is not None:
        is_invalid |= clock != np.rint(clock)
    if not is_invalid.any():
        return
    index = is_invalid.argmax()
    value = "empty" if np.isnan(clock[index]) else f"{clock[index]:g}"
    if table.frame is None:
        raise RowError(table.row[index], f"the time is {value}, but must be a number up to {MAX_FRAME:.0e}")
    raise RowError(
        table.row[index],
        f"the frame is {value}, but must be a whole number up to {MAX_FRAME:.0e} "
        '(if this column holds times, name it as in `columns="time=2"`)',
    )


def _reject_unlinked(table: PositionTable, tracks: Runs) -> None:
    """Refuse an `id` column that numbers the spots, either throughout the file or anew in each frame."""
    is_unlinked = len(tracks) == len(table) > 1
    if not is_unlinked and len(tracks) >= 3:
        by_time = np.argsort(table.clock, kind="stable")
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.delete(np.hypot(np.diff(table.x), np.diff(table.y)), tracks.starts[1:] - 1)
            distances = np.hypot(np.diff(table.x[by_time]), np.diff(table.y[by_time]))
            median_step, median_distance = (np.median(np.nan_to_num(values)) for values in (steps, distances))
        has_simultaneous_spots = np.mean(np.diff(table.clock[by_time]) == 0) > 0.5
        is_unlinked = has_simultaneous_spots and median_step > MIN_UNLINKED_STEP_RATIO * median_distance
    if is_unlinked:
        raise InputError(
            f"its id column numbers spots and not tracks: {LINKING_ADVICE}, or name the track column as in "
            '`columns="track=id"`'
        )
