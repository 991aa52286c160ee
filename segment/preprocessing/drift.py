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

MIN_TRACK_COUNT = 3  # both before and after a step: the mean motion of fewer tracks is mostly their own
SUPPORT_WIDTH = 32  # frames on each side in which those tracks are counted
MAX_FOLD_COUNT = 16  # groups of tracks, each of which is predicted from the others
# The steps over which a track's weight is constant, in each iteration. At first the drift is unknown, and in short
# blocks a jump of the stage would pass for the tracks' own mobility.
WEIGHT_BLOCK_LENGTHS = (128, 16, 16)
MAX_DIFFUSIVE_RATIO = 3.0  # of a squared net displacement to the sum of its squared steps, for 95 % of free walks
SIGNIFICANCE_LEVEL = 1e-3  # of shared motion, so that clean files are rarely corrected
MAX_SPEED_SPREAD = 0.15  # motion is rigid if the tracks' speeds along it differ by less than this fraction
MAX_WEAK_SHARE = 0.06  # of the mean squared step: weaker shared motion is drift unless it is shown not to be rigid
MARGIN = 2.33  # standard errors for either to count as shown: a one-sided level of 1 %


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
    """The steps of a file. Vectors are (dims, steps) arrays.

    `time` is an index into the sorted times that have a step. `cells` is a flat index into a (folds, times) table of
    the given `shape`.
    """

    velocity: np.ndarray
    midpoint: np.ndarray
    time: np.ndarray
    cells: np.ndarray
    shape: tuple[int, int]
    stretches: Runs

    def sum_by_cell(self, values: np.ndarray) -> np.ndarray:
        """Return the (..., folds, times) sums of the (..., steps) `values`."""
        sums = [np.bincount(self.cells, row, np.prod(self.shape)) for row in np.atleast_2d(values)]
        return np.reshape(sums, values.shape[:-1] + self.shape)

    def average_by_time(self, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the (dims, times) weighted means of `vectors`."""
        return np.array([np.bincount(self.time, weights * row) for row in vectors]) / np.bincount(self.time, weights)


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
    times, time_index = np.unique(np.rint(time[ends]), return_inverse=True)
    steps = _collect_steps(xyz, stretches, ends, intervals, time_index)
    shared = np.zeros_like(steps.velocity)
    for block_length in WEIGHT_BLOCK_LENGTHS:
        weights = _compute_weights(steps, steps.velocity - shared, block_length)
        shared = _fit_rotation(steps, weights)  # Eq P1
        shared += _fit_coefficients(steps, weights * (steps.velocity - shared), weights, is_forced)
        if not shared.any():
            return Drift()
    is_rigid = _is_rigid(steps, shared)
    velocity = shared.mean(axis=1)
    speed = float(np.sqrt(_square(shared)).mean())
    if not (is_rigid or is_forced):
        return Drift(None, velocity, speed)

    increments = np.zeros_like(xyz)
    increments[ends] = (shared * intervals).T
    path = np.cumsum(increments, axis=0)
    # A track that begins later starts from the mean drift so far, so that all tracks stay in one frame of reference.
    mean_path = np.cumulative_sum(steps.average_by_time(shared, weights).T, axis=0, include_initial=True)
    first_times = np.searchsorted(times, np.rint(time[stretches.starts]), side="right")
    offsets = mean_path[first_times] - path[stretches.starts]
    return Drift(path + stretches.repeat(offsets), velocity, speed, is_rigid)


def _collect_steps(
    xyz: np.ndarray, stretches: Runs, ends: np.ndarray, intervals: np.ndarray, time_index: np.ndarray
) -> _Steps:
    """Return the steps into the rows `ends`."""
    before, after = (xyz.T.take(rows, axis=1) for rows in (ends - 1, ends))
    velocity = (after - before) / intervals
    moving = Runs(stretches.lengths[stretches.lengths > 1] - 1)
    # Tracks that are recorded together go into different folds, whatever their order in the file.
    order = np.lexsort((moving.mean(_square(velocity)).astype(np.float32), time_index[moving.starts]))
    fold_count = min(len(moving), MAX_FOLD_COUNT)
    time_count = time_index.max() + 1
    cells = moving.repeat(np.argsort(order) % fold_count) * time_count + time_index
    return _Steps(velocity, (before + after) / 2, time_index, cells, (fold_count, time_count), moving)


def _compute_weights(steps: _Steps, residual: np.ndarray, block_length: int, transport_power: int = 1) -> np.ndarray:
    """Weight each step by the inverse mobility of its track at that time: immobile spots are the best fiducials.

    A net displacement that diffusion does not explain counts as mobility, so transported tracks get little weight.
    """
    blocks = Runs.from_starts(steps.stretches.index_in_run % block_length == 0)
    step_squares = blocks.sum(_square(residual))
    net_squares = _square(blocks.sum(residual.T).T)
    transport = np.maximum(divide_or_default(net_squares, MAX_DIFFUSIVE_RATIO * step_squares), 1)
    mobility = step_squares / blocks.lengths * transport**transport_power
    typical_mobility = np.median(mobility) or mobility.mean() or 1
    regulariser = 0.01 + 2 / blocks.lengths**2  # a few steps can be short by chance
    return blocks.repeat(1 / (mobility / typical_mobility + regulariser))


def _fit_rotation(steps: _Steps, weights: np.ndarray) -> np.ndarray:
    """Return each step's velocity from the rotations in the planes of the axes."""
    # Relative to the mean of each frame, positions and velocities are free of any translation.
    levers = steps.midpoint - steps.average_by_time(steps.midpoint, weights).take(steps.time, axis=1)
    velocity = steps.velocity - steps.average_by_time(steps.velocity, weights).take(steps.time, axis=1)
    offsets = steps.midpoint - steps.midpoint.mean(axis=1, keepdims=True)
    shared = np.zeros_like(velocity)
    for x, y in combinations(range(len(levers)), 2):
        momenta = levers[x] * (velocity[y] - shared[y]) - levers[y] * (velocity[x] - shared[x])
        inertia = levers[x] ** 2 + levers[y] ** 2
        (angular_velocity,) = _fit_coefficients(steps, weights * momenta[None], weights * inertia, False)
        shared[x] -= angular_velocity * offsets[y]
        shared[y] += angular_velocity * offsets[x]
    return shared


def _fit_coefficients(steps: _Steps, values: np.ndarray, weights: np.ndarray, is_forced: bool) -> np.ndarray:
    """Return sum(values) / sum(weights) around each step's time, or 0 unless the folds agree on it."""
    sums, weights = steps.sum_by_cell(values), steps.sum_by_cell(weights)
    width, p_value = _choose_width(sums, weights)
    if p_value > SIGNIFICANCE_LEVEL and not is_forced:
        return np.zeros_like(values)
    is_present = weights > 0
    counts_before = np.count_nonzero(_sum_window(is_present, SUPPORT_WIDTH, 0), axis=0)
    counts_after = np.count_nonzero(_sum_window(is_present, 0, SUPPORT_WIDTH), axis=0)
    is_supported = np.minimum(counts_before, counts_after) >= MIN_TRACK_COUNT
    for _ in range(2):  # two moving sums make a triangular kernel
        sums, weights = (_sum_window(each, width // 2, width // 2) for each in (sums, weights))
    # The mean of all folds would remove a part of a track's own motion, and that of the others would add as much.
    means = divide_or_default(sums.sum(axis=1, keepdims=True), weights.sum(axis=0))
    coefficients = (means + _average_other_folds(sums, weights)) / 2 * is_supported
    return coefficients.reshape(len(values), -1).take(steps.cells, axis=1)


def _choose_width(sums: np.ndarray, weights: np.ndarray) -> tuple[int, float]:
    """Return the width of the time bins in which the folds predict each other best, and the least p-value."""
    best_gain, best_width, p_value = 0.0, weights.shape[1], 1.0
    for level in range((weights.shape[1] - 1).bit_length() + 1):
        predicted = _average_other_folds(sums, weights)
        gain = np.sum(predicted * (2 * sums - weights * predicted))  # the fall of the weighted squared error
        if gain > best_gain:
            best_gain, best_width = gain, 2**level
        if gain > 0:
            p_value = min(p_value, _test_agreement(sums, weights, gain))
        sums, weights = (np.add.reduceat(each, np.arange(0, each.shape[-1], 2), axis=-1) for each in (sums, weights))
    return best_width, p_value


def _test_agreement(sums: np.ndarray, weights: np.ndarray, gain: float) -> float:
    """Return the p-value of an analysis of variance between the folds (Eq P2).

    The whole recording counts as one observation of each fold, because a transported track never forgets its heading.
    """
    fold_count = weights.sum() ** 2 / np.sum(weights.sum(axis=1) ** 2)  # the effective number
    unexplained = max(1 - gain / np.sum(divide_or_default(sums**2, weights)), 0)
    return float((unexplained * (1 - 1 / fold_count) ** 2) ** ((fold_count - 1) * len(sums) / 2))


def _average_other_folds(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return, for each fold and time, the weighted mean of the other folds; 0 if they have no step then."""
    total_weights = weights.sum(axis=0)
    other_weights = (total_weights - weights) * (weights < (1 - 1e-6) * total_weights)  # less is a rounding error
    return divide_or_default(sums.sum(axis=1, keepdims=True) - sums, other_weights)


def _sum_window(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """Return the moving sum along the last axis, from `before` elements earlier to `after` elements later."""
    totals = np.cumulative_sum(values, axis=-1, include_initial=True)
    times = np.arange(values.shape[-1])
    return totals.take(times + after + 1, axis=-1, mode="clip") - totals.take(times - before, axis=-1, mode="clip")


def _is_rigid(steps: _Steps, shared: np.ndarray) -> bool:
    """Test whether the tracks follow the shared motion equally fast.

    Their own motion scatters them as much across it as along it. Speeds that differ add to the scatter along it.
    """
    stretches = steps.stretches
    residual = steps.velocity - shared
    # With the drift removed, what still moves steadily is transported, and says little about the others.
    weights = _compute_weights(steps, residual, WEIGHT_BLOCK_LENGTHS[-1], transport_power=2)
    heading = np.arctan2(shared[1], shared[0])
    along = np.sum(residual * shared, axis=0)
    across = (residual[1] * np.cos(heading) - residual[0] * np.sin(heading)) * np.sqrt(_square(shared))
    power = stretches.sum(weights * _square(shared))
    track_weights = power / power.sum()
    # The variances of the tracks' deviations from the shared motion, as fractions of it.
    along_variance, own_variance = (
        track_weights @ divide_or_default(stretches.sum(weights * each), power) ** 2 for each in (along, across)
    )
    max_variance = own_variance + MAX_SPEED_SPREAD**2
    ratio = max(along_variance / max_variance, 1e-12)
    degrees_of_freedom = (1 / np.sum(track_weights**2) - 1) / (1 + (own_variance / max_variance) ** 2)
    is_significant = degrees_of_freedom * (ratio - 1 - np.log(ratio)) > MARGIN**2  # twice the log-likelihood ratio
    if is_significant:
        return bool(ratio < 1)
    # Transport can only account for the part of the shared motion that is steady within each track.
    steady = stretches.repeat(stretches.mean(shared.T)).T
    return bool(weights @ _square(steady) < MAX_WEAK_SHARE * weights @ _square(steps.velocity))


def _square(vectors: np.ndarray) -> np.ndarray:
    """Return the squared length of each column."""
    return np.einsum("ij,ij->j", vectors, vectors)
