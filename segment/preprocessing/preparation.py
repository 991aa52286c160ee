"""Prepare a file for classification: select its usable positions, subtract drift, and cut at impossible steps."""

from dataclasses import dataclass, replace

import numpy as np

from diffmodes.features.gaps import split_at_gaps
from diffmodes.features.runs import Runs
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import MovieTracks
from diffmodes.segment.preprocessing.drift import Drift, estimate_drift
from diffmodes.segment.preprocessing.frame_stride import find_frame_grid
lazy from diffmodes.segment.states.outliers import find_impossible_steps


@dataclass(frozen=True)
class PreparedTracks:
    """The N usable positions of one file. The others stay in the output, without a mode.

    Attributes
    ----------
    tracks : the input.
    rows : (N,) indices of the usable positions in `tracks`.
    stride : frames per tick; above 1 if the file holds only every n-th frame.
    tick : (N,) time in ticks.
    xyz : (N, dims) coordinates in the calibrated length unit, less any drift that was subtracted.
    pieces : the tracks, split at one-way impossible steps.
    drift : the motion that the tracks share; its path has one row for each of `rows`.
    is_impossible_step : for every position of `tracks`, whether the step into it is impossible; None if not tested.
    empty_position_count : number of positions with an empty coordinate.
    off_grid_position_count : number of positions between the frames of the stride.
    duplicate_frame_track_ids : ids of the tracks that have two positions in one frame.
    """

    tracks: MovieTracks
    rows: np.ndarray
    stride: int
    tick: np.ndarray
    xyz: np.ndarray
    pieces: Runs
    drift: Drift
    is_impossible_step: np.ndarray | None
    empty_position_count: int
    off_grid_position_count: int
    duplicate_frame_track_ids: list[str]

    @property
    def tick_time(self) -> float:
        """The duration of one tick, in the calibrated time unit."""
        return self.tracks.calibration.dt * self.stride

    @property
    def exact_tick(self) -> np.ndarray:
        """(N,) time in ticks, which differs from `tick` only if the time stamps are uneven."""
        return _get_exact_ticks(self.tracks, self.rows, self.tick, self.stride)

    @property
    def is_drift_subtracted(self) -> bool:
        """Whether `xyz` is corrected for drift."""
        return self.drift.path is not None

    @property
    def shared_velocity(self) -> list[float] | None:
        """The velocity that all tracks share, in calibrated units; None if there is no clear one."""
        return None if self.drift.velocity is None else (self.drift.velocity / self.tick_time).tolist()


def prepare_tracks(tracks: MovieTracks, options: Options) -> PreparedTracks:
    """Select and correct the positions that the methods work on.

    Parameters
    ----------
    tracks : the positions of one file.
    options : says how to treat drift, and whether to search for impossible steps.

    Returns
    -------
    PreparedTracks
    """
    is_complete = ~np.isnan(tracks.xyz @ np.ones(tracks.xyz.shape[1]))
    has_duplicate_frames = _find_duplicate_frames(tracks, is_complete)
    rows = np.flatnonzero(is_complete & ~tracks.runs.repeat(has_duplicate_frames))

    grid = find_frame_grid(tracks.frame[rows], _group_by_track(tracks, rows))
    rows = rows[grid.is_usable]
    tick = grid.tick[grid.is_usable]
    xyz = tracks.xyz[rows]
    pieces = _group_by_track(tracks, rows)

    drift = estimate_drift(tick, xyz, pieces, options.remove_drift, options.keep_drift)
    if drift.path is not None:
        xyz -= drift.path

    is_impossible_step = None
    if options.flags_impossible_steps:
        is_impossible_step = np.zeros(len(tracks.frame), dtype=bool)
        flags = find_impossible_steps(
            _get_exact_ticks(tracks, rows, tick, grid.stride), xyz, split_at_gaps(tick, pieces)
        )
        is_impossible_step[rows] = flags.is_impossible
        if flags.is_impossible.any():
            # An outlier becomes a missed frame. After a one-way jump, the track may follow another particle.
            is_kept = ~flags.is_outlier
            is_jump = flags.is_impossible & is_kept & np.roll(is_kept, 1)
            pieces = Runs.from_equal_values(pieces.run_index[is_kept], np.cumsum(is_jump)[is_kept])
            rows = rows[is_kept]
            tick = tick[is_kept]
            xyz = xyz[is_kept]
            drift = replace(drift, path=None if drift.path is None else drift.path[is_kept])

    return PreparedTracks(
        tracks=tracks,
        rows=rows,
        stride=grid.stride,
        tick=tick,
        xyz=xyz,
        pieces=pieces,
        drift=drift,
        is_impossible_step=is_impossible_step,
        empty_position_count=int(np.count_nonzero(~is_complete)),
        off_grid_position_count=int(np.count_nonzero(~grid.is_usable)),
        duplicate_frame_track_ids=[str(track_id) for track_id in tracks.ids[has_duplicate_frames]],
    )


def _get_exact_ticks(tracks: MovieTracks, rows: np.ndarray, tick: np.ndarray, stride: int) -> np.ndarray:
    """Return the uneven stamps of `rows` in ticks, or `tick` if the stamps are even."""
    return tick if tracks.exact_frame is None else tracks.exact_frame[rows] / stride


def _group_by_track(tracks: MovieTracks, rows: np.ndarray) -> Runs:
    """Return the partition of `rows` into tracks."""
    return Runs.from_equal_values(tracks.runs.run_index[rows])


def _find_duplicate_frames(tracks: MovieTracks, is_complete: np.ndarray) -> np.ndarray:
    """Return, for each track, whether two of its complete positions share a frame."""
    track_index = tracks.runs.run_index[is_complete]
    is_same_frame = np.diff(tracks.frame[is_complete]) == 0
    is_same_track = np.diff(track_index) == 0
    has_duplicate_frames = np.zeros(len(tracks), dtype=bool)
    has_duplicate_frames[track_index[1:][is_same_frame & is_same_track]] = True
    return has_duplicate_frames
