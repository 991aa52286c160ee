"""What the camera adds to every MSD of a file: localisation noise, less motion blur.

Noise σ adds the offset 2σ² per axis to each lag, and an exposure e subtracts 2De/3. One segment shows
only their sum. Segments of different D separate them, because blur grows with D and noise does not.
This one estimator serves the segment fits and the hidden Markov model.
"""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from diffmodes.features.fitting.intervals import Z_95, Estimate
from diffmodes.features.fitting.offset_groups import GroupOffsets, fit_group_offsets
from diffmodes.features.fitting.segment_curves import Curves, Segments, compute_segment_curves
from diffmodes.features.fitting.track_noise import estimate_excess_offsets
from diffmodes.features.msd_fits import divide_or_default

EXPOSURES = np.array([0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1])  # frames; alpha is most sensitive near 0
MAX_EXPOSURE_RANGE = 0.5  # frames; with a wider interval the exposure counts as undetermined
MAX_OFFSET_RANGE = 0.4  # likewise for the noise, if the exposure's interval moves the offset by this fraction
DEGREES_OF_FREEDOM = 4  # of the Student's t distribution of the groups' offsets, which discounts outliers
ANOMALOUS_UPPER_ERROR = 0.1  # of the MSD at lag 1; wrong labels lower such a group's offset more than they raise it
MAX_FREE_EXPOSURE = 1.5  # frames; a video filter carries one image over into the next
MAX_EXCESS_CORRELATION = 0.05  # the most negative offset that a full exposure may leave, per MSD at lag 1
MAX_BRIGHT_EXCESS = 0.25  # a track is dim if its offset exceeds the pooled one by this fraction of its MSD at lag 1
POOLING_ITERATIONS = 10
MIN_OFFSET_ERROR = 1e-100  # only a given value has the error 0
MIN_AXIS_FACTOR = 0.2  # persistent or anisotropic motion must not leave an axis without noise


class Source(StrEnum):
    """Where the value of the noise or the exposure comes from."""

    GIVEN = auto()
    ESTIMATED = auto()
    UNDETERMINED = auto()


@dataclass(frozen=True)
class CameraEstimate:
    """One file's noise and blur: MSD per axis = the motion's MSD, blurred over `exposure`, plus the track's offset.

    Attributes
    ----------
    exposure : in frames. It is 0 unless it is given or the data show blur.
    exposure_range : the lowest and highest exposure that the data allow, in frames.
    exposure_source, noise_source : whether each was given, estimated, or is undetermined.
    offset : the pooled offset 2σ² in length², without the dim tracks if `noise_varies`. It is negative if steps
        are more correlated than `exposure` explains.
    offset_error : its standard error at `exposure`.
    offset_shifts : its change when the exposure moves to each end of `exposure_range`.
    free_exposures : the effective exposure of normal segments, at `exposure` and at each end of its range. It
        also absorbs the correlation that a video filter or persistent motion gives successive steps.
    track_offsets, track_offset_errors : (tracks,) arrays. They equal the pooled values unless `noise_varies`.
    noise_varies : whether the tracks differ in their noise.
    axis_noise_factors : (dims,) array, each axis's noise variance over their mean.
    """

    exposure: float
    exposure_range: tuple[float, float]
    exposure_source: Source
    noise_source: Source
    offset: float
    offset_error: float
    offset_shifts: tuple[float, float]
    free_exposures: tuple[float, ...]
    track_offsets: np.ndarray
    track_offset_errors: np.ndarray
    noise_varies: bool
    axis_noise_factors: np.ndarray

    @property
    def exposure_error(self) -> float:
        """The standard error that corresponds to `exposure_range`, in frames; 0 if the exposure is given."""
        return max(abs(limit - self.exposure) for limit in self.exposure_range) / Z_95

    @property
    def noise_variance(self) -> float:
        """The pooled σ² per axis, in length². Never negative."""
        return max(self.offset, 0) / 2

    @property
    def noise_variance_error(self) -> float:
        """The standard error of `noise_variance`, with the exposure's uncertainty; 0 if the noise is given."""
        if self.noise_source is Source.GIVEN:
            return 0.0
        return float(np.hypot(self.offset_error, np.abs(self.offset_shifts).max() / Z_95)) / 2

    @property
    def track_noise_variances(self) -> np.ndarray:
        """(tracks,) array: each track's σ² per axis, in length². Never negative."""
        return np.maximum(self.track_offsets, 0) / 2

    @property
    def noise(self) -> Estimate:
        """The pooled σ per axis, in the length unit. NaN if the noise is undetermined."""
        return self._convert_to_noise(np.array(self.offset), np.array(self.offset_error))

    @property
    def track_noise(self) -> Estimate:
        """Each track's σ per axis, as (tracks,) arrays in the length unit. NaN where it is undetermined."""
        return self._convert_to_noise(self.track_offsets, self.track_offset_errors)

    def _convert_to_noise(self, offsets: np.ndarray, errors: np.ndarray) -> Estimate:
        """Return σ = √(offset / 2), with an interval that allows for every exposure in `exposure_range`."""
        low = offsets + min(self.offset_shifts) - Z_95 * errors
        high = offsets + max(self.offset_shifts) + Z_95 * errors
        noise = Estimate(*np.sqrt(np.maximum([offsets, low, high], 0) / 2))
        if self.noise_source is not Source.UNDETERMINED:
            return noise
        # A dim track's noise may be far larger than anything that blur could account for.
        return noise.keep_where(self.noise_varies & (np.ptp(self.offset_shifts) < MAX_OFFSET_RANGE * offsets))


