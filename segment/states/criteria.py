"""What counts as a state. The BIC alone would add states to describe any departure from the model's distributions."""

import numpy as np

from diffmodes.segment.states.model import K_SPREAD, LOG_K, SHAPE, StateModel, compute_mean_msd
from diffmodes.segment.states.optimization import Fit
from diffmodes.segment.states.steps import Batch
from diffmodes.sim.modes import Mode

MIN_VISIT_LENGTH = 3.0  # steps, on average: briefer visits describe steps that are not Gaussian
MIN_HOP_RATIO = 10.0  # of mean squared steps: a state that is this much faster than all others may be briefer
MIN_MODE_PROBABILITY = 0.1  # the classifier's mean probability of a state's mode, over the state's steps
MIN_DIFFERENCE = 0.4  # between two states of one mode, in ln K or the shape: about 1.5-fold
MIN_SEPARATION = 4.0  # the same, in standard deviations. The halves of a uniform distribution have 3.5.
MIN_EXCHANGE_SHARE = 0.25  # of their visits, with which states that overlap more must lead to each other


def compute_penalty(model: StateModel, step_counts: np.ndarray) -> float:
    """Return the BIC's penalty: ln √n for a parameter that n steps determine, and ½ for each further file (Eq S16)."""
    counts = np.append(model.is_motion_fitted.sum(axis=1) + 1, model.is_camera_fitted.sum())  # 1 for the share
    sizes = np.append(step_counts, step_counts.sum())
    return counts @ (np.log(sizes + 20) + len(model.camera) - 1) / 2


def find_unseen_states(fit: Fit, batch: Batch) -> np.ndarray:
    """Return which states have a mode that the classifier does not see in their steps.

    That is no test of an immobile state, because the classifier misses stops of a few frames.
    """
    probabilities = np.exp(fit.model.select_evidence(batch.steps.evidence.T)).T
    expected_counts = np.sum(fit.expectation.sum_by_state(fit.model, batch) * probabilities, axis=0)
    return (expected_counts < MIN_MODE_PROBABILITY * fit.step_counts) & np.not_equal(fit.model.modes, Mode.IMMOBILE)


def find_spurious_states(fit: Fit, batch: Batch) -> np.ndarray:
    """Return which states are unseen, motionless or only flicker, unless they are hops."""
    weights = fit.expectation.sum_by_state(fit.model, batch).T / (fit.step_counts[:, None] + 1e-9)
    mean_squares = weights @ np.vecdot(batch.steps.displacement, batch.steps.displacement)
    exit_counts = fit.expectation.exit_counts.sum(axis=(0, 2))
    is_lasting = fit.step_counts >= MIN_VISIT_LENGTH * exit_counts
    is_regular = is_lasting & ~find_unseen_states(fit, batch) & ~_find_motionless_states(fit)
    is_hop = np.count_nonzero(MIN_HOP_RATIO * mean_squares >= mean_squares[:, None], axis=1) == 1  # only itself
    return ~(is_regular | (is_hop & is_regular.any()))


def _find_motionless_states(fit: Fit) -> np.ndarray:
    """Return which mobile states move less during a visit than an immobile one wobbles. They describe noise."""
    is_immobile = np.equal(fit.model.modes, Mode.IMMOBILE)
    visit_lengths = fit.step_counts / (fit.expectation.exit_counts.sum(axis=(0, 2)) + 1)
    msd = np.array([compute_mean_msd(fit.model, length + 1.0, 2) for length in visit_lengths])
    return ~is_immobile & (msd.diagonal() < np.max(msd * is_immobile, axis=1))


def compute_differences(model: StateModel, pair: list[int]) -> np.ndarray:
    """Return the (sets, 2) differences between two states of one mode, in ln K and in the shape at equal K."""
    first, second = np.moveaxis(model.motion[:, pair, : SHAPE + 1], 1, 0)
    differences = second - first
    if model.modes[pair[0]] in (Mode.DIRECTED, Mode.CONFINED):
        differences[:, SHAPE] -= differences[:, LOG_K] / 2
    return differences


def are_distinct(fit: Fit, pair: list[int]) -> bool:
    """Return whether two states are more than parts of one population that is not log-normal.

    Such parts overlap, and particles do not switch between them.
    """
    model = fit.model
    if model.modes[pair[0]] != model.modes[pair[1]]:
        return True
    differences = compute_differences(model, pair).mean(axis=0)
    variances = np.mean(model.motion[:, pair, K_SPREAD:] ** 2, axis=(0, 1))
    separation = np.sqrt(np.sum(differences**2 / (variances + (MIN_DIFFERENCE / MIN_SEPARATION) ** 2)))
    exits = fit.expectation.exit_counts.sum(axis=0)
    exchange_share = exits[pair, pair[::-1]].sum() / (fit.visit_counts[pair].min() + 1e-9)
    is_different = np.abs(differences).max() > MIN_DIFFERENCE
    if model.modes[pair[0]] == Mode.DIRECTED:  # the fitted D of a run also depends on its heading, if z is noisy
        is_different = np.ptp(model.motion[:, pair, SHAPE].mean(axis=0)) > MIN_DIFFERENCE
    return is_different and (separation > MIN_SEPARATION or exchange_share > MIN_EXCHANGE_SHARE)
