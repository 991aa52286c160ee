"""The second stage: the states that all files share, and then each file's states, labels and segments."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.runs import Runs
from diffmodes.segment.deep.classification import remove_weak_labels
from diffmodes.segment.labels import Labels
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.classification import ClassifiedTracks, classify_tracks
from diffmodes.segment.pipeline.methods import METHODS
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import MovieTracks
from diffmodes.segment.states.camera import describe_camera
from diffmodes.segment.states.decoding import decode_states
from diffmodes.segment.states.distributions import StateCheck, check_states
from diffmodes.segment.states.fit import FileFit, Settings, SharedStates, choose_states, fit_file
from diffmodes.segment.states.model import NOISE_SPREAD
from diffmodes.segment.states.parameters import StateEstimates, estimate_states
from diffmodes.segment.states.posterior import FilePosterior, compute_posterior
from diffmodes.segment.states.segment_means import compute_segment_means
from diffmodes.segment.states.steps import Steps, build_steps
from diffmodes.sim.modes import LABEL_NAMES, MOTION_MODES

NO_STATE = -1
MIN_STATE_PROBABILITY = 0.05  # for a step to count in its segment's K and alpha
MIN_STEP_COUNT = 5  # a file with fewer steps gets no states


@dataclass(frozen=True)
class FileStateFit:
    """The states of one file.

    Attributes
    ----------
    estimates, check : their parameters, and how well they describe the data.
    state : (N,) each position's state: that of the step into it. NO_STATE in a stretch of one position.
    K_means, alpha_means : (segments,) posterior means, with time in ticks.
    """

    estimates: StateEstimates
    check: StateCheck
    state: np.ndarray
    K_means: np.ndarray
    alpha_means: np.ndarray


@dataclass(frozen=True)
class Segmentation(ClassifiedTracks):
    """One file's final labels and segments.

    Attributes
    ----------
    segments : the stretches, split where the mode changes or a new visit to a state begins.
    camera : the localisation noise and the exposure.
    states : None if states are off, or the file has too few steps.
    """

    segments: Runs
    camera: CameraEstimate
    states: FileStateFit | None = None

    @property
    def segment_modes(self) -> np.ndarray:
        """The mode of each segment."""
        return self.labels.mode[self.segments.starts]

    @cached_property
    def segment_tracks(self) -> np.ndarray:
        """The index of each segment's track."""
        return self.get_track_indices(self.segments)

    def for_fitting(self) -> Segments:
        """Return the segments in the form that the estimators take."""
        return Segments(
            self.tick, self.xyz, self.segments, np.array(LABEL_NAMES)[self.segment_modes], self.segment_tracks
        )


@dataclass(frozen=True)
class Membership:
    """A file's place in the model of its run: the `shared` states, and its `index` among the files that share them."""

    shared: SharedStates
    index: int


def segment_tracks(tracks: MovieTracks, options: Options, model: Model) -> Segmentation:
    """Run both stages on one file."""
    file = classify_tracks(tracks, options, model)
    return segment_file(file, share_states([file], options)[0], options)


def share_states(files: Sequence[ClassifiedTracks], options: Options) -> list[Membership | None]:
    """Choose one set of states for all files that have the same units. A file with too few steps takes no part."""
    groups = defaultdict(list)
    for index, file in enumerate(files):
        if len(file.rows) - len(file.stretches) >= MIN_STEP_COUNT and file.stretches.diff(file.xyz).any():
            groups[file.tracks.calibration.length_unit, file.tracks.calibration.time_unit].append(index)
    has_fixed_labels = _has_fixed_labels(options)
    settings = Settings(
        options.allowed, options.state_count, options.noise, options.exposure, has_fixed_labels, options.fits_states
    )
    memberships: list[Membership | None] = [None] * len(files)
    for indices in groups.values():
        # Files that are alike lie side by side, because neighbours may share their parameters during the choice.
        indices.sort(key=lambda index: (files[index].tracks.source.condition, files[index].tick_time))
        shared = choose_states([_build_file_steps(files[index], options) for index in indices], settings)
        for rank, index in enumerate(indices):
            memberships[index] = Membership(shared, rank)
    return memberships


