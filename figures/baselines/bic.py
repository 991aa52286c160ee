"""Confinement by the Bayesian information criterion: our reimplementation of Dosset's ref. 16.

Türkcan and Masson, PLoS ONE 8(12):e82799 (2013), compare free diffusion with diffusion in a confining potential
by the BIC, in a window that slides along the track.

Our choices: the potential is an isotropic spring centred on the window's centroid, where theirs may also be of
fourth order; the fit is by maximum likelihood, with no localisation noise; and each frame takes the decision of the
window centred on it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diffmodes.sim.modes import Mode

SPRING_PARAMETER_COUNT = 3  # beyond the step variance: the stiffness, and the two coordinates of the centre


def compute_bic_difference(windows: np.ndarray) -> np.ndarray:
    """Return BIC(free) - BIC(spring), where BIC = parameters · ln(steps) - 2 ln(likelihood).

    A free step is Gaussian with mean 0. In the spring its mean is -stiffness · (position - centre).
    `windows` has the shape (..., N, 2). The result is positive where the spring is preferred.
    """
    steps = np.diff(windows, axis=-2)
    step_count = steps.shape[-2]
    origins = windows[..., :-1, :]
    offsets = origins - origins.mean(axis=-2, keepdims=True)

    # Least squares gives the maximum likelihood. A negative stiffness would repel, so the fit is then 0.
    stiffness = -np.sum(steps * offsets, axis=(-2, -1)) / np.sum(offsets**2, axis=(-2, -1))
    stiffness = np.maximum(stiffness, 0)
    residuals = steps + stiffness[..., np.newaxis, np.newaxis] * offsets

    # For n Gaussian steps in two dimensions, ln(likelihood) = -n ln(variance) + a constant.
    variance_ratio = np.sum(steps**2, axis=(-2, -1)) / np.sum(residuals**2, axis=(-2, -1))
    log_likelihood_gain = step_count * np.log(variance_ratio)
    return 2 * log_likelihood_gain - SPRING_PARAMETER_COUNT * np.log(step_count)


def classify_by_bic(tracks: np.ndarray, window: int) -> np.ndarray:
    """Label each frame of (tracks, frames, 2) positions normal or confined, by the window centred nearest to it."""
    windows = sliding_window_view(tracks, window, axis=1).swapaxes(-2, -1)
    is_confined = compute_bic_difference(windows) > 0
    is_confined = np.pad(is_confined, [(0, 0), (window // 2, (window - 1) // 2)], mode="edge")
    return np.where(is_confined, Mode.CONFINED, Mode.NORMAL)
