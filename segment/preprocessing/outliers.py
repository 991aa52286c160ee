"""The tracker's errors: wrong links and wrong centres, and the search radius at which it ends a track.

A real fast state or hop lasts for a few steps, so it separates several successive positions from each other. A wrong
link or centre does not. A step is therefore compared with the fastest motion that is sustained.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from diffmodes.features.runs import Runs

WINDOW_LENGTH = 4  # positions. A window's separation is the least squared distance per tick between any two.
TAIL_SHARE = 0.02  # of the windows: those with the largest separation describe the fastest motion
MIN_TAIL_COUNT = 25  # steps: fewer do not describe the tail of their distribution
TAIL_FACTOR = 8.0  # a free particle's mean squared step, over the median excess of that tail
LOCAL_FACTOR = 2.0  # the same, over the excess of the largest separation near a step
LOCAL_RADIUS = 4  # steps within which a window explains a long step
FALSE_DISCOVERY_RATE = 0.005  # the share of the flagged steps that may be real
DETOUR_DISCOVERY_RATE = 0.05  # for steps that lead straight back, once a file is shown to have errors
ITERATION_COUNT = 4  # rounds of flagging and of describing the remaining steps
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
    """Flag the steps that are too long for any sustained motion. `time` is in ticks."""
    is_impossible = np.zeros(len(time), dtype=bool)
    has_window = stretches.index_in_run >= WINDOW_LENGTH - 1
    if np.count_nonzero(has_window) < MIN_TAIL_COUNT:
        return ImpossibleSteps(is_impossible, is_impossible, is_impossible)
    axes = _equalize_axes(xyz, stretches)
    # A stretch without a window does not show how fast its particle is, so its steps are not tested.
    is_tested = (stretches.index_in_run > 0) & stretches.repeat(stretches.lengths >= WINDOW_LENGTH)
    sizes = _compute_squared_distances(time, axes, 1) * is_tested
    separations = _compute_separations(time, axes, stretches) * has_window
    if not sizes.any():
        return ImpossibleSteps(is_impossible, is_impossible, is_impossible)
    # At a detour, a position's neighbours are closer to each other than to it.
    bypasses = 2 * np.roll(_compute_squared_distances(time, axes, 2), -1)
    is_detour = bypasses < np.minimum(sizes, np.roll(sizes, -1))

    is_clean = has_window
    for _ in range(ITERATION_COUNT):
        # Frequent errors pass for fast motion, so the test is repeated without those that were found so far.
        threshold, scale = _fit_tail(separations[is_clean])
        mean_size = np.median(sizes[(sizes > 0) & ~is_impossible]) / np.log(2)  # if there is only one population
        scale = max(scale, mean_size)
        rates = _compute_discovery_rates(sizes, separations * is_clean, stretches, threshold, scale)
        is_impossible |= rates < FALSE_DISCOVERY_RATE
        if not is_impossible.any():
            return ImpossibleSteps(is_impossible, is_impossible, is_impossible)
        is_suspect = rates < DETOUR_DISCOVERY_RATE
        is_outlier = is_detour & (is_suspect | np.roll(is_suspect, -1))
        is_impossible |= is_outlier | np.roll(is_outlier, 1)
        is_clean = has_window & (np.convolve(is_impossible, np.ones(WINDOW_LENGTH - 1))[: len(time)] == 0)
        if np.count_nonzero(is_clean) < MIN_TAIL_COUNT:
            break

    is_outlier = is_impossible & np.roll(is_impossible, -1)
    kept = np.flatnonzero(~is_outlier)
    is_far = np.zeros_like(is_impossible)
    distances = _compute_squared_distances(time[kept], axes.take(kept, axis=1), 1)
    is_far[kept] = distances > threshold - scale * np.log(DETOUR_DISCOVERY_RATE)
    return ImpossibleSteps(is_impossible, is_outlier, is_impossible & is_far)


def _compute_discovery_rates(
    sizes: np.ndarray, separations: np.ndarray, stretches: Runs, threshold: float, scale: float
) -> np.ndarray:
    """Return the false discovery rate at which each squared step is too long for the tail and the motion near it."""
    candidates = np.flatnonzero(sizes > threshold - scale * np.log(DETOUR_DISCOVERY_RATE))
    nearby_rows = candidates[:, None] + np.arange(1 - LOCAL_RADIUS, 2 + LOCAL_RADIUS)
    is_same_stretch = stretches.run_index.take(nearby_rows, mode="clip") == stretches.run_index[candidates, None]
    local_separations = np.max(separations.take(nearby_rows, mode="clip") * is_same_stretch, axis=1, initial=0)
    scales = np.maximum(scale, LOCAL_FACTOR * (local_separations - threshold))
    p_values = np.exp(-(sizes[candidates] - threshold) / scales)  # Eq P3
    # Benjamini and Hochberg's procedure: the more steps are wrong, the less extreme each must be.
    order = np.argsort(-p_values)
    ranks = np.arange(len(order), 0, -1)
    rates = np.ones(len(sizes))
    rates[candidates[order]] = np.minimum.accumulate(p_values[order] * np.count_nonzero(sizes) / ranks)
    return rates


def _equalize_axes(xyz: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return the (dims, positions) coordinates, with z shrunk to the steps of x and y if its noise is larger."""
    axes = xyz.T.copy()
    if len(axes) == 3:
        x_steps, y_steps, z_steps = (stretches.diff(axis) for axis in axes)
        planar_step = np.hypot(x_steps, y_steps).mean() * 2 / np.pi  # the mean projection onto one axis
        z_step = np.abs(z_steps).mean()
        if z_step > planar_step:
            axes[2] *= planar_step / z_step
    return axes


