"""Each mode's parameters with 95 % intervals, allowing for noise, blur and missed frames. Time is in frames."""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.features.fitting.intervals import Z_95, Interval
from diffmodes.features.fitting.motion_models import ALPHAS, tabulate_shapes
from diffmodes.features.fitting.segment_curves import Curves, Segments, compute_segment_curves
from diffmodes.features.fitting.speed import estimate_speed
from diffmodes.features.fitting.trap_size import compute_position_moments, estimate_radius
from diffmodes.features.fitting.weighted_fit import TRANSPORT_POWER, CurveFit, CurveModel, fit_curves, fit_with_weights
from diffmodes.features.msd_fits import divide_or_default
from diffmodes.features.parallel import map_in_threads

PARAMETERS = ("D", "speed", "radius", "alpha", "K_alpha")
MIN_POSITIONS = {"normal": 2, "directed": 5, "confined": 8, "anomalous": 8}
BATCH_SIZE = 2000  # segments


class EmptyReason(StrEnum):
    """Why a segment lacks an estimate that applies to its mode."""

    TOO_FEW_POSITIONS = auto()
    NO_MOTION = auto()
    TRAP_NOT_EXPLORED = auto()
    TRAP_BELOW_NOISE = auto()
    ALPHA_UNDETERMINED = auto()

    @property
    def description(self) -> str:
        """A sentence for the user."""
        return {
            EmptyReason.TOO_FEW_POSITIONS: "The segment has too few positions for a fit of its mode.",
            EmptyReason.NO_MOTION: "No motion stands out from the localisation noise, so there is no alpha.",
            EmptyReason.TRAP_NOT_EXPLORED: "The particle explored too little of its trap to give a radius.",
            EmptyReason.TRAP_BELOW_NOISE: "The localisation noise explains the whole spread, so there is no radius.",
            EmptyReason.ALPHA_UNDETERMINED: "The interval of alpha would be wider than its whole range.",
        }[self]


@dataclass(frozen=True)
class SegmentEstimates:
    """The fits of a set of segments.

    Attributes
    ----------
    parameters : (segments,) estimates by name, in the length unit and frames. NaN where empty or not applicable.
    empty_reasons : (segments,) object array, an `EmptyReason` value or "".
    """

    parameters: dict[str, Interval]
    empty_reasons: np.ndarray


def estimate_parameters(
    segments: Segments,
    camera: CameraEstimate,
    worker_count: int = 1,
) -> SegmentEstimates:
    """Fit each segment with the model of its mode.

    Parameters
    ----------
    segments : one file's segments.
    camera : the file's noise and blur.
    worker_count : the number of threads; the result does not depend on it.

    Returns
    -------
    The estimates of all PARAMETERS.
    """
    curves = compute_segment_curves(segments)
    lengths = segments.runs.lengths
    empty_reasons = np.full(len(lengths), "", dtype=object)
    batches = []
    for mode, min_positions in MIN_POSITIONS.items():
        has_mode = segments.find_mode(mode)
        empty_reasons[has_mode & (lengths < min_positions)] = EmptyReason.TOO_FEW_POSITIONS.value
        members = np.flatnonzero(has_mode & (lengths >= min_positions))
        members = members[np.argsort(lengths[members], kind="stable")]  # a batch of short segments needs fewer lags
        batches += [(mode, members[start : start + BATCH_SIZE]) for start in range(0, len(members), BATCH_SIZE)]

    def fit_batch(batch: tuple[str, np.ndarray]) -> SegmentEstimates:
        mode, indices = batch
        return _fit_mode(mode, segments.select(indices), curves.select(indices, mode), camera)

    parameters = {name: Interval.create_empty(len(lengths)) for name in PARAMETERS}
    for (_, indices), fitted in zip(batches, map_in_threads(fit_batch, batches, worker_count)):
        empty_reasons[indices] = fitted.empty_reasons
        for name, estimate in fitted.parameters.items():
            parameters[name].assign(indices, estimate)
    return SegmentEstimates(parameters, empty_reasons)


