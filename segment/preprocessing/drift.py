"""Decide whether to subtract the motion that a file's tracks share.

Motion that moves all tracks rigidly belongs to the sample or the stage, not to the particles.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.gaps import MAX_INTERPOLATED_GAP
from diffmodes.features.runs import Runs
from diffmodes.segment.errors import InputError
from diffmodes.segment.preprocessing.shared_motion import estimate_shared_motion

MIN_TRACKS_PER_FRAME = 3  # the mean step of fewer tracks is mostly their own motion
STEPS_PER_MEAN = 100  # successive frames are averaged until each mean has about this many steps


@dataclass(frozen=True)
class Drift:
    """What was found of one file's shared motion. Lengths are in the unit of the coordinates.

    Attributes
    ----------
    path : (N, dims) the displacement to subtract from each position; None if nothing is to be subtracted.
    velocity : (dims,) the mean shared displacement per frame; None if the tracks share no clear motion.
    is_rigid : whether that motion moves all tracks alike.
    """

    path: np.ndarray | None = None
    velocity: np.ndarray | None = None
    is_rigid: bool = False

    @property
    def extent(self) -> float | None:
        """The diagonal of the bounding box of `path`; None if nothing is subtracted."""
        return None if self.path is None else float(np.linalg.norm(np.ptp(self.path, axis=0)))


def estimate_drift(
    frame: np.ndarray, xyz: np.ndarray, tracks: Runs, remove_drift: bool = False, keep_drift: bool = False
) -> Drift:
    """Find the drift of one file. By default it is subtracted if it is both clear and rigid.

    Parameters
    ----------
    frame : (N,) frame numbers, strictly increasing within each track.
    xyz : (N, dims) coordinates, in any length unit.
    tracks : the partition of the positions into tracks.
    remove_drift : subtract the tracks' mean step in each frame, whether or not it is clear and rigid.
    keep_drift : subtract nothing.

    Returns
    -------
    Drift
    """
    path = estimate_drift_path(frame, xyz, tracks) if remove_drift else None
    motion = estimate_shared_motion(frame, xyz, tracks)
    if motion is None:
        return Drift(path)
    if motion.is_rigid and not (remove_drift or keep_drift):
        path = motion.path
    return Drift(path, motion.velocity, motion.is_rigid)


def estimate_drift_path(frame: np.ndarray, xyz: np.ndarray, tracks: Runs) -> np.ndarray:
    """Return the cumulative sum of all tracks' mean step, without any test of significance.

    Parameters
    ----------
    frame, xyz, tracks : see `estimate_drift`.

    Returns
    -------
    (N, dims) displacement at each position's frame, in the unit of `xyz`.
    """
    step_ends = np.flatnonzero((np.diff(frame, prepend=0) == 1) & (tracks.index_in_run > 0))
    steps = xyz[step_ends] - xyz[step_ends - 1]
    step_frames, frame_index, counts = np.unique(frame[step_ends], return_inverse=True, return_counts=True)
    is_populated = counts >= MIN_TRACKS_PER_FRAME
    if not is_populated.any():
        raise InputError(f"`remove_drift` needs frames with at least {MIN_TRACKS_PER_FRAME} tracks, and there are none")
    counts = counts[is_populated]
    half_width = int(STEPS_PER_MEAN / np.median(counts) / 2)
    window_counts = _compute_moving_sum(counts, half_width)

    # A frame with too few tracks takes its velocity from the frames around it.
    all_frames, position_index = np.unique(frame, return_inverse=True)
    velocity = np.empty((len(all_frames), xyz.shape[1]))
    for axis, axis_steps in enumerate(steps.T):
        sums = np.bincount(frame_index, axis_steps)[is_populated]
        mean_steps = _compute_moving_sum(sums, half_width) / window_counts
        velocity[:, axis] = np.interp(all_frames, step_frames[is_populated], mean_steps)
    elapsed = np.diff(all_frames, prepend=all_frames[0])
    elapsed[elapsed > MAX_INTERPOLATED_GAP + 1] = 0  # no segment spans such a gap
    return np.cumsum(velocity * elapsed[:, None], axis=0)[position_index]


def _compute_moving_sum(values: np.ndarray, half_width: int) -> np.ndarray:
    """Return the sum of the values within `half_width` of each one."""
    prefix_sums = np.append(0, np.cumsum(values))
    index = np.arange(len(values))
    starts = np.maximum(index - half_width, 0)
    stops = np.minimum(index + half_width + 1, len(values))
    return prefix_sums[stops] - prefix_sums[starts]
