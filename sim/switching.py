"""Tracks that switch between modes: a plan of stretches in, true paths out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import directed, immobile, normal
from diffmodes.sim.gaussian import fractional
from diffmodes.sim.modes import Mode
from diffmodes.sim.other_traps import box, soft_trap
from diffmodes.sim.subdiffusion import weierstrass
from diffmodes.sim.traps import confined

STEPS_PER_BATCH = 200_000  # keeps a batch's arrays small
BATCH_LENGTH_RATIO = 1.5  # stretches in one batch differ in length by at most this factor


class Variant(IntEnum):
    """The simulator of a stretch, where its mode has several.

    DEFAULT is `directed`, `confined`, `fractional` or `immobile`. BOX and SOFT_TRAP are for confined stretches,
    WEIERSTRASS for anomalous ones, FLUCTUATING (a soft trap) for immobile ones, and SUPERDIFFUSIVE (fractional
    Brownian motion with `alpha` above 1) for directed ones.
    """

    DEFAULT = 0
    BOX = 1
    SOFT_TRAP = 2
    WEIERSTRASS = 3
    FLUCTUATING = 4
    SUPERDIFFUSIVE = 5


@dataclass
class Plan:
    """What to simulate: a table with one row per stretch of one mode, in order of track and time.

    The constructor, and so `dataclasses.replace`, broadcasts scalars and arrays against each other.
    Every attribute is then an (n_stretches,) array.

    Attributes
    ----------
    track : the index of the stretch's track, from 0.
    mode : a `Mode`.
    length : the number of frames.
    variant : a `Variant`.
    D : diffusion coefficient, in length²/time. An anomalous stretch has the mean square step per frame
        of a normal one with its D.
    speed, turn, curve, paused, pause_time, decay, reversal_rate : see `directed`.
    radius, centred, aspect, wander : see `confined` and `soft_trap`.
    alpha : see `fractional`.
    """

    track: Any
    mode: Any
    length: Any
    variant: Any = Variant.DEFAULT
    D: Any = 1.0
    speed: Any = 1.0
    turn: Any = 0.0
    curve: Any = 0.0
    paused: Any = 0.0
    pause_time: Any = 1.0
    decay: Any = 0.0
    radius: Any = 1.0
    centred: Any = True
    aspect: Any = 1.0
    wander: Any = 0.0
    alpha: Any = 0.5
    reversal_rate: Any = 0.0

    def __post_init__(self) -> None:
        for field, column in zip(fields(self), np.broadcast_arrays(*self._get_columns())):
            setattr(self, field.name, column.ravel())

    def __len__(self) -> int:
        return len(self.track)

    def _get_columns(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def select(self, rows: np.ndarray) -> Plan:
        """Return the stretches at `rows`, an array of indices or a mask."""
        return Plan(*(column[rows] for column in self._get_columns()))

    @classmethod
    def concatenate(cls, plans: Sequence[Plan]) -> Plan:
        """Return the stretches of all `plans`, in order. Track indices are not renumbered."""
        columns_by_plan = [each._get_columns() for each in plans]
        return cls(*(np.concatenate(columns) for columns in zip(*columns_by_plan)))


def plan(track: ArrayLike, mode: ArrayLike, length: ArrayLike, **parameters: ArrayLike) -> Plan:
    """Build a `Plan` from scalars and arrays that broadcast against each other.

    Parameters
    ----------
    track : track indices from 0, in ascending order. A column (n_tracks, 1) gives each track the same stretches.
    mode : the `Mode` of each stretch.
    length : the number of frames in each stretch.
    **parameters : any other attributes of `Plan`.

    Returns
    -------
    Plan
    """
    return Plan(track, mode, length, **parameters)


def random_plan(
    rng: Generator, n_tracks: int, n_frames: int, modes: Sequence[int], dwell: float, **parameters: ArrayLike
) -> Plan:
    """Build a `Plan` of tracks that switch modes at random times.

    Parameters
    ----------
    rng : the source of randomness.
    n_tracks, n_frames : the number of tracks, and of frames in each.
    modes : the modes to choose from. Successive stretches never have the same one.
    dwell : the mean length of a stretch, in frames. Lengths are uniform from 0.5 to 1.5 times this.
    **parameters : any other attributes of `Plan`.

    Returns
    -------
    Plan
    """
    max_stretch_count = int(2 * n_frames / dwell) + 1 if len(modes) > 1 else 1
    dwell_times = rng.uniform(0.5, 1.5, (n_tracks, max_stretch_count)) * dwell
    stops = np.cumsum(dwell_times, axis=1).astype(int)
    stops[stops > n_frames - dwell / 4] = n_frames  # a very short last stretch is merged into the previous one
    stops[:, -1] = n_frames

    index_increments = rng.integers(1, max(2, len(modes)), stops.shape)
    index_increments[:, 0] = rng.integers(len(modes), size=n_tracks)
    mode = np.array(modes)[np.cumsum(index_increments, axis=1) % len(modes)]
    stretches = Plan(np.arange(n_tracks)[:, None], mode, np.diff(stops, prepend=0), **parameters)
    return stretches.select(stretches.length > 0)


def simulate_true_path(rng: Generator, stretches: Plan, dt: float, dims: int, substeps: int = 1) -> np.ndarray:
    """Simulate a plan's (frames, substeps, dims) positions, before any camera effect.

    All stretches are concatenated, so a track begins where the previous one ended.
    """
    step_counts = stretches.length * substeps
    first_steps = np.cumsum(step_counts) - step_counts
    steps = np.empty((dims, step_counts.sum()))
    for rows in _partition_into_batches(stretches, step_counts):
        max_step_count = step_counts[rows].max()
        paths = _simulate_batch(rng, stretches.select(rows), max_step_count, dt, dims, substeps)
        step_index = np.arange(max_step_count)
        is_needed = step_index < step_counts[rows, None]
        destinations = (first_steps[rows, None] + step_index)[is_needed]
        for axis in range(dims):
            steps[axis, destinations] = np.diff(paths[..., axis])[is_needed]
    return np.cumsum(steps, axis=1).T.reshape(-1, substeps, dims)


def _partition_into_batches(stretches: Plan, step_counts: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of stretches that share a simulator and have similar lengths."""
    length_class = np.ceil(np.log(step_counts) / np.log(BATCH_LENGTH_RATIO)).astype(int)
    key_shape = (len(Mode), len(Variant), length_class.max() + 1)
    keys = np.ravel_multi_index((stretches.mode, stretches.variant, length_class), key_shape)
    for key in np.unique(keys):
        rows = np.flatnonzero(keys == key)
        batch_count = 1 + step_counts[rows].sum() // STEPS_PER_BATCH
        yield from np.array_split(rows, min(len(rows), batch_count))


