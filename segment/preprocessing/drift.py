"""Drift: motion of the stage or the sample, which translates and rotates all tracks together.

The drift in each frame is the weighted mean of the tracks' steps, smoothed over time. The tracks are divided into
folds, and each fold's motion is predicted from the others'. That chooses the smoothing, shows whether the tracks
share any motion, and keeps a track's own motion out of what is subtracted from it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from diffmodes.features.msd_fits import divide_or_default
from diffmodes.features.runs import Runs

MIN_TRACK_COUNT = 3  # in the frames around a step: the mean motion of fewer tracks is mostly their own
SUPPORT_WIDTH = 33  # frames
MAX_FOLD_COUNT = 16
WEIGHT_BLOCK_LENGTH = 16  # steps over which a track's weight is constant
ITERATION_COUNT = 3
SIGNIFICANCE_LEVEL = 1e-3
MAX_SPEED_SPREAD = 0.15  # motion is rigid if the tracks' speeds along it differ by less than this fraction
MAX_WEAK_SHARE = 0.06  # of the mean squared step: weaker shared motion is drift unless it is shown not to be rigid
MARGIN = 2.5  # standard errors, for either to count as shown


@dataclass(frozen=True)
class Drift:
    """One file's shared motion, per tick and in the unit of the coordinates.

    Attributes
    ----------
    path : (N, dims) the displacement to subtract from each position; None if nothing is to be subtracted.
    velocity : (dims,) the mean shared displacement; None if the tracks share no clear motion.
    speed : the mean length of the shared displacements, rotation included.
    is_rigid : whether that motion counts as drift, and not as transport.
    """

    path: np.ndarray | None = None
    velocity: np.ndarray | None = None
    speed: float = 0.0
    is_rigid: bool = False


@dataclass(frozen=True)
class _Steps:
    """The steps of a file. `cells` numbers each step's pair of fold and time; `shape` has their numbers."""

    velocity: np.ndarray
    midpoint: np.ndarray
    time: np.ndarray
    cells: np.ndarray
    shape: tuple[int, int]
    stretches: Runs

    def sum_by_cell(self, values: np.ndarray) -> np.ndarray:
        """Return the (columns, folds, times) sums of the (steps, columns) `values`."""
        return np.array(
            [np.bincount(self.cells, column, np.prod(self.shape)).reshape(self.shape) for column in values.T]
        )


def estimate_drift(time: np.ndarray, xyz: np.ndarray, stretches: Runs, is_forced: bool = False) -> Drift:
    """Find the motion that the tracks share. Its `path` is given if it is rigid.

    Parameters
    ----------
    time : (N,) in ticks, counted from the same moment in all tracks.
    xyz : (N, dims) coordinates.
    stretches : the tracks, cut at long gaps.
    is_forced : give the path of the best translation, whether or not it is significant and rigid.
    """
    if np.count_nonzero(stretches.lengths > 1) < MIN_TRACK_COUNT:
        return Drift()
    ends = np.flatnonzero(stretches.index_in_run > 0)
    intervals = np.maximum(time[ends] - time[ends - 1], 1)
    steps = _collect_steps(time, xyz, stretches, ends, intervals)
    shared = np.zeros_like(steps.velocity)
    for _ in range(ITERATION_COUNT):
        weights = _compute_weights(steps, steps.velocity - shared)
        shared = _fit_rigid_motion(steps, weights, is_forced)
        if not shared.any():
            return Drift()
    is_rigid = _is_rigid(steps, weights, shared)
    velocity = shared.mean(axis=0)
    speed = float(np.linalg.norm(shared, axis=1).mean())
    if not (is_rigid or is_forced):
        return Drift(None, velocity, speed)

    increments = np.zeros_like(xyz)
    increments[ends] = shared * intervals[:, None]
    path = np.cumsum(increments, axis=0)
    # A track that begins later starts from the mean drift so far, so that all tracks stay in one frame of reference.
    mean_path = np.cumsum([np.bincount(steps.time, axis) / np.bincount(steps.time) for axis in shared.T], axis=1).T
    first_times = np.searchsorted(np.unique(np.rint(time[ends])), np.rint(time[stretches.starts]), side="right")
    offsets = np.pad(mean_path, ((1, 0), (0, 0)))[first_times] - path[stretches.starts]
    return Drift(path + stretches.repeat(offsets), velocity, speed, is_rigid)


def _collect_steps(
    time: np.ndarray, xyz: np.ndarray, stretches: Runs, ends: np.ndarray, intervals: np.ndarray
) -> _Steps:
    """Return the steps into the rows `ends`. Times without any step are left out."""
    velocity = (xyz[ends] - xyz[ends - 1]) / intervals[:, None]
    moving = Runs(stretches.lengths[stretches.lengths > 1] - 1)
    times, time_index = np.unique(np.rint(time[ends]), return_inverse=True)
    # Tracks that are recorded together go into different folds, whatever their order in the file.
    ranks = np.argsort(np.lexsort((moving.mean(_square(velocity)).astype(np.float32), time_index[moving.starts])))
    fold_count = min(len(moving), MAX_FOLD_COUNT)
    cells = moving.repeat(ranks % fold_count) * len(times) + time_index
    return _Steps(velocity, (xyz[ends] + xyz[ends - 1]) / 2, time_index, cells, (fold_count, len(times)), moving)


