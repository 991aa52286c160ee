"""Find the numbers, such as 9999, -1 or 0, that a tracker writes in place of a missing coordinate."""

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.pipeline.tracks import Provenance

ALL_NINES = [10**digit_count - 1 for digit_count in range(2, 10)]
MIN_JUMP_RATIO = 5  # a step to a placeholder over the 99th percentile of the other steps


def clear_placeholders(axes: list[np.ndarray], tracks: Runs, source: Provenance) -> list[np.ndarray]:
    """Return the coordinates x, y and perhaps z of sorted rows, with NaN for each placeholder.

    A value is a placeholder if it is all nines or repeatedly fills both x and y, and if tracks reach it by jumps.
    So a track that starts at the origin, or passes through x = 999, keeps that position.
    """
    candidate = _find_candidates(axes)
    is_candidate = ~np.isnan(candidate)
    if not is_candidate.any():
        return axes
    is_jump = np.any([_find_jumps(values, is_candidate, tracks) for values in axes], axis=0)
    is_boundary = (is_candidate[1:] != is_candidate[:-1]) & (tracks.index_in_run[1:] > 0)
    steps = np.flatnonzero(is_boundary)
    candidate_rows = steps + is_candidate[steps + 1]
    distinct, distinct_index = np.unique(candidate[candidate_rows], return_inverse=True)
    jump_share = np.bincount(distinct_index, is_jump[steps]) / np.bincount(distinct_index)
    placeholders = distinct[jump_share > 0.5]
    if len(placeholders):
        listed = ", ".join(f"{value:g}" for value in placeholders[:5])
        source.notes.append(f"coordinates of {listed} are placeholders, and were read as empty")
    is_placeholder = np.isin(candidate, placeholders)
    return [np.where(is_placeholder & (values == candidate), np.nan, values) for values in axes]


def _find_candidates(axes: list[np.ndarray]) -> np.ndarray:
    """Return each row's value that may be a placeholder, or NaN."""
    x, y = axes[:2]
    candidate = np.full(len(x), np.nan)
    for values in axes:
        whole_rows = np.flatnonzero(values == np.rint(values))
        rows = whole_rows[np.isin(np.abs(values[whole_rows]), ALL_NINES)]
        candidate[rows] = values[rows]
    diagonal_rows = np.flatnonzero((x == y) & np.isfinite(x))
    _, value_index, counts = np.unique(x[diagonal_rows], return_inverse=True, return_counts=True)
    repeated_rows = diagonal_rows[counts[value_index] > 1]
    candidate[repeated_rows] = x[repeated_rows]
    return candidate


def _find_jumps(values: np.ndarray, is_candidate: np.ndarray, tracks: Runs) -> np.ndarray:
    """Return for each pair of successive rows whether one axis moves far more than between ordinary rows."""
    with np.errstate(invalid="ignore", over="ignore"):
        lengths = np.abs(tracks.diff(values))[1:]
    is_ordinary = (lengths > 0) & np.isfinite(lengths) & ~is_candidate[1:] & ~is_candidate[:-1]
    typical_maximum = np.quantile(lengths[is_ordinary], 0.99) if is_ordinary.any() else np.inf
    return lengths > MIN_JUMP_RATIO * typical_maximum