def segment_file(
    file: ClassifiedTracks, membership: Membership | None, options: Options, worker_count: int = 1
) -> Segmentation:
    """Fit one file's own parameters, and split its tracks into segments."""
    stretches = file.stretches
    mode_runs = Runs.from_equal_values(stretches.run_index, file.labels.mode)
    if membership is None:
        exposure = min((options.exposure or 0) / file.tick_time, 1)
        camera = CameraEstimate.from_known(options.noise or 0, exposure, len(file.tracks))
        return Segmentation(**vars(file), segments=mode_runs, camera=camera)
    fit = fit_file(membership.shared, membership.index, _build_file_steps(file, options))
    needs_posterior = options.fits_states or fit.model.is_camera_fitted[NOISE_SPREAD]
    posterior = compute_posterior(fit, worker_count) if needs_posterior else None
    stretch_tracks = file.get_track_indices(stretches)
    camera = describe_camera(fit, posterior, np.repeat(stretch_tracks, stretches.lengths - 1), len(file.tracks))
    segmentation = Segmentation(**vars(file), segments=mode_runs, camera=camera)
    if posterior and options.fits_states:
        return _add_states(segmentation, fit, posterior, options, worker_count)
    return segmentation


def _has_fixed_labels(options: Options) -> bool:
    """Return whether the method's own labels are final. The model then adds states, noise and exposure to them."""
    return METHODS[options.method].follows_paper or not options.fits_states


def _build_file_steps(file: ClassifiedTracks, options: Options) -> Steps:
    """Return a file's steps, with the method's probabilities or its fixed labels as their evidence."""
    probabilities = file.labels.probabilities
    if _has_fixed_labels(options):
        certainties = np.vstack([np.eye(len(MOTION_MODES)), np.full(len(MOTION_MODES), np.nan)], dtype=np.float32)
        probabilities = certainties[file.labels.mode]
    steps = build_steps(file.time, file.xyz, file.stretches, probabilities, file.tick_time, file.max_jump)
    # A network that sees one track at a time has not allowed for how common each mode is in the file.
    return replace(steps, log_priors=np.zeros_like(steps.log_priors)) if options.independent else steps


def _add_states(
    segmentation: Segmentation, fit: FileFit, posterior: FilePosterior, options: Options, worker_count: int
) -> Segmentation:
    """Give each position its state, and describe the states and their segments."""
    stretches = segmentation.stretches
    sequence_lengths = stretches.lengths[stretches.lengths > 1] - 1
    step_state, is_entry = decode_states(
        posterior.probabilities,
        posterior.entry_probabilities,
        fit.model.modes,
        fit.steps.displacement,
        Runs(sequence_lengths),
    )
    state = _assign_to_positions(step_state, stretches, NO_STATE)
    labels = segmentation.labels
    if not _has_fixed_labels(options):
        labels = _label_by_state(segmentation, np.array(fit.model.modes), state, posterior)
    segments = Runs.from_equal_values(
        stretches.run_index, labels.mode, state, _assign_to_positions(np.cumsum(is_entry), stretches, 0)
    )

    # Not `segments.run_index`, which would stay cached at 8 bytes per position through the peak of memory.
    step_segments = segments.repeat(np.arange(len(segments), dtype=np.int32))[stretches.index_in_run > 0]
    # The steps of a brief visit that was merged into a segment do not count for its K and alpha.
    is_counted = posterior.probabilities[np.arange(len(step_state)), step_state] > MIN_STATE_PROBABILITY
    K_means, alpha_means = compute_segment_means(
        fit, np.where(is_counted, step_state, NO_STATE), step_segments, len(segments), worker_count
    )
    estimates = estimate_states(fit, posterior, options.focal_depth)
    states = FileStateFit(estimates, check_states(fit, posterior, step_segments), state, K_means, alpha_means)
    return replace(segmentation, labels=labels, segments=segments, states=states)


def _assign_to_positions(step_values: np.ndarray, stretches: Runs, default: float) -> np.ndarray:
    """Give each position the value of the step into it, or out of it at a stretch's start, or else `default`."""
    has_step = stretches.index_in_run > 0
    values = step_values.take(np.cumsum(has_step) - has_step, axis=0, mode="clip")
    values[stretches.starts[stretches.lengths == 1]] = default
    return values


def _label_by_state(
    file: ClassifiedTracks, state_modes: np.ndarray, state: np.ndarray, posterior: FilePosterior
) -> Labels:
    """Return the mode of each position's `state`, with the probability of every mode."""
    membership = np.eye(len(MOTION_MODES), dtype=np.float32)[state_modes]
    probabilities = _assign_to_positions((posterior.probabilities @ membership).clip(0, 1), file.stretches, np.nan)
    # The posterior takes the model as exact, and is overconfident. Its mean with the network's output is less so.
    is_classified = ~np.isnan(file.labels.probabilities[:, :1])
    np.add(probabilities, file.labels.probabilities, out=probabilities, where=is_classified)
    np.divide(probabilities, 2, out=probabilities, where=is_classified)
    return remove_weak_labels(Labels.of(state_modes[state], probabilities), file.stretches)
