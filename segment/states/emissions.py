"""The likelihood of a step, given the steps before it: fractional Gaussian noise as a camera records it."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.motion_models import compute_blurred_power_law
from diffmodes.segment.states.steps import ORDER_COUNT, Steps

MIN_STEP_VARIANCE = 1e-5  # in units of Steps.scale squared: bounds the likelihood of steps of exactly 0

# In frames. Blur grows as exposure^alpha, whose slope at 0 is infinite for alpha < 1, so that a negligible
# exposure could stand in for noise. Below this value it is interpolated linearly, which is exact for alpha = 1.
SHORT_EXPOSURE = 0.2


@dataclass(frozen=True)
class Predictors:
    """Linear predictors of a step from the 0, 1, ... steps before it.

    Attributes
    ----------
    filters : (..., order, lag) array
        The prediction error is the sum over the lags of the filter times the step that many rows earlier.
    variances : (..., order) array
        The variance of that error, per axis.
    """

    filters: np.ndarray
    variances: np.ndarray


def compute_autocovariance(
    K: np.ndarray, alpha: np.ndarray, noise_variance: np.ndarray, exposure: np.ndarray, span: np.ndarray
) -> np.ndarray:
    """Return the covariance per axis of two steps that are 0, 1, ... steps apart (Eq S1 and S2).

    Parameters
    ----------
    K : array, in length² / frame^alpha. The true MSD per axis is 2 K t^alpha.
    alpha : array, between 0 and 2.
    noise_variance : array, per axis, in length².
    exposure : array, in frames, from 0 to 1.
    span : array, the duration of a step in frames. All five broadcast together.

    Returns
    -------
    (..., ORDER_COUNT) array, in length².
    """
    exposure = exposure * np.minimum(span, 1)  # an exposure ends within its step
    lags = span[..., None] * np.arange(1, ORDER_COUNT + 1)
    sharp = lags ** alpha[..., None]
    blurred = compute_blurred_power_law(lags, alpha[..., None], np.maximum(exposure, SHORT_EXPOSURE)[..., None])
    motion = sharp + (blurred - sharp) * np.minimum(exposure / SHORT_EXPOSURE, 1)[..., None]
    msd = 2 * K[..., None] * motion + 2 * noise_variance[..., None]
    symmetric_msd = np.concatenate([msd[..., :1], np.zeros_like(msd[..., :1]), msd], axis=-1)  # from lag -1
    return np.diff(symmetric_msd, n=2) / 2


def compute_predictors(autocovariance: np.ndarray) -> Predictors:
    """Return the best linear predictor of each order, by the Levinson-Durbin recursion (Eq S3).

    Parameters
    ----------
    autocovariance : (..., ORDER_COUNT) array
    """
    filters = np.zeros((*autocovariance.shape, ORDER_COUNT))
    filters[..., 0] = 1
    variances = np.empty_like(autocovariance)
    variances[..., 0] = autocovariance[..., 0] + MIN_STEP_VARIANCE
    for order in range(1, ORDER_COUNT):
        previous = filters[..., order - 1, : order + 1]
        reflection = np.einsum("...i,...i", previous, autocovariance[..., order::-1]) / variances[..., order - 1]
        filters[..., order, : order + 1] = previous - reflection[..., None] * previous[..., ::-1]
        variances[..., order] = variances[..., order - 1] * (1 - reflection**2)
    return Predictors(filters, variances)


def compute_group_predictors(
    steps: Steps, K: np.ndarray, alpha: np.ndarray, noise_factor: np.ndarray, exposure: np.ndarray
) -> Predictors:
    """Return the predictors for each group of `steps`, set of axes and node.

    Parameters
    ----------
    steps : Steps
    K, alpha : (..., nodes) arrays
    noise_factor : (..., axis sets, nodes) array, which multiplies each group's noise variance.
    exposure : (...) array, in frames.

    Returns
    -------
    Predictors, with the leading shape (..., groups, axis sets, nodes).
    """
    durations = steps.group_durations[:, None, None]
    autocovariance = compute_autocovariance(
        K[..., None, None, :],
        alpha[..., None, None, :],
        steps.compute_noise_variances(noise_factor),
        exposure[..., None, None, None],
        durations,
    )
    return compute_predictors(autocovariance)


def compute_coefficients(predictors: Predictors) -> np.ndarray:
    """Return the weights that turn `compute_products` into a log-likelihood (Eq S4).

    Returns
    -------
    (..., order, ORDER_COUNT**2 + 1) array
    """
    variances = predictors.variances[..., None]
    outer_products = predictors.filters[..., :, None] * predictors.filters[..., None, :]
    quadratic = -outer_products.reshape(*predictors.variances.shape, -1) / (2 * variances)
    constant = -np.log(2 * np.pi * variances) / 2
    return np.concatenate([quadratic, constant], axis=-1)
