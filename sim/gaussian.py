"""Exact Gaussian paths with a given MSD, by circulant embedding (Davies and Harte 1987)."""

import numpy as np
lazy from numpy.random import Generator

from diffmodes.sim.free import accumulate_steps


def simulate_gaussian_path(rng: Generator, n_tracks: int, dims: int, msd: np.ndarray) -> np.ndarray:
    """Simulate paths with stationary Gaussian steps and a given MSD.

    Steps k apart have the covariance [msd(k+1) - 2 msd(k) + msd(k-1)] / 2. Its periodic extension
    is diagonal in Fourier space, so filtering white noise there gives steps with that covariance.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks : the number of paths.
    dims : 2 or 3.
    msd : (n_tracks or 1, dims or 1, n_steps + 2) MSD per axis at lags 0 to n_steps + 1, in length².

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions.
    """
    n_steps = msd.shape[-1] - 2
    mirrored_msd = np.concatenate([msd[..., 1:2], msd], axis=-1)  # msd(-1) = msd(1)
    covariance = np.diff(mirrored_msd, n=2, axis=-1) / 2
    spectrum = np.fft.hfft(covariance, 2 * n_steps)[..., : n_steps + 1]
    amplitude = np.sqrt(np.maximum(spectrum, 0))
    white_noise = rng.standard_normal((n_tracks, dims, 2 * n_steps))
    steps = np.fft.irfft(np.fft.rfft(white_noise) * amplitude)[..., :n_steps]
    return accumulate_steps(steps.swapaxes(1, 2))
