"""The effects of a microscope and a tracker on a true path."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.recording import Recording
from diffmodes.sim.switching import Plan, simulate_true_path

BLUR_SUBSTEPS = 10
OUTLIER_FACTOR = 6  # the localisation error of an outlier over the usual one


@dataclass(frozen=True)
class Camera:
    """A model of imaging and tracking errors. The default has none. Lengths are in the path's unit.

    Attributes
    ----------
    noise : scalar or (n_tracks,) localisation error, as a standard deviation per axis.
    exposure : the fraction of the frame interval during which the shutter is open.
    missed : the fraction of frames in which the particle is not detected.
    gap_length : the mean length, in frames, of the blocks that are detected or missed as a whole.
    z_noise : the localisation error in z over that in x and y.
    noise_memory : the correlation of the localisation error between successive frames.
    noise_variation : the standard deviation of ln(`noise`) from frame to frame.
    outliers : the fraction of positions with OUTLIER_FACTOR times the localisation error.
    afterimage : the weight of the previous image in each image, as in a recursive video filter.
    repeated : the fraction of frames that are a copy of the previous frame.
    pixel : coordinates are rounded to multiples of this length.
    mislinked : the fraction of links that lead to another particle or to a false detection.
    link_distance : the root mean square length of those links.
    """

    noise: ArrayLike = 0.0
    exposure: float = 0.0
    missed: float = 0.0
    gap_length: float = 1.0
    z_noise: float = 1.0
    noise_memory: float = 0.0
    noise_variation: float = 0.0
    outliers: float = 0.0
    afterimage: float = 0.0
    repeated: float = 0.0
    pixel: float = 0.0
    mislinked: float = 0.0
    link_distance: float = 0.0


def simulate(
    rng: Generator, stretches: Plan, camera: Camera | None = None, dt: float = 1.0, dims: int = 2
) -> Recording:
    """Simulate a plan and record it with a camera.

    Parameters
    ----------
    rng : the source of randomness.
    stretches : what to simulate; see `plan` and `random_plan`.
    camera : the imaging errors; none by default.
    dt : the frame interval, in the time unit of the plan's parameters.
    dims : 2 or 3.

    Returns
    -------
    Recording, in the length unit of the plan's parameters.
    """
    camera = camera or Camera()
    substeps = BLUR_SUBSTEPS if camera.exposure else 1
    path = simulate_true_path(rng, stretches, dt, dims, substeps)
    return apply_camera_model(rng, stretches, path, camera)


def apply_camera_model(rng: Generator, stretches: Plan, path: np.ndarray, camera: Camera) -> Recording:
    """Apply blur, noise, linking errors and rounding to a true path, then drop the missed frames.

    `path` is the result of `simulate_true_path`. Each track is moved to start near the origin.
    """
    n_frames, _, dims = path.shape
    track = np.repeat(stretches.track, stretches.length)
    mode = np.repeat(stretches.mode, stretches.length)
    track_lengths = np.bincount(track)
    first_row = np.repeat(np.cumsum(track_lengths) - track_lengths, track_lengths)
    frame = np.arange(n_frames) - first_row

    xyz = _average_over_exposure(path, camera.exposure)
    xyz = _compute_moving_average(xyz, camera.afterimage)
    xyz = xyz - xyz[first_row] + _draw_localization_errors(rng, camera, track, dims)
    if camera.mislinked:
        xyz = xyz + _draw_linking_errors(rng, camera, first_row, dims)
    if camera.pixel:
        grid_offsets = rng.random((len(track_lengths), dims))
        xyz = np.round(xyz / camera.pixel + grid_offsets[track]) * camera.pixel
    if camera.repeated:
        is_copy = (rng.random(n_frames) < camera.repeated) & (frame > 0)
        copies = np.flatnonzero(is_copy)
        xyz[copies] = xyz[copies - 1]
    if not camera.missed:
        return Recording(track, frame, xyz, mode)

    block_index = np.cumsum(rng.random(n_frames) < 1 / camera.gap_length)
    is_block_detected = rng.random(n_frames + 1) >= camera.missed
    is_detected = is_block_detected[block_index] | (frame == 0)
    return Recording(track[is_detected], frame[is_detected], xyz[is_detected], mode[is_detected])


def _average_over_exposure(path: np.ndarray, exposure: float) -> np.ndarray:
    """Average each frame's last sub-steps: (frames, substeps, dims) -> (frames, dims)."""
    substeps = path.shape[1]
    exposed_substeps = max(exposure * substeps, 1)
    weights = np.clip(exposed_substeps - np.arange(substeps)[::-1], 0, 1)
    return np.einsum("fsd,s->fd", path, weights / weights.sum())


def _draw_localization_errors(rng: Generator, camera: Camera, track: np.ndarray, dims: int) -> np.ndarray:
    """Return the (frames, dims) errors of the positions of `track`."""
    n_frames = len(track)
    deviation = np.broadcast_to(np.asarray(camera.noise), track[-1] + 1)[track]
    if camera.noise_variation:
        log_factor = camera.noise_variation * rng.standard_normal(n_frames)
        deviation = deviation * np.exp(log_factor - camera.noise_variation**2)  # keeps the mean variance
    if camera.outliers:
        deviation = deviation * np.where(rng.random(n_frames) < camera.outliers, OUTLIER_FACTOR, 1)
    memory = camera.noise_memory
    errors = _compute_moving_average(rng.standard_normal((n_frames, dims)), memory)
    errors *= np.sqrt((1 + memory) / (1 - memory))  # restores unit variance
    errors[:, 2:] *= camera.z_noise
    return errors * deviation[:, None]


def _draw_linking_errors(rng: Generator, camera: Camera, first_row: np.ndarray, dims: int) -> np.ndarray:
    """Return (frames, dims) offsets. A wrong particle shifts the rest of the track, a false detection one frame."""
    n_frames = len(first_row)
    is_mislinked = rng.random((n_frames, 1)) < camera.mislinked
    is_permanent = rng.random((n_frames, 1)) < 0.5
    jumps = rng.standard_normal((n_frames, dims)) * (camera.link_distance / np.sqrt(dims)) * is_mislinked
    offsets = np.cumsum(jumps * is_permanent, axis=0)
    return offsets - offsets[first_row] + jumps * ~is_permanent


def _compute_moving_average(signal: np.ndarray, memory: float) -> np.ndarray:
    """Return y_t = memory·y_(t-1) + (1 - memory)·x_t. Each iteration doubles the number of terms summed."""
    average = signal * (1 - memory)
    lag = 1
    while memory**lag > 1e-12:
        average[lag:] += memory**lag * average[:-lag]
        lag *= 2
    return average
