"""Motion without walls: normal diffusion, directed transport, and no motion.

Every simulator returns paths of shape (n_tracks, n_steps + 1, dims) that start at the origin.
A physical parameter is one number, or one number per track, in any consistent units.
"""

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator


def broadcast_per_track(value: ArrayLike) -> np.ndarray:
    """Reshape a parameter so that it broadcasts over (tracks, steps, dims)."""
    return np.asarray(value, dtype=float).reshape(-1, 1, 1)


def accumulate_steps(steps: np.ndarray) -> np.ndarray:
    """Sum (tracks, steps, dims) steps into paths that start at the origin."""
    n_tracks, n_steps, dims = steps.shape
    path = np.zeros((n_tracks, n_steps + 1, dims))
    np.cumsum(steps, axis=1, out=path[:, 1:])
    return path


def immobile(n_tracks: int, n_steps: int, dims: int = 2) -> np.ndarray:
    """Simulate particles that do not move: MSD = 0, until a camera adds its noise.

    Parameters
    ----------
    n_tracks, n_steps : the number of paths, and of steps in each.
    dims : 2 or 3.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) array of zeros.
    """
    return np.zeros((n_tracks, n_steps + 1, dims))


def normal(rng: Generator, n_tracks: int, n_steps: int, D: ArrayLike, dt: float = 1.0, dims: int = 2) -> np.ndarray:
    """Simulate Brownian motion: MSD = 2 dims D t (Wagner Eq 2).

    Each axis takes Gaussian steps of variance 2 D dt, so in 2D the step length has the
    Rayleigh distribution of Wagner Eq 6.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    D : scalar or (n_tracks,) diffusion coefficient, in length²/time.
    dt : the duration of a step.
    dims : 2 or 3.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, in the length unit of `D`.
    """
    step_deviation = np.sqrt(2 * broadcast_per_track(D) * dt)
    return accumulate_steps(rng.standard_normal((n_tracks, n_steps, dims)) * step_deviation)


def directed(
    rng: Generator,
    n_tracks: int,
    n_steps: int,
    D: ArrayLike,
    speed: ArrayLike,
    dt: float = 1.0,
    dims: int = 2,
    *,
    turn: ArrayLike = 0.0,
    curve: ArrayLike = 0.0,
    paused: ArrayLike = 0.0,
    pause_time: ArrayLike = 1.0,
    decay: ArrayLike = 0.0,
    reversal_rate: ArrayLike = 0.0,
) -> np.ndarray:
    """Simulate Brownian motion plus transport: MSD = 2 dims D t + (speed t)² when straight (Wagner Eq 4).

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_steps : the number of paths, and of steps in each.
    D : diffusion coefficient, in length²/time. Like the keyword arguments, a scalar or (n_tracks,) array.
    speed : scalar or (n_tracks,) array, in length/time. The initial heading is random.
    dt : the duration of a step.
    dims : 2 or 3.
    turn : in rad/time. The heading changes by ±turn·dt at each step, with a random sign (Wagner uses π/4 rad/s).
    curve : a constant turning rate in rad/time, which bends the run into an arc.
    paused : the probability that transport stops during each interval of `pause_time`.
    pause_time : the duration of those intervals.
    decay : the speed at time t is speed·(1 + t)^-decay, as in viscoelastic creep.
    reversal_rate : in 1/time. The heading reverses at Poisson-distributed times, and each reversal restarts `decay`.

    Returns
    -------
    (n_tracks, n_steps + 1, dims) positions, in the length unit of `D`.
    """
    headings = _simulate_headings(rng, (n_tracks, n_steps, dims), dt, turn, curve)
    transport_steps = headings * (broadcast_per_track(speed) * dt)
    _vary_transport(rng, transport_steps, dt, paused, pause_time, decay, reversal_rate)
    return accumulate_steps(transport_steps) + normal(rng, n_tracks, n_steps, D, dt, dims)


def _simulate_headings(
    rng: Generator, shape: tuple[int, int, int], dt: float, turn: ArrayLike, curve: ArrayLike
) -> np.ndarray:
    """Return unit vectors of `shape` (tracks, steps, dims) that turn from a uniformly random direction."""
    n_tracks, n_steps, dims = shape
    angle_count = dims - 1
    signs = 2.0 * rng.integers(0, 2, (n_tracks, n_steps, angle_count), dtype=np.int8) - 1
    turning_rates = signs * broadcast_per_track(turn) + broadcast_per_track(curve)
    angles = np.cumsum(turning_rates * dt, axis=1)
    azimuth = angles[..., 0] + rng.uniform(0, 2 * np.pi, (n_tracks, 1))
    if dims == 2:
        return np.stack([np.cos(azimuth), np.sin(azimuth)], axis=-1)
    elevation = angles[..., 1] + np.arcsin(rng.uniform(-1, 1, (n_tracks, 1)))
    horizontal = np.cos(elevation)
    return np.stack([np.cos(azimuth) * horizontal, np.sin(azimuth) * horizontal, np.sin(elevation)], axis=-1)


def _vary_transport(
    rng: Generator,
    steps: np.ndarray,
    dt: float,
    paused: ArrayLike,
    pause_time: ArrayLike,
    decay: ArrayLike,
    reversal_rate: ArrayLike,
) -> None:
    """Apply reversals, decay and pauses to the (tracks, steps, dims) `steps` in place. Neither paper has them."""
    n_tracks, n_steps, _ = steps.shape
    times = np.arange(n_steps)[:, None] * dt
    time_since_reversal = times
    if np.any(reversal_rate):
        is_reversal = rng.random((n_tracks, n_steps, 1)) < broadcast_per_track(reversal_rate) * dt
        steps *= np.cumprod(np.where(is_reversal, -1, 1), axis=1)
        time_since_reversal = times - np.maximum.accumulate(times * is_reversal, axis=1)
    if np.any(decay):
        steps *= (1 + time_since_reversal) ** -broadcast_per_track(decay)
    if np.any(paused):
        interval_index = (times / np.maximum(broadcast_per_track(pause_time), dt)).astype(int)
        is_moving = rng.random((n_tracks, n_steps, 1)) >= broadcast_per_track(paused)
        steps *= np.take_along_axis(is_moving, interval_index, axis=1)


def compute_speed_from_directedness(directedness: ArrayLike, D: ArrayLike, duration: ArrayLike) -> np.ndarray:
    """Return the speed v that gives Wagner's directedness R = v² T / 4D (Eq 11)."""
    return np.sqrt(4 * np.multiply(directedness, D) / duration)
