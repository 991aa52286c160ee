"""`Tracks`: the positions of one movie, sorted and in known units."""

from dataclasses import replace
from typing import Any

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.cells import Ids
from diffmodes.readers.columns.in_memory import convert_table
from diffmodes.readers.dimensions import build_coordinates
from diffmodes.readers.limits import MAX_POSITIONS
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.ordering import LINKING_ADVICE, select_tracked_rows, sort_rows, sort_track_ids
from diffmodes.readers.pooling import split_movies
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.timing.missing_times import fill_missing_times
from diffmodes.readers.timing.time_axis import TimeAxis, build_time_axes
from diffmodes.readers.units import calibrate
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION, MovieTracks, Provenance


class Tracks(MovieTracks):
    """The N positions of one movie, in order of track, branch and frame. They form K unbranched tracks.

    Attributes
    ----------
    ids : (K,) track ids, as the input has them.
    branch : (K,) integer array: 0, unless the track splits or merges.
    runs : the rows of each unbranched track.
    frame : (N,) integer array. Time is `frame * calibration.dt`.
    xyz : (N, 2 or 3) array in `calibration.length_unit`; NaN where a coordinate is empty or infinite.
    spot_id : (N,) ids of the positions, if the input has them.
    calibration : the units.
    source : the provenance.
    pause_frames : (N,) frames that were added to the input's numbers to represent pauses, or None.
    exact_frame : (N,) the time in frames if the stamps are uneven, so that `frame` only approximates them; else None.
    max_jump : the tracker's search radius in `calibration.length_unit`, if the file states it; else None.
    input_frame : (N,) frame numbers as the input has them. They differ from `frame` only after a pause.
    """

    @classmethod
    def from_table(
        cls,
        table: Any,
        dt: float | None = None,
        pixel_size: float | None = None,
        *,
        z_size: float | None = None,
        columns: str | None = None,
        decimal_mark: str | None = None,
        recalibrate: bool = False,
        condition: str | None = None,
    ) -> Tracks | list[Tracks]:
        """Take tracks from a table with the usual headings: track, frame (or time), x, y and optionally z.

        Parameters
        ----------
        table : a DataFrame, a dict of (N,) columns or a structured array. The frame may be in the index, times may be
            timedeltas or datetimes, and masked cells are missing. With two-level columns, one level names the track.
        dt : seconds per frame, in place of the table's.
        pixel_size : µm per unit of x and y.
        z_size : µm per unit of z, if that is not the unit of x and y.
        columns : the roles of the columns, as in "x=PosX,track=cell,movie=dish".
        decimal_mark : "." or ",", for columns of text in which a number such as "20,013" is ambiguous.
        recalibrate : whether `pixel_size` and `z_size` may override a physical unit in the headings.
        condition : the experimental condition, in place of the table's `condition` column.

        Returns
        -------
        The tracks, or a list with one entry per movie if the table pools movies, conditions or frame
        rates. `analyze` accepts either.
        """
        options = ReadingOptions(dt, pixel_size, z_size, columns, decimal_mark, recalibrate)
        source = Provenance(condition=DEFAULT_CONDITION if condition is None else str(condition))
        movies = build_movies(convert_table(table, options, source), options, source)
        return movies[0] if len(movies) == 1 else movies


def require_single_movie(tracks: Tracks | list[Tracks]) -> Tracks:
    """Return the tracks of one movie, or raise InputError for those of a pooled table."""
    if isinstance(tracks, list):
        raise InputError(f"the table pools {len(tracks)} movies, conditions or frame rates, but one movie is required")
    return tracks


def build_movies(table: PositionTable, options: ReadingOptions, source: Provenance) -> list[Tracks]:
    """Sort and calibrate a reader's positions: one entry for each movie and frame rate."""
    if len(table) > MAX_POSITIONS:
        raise InputError(f"there are over {MAX_POSITIONS:,} positions, which is the limit for one file")
    if len(table) == 0:
        raise InputError("there are no tracks in it" + _describe_skipped(source))
    table = sort_track_ids(table)
    movies: list[Tracks] = []
    untracked = Provenance()
    for movie_table, movie_source in split_movies(table, source):
        tracked_table = select_tracked_rows(movie_table, movie_source)
        if len(tracked_table):
            movies += _build_movie(tracked_table, options, movie_source)
        else:
            untracked.add_skipped(movie_source)
    if not movies:
        raise InputError("there are no tracks in it" + _describe_skipped(untracked))
    movies[0].source.add_skipped(untracked)
    return movies


def _describe_skipped(source: Provenance) -> str:
    """Return what a file without tracks holds, as the end of a sentence."""
    if not source.skipped:
        return ""
    counts = " and ".join(f"{count:,} {description}" for description, count in source.skipped.items())
    return f", only {counts}; {LINKING_ADVICE}"


def _build_movie(table: PositionTable, options: ReadingOptions, source: Provenance) -> list[Tracks]:
    """Return the tracks of one movie, one entry for each frame rate."""
    table, runs = sort_rows(fill_missing_times(table, source))
    if table.track is None:
        source.notes.append("no track column: read as one track")
    axes = build_time_axes(table, runs, options.dt)
    if len(axes) == 1:
        return [_build_tracks(table, runs, axes[0], options, source)]

    source.notes.append(f"the tracks have {len(axes)} different frame rates, which are analysed separately")
    parts = []
    for axis in axes:
        part_source = source.copy_for_part(f"interval {axis.grid.interval:.4g} {table.units.time_unit}".strip())
        part_runs = Runs.from_equal_values(runs.run_index[axis.rows])
        parts.append(_build_tracks(table[axis.rows], part_runs, axis, options, part_source))
    parts[0].source.add_skipped(source)
    return parts


def _build_tracks(
    table: PositionTable, runs: Runs, axis: TimeAxis, options: ReadingOptions, source: Provenance
) -> Tracks:
    """Calibrate sorted rows that share one time axis."""
    grid = axis.grid
    if grid.note:
        source.notes.append(grid.note)
    calibration = calibrate(
        replace(table.units, interval=grid.interval), axis.dt, options.pixel_size, options.recalibrate
    )
    track = table.track or Ids(np.zeros(1, dtype=int), np.zeros(len(table), dtype=int))
    has_pauses = table.frame is not None and (grid.frame != table.frame).any()
    return Tracks(
        ids=np.asarray(track.names)[track.codes[runs.starts]],
        branch=np.zeros(len(runs), dtype=np.int8) if table.branch is None else table.branch[runs.starts],
        runs=runs,
        frame=grid.frame,
        xyz=build_coordinates(table, runs, calibration, options, source),
        spot_id=table.spot_id,
        calibration=calibration,
        source=source,
        pause_frames=grid.frame - table.clock.astype(np.int64) if has_pauses else None,
        exact_frame=grid.exact_frame,
        max_jump=table.units.max_jump and table.units.max_jump * calibration.scale,
    )
