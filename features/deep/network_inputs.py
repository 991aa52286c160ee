"""The inputs of the `deep` network: numbers that are invariant under shift, rotation and scale.

They are the terms of the modes' likelihoods. A particle's recent positions predict its next step: away from
them if it is transported, towards them if it is trapped or anomalous, and not at all if it is free.
The network only has to weight and sum these terms.
"""

from typing import NamedTuple

import numpy as np

from diffmodes.features.deep.stretch_statistics import compute_stretch_statistics
from diffmodes.features.gaps import InterpolatedTracks
from diffmodes.features.runs import Runs

WINDOW_LENGTHS = (2, 4, 8, 16, 32, 64, 192)  # frames before and after each step
STEP_LAGS = (1, 2, 3)  # of the products of steps, which show noise and blur
NARROW_HALF_WIDTH = 3  # frames: this and the next window measure the local step size
WIDE_HALF_WIDTH = 16  # frames, for the local size of the steps


class NetworkInputs(NamedTuple):
    """Dimensionless float32 arrays, with values of order 1.

    Attributes
    ----------
    per_frame : (frames, 47).
    per_stretch : (stretches, 19); see `compute_stretch_statistics`.
    """

    per_frame: np.ndarray
    per_stretch: np.ndarray


def compute_network_inputs(tracks: InterpolatedTracks, groups: Runs) -> NetworkInputs:
    """Compute the inputs for every frame and every stretch.

    Parameters
    ----------
    tracks : stretches with one row per frame, in any length unit.
    groups : the partition of the stretches into experiments.

    Returns
    -------
    NetworkInputs
    """
    steps, log_step_size = _normalise_steps(tracks, groups)
    per_frame = _compute_frame_inputs(steps, log_step_size, tracks)
    per_stretch = compute_stretch_statistics(steps, log_step_size, tracks.span, tracks.stretches, groups)
    return NetworkInputs(per_frame, per_stretch)


def _compute_frame_inputs(steps: np.ndarray, log_step_size: np.ndarray, tracks: InterpolatedTracks) -> np.ndarray:
    """Return the (frames, inputs) table for normalised (dims, frames) steps."""
    dims, n_frames = steps.shape
    stretches = tracks.stretches
    frames_before = stretches.index_in_run
    frames_after = stretches.repeat(stretches.lengths) - 1 - frames_before
    squares = _dot_columns(steps, steps) * tracks.span  # an interpolated step is 1/span of the observed one
    cumulative_squares = _compute_prefix_sums(squares)
    row = np.arange(n_frames)

    def compute_mean_square(half_width: int) -> np.ndarray:
        start = row - np.minimum(half_width, frames_before - 1)
        stop = row + np.minimum(half_width, frames_after) + 1
        return (cumulative_squares[stop] - cumulative_squares[start]) / np.maximum(stop - start, 1) + 1e-3

    local_mean_square = compute_mean_square(WIDE_HALF_WIDTH)
    inputs = [
        np.sqrt(squares / local_mean_square) * 2 - 2,
        np.log(local_mean_square),
        np.log(compute_mean_square(NARROW_HALF_WIDTH) / local_mean_square),
        stretches.repeat(log_step_size),
        squares == 0,
        np.log(tracks.span) * 2,
        np.log1p(np.minimum(frames_before, WINDOW_LENGTHS[-1])) / 2 - 2,
        np.log1p(np.minimum(frames_after, WINDOW_LENGTHS[-1])) / 2 - 2,
        np.full(n_frames, dims == 3),
    ]
    scale = (dims / local_mean_square).astype(np.float32) ** 0.5  # makes a step about 1 per axis
    scaled_steps = steps.astype(np.float32) * scale
    for lag in STEP_LAGS:
        earlier_steps = np.roll(scaled_steps, lag, axis=1)
        inputs.append(_dot_columns(scaled_steps, earlier_steps) * (frames_before > lag))

    # `past` points from the mean of the earlier positions to the step's start, and `future` from its end
    # to the mean of the later ones.
    path = np.cumsum(steps, axis=1)
    step_starts = path - steps
    prefix_sums = _compute_prefix_sums(path)
    for window_length in WINDOW_LENGTHS:
        past_count = np.minimum(window_length, frames_before)
        future_count = np.minimum(window_length, frames_after + 1)
        past_sum = prefix_sums[:, :-1] - prefix_sums.take(row - past_count, axis=1)
        future_sum = prefix_sums.take(row + future_count, axis=1) - prefix_sums[:, :-1]
        past = _standardise_offsets(past_count * step_starts - past_sum, past_count, scale)
        future = _standardise_offsets(future_sum - future_count * path, future_count, scale)
        inputs += [
            np.sqrt(_dot_columns(past, past)) * 2 - 2,
            np.sqrt(_dot_columns(future, future)) * 2 - 2,
            _dot_columns(scaled_steps, past),
            _dot_columns(scaled_steps, future),
            _dot_columns(past, future),
        ]
    table = np.empty((len(inputs), n_frames), dtype=np.float32)
    for index, values in enumerate(inputs):
        table[index] = _compute_arcsinh(values.astype(np.float32))  # compresses outliers, and is linear near 0
    return table.T


