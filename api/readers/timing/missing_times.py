"""Fill in the empty time stamps of a table that has no frames, from the order of its rows."""

from dataclasses import replace

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.timing.rounded_times import find_resolution
from diffmodes.segment.pipeline.tracks import Provenance


def fill_missing_times(table: PositionTable, source: Provenance) -> PositionTable:
    """Interpolate within each track. The stamps stay empty if the rows of the tracks are not in order of time."""
    if table.frame is not None or not np.isnan(table.clock).any():
        return table
    track_codes = np.zeros(len(table), dtype=int) if table.track is None else table.track.codes
    order = np.argsort(track_codes, kind="stable")
    table = table[order]
    time = table.clock.copy()
    is_known = np.isfinite(time)
    known_rows = np.flatnonzero(is_known)
    is_step = np.diff(track_codes[order][known_rows]) == 0
    steps = np.diff(time[known_rows])[is_step]
    if len(steps) == 0 or steps.min() < 0:
        return table

    typical_step = np.median(steps / np.diff(known_rows)[is_step])
    resolution = find_resolution(steps)
    tracks = Runs.from_equal_values(track_codes[order])
    for track_index in np.unique(tracks.run_index[np.isnan(time)]):
        _interpolate(time[tracks.starts[track_index] : tracks.stops[track_index]], typical_step, resolution)
    empty_count = np.count_nonzero(np.isnan(table.clock))
    source.notes.append(f"empty times ({empty_count:,}) were interpolated from the neighbouring rows of their tracks")
    return replace(table, time=time)


def _interpolate(time: np.ndarray, typical_step: float, resolution: float) -> None:
    """Fill in the NaNs of one track in place, rounded like the other stamps."""
    known_rows = np.flatnonzero(np.isfinite(time))
    if len(known_rows) == 0:
        return
    rows = np.flatnonzero(np.isnan(time))
    origin = time[known_rows[0]]
    rows_beyond_ends = rows - np.clip(rows, known_rows[0], known_rows[-1])
    elapsed = np.interp(rows, known_rows, time[known_rows] - origin) + typical_step * rows_beyond_ends
    if resolution:
        elapsed = np.rint(elapsed / resolution) * resolution
    time[rows] = origin + elapsed