@dataclass(frozen=True)
class _ExposureFit:
    """The fit of a batch of segments under one assumed exposure, with each segment's offset at that exposure."""

    exposure: float
    offsets: np.ndarray
    offset_errors: np.ndarray
    fit: CurveFit

    def compute_errors(self, column: int) -> np.ndarray:
        """Return the standard errors of one parameter, including the offset's uncertainty."""
        return np.hypot(self.fit.errors[:, column], self.fit.offset_derivatives[:, column] * self.offset_errors)

    def estimate_scale(self) -> Interval:
        """Return D or K. A variance's error grows with it, so the interval is symmetric on a logarithmic scale."""
        values = np.maximum(self.fit.values[:, 0], 0)
        errors = self.compute_errors(0)
        magnitudes = np.maximum(values + np.maximum(self.offsets, 0) / 2, errors)  # the error is proportional to this
        log_widths = Z_95 * divide_or_default(errors, magnitudes)
        low = values + magnitudes * np.expm1(-log_widths)
        high = values + magnitudes * np.expm1(log_widths)
        return Interval(values, low, high).clip(0)

    def estimate_alpha(self) -> Interval:
        """Return the exponent of a fit to the anomalous model."""
        return Interval.from_standard_error(self.fit.values[:, -1], self.compute_errors(-1)).clip(0, 2)


def _fit_exposures(mode: str, segments: Segments, curves: Curves, camera: CameraEstimate) -> list[_ExposureFit]:
    """Fit at the estimated exposure first, then at the ends of its range."""
    offsets = camera.track_offsets[segments.tracks]
    offset_errors = camera.track_offset_errors[segments.tracks]
    free_powers = (TRANSPORT_POWER,) if mode == "directed" else ()
    exposures = (camera.exposure, *camera.exposure_range)
    fits: list[_ExposureFit] = []
    for exposure, shift in dict.fromkeys(zip(exposures, (0.0, *camera.offset_shifts))):  # without duplicates
        model = CurveModel(tabulate_shapes(mode, curves.dimension_count, exposure), offsets + shift, free_powers)
        fit = fit_with_weights(curves, model, fits[0].fit.weights) if fits else fit_curves(curves, model)
        fits.append(_ExposureFit(exposure, offsets + shift, offset_errors, fit))
    return fits


def _fit_mode(mode: str, segments: Segments, curves: Curves, camera: CameraEstimate) -> SegmentEstimates:
    """Estimate the parameters of segments of one mode. Each interval spans those of all plausible exposures."""
    fits = _fit_exposures(mode, segments, curves, camera)
    main_fit = fits[0]
    scales = [fit.estimate_scale() for fit in fits]
    scale = Interval.combine_intervals(scales)
    parameters = {"D": scale}
    reasons = np.full(len(segments.runs), "", dtype=object)
    match mode:
        case "directed":
            intercepts = main_fit.offsets - 2 * scale.value * camera.exposure / 3
            parameters["speed"] = estimate_speed(segments, scale.value, intercepts)
        case "confined":
            moments = compute_position_moments(segments)
            radii = [
                estimate_radius(moments, D.value, fit.exposure, fit.offsets, fit.offset_errors)
                for fit, D in zip(fits, scales)
            ]
            parameters["radius"] = Interval.combine_intervals(radii)
            reasons[np.isnan(radii[0].value)] = EmptyReason.TRAP_NOT_EXPLORED.value
            reasons[moments.subtract_noise(main_fit.offsets) == 0] = EmptyReason.TRAP_BELOW_NOISE.value
        case "anomalous":
            reasons[Z_95 * main_fit.compute_errors(-1) >= np.ptp(ALPHAS)] = EmptyReason.ALPHA_UNDETERMINED.value
            reasons[scale.value == 0] = EmptyReason.NO_MOTION.value
            alpha = Interval.combine_intervals([fit.estimate_alpha() for fit in fits])
            parameters = {"alpha": alpha.keep_where(reasons == ""), "K_alpha": scale.keep_where(reasons == "")}
    return SegmentEstimates(parameters, reasons)
