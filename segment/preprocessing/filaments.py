"""Diffusion along filaments, to which no isotropic model applies.

On a line, successive displacements are parallel or antiparallel. Diffusion makes both equally often, whereas
transport mostly continues and a trap mostly turns back.
"""

import numpy as np

from diffmodes.features.runs import Runs

LAG = 3  # steps per displacement: enough for the motion to exceed the noise, and fewer than a motor's run
MIN_ALIGNMENT = 0.35  # the mean cos 2θ of the turning angles: 0 in a plane, and 1 on a line without noise
MIN_POSITION_COUNT = 200  # fewer can be aligned by chance


def is_along_filaments(xyz: np.ndarray, stretches: Runs) -> bool:
    """Return whether most positions are in tracks that diffuse along a line. Such a line is also one in x and y."""
    if len(xyz) < MIN_POSITION_COUNT:
        return False
    points = xyz[:, 0] + 1j * xyz[:, 1]
    displacements = points - np.roll(points, LAG)
    turns = displacements * np.roll(displacements, LAG).conj()  # the angle is θ; long displacements weigh more
    turns[stretches.index_in_run < 2 * LAG] = 0
    weights = np.abs(turns) + np.finfo(float).tiny
    alignment = stretches.sum((turns**2).real / weights) / stretches.sum(weights)
    persistence = stretches.sum(turns.real) / stretches.sum(weights)  # the mean cos θ
    is_diffusing_on_line = (alignment > MIN_ALIGNMENT) & (np.abs(persistence) < alignment / 2)
    return bool(2 * stretches.lengths[is_diffusing_on_line].sum() > len(xyz))
