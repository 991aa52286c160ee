"""The papers' MSD models, and their fits to 2D curves by ordinary least squares, which ignores noise and blur.

Time is in frames, so D is in length² per frame. Every fit takes `curves` and `weights`, both
(tracks, lags) arrays from lag 0. A lag's weight is its pair count, or 0 to exclude it. As in the
papers, only the power law is weighted by the count. Every parameter is a (tracks,) array.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MAX_LAG = 1000  # of any fit: later lags cost time and are too noisy to add information
SHORT_LAG_COUNT = 4  # the lags of Dosset's D_1-4
RELAXATION_TIMES = np.geomspace(0.2, 10 * MAX_LAG, 400)  # frames; the grid that the confined fit searches


@dataclass(frozen=True)
class ConfinedFit:
    """The parameters of Wagner Eq 5, each a (tracks,) array.

    Attributes
    ----------
    radius : r, in the length unit.
    D : in length² per frame.
    A1, A2 : the dimensionless shape constants.
    """

    radius: np.ndarray
    D: np.ndarray
    A1: np.ndarray
    A2: np.ndarray


def divide_or_default(numerator: ArrayLike, denominator: ArrayLike, default: ArrayLike = 0.0) -> np.ndarray:
    """Return numerator / denominator where the denominator is positive, and `default` elsewhere, without warnings."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.greater(denominator, 0), np.divide(numerator, denominator), default)


