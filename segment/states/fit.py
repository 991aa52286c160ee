"""The entry point: one set of states for all files of a run, and then each file's own parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from diffmodes.segment.states.criteria import compute_differences, find_spurious_states, find_unseen_states
from diffmodes.segment.states.evidence import EvidenceWeights
from diffmodes.segment.states.initialization import KnownCamera
from diffmodes.segment.states.model import EXPOSURE, LOG_NOISE, LOG_Z_NOISE, PACE, StateModel, compute_mean_msd
from diffmodes.segment.states.optimization import Prior, maximize_posterior
from diffmodes.segment.states.scores import compute_covariance
from diffmodes.segment.states.search import Search
from diffmodes.segment.states.selection import select_model
from diffmodes.segment.states.steps import Steps, build_batch, concatenate_steps
from diffmodes.sim.modes import Mode

SELECTION_STEP_COUNT = 16_000  # the sample on which the structure is chosen
MIN_SET_STEP_COUNT = 3000  # of that sample, for each parameter set
MAX_SET_COUNT = 10  # more files than this share parameter sets while the structure is chosen
RARE_MODE_STEP_COUNT = 400  # the sample includes this many steps of every mode that has them
FILE_STEP_COUNT = 60_000  # the sample from which a file's own parameters are estimated
FILE_CELL_COUNT = 1_600_000  # steps times nodes: broad populations get a smaller sample
FILE_TOLERANCE = 0.1  # of that fit, in log-likelihood
MIN_AGEING = 0.7  # a weaker one also arises because the model describes young visits less well than old ones
MIN_RESOLVED_DISTANCE = 0.6  # between two states, relative to the sets in which they lie far apart
ORDERING_LAG = 4.0  # frames: states are numbered by their MSD at this lag


@dataclass(frozen=True)
class Settings:
    """What the user has decided.

    Attributes
    ----------
    allowed : the modes to choose from.
    state_count : the number of states; None to choose it from the data.
    noise : the localisation error per axis, in the files' length unit; None to estimate it.
    exposure : in the files' time unit; None to estimate it.
    has_fixed_labels : whether the evidence decides the mode of each step.
    can_split : whether a mode may have several states.
    """

    allowed: Sequence[Mode]
    state_count: int | None = None
    noise: float | None = None
    exposure: float | None = None
    has_fixed_labels: bool = False
    can_split: bool = True

    @property
    def sample_factor(self) -> float:
        """Scales the samples. Without states only the camera is needed, which fewer steps determine."""
        return 1.0 if self.can_split else 0.5


@dataclass(frozen=True)
class SharedStates:
    """The states of all files.

    Attributes
    ----------
    model : has one parameter set for each group of files.
    file_sets : (files,) array, the parameter set of each file.
    length_unit, time_unit : the model's units, in those of the files.
    weights : of the classifier's probabilities.
    """

    model: StateModel
    file_sets: np.ndarray
    length_unit: float
    time_unit: float
    weights: EvidenceWeights
    settings: Settings


@dataclass(frozen=True)
class FileFit:
    """One file's `steps` and `model`, in the units of `shared`, and the `covariance` of `model.parameters`."""

    shared: SharedStates
    steps: Steps
    model: StateModel
    covariance: np.ndarray


def choose_states(files: Sequence[Steps], settings: Settings) -> SharedStates:
    """Choose the number and the modes of the states from `files`, which are in the same units and have steps."""
    set_count = min(len(files), MAX_SET_COUNT)
    file_sets = np.arange(len(files)) * set_count // len(files)
    # If some files are 2D, all take part with x and y.
    dimension_count = min(steps.displacement.shape[1] for steps in files)
    step_count = max(SELECTION_STEP_COUNT / set_count, MIN_SET_STEP_COUNT) * settings.sample_factor
    samples = []
    for set_index in range(set_count):
        members = [files[index] for index in np.flatnonzero(file_sets == set_index)]
        steps = concatenate_steps(
            [replace(each, displacement=each.displacement[:, :dimension_count]) for each in members]
        )
        samples.append(_draw_sample(replace(steps, parameter_set=steps.parameter_set + set_index), step_count))
    sample = concatenate_steps(samples)
    squares = np.mean(sample.displacement[:, :2] ** 2, axis=1)
    length_unit = float(np.sqrt(np.median(squares[squares > 0]))) if squares.any() else 1.0
    time_unit = float(np.median(sample.frame_time))

    noise = None if settings.noise is None else settings.noise / length_unit
    exposure = None if settings.exposure is None else min(settings.exposure / time_unit, 1)
    search = Search(build_batch(sample.rescale(length_unit, time_unit)), settings.allowed, KnownCamera(noise, exposure))
    best, weights = select_model(search, settings.state_count, settings.has_fixed_labels, settings.can_split)
    model = best.model
    if model.ageing < MIN_AGEING:
        model = replace(model, ageing=0.0, has_ageing=False)
    model = model.select_states(np.argsort(compute_mean_msd(model, ORDERING_LAG, dimension_count), kind="stable"))
    return SharedStates(model, file_sets, length_unit, time_unit, weights, settings)