def _compute_squared_distances(time: np.ndarray, axes: np.ndarray, lag: int) -> np.ndarray:
    """Return each position's squared distance from the one `lag` rows earlier, per tick between them."""
    differences = axes[:, lag:] - axes[:, :-lag]
    intervals = np.maximum(time[lag:] - time[:-lag], 1)
    return np.pad(np.einsum("ij,ij->j", differences, differences) / intervals, (lag, 0))


def _compute_separations(time: np.ndarray, axes: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return the separation of the window that ends at each position."""
    separations = np.full(len(time), np.inf)
    for lag in range(1, WINDOW_LENGTH):
        distances = _compute_squared_distances(time, axes, lag)
        for shift in range(WINDOW_LENGTH - lag):
            np.minimum(separations[shift:], distances[: len(time) - shift], out=separations[shift:])
    # Several wrong centres in a row are far from each other too, but the positions before and after them are not.
    for before, after in product((1, 2), repeat=2):
        lag = before + WINDOW_LENGTH - 1 + after
        distances = lag * _compute_squared_distances(time, axes, lag)
        distances[stretches.index_in_run < lag] = np.inf
        np.minimum(separations[:-after], distances[after:], out=separations[:-after])
    return separations


def _fit_tail(separations: np.ndarray) -> tuple[float, float]:
    """Return where the exponential tail of the fastest motion's squared steps begins, and its scale."""
    tail_count = max(int(TAIL_SHARE * len(separations)), MIN_TAIL_COUNT)
    ranks = [-tail_count, -tail_count // 2]
    threshold, median = np.partition(separations, ranks)[ranks]
    return threshold, TAIL_FACTOR * (median - threshold)


def find_search_radius(lengths: np.ndarray) -> float | None:
    """Return the longest of the steps' `lengths` if their distribution ends sharply there (Eq P4), or else None."""
    upper_rank, lower_rank = EDGE_RANKS
    if len(lengths) < 2 * lower_rank:
        return None
    ranks = [-1, -upper_rank, -lower_rank]
    longest, upper, lower = np.partition(lengths, ranks)[ranks] ** 2
    return float(np.sqrt(longest)) if 0 < longest - upper < MAX_EDGE_RATIO * (upper - lower) else None
