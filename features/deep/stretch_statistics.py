"""Statistics of whole stretches, as inputs of the `deep` network.

A convolutional network estimates them only roughly from its per-frame inputs. Weak transport and slow
diffusion under noise are detectable only over a whole stretch, so these are computed exactly.
"""

from itertools import pairwise

import numpy as np

from diffmodes.features.deep.mixtures import fit_mixture_counts
from diffmodes.features.runs import Runs

MSD_LAGS = (1, 2, 4, 8, 16, 32, 64, 128)  # frames: one for each octave
SLOPE_LAG = 4  # the MSD's slope is measured from lag 1 to this lag, which cancels the localisation error
MIN_RELATIVE_SLOPE = 0.03  # of the MSD at lag 1: that of free motion at an SNR of 0.18
SPEED_GRID = np.geomspace(0.03, 4, 15)  # per frame, in units of the experiment's typical diffusive step
MIN_TRANSPORT_SCORE = 2.0  # transport over fewer standard deviations of diffusion is not identifiable


def compute_stretch_statistics(
    steps: np.ndarray, log_step_size: np.ndarray, span: np.ndarray, stretches: Runs, groups: Runs
) -> np.ndarray:
    """Describe each stretch by its MSD, its extent, and the evidence for transport in its net displacement.

    Parameters
    ----------
    steps : (dims, frames) steps with a mean square of 1 in each stretch, and 0 in its first frame.
    log_step_size : (stretches,) ln of each stretch's original mean square step, relative to its group.
    span : (frames,) the number of frames between the observed positions round each step.
    stretches : the partition of the frames.
    groups : the partition of the stretches into experiments.

    Returns
    -------
    (stretches, 19) float32 array, dimensionless. The last column is positive where transport is likelier than not.
    """
    dims = len(steps)
    duration = np.maximum(stretches.lengths - 1, 1)
    path = np.cumsum(steps, axis=1)
    net_displacement = path[:, stretches.stops - 1] - path[:, stretches.starts]
    net_square = np.sum(net_displacement**2, axis=0)
    offsets = path - stretches.repeat(stretches.mean(path.T)).T
    gyration_square = stretches.mean(np.sum(offsets**2, axis=0))
    step_squares = np.sum(steps**2, axis=0) * span
    fourth_moment = stretches.sum(step_squares**2) / duration  # large if D switches, or after a linking error

    msd = {lag: _compute_msd(path, stretches, lag) for lag in MSD_LAGS}
    exponent_inputs = []
    for lag, next_lag in pairwise(MSD_LAGS):
        exponent = np.log2((msd[next_lag] + 1e-3) / (msd[lag] + 1e-3))
        exponent_inputs.append(np.where(duration >= 1.5 * next_lag, 2 * (exponent - 1), 0))

    # Without transport, the expected square of the net displacement is MSD(1) + (duration - 1)·slope.
    log_slope, log_slope_variance = _estimate_log_slope(msd, net_square, duration)
    shrunk_log_slope, group_log_slope = _shrink_to_group_mean(log_slope + log_step_size, log_slope_variance, groups)
    slope = np.exp(shrunk_log_slope - log_step_size)
    net_deviation = np.sqrt((1 + (duration - 1) * slope) / dims)
    net_score = np.sqrt(net_square) / net_deviation
    speed_unit = np.exp((group_log_slope - log_step_size) / 2)
    transport_scores = np.outer(speed_unit * duration / net_deviation, SPEED_GRID)
    log_likelihood_ratio, log_prior_odds = _fit_speed_mixture(net_score, transport_scores, dims, groups)

    statistics = [
        np.log(duration / 50),
        log_step_size,
        *exponent_inputs,
        np.log(fourth_moment / 2 + 0.1),
        np.log(6 * gyration_square / duration + 1e-3),
        np.log((net_square + 1e-3) / (6 * gyration_square + 1e-3) + 0.05),
        log_slope,
        shrunk_log_slope - group_log_slope,
        np.sqrt(net_square / (1 + (duration - 1) * np.exp(log_slope))) * 2 - 2,
        net_score - 2,
        log_likelihood_ratio / 2,
        log_prior_odds / 2,
        (log_likelihood_ratio + log_prior_odds) / 2,
    ]
    return np.arcsinh(np.array(statistics, dtype=np.float32)).T


