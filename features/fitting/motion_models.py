"""The MSD per axis that each mode predicts, as a camera with motion blur records it.

Each model is a scale (D or K) times a shape. The shapes are tabulated over their one other
parameter, so that a fit is a search through a table.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from diffmodes.features.msd_fits import divide_or_default

TABLE_LAGS = np.arange(1.0, 50)  # frames
ALPHAS = np.linspace(0.02, 1.6, 80)
CROSSING_TIMES = np.geomspace(1, 30_000, 60)  # r²/D, in frames
FREQUENCIES = (np.arange(64) + 0.5) * np.pi / 64  # radians per frame
# Zeros of the derivative of the Bessel function J1 (disc) and of the spherical j1 (ball).
FIRST_ZEROS = {2: (1.841184, 5.331443, 8.536316), 3: (2.081576, 5.940370, 9.205840)}
MCMAHON_COEFFICIENTS = {2: 7 / 8, 3: 2}  # of the asymptotic expansion that gives the later zeros
EIGENMODE_COUNT = 20  # terms of a trap's MSD; one more stands for the rest
MAX_CROSSING_TIME = 1e4  # times the longest lag: a larger trap looks the same, and only loses digits
MAX_DECAY = 100  # exp(-x) is negligible beyond this, and slow where it underflows
MIN_EXPOSURE_RATIO = 1e-2  # below this exposure per lag, a series avoids the cancellation in the exact formula


@dataclass(frozen=True)
class ShapeTable:
    """One model's blurred MSD per axis at scale 1, for each value of its shape parameter.

    Attributes
    ----------
    grid : (shapes,) array: alpha, or the logarithm of the crossing time. Free diffusion has one shape.
    msd : (shapes, lags) array from lag 0, in frames.
    """

    grid: np.ndarray
    msd: np.ndarray

    @cached_property
    def slopes(self) -> np.ndarray:
        """(shapes, lags) array: the derivative of `msd` with respect to the shape parameter."""
        return np.gradient(self.msd, self.grid, axis=0)

    @cached_property
    def spectra(self) -> np.ndarray:
        """(shapes, FREQUENCIES) array: the power spectrum of the steps.

        The steps' autocovariance is half the MSD's second difference, and the spectrum is its cosine transform.
        """
        from_lag_minus_one = np.concatenate([self.msd[:, 1:2], self.msd], axis=1)
        autocovariance = np.diff(from_lag_minus_one, n=2) / 2
        autocovariance[:, 1:] *= 2  # each positive lag also stands for its negative
        return autocovariance @ np.cos(np.outer(np.arange(autocovariance.shape[1]), FREQUENCIES))


@lru_cache(maxsize=128)
def tabulate_shapes(mode: str, dimension_count: int, exposure: float) -> ShapeTable:
    """Return the table of a mode's MSD shapes.

    Parameters
    ----------
    mode : "anomalous", "confined", or any other label for free diffusion.
    dimension_count : 2 or 3.
    exposure : in frames, from 0 to 1. Free diffusion loses 2De/3 at any e, so it may have more.

    Returns
    -------
    The shapes at D = 1 or K = 1, with time in frames.
    """
    if mode == "confined":
        grid = np.log(CROSSING_TIMES)
        motion = Motion(K=1.0, radius=np.sqrt(CROSSING_TIMES[:, None]))
        msd = compute_msd(mode, motion, TABLE_LAGS, dimension_count, exposure)
    else:
        grid = ALPHAS if mode == "anomalous" else np.ones(1)
        msd = 2 * compute_blurred_power_law(
            TABLE_LAGS, grid[:, None], min(exposure, 1) if mode == "anomalous" else exposure
        )
    return ShapeTable(grid, np.insert(msd, 0, 0, axis=1))


def compute_blurred_power_law(lag: ArrayLike, alpha: ArrayLike, exposure: ArrayLike) -> np.ndarray:
    """Return the MSD t^α of fractional Brownian motion, for positions that are averaged over an exposure.

    The blurred MSD is the mean of MSD(|k + u|) - MSD(|u|), where u is the time between two random
    moments of the exposure e. For α = 1 that is k - e/3 (Savin and Doyle 2005).

    Parameters
    ----------
    lag : array, k >= exposure and k > 0.
    alpha : array, from 0 to 2.
    exposure : array, in the time unit of `lag`. All three broadcast together.

    Returns
    -------
    The MSD per axis divided by 2K, in time^α.
    """
    alpha = np.asarray(alpha, dtype=float)
    power = alpha + 2
    normaliser = power * (power - 1)
    ratio = np.minimum(np.divide(exposure, lag), 1)
    safe_ratio = np.maximum(ratio, MIN_EXPOSURE_RATIO)
    exact = ((1 + safe_ratio) ** power + (1 - safe_ratio) ** power - 2) / (normaliser * safe_ratio**2)
    series = 1 + alpha * (alpha - 1) * ratio**2 / 12
    mean_at_lag = np.power(lag, alpha) * np.where(ratio > MIN_EXPOSURE_RATIO, exact, series)
    mean_within_exposure = 2 * np.power(exposure, alpha) / normaliser
    return mean_at_lag - mean_within_exposure


def compute_averaged_variance(duration: ArrayLike) -> np.ndarray:
    """Return the fraction of an exponentially correlated signal's variance that remains after averaging.

    Parameters
    ----------
    duration : array x, the averaging time in units of the correlation time.

    Returns
    -------
    2 (x - 1 + e^-x) / x², from 1 down to 0.
    """
    x = np.maximum(duration, 1e-4)
    return np.where(np.greater(duration, 1e-4), 2 * (x + np.expm1(-x)) / x**2, 1 - np.divide(duration, 3))


@cache
def compute_wall_eigenmodes(dimension_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the series of the MSD inside a reflecting disc or ball of radius r.

    MSD per axis = r² Σ a [1 - exp(-β² D t / r²)], with a = 4 / [β² (β² - dims + 1)].

    Parameters
    ----------
    dimension_count : 2 or 3.

    Returns
    -------
    rates : (terms,) array β², dimensionless.
    amplitudes : (terms,) array a, dimensionless.
    """
    phases = np.pi * (np.arange(4, EIGENMODE_COUNT + 1) + (dimension_count - 3) / 4)
    later_zeros = phases - MCMAHON_COEFFICIENTS[dimension_count] / phases
    rates = np.append(FIRST_ZEROS[dimension_count], later_zeros) ** 2
    amplitudes = 4 / (rates * (rates - dimension_count + 1))
    # One more term replaces the rest of the series, so that the initial slope is exactly 2 D.
    last_rate = 3 * rates[-1]
    last_amplitude = (2 - rates @ amplitudes) / last_rate
    return np.append(rates, last_rate), np.append(amplitudes, last_amplitude)