def _draw_sample(steps: Steps, step_count: float) -> Steps:
    """Return a systematic sample, with added pieces for each mode that it would otherwise miss."""
    is_sampled = np.zeros(len(steps.pieces), dtype=bool)
    is_sampled[steps.find_sample(step_count)] = True
    is_classified = steps.evidence.any(axis=1, keepdims=True)
    for mode_counts in steps.pieces.sum(is_classified & (steps.evidence > np.log(0.5))).T:
        missing_count = RARE_MODE_STEP_COUNT - mode_counts[is_sampled].sum()
        unsampled_counts = mode_counts * ~is_sampled
        order = np.argsort(-unsampled_counts, kind="stable")[: np.count_nonzero(unsampled_counts)]
        is_needed = np.cumsum(unsampled_counts[order]) - unsampled_counts[order] < missing_count
        is_affordable = np.cumsum(steps.pieces.lengths[order]) < step_count / 4
        is_sampled[order[is_needed & is_affordable]] = True
    return steps.select(np.flatnonzero(is_sampled))


def fit_file(shared: SharedStates, file_index: int, steps: Steps) -> FileFit:
    """Estimate one file's own parameters. Their prior is centred on the mean of all files, and is weak."""
    steps = steps.rescale(shared.length_unit, shared.time_unit)
    joint = shared.model
    own_set = shared.file_sets[file_index]
    is_resolved = _find_resolved_sets(joint)
    centre_motion = joint.motion[is_resolved].mean(axis=0)
    motion = joint.motion[own_set] if is_resolved[own_set] else centre_motion
    model = replace(joint, motion=motion[None], camera=joint.camera[[own_set]])
    is_camera_fitted = model.is_camera_fitted.copy()
    is_camera_fitted[LOG_Z_NOISE] = is_camera_fitted[LOG_NOISE] and steps.displacement.shape[1] == 3
    if shared.settings.exposure is not None:
        model.camera[:, EXPOSURE] = min(shared.settings.exposure / shared.time_unit / steps.frame_time[0], 1)
    model = replace(model, is_camera_fitted=is_camera_fitted)

    centre = model.pack(centre_motion, joint.camera.mean(axis=0), joint.chain, joint.ageing)
    _, _, file_sd, _, _ = model.prior_table
    prior = Prior(centre, np.diag(model.is_fitted / file_sd**2))
    step_count = min(FILE_STEP_COUNT, FILE_CELL_COUNT / len(model.nodes.state)) * shared.settings.sample_factor**2
    batch = build_batch(steps.sample(step_count), shared.weights.prior_exponent)
    fit = maximize_posterior(model, batch, shared.weights.fit, FILE_TOLERANCE, prior)
    is_absent = find_unseen_states(fit, batch) & find_spurious_states(fit, batch)
    if is_absent.any() and not is_absent.all():
        model, prior = _exclude_states(model, prior, is_absent)
        fit = maximize_posterior(model, batch, shared.weights.fit, FILE_TOLERANCE, prior)
    model = fit.model
    covariance = compute_covariance(model, batch, shared.weights.fit, shared.settings.exposure is None)
    return FileFit(shared, steps, model, covariance)


def _exclude_states(model: StateModel, prior: Prior, is_absent: np.ndarray) -> tuple[StateModel, Prior]:
    """Return the model and its prior with almost no entries to the absent states, which could imitate others."""
    is_entry = np.tile(is_absent, (len(model.chain), 1))
    is_entry[PACE] = False
    is_fixed = model.pack(is_absent[:, None], False, is_entry, False)
    _, _, _, lower, _ = model.prior_table
    parameters = np.where(model.pack(False, False, is_entry, False), lower, model.parameters)
    return model.with_parameters(parameters), Prior(prior.mean, prior.precision * ~is_fixed)


def _find_resolved_sets(model: StateModel) -> np.ndarray:
    """Return the parameter sets in which all states lie apart.

    The sets share their shares. So where a state is absent, it becomes a copy of another of its mode.
    """
    is_resolved = np.ones(len(model.camera), dtype=bool)
    for pair in map(list, combinations(range(model.state_count), 2)):
        if model.modes[pair[0]] == model.modes[pair[1]]:
            distances = np.linalg.norm(compute_differences(model, pair), axis=1)
            is_resolved &= distances > MIN_RESOLVED_DISTANCE * np.quantile(distances, 0.8)
    return is_resolved | ~is_resolved.any()