def _compute_msd(path: np.ndarray, stretches: Runs, lag: int) -> np.ndarray:
    """Return each stretch's MSD at one lag, or 0 if it is too short."""
    displacements = path[:, lag:] - path[:, :-lag]
    squares = np.zeros(path.shape[1])
    squares[lag:] = np.einsum("dn,dn->n", displacements, displacements)
    squares *= stretches.index_in_run >= lag
    return stretches.sum(squares) / np.maximum(stretches.lengths - lag, 1)


def _estimate_log_slope(
    msd: dict[int, np.ndarray], net_square: np.ndarray, duration: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ln of the MSD's slope after removing the mean velocity, and the approximate variance of that logarithm."""
    speed_square = net_square / duration**2

    def detrend_msd(lag: int) -> np.ndarray:
        # Removing the mean velocity also removes the fraction lag / duration of the diffusion.
        return (msd[lag] - speed_square * lag**2) / np.maximum(1 - lag / duration, 0.5)

    first_msd = np.maximum(detrend_msd(1), 1e-4)
    slope = (detrend_msd(SLOPE_LAG) - first_msd) / (SLOPE_LAG - 1)
    slope = np.where(duration >= 2 * SLOPE_LAG, slope, first_msd)
    slope = np.maximum(slope, first_msd * np.maximum(MIN_RELATIVE_SLOPE, 1 / duration))
    variance = 4 / duration * ((first_msd / slope + SLOPE_LAG - 1) / SLOPE_LAG) ** 2
    return np.log(slope), variance


def _shrink_to_group_mean(values: np.ndarray, variances: np.ndarray, groups: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Return empirical Bayes estimates of `values`, given their sampling `variances`, and each one's group mean."""
    weights = 1 / (variances + 0.1)
    total_weight = groups.sum(weights)
    mean = groups.repeat(groups.sum(weights * values) / total_weight)
    excess_variance = groups.sum(weights * ((values - mean) ** 2 - variances)) / total_weight
    prior_variance = groups.repeat(np.maximum(excess_variance, 0) + 0.5 / groups.lengths)
    return mean + (values - mean) * prior_variance / (prior_variance + variances), mean


def _fit_speed_mixture(
    net_score: np.ndarray, transport_scores: np.ndarray, dims: int, groups: Runs
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each group's distribution of speeds by EM. Return ln of the likelihood ratio and prior odds of transport.

    A stretch's net displacement has length z = `net_score`, in standard deviations of its diffusion. Transport
    over μ = `transport_scores` (stretches, speeds) in a random direction multiplies its likelihood by
    exp(-μ²/2)·<exp(z μ cos θ)>. The mixture's first component has speed 0.
    """
    transport_scores = np.maximum(transport_scores, MIN_TRANSPORT_SCORE)
    log_ratios = _average_over_directions(net_score[:, None] * transport_scores, dims) - transport_scores**2 / 2
    log_ratios = np.pad(log_ratios, ((0, 0), (1, 0)))
    likelihoods = np.exp(np.maximum(log_ratios - log_ratios.max(axis=1, keepdims=True), -30))

    pseudocounts = np.append(0.5, np.full(len(SPEED_GRID), 0.5 / len(SPEED_GRID)))
    counts = fit_mixture_counts(likelihoods, pseudocounts, groups)
    transport_count = counts[:, 1:].sum(axis=1)
    transport_likelihood = np.sum(likelihoods[:, 1:] * counts[:, 1:], axis=1) / transport_count
    return np.log(transport_likelihood / likelihoods[:, 0]), np.log(transport_count / counts[:, 0])


def _average_over_directions(x: np.ndarray, dims: int) -> np.ndarray:
    """Approximate ln <exp(x cos θ)>, which is ln I₀(x) in 2D and ln(sinh(x) / x) in 3D, without overflow.

    This is the integral of x / (a + √(x² + b²)), which matches the exact derivative at small and at large x.
    """
    a = (dims - 1) / 2
    b = (dims + 1) / 2
    root = np.sqrt(x**2 + b**2)
    return root - b - a * np.log((a + root) / (a + b))
