"""Detect files that hold only every n-th frame, and number their positions in ticks of n frames."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs

MIN_STEP_COUNT = 10  # fewer steps can share a divisor by chance
MAX_IRREGULAR_FRACTION = 0.01  # of the steps, beyond the two that one stray row makes


@dataclass(frozen=True)
class FrameGrid:
    """The regular sampling times of one file.

    Attributes
    ----------
    stride : frames per tick; above 1 if the file holds only every n-th frame.
    tick : (N,) the nearest sampling time of each position, in ticks.
    is_usable : (N,) False for a stray position whose tick belongs to another position of its track.
    """

    stride: int
    tick: np.ndarray
    is_usable: np.ndarray


def find_frame_grid(frame: np.ndarray, tracks: Runs) -> FrameGrid:
    """Find the stride between the frames of a file, despite a few rows that are off the grid.

    Parameters
    ----------
    frame : (N,) frame numbers, strictly increasing within each track.
    tracks : the partition of the positions into tracks.

    Returns
    -------
    FrameGrid
    """
    stride = _detect_stride(np.delete(np.diff(frame), tracks.starts[1:] - 1))
    if stride == 1:
        return FrameGrid(1, frame, np.ones(len(frame), dtype=bool))
    grid_frame = frame - tracks.repeat(_find_phases(frame % stride, tracks))
    tick = (grid_frame + stride // 2) // stride

    # Of a track's positions with the same tick, keep the one that is nearest to it.
    distance = np.abs(grid_frame - tick * stride)
    same_tick = Runs.from_equal_values(tracks.run_index, tick)
    order = np.lexsort((distance, same_tick.run_index))
    is_usable = np.zeros(len(frame), dtype=bool)
    is_usable[order[same_tick.starts]] = True
    return FrameGrid(stride, tick, is_usable)


def _detect_stride(steps: np.ndarray) -> int:
    """Return the greatest common divisor of the frame differences `steps`, leaving out the rarest ones."""
    if len(steps) < MIN_STEP_COUNT or 2 * np.count_nonzero(steps == 1) > len(steps):
        return 1
    max_irregular_count = min(2 + MAX_IRREGULAR_FRACTION * len(steps), len(steps) - MIN_STEP_COUNT)
    values, counts = np.unique(steps, return_counts=True)
    # Each candidate divides one more of the values, from the most frequent to the least.
    candidates = np.gcd.accumulate(values[np.argsort(-counts, kind="stable")])
    for stride in np.unique(candidates)[::-1]:
        is_irregular = values % stride != 0
        if counts[is_irregular].sum() <= max_irregular_count:
            return int(stride)
    return 1


def _find_phases(remainders: np.ndarray, tracks: Runs) -> np.ndarray:
    """Return the most frequent of each track's `remainders`."""
    remainders = remainders[np.lexsort((remainders, tracks.run_index))]
    equal = Runs.from_equal_values(tracks.run_index, remainders)
    track_index = tracks.run_index[equal.starts]
    by_frequency = np.lexsort((-equal.lengths, track_index))
    most_frequent = by_frequency[Runs.from_equal_values(track_index).starts]
    return remainders[equal.starts[most_frequent]]
