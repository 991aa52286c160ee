"""Frame numbers and the frame interval, from time stamps with or without a frame column."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.timing.rounded_times import count_rounded_frames, find_resolution

MAX_FRAME = 10**15  # still exact as a float
MAX_JITTER = 0.3  # frames by which an even step may differ from a whole number
MAX_UNEVEN_SHARE = 0.05
MAX_TIME_BIAS = 0.01  # relative error of the elapsed time, and so of D, that uneven steps may cause
MIN_LONG_GAP = 5  # frames; a step this long may be a pause, and need not be a whole number of frames
MAX_SHORT_STEP = 11  # frames; a longer step ends a segment, and so does not affect D


@dataclass(frozen=True)
class TimeGrid:
    """Rows on an evenly spaced time axis."""

    frame: np.ndarray  # (N,) integer array
    interval: float | None  # time per frame in the unit of the stamps, or None if no track has two different stamps
    is_even: bool = True  # False if the stamps are not at whole frames, so that the grid only approximates them
    note: str = ""  # what the user should know about it, or an empty string
    exact_frame: np.ndarray | None = None  # (N,) uneven stamps in units of `interval`, or None


def fit_grid_to_times(time: np.ndarray, tracks: Runs, expected_interval: float | None = None) -> TimeGrid:
    """Number the frames of a table that has only time stamps, which may be rounded, jittery or uneven.

    `time` ascends within each track. Equal stamps within a track share a frame, unless rounding explains them.
    `expected_interval` is the user's, in the unit of the stamps.
    """
    steps = tracks.diff(time)
    if not steps.any():
        return TimeGrid(np.unique(time, return_inverse=True)[1], None)
    resolution = find_resolution(steps)
    counts = _count_coarsely_rounded_frames(time, steps, tracks, resolution, expected_interval)
    is_even = True
    note = ""
    if counts is not None:
        note = f"the times are rounded to {resolution:g}; frames were numbered from the pattern of their steps"
    else:
        min_interval = np.abs(time).max() / MAX_FRAME
        counts, is_even = _count_even_frames(steps, resolution, min_interval)
        if not is_even:
            counts = _count_uneven_frames(steps, min_interval)
            low, high = np.quantile(steps[steps > 0], [0.05, 0.95])
            note = (
                f"the time steps are uneven (90 % from {low:.3g} to {high:.3g}); t is on an even grid that preserves D"
            )

    interval = _fit_interval(time, counts) if is_even else steps[counts == 1].mean()
    interval = max(interval, np.abs(time).max() / MAX_FRAME)
    elapsed = np.cumsum(counts)
    start_frames = np.rint(time[tracks.starts] / interval).astype(np.int64)
    frame = elapsed + tracks.repeat(start_frames - elapsed[tracks.starts])
    return TimeGrid(frame, _round_interval(interval), is_even, note, None if is_even else time / interval)


def _fit_interval(time: np.ndarray, counts: np.ndarray) -> float:
    """Return the least-squares slope of time against frame, with one intercept for each stretch without a long gap."""
    stretches = Runs.from_starts((counts == 0) | (counts >= MIN_LONG_GAP))
    frame = np.cumsum(np.minimum(counts, MIN_LONG_GAP))
    centered_frame = frame - stretches.repeat(stretches.mean(frame))
    elapsed = time - stretches.repeat(time[stretches.starts])
    return np.sum(centered_frame * elapsed) / np.sum(centered_frame**2)


def _count_coarsely_rounded_frames(
    time: np.ndarray, steps: np.ndarray, tracks: Runs, resolution: float, expected_interval: float | None
) -> np.ndarray | None:
    """Return the frames in each step if the stamps have under two ticks per frame, else None."""
    if not resolution:
        return None
    ticks = np.rint(steps / resolution)
    step_count = len(steps) - len(tracks)
    if np.count_nonzero(ticks == 1) < 0.02 * step_count:
        return None
    expected_ticks = expected_interval and expected_interval / resolution
    if (
        np.count_nonzero(ticks) < 0.98 * step_count
        and (counts := _count_frames_within_ticks(ticks, tracks, expected_ticks)) is not None
    ):
        return counts
    return count_rounded_frames(ticks, tracks, time[tracks.starts] / resolution, expected_ticks)


def _count_frames_within_ticks(ticks: np.ndarray, tracks: Runs, expected_ticks: float | None) -> np.ndarray | None:
    """Return one frame per row, if equal stamps come from an interval below one tick with no frame missed."""
    counts = np.ones(len(ticks), dtype=np.int64)
    counts[tracks.starts] = 0
    interval = ticks.sum() / counts.sum()
    # Exactly k rows per stamp could also be k particles under one id.
    is_confirmed = expected_ticks and abs(interval / expected_ticks - 1) < 0.03
    if not is_confirmed and abs(1 / interval - round(1 / interval)) < 0.04 / interval:
        return None
    residuals = np.cumsum(ticks - interval * counts)
    spread = np.maximum.reduceat(residuals, tracks.starts) - np.minimum.reduceat(residuals, tracks.starts)
    return counts if interval < 1 and (spread < 2).all() else None


def _count_even_frames(steps: np.ndarray, resolution: float, min_interval: float) -> tuple[np.ndarray, bool]:
    """Count each step in units of the shortest common step, and return whether those are whole numbers."""
    is_step = steps > 0
    positive_steps = steps[is_step]
    interval = np.quantile(positive_steps, 0.1, method="lower")
    for factor in (1.6, 1.5, 1.5):
        interval = positive_steps[positive_steps <= factor * interval].mean()
    interval = max(interval, min_interval)
    exact_counts = steps / interval
    counts = np.where(is_step, np.maximum(np.rint(exact_counts), 1), 0).astype(np.int64)

    # A late or early stamp lengthens one step by as much as it shortens its neighbour.
    for index in np.flatnonzero(is_step & (exact_counts < 1 - MAX_JITTER))[: len(steps) // 10 + 2]:
        for neighbour in (index - 1, min(index + 1, len(steps) - 1)):
            pair = [index, neighbour]
            if counts[neighbour] > 1 and round(exact_counts[pair].sum()) < counts[pair].sum():
                counts[neighbour] -= 1
                break

    is_short = is_step & (counts < MIN_LONG_GAP)
    deviations = np.abs(exact_counts - counts)[is_short]
    uneven_count = np.count_nonzero(
        deviations > max(MAX_JITTER, resolution / interval * (resolution < 0.51 * interval))
    )
    time_bias = exact_counts[is_short].sum() / counts[is_short].sum() - 1
    is_even = uneven_count <= max(2, MAX_UNEVEN_SHARE * len(deviations)) and abs(time_bias) < 3 * MAX_TIME_BIAS
    return counts, bool(is_even)


def _count_uneven_frames(steps: np.ndarray, min_interval: float) -> np.ndarray:
    """Put uneven steps on a grid so that the mean time of k frames is k intervals, which leaves the MSD unbiased.

    Steps up to a threshold are one frame, and their mean is the interval. Longer steps are rounded to two
    or more frames. The threshold grows until that rounding preserves the elapsed time.
    """
    is_step = steps > 0
    threshold = 1.5 * np.median(steps[is_step])
    while True:
        is_single = is_step & (steps <= threshold)
        interval = max(steps[is_single].mean(), min_interval)
        counts = np.where(steps > threshold, np.maximum(np.rint(steps / interval), 2), is_single)
        is_short = counts <= MAX_SHORT_STEP
        time_bias = steps[is_short].sum() / (counts[is_short].sum() * interval) - 1
        if abs(time_bias) < MAX_TIME_BIAS or counts.max() == 1:
            return counts.astype(np.int64)
        threshold *= 1.1


def fit_grid_to_frames(frame: np.ndarray, time: np.ndarray, tracks: Runs) -> TimeGrid:
    """Measure the frame interval of a table that has frames and time stamps, and turn its pauses into gaps."""
    frame_steps = tracks.diff(frame)
    time_steps = tracks.diff(time)
    is_step = (frame_steps > 0) & np.isfinite(time_steps)
    frame_steps = frame_steps[is_step]
    time_steps = time_steps[is_step]
    if not (time_steps > 0).any():
        return TimeGrid(frame, None)
    rates = time_steps / frame_steps
    if np.ptp(rates) < MAX_TIME_BIAS * rates.min() / frame_steps.max():  # the usual case, in which no step is irregular
        return TimeGrid(frame, _round_interval(time_steps.sum() / frame_steps.sum()))
    typical_rate = np.median(rates[rates > 0])
    is_regular = (rates >= 0) & (time_steps < (frame_steps + 1.5) * typical_rate * 1.01)
    interval = time_steps[is_regular].sum() / frame_steps[is_regular].sum()

    # The second pass excludes what neither rounding nor jitter explains.
    excess = time_steps - frame_steps * interval
    tolerance = max(0.6 * interval + 3 * np.median(np.abs(excess[:100_000])), 1.01 * _find_rounding(time_steps, excess))
    is_irregular = np.abs(excess) > tolerance + 0.02 * interval * frame_steps
    if is_irregular.all():
        return TimeGrid(frame, _round_interval(interval), is_even=False)
    interval = time_steps[~is_irregular].sum() / frame_steps[~is_irregular].sum()
    if not interval > 0:
        return TimeGrid(frame, None)

    # After a pause the stamps stay late; after one wrong stamp the next step makes up for it.
    padded_excess = np.pad(excess, 1)
    lasting_excess = excess + np.minimum(np.minimum(padded_excess[:-2], padded_excess[2:]), 0)
    is_pause = is_irregular & (lasting_excess > tolerance)
    if not is_pause.any():
        return TimeGrid(frame, _round_interval(interval))
    pause_rows = np.flatnonzero(is_step)[is_pause]
    pause_lengths = np.rint((time_steps - frame_steps * interval)[is_pause] / interval)
    shifted_frame = _insert_pauses(frame, time, tracks, pause_rows, np.minimum(pause_lengths, MAX_FRAME // len(frame)))
    note = f"the times pause (first before frame {frame[pause_rows].min()}); a pause is treated as missed frames"
    return TimeGrid(shifted_frame, _round_interval(interval), note=note)


def _find_rounding(time_steps: np.ndarray, excess: np.ndarray) -> float:
    """Return the resolution of the stamps if it shows in their steps, and 0 if nearly all steps are exact."""
    resolution = find_resolution(time_steps)
    return resolution if np.mean(np.abs(excess) > 0.5 * resolution) > 0.02 else 0.0


def _insert_pauses(
    frame: np.ndarray, time: np.ndarray, tracks: Runs, rows: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Return the frames with lengths[i] missed frames inserted before rows[i]."""
    inserted = np.zeros(len(frame), dtype=np.int64)
    inserted[rows] = lengths
    shift = np.cumsum(inserted)
    shift -= tracks.repeat(shift[tracks.starts])

    # On a shared clock, tracks that start after a pause are shifted too, so that they stay simultaneous.
    _, first_rows, frame_index = np.unique(frame, return_index=True, return_inverse=True)
    if (time == time[first_rows][frame_index]).all():
        is_exact = frame[rows] - frame[rows - 1] == 1  # a track that misses frames does not locate the pause
        pause_by_frame = np.zeros(len(first_rows), dtype=np.int64)
        pause_by_frame[frame_index[rows[is_exact]]] = lengths[is_exact]
        shift += tracks.repeat(np.cumsum(pause_by_frame)[frame_index[tracks.starts]])
    return frame + shift


def _round_interval(interval: float) -> float:
    """Remove the rounding error of the sums, so that 0.05 is reported as such."""
    return float(f"{interval:.12g}")
