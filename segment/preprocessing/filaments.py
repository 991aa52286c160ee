"""Diffusion along filaments, to which no isotropic model applies."""

import numpy as np

from diffmodes.features.runs import Runs

LAG = 4  # steps: long enough for the motion to exceed the noise
MIN_TRACK_LENGTH = 40  # positions
MAX_TRACK_COUNT = 200  # that are examined
MAX_ASPECT_RATIO = 0.3  # of the motion across a track's axis to that along it. A free particle's is about 0.8.
GROWTH_RANGE = (2.0, 6.0)  # of the MSD from one step to LAG: 1 in a trap, 4 for diffusion and 16 for transport


def is_along_filaments(xyz: np.ndarray, stretches: Runs) -> bool:
    """Return whether most of the longer tracks diffuse along one axis each."""
    long_stretches = np.flatnonzero(stretches.lengths >= MIN_TRACK_LENGTH)
    examined = long_stretches[:: 1 + len(long_stretches) // MAX_TRACK_COUNT]
    votes = [_diffuses_along_axis(xyz[stretches.starts[index] : stretches.stops[index]]) for index in examined]
    return 2 * stretches.lengths[long_stretches].sum() > len(xyz) and 2 * sum(votes) > len(votes)


def _diffuses_along_axis(xyz: np.ndarray) -> bool:
    """Test one track. Second differences and their medians ignore transport, also if it pauses or reverses."""
    displacements = xyz[LAG:] - xyz[:-LAG]
    bends = displacements[LAG:] - displacements[:-LAG]
    _, axes = np.linalg.eigh(bends.T @ bends)
    *_, across, along = np.sort(np.abs(bends @ axes), axis=0)[len(bends) // 2]
    step_msd = np.mean(np.diff(xyz, axis=0) ** 2)
    low, high = step_msd * np.array(GROWTH_RANGE)
    return across < MAX_ASPECT_RATIO * along and low < np.mean(displacements**2) < high
