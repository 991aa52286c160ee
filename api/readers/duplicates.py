"""Recognise one movie in two files, whatever their format, row order, ids and rounding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diffmodes.segment.pipeline.tracks import MovieTracks

QUANTILES = np.linspace(0, 1, 33)
TIME_BIN_COUNT = 16
TOLERANCE = 0.05  # of the mean step: above rounding errors, and far below the differences between movies


@dataclass(frozen=True)
class MovieSignature:
    """A few numbers that summarise the x and y of a movie."""

    position_count: int  # positions with finite coordinates
    profile: np.ndarray  # (K, 2) quantiles of x and y, then their means in successive time bins, in `length_unit`
    mean_step: float  # mean absolute step along one axis, in `length_unit`
    length_unit: str  # "µm" or "pixel"

    @cached_property
    def _min_x(self) -> float:
        return float(self.profile[0, 0])

    @cached_property
    def _magnitude(self) -> float:
        return float(np.abs(self.profile).sum())

    def matches(self, other: MovieSignature) -> bool:
        """Return whether `other` has the same positions. If only one is calibrated, their scale may differ."""
        if not (self.mean_step and other.mean_step) or self.position_count != other.position_count:
            return False
        scale = 1.0 if self.length_unit == other.length_unit else self._magnitude / other._magnitude
        tolerance = TOLERANCE * self.mean_step
        if abs(self._min_x - scale * other._min_x) >= tolerance:  # rejects nearly every pair without a NumPy call
            return False
        return bool(np.abs(self.profile - scale * other.profile).max() < tolerance)


def compute_signature(tracks: MovieTracks) -> MovieSignature:
    """Summarise a movie independently of its ids, its first frame number and its division into branches."""
    xy = tracks.xyz[:, :2]
    steps = np.abs(np.delete(np.diff(xy, axis=0), tracks.runs.starts[1:] - 1, axis=0))
    steps = steps[np.isfinite(steps)]
    is_finite = np.isfinite(xy).all(axis=1)
    xy = xy[is_finite]
    if not steps.any() or not xy.any():
        return MovieSignature(len(xy), np.zeros((0, 2)), 0.0, tracks.calibration.length_unit)
    frame = tracks.input_frame[is_finite]
    elapsed = frame - frame.min()
    time_bin = elapsed * TIME_BIN_COUNT // (elapsed.max() + 1)
    bin_sizes = np.maximum(np.bincount(time_bin, minlength=TIME_BIN_COUNT), 1)
    bin_means = np.stack([np.bincount(time_bin, axis, TIME_BIN_COUNT) / bin_sizes for axis in xy.T], axis=1)
    profile = np.concatenate([np.quantile(xy, QUANTILES, axis=0), bin_means])
    return MovieSignature(len(xy), profile, float(steps.mean()), tracks.calibration.length_unit)


def find_duplicates(movies: Sequence[MovieTracks]) -> dict[int, MovieTracks]:
    """Map the index of each repeated movie to its original: the first copy in its condition with the most units."""

    def count_unknown_units(index: int) -> int:
        calibration = movies[index].calibration
        return len({calibration.length_unit, calibration.time_unit} & {"pixel", "frame"})

    originals: dict[tuple[str, int], list[tuple[MovieSignature, MovieTracks]]] = defaultdict(list)
    duplicates = {}
    for index in sorted(range(len(movies)), key=count_unknown_units):
        signature = compute_signature(movies[index])
        candidates = originals[movies[index].source.condition, signature.position_count]
        original = next((movie for other, movie in candidates if other.matches(signature)), None)
        if original is None:
            candidates.append((signature, movies[index]))
        else:
            duplicates[index] = original
    return duplicates