def estimate_camera(
    segments: Segments, exposure: float | None = None, noise: float | None = None, curves: Curves | None = None
) -> CameraEstimate:
    """Estimate whichever of the exposure and the localisation noise is not given.

    Parameters
    ----------
    segments : one file's tracks, split into runs of one mode or state. Whole tracks that are labelled
        "undetermined" serve too, but less well.
    exposure : in frames, if known.
    noise : the standard deviation per axis in the length unit, if known.
    curves : from `compute_segment_curves`, if the caller has them already.

    Returns
    -------
    The estimate, with time in frames.
    """
    if curves is None:
        curves = compute_segment_curves(segments)
    given_offset = None if noise is None else 2 * noise**2
    exposures = EXPOSURES if exposure is None else np.array([min(exposure, 1.0)])
    groups = fit_group_offsets(segments, curves, exposures) if None in (exposure, noise) else None
    if groups is None:
        pooled = _assume_offset(curves, exposures, given_offset)
    else:
        pooled = _fit_pooled_offset(groups, exposures, given_offset)

    excess = None
    if groups is not None and noise is None:
        pooled, excess = _fit_track_offsets(segments, curves, exposures, pooled)
    excess_offsets, excess_errors = np.zeros((2, segments.tracks.max(initial=-1) + 1)) if excess is None else excess

    exposure_source = Source.GIVEN
    if exposure is None:
        is_narrow = np.ptp(pooled.exposure_range) <= MAX_EXPOSURE_RANGE
        exposure_source = Source.ESTIMATED if is_narrow else Source.UNDETERMINED
    noise_source = Source.GIVEN
    if noise is None:
        is_separable = groups is not None and np.ptp(pooled.shifts) <= MAX_OFFSET_RANGE * pooled.offset
        noise_source = Source.ESTIMATED if is_separable else Source.UNDETERMINED
    axis_factors = np.ones(curves.dimension_count)
    if noise is None and pooled.offset > 0:
        axis_factors = np.maximum(1 + curves.axis_offsets / pooled.offset, MIN_AXIS_FACTOR)
    return CameraEstimate(
        exposure=pooled.exposure,
        exposure_range=pooled.exposure_range,
        exposure_source=exposure_source,
        noise_source=noise_source,
        offset=pooled.offset,
        offset_error=pooled.error,
        offset_shifts=pooled.shifts,
        free_exposures=pooled.free_exposures,
        track_offsets=pooled.offset + excess_offsets,
        track_offset_errors=np.hypot(pooled.error, excess_errors),
        noise_varies=excess is not None,
        axis_noise_factors=axis_factors / axis_factors.mean(),
    )


