"""The radius of a trap, from the variance of the positions."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.intervals import Z_95, Interval
from diffmodes.features.fitting.motion_models import compute_averaged_variance, compute_wall_eigenmodes
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.msd_fits import divide_or_default

MIN_EXPLORED_FRACTION = 0.25  # of its trap's variance; a particle that has explored less gives no radius
MAX_LOG_ERROR = 3  # keeps the interval of an undetermined radius finite
CORRECTION_ITERATIONS = 2  # of the correction for short stays, which depends on the radius


@dataclass(frozen=True)
class PositionMoments:
    """How each segment's positions are distributed about their mean.

    Attributes
    ----------
    variances : (segments,) array, per axis, in length².
    softness : (segments,) array, the squared distance's relative variance: 1 for a Gaussian, 1/3 for a uniform disc.
    position_counts, frame_counts : (segments,) arrays. The frames include missed ones.
    dimension_count : 2 or 3.
    """

    variances: np.ndarray
    softness: np.ndarray
    position_counts: np.ndarray
    frame_counts: np.ndarray
    dimension_count: int

    def subtract_noise(self, offsets: np.ndarray) -> np.ndarray:
        """Return the variances less those of noise with the (segments,) MSD `offsets`. Never negative."""
        return np.maximum(self.variances - offsets / 2 * (1 - 1 / self.position_counts), 0)


def compute_position_moments(segments: Segments) -> PositionMoments:
    """Return the second and fourth moments of each segment's positions.

    Parameters
    ----------
    segments : the confined segments.

    Returns
    -------
    The input of `estimate_radius`.
    """
    runs = segments.runs
    dimension_count = segments.xyz.shape[1]
    squared_distances = np.zeros(runs.row_count)
    for coordinate in segments.xyz.T:
        squared_distances += (coordinate - runs.repeat(runs.mean(coordinate))) ** 2
    second_moments = runs.mean(squared_distances)
    relative_variances = divide_or_default(runs.mean(squared_distances**2), second_moments**2, 2) - 1
    softness = np.maximum(dimension_count / 2 * relative_variances, 0.3)
    variances = second_moments / dimension_count
    return PositionMoments(variances, softness, runs.lengths, segments.durations + 1, dimension_count)


def estimate_radius(
    moments: PositionMoments, D: np.ndarray, exposure: float, offsets: np.ndarray, offset_errors: np.ndarray
) -> Interval:
    """Return r = √((dims + 2) V), the radius of the disc or ball in which positions have the variance V per axis.

    The observed variance has gained the noise. It has lost a fraction to blur, and a fraction because
    it is measured from the segment's own mean, which is not quite the trap's centre. Both fractions
    depend on the relaxation time, and so on V, which is therefore found by iteration.

    Parameters
    ----------
    moments : of the segments' positions.
    D : (segments,) array, in length² per frame.
    exposure : in frames.
    offsets, offset_errors : (segments,) arrays, the MSD offset 2σ² and its standard error.

    Returns
    -------
    (segments,) radii, NaN if the noise explains all variance or too little of the trap was explored.
    """
    dimension_count = moments.dimension_count
    slowest_rate = compute_wall_eigenmodes(dimension_count)[0][0]
    motion_variances = moments.subtract_noise(offsets)
    variances = motion_variances
    for _ in range(CORRECTION_ITERATIONS):
        squared_radii = (dimension_count + 2) * variances
        rates = np.clip(divide_or_default(slowest_rate * D, squared_radii, np.inf), 1e-9, 10)  # per frame
        discrete_rates = 2 * np.tanh(rates / 2)  # positions are sampled once per frame, not continuously
        centre_fractions = compute_averaged_variance(discrete_rates * moments.frame_counts)
        observed_fractions = compute_averaged_variance(rates * exposure) - centre_fractions
        variances = motion_variances / np.maximum(observed_fractions, MIN_EXPLORED_FRACTION)  # Eq F3

    # Behind a hard wall the squared distance from the centre varies less, and decorrelates sooner, than in a soft trap.
    independent_counts = moments.position_counts * np.tanh(rates / np.sqrt(moments.softness))
    relative_errors = np.sqrt(2 / dimension_count * (moments.softness / independent_counts + centre_fractions**2))
    observed_errors = np.hypot(relative_errors * moments.variances, offset_errors / 2)
    variance_errors = observed_errors / np.maximum(observed_fractions, 2 * MIN_EXPLORED_FRACTION)
    interval_factors = np.exp(Z_95 * np.minimum(divide_or_default(variance_errors, variances) / 2, MAX_LOG_ERROR))
    radii = np.sqrt((dimension_count + 2) * variances)
    is_identifiable = (motion_variances > 0) & (centre_fractions < 1 - MIN_EXPLORED_FRACTION)
    return Interval(radii, radii / interval_factors, radii * interval_factors).keep_where(is_identifiable)
