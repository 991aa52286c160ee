"""The MSD fits of Wagner's TraJClassifier plugin, for comparing with its output and with the paper's values.

They differ from the `msd_` columns (msd_fits.py): the MSD uses non-overlapping pairs, every fit is weighted by the
number of pairs, and the line of normal diffusion has an intercept and runs over a third of the segment. The plugin
minimises by a simplex search; here each fit is solved directly, under the same sign constraints.

Each fit takes the (N, 2) positions of one segment, which it treats as having no gaps, and the time per frame.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.displacement import msd

MIN_POSITIONS = 9  # fewer leave the directed and confined fits a single lag
RELAXATION_TIME_COUNT = 60  # the size of the confined fit's grid


@dataclass(frozen=True)
class PluginFit:
    """One segment's fitted parameters, in the units of its positions and of `dt`. Those of other modes are NaN.

    Attributes
    ----------
    D : in length² per time; per time^α for the power law.
    goodness : ImageJ's goodness of fit, 1 - (SSE / SST) n / (n - parameters), over the n pairs.
    speed : of directed motion.
    alpha : the exponent of anomalous diffusion.
    radius, A1, A2 : of confined diffusion (Wagner Eq 5).
    """

    D: float
    goodness: float
    speed: float = np.nan
    alpha: float = np.nan
    radius: float = np.nan
    A1: float = np.nan
    A2: float = np.nan


@dataclass(frozen=True)
class _Curve:
    """An MSD curve from lag 1: (lags,) arrays of times, values and numbers of non-overlapping pairs."""

    t: np.ndarray
    msd: np.ndarray
    pair_counts: np.ndarray


def fit_plugin_normal(xy: np.ndarray, dt: float) -> PluginFit:
    """Fit MSD = 4 D t + intercept (Wagner Eq 2) over the lags 1..N/3, with D >= 0."""
    curve = _compute_curve(xy, dt, len(xy) // 3)
    intercept, slope = _fit_rising_line(curve.t, curve.msd, curve.pair_counts)
    goodness = _compute_goodness(curve.msd, intercept + slope * curve.t, curve.pair_counts, parameter_count=2)
    return PluginFit(slope / 4, goodness)


def fit_plugin_anomalous(xy: np.ndarray, dt: float) -> PluginFit:
    """Fit MSD = 4 D t^α (Wagner Eq 3) as a line on logarithmic axes over the lags 1..N/3, with α >= 0."""
    curve = _compute_curve(xy, dt, len(xy) // 3)
    if not np.all(curve.msd > 0):
        return PluginFit(np.nan, np.nan)
    log_t = np.log(curve.t)
    log_msd = np.log(curve.msd)
    intercept, alpha = _fit_rising_line(log_t, log_msd, curve.pair_counts)
    goodness = _compute_goodness(log_msd, intercept + alpha * log_t, curve.pair_counts, parameter_count=2)
    return PluginFit(float(np.exp(intercept)) / 4, goodness, alpha=alpha)


def fit_plugin_directed(xy: np.ndarray, dt: float) -> PluginFit:
    """Fit MSD = 4 D t + (v t)² (Wagner Eq 4) over the lags 1..N/3 - 1, with D >= 0."""
    curve = _compute_curve(xy, dt, len(xy) // 3 - 1)
    basis = np.column_stack([4 * curve.t, curve.t**2])
    # With two non-negative coefficients, the optimum is the best feasible fit of both terms, or of one alone.
    solutions = [_solve_weighted(basis * is_used, curve.msd, curve.pair_counts) for is_used in ((1, 1), (1, 0), (0, 1))]
    feasible = [np.maximum(solution, 0) for solution in solutions]
    scores = [_compute_goodness(curve.msd, basis @ each, curve.pair_counts, parameter_count=2) for each in feasible]
    best = int(np.argmax(scores))
    D, squared_speed = feasible[best]
    return PluginFit(float(D), scores[best], speed=float(np.sqrt(squared_speed)))


def fit_plugin_confined(xy: np.ndarray, dt: float) -> PluginFit:
    """Fit MSD = r² [1 - A1 exp(-4 A2 D t / r²)] (Wagner Eq 5) over the lags 1..N/3 - 1, with A1 >= 0.

    Only the product A2 D is identifiable. D is the plugin's starting value, from a line through the lags 1..3. The
    plugin's search then moves D and A2 arbitrarily, so its values of these two are not reproduced.
    """
    curve = _compute_curve(xy, dt, len(xy) // 3 - 1)
    # For a fixed relaxation time r² / 4 A2 D, the model is a line in -exp(-t / time).
    times = np.geomspace(dt, 10 * curve.t[-1], RELAXATION_TIME_COUNT)
    decays = -np.exp(-curve.t / times[:, None])
    lines = [_fit_rising_line(decay, curve.msd, curve.pair_counts) for decay in decays]
    scores = [
        _compute_goodness(curve.msd, plateau + amplitude * decay, curve.pair_counts, parameter_count=4)
        for (plateau, amplitude), decay in zip(lines, decays)
    ]
    best = int(np.argmax(scores))
    plateau, amplitude = lines[best]

    short_curve = _compute_curve(xy, dt, 3)
    _, slope = _fit_rising_line(short_curve.t, short_curve.msd, short_curve.pair_counts)
    D = slope / 4
    A1 = amplitude / plateau if plateau > 0 else np.nan
    A2 = plateau / (4 * times[best] * D) if D > 0 else np.nan
    return PluginFit(D, scores[best], radius=float(np.sqrt(plateau)), A1=A1, A2=A2)


def _compute_curve(xy: np.ndarray, dt: float, max_lag: int) -> _Curve:
    """Return the non-overlapping MSD of one segment at the lags 1..max_lag."""
    if len(xy) < MIN_POSITIONS:
        raise ValueError(f"`xy` must have at least {MIN_POSITIONS} positions, but has {len(xy)}")
    lags = np.arange(1, max_lag + 1)
    return _Curve(lags * dt, msd(xy, max_lag, overlapping=False)[1:], (len(xy) - 1) // lags)


def _solve_weighted(basis: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the coefficients of the (points, terms) `basis` that minimise the weighted squared error."""
    scale = np.sqrt(weights)
    return np.linalg.lstsq(basis * scale[:, None], y * scale)[0]


def _fit_rising_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the intercept and slope of the weighted line; a constant if the slope would be negative."""
    intercept, slope = _solve_weighted(np.column_stack([np.ones(len(x)), x]), y, weights)
    if slope < 0:
        return float(np.average(y, weights=weights)), 0.0
    return float(intercept), float(slope)


def _compute_goodness(y: np.ndarray, fitted: np.ndarray, pair_counts: np.ndarray, parameter_count: int) -> float:
    """Return ImageJ's goodness of fit, with each point repeated once per pair; 0 for a constant curve."""
    point_count = pair_counts.sum()
    residual_sum = pair_counts @ (y - fitted) ** 2
    total_sum = pair_counts @ (y - np.average(y, weights=pair_counts)) ** 2
    if total_sum == 0:
        return 0.0
    return float(1 - residual_sum / total_sum * point_count / (point_count - parameter_count))