def compute_blurred_confinement(
    lag: ArrayLike, crossing_time: ArrayLike, dimension_count: int, exposure: ArrayLike
) -> np.ndarray:
    """Return the MSD per axis inside a reflecting disc or ball, divided by r² (Eq S2).

    `crossing_time` is r²/D. No `lag` is less than `exposure`. All three are in one unit, and broadcast together.
    """
    scaled_rates, amplitudes = compute_wall_eigenmodes(dimension_count)
    rates = scaled_rates / np.expand_dims(crossing_time, -1)
    # Each term is 2 × (variance - covariance) of a signal whose correlation decays as exp(-rate t).
    decay = np.maximum(rates * np.expand_dims(exposure, -1), 1e-300)
    variance = compute_averaged_variance(decay) @ amplitudes
    covariance_factors = amplitudes * (np.expm1(-decay) / decay) ** 2
    separation = np.expand_dims(np.subtract(lag, exposure).clip(0), -1)
    return variance - np.vecdot(covariance_factors, np.exp(-np.minimum(rates * separation, MAX_DECAY)))


@dataclass(frozen=True)
class Motion:
    """The parameters of a mode's MSD, as arrays that broadcast together. A mode ignores those that it lacks.

    Attributes
    ----------
    K : the coefficient in MSD per axis = 2 K t^alpha. It is D if alpha is 1.
    radius, D_long : of a trap, and the diffusion coefficient over many traps if they leak.
    speed, persistence_time : the root mean square of a run's velocity, and the time over which it decorrelates.
    """

    K: Any
    alpha: Any = 1.0
    radius: Any = np.nan
    D_long: Any = 0.0
    speed: Any = 0.0
    persistence_time: Any = np.inf


def compute_msd(mode: str, motion: Motion, lag: np.ndarray, dimension_count: int, exposure: ArrayLike) -> np.ndarray:
    """Return a mode's MSD per axis, with motion blur and without noise (Eq S1-S3).

    Free diffusion loses 2De/3 at any exposure e. For the other curves, an exposure ends at the shortest lag.
    """
    free_shape = lag - np.divide(exposure, 3)
    if mode != "normal":
        exposure = np.minimum(exposure, np.atleast_1d(lag).min(axis=-1, keepdims=True))
    match mode:
        case "immobile":
            return np.zeros_like(motion.K * lag)
        case "confined":
            squared_radius = np.minimum(motion.radius**2, MAX_CROSSING_TIME * motion.K * lag.max())
            crossing_time = divide_or_default(squared_radius, motion.K, np.inf)
            trapped = squared_radius * compute_blurred_confinement(lag, crossing_time, dimension_count, exposure)
            return trapped + 2 * motion.D_long * free_shape
        case "directed":
            transport = (motion.speed * lag) ** 2 * compute_averaged_variance(lag / motion.persistence_time)
            return transport / dimension_count + 2 * motion.K * free_shape
    return 2 * motion.K * compute_blurred_power_law(lag, motion.alpha, exposure)


def predict_msd(
    mode: str, parameters: Mapping[str, np.ndarray], lag_times: np.ndarray, dimension_count: int, exposure: float
) -> np.ndarray:
    """Return the (segments, lags) `compute_msd` of segments of one mode, from their columns in segments.csv."""
    columns = {name: values[:, None] for name, values in parameters.items()}
    if mode == "anomalous":
        motion = Motion(columns["K_alpha"], columns["alpha"])
    else:
        K = np.zeros_like(columns["D"]) if mode == "immobile" else columns["D"]
        motion = Motion(K, radius=columns.get("radius"), speed=columns.get("speed"))
    return compute_msd(mode, motion, np.asarray(lag_times, dtype=float), dimension_count, exposure)
