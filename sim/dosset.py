"""The simulations of Dosset 2016: its training set and its test tracks. Lengths are in µm, and times in s."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.camera import Recording, simulate
from diffmodes.sim.free import directed, normal
from diffmodes.sim.modes import Mode
from diffmodes.sim.switching import plan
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
    """Displace each position in a random direction by a Gaussian length of SD 2 P_n, which is √2 P_n per axis.

    Parameters
    ----------
    rng : source of randomness.
    xy : (..., 2) array, in µm.
    precision : P_n in µm; broadcastable to (...).

    Returns
    -------
    (..., 2) array, in µm.
    """
    length = 2 * np.multiply(precision, rng.standard_normal(xy.shape[:-1]))
    angle = rng.uniform(0, 2 * np.pi, xy.shape[:-1])
    return xy + np.stack([length * np.cos(angle), length * np.sin(angle)], axis=-1)


def simulate_dosset_training_set(
    rng: Generator, window: int = DOSSET_WINDOW, per_mode: int = 1000, ranges: DossetRanges | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate normal, directed and confined tracks, interleaved so that any split is balanced.

    Parameters
    ----------
    rng : source of randomness.
    window : track length in frames.
    per_mode : the number of tracks of each mode.
    ranges : of the parameters; by default the paper's.

    Returns
    -------
    tracks : (3 per_mode, window, 2) array, in µm.
    modes : (3 per_mode,) array of `Mode` values.
    """
    ranges = ranges or DossetRanges()
    step_count = window - 1
    normal_tracks = normal(rng, per_mode, step_count, DOSSET_D, DOSSET_DT)
    speeds = rng.uniform(*ranges.speed, per_mode)
    directed_tracks = directed(rng, per_mode, step_count, DOSSET_D, speeds, DOSSET_DT)
    radii = rng.uniform(*ranges.diameter, per_mode) / 2
    confined_tracks = confined(rng, per_mode, step_count, DOSSET_D, radii, DOSSET_DT, substeps=WALL_SUBSTEPS)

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
    stretches : (mode, length in frames) pairs, in order of time.
    diameter, speed : (low, high) in µm and µm/s. Each track draws one value of each.
    precision : the positioning noise P_n, in µm.
    D : the diffusion coefficient, in µm²/s.

    Returns
    -------
    Recording, in µm, at DOSSET_DT per frame.
    """
    modes, lengths = zip(*stretches)
    radii = rng.uniform(*diameter, (track_count, 1)) / 2
    speeds = rng.uniform(*speed, (track_count, 1))
    track_ids = np.arange(track_count)[:, np.newaxis]
    recording = simulate(rng, plan(track_ids, modes, lengths, D=D, radius=radii, speed=speeds), dt=DOSSET_DT)
    return recording._replace(xyz=add_dosset_noise(rng, recording.xyz, precision))
