"""What the fitted model predicts: the distributions of D and of jump lengths."""

from statistics import NormalDist

import numpy as np

from diffmodes.segment.states.emissions import compute_autocovariance
from diffmodes.segment.states.fit import StateFit
from diffmodes.segment.states.model import LOG_K_SPREAD, StateKind, build_quadrature, skew_deviation
from diffmodes.segment.states.parameters import Z_95

QUANTILE_COUNT = 400


def compute_jump_lengths(fit: StateFit) -> np.ndarray:
    """Return the lengths in x and y of the observed one-frame steps, in the unit of the input."""
    steps = fit.steps
    rows = np.flatnonzero(steps.is_observed)
    rows = rows[steps.group_spans[steps.group[rows]] == 1]
    return np.hypot(*steps.displacement[rows, :2].T).astype(float) * steps.scale


def compute_jump_length_cdf(fit: StateFit, distances: np.ndarray, lag: int = 1) -> np.ndarray:
    """Return the probability that a jump in x and y is in each state and no longer than each distance (Eq S19).

    Parameters
    ----------
    fit : StateFit
    distances : (n,) array, in the unit of the input.
    lag : int, in frames
        Above 1, changes of state during the jump and the loss of fast molecules are neglected.

    Returns
    -------
    (states, n) array. Its sum over the states is the cumulative distribution of all jumps.
    """
    steps = fit.steps
    points, node_weights = build_quadrature(fit.model.node_count)
    nodes = fit.model.compute_nodes(points, 1)
    noise_variances = steps.compute_noise_variances(nodes.noise_factor)[:, 0]
    frame_durations = (steps.group_durations / steps.group_spans)[:, None]  # 1, unless the time stamps are uneven
    exposure = fit.model.exposure
    autocovariance = compute_autocovariance(nodes.K, nodes.alpha, noise_variances, exposure, lag * frame_durations)
    variances = autocovariance[..., :1] * steps.scale**2  # (groups, nodes, 1)
    node_cdfs = np.average(-np.expm1(-(distances**2) / (2 * variances)), axis=0, weights=steps.group_shares)
    state_cdfs = node_weights @ node_cdfs.reshape(fit.model.state_count, len(node_weights), -1)
    return fit.parameters.share[0, :, None] * state_cdfs


def compute_D_distribution(fit: StateFit) -> tuple[np.ndarray, np.ndarray]:
    """Return the distribution of D over all steps: each state's population, widened by the error of its mean.

    Returns
    -------
    D : (states, QUANTILE_COUNT) array, in length² / frame
        Equally probable values of D over one frame. 0 for an immobile state.
    weights : (states, QUANTILE_COUNT) array, which sums to 1.
    """
    parameters = fit.parameters
    is_mobile = np.not_equal(parameters.kinds, StateKind.IMMOBILE)
    mean, _, high = parameters.K[:, is_mobile, None]
    width = np.hypot(fit.model.motion[is_mobile, LOG_K_SPREAD, None], np.log(high / mean) / Z_95)
    quantiles = [NormalDist().inv_cdf((index + 0.5) / QUANTILE_COUNT) for index in range(QUANTILE_COUNT)]
    factors = np.exp(skew_deviation(width * quantiles))
    D = np.zeros((len(is_mobile), QUANTILE_COUNT))
    D[is_mobile] = mean * factors / factors.mean(axis=1, keepdims=True)
    return D, np.repeat(parameters.share[0, :, None] / QUANTILE_COUNT, QUANTILE_COUNT, axis=1)
