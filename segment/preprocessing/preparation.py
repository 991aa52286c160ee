"""Prepare a file for classification: select its measured positions, subtract drift, and cut at wrong links."""

from dataclasses import dataclass, replace

import numpy as np

from diffmodes.features.gaps import split_at_gaps
from diffmodes.features.runs import Runs
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import MovieTracks
from diffmodes.segment.preprocessing.drift import MIN_TRACK_COUNT, Drift, estimate_drift
from diffmodes.segment.preprocessing.filaments import is_along_filaments
from diffmodes.segment.preprocessing.outliers import find_impossible_steps, find_search_radius
from diffmodes.segment.preprocessing.sampling import count_ticks, find_interpolated_positions, find_stride

MAX_JUMP_TOLERANCE = 1.01  # for rounded coordinates
MAX_EXCESS_SHARE = 0.01  # of the steps may exceed a search radius, as where tracks were joined by hand


@dataclass(frozen=True)
class PreparedTracks:
    """The N usable positions of one file. The others stay in the output, without a mode.

    Attributes
    ----------
    tracks : the input.
    rows : (N,) indices of the usable positions in `tracks`.
    stride : frames per tick; above 1 if most steps span several frames.
    tick : (N,) time in whole ticks.
    xyz : (N, dims) coordinates in the calibrated length unit, less any drift that was subtracted.
    stretches : the tracks, split at long gaps and at wrong links.
    drift : the motion that the tracks share.
    max_jump : the tracker's search radius, if it is known or evident.
    is_impossible_step : for every position of `tracks`, whether the step into it is impossible; None if not tested.
    empty_position_count, interpolated_position_count : the positions that were not measured.
    duplicate_frame_track_ids : ids of the tracks that have two positions in one frame.
    """

    tracks: MovieTracks
    rows: np.ndarray
    stride: float
    tick: np.ndarray
    xyz: np.ndarray
    stretches: Runs
    drift: Drift
    max_jump: float | None
    is_impossible_step: np.ndarray | None
    empty_position_count: int
    interpolated_position_count: int
    duplicate_frame_track_ids: list[str]

    @property
    def tick_time(self) -> float:
        """The duration of one tick, in the calibrated time unit."""
        return self.tracks.calibration.dt * self.stride

    @property
    def time(self) -> np.ndarray:
        """(N,) exact time, in the calibrated unit."""
        return _get_exact_frames(self.tracks, self.rows) * self.tracks.calibration.dt

    @property
    def is_drift_subtracted(self) -> bool:
        """Whether `xyz` is corrected for drift."""
        return self.drift.path is not None

    def get_track_indices(self, runs: Runs) -> np.ndarray:
        """Return the index of the track that each of the `runs` of usable positions belongs to."""
        return np.searchsorted(self.tracks.runs.stops, self.rows[runs.starts], side="right")


def prepare_tracks(tracks: MovieTracks, options: Options) -> PreparedTracks:
    """Select and correct the positions that the methods work on."""
    is_complete = ~np.isnan(tracks.xyz @ np.ones(tracks.xyz.shape[1]))
    has_duplicate_frames = _find_duplicate_frames(tracks, is_complete)
    rows = np.flatnonzero(is_complete & ~tracks.runs.repeat(has_duplicate_frames))
    complete_count = len(rows)
    if options.corrects_artefacts:
        xyz = tracks.xyz.take(rows, axis=0)
        rows = rows[~find_interpolated_positions(tracks.frame[rows], xyz, _group_by_track(tracks, rows))]
    interpolated_count = complete_count - len(rows)

    frame, xyz, runs = tracks.frame[rows], tracks.xyz.take(rows, axis=0), _group_by_track(tracks, rows)
    stride = find_stride(frame, runs)
    tick = frame if stride == 1 else count_ticks(runs.diff(frame) / stride, runs)
    stretches = split_at_gaps(tick, runs)
    max_jump = _choose_search_radius(tracks, options, tick, xyz, stretches) if options.corrects_artefacts else None

    # Drift comes before the wrong links, so that a jump of the stage cuts no track.
    time = _get_exact_frames(tracks, rows) / stride
    drift = _choose_drift(time, xyz, stretches, options)
    if drift.path is not None:
        xyz -= drift.path

    is_impossible_step = None
    if options.corrects_artefacts:
        flags = find_impossible_steps(time, xyz, stretches)
        is_impossible_step = np.zeros(len(tracks.frame), dtype=bool)
        is_impossible_step[rows] = flags.is_impossible
        # An outlier becomes a missed frame. After a jump, the track may follow another particle.
        is_start = (stretches.index_in_run == 0) | flags.is_jump
        kept = np.flatnonzero(~flags.is_outlier)
        rows, tick, xyz = rows[kept], tick[kept], xyz.take(kept, axis=0)
        stretches = split_at_gaps(tick, Runs.from_starts(is_start[kept]))
        drift = drift if drift.path is None else replace(drift, path=drift.path[kept])
        if is_along_filaments(xyz, stretches):
            raise InputError(
                "the particles diffuse along a line each, as on filaments. Such 1D motion has no model here, and "
                "would be given a fraction of its D"
            )
    return PreparedTracks(
        tracks=tracks,
        rows=rows,
        stride=stride,
        tick=tick,
        xyz=xyz,
        stretches=stretches,
        drift=drift,
        max_jump=max_jump,
        is_impossible_step=is_impossible_step,
        empty_position_count=int(np.count_nonzero(~is_complete)),
        interpolated_position_count=interpolated_count,
        duplicate_frame_track_ids=[str(track_id) for track_id in tracks.ids[has_duplicate_frames]],
    )


def _choose_drift(time: np.ndarray, xyz: np.ndarray, stretches: Runs, options: Options) -> Drift:
    """Return the shared motion, with a path if the options and the data call for its subtraction."""
    if not (options.corrects_artefacts or options.remove_drift):
        return Drift()
    drift = estimate_drift(time, xyz, stretches, options.remove_drift)
    if options.remove_drift and drift.path is None:
        raise InputError(f"`remove_drift` needs frames with at least {MIN_TRACK_COUNT} tracks, and there are none")
    return replace(drift, path=None) if options.keep_drift else drift


def _choose_search_radius(
    tracks: MovieTracks, options: Options, tick: np.ndarray, xyz: np.ndarray, stretches: Runs
) -> float | None:
    """Return the user's radius, or else the file's if its steps obey it, or else the one that the steps show."""
    steps = stretches.diff(xyz)
    lengths = np.sqrt(np.einsum("ij,ij->i", steps, steps))[stretches.diff(tick) == 1]
    if radius := options.max_jump or tracks.max_jump:
        excess_count = np.count_nonzero(lengths > MAX_JUMP_TOLERANCE * radius)
        if excess_count <= MAX_EXCESS_SHARE * len(lengths):
            return radius
        if options.max_jump:
            unit = tracks.calibration.length_unit
            raise InputError(f"`max_jump` is {radius:g} {unit}, but {excess_count:,} steps of one frame are longer")
    return find_search_radius(lengths)


def _get_exact_frames(tracks: MovieTracks, rows: np.ndarray) -> np.ndarray:
    """Return the uneven time stamps of `rows` in frames, or their frame numbers if the stamps are even."""
    return (tracks.frame if tracks.exact_frame is None else tracks.exact_frame)[rows]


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
