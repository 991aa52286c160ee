"""The two-sample test behind a contrast, and the adjustment for the number of contrasts."""

import math

import numpy as np

from diffmodes.features.fitting.intervals import Interval
from diffmodes.tables.distributions import compute_t_critical_value, compute_t_p_value

MIN_STANDARD_ERROR = 1e-12  # below it, the samples are copies that differ only by rounding


def compare_means(samples: np.ndarray, reference_samples: np.ndarray) -> tuple[Interval, float]:
    """Return the difference of two means with its 95 % interval, and the two-sided p-value.

    Welch's t-test allows unequal variances, but its p-values are too small when a group of three is compared
    with a larger one. Student's pooled test is exact there if the groups are alike. Both are computed, and the
    wider interval and the larger p-value are returned. For groups of equal size that is always Welch's.

    Parameters
    ----------
    samples, reference_samples : (n,) and (m,) arrays with one value per replicate; n, m >= 1.

    Returns
    -------
    difference : Interval, in the unit of the samples.
    p_value : float. It and the limits are NaN if a group has one value, or if no value varies.
    """
    difference = float(samples.mean() - reference_samples.mean())
    counts = np.array([len(samples), len(reference_samples)])
    if counts.min() < 2:
        return Interval(difference), math.nan
    variances = np.array([samples.var(ddof=1), reference_samples.var(ddof=1)])
    mean_variances = variances / counts
    welch_error = math.sqrt(mean_variances.sum())
    if welch_error < MIN_STANDARD_ERROR:
        return Interval(difference), math.nan
    welch_degrees = float(welch_error**4 / np.sum(mean_variances**2 / (counts - 1)))
    student_degrees = float(counts.sum() - 2)
    pooled_variance = np.sum((counts - 1) * variances) / student_degrees
    student_error = math.sqrt(pooled_variance * np.sum(1 / counts))

    tests = ((welch_error, welch_degrees), (student_error, student_degrees))
    margin = max(error * compute_t_critical_value(degrees) for error, degrees in tests)
    p_value = max(compute_t_p_value(difference / error, degrees) for error, degrees in tests)
    return Interval(difference, difference - margin, difference + margin), p_value


def adjust_p_values(p_values: np.ndarray) -> np.ndarray:
    """Return Holm's step-down adjustment, which bounds the probability of any false positive.

    Parameters
    ----------
    p_values : (N,) array. NaN is not counted as a comparison, and stays NaN.

    Returns
    -------
    (N,) array.
    """
    test_count = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:test_count]  # NaN sorts last
    remaining_counts = np.arange(test_count, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(remaining_counts * p_values[order]), 1)
    return adjusted
