"""Confined diffusion in a disc, as in both papers. In 2D the MSD has its plateau at radius²."""

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

WAGNER_SUBSTEPS = 100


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


def compute_radius_from_boundedness(boundedness: ArrayLike, D: ArrayLike, duration: ArrayLike) -> np.ndarray:
    """Return the radius r that gives Wagner's boundedness B = D T / r² (Eq 7–9)."""
    return np.sqrt(np.multiply(D, duration) / boundedness)