def _compute_weights(steps: _Steps, residual: np.ndarray) -> np.ndarray:
    """Weight each step by the inverse mobility of its track at that time: immobile spots are the best fiducials.

    The mobility includes the net displacement, so a track that is being transported gets little weight.
    """
    blocks = Runs.from_starts(steps.stretches.index_in_run % WEIGHT_BLOCK_LENGTH == 0)
    mobility = (blocks.sum(_square(residual)) + _square(blocks.sum(residual))) / blocks.lengths
    regulariser = 0.01 + 2 / blocks.lengths**2  # a few steps can be short by chance
    return blocks.repeat(1 / (mobility / (np.median(mobility) + 1e-9 * mobility.mean() + 1e-300) + regulariser))


def _fit_rigid_motion(steps: _Steps, weights: np.ndarray, is_forced: bool) -> np.ndarray:
    """Return each step's shared velocity: a translation, and then a rotation in each plane (Eq P1)."""
    weights = weights[:, None]
    total_weights = steps.sum_by_cell(weights)
    shared = _fit_coefficients(steps, steps.sum_by_cell(weights * steps.velocity), total_weights, is_forced)
    centres = steps.sum_by_cell(weights * steps.midpoint).sum(axis=1) / total_weights.sum(axis=1)
    levers = steps.midpoint - centres.T[steps.time]
    for first, second in combinations(range(levers.shape[1]), 2):
        direction = np.zeros_like(levers)
        direction[:, first] = -levers[:, second]
        direction[:, second] = levers[:, first]
        torques = np.einsum("ij,ij->i", direction, steps.velocity - shared)[:, None]
        inertia = steps.sum_by_cell(weights * _square(direction)[:, None])
        shared += direction * _fit_coefficients(steps, steps.sum_by_cell(weights * torques), inertia, False)
    return shared


def _fit_coefficients(steps: _Steps, sums: np.ndarray, weights: np.ndarray, is_forced: bool) -> np.ndarray:
    """Return the (steps, columns) weighted mean around each step's time, or 0 unless the folds agree on it.

    `sums` and `weights` are (columns, folds, times) and (1, folds, times) arrays.
    """
    fold_count, time_count = steps.shape
    is_supported = np.count_nonzero(_smooth(weights[0] > 0, SUPPORT_WIDTH), axis=0) >= MIN_TRACK_COUNT
    best_gain = -np.inf
    for width in [*(3 ** np.arange(np.log(time_count) / np.log(3), dtype=int)), 20 * time_count + 1]:
        own_sums, own_weights = (_smooth(_smooth(each, width), width) for each in (sums, weights))
        all_sums, all_weights = (each.sum(axis=1, keepdims=True) for each in (own_sums, own_weights))
        other_weights = (all_weights - own_weights) * (own_weights < (1 - 1e-6) * all_weights)
        predicted = divide_or_default(all_sums - own_sums, other_weights) * is_supported
        gain = np.sum(predicted * (2 * sums - weights * predicted))  # the fall of the weighted squared error
        if gain > best_gain:
            best_gain = gain
            best = predicted, divide_or_default(own_sums, own_weights), divide_or_default(all_sums, all_weights)
    predicted, own_means, means = best

    # The F-test of an analysis of variance, as if the whole recording were one observation of each fold (Eq P2).
    unexplained = np.sum(weights * (own_means - predicted) ** 2) / (np.sum(weights * own_means**2) + 1e-300)
    effective_count = max(np.sum(weights) ** 2 / (np.sum(weights.sum(axis=2) ** 2) + 1e-300), 1)
    p_value = min(unexplained * (1 - 1 / effective_count) ** 2, 1) ** ((effective_count - 1) * len(sums) / 2)
    if not is_forced and (best_gain <= 0 or p_value > SIGNIFICANCE_LEVEL):
        return np.zeros((len(steps.cells), len(sums)))
    # The mean of all folds would remove a part of a track's own motion, and that of the others would add as much.
    return ((means * is_supported + predicted) / 2).reshape(len(sums), -1).T[steps.cells]


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    """Return the moving sum over an odd `width` along the last axis."""
    totals = np.cumulative_sum(values, axis=-1, include_initial=True)
    times = np.arange(values.shape[-1])
    return totals.take(times + width // 2 + 1, axis=-1, mode="clip") - totals.take(
        times - width // 2, axis=-1, mode="clip"
    )


def _is_rigid(steps: _Steps, weights: np.ndarray, shared: np.ndarray) -> bool:
    """Test whether the tracks follow the shared motion equally fast.

    Their own motion scatters them as much across it as along it. Speeds that differ add to the scatter along it.
    """
    stretches = steps.stretches
    across = np.zeros_like(shared)
    across[:, :2] = shared[:, 1::-1] * [-1, 1]
    across[:, 0] += np.copysign(np.linalg.norm(shared, axis=1) - np.linalg.norm(across, axis=1), across[:, 0])
    residual = (steps.velocity - shared) * weights[:, None]
    power = stretches.sum(weights * _square(shared))
    gains = [
        divide_or_default(stretches.sum(np.einsum("ij,ij->i", residual, each)), power) for each in (shared, across)
    ]
    track_weights = power / power.sum()
    excess = gains[0] ** 2 - gains[1] ** 2
    speed_variance = track_weights @ excess
    error = np.linalg.norm(track_weights * (gains[0] ** 2 + gains[1] ** 2)) / np.sqrt(2)
    is_weak = power.sum() < MAX_WEAK_SHARE * weights @ _square(steps.velocity)
    return bool(speed_variance + (-MARGIN if is_weak else MARGIN) * error < MAX_SPEED_SPREAD**2)


def _square(vectors: np.ndarray) -> np.ndarray:
    """Return the squared length of each row."""
    return np.einsum("ij,ij->i", vectors, vectors)
