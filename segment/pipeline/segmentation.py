"""From `MovieTracks` to a mode and a state for every position, and to segments: runs of one mode and state."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate, estimate_camera
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.gaps import split_at_gaps
from diffmodes.features.runs import Runs
from diffmodes.segment.errors import InputError
from diffmodes.segment.labels import Labels
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.methods import METHODS, ClassificationTask, MethodSettings
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.reversals import split_at_reversals
from diffmodes.segment.pipeline.tracks import MovieTracks
from diffmodes.segment.preprocessing.preparation import PreparedTracks, prepare_tracks
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.sim.modes import LABEL_NAMES, Mode
lazy from diffmodes.segment.states.boundaries import merge_boundaries
lazy from diffmodes.segment.states.fit import StateFit, fit_states

EXPOSURE_TOLERANCE = 1.05  # times the frame interval, which users often round down


@dataclass(frozen=True)
class Segmentation(PreparedTracks):
    """One file's labels and segments, for the N usable positions of `PreparedTracks`.

    Attributes
    ----------
    labels : mode, probabilities and confidence of each position.
    stretches : the tracks, split at long gaps and at one-way impossible steps.
    segments : the stretches, split where the mode or the state changes, or where transport reverses.
    method_settings : the window and resampling rate that the method used.
    camera : the localisation noise and the exposure, which the states and the segment fits share.
    state_fit : the hidden Markov model; None if states are off or the file has too few steps.
    state : (N,) index of each position's state, -1 for none; None without `state_fit`.
    """

    labels: Labels
    stretches: Runs
    segments: Runs
    method_settings: MethodSettings
    camera: CameraEstimate
    state_fit: StateFit | None = None
    state: np.ndarray | None = None

    @property
    def segment_modes(self) -> np.ndarray:
        """The mode of each segment."""
        return self.labels.mode[self.segments.starts]

    @cached_property
    def segment_tracks(self) -> np.ndarray:
        """The index of each segment's track."""
        return _get_track_indices(self, self.segments)

    def for_fitting(self) -> Segments:
        """Return the segments in the form that the estimators take."""
        return _describe_segments(self, self.segments, self.labels.mode, self.state)


def segment_tracks(
    tracks: MovieTracks, options: Options, model: Model, progress: Progress = ignore_progress, worker_count: int = 1
) -> Segmentation:
    """Label every position of one file, and split its tracks into segments.

    Parameters
    ----------
    tracks : the positions of one file.
    options : the method and its settings.
    model : the method's trained model.
    progress : called as the work advances.
    worker_count : the number of threads; the result does not depend on it.

    Returns
    -------
    Segmentation
    """
    if options.focal_depth and tracks.calibration.length_unit != "µm":
        raise InputError("`focal_depth` is in µm, but the length unit of the tracks is unknown; give `pixel_size` too")
    prepared = prepare_tracks(tracks, options)
    exposure = _convert_exposure_to_ticks(prepared, options.exposure)

    labels = Labels.undetermined(0)
    method_settings = MethodSettings()
    if len(prepared.rows):
        task = ClassificationTask(
            prepared.tick, prepared.xyz, prepared.pieces, model, options.allowed, progress, worker_count
        )
        labels, method_settings = METHODS[options.method].classify(task, **options.method_options)

    stretches = split_at_gaps(prepared.tick, prepared.pieces)
    mode_runs = Runs.from_equal_values(stretches.run_index, labels.mode)
    segments = _split_directed_runs(prepared, mode_runs, labels, options)
    camera = estimate_camera(_describe_segments(prepared, segments, labels.mode), exposure, options.noise)
    segmentation = Segmentation(
        **vars(prepared),
        labels=labels,
        stretches=stretches,
        segments=segments,
        method_settings=method_settings,
        camera=camera,
    )
    if not options.fits_states:
        return segmentation
    progress("fitting states", 0, 1)
    segmentation = _add_states(segmentation, options, worker_count)
    progress("fitting states", 1, 1)
    return segmentation


def _split_directed_runs(prepared: PreparedTracks, runs: Runs, labels: Labels, options: Options) -> Runs:
    """Return `runs` of one mode, split where transport reverses, unless the method follows a paper."""
    if METHODS[options.method].follows_paper:
        return runs
    return split_at_reversals(prepared.tick, prepared.xyz, runs, labels.mode[runs.starts] == Mode.DIRECTED)


def _add_states(segmentation: Segmentation, options: Options, worker_count: int) -> Segmentation:
    """Fit the hidden Markov model, and also end a segment where the state changes."""
    state_fit = fit_states(
        segmentation.tick,
        segmentation.xyz,
        segmentation.stretches,
        segmentation.camera,
        track_indices=_get_track_indices(segmentation, segmentation.stretches),
        exact_tick=segmentation.exact_tick,
        state_count=options.state_count,
        focal_depth=options.focal_depth,
        worker_count=worker_count,
    )
    if state_fit is None:
        return segmentation
    labels = segmentation.labels
    keep_modes = METHODS[options.method].follows_paper
    boundaries = merge_boundaries(
        labels.mode, state_fit, segmentation.stretches, keep_modes=keep_modes, probabilities=labels.probabilities
    )
    labels = labels.relabel(boundaries.mode)
    segments = _split_directed_runs(segmentation, boundaries.segments, labels, options)
    return replace(segmentation, labels=labels, segments=segments, state_fit=state_fit, state=boundaries.state)


def _get_track_indices(prepared: PreparedTracks, runs: Runs) -> np.ndarray:
    """Return the index of the track that each run belongs to."""
    first_rows = prepared.rows[runs.starts]
    return np.searchsorted(prepared.tracks.runs.stops, first_rows, side="right")


def _describe_segments(
    prepared: PreparedTracks, runs: Runs, mode: np.ndarray, state: np.ndarray | None = None
) -> Segments:
    """Return `runs` with the mode, the track and the state of each."""
    mode_names = np.array(LABEL_NAMES)[mode[runs.starts]]
    state_indices = None if state is None else state[runs.starts]
    return Segments(prepared.tick, prepared.xyz, runs, mode_names, _get_track_indices(prepared, runs), state_indices)


def _convert_exposure_to_ticks(prepared: PreparedTracks, exposure: float | None) -> float | None:
    """Return the exposure, given in s, as a share of a tick."""
    if not exposure:
        return exposure
    if prepared.tracks.calibration.time_unit != "s":
        raise InputError("`exposure` is in seconds, but the frame interval is unknown; give `dt` too")
    if exposure > EXPOSURE_TOLERANCE * prepared.tick_time:
        raise InputError(f"`exposure` of {exposure:g} s is longer than the frame interval of {prepared.tick_time:g} s")
    return exposure / prepared.tick_time
