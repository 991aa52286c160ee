"""Simulated tracks with their true modes, and plain localisation noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator


class Recording(NamedTuple):
    """Labelled tracks, one row per position, in order of track and frame.

    Attributes
    ----------
    track : (N,) track indices, from 0.
    frame : (N,) frame numbers, from 0 in each track.
    xyz : (N, dims) coordinates.
    mode : (N,) the true `Mode` of the step into each position.
    """

    track: np.ndarray
    frame: np.ndarray
    xyz: np.ndarray
    mode: np.ndarray


def add_noise(rng: Generator, paths: np.ndarray, noise: ArrayLike) -> np.ndarray:
    """Add independent Gaussian localisation errors.

    Parameters
    ----------
    rng : the source of randomness.
    paths : (n_tracks, N, dims) positions.
    noise : scalar or (n_tracks,) standard deviation per axis, in the unit of `paths`.

    Returns
    -------
    (n_tracks, N, dims) positions.
    """
    return paths + rng.standard_normal(paths.shape) * np.reshape(noise, (-1, 1, 1))