def _simulate_batch(rng: Generator, batch: Plan, n_steps: int, dt: float, dims: int, substeps: int) -> np.ndarray:
    """Simulate `n_steps` sub-steps for each of a batch's stretches, which share a mode and a variant."""
    size = (rng, len(batch), n_steps)
    substep_time = dt / substeps
    trap = (*size, batch.D, batch.radius, substep_time, dims)
    K = batch.D * dt ** (1 - batch.alpha)
    match batch.mode[0], batch.variant[0]:
        case Mode.NORMAL, _:
            return normal(*size, batch.D, substep_time, dims)
        case Mode.ANOMALOUS, Variant.WEIERSTRASS:
            return weierstrass(*size, K, batch.alpha, substep_time, dims)
        case (Mode.ANOMALOUS, _) | (Mode.DIRECTED, Variant.SUPERDIFFUSIVE):
            return fractional(*size, K, batch.alpha, substep_time, dims)
        case Mode.DIRECTED, _:
            return directed(
                *size,
                batch.D,
                batch.speed,
                substep_time,
                dims,
                turn=batch.turn * np.sqrt(substeps),  # keeps the variance of the heading per frame
                curve=batch.curve,
                paused=batch.paused,
                pause_time=batch.pause_time,
                decay=batch.decay,
                reversal_rate=batch.reversal_rate,
            )
        case Mode.CONFINED, Variant.BOX:
            return box(*trap, aspect=batch.aspect)
        case (Mode.CONFINED, Variant.SOFT_TRAP) | (Mode.IMMOBILE, Variant.FLUCTUATING):
            return soft_trap(*trap, aspect=batch.aspect, wander=batch.wander)
        case Mode.CONFINED, _:
            return confined(*trap, substeps=max(1, 4 // substeps), centred=batch.centred)
        case _:
            return immobile(len(batch), n_steps, dims)
