"""Exact Gaussian paths with a given MSD, by circulant embedding (Davies and Harte 1987)."""

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import accumulate_steps, broadcast_per_track


def simulate_gaussian_path(rng: Generator, n_tracks: int, dims: int, msd: np.ndarray) -> np.ndarray:
    """Simulate paths with stationary Gaussian steps and a given MSD.

    Steps k apart have the covariance [msd(k+1) - 2 msd(k) + msd(k-1)] / 2. Its periodic extension
    is diagonal in Fourier space, so filtering white noise there gives steps with that covariance.
    `msd` is per axis, at the lags 0 to n_steps + 1, with the shape (n_tracks or 1, dims or 1, n_steps + 2).
    """
    n_steps = msd.shape[-1] - 2
    mirrored_msd = np.concatenate([msd[..., 1:2], msd], axis=-1)  # msd(-1) = msd(1)
    covariance = np.diff(mirrored_msd, n=2, axis=-1) / 2
    spectrum = np.fft.hfft(covariance, 2 * n_steps)[..., : n_steps + 1]
    amplitude = np.sqrt(np.maximum(spectrum, 0))
    white_noise = rng.standard_normal((n_tracks, dims, 2 * n_steps))
    steps = np.fft.irfft(np.fft.rfft(white_noise) * amplitude)[..., :n_steps]
    return accumulate_steps(steps.swapaxes(1, 2))


def fractional(
    rng: Generator, n_tracks: int, n_steps: int, K: ArrayLike, alpha: ArrayLike, dt: float = 1, dims: int = 2
) -> np.ndarray:
    """Simulate exact fractional Brownian motion: MSD = 2 dims K t^α (Wagner Eq 3).

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    K : scalar or (n_tracks,) generalised diffusion coefficient, in length²/time^α.
    alpha : scalar or (n_tracks,) exponent between 0 and 2; subdiffusive below 1.
    dt : the duration of a step.
    dims : 2 or 3.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, in the length unit of `K`.
    """
    lag_times = np.arange(n_steps + 2) * dt
    msd_per_axis = 2 * broadcast_per_track(K) * lag_times ** broadcast_per_track(alpha)
    return simulate_gaussian_path(rng, n_tracks, dims, msd_per_axis)
