"""95 % intervals from the variation between replicates: the files of a condition, or the tracks of a file.

Every interval uses Student's t, because three replicates is the usual case. A percentile bootstrap
is far too narrow there.
"""

import math

import numpy as np

from diffmodes.features.fitting.intervals import Interval
from diffmodes.features.msd_fits import divide_or_default
from diffmodes.tables.distributions import compute_poisson_limits, compute_t_critical_value

MIN_EVENTS = 10  # a rate or a dwell time that rests on fewer events gets limits but no estimate
MIN_REPLICATES_FOR_RANKS = 10  # with fewer, the range of the values is too narrow to hold the median's interval
MAX_LOG_MARGIN = 100.0  # keeps exp() finite


def compute_jackknife_variance(value: np.ndarray, leave_one_out: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the variance of an estimate, from the estimates that leave out each replicate in turn.

    Parameters
    ----------
    value : (Q,) estimates from all replicates.
    leave_one_out : (replicates, Q) array.
    weights : (replicates, Q) or (replicates, 1) array; how much data each replicate contributes.

    Returns
    -------
    (Q,) array; NaN where fewer than two replicates have data.
    """
    has_data = weights > 0
    replicate_count = has_data.sum(axis=0)
    squared_deviations = np.where(has_data, leave_one_out - value, 0) ** 2
    variance = divide_or_default((replicate_count - 1) * squared_deviations.sum(axis=0), replicate_count)
    return np.where(replicate_count > 1, variance, np.nan)


def compute_critical_values(weights: np.ndarray) -> np.ndarray:
    """Return Student's t for each column of the (replicates, Q) `weights`, as a (Q,) array.

    Replicates of unequal weight count as fewer: Kish's effective number, (Σ w)² / Σ w².
    """
    effective_counts = divide_or_default(weights.sum(axis=0) ** 2, np.sum(weights**2, axis=0))
    degrees_of_freedom = np.maximum(np.rint(effective_counts) - 1, 1)
    return np.array([compute_t_critical_value(each) for each in degrees_of_freedom.tolist()])


def estimate_ratio(numerators: np.ndarray, denominators: np.ndarray, *, is_share: bool = False) -> Interval:
    """Return Σ numerators / Σ denominators, summed over replicates, with a jackknife interval.

    The interval is symmetric on a log scale, or for a share on a logit scale, so it stays in the valid range.

    Parameters
    ----------
    numerators : (replicates, Q) array, non-negative.
    denominators : (replicates, Q) or (replicates, 1) array.
    is_share : whether the ratio is at most 1.

    Returns
    -------
    Interval of (Q,) arrays; NaN where the denominators are all 0. The limits are NaN with fewer than two
    replicates, and where the ratio is at an end of its range.
    """
    numerator_sum = numerators.sum(axis=0)
    denominator_sum = denominators.sum(axis=0)
    value = divide_or_default(numerator_sum, denominator_sum, np.nan)
    leave_one_out = divide_or_default(numerator_sum - numerators, denominator_sum - denominators, np.nan)
    variance = compute_jackknife_variance(value, leave_one_out, denominators)
    margin = compute_critical_values(denominators) * np.sqrt(variance)

    # The delta method: d log(p) = dp / p, and d logit(p) = dp / (p (1 - p)).
    scale = value * (1 - value) if is_share else value
    factor = np.exp(np.minimum(divide_or_default(margin, scale, np.nan), MAX_LOG_MARGIN))
    low = value / factor
    high = value * factor
    if is_share:
        low = low / (low + (1 - value))
        high = high / (high + (1 - value))
    return Interval(value, low, high)


def estimate_rate(counts: np.ndarray, times: np.ndarray) -> Interval:
    """Return the number of events per time at risk.

    Parameters
    ----------
    counts : (replicates,) numbers of events.
    times : (replicates,) times at risk, in any unit.

    Returns
    -------
    Interval of floats, per that unit. With fewer than MIN_EVENTS events it has exact Poisson limits and no value.
    """
    count = round(float(counts.sum()))
    total_time = float(times.sum())
    if not total_time:
        return Interval()
    if count >= MIN_EVENTS:
        return estimate_ratio(counts[:, None], times[:, None])[0]
    low, high = compute_poisson_limits(count)
    return Interval(math.nan, low / total_time, high / total_time)


def bound_dwell_time(total_time: float, exit_count: float, longest_duration: float) -> Interval:
    """Return the lower 95 % limit of a mean dwell time that has too few exits for an estimate.

    It is the Poisson limit, but at most the longest run: short tracks hide exits, so time that is summed
    over many of them does not show that any run was long.

    Parameters
    ----------
    total_time : the time spent in the mode or state.
    exit_count : the number of times that it was left.
    longest_duration : the duration of its longest run, in the unit of `total_time`.

    Returns
    -------
    Interval that has only `low`; nothing if that is 0.
    """
    _, max_count = compute_poisson_limits(round(exit_count))
    bound = min(total_time / max_count, longest_duration)
    return Interval(low=bound) if bound > 0 else Interval()


def estimate_mean(values: np.ndarray, *, is_logarithmic: bool = True) -> Interval:
    """Return the mean of the replicates' values, with Student's t interval.

    Parameters
    ----------
    values : (replicates,) non-negative values. NaN is ignored.
    is_logarithmic : whether to take the geometric mean. It applies only if all values are positive.

    Returns
    -------
    Interval of floats, in the unit of `values`.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Interval(*values)
    is_logarithmic = is_logarithmic and values.min() > 0
    samples = np.log(values) if is_logarithmic else values
    mean = samples.mean()
    margin = compute_t_critical_value(len(samples) - 1) * samples.std(ddof=1) / math.sqrt(len(samples))
    if is_logarithmic:
        factor = math.exp(min(margin, MAX_LOG_MARGIN))
        return Interval(math.exp(mean), math.exp(mean) / factor, math.exp(mean) * factor)
    return Interval(mean, max(mean - margin, 0), mean + margin)


def estimate_median(values: np.ndarray, replicate: np.ndarray, *, are_files: bool) -> Interval:
    """Return the median of all values.

    For files, or few tracks, the interval is Student's t interval of the replicates' own medians, extended if
    necessary to contain the median of all. For many tracks it is Woodruff's: the interval of the share of values
    below the median, mapped back to values.

    Parameters
    ----------
    values : (N,) non-negative values, N >= 1.
    replicate : (N,) index of each value's replicate; in ascending order if `are_files`.
    are_files : whether the replicates are files.

    Returns
    -------
    Interval of floats, in the unit of `values`.
    """
    median = float(np.percentile(values, 50))
    value_counts = np.bincount(replicate)
    present_counts = value_counts[value_counts > 0]
    if len(present_counts) == 1:
        return Interval(median)
    if are_files or len(present_counts) < MIN_REPLICATES_FOR_RANKS:
        groups = np.split(values[np.argsort(replicate, kind="stable")], np.cumsum(present_counts)[:-1])
        limits = estimate_mean(np.array([np.percentile(group, 50) for group in groups]))
        return Interval(median, min(limits.low, median), max(limits.high, median))
    # Values that equal the median count half, so that ties do not shift the share away from 1/2.
    below_counts = np.bincount(replicate, (1 + np.sign(median - values)) / 2)
    share = estimate_ratio(below_counts[:, None], value_counts[:, None], is_share=True)[0]
    low, high = np.percentile(values, [100 * min(share.low, 0.5), 100 * max(share.high, 0.5)])
    return Interval(median, low, high)
