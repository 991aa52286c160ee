"""When positions were really measured: the usual interval between them, and those that a tracker interpolated."""

import numpy as np

from diffmodes.features.runs import Runs

MIN_STEP_COUNT = 10  # fewer steps can all be long by chance
MIN_EXCESS = 10.0  # of the positions on a straight line, over the number that chance puts there
MAX_STRAIGHT_SHARE = 0.98  # of the positions: with more, the motion itself is straight and free of noise
MAX_RESOLUTION = 0.15  # of the median step: coarser coordinates cannot show that a position is on a line
MIN_RESOLUTION = 1e-4  # the same: finer digits are rounding errors of the tracker's arithmetic


def find_stride(frame: np.ndarray, tracks: Runs) -> float:
    """Return the usual number of frames between a track's successive positions. It is one tick.

    It is 1 if a quarter of the positions follow in the next frame, as with frame pairs or many missed frames.
    """
    intervals = tracks.diff(frame)[tracks.index_in_run > 0]
    if len(intervals) < MIN_STEP_COUNT or 4 * np.count_nonzero(intervals == 1) >= len(intervals):
        return 1
    tick_counts = np.rint(intervals / np.median(intervals))
    stride = float(f"{intervals[tick_counts > 0].sum() / tick_counts.sum():.3g}")
    return int(stride) if stride.is_integer() else stride


def count_ticks(intervals: np.ndarray, tracks: Runs) -> np.ndarray:
    """Return each position's whole ticks since its track began, from the exact `intervals` in ticks that lead to it."""
    totals = np.cumsum(np.maximum(np.rint(intervals).astype(int), 1))
    return totals - tracks.repeat(totals[tracks.starts])


def find_interpolated_positions(frame: np.ndarray, xyz: np.ndarray, tracks: Runs) -> np.ndarray:
    """Return which positions lie exactly halfway between their neighbours, if far more do than chance explains."""
    is_next_frame = tracks.diff(frame) == 1
    is_interior = is_next_frame & np.roll(is_next_frame, -1)
    steps = [tracks.diff(xyz[:, axis]) for axis in (0, 1)]
    step = np.maximum(*(np.abs(each) for each in steps))
    bend = np.maximum(*(np.abs(np.roll(each, -1) - each) for each in steps))
    if not is_interior.any() or not step.any():
        return np.zeros(len(frame), dtype=bool)
    typical_step = np.median(step[step > 0])
    last_digit = _find_last_digit(xyz[:, 0], MIN_RESOLUTION * typical_step)
    # Three coordinates that are rounded to the last digit bend the line by at most two of its units.
    tolerance = 2.5 * last_digit
    is_candidate = is_interior & (step > tolerance)
    is_straight = is_candidate & (bend < tolerance)
    straight_count = np.count_nonzero(is_straight)
    # Measured bends have an even density near 0, so a square 3 times as wide holds 8 times as many more of them.
    chance_count = np.count_nonzero(is_candidate & ~is_straight & (bend < 3 * tolerance)) / 8
    is_significant = MIN_EXCESS * (chance_count + 0.5) < straight_count < MAX_STRAIGHT_SHARE * is_interior.sum()
    return is_straight & (is_significant and last_digit < MAX_RESOLUTION * typical_step)


def _find_last_digit(coordinates: np.ndarray, minimum: float) -> float:
    """Return the spacing of the grid to which the `coordinates` are rounded, or `minimum` if that is larger."""
    spacings = np.diff(np.sort(coordinates))
    return float(max(spacings[spacings > minimum / 1000].min(initial=np.ptp(coordinates)), minimum))
