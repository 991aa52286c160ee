"""Separate tracks that were recorded at different frame rates, so that the slower ones are not read as gaps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.timing.frame_timing import TimeGrid
from diffmodes.readers.timing.rounded_times import find_resolution

MAX_EVEN_RATIO = 1.03  # intervals that differ by less are one frame rate
MAX_UNEVEN_RATIO = 1.5  # the same for uneven steps
MIN_STEP_COUNT = 4  # of a track that can establish a frame rate
FALSE_SPLIT_PROBABILITY = 0.01
MAX_RATE_COUNT = 100  # more rates than this are a continuum, and are treated as uneven steps


@dataclass(frozen=True)
class RateGroup:
    """The tracks of one frame rate."""

    rows: np.ndarray | slice  # their rows
    grid: TimeGrid  # the frames of those rows


def split_frame_rates(
    steps: np.ndarray, tracks: Runs, fit_grid: Callable[[np.ndarray | slice, Runs], TimeGrid]
) -> list[RateGroup]:
    """Return the tracks of each frame rate, fastest first.

    `steps` is the time since the previous row of the track, per frame if frames are known, or NaN. There is one
    group, unless tracks differ by more than rounding, jitter and missed frames explain.
    """
    labels = _cluster_tracks(steps, tracks)

    def fit_group(selected_labels: list[int]) -> RateGroup:
        selected_tracks, rows = tracks.select(np.isin(labels, selected_labels))
        return RateGroup(rows, fit_grid(rows, selected_tracks))

    if labels.any():
        # A cluster may be merely the tracks that miss many frames. Then its grid has the same interval.
        grids = {label: fit_group([label]).grid for label in np.unique(labels).tolist()}
        merged: list[list[int]] = []
        for label in sorted(grids, key=lambda label: grids[label].interval or 0):
            if merged and _have_same_rate(grids[merged[-1][-1]], grids[label]):
                merged[-1].append(label)
            else:
                merged.append([label])
        if len(merged) > 1:
            return [fit_group(selected_labels) for selected_labels in merged]
    return [RateGroup(slice(None), fit_grid(slice(None), tracks))]


def _have_same_rate(faster: TimeGrid, slower: TimeGrid) -> bool:
    """Return whether two intervals agree."""
    max_ratio = MAX_EVEN_RATIO if faster.is_even and slower.is_even else MAX_UNEVEN_RATIO
    return not (faster.interval and slower.interval) or slower.interval < max_ratio * faster.interval


def _cluster_tracks(steps: np.ndarray, tracks: Runs) -> np.ndarray:
    """Return a label for each track. Clusters are separated by significant gaps between the tracks' intervals."""
    labels = np.zeros(len(tracks), dtype=int)
    is_step = steps >= 0
    track_index = tracks.repeat(np.arange(len(tracks)))[is_step]
    steps = steps[is_step]
    if len(tracks) == 1 or len(steps) == 0 or steps.max() <= MAX_EVEN_RATIO * steps.min():
        return labels
    interval, standard_error, step_count = _estimate_track_intervals(steps, track_index, len(tracks))

    # By chance, a short track may miss every other frame.
    miss_probability = (np.count_nonzero(steps > 1.4 * interval[track_index]) + 1) / (len(steps) + 2)
    min_step_count = max(MIN_STEP_COUNT, np.log(FALSE_SPLIT_PROBABILITY / len(tracks)) / np.log(miss_probability))
    is_reliable = (step_count >= min_step_count) & (standard_error < 0.15 * interval)
    order = np.flatnonzero(is_reliable)[np.argsort(interval[is_reliable])]
    min_gap = (MAX_EVEN_RATIO - 1) * interval[order[:-1]] + 3 * np.hypot(
        standard_error[order[:-1]], standard_error[order[1:]]
    )
    is_boundary = np.diff(interval[order]) > min_gap
    if not 0 < np.count_nonzero(is_boundary) < MAX_RATE_COUNT:
        return labels

    # Each remaining track joins the cluster that explains its steps with the least jitter and the fewest gaps.
    clusters = np.split(order, np.flatnonzero(is_boundary) + 1)
    least_cost = np.full(len(tracks), np.inf)
    for label, members in enumerate(clusters):
        exact_counts = steps / np.median(interval[members])
        counts = np.maximum(np.rint(exact_counts), 1)
        cost = np.bincount(track_index, 10 * (exact_counts - counts) ** 2 + np.log(counts), len(tracks))
        cost[members] = -1
        labels[cost < least_cost] = label
        least_cost = np.minimum(least_cost, cost)
    return labels


def _estimate_track_intervals(
    steps: np.ndarray, track_index: np.ndarray, track_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each track's mean step without its gaps, the standard error of that mean, and its number of steps."""
    resolution = find_resolution(steps)
    is_single = np.ones(len(steps), dtype=bool)
    for _ in range(4):
        step_count = np.bincount(track_index, is_single, track_count)
        divisor = np.maximum(step_count, 1)
        interval = np.bincount(track_index, steps * is_single, track_count) / divisor
        included = is_single
        is_single = steps <= 1.4 * interval[track_index] + resolution
    squared_deviations = np.bincount(track_index, included * (steps - interval[track_index]) ** 2, track_count)
    return interval, (np.sqrt(squared_deviations) + resolution) / divisor, step_count
