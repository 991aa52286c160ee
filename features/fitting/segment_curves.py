"""Segments, and their MSD at the few lags that the estimators use."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diffmodes.features.displacement import sum_squared_displacements
from diffmodes.features.fitting.frame_grid import batch_on_frame_grid
from diffmodes.features.msd_fits import divide_or_default
from diffmodes.features.runs import Runs

LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24])
MAX_DIRECTED_LAG = 8  # a directed run may bend at longer lags


@dataclass(frozen=True)
class Segments:
    """Parts of tracks with one mode each, stored end to end.

    Attributes
    ----------
    frame : (positions,) integer array.
    xyz : (positions, dims) array, in any length unit.
    runs : the rows of each segment.
    modes : (segments,) array of labels such as "normal".
    track_indices : (segments,) array, the index of each segment's track. By default each is a track of its own.
    """

    frame: np.ndarray
    xyz: np.ndarray
    runs: Runs
    modes: np.ndarray
    track_indices: np.ndarray | None = None

    @cached_property
    def durations(self) -> np.ndarray:
        """(segments,) array: the frames from the first position to the last."""
        return self.frame[self.runs.stops - 1] - self.frame[self.runs.starts]

    @cached_property
    def tracks(self) -> np.ndarray:
        """(segments,) array: `track_indices`, or its default."""
        return np.arange(len(self.runs)) if self.track_indices is None else self.track_indices

    def find_mode(self, mode: str) -> np.ndarray:
        """Return a (segments,) mask of those that are fitted as `mode`. An undetermined segment is fitted as normal."""
        if mode == "normal":
            return (self.modes == "normal") | (self.modes == "undetermined")
        return self.modes == mode

    def select(self, indices: np.ndarray) -> Segments:
        """Return the segments at `indices`."""
        runs, rows = self.runs.select(indices)
        xyz = self.xyz.take(rows, axis=0)
        return Segments(self.frame[rows], xyz, runs, self.modes[indices], self.tracks[indices])


@dataclass(frozen=True)
class Curves:
    """MSD curves at a common set of lags, one curve per row.

    Attributes
    ----------
    lags : (lags,) array, in frames.
    msd : (curves, lags) array, per axis, in length². 0 where there is no pair.
    pair_counts : (curves, lags) array.
    gapless_pair_counts : (curves, lags) array, the pairs that there would be without missed frames.
    axis_offsets : (dims,) array, how much each axis's noise offset exceeds their mean, in length².
    """

    lags: np.ndarray
    msd: np.ndarray
    pair_counts: np.ndarray
    gapless_pair_counts: np.ndarray
    axis_offsets: np.ndarray

    @property
    def dimension_count(self) -> int:
        """2 or 3."""
        return len(self.axis_offsets)

    @cached_property
    def first_msd(self) -> np.ndarray:
        """(curves,) array: the MSD at each curve's first lag that has a pair."""
        return self.msd[np.arange(len(self.msd)), np.argmax(self.pair_counts > 0, axis=1)]

    def select(self, indices: np.ndarray, mode: str) -> Curves:
        """Return the curves at `indices`, at the lags that `mode` uses and up to the last that has a pair."""
        pair_counts = self.pair_counts[indices]
        is_used = pair_counts.any(axis=0)
        if mode == "directed":
            is_used &= self.lags <= MAX_DIRECTED_LAG
        lag_count = 1 + np.flatnonzero(is_used).max(initial=0)
        return replace(
            self,
            lags=self.lags[:lag_count],
            msd=self.msd[indices, :lag_count],
            pair_counts=pair_counts[:, :lag_count],
            gapless_pair_counts=self.gapless_pair_counts[indices, :lag_count],
        )


def compute_segment_curves(segments: Segments) -> Curves:
    """Return each segment's MSD at LAGS. A directed segment's mean velocity is subtracted first.

    Parameters
    ----------
    segments : one file's segments.

    Returns
    -------
    One curve per segment.
    """
    runs = segments.runs
    dimension_count = segments.xyz.shape[1]
    xyz = _subtract_transport(segments)
    sums = np.zeros((len(runs), len(LAGS)))
    pair_counts = np.zeros((len(runs), len(LAGS)))
    for indices, batch in batch_on_frame_grid(segments.frame, xyz, runs):
        sums[indices], pair_counts[indices] = sum_squared_displacements(batch, LAGS)

    # A few positions with gaps between them may have no pair at the short LAGS. Their steps then stand for lag 1.
    short_pair_counts = pair_counts @ (LAGS <= MAX_DIRECTED_LAG)
    unpaired = np.flatnonzero((short_pair_counts == 0) & (runs.lengths > 1))
    if len(unpaired):
        unpaired_runs, rows = runs.select(unpaired)
        is_step = unpaired_runs.index_in_run > 0
        squared_steps = np.sum((xyz[rows] - xyz[rows - 1]) ** 2, axis=1) * is_step
        pair_counts[unpaired, 0] = unpaired_runs.lengths - 1
        sums[unpaired, 0] = pair_counts[unpaired, 0] * unpaired_runs.sum(squared_steps) / segments.durations[unpaired]

    msd = divide_or_default(sums, dimension_count * pair_counts)
    gapless_pair_counts = np.maximum(segments.durations[:, None] + 1 - LAGS, 0)
    return Curves(LAGS, msd, pair_counts, gapless_pair_counts, _estimate_axis_offsets(xyz, runs))


def _subtract_transport(segments: Segments) -> np.ndarray:
    """Return the positions less the uniform motion from each directed segment's first position to its last."""
    directed = np.flatnonzero(segments.find_mode("directed"))
    if len(directed) == 0:
        return segments.xyz
    starts = segments.runs.starts[directed]
    net_displacements = segments.xyz[segments.runs.stops[directed] - 1] - segments.xyz[starts]
    velocities = divide_or_default(net_displacements, segments.durations[directed, None])
    runs, rows = segments.runs.select(directed)
    elapsed = segments.frame[rows] - runs.repeat(segments.frame[starts])
    xyz = segments.xyz.astype(float)
    for axis, velocity in enumerate(velocities.T):
        xyz[rows, axis] -= runs.repeat(velocity) * elapsed
    return xyz


def _estimate_axis_offsets(xyz: np.ndarray, runs: Runs) -> np.ndarray:
    """Return how the offset differs between z and the other axes. Noise σ gives successive steps the covariance -σ²."""
    in_one_segment = runs.index_in_run[2:] >= 2 if xyz.shape[1] == 3 else np.zeros(0, dtype=bool)
    if not in_one_segment.any():
        return np.zeros(xyz.shape[1])
    steps = np.diff(xyz, axis=0)
    offsets = -2 * (in_one_segment @ (steps[1:] * steps[:-1])) / in_one_segment.sum()
    offsets[:2] = offsets[:2].mean()
    return offsets - offsets.mean()
