"""The Kaplan–Meier estimate of how long runs last, when some are cut off before they end."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.intervals import Z_95, Interval
from diffmodes.features.msd_fits import divide_or_default
from diffmodes.tables.intervals import MAX_LOG_MARGIN, compute_critical_values, compute_jackknife_variance


@dataclass(frozen=True)
class SurvivalCurve:
    """A step function of time.

    Attributes
    ----------
    times : (T,) array: 0, each time at which a run ended, and the longest time observed.
    at_risk_counts : (T,) numbers of runs that were observed for at least that long.
    survival : Interval of (T,) arrays: the share of runs that last longer.
    """

    times: np.ndarray
    at_risk_counts: np.ndarray
    survival: Interval


def estimate_survival(durations: np.ndarray, is_exit: np.ndarray, replicate: np.ndarray) -> SurvivalCurve:
    """Return S(t) = Π over exit times s <= t of (1 - exits at s / runs at risk at s).

    Parameters
    ----------
    durations : (N,) for how long each run was observed, in any time unit.
    is_exit : (N,) whether it then ended. Otherwise it was cut off.
    replicate : (N,) index of its file or track.

    Returns
    -------
    SurvivalCurve. Its limits are NaN with one replicate, and where S is 0 or 1.
    """
    times = np.array(sorted({0.0, durations.max(), *durations[is_exit].tolist()}))
    cells = (replicate, np.searchsorted(times, durations, side="right") - 1)
    exit_counts, end_counts = np.zeros((2, replicate.max() + 1, len(times)))
    np.add.at(exit_counts, cells, is_exit.astype(float))
    np.add.at(end_counts, cells, 1.0)
    at_risk_counts = np.cumsum(end_counts[:, ::-1], axis=1)[:, ::-1]
    exits = exit_counts.sum(axis=0)
    at_risk = at_risk_counts.sum(axis=0)
    survival = _compute_product_limit(exits, at_risk)

    low, high = np.full((2, len(times)), np.nan)
    is_inside = (survival > 0) & (survival < 1)
    if is_inside.any():
        run_counts = at_risk_counts[:, :1]
        leave_one_out = _compute_product_limit(exits - exit_counts, at_risk - at_risk_counts)
        jackknife = compute_jackknife_variance(survival, leave_one_out, run_counts)
        greenwood = survival**2 * np.cumsum(divide_or_default(exits, at_risk * (at_risk - exits)))
        inner = survival[is_inside]
        margin = _compute_margin(inner, greenwood[is_inside], jackknife[is_inside], compute_critical_values(run_counts))
        factor = np.exp(np.minimum(margin, MAX_LOG_MARGIN))
        low[is_inside] = inner**factor
        high[is_inside] = inner ** (1 / factor)
    return SurvivalCurve(times, at_risk, Interval(survival, low, high))


def _compute_product_limit(exits: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """Return S at each time, from (..., T) counts."""
    return np.cumprod(1 - divide_or_default(exits, at_risk), axis=-1)


def _compute_margin(survival: np.ndarray, greenwood: np.ndarray, jackknife: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Return the margin of ln(-ln S), from Greenwood's variance and one term for the variation between replicates.

    The jackknife alone jumps from one time to the next if there are few replicates. Replicates whose exit
    rates differ by a factor add the same variance at every time on this scale, so its excess is averaged.
    """
    squared_scale = (survival * np.log(survival)) ** 2
    within = greenwood / squared_scale
    between = np.average(jackknife / squared_scale - within, weights=1 / within)
    # Replicates can agree by chance, but the margin is never less than that of independent runs.
    return np.sqrt(np.maximum(t**2 * (within + between), Z_95**2 * within))
