"""The two sampling distributions behind the intervals and tests: Student's t and the Poisson count."""

import math
from functools import lru_cache

import numpy as np

from diffmodes.features.fitting.intervals import Z_95

SIGNIFICANCE_LEVEL = 0.05  # two-sided: every interval is a 95 % interval
QUADRATURE_NODES = (np.arange(1000) + 0.5) / 1000  # the midpoint rule on [0, 1]
TOLERANCE = 1e-7


def compute_t_p_value(statistic: float, degrees_of_freedom: float) -> float:
    """Return the two-sided tail probability P(|T| > |statistic|) of Student's t distribution.

    With |T| = sqrt(ν) cot(θ), the density of θ on [0, π/2] is proportional to sin(θ)^(ν - 1), so the
    infinite tail becomes an integral over a short range of θ.

    Parameters
    ----------
    statistic : float
    degrees_of_freedom : ν, at least 1. It need not be an integer.

    Returns
    -------
    float in [0, 1].
    """
    max_angle = math.atan2(math.sqrt(degrees_of_freedom), abs(statistic))
    integrand = np.sin(max_angle * QUADRATURE_NODES) ** (degrees_of_freedom - 1)
    integral = max_angle * float(integrand.mean())
    return min(2 * _compute_t_normalisation(degrees_of_freedom) * integral, 1.0)


@lru_cache(maxsize=1024)
def compute_t_critical_value(degrees_of_freedom: float) -> float:
    """Return the t at which `compute_t_p_value` equals SIGNIFICANCE_LEVEL, by Newton's method.

    Parameters
    ----------
    degrees_of_freedom : at least 1.

    Returns
    -------
    float: 12.71 for one degree of freedom, 4.30 for two, and 1.96 in the limit.
    """
    peak_density = _compute_t_normalisation(degrees_of_freedom) / math.sqrt(degrees_of_freedom)
    value = Z_95  # below the root, from where Newton's method rises monotonically
    step = math.inf
    while abs(step) > TOLERANCE:
        density = peak_density * (1 + value**2 / degrees_of_freedom) ** (-(degrees_of_freedom + 1) / 2)
        step = (compute_t_p_value(value, degrees_of_freedom) - SIGNIFICANCE_LEVEL) / (2 * density)
        value += step
    return value


def _compute_t_normalisation(degrees_of_freedom: float) -> float:
    """Return Γ((ν + 1) / 2) / (Γ(ν / 2) sqrt(π))."""
    log_ratio = math.lgamma((degrees_of_freedom + 1) / 2) - math.lgamma(degrees_of_freedom / 2)
    return math.exp(log_ratio) / math.sqrt(math.pi)


@lru_cache(maxsize=1024)
def compute_poisson_limits(count: int) -> tuple[float, float]:
    """Return the exact (Garwood) 95 % limits of a Poisson mean.

    Parameters
    ----------
    count : the observed number of events, up to about 100.

    Returns
    -------
    (low, high), in events: (0, 3.69) for a count of 0.
    """
    tail = SIGNIFICANCE_LEVEL / 2
    low = _solve_poisson_mean(count - 1, 1 - tail) if count else 0.0
    return low, _solve_poisson_mean(count, tail)


def _solve_poisson_mean(count: int, probability: float) -> float:
    """Return the mean at which P(N <= count) equals `probability`, by bisection."""
    low = 0.0
    high = 2.0 * count + 10
    while high - low > TOLERANCE:
        mean = (low + high) / 2
        cumulative = math.exp(-mean) * sum(mean**k / math.factorial(k) for k in range(count + 1))
        if cumulative > probability:
            low = mean
        else:
            high = mean
    return high