@dataclass(frozen=True)
class _PooledOffset:
    """The exposure and offset of the whole file; see `CameraEstimate`."""

    exposure: float
    exposure_range: tuple[float, float]
    offset: float
    error: float
    shifts: tuple[float, float]
    free_exposures: tuple[float, ...]


def _fit_track_offsets(
    segments: Segments, curves: Curves, exposures: np.ndarray, pooled: _PooledOffset
) -> tuple[_PooledOffset, tuple[np.ndarray, np.ndarray] | None]:
    """Return the pooled fit and `estimate_excess_offsets`. If the noise varies, the former is of the bright tracks."""
    excess = estimate_excess_offsets(segments, curves, pooled.offset, pooled.exposure, pooled.free_exposures[0])
    if excess is None:
        return pooled, None
    # Dim tracks distort the groups and hide blur, so both fits are repeated with groups that leave them out.
    is_bright = excess[0][segments.tracks] <= MAX_BRIGHT_EXCESS * curves.first_msd
    bright_groups = fit_group_offsets(segments, curves, exposures, is_bright)
    if bright_groups is None:
        return pooled, excess
    refined = _fit_pooled_offset(bright_groups, exposures, None)
    refined_excess = estimate_excess_offsets(
        segments, curves, refined.offset, refined.exposure, refined.free_exposures[0]
    )
    if refined_excess is None:
        return pooled, None
    # The pooled offset is that of the bright tracks, so their typical excess must be 0.
    excess_offsets, excess_errors = refined_excess
    bright_median = np.median(excess_offsets[segments.tracks[is_bright]])
    return refined, (excess_offsets - bright_median, excess_errors)


