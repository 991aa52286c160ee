"""Confinement other than the papers' disc: a box, and a soft trap.

`radius` is that of the disc (or ball) that confines the particle equally tightly: one whose
positions have the variance radius² / (dims + 2) per axis.
"""

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import broadcast_per_track, normal
from diffmodes.sim.gaussian import simulate_gaussian_path

CENTRE_RELAXATION_RATIO = 50  # a trap's centre relaxes this many times more slowly than the particle in it


def box(
    rng: Generator,
    n_tracks: int,
    n_steps: int,
    D: ArrayLike,
    radius: ArrayLike,
    dt: float = 1.0,
    dims: int = 2,
    *,
    aspect: ArrayLike = 1.0,
) -> np.ndarray:
    """Simulate Brownian motion between flat reflecting walls, by folding a free path into the box.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    D : scalar or (n_tracks,) diffusion coefficient, in length²/time.
    radius : scalar or (n_tracks,) radius of the equivalent disc.
    dt : the duration of a step.
    dims : 2 or 3.
    aspect : scalar or (n_tracks,) width in x over the width in the other axes.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, relative to the first.
    """
    side = np.sqrt(12 * _compute_axis_variance(radius, aspect, dims))
    period = 2 * side
    phase = normal(rng, n_tracks, n_steps, D, dt, dims) / period + rng.random((n_tracks, 1, dims))
    path = period * np.abs(phase - np.round(phase))
    return path - path[:, :1]


def soft_trap(
    rng: Generator,
    n_tracks: int,
    n_steps: int,
    D: ArrayLike,
    radius: ArrayLike,
    dt: float = 1.0,
    dims: int = 2,
    *,
    aspect: ArrayLike = 1.0,
    wander: ArrayLike = 0.0,
) -> np.ndarray:
    """Simulate a harmonic trap: MSD = 2 s² [1 - exp(-D t / s²)] per axis, where s² is the axis's variance.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    D : scalar or (n_tracks,) diffusion coefficient, in length²/time.
    radius : scalar or (n_tracks,) radius of the equivalent disc.
    dt : the duration of a step.
    dims : 2 or 3.
    aspect : scalar or (n_tracks,) width in x over the width in the other axes.
    wander : scalar or (n_tracks,) amplitude of a slow motion of the trap's centre, over the trap's size.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, relative to the first.
    """
    variance = _compute_axis_variance(radius, aspect, dims).swapaxes(1, 2)
    scaled_lag = broadcast_per_track(D) * np.arange(n_steps + 2) * dt / variance
    particle_term = np.expm1(-scaled_lag)
    centre_term = broadcast_per_track(wander) ** 2 * np.expm1(-scaled_lag / CENTRE_RELAXATION_RATIO)
    return simulate_gaussian_path(rng, n_tracks, dims, -2 * variance * (particle_term + centre_term))


def _compute_axis_variance(radius: ArrayLike, aspect: ArrayLike, dims: int) -> np.ndarray:
    """Return the variance of the position along each axis, (tracks, 1, dims); x is `aspect` times wider."""
    relative_variance = np.where(np.arange(dims) == 0, broadcast_per_track(aspect) ** 2, 1.0)
    mean_variance = broadcast_per_track(radius) ** 2 / (dims + 2)
    return mean_variance * relative_variance / relative_variance.mean(axis=-1, keepdims=True)