def predict_power_law(lags: np.ndarray, K: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return MSD = 4 K t^α (Wagner Eq 3)."""
    return 4 * K[:, None] * lags ** alpha[:, None]


def predict_directed(lags: np.ndarray, D: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Return MSD = 4 D t + (v t)² (Wagner Eq 4). At speed 0 it is normal diffusion (Wagner Eq 2)."""
    return 4 * D[:, None] * lags + (speed[:, None] * lags) ** 2


def predict_confined(lags: np.ndarray, D: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Return MSD = r² [1 - exp(-4 D t / r²)] (Wagner Eq 5 with A1 = A2 = 1)."""
    plateau = radius**2
    rate = divide_or_default(4 * D, plateau)
    return plateau[:, None] * -np.expm1(-rate[:, None] * lags)


def compute_fit_weights(pair_counts: np.ndarray, frame_counts: np.ndarray) -> np.ndarray:
    """Select the lags up to a third of each track's duration, as Wagner does, but at least four.

    Returns the pair count of a selected lag, and otherwise 0. `frame_counts` includes each track's missed frames.
    """
    in_first_third = _get_lags(pair_counts) <= frame_counts[:, None] / 3
    return pair_counts * (in_first_third | _select_short_lags(pair_counts))


def fit_normal(curves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return D of MSD = 4 D t (Wagner Eq 2), through the origin and the first four lags; NaN without any lag."""
    lags = _get_lags(curves)
    is_short = _select_short_lags(weights).astype(float)
    return divide_or_default((is_short * curves) @ lags, 4 * is_short @ lags**2, np.nan)


def fit_d_1_4(curves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Dosset's apparent D: a quarter of the slope over the first four lags, with a free intercept.

    A single lag has no slope, so the line then passes through the origin.
    """
    is_short = _select_short_lags(weights).astype(float)
    _, slope = _fit_line(_get_lags(curves), curves, is_short)
    has_slope = is_short.sum(axis=1) > 1
    if has_slope.all():
        return slope / 4
    return np.where(has_slope, slope / 4, fit_normal(curves, weights))


def fit_power_law(curves: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return K and α >= 0 of MSD = 4 K t^α (Wagner Eq 3), fitted as a line on logarithmic axes."""
    is_positive = curves[:, 1:] > 0
    weights = weights[:, 1:] * is_positive
    log_lags = np.log(_get_lags(curves)[1:])
    log_msd = np.log(np.where(is_positive, curves[:, 1:], 1))
    intercept, slope = _fit_line(log_lags, log_msd, weights)
    return np.where(weights.any(axis=1), np.exp(intercept) / 4, 0), slope


def fit_directed(curves: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return D >= 0 and the speed v of MSD = 4 D t + (v t)² (Wagner Eq 4)."""
    lags = _get_lags(curves)
    is_used = np.sign(weights)
    # The normal equations for the coefficients of t and t², solved by Cramer's rule.
    sum_t2 = is_used @ lags**2
    sum_t3 = is_used @ lags**3
    sum_t4 = is_used @ lags**4
    sum_yt = (is_used * curves) @ lags
    sum_yt2 = (is_used * curves) @ lags**2
    squared_speed = divide_or_default(sum_t2 * sum_yt2 - sum_t3 * sum_yt, sum_t2 * sum_t4 - sum_t3**2)
    squared_speed = np.clip(squared_speed, 0, divide_or_default(sum_yt2, sum_t4))  # the upper limit is D = 0
    D = divide_or_default(sum_yt - squared_speed * sum_t3, 4 * sum_t2)
    return np.maximum(D, 0), np.sqrt(squared_speed)


def fit_confined(curves: np.ndarray, weights: np.ndarray, shaped: bool = False) -> ConfinedFit:
    """Fit MSD = r² [1 - A1 exp(-4 A2 D t / r²)] (Wagner Eq 5).

    Dosset's L²/3 [1 - exp(-12 D t / L²)] is the same curve with L = √3 r and A1 = A2 = 1. For a fixed
    relaxation time r² / 4 A2 D the model is linear, so it is solved on a grid of such times.
    A1 and A2 are 1 unless `shaped`. Only the product A2 D is identifiable, so D is then D_1-4.
    """
    lags = _get_lags(curves)
    is_used = np.sign(weights) * (lags > 0)
    lag_counts = is_used.sum(axis=1, keepdims=True)
    max_times = 10 * np.max(lags * is_used, axis=1, keepdims=True)  # a slower relaxation is a straight line
    times = RELAXATION_TIMES[: np.searchsorted(RELAXATION_TIMES, max_times.max()) + 1]
    basis = -np.expm1(-lags[:, None] / times)  # (lags, times)

    # Regress each curve on each basis function. A free A1 is a free intercept, so both are then centred.
    mean_msd = np.zeros((len(curves), 1))
    mean_basis = np.zeros((len(curves), 1))
    if shaped:
        mean_msd = divide_or_default(np.vecdot(is_used, curves)[:, None], lag_counts)
        mean_basis = divide_or_default(is_used @ basis, lag_counts)
    covariance = (is_used * (curves - mean_msd)) @ basis
    variance = is_used @ basis**2 - lag_counts * mean_basis**2 - 1e-9 * lag_counts
    amplitudes = np.maximum(divide_or_default(covariance, variance), 0)
    explained = amplitudes * covariance * (times <= max_times)
    best = np.argmax(explained, axis=1, keepdims=True)

    amplitude = np.take_along_axis(amplitudes, best, axis=1)[:, 0]
    plateau = amplitude
    if shaped:
        intercept = mean_msd[:, 0] - amplitude * np.take_along_axis(mean_basis, best, axis=1)[:, 0]
        plateau = np.maximum(amplitude + intercept, 0)
    A2_times_D = plateau / (4 * times[best[:, 0]])
    D = fit_d_1_4(curves, weights) if shaped else A2_times_D
    A1 = divide_or_default(amplitude, plateau, np.nan)
    A2 = divide_or_default(A2_times_D, D, np.nan)
    return ConfinedFit(np.sqrt(plateau), D, A1, A2)


def compute_r_squared(curves: np.ndarray, weights: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Return the coefficient of determination: the fraction of each curve's variance that the fit explains."""
    is_used = ((weights > 0) & (_get_lags(curves) > 0)).astype(float)
    mean = divide_or_default(np.vecdot(is_used, curves), is_used.sum(axis=1))
    residual_sum = np.vecdot(is_used, (curves - fitted) ** 2)
    total_sum = np.vecdot(is_used, (curves - mean[:, None]) ** 2)
    return 1 - divide_or_default(residual_sum, total_sum, np.nan)


def _get_lags(curves: np.ndarray) -> np.ndarray:
    """Return the lag of each column, in frames."""
    return np.arange(curves.shape[1], dtype=float)


def _select_short_lags(weights: np.ndarray) -> np.ndarray:
    """Return a mask of each track's first SHORT_LAG_COUNT positive lags that have a weight."""
    is_used = (weights > 0) & (_get_lags(weights) > 0)
    return is_used & (np.cumsum(is_used, axis=1, dtype=np.int32) <= SHORT_LAG_COUNT)


def _fit_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the intercept and slope of each row's weighted least-squares line, under the constraint slope >= 0."""
    total_weight = weights.sum(axis=1)
    mean_x = divide_or_default(weights @ x, total_weight)
    mean_y = divide_or_default(np.vecdot(weights, y), total_weight)
    centred_x = x - mean_x[:, None]
    weighted_x = weights * centred_x
    slope = divide_or_default(np.vecdot(weighted_x, y), np.vecdot(weighted_x, centred_x))
    has_slope = np.count_nonzero(weights, axis=1) > 1
    slope = np.where(has_slope, np.maximum(slope, 0), 0)
    return mean_y - slope * mean_x, slope