def _compute_arcsinh(x: np.ndarray) -> np.ndarray:
    """Return arcsinh(x) = ±ln(|x| + √(x² + 1)). np.arcsinh is several times slower on processors without AVX-512."""
    magnitude = np.log(np.abs(x) + np.sqrt(x * x + 1))
    return np.copysign(magnitude, x)


def _dot_columns(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of columns of two (dims, n) arrays."""
    return np.einsum("dn,dn->n", a, b)


def _compute_prefix_sums(values: np.ndarray) -> np.ndarray:
    """Return `sums` such that sums[..., j] - sums[..., i] is the sum of values[..., i:j]."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def _standardise_offsets(summed_offsets: np.ndarray, count: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the mean offset from `count` positions, over its standard deviation √(count / 3) in free diffusion."""
    n = np.maximum(count, 1).astype(np.float32)
    return summed_offsets.astype(np.float32) * (scale / (n * np.sqrt(n / 3)))


def _normalise_steps(tracks: InterpolatedTracks, groups: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Return (dims, frames) steps with a mean square of 1 in each stretch, and ln of each original mean square.

    That logarithm is relative to the experiment's mean, so it has no unit either.
    """
    stretches = tracks.stretches
    steps = np.diff(tracks.xyz.T, axis=1, prepend=tracks.xyz.T[:, :1])
    steps[:, stretches.starts] = 0
    if len(steps) == 3:
        steps = _shrink_noisiest_direction(steps, Runs(groups.sum(stretches.lengths)))
    step_counts = stretches.lengths - 1
    mean_square = stretches.sum(_dot_columns(steps, steps) * tracks.span) / np.maximum(step_counts, 1)
    is_moving = mean_square > 0
    mean_square = np.where(is_moving, mean_square, 1)
    weights = step_counts * is_moving
    group_mean = groups.sum(weights * np.log(mean_square)) / np.maximum(groups.sum(weights), 1)
    log_step_size = np.where(is_moving, np.log(mean_square) - groups.repeat(group_mean), 0)
    unit_steps = steps / stretches.repeat(np.sqrt(mean_square))
    return np.ascontiguousarray(unit_steps), log_step_size.clip(-8, 8)


def _shrink_noisiest_direction(steps: np.ndarray, experiments: Runs) -> np.ndarray:
    """Shrink the noisiest direction in 3D (usually z), so that it does not dominate the other two.

    Noise is measured in the differences between successive steps, which transport does not affect.
    """
    differences = np.diff(steps, axis=1, prepend=0)
    differences[:, experiments.starts] = 0
    covariance = experiments.sum((differences[:, None] * differences).transpose(2, 0, 1))
    variances, directions = np.linalg.eigh(covariance)
    regulariser = variances.mean(axis=1) * 30 / experiments.lengths + 1e-300  # few steps give no reliable ratio
    factor = ((variances[:, 1] + regulariser) / (variances[:, 2] + regulariser)) ** 0.75
    noisiest = experiments.repeat(directions[:, :, 2]).T
    return steps - noisiest * (_dot_columns(noisiest, steps) * experiments.repeat(1 - factor))
