"""End a directed segment where its motion reverses, so that each run has its own speed.

Over a whole segment of bidirectional transport the runs cancel, and its fitted speed can be 0.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diffmodes.features.runs import Runs

WINDOW_STEPS = (4, 8, 16, 32, 64)  # before and after a reversal. Slower runs need longer windows.
MIN_RUN_STEPS = WINDOW_STEPS[0]
MIN_RUN_SCORE = 2.0  # a window's displacement, in standard deviations of the scatter about a straight run
MIN_KINK_SCORE = 4.0  # the change of velocity, likewise: superdiffusion and curved runs turn gradually
MIN_COSINE = 0.7  # between the displacements to the ends of both windows: the motion turns by at least 135°
MIN_HALF_SHARE = 0.15  # of a window's displacement in each of its halves, so that one outlier is no run
MIN_SCATTER_LAG = 2  # at lag 1, motion blur hides much of the diffusion
GEOMETRIC_MEAN_RATIO = 0.65  # of a χ² variable's geometric mean to its mean: 0.56 in 2D and 0.69 in 3D


def split_at_reversals(frame: np.ndarray, xyz: np.ndarray, segments: Runs, is_directed: np.ndarray) -> Runs:
    """Split directed segments between two clear runs in opposite directions.

    Parameters
    ----------
    frame : (N,) frame numbers.
    xyz : (N, dims) coordinates, in any length unit.
    segments : the partition of the positions.
    is_directed : (segments,) boolean array.

    Returns
    -------
    The finer partition. A turning point is the last position of the run that leads to it.
    """
    is_start = segments.index_in_run == 0
    is_directed_position = segments.repeat(is_directed)
    for window_steps in WINDOW_STEPS:
        is_eligible = is_directed_position[segments.starts] & (segments.lengths > 2 * window_steps)
        if not is_eligible.any():
            break
        runs, rows = segments.select(is_eligible)
        turning_points = _find_turning_points(frame[rows], xyz[rows], runs, window_steps)
        is_start[rows[turning_points + 1]] = True
        segments = Runs.from_starts(is_start)  # a longer window must not span these reversals
    return segments


def _find_turning_points(frame: np.ndarray, xyz: np.ndarray, runs: Runs, window_steps: int) -> np.ndarray:
    """Return the rows from which the track extends clearly in one direction, both backwards and forwards in time."""
    row = np.arange(len(xyz))
    first = np.maximum(row - window_steps, runs.repeat(runs.starts))
    last = np.minimum(row + window_steps, runs.repeat(runs.stops) - 1)
    backward = xyz.take(first, axis=0) - xyz
    forward = xyz.take(last, axis=0) - xyz
    overlap = np.vecdot(backward, forward)  # negative along a straight run, and largest near a turning point
    is_turn = overlap > MIN_COSINE * np.sqrt(np.vecdot(backward, backward) * np.vecdot(forward, forward))

    candidates = np.flatnonzero(is_turn)
    lag = max(window_steps // 4, MIN_SCATTER_LAG)
    scatter = runs.repeat(_estimate_scatter(frame, xyz, runs, lag))
    for window_end in (first, last):
        candidates = candidates[_is_clear_run(frame, xyz, candidates, window_end[candidates], scatter[candidates])]
    candidates = _select_local_maxima(candidates, overlap, window_steps)

    # The turning point is the outermost position, which differs from the candidate if the two speeds do.
    nearby_rows = candidates[:, None] + np.arange(-(window_steps // 2), window_steps // 2 + 1)
    nearby_rows = nearby_rows.clip(first[candidates, None] + 2, last[candidates, None] - 2)
    inward = (backward + forward)[candidates, None]
    outermost = np.vecdot(xyz[nearby_rows], inward).argmin(axis=1)
    turning_points = nearby_rows[np.arange(len(candidates)), outermost]

    before = np.maximum(turning_points - lag, first[candidates])
    after = np.minimum(turning_points + lag, last[candidates])
    kink_variance = _compute_kink_variance(frame, xyz, before, turning_points, after)
    return turning_points[kink_variance > MIN_KINK_SCORE**2 * scatter[turning_points]]


def _compute_kink_variance(
    frame: np.ndarray, xyz: np.ndarray, before: np.ndarray, middle: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """Return the variance per frame that diffusion would need to change the mean velocity so much at `middle`."""
    first_duration = frame[middle] - frame[before]
    second_duration = frame[after] - frame[middle]
    first_velocity = (xyz.take(middle, axis=0) - xyz.take(before, axis=0)) / first_duration[:, None]
    second_velocity = (xyz.take(after, axis=0) - xyz.take(middle, axis=0)) / second_duration[:, None]
    change = second_velocity - first_velocity
    return np.vecdot(change, change) / (1 / first_duration + 1 / second_duration)


def _estimate_scatter(frame: np.ndarray, xyz: np.ndarray, runs: Runs, lag: int) -> np.ndarray:
    """Return each run's variance about a constant velocity, per axis and frame, from its changes over `lag` steps.

    That includes diffusion, noise and gradual bends. The geometric mean is little affected by the reversals.
    """
    after = np.flatnonzero(runs.index_in_run >= 2 * lag)
    variances = _compute_kink_variance(frame, xyz, after - 2 * lag, after - lag, after) / xyz.shape[1]
    triples = Runs(runs.lengths - 2 * lag)
    floor = triples.repeat(triples.mean(variances)) / 50 + np.finfo(float).tiny  # whole pixels give exact zeros
    return np.exp(triples.mean(np.log(variances + floor))) / GEOMETRIC_MEAN_RATIO


def _is_clear_run(
    frame: np.ndarray, xyz: np.ndarray, origins: np.ndarray, ends: np.ndarray, scatter: np.ndarray
) -> np.ndarray:
    """Return whether the track moves steadily, and beyond its `scatter`, from each row of `origins` to `ends`."""
    displacement = xyz[ends] - xyz[origins]
    square = np.vecdot(displacement, displacement)
    first_half = xyz[(origins + ends) // 2] - xyz[origins]
    half_share = np.vecdot(first_half, displacement) / square
    is_long = np.abs(ends - origins) >= MIN_RUN_STEPS
    is_steady = np.minimum(half_share, 1 - half_share) > MIN_HALF_SHARE
    return is_long & is_steady & (square > MIN_RUN_SCORE**2 * scatter * np.abs(frame[ends] - frame[origins]))


def _select_local_maxima(candidates: np.ndarray, scores: np.ndarray, radius: int) -> np.ndarray:
    """Return the `candidates` whose score is the first largest among the candidates within `radius` rows."""
    padded = np.zeros(len(scores) + 2 * radius)
    padded[candidates + radius] = scores[candidates]
    neighbourhoods = sliding_window_view(padded, 2 * radius + 1)[candidates]
    return candidates[neighbourhoods.argmax(axis=1) == radius]
