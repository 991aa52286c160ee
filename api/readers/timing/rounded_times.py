"""Recover frames from time stamps that were rounded to nearly the frame interval.

All times here are in ticks: units of the last written digit. At 60 Hz, stamps with two decimals step by
2, 1, 2, 2, 1, 2 ticks. A step of 2 may be one frame or two, so rounding each step is not enough. But
the stamps of successive frames lie within one tick of a straight line, and randomly missed frames do not:

    stamp = round(start + frame * interval)

The search tries intervals and phases of that line on short chunks of the record, and accepts the best
only if it explains the long steps significantly better than missed frames do.
"""

import math
from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs

CHUNK_STEP_COUNT = 32  # short, so that an approximate interval suffices and a pause spoils one chunk
MAX_CHUNK_STEP = 8  # ticks; a longer step ends a chunk
PHASES = (np.arange(32)[:, None] + 0.5) / 32
MIN_INTERVAL = 1.05  # ticks; below this, under 5 % of the frames are taken as missed
MAX_INTERVAL = 2.0  # above this, rounding each step is exact
SEARCH_STEP_COUNT = 600  # the sample on which intervals are compared
MIN_FITTED_SHARE = 0.9
MIN_LOG_LIKELIHOOD_RATIO = 4.0


@dataclass(frozen=True)
class _Chunks:
    """Steps in ticks, in runs of successive steps."""

    steps: np.ndarray
    runs: Runs


