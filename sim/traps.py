"""Confined diffusion: in a disc, in a box, and in a soft trap.

`radius` always means that of the disc (or ball) that confines the particle equally tightly: one whose
positions have the variance radius² / (dims + 2) per axis. In 2D the MSD has its plateau at radius².
"""

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import broadcast_per_track, normal
from diffmodes.sim.gaussian import simulate_gaussian_path

WAGNER_SUBSTEPS = 100
CENTRE_RELAXATION_RATIO = 50  # a trap's centre relaxes this many times more slowly than the particle in it


def confined(
    rng: Generator,
    n_tracks: int,
    n_steps: int,
    D: ArrayLike,
    radius: ArrayLike,
    dt: float = 1.0,
    dims: int = 2,
    *,
    substeps: int = 4,
    centred: ArrayLike = True,
    redraw: bool = False,
) -> np.ndarray:
    """Simulate Brownian motion in a reflecting disc or ball.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    D : scalar or (n_tracks,) diffusion coefficient, in length²/time.
    radius : scalar or (n_tracks,) radius of the disc.
    dt : the duration of a step.
    dims : 2 or 3.
    substeps : the number of sub-steps in a step. One that would cross the wall is reflected.
    centred : bool or (n_tracks,) bools. Start at the centre, or else uniformly in the disc.
    redraw : draw a sub-step that would cross the wall again. That is Wagner's rule, which needs
        WAGNER_SUBSTEPS to approximate reflection.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, relative to the first.
    """
    # The loop works in a disc of radius 1, on arrays of shape (dims, n_tracks).
    radius = np.broadcast_to(np.asarray(radius, dtype=float), n_tracks)
    deviation = np.sqrt(2 * np.multiply(D, dt / substeps)) / radius
    position = rng.standard_normal((dims, n_tracks))
    start_distance = rng.random(n_tracks) ** (1 / dims)
    position *= start_distance / _compute_norms(position) * np.logical_not(centred)

    path = np.empty((n_steps + 1, dims, n_tracks))
    path[0] = position
    for step in range(1, n_steps + 1):
        for substep in rng.standard_normal((substeps, dims, n_tracks)) * deviation:
            if redraw:
                position = _step_with_rejection(rng, position, substep, deviation)
            else:
                position = _reflect_at_wall(position + substep)
        path[step] = position
    return ((path - path[0]) * radius).transpose(2, 0, 1)


def _compute_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the length of each column of a (dims, n) array."""
    return np.sqrt(np.einsum("it,it->t", vectors, vectors))


def _reflect_at_wall(position: np.ndarray) -> np.ndarray:
    """Move a point at distance d > 1 to distance 2 - d, or to the centre if d > 2."""
    distance = np.maximum(_compute_norms(position), 1)
    return position * np.maximum(2 / distance - 1, 0)


def _step_with_rejection(rng: Generator, position: np.ndarray, step: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Add `step` to `position`, and redraw it wherever the result is outside the unit disc."""
    new_position = position + step
    outside = np.flatnonzero(_compute_norms(new_position) > 1)
    while outside.size:
        new_step = rng.standard_normal((len(position), outside.size)) * deviation[outside]
        new_position[:, outside] = position[:, outside] + new_step
        outside = outside[_compute_norms(new_position[:, outside]) > 1]
    return new_position


def _compute_axis_variance(radius: ArrayLike, aspect: ArrayLike, dims: int) -> np.ndarray:
    """Return the variance of the position along each axis, (tracks, 1, dims); x is `aspect` times wider."""
    relative_variance = np.where(np.arange(dims) == 0, broadcast_per_track(aspect) ** 2, 1.0)
    mean_variance = broadcast_per_track(radius) ** 2 / (dims + 2)
    return mean_variance * relative_variance / relative_variance.mean(axis=-1, keepdims=True)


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


def compute_radius_from_boundedness(boundedness: ArrayLike, D: ArrayLike, duration: ArrayLike) -> np.ndarray:
    """Return the radius r that gives Wagner's boundedness B = D T / r² (Eq 7–9).

    Parameters
    ----------
    boundedness : B, dimensionless. All arguments broadcast.
    D : diffusion coefficient, in length²/time.
    duration : T, the time spent in the trap.

    Returns
    -------
    Array, in the length unit of `D`.
    """
    return np.sqrt(np.multiply(D, duration) / boundedness)
