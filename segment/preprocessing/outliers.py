"""The tracker's errors: wrong links and wrong centres, and the search radius at which it ends a track.

A real fast state or hop lasts for a few steps, so it separates several successive positions from each other. A wrong
link or centre does not. A step is therefore compared with the fastest motion that is sustained.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs

WINDOW_LENGTH = 4  # positions. A window's separation is the least squared distance between any two of them.
TAIL_SHARE = 0.02  # of the windows: those with the largest separation describe the fastest motion
MIN_TAIL_COUNT = 25
TAIL_FACTOR = 5.5  # a free particle's mean squared step, over the median excess of that tail
LOCAL_FACTOR = 1.5  # the same, over the largest separation of the windows within LOCAL_RADIUS
LOCAL_RADIUS = 4
FALSE_DISCOVERY_RATE = 0.005
EDGE_RANKS = (10, 100)  # of the longest steps, between which an exponential tail falls as far as above the first
MAX_EDGE_RATIO = 0.25  # of the upper of those two ranges to the lower; a smooth tail gives less once in 1,000


@dataclass(frozen=True)
class ImpossibleSteps:
    """(positions,) masks.

    Attributes
    ----------
    is_impossible : the step into this position is impossible.
    is_outlier : the step out of it is too, so the position itself is wrong.
    is_jump : the track continues here far from its last position that is no outlier, perhaps on another particle.
    """

    is_impossible: np.ndarray
    is_outlier: np.ndarray
    is_jump: np.ndarray


def find_impossible_steps(time: np.ndarray, xyz: np.ndarray, stretches: Runs) -> ImpossibleSteps:
    """Flag the steps that are too long for any sustained motion (Eq P3). `time` is in ticks."""
    is_impossible = np.zeros(len(time), dtype=bool)
    rows = np.arange(len(time))
    if np.count_nonzero(stretches.index_in_run >= WINDOW_LENGTH - 1) < MIN_TAIL_COUNT:
        return ImpossibleSteps(is_impossible, is_impossible, is_impossible)
    xyz = _equalize_axes(xyz, stretches)
    sizes = _compute_squared_distances(time, xyz, rows - 1) * (stretches.index_in_run > 0)
    separations = _compute_separations(time, xyz, stretches)
    threshold, scale = _fit_tail(separations[stretches.index_in_run >= WINDOW_LENGTH - 1])
    scale = max(scale, np.median(sizes[sizes > 0]) if sizes.any() else 1)  # rounded coordinates have no separation

    # A motion that is too rare to be in the tail still explains the steps near it.
    candidates = np.flatnonzero(sizes > threshold - scale * np.log(FALSE_DISCOVERY_RATE))
    nearby_rows = candidates[:, None] + np.arange(1 - LOCAL_RADIUS, 2 + LOCAL_RADIUS)
    is_same_stretch = stretches.run_index.take(nearby_rows, mode="clip") == stretches.run_index[candidates, None]
    local_separations = np.max(separations.take(nearby_rows, mode="clip") * is_same_stretch, axis=1, initial=0)
    log_p_values = -(sizes[candidates] - threshold) / np.maximum(scale, LOCAL_FACTOR * local_separations)

    # Benjamini and Hochberg's procedure: the more steps are wrong, the less extreme each must be.
    order = np.argsort(log_p_values)
    limits = np.log(FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1) / np.count_nonzero(sizes))
    rejected_count = np.flatnonzero(log_p_values[order] <= limits).max(initial=-1) + 1
    is_impossible[candidates[order[:rejected_count]]] = True

    is_outlier = is_impossible & np.roll(is_impossible, -1)
    previous_rows = np.maximum.accumulate(np.where(is_outlier, 0, rows))[rows - 1]
    is_far = _compute_squared_distances(time, xyz, previous_rows) > threshold - scale * np.log(FALSE_DISCOVERY_RATE)
    return ImpossibleSteps(is_impossible, is_outlier, is_impossible & ~is_outlier & is_far)


def _equalize_axes(xyz: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return the coordinates with z shrunk to the steps of x and y, if its noise is larger."""
    if xyz.shape[1] == 2:
        return xyz
    mean_steps = np.abs(stretches.diff(xyz)).mean(axis=0)
    return xyz * [1, 1, min(mean_steps[:2].mean() / mean_steps[2], 1) if mean_steps[2] else 1]


def _compute_squared_distances(time: np.ndarray, xyz: np.ndarray, earlier_rows: np.ndarray) -> np.ndarray:
    """Return each position's squared distance from the one at `earlier_rows`, per tick between them."""
    differences = xyz - xyz.take(earlier_rows, axis=0, mode="clip")
    return np.einsum("ij,ij->i", differences, differences) / np.maximum(time - time.take(earlier_rows, mode="clip"), 1)


def _compute_separations(time: np.ndarray, xyz: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return the separation of the window that ends at each position; 0 if there is none."""
    separations = np.full(len(time), np.inf)
    for lag in range(1, WINDOW_LENGTH):
        distances = lag * _compute_squared_distances(time, xyz, np.arange(len(time)) - lag)
        for shift in range(WINDOW_LENGTH - lag):
            np.minimum(separations[shift:], distances[: len(time) - shift], out=separations[shift:])
    return separations * (stretches.index_in_run >= WINDOW_LENGTH - 1)


def _fit_tail(separations: np.ndarray) -> tuple[float, float]:
    """Return where the exponential tail of the fastest motion's squared steps begins, and its scale."""
    tail_count = max(int(TAIL_SHARE * len(separations)), MIN_TAIL_COUNT)
    ranks = [-tail_count, -tail_count // 2]
    threshold, median = np.partition(separations, ranks)[ranks]
    return threshold, TAIL_FACTOR * (median - threshold)


def find_search_radius(tick: np.ndarray, xyz: np.ndarray, tracks: Runs) -> float | None:
    """Return the longest step of one tick if the lengths end sharply there (Eq P4), or else None."""
    steps = tracks.diff(xyz)[tracks.diff(tick) == 1]
    squares = np.einsum("ij,ij->i", steps, steps)
    upper_rank, lower_rank = EDGE_RANKS
    if len(squares) < 2 * lower_rank:
        return None
    ranks = [-1, -upper_rank, -lower_rank]
    longest, upper, lower = np.partition(squares, ranks)[ranks]
    return float(np.sqrt(longest)) if 0 < longest - upper < MAX_EDGE_RATIO * (upper - lower) else None
