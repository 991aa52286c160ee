"""Anomalous diffusion, MSD = 2 dims K t^α (Wagner Eq 3), as Wagner simulates it."""

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import accumulate_steps, broadcast_per_track

# Wagner Eq 10, with the constants of the authors' TraJ library.
GAMMA = np.sqrt(np.pi)
TERM_INDICES = np.arange(-8, 49)
PERIOD = 2000


def weierstrass(
    rng: Generator, n_tracks: int, n_steps: int, K: ArrayLike, alpha: ArrayLike, dt: float = 1, dims: int = 2
) -> np.ndarray:
    """Simulate anomalous diffusion with the Weierstrass–Mandelbrot function (Wagner Eq 10).

    W(t) = Σ_j [cos φ_j - cos(γ^j t* + φ_j)] / γ^(jα/2), with t* = 2πt/2000 and random phases φ.
    At least 2,000 steps are scaled to a mean square of 2 K dt^α, and the first `n_steps` are kept.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    K : scalar or (n_tracks,) generalised diffusion coefficient, in length²/time^α.
    alpha : scalar or (n_tracks,) exponent.
    dt : the duration of a step.
    dims : 2 or 3.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, in the length unit of `K`.
    """
    scaled_times = 2 * np.pi * np.arange(max(PERIOD, n_steps) + 1) / PERIOD
    angle = np.outer(GAMMA**TERM_INDICES, scaled_times)
    phase = rng.uniform(0, 2 * np.pi, (n_tracks, dims, len(TERM_INDICES)))
    amplitude = GAMMA ** (-TERM_INDICES * broadcast_per_track(alpha) / 2)

    # -cos(a + φ) = sin a sin φ - cos a cos φ turns the sum over j into one matrix product.
    coefficients = np.concatenate([amplitude * np.sin(phase), -amplitude * np.cos(phase)], axis=-1)
    wave_increments = np.diff(np.concatenate([np.sin(angle), np.cos(angle)]))
    steps = coefficients.reshape(n_tracks * dims, -1) @ wave_increments
    steps = steps.reshape(n_tracks, dims, -1)

    mean_square = np.mean(steps**2, axis=-1, keepdims=True)
    target_mean_square = 2 * broadcast_per_track(K) * dt ** broadcast_per_track(alpha)
    steps = steps[..., :n_steps] * np.sqrt(target_mean_square / mean_square)
    return accumulate_steps(steps.swapaxes(1, 2))
