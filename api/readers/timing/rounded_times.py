"""Recover frames from time stamps that were rounded to nearly the frame interval.

All times here are in ticks: units of the last written digit. At 60 Hz, stamps with two decimals step by
2, 1, 2, 2, 1, 2 ticks. A step of 2 may be one frame or two, so rounding each step is not enough. But
the stamps of successive frames lie within one tick of a straight line, and randomly missed frames do not:

    stamp = round(start + frame * interval)

The search tries intervals and phases of that line on short pieces of the record, and accepts the best
only if it explains the long steps significantly better than missed frames do.
"""

import math
from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs

PIECE_STEP_COUNT = 32  # short, so that an approximate interval suffices and a pause spoils one piece
MAX_PIECE_STEP = 8  # ticks; a longer step ends a piece
PHASES = (np.arange(32)[:, None] + 0.5) / 32
MIN_INTERVAL = 1.05  # ticks; below this, under 5 % of the frames are taken as missed
MAX_INTERVAL = 2.0  # above this, rounding each step is exact
SEARCH_STEP_COUNT = 600  # the sample on which intervals are compared
MIN_FITTED_SHARE = 0.9
MIN_LOG_LIKELIHOOD_RATIO = 4.0


@dataclass(frozen=True)
class _Pieces:
    """Steps in ticks, in runs of successive steps."""

    steps: np.ndarray
    runs: Runs


def find_resolution(steps: np.ndarray) -> float:
    """Return the largest power of ten of which all time steps are multiples.

    Parameters
    ----------
    steps : (N,) time steps, in any unit.

    Returns
    -------
    One tick in that unit, or 0 if the stamps have more than 7 decimals.
    """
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
    """Return the frames in each step, if the interval is between one and two ticks.

    Parameters
    ----------
    steps : (N,) whole ticks since the previous row of the track; 0 in its first row.
    tracks : the rows of each track.
    start_ticks : (tracks,) time of each track's first row.
    expected_interval : in ticks, if the user has given it.

    Returns
    -------
    (N,) integer array, or None if the steps do not have the pattern of rounding.
    """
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
    is_in_piece = (steps > 0) & (steps <= MAX_PIECE_STEP)
    if not (steps[is_in_piece] > 1).any():
        return None
    stretches = Runs.from_equal_values(np.cumsum(~is_in_piece)[is_in_piece])
    pieces = _Pieces(steps[is_in_piece], Runs.from_starts(stretches.index_in_run % PIECE_STEP_COUNT == 0))

    longest_first = np.argsort(-pieces.runs.lengths, kind="stable")
    is_sampled = np.cumsum(pieces.runs.lengths[longest_first]) <= SEARCH_STEP_COUNT
    sample_runs, sample_rows = pieces.runs.select(longest_first[is_sampled])
    interval = _search_interval(_Pieces(pieces.steps[sample_rows], sample_runs), expected_interval)
    if interval is None:
        return None
    counts = np.rint(steps / interval).astype(np.int64)
    chunks = pieces.runs.iterate_chunks(4096)
    counts[is_in_piece] = np.concatenate(
        [_fit_pieces(_Pieces(pieces.steps[rows], runs), interval)[0] for runs, rows in chunks]
    )
    return counts


def _search_interval(pieces: _Pieces, expected_interval: float | None) -> float | None:
    """Return the interval that needs the fewest missed frames, if that is more than chance."""
    if expected_interval and 1 < expected_interval < MAX_INTERVAL:
        interval = _find_best_interval(pieces, expected_interval * np.linspace(0.98, 1.02, 21))
        if interval is not None:
            return interval
    interval = _find_best_interval(pieces, np.arange(MIN_INTERVAL, _bound_interval(pieces), 0.004))
    if interval is None:
        return None
    counts, _ = _fit_pieces(pieces, interval)
    # Each piece has chosen among about one pattern per step, which chance alone would also reward.
    freedom = np.sum(np.log(np.minimum(pieces.runs.lengths + 1, 20)) + 0.5)
    gain = _compute_surprisal(pieces.steps) - _compute_surprisal(counts)
    return interval if gain > freedom + MIN_LOG_LIKELIHOOD_RATIO else None


def _bound_interval(pieces: _Pieces) -> float:
    """Return an upper bound: k steps span at least k intervals, less the rounding error."""
    elapsed = np.concatenate([[0], np.cumsum(pieces.steps)])
    piece_stops = pieces.runs.repeat(pieces.runs.stops)
    bound = MAX_INTERVAL
    for step_count in (2, 4, 8, 16, 32):
        starts = np.flatnonzero(np.arange(len(piece_stops)) + step_count <= piece_stops)
        if len(starts):
            shortest_span = np.quantile(elapsed[starts + step_count] - elapsed[starts], 0.05)
            bound = min(bound, (shortest_span + 1.3) / step_count)
    return bound


def _find_best_interval(pieces: _Pieces, candidates: np.ndarray) -> float | None:
    """Among the candidates that fit nearly all pieces, return the middle one of those with the fewest frames."""
    frame_counts = np.full(len(candidates), np.inf)
    for index, interval in enumerate(candidates):
        counts, is_fitted = _fit_pieces(pieces, interval)
        if is_fitted.mean() >= MIN_FITTED_SHARE:
            frame_counts[index] = np.where(pieces.runs.repeat(is_fitted), counts, pieces.steps).sum()
    if not np.isfinite(frame_counts).any():
        return None
    best = candidates[frame_counts == frame_counts.min()]
    return float(best[len(best) // 2])


def _fit_pieces(pieces: _Pieces, interval: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames in each step at each piece's best phase, and whether each piece fits the interval."""
    runs = pieces.runs
    cumulative = np.cumsum(pieces.steps)
    elapsed = cumulative - runs.repeat((cumulative - pieces.steps)[runs.starts])
    frames = np.floor(elapsed / interval + PHASES)  # (phases, steps)
    counts = frames - np.floor((elapsed - pieces.steps) / interval + PHASES)
    residuals = elapsed - frames * interval  # 0 at the start of a piece
    highest = np.maximum(np.maximum.reduceat(residuals, runs.starts, axis=1), 0)
    lowest = np.minimum(np.minimum.reduceat(residuals, runs.starts, axis=1), 0)
    has_shared_frame = np.minimum.reduceat(counts, runs.starts, axis=1) < 1
    spread = np.where(has_shared_frame, np.inf, highest - lowest)

    # Rounding spreads the residuals over one tick. A longer interval also leaves room for jitter.
    is_fitted = spread.min(axis=0) <= 1 + max(0.07, 0.6 * (interval - 1))
    best_counts = counts[runs.repeat(spread.argmin(axis=0)), np.arange(len(elapsed))]
    rounded_counts = np.maximum(np.rint(pieces.steps / interval), 1)
    return np.where(runs.repeat(is_fitted), best_counts, rounded_counts).astype(np.int64), is_fitted


def _compute_surprisal(counts: np.ndarray) -> float:
    """Return the negative log-likelihood of these frames per step, if each frame is missed independently."""
    frame_count = float(counts.sum())
    outcome_counts = (len(counts), frame_count - len(counts))  # seen, missed
    return -sum(count * math.log(count / frame_count) for count in outcome_counts if count)
