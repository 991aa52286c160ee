"""When positions were really measured: the usual interval between them, and those that a tracker interpolated."""

import numpy as np

from diffmodes.features.runs import Runs

MIN_STEP_COUNT = 10  # fewer steps can all be long by chance
MIN_EXCESS = 10.0  # of the positions on a straight line, over the number that chance puts there
MAX_RESOLUTION = 0.05  # of the median step: coarser coordinates cannot show that a position is on a line
MIN_RESOLUTION = 1e-4  # the same: finer digits are rounding errors of the tracker's arithmetic


def find_stride(frame: np.ndarray, tracks: Runs) -> float:
    """Return the usual number of frames between a track's successive positions. It is one tick."""
    intervals = tracks.diff(frame)[tracks.index_in_run > 0]
    if len(intervals) < MIN_STEP_COUNT or 2 * np.count_nonzero(intervals == 1) >= len(intervals):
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
    steps = tracks.diff(xyz)
    intervals = tracks.diff(frame)
    is_interior = (intervals == 1) & (np.roll(intervals, -1) == 1)
    bends = np.abs(np.roll(steps, -1, axis=0) - steps)[:, :2]
    bend = np.maximum(*bends.T)
    step = np.maximum(*np.abs(steps[:, :2]).T)
    if not is_interior.any() or not step.any():
        return np.zeros(len(frame), dtype=bool)
    typical_step = np.median(step[step > 0][:: 1 + len(step) // 10_000])
    # Three coordinates that are rounded to the last digit bend the line by at most two of its units.
    last_digit = _find_last_digit(xyz[:: 1 + len(xyz) // 1000, :2], MIN_RESOLUTION * typical_step)
    tolerance = 2.1 * last_digit
    is_candidate = is_interior & (step > 10 * tolerance)
    is_straight = is_candidate & (bend < tolerance)
    # Measured bends have an even density near 0, so a square 5 times as wide holds 24 times as many more of them.
    chance_count = np.count_nonzero(is_candidate & ~is_straight & (bend < 6 * tolerance)) / 24
    has_measured_steps = np.count_nonzero(is_straight) < 0.95 * np.count_nonzero(is_interior)
    is_significant = np.count_nonzero(is_straight) > MIN_EXCESS * (chance_count + 0.5)
    return is_straight & (is_significant and has_measured_steps and last_digit < MAX_RESOLUTION * typical_step)


def _find_last_digit(coordinates: np.ndarray, minimum: float) -> float:
    """Return the spacing of the grid to which the `coordinates` are rounded, or `minimum` if that is larger."""
    values = np.sort(coordinates.ravel())
    spacings = np.diff(values)
    return float(max(spacings[spacings > minimum / 1000].min(initial=np.ptp(values)), minimum))
