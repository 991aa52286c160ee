"""Missed frames. Short gaps are filled by linear interpolation, so that one row is always one frame."""

from typing import NamedTuple

import numpy as np

from diffmodes.features.runs import Runs

MAX_INTERPOLATED_GAP = 10  # missed frames; after a longer gap the track continues as a new stretch


class InterpolatedTracks(NamedTuple):
    """Tracks with one row per frame, whether observed or missed.

    Attributes
    ----------
    xyz : (rows, dims) array of positions.
    stretches : the rows of each stretch.
    seen : (observed positions,) array, the row of each observed position.
    span : (rows,) array, the frames between the two observed positions that enclose the step into
        each row. It is 1 where there is no gap.
    """

    xyz: np.ndarray
    stretches: Runs
    seen: np.ndarray
    span: np.ndarray


def split_at_gaps(frame: np.ndarray, tracks: Runs) -> Runs:
    """Split tracks at every gap of more than MAX_INTERPOLATED_GAP missed frames."""
    is_start = np.diff(frame, prepend=frame[:1]) > MAX_INTERPOLATED_GAP + 1
    is_start[tracks.starts] = True
    return Runs.from_starts(is_start)


def interpolate_gaps(frame: np.ndarray, xyz: np.ndarray, stretches: Runs) -> InterpolatedTracks:
    """Fill the missed frames of each stretch by linear interpolation."""
    span = np.diff(frame, prepend=frame[:1])
    span[stretches.starts] = 1
    observed_rows = np.cumsum(span) - 1
    row_count = observed_rows[-1] + 1
    if row_count > len(frame):
        rows = np.arange(row_count)
        xyz = np.stack([np.interp(rows, observed_rows, coordinate) for coordinate in xyz.T], axis=1)
    return InterpolatedTracks(xyz, Runs(stretches.sum(span)), observed_rows, np.repeat(span, span))
