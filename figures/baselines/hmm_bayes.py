"""Transport by model selection among hidden Markov models: our reimplementation of Dosset's ref. 17, HMM-Bayes.

Monnier et al., Nature Methods (2015), model one track's steps as Gaussian. Each hidden state has its own variance,
and its mean is either 0 (diffusion, D) or a fitted vector (transport, DV). The models D, DV, D-D, D-DV, DV-DV and
so on compete by their marginal likelihood.

Our simplifications: expectation maximisation (EM) from one start replaces their Markov chain Monte Carlo; the BIC
replaces their Monte Carlo integral of the likelihood; the first state is uniformly distributed; and each step takes
its most probable state, where they take the Viterbi path.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diffmodes.segment.states.markov import pack_sequences, run_forward_backward
from diffmodes.sim.modes import Mode

EM_ITERATIONS = 30
INITIAL_SWITCH_PROBABILITY = 0.02  # per step, to each other state
INITIAL_WINDOW = 15  # steps over which the velocity is averaged for the initial means
MIN_VARIANCE_RATIO = 0.01  # to the track's own variance: without a floor, a state can collapse onto one step
EPSILON = 1e-12  # keeps a state without steps finite


@dataclass(frozen=True)
class Fit:
    """One model, fitted to each track separately.

    Attributes
    ----------
    bic : (tracks,) array, parameters · ln(steps) - 2 ln(likelihood). Lower is better.
    is_transported : (tracks, steps) array: whether each step's most probable state is a DV state.
    """

    bic: np.ndarray
    is_transported: np.ndarray


def classify_by_hmm_bayes(tracks: np.ndarray, max_state_count: int) -> np.ndarray:
    """Label each frame normal or directed, by the model with the lowest BIC for its track.

    `tracks` has the shape (tracks, frames, 2). A frame takes the label of the step that leads to it.
    """
    steps = np.diff(tracks, axis=1)
    fits = []
    for state_count in range(1, max_state_count + 1):
        fits += [fit_model(steps, state_count, transport_count) for transport_count in range(state_count + 1)]
    best_models = np.argmin([fit.bic for fit in fits], axis=0)
    is_transported = np.array([fits[model].is_transported[track] for track, model in enumerate(best_models)])
    is_transported = np.pad(is_transported, [(0, 0), (1, 0)], mode="edge")
    return np.where(is_transported, Mode.DIRECTED, Mode.NORMAL)


def fit_model(steps: np.ndarray, state_count: int, transport_count: int) -> Fit:
    """Fit one model to each of the (tracks, steps, 2) `steps` by EM. `transport_count` of its states are DV states."""
    track_count, step_count, _ = steps.shape
    has_velocity = np.arange(state_count) < transport_count
    track_variances = steps.var(axis=1).mean(axis=1, keepdims=True)
    means = _choose_initial_means(steps, state_count) * has_velocity[:, np.newaxis]
    variances = track_variances * 0.7 ** np.arange(state_count)  # unequal, so that EM can separate the D states
    stay_probability = 1 - state_count * INITIAL_SWITCH_PROBABILITY
    transitions = np.tile(INITIAL_SWITCH_PROBABILITY + stay_probability * np.eye(state_count), (track_count, 1, 1))

    squared_errors = _compute_squared_errors(steps, means)
    for _ in range(EM_ITERATIONS):
        # E step: the probability of each state at each step.
        likelihood = np.exp(-squared_errors / (2 * variances)) / (2 * np.pi * variances) + EPSILON / track_variances
        posterior, transition_counts, log_likelihood = _infer_states(likelihood, transitions)
        # M step: the parameters that best explain the steps, weighted by those probabilities.
        occupancy = posterior.sum(axis=0) + EPSILON
        means = np.einsum("stk,tsd->tkd", posterior, steps) / occupancy[..., np.newaxis]
        means *= has_velocity[:, np.newaxis]
        squared_errors = _compute_squared_errors(steps, means)
        variances = np.sum(posterior * squared_errors, axis=0) / (2 * occupancy)
        variances = np.maximum(variances, MIN_VARIANCE_RATIO * track_variances)
        transitions = transition_counts + EPSILON
        transitions /= transitions.sum(axis=2, keepdims=True)

    variance_count = state_count
    transition_count = state_count * (state_count - 1)
    parameter_count = variance_count + 2 * transport_count + transition_count
    bic = parameter_count * np.log(step_count) - 2 * log_likelihood
    return Fit(bic, has_velocity[posterior.argmax(axis=2)].T)


def _choose_initial_means(steps: np.ndarray, state_count: int) -> np.ndarray:
    """Return (tracks, states, 2): local mean steps, the fastest for the first state and slower ones for the others."""
    velocities = sliding_window_view(steps, INITIAL_WINDOW, axis=1).mean(axis=-1)
    fastest_first = np.argsort(-np.linalg.norm(velocities, axis=2), axis=1)
    ranks = np.arange(state_count) * velocities.shape[1] // state_count
    return np.take_along_axis(velocities, fastest_first[:, ranks, np.newaxis], axis=1)


def _compute_squared_errors(steps: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return |step - mean|², of shape (steps, tracks, states)."""
    return sum((steps[..., axis].T[..., np.newaxis] - means[..., axis]) ** 2 for axis in range(2))


def _infer_states(likelihood: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the posterior (steps, tracks, states), the expected transition counts and each track's ln(likelihood)."""
    step_count, track_count, state_count = likelihood.shape
    # For tracks of equal length, the packed order is that of the (steps, tracks) axes.
    packing = pack_sequences(np.full(track_count, step_count))
    initial = np.full(state_count, 1 / state_count)
    result = run_forward_backward(likelihood.reshape(-1, state_count), packing, initial, transitions)
    filtered = result.filtered.reshape(likelihood.shape)
    smoothed = result.smoothed.reshape(likelihood.shape)

    # p(i at t, j at t + 1) = filtered_t(i) · transition(i, j) · smoothed_(t+1)(j) / predicted_(t+1)(j)
    predicted = np.vecmat(filtered[:-1], transitions)
    transition_counts = transitions * np.einsum("sti,stj->tij", filtered[:-1], smoothed[1:] / predicted)
    log_likelihood = result.log_evidence.reshape(step_count, track_count).sum(axis=0)
    return smoothed, transition_counts, log_likelihood
