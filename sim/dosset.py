"""The simulations of Dosset 2016: its training set and its test tracks. Lengths are in µm, and times in s."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import directed, normal
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording
from diffmodes.sim.traps import confined

type Bounds = tuple[float, float]

DOSSET_D = 0.25  # µm²/s (Dosset, Methods)
DOSSET_DT = 0.1  # s (Dosset, Methods)
DOSSET_WINDOW = 31  # frames (Dosset, "Training procedure")
TEST_DIAMETERS = (0.5, 1.2)  # µm (Dosset Figs S1 and S2)
TEST_SPEEDS = (1.0, 3.0)  # µm/s (Dosset Figs S1 and S2)
WALL_SUBSTEPS = 20  # per frame, because the smallest disc is about as wide as one step is long


@dataclass(frozen=True)
class DossetRanges:
    """The uniform ranges of the training set, at DOSSET_D and DOSSET_DT. Eq 7–8 convert them to any other D.

    Attributes
    ----------
    diameter : (low, high) of the confining disc, in µm.
    speed : (low, high) of directed motion, in µm/s.
    noise : (low, high) of the positioning noise P_n, in µm; see `add_dosset_noise`.
    """

    diameter: Bounds = (0.25, 2.0)
    speed: Bounds = (0.5, 1.5)
    noise: Bounds = (0.0, 0.0)


def add_dosset_noise(rng: Generator, xy: np.ndarray, precision: ArrayLike) -> np.ndarray:
    """Displace (..., 2) positions in a random direction by a Gaussian length of SD 2 P_n, which is √2 P_n per axis."""
    length = 2 * np.multiply(precision, rng.standard_normal(xy.shape[:-1]))
    angle = rng.uniform(0, 2 * np.pi, xy.shape[:-1])
    return xy + np.stack([length * np.cos(angle), length * np.sin(angle)], axis=-1)


def simulate_dosset_paths(
    rng: Generator, mode: int, track_count: int, step_count: int, size: ArrayLike = 0, D: float = DOSSET_D
) -> np.ndarray:
    """Simulate (track_count, step_count + 1, 2) positions of one mode, without noise.

    `size` is the speed V if directed, and the diameter L if confined: one number, or one per track.
    """
    if mode == Mode.DIRECTED:
        return directed(rng, track_count, step_count, D, size, DOSSET_DT)
    if mode == Mode.CONFINED:
        return confined(rng, track_count, step_count, D, np.divide(size, 2), DOSSET_DT, substeps=WALL_SUBSTEPS)
    return normal(rng, track_count, step_count, D, DOSSET_DT)


def simulate_dosset_training_set(
    rng: Generator, window: int = DOSSET_WINDOW, per_mode: int = 1000, ranges: DossetRanges | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return (3 per_mode, window, 2) tracks and their modes, interleaved so that any split is balanced."""
    ranges = ranges or DossetRanges()
    normal_tracks = simulate_dosset_paths(rng, Mode.NORMAL, per_mode, window - 1)
    speeds = rng.uniform(*ranges.speed, per_mode)
    directed_tracks = simulate_dosset_paths(rng, Mode.DIRECTED, per_mode, window - 1, speeds)
    diameters = rng.uniform(*ranges.diameter, per_mode)
    confined_tracks = simulate_dosset_paths(rng, Mode.CONFINED, per_mode, window - 1, diameters)

    tracks = np.stack([normal_tracks, directed_tracks, confined_tracks], axis=1).reshape(-1, window, 2)
    modes = np.tile([Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED], per_mode)
    precisions = rng.uniform(*ranges.noise, (len(tracks), 1))
    return add_dosset_noise(rng, tracks, precisions), modes


def simulate_dosset_tracks(
    rng: Generator,
    track_count: int,
    stretches: Sequence[tuple[int, int]],
    diameter: Bounds = TEST_DIAMETERS,
    speed: Bounds = TEST_SPEEDS,
    precision: float = 0.0,
    D: float = DOSSET_D,
) -> Recording:
    """Simulate tracks that all pass through the same sequence of modes, as in Dosset Figs 4, S1 and S2.

    Parameters
    ----------
    rng : source of randomness.
    track_count : the number of tracks.
    stretches : (mode, length in frames) pairs, in order of time. The modes are normal, directed and confined.
    diameter, speed : (low, high) in µm and µm/s. Each track draws one value of each.
    precision : the positioning noise P_n, in µm.
    D : the diffusion coefficient, in µm²/s.

    Returns
    -------
    Recording, in µm, at DOSSET_DT per frame.
    """
    diameters = rng.uniform(*diameter, track_count)
    speeds = rng.uniform(*speed, track_count)
    steps = []
    for mode, length in stretches:
        size = diameters if mode == Mode.CONFINED else speeds
        steps.append(np.diff(simulate_dosset_paths(rng, mode, track_count, length, size, D), axis=1))
    paths = np.cumsum(np.concatenate(steps, axis=1), axis=1)
    xy = add_dosset_noise(rng, paths - paths[:, :1], precision)

    modes, lengths = zip(*stretches)
    track, frame = np.indices(xy.shape[:2]).reshape(2, -1)
    return Recording(track, frame, xy.reshape(-1, 2), np.repeat(modes, lengths)[frame])