def find_resolution(steps: np.ndarray) -> float:
    """Return the largest power of ten of which all time steps are multiples, or 0 if it is below 1e-7."""
    sample = steps[:: len(steps) // 5000 + 1]
    sample = sample[sample > 0]
    for exponent in range(3, -8, -1):
        ticks = sample / 10.0**exponent
        if len(ticks) and (np.abs(ticks - np.maximum(np.rint(ticks), 1)) < 0.02).all():
            return 10.0**exponent
    return 0.0


def count_rounded_frames(
    steps: np.ndarray, tracks: Runs, start_ticks: np.ndarray, expected_interval: float | None
) -> np.ndarray | None:
    """Return the frames in each step, or None unless the steps show an interval between one and two ticks."""
    if expected_interval and abs(expected_interval - 1) < 0.005:
        return None
    own_counts = _count_frames_on_clocks(steps, expected_interval)
    if len(tracks) == 1:
        return own_counts
    # Tracks that share a clock fill in each other's missed frames, so their distinct stamps are the better
    # evidence. If the clocks differ after all, the stamps interleave and suggest too many frames.
    shared_counts = _count_frames_on_shared_clock(steps, tracks, start_ticks, expected_interval)
    if shared_counts is None or (own_counts is not None and shared_counts.sum() > 1.008 * own_counts.sum()):
        return own_counts
    return shared_counts


def _count_frames_on_shared_clock(
    steps: np.ndarray, tracks: Runs, start_ticks: np.ndarray, expected_interval: float | None
) -> np.ndarray | None:
    """Return the frames in each step, from the distinct stamps of all tracks."""
    elapsed = np.cumsum(steps)
    stamps = elapsed + tracks.repeat(np.rint(start_ticks) - elapsed[tracks.starts])
    distinct_stamps, stamp_index = np.unique(stamps, return_inverse=True)
    distinct_counts = _count_frames_on_clocks(np.diff(distinct_stamps, prepend=distinct_stamps[0]), expected_interval)
    if distinct_counts is None:
        return None
    counts = np.diff(np.cumsum(distinct_counts)[stamp_index], prepend=0)
    counts[tracks.starts] = 0
    return counts


def _count_frames_on_clocks(steps: np.ndarray, expected_interval: float | None) -> np.ndarray | None:
    """Return the frames in each step. A step of 0 starts a clock with a phase of its own."""
    is_in_chunk = (steps > 0) & (steps <= MAX_CHUNK_STEP)
    if not (steps[is_in_chunk] > 1).any():
        return None
    stretches = Runs.from_equal_values(np.cumsum(~is_in_chunk)[is_in_chunk])
    chunks = _Chunks(steps[is_in_chunk], Runs.from_starts(stretches.index_in_run % CHUNK_STEP_COUNT == 0))

    longest_first = np.argsort(-chunks.runs.lengths, kind="stable")
    is_sampled = np.cumsum(chunks.runs.lengths[longest_first]) <= SEARCH_STEP_COUNT
    sample_runs, sample_rows = chunks.runs.select(longest_first[is_sampled])
    interval = _search_interval(_Chunks(chunks.steps[sample_rows], sample_runs), expected_interval)
    if interval is None:
        return None
    counts = np.rint(steps / interval).astype(np.int64)
    batches = chunks.runs.iterate_chunks(4096)
    counts[is_in_chunk] = np.concatenate(
        [_fit_chunks(_Chunks(chunks.steps[rows], runs), interval)[0] for runs, rows in batches]
    )
    return counts


def _search_interval(chunks: _Chunks, expected_interval: float | None) -> float | None:
    """Return the interval that needs the fewest missed frames, if that is more than chance."""
    if expected_interval and 1 < expected_interval < MAX_INTERVAL:
        interval = _find_best_interval(chunks, expected_interval * np.linspace(0.98, 1.02, 21))
        if interval is not None:
            return interval
    interval = _find_best_interval(chunks, np.arange(MIN_INTERVAL, _bound_interval(chunks), 0.004))
    if interval is None:
        return None
    counts, _ = _fit_chunks(chunks, interval)
    # Each chunk has chosen among about one pattern per step, which chance alone would also reward.
    freedom = np.sum(np.log(np.minimum(chunks.runs.lengths + 1, 20)) + 0.5)
    gain = _compute_surprisal(chunks.steps) - _compute_surprisal(counts)
    return interval if gain > freedom + MIN_LOG_LIKELIHOOD_RATIO else None


def _bound_interval(chunks: _Chunks) -> float:
    """Return an upper bound: k steps span at least k intervals, less the rounding error."""
    elapsed = np.concatenate([[0], np.cumsum(chunks.steps)])
    chunk_stops = chunks.runs.repeat(chunks.runs.stops)
    bound = MAX_INTERVAL
    for step_count in (2, 4, 8, 16, 32):
        starts = np.flatnonzero(np.arange(len(chunk_stops)) + step_count <= chunk_stops)
        if len(starts):
            shortest_span = np.quantile(elapsed[starts + step_count] - elapsed[starts], 0.05)
            bound = min(bound, (shortest_span + 1.3) / step_count)
    return bound


def _find_best_interval(chunks: _Chunks, candidates: np.ndarray) -> float | None:
    """Among the candidates that fit nearly all chunks, return the middle one of those with the fewest frames."""
    frame_counts = np.full(len(candidates), np.inf)
    for index, interval in enumerate(candidates):
        counts, is_fitted = _fit_chunks(chunks, interval)
        if is_fitted.mean() >= MIN_FITTED_SHARE:
            frame_counts[index] = np.where(chunks.runs.repeat(is_fitted), counts, chunks.steps).sum()
    if not np.isfinite(frame_counts).any():
        return None
    best = candidates[frame_counts == frame_counts.min()]
    return float(best[len(best) // 2])


def _fit_chunks(chunks: _Chunks, interval: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames in each step at each chunk's best phase, and whether each chunk fits the interval."""
    runs = chunks.runs
    cumulative = np.cumsum(chunks.steps)
    elapsed = cumulative - runs.repeat((cumulative - chunks.steps)[runs.starts])
    frames = np.floor(elapsed / interval + PHASES)  # (phases, steps)
    counts = frames - np.floor((elapsed - chunks.steps) / interval + PHASES)
    residuals = elapsed - frames * interval  # 0 at the start of a chunk
    highest = np.maximum(np.maximum.reduceat(residuals, runs.starts, axis=1), 0)
    lowest = np.minimum(np.minimum.reduceat(residuals, runs.starts, axis=1), 0)
    has_shared_frame = np.minimum.reduceat(counts, runs.starts, axis=1) < 1
    spread = np.where(has_shared_frame, np.inf, highest - lowest)

    # Rounding spreads the residuals over one tick. A longer interval also leaves room for jitter.
    is_fitted = spread.min(axis=0) <= 1 + max(0.07, 0.6 * (interval - 1))
    best_counts = counts[runs.repeat(spread.argmin(axis=0)), np.arange(len(elapsed))]
    rounded_counts = np.maximum(np.rint(chunks.steps / interval), 1)
    return np.where(runs.repeat(is_fitted), best_counts, rounded_counts).astype(np.int64), is_fitted


def _compute_surprisal(counts: np.ndarray) -> float:
    """Return the negative log-likelihood of these frames per step, if each frame is missed independently."""
    frame_count = float(counts.sum())
    outcome_counts = (len(counts), frame_count - len(counts))  # observed, missed
    return -sum(count * math.log(count / frame_count) for count in outcome_counts if count)
