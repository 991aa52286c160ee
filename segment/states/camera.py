"""The fitted noise and exposure, in the form that the segments' fits take."""

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.features.fitting.intervals import Z_95
from diffmodes.segment.states.fit import FileFit
from diffmodes.segment.states.model import EXPOSURE, LOG_NOISE, NOISE_SPREAD
from diffmodes.segment.states.posterior import FilePosterior

NODE_ERROR = 0.15  # of a track's ln noise variance, per unit of its spread: the nodes resolve it no better


def describe_camera(
    fit: FileFit, posterior: FilePosterior | None, step_tracks: np.ndarray, track_count: int
) -> CameraEstimate:
    """Return the camera of one file. `step_tracks` has the index of each step's track.

    `posterior` is needed only if the noise differs between tracks.
    """
    model = fit.model
    camera = model.camera[0]
    dimension_count = fit.steps.displacement.shape[1]
    _, indices, _, _ = model.unpack(np.arange(len(model.parameters)))
    noise_index, exposure_index = indices[0, [LOG_NOISE, EXPOSURE]]
    axis_variances = np.exp(camera[[LOG_NOISE, LOG_NOISE, LOG_NOISE + 1][:dimension_count]])
    centre = 2 * axis_variances.mean() * fit.shared.length_unit**2
    rounding_offset = 2 * fit.steps.rounding_variance[0] * fit.shared.length_unit**2

    # Blur and noise trade off, so the error of the noise is given at a fixed exposure, and its shift with the exposure.
    exposure_variance = fit.covariance[exposure_index, exposure_index]
    slope = fit.covariance[noise_index, exposure_index] / exposure_variance if exposure_variance else 0.0
    relative_error = np.sqrt(max(fit.covariance[noise_index, noise_index] - slope**2 * exposure_variance, 0))
    exposure_limits = camera[EXPOSURE] + Z_95 * np.sqrt(exposure_variance) * np.array([-1, 1])
    exposure_range = exposure_limits.clip(0, [1, max(camera[EXPOSURE], 1)])

    step_counts = np.bincount(step_tracks, minlength=track_count)
    means, squares = np.zeros((2, track_count))
    if posterior:
        means = np.bincount(step_tracks, posterior.log_noise, track_count) / np.maximum(step_counts, 1)
        squares = np.bincount(step_tracks, posterior.squared_log_noise, track_count) / np.maximum(step_counts, 1)
    variances = np.maximum(squares - means**2, 0) + (NODE_ERROR * camera[NOISE_SPREAD]) ** 2
    track_offsets = centre * np.exp(means)
    typical_offset = centre * np.exp(np.average(means, weights=step_counts))
    return CameraEstimate(
        exposure=float(camera[EXPOSURE]),
        exposure_range=tuple(exposure_range.tolist()),
        offset=typical_offset + rounding_offset,
        offset_shifts=tuple((typical_offset * slope * (exposure_range - camera[EXPOSURE])).tolist()),
        track_offsets=track_offsets + rounding_offset,
        track_offset_errors=track_offsets * np.sqrt(relative_error**2 + variances),
        offset_error=typical_offset * relative_error,
        noise_varies=bool(model.is_camera_fitted[NOISE_SPREAD]),
    )