def _assume_offset(curves: Curves, exposures: np.ndarray, given_offset: float | None) -> _PooledOffset:
    """Return what is given. Without evidence there is no correction, but the noise could be most of a small step."""
    lowest, highest = exposures[[0, -1]].tolist()
    error = 0.0
    if given_offset is None:
        step_variances = np.sort(curves.first_msd[curves.first_msd > 0])
        error = float(step_variances[len(step_variances) // 2]) / Z_95 if len(step_variances) else MIN_OFFSET_ERROR
    return _PooledOffset(lowest, (lowest, highest), given_offset or 0.0, error, (0.0, 0.0), (lowest, lowest, highest))


def _fit_pooled_offset(groups: GroupOffsets, exposures: np.ndarray, given_offset: float | None) -> _PooledOffset:
    """Find the exposure at which all groups require the same offset, and that offset."""
    candidates = exposures
    if len(exposures) > 1:
        candidates = np.linspace(0, 1, 101)
        groups = replace(
            groups,
            values=np.transpose([np.interp(candidates, exposures, column) for column in groups.values.T]),
            errors=np.transpose([np.interp(candidates, exposures, column) for column in groups.errors.T]),
        )
    if given_offset is None:
        offsets, errors = _average_offsets(groups)
    else:
        offsets = np.full(len(candidates), given_offset)
        errors = np.zeros(len(candidates))

    chosen, limits = _choose_exposure(groups, offsets)
    offsets = np.maximum(offsets, _compute_min_offsets(groups, offsets, errors))
    shifts = offsets[limits] - offsets[chosen]
    return _PooledOffset(
        exposure=float(candidates[chosen]),
        exposure_range=(float(candidates[limits[0]]), float(candidates[limits[1]])),
        offset=float(offsets[chosen]),
        error=float(errors[chosen]),
        shifts=(float(shifts[0]), float(shifts[1])),
        free_exposures=tuple(_fit_free_exposures(groups, candidates, offsets)[[chosen, *limits]].tolist()),
    )


def _compute_min_offsets(groups: GroupOffsets, offsets: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the (exposures,) lower limit of the offset: 0, unless a negative one is significant.

    A negative offset stands for blur that was not detected. It would bias alpha if persistent motion were its
    cause, so it may not be lower than the anomalous groups themselves require.
    """
    limits = np.where(offsets < -Z_95 * errors, -np.inf, 0)
    weights = (groups.modes == "anomalous") / groups.variances
    anomalous_offsets = divide_or_default(np.vecdot(weights, groups.values), weights.sum(axis=1), -np.inf)
    return np.maximum(limits, np.minimum(anomalous_offsets, 0))


def _fit_free_exposures(groups: GroupOffsets, exposures: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return, for each exposure and its pooled offset, the effective exposure that fits the normal segments.

    With it, their D is the slope of the MSD beyond lag 1, whatever correlates successive steps.
    """
    is_normal = groups.modes == "normal"
    own_offsets = groups.values[:, is_normal]
    # MSD(1) = 2 D (1 - e/3) + offset, and each further frame of exposure raises the required offset by 2 D / 3.
    slopes = np.maximum(groups.step_variances[is_normal] - own_offsets, 0) / (3 - exposures[:, None])
    weights = slopes / groups.errors[:, is_normal] ** 2
    information = np.vecdot(weights, slopes)
    increments = divide_or_default(np.vecdot(weights, offsets[:, None] - own_offsets), information)
    is_significant = increments * np.sqrt(information) > Z_95
    return np.minimum(exposures + increments * is_significant, MAX_FREE_EXPOSURE)


def _average_offsets(groups: GroupOffsets) -> tuple[np.ndarray, np.ndarray]:
    """Return the (exposures,) robust mean of the groups' offsets under Student's t, and its standard error."""
    variances = groups.variances
    weights = 1 / variances
    for _ in range(POOLING_ITERATIONS):
        means = np.vecdot(weights, groups.values) / weights.sum(axis=1)
        squared_residuals = (groups.values - means[:, None]) ** 2 / variances
        weights = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + squared_residuals) / variances
    errors = np.linalg.norm(weights * groups.errors, axis=1) / weights.sum(axis=1)
    # Groups that disagree by more than their variances allow enlarge the error.
    dispersion = np.vecdot(weights * variances, squared_residuals) / max(len(groups.modes) - 1, 1)
    return means, np.maximum(errors * np.sqrt(np.maximum(dispersion, 1)), MIN_OFFSET_ERROR)


def _choose_exposure(groups: GroupOffsets, offsets: np.ndarray) -> tuple[int, list[int]]:
    """Return the index of the exposure to use, and those of the lowest and highest that the data allow."""
    # Noise cannot be negative, so a negative offset counts as evidence for more blur.
    residuals = groups.values - np.maximum(offsets, 0)[:, None]
    is_anomalous = groups.modes == "anomalous"
    upper_variances = groups.errors**2 + (ANOMALOUS_UPPER_ERROR * groups.step_variances) ** 2
    variances = np.where(is_anomalous & (residuals > 0), upper_variances, groups.variances)
    deviances = (DEGREES_OF_FREEDOM + 1) * np.log1p(residuals**2 / variances / DEGREES_OF_FREEDOM)  # Student's t
    totals = deviances.sum(axis=1)
    dispersion = max(totals.min() / max(len(groups.modes) - 1, 1), 1)
    excess = (totals - totals.min()) / dispersion
    plausible = np.flatnonzero(excess <= Z_95**2)
    # Steps that are more correlated than a full exposure explains have another cause, and say nothing about blur.
    margins = Z_95 * groups.errors[-1] + MAX_EXCESS_CORRELATION * groups.step_variances
    is_persistent = groups.step_counts @ (groups.values[-1] < -margins) > groups.step_counts.sum() / 2
    if plausible[0] == 0 or is_persistent:
        return 0, [0, plausible[-1]]
    likelihoods = np.exp(-excess / 2)
    mean_index = likelihoods @ np.arange(len(excess)) / likelihoods.sum()
    chosen = int(np.clip(round(mean_index), plausible[0], plausible[-1]))

    # Persistent motion in fast particles looks like blur, but only true blur affects the subdiffusive ones too.
    # If they would need too large an offset, the exposure is the least that they themselves allow.
    subdiffusive = deviances[: chosen + 1, is_anomalous].sum(axis=1)
    allowed = np.flatnonzero(subdiffusive <= subdiffusive.min() + Z_95**2)
    if allowed[-1] < chosen:
        return allowed[0], [allowed[0], plausible[-1]]
    return chosen, [plausible[0], plausible[-1]]
