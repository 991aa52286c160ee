"""Estimate the motion that a file's tracks share, and test whether they share it rigidly.

The estimate is built from coarse to fine: a constant velocity first, then corrections over ever shorter
blocks of time. A correction is added only if different tracks agree on it significantly, so that the
tracks' own diffusion does not enter the estimate.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.gaps import interpolate_gaps, split_at_gaps
from diffmodes.features.runs import Runs

MIN_TRACK_COUNT = 8  # in a block of time: the mean motion of fewer tracks is largely their own
BLOCK_LENGTHS = (256, 64, 16, 4, 1)  # frames
WEIGHT_BLOCK_LENGTH = 16  # frames over which a track's weight is constant
MIN_AGREEMENT = 6.0  # standard errors
REWEIGHTING_ITERATIONS = 6
MIN_OUTSTANDING_RATIO = 16.0  # a block's squared mean over its expected value; chance gives this once in 10 million
MIN_ANISOTROPY_SCORE = 3.0  # standard errors
ANISOTROPY_BOUNDS = (0.1, 0.5)  # a smaller anisotropy is always accepted, and a larger one never
MAX_STATIONARY_FRACTION = 0.03  # of the tracks that the shared motion should have moved clearly


@dataclass(frozen=True)
class SharedMotion:
    """The motion that the tracks of one file share.

    Attributes
    ----------
    path : (N, dims) its displacement from the first frame to each position's frame, in the unit of the coordinates.
    velocity : (dims,) its mean displacement per frame.
    is_rigid : whether it moves all tracks alike.
    """

    path: np.ndarray
    velocity: np.ndarray
    is_rigid: bool


@dataclass(frozen=True)
class _Steps:
    """All one-frame steps of a file. `time` counts only the frames into which some track steps."""

    displacement: np.ndarray  # (steps, dims)
    time: np.ndarray  # (steps,)
    stretches: Runs
    frames: np.ndarray  # the frame number of each value of `time`

    def split_into_pieces(self, block_length: int) -> Runs:
        """Split the stretches at every multiple of `block_length`."""
        is_start = self.time % block_length == 0
        is_start[self.stretches.starts] = True
        return Runs.from_starts(is_start)


def estimate_shared_motion(frame: np.ndarray, xyz: np.ndarray, tracks: Runs) -> SharedMotion | None:
    """Estimate the motion that the tracks share, robustly against transport of some of them.

    Parameters
    ----------
    frame : (N,) frame numbers, strictly increasing within each track.
    xyz : (N, dims) coordinates, in any length unit.
    tracks : the partition of the positions into tracks.

    Returns
    -------
    SharedMotion, or None if too few tracks show one clearly.
    """
    if np.count_nonzero(tracks.lengths > 1) < MIN_TRACK_COUNT:
        return None
    steps = _collect_steps(frame, xyz, tracks)
    if steps is None:
        return None
    duration = len(steps.frames)
    velocity = np.zeros((duration, xyz.shape[1]))
    residual = steps.displacement
    weights = _compute_weights(steps, residual)
    for block_length in (duration, *(length for length in BLOCK_LENGTHS if length < duration)):
        correction = _estimate_correction(steps, residual, weights, block_length)
        if correction is not None:
            velocity += correction
            residual = steps.displacement - velocity[steps.time]
            weights = _compute_weights(steps, residual)
    if not velocity.any():
        return None
    path = np.cumsum(np.pad(velocity, ((1, 0), (0, 0))), axis=0)
    elapsed = np.searchsorted(steps.frames, frame, side="right")
    return SharedMotion(path[elapsed], velocity.mean(axis=0), _is_rigid(steps, residual))


def _collect_steps(frame: np.ndarray, xyz: np.ndarray, tracks: Runs) -> _Steps | None:
    """Return the steps, with short gaps interpolated, or None if nothing moves."""
    stretches = split_at_gaps(frame, tracks)
    interpolated = interpolate_gaps(frame, xyz, stretches)
    step_counts = interpolated.stretches.lengths - 1
    displacement = np.delete(np.diff(interpolated.xyz, axis=0), interpolated.stretches.starts[1:] - 1, axis=0)
    if not displacement.any():
        return None
    step_runs = Runs(step_counts[step_counts > 0])
    first_frame = frame[stretches.starts[step_counts > 0]]
    step_frame = step_runs.repeat(first_frame + 1) + step_runs.index_in_run
    frames = np.unique(step_frame)
    time = step_runs.repeat(np.searchsorted(frames, first_frame + 1)) + step_runs.index_in_run
    return _Steps(displacement, time, step_runs, frames)


def _compute_weights(steps: _Steps, residual: np.ndarray) -> np.ndarray:
    """Weight each step by the inverse mobility of its track at that time: immobile spots are the best fiducials.

    The mobility includes the net displacement, so a track that is being transported gets little weight.
    """
    pieces = steps.split_into_pieces(WEIGHT_BLOCK_LENGTH)
    net = pieces.sum(residual)
    mobility = (pieces.sum(_compute_squares(residual)) + _compute_squares(net)) / pieces.lengths
    typical = np.median(mobility) + 1e-12 * np.mean(steps.displacement**2)
    regulariser = 0.01 + 2 / pieces.lengths**2  # a few steps can be short by chance
    return pieces.repeat(1 / (mobility / typical + regulariser))


def _estimate_correction(
    steps: _Steps, residual: np.ndarray, weights: np.ndarray, block_length: int
) -> np.ndarray | None:
    """Return the (times, dims) velocity that the tracks share within blocks, or None if it is not significant."""
    pieces = steps.split_into_pieces(block_length)
    block = steps.time[pieces.starts] // block_length
    is_populated = np.bincount(block) >= MIN_TRACK_COUNT
    piece_sums = pieces.sum(residual * weights[:, None])

    # |Σ s_i|² - Σ |s_i|² is the sum of s_i·s_j over pairs of different tracks. Its mean is 0 if they are independent.
    piece_squares = _compute_squares(piece_sums)
    total_square = _compute_squares(_sum_by_block(block, piece_sums)) * is_populated
    noise_square = np.bincount(block, piece_squares) * is_populated
    agreement = np.sum(total_square - noise_square)
    pair_squares = noise_square**2 - np.bincount(block, piece_squares**2) * is_populated
    standard_error = np.sqrt(2 * max(pair_squares.sum(), 0) / residual.shape[1])
    is_significant = agreement > MIN_AGREEMENT * standard_error > 0
    is_outstanding = total_square > MIN_OUTSTANDING_RATIO * noise_square  # such as a jump of the stage
    if not (is_significant or is_outstanding.any()):
        return None

    # The Wiener factor shrinks the blocks' means by their share of noise. A single block's mean is kept whole.
    wiener_factor = agreement / total_square.sum() if is_significant else 0
    factors = np.where(is_outstanding | (len(is_populated) == 1), 1, wiener_factor) * is_populated
    times = np.arange(len(steps.frames))
    block_centres = np.bincount(times // block_length, times) / np.bincount(times // block_length)
    for _ in range(REWEIGHTING_ITERATIONS):
        block_sums = _sum_by_block(block, pieces.sum(residual * weights[:, None]))
        block_means = block_sums * (factors / np.bincount(block, pieces.sum(weights)))[:, None]
        correction = np.column_stack([np.interp(times, block_centres, axis) for axis in block_means.T])
        weights = _compute_weights(steps, residual - correction[steps.time])
    return correction


def _is_rigid(steps: _Steps, residual: np.ndarray) -> bool:
    """Test that the shared motion moves all tracks, and equally fast, over whole stretches and over short pieces."""
    shared = steps.displacement - residual
    for pieces in (steps.stretches, steps.split_into_pieces(2 * WEIGHT_BLOCK_LENGTH)):
        if _is_anisotropic(pieces, shared, residual):
            return False
    return not _has_stationary_tracks(steps, shared)


def _is_anisotropic(pieces: Runs, shared: np.ndarray, residual: np.ndarray) -> bool:
    """Test whether residual displacements are larger along the shared motion than across it.

    After a rigid drift is subtracted, no direction is special, whatever the modes. Speeds that differ leave
    residuals along the motion.
    """
    scale = _compute_axis_scale(residual)
    direction = pieces.sum(shared) * scale
    net = pieces.sum(residual) * scale / np.sqrt(pieces.lengths)[:, None]
    azimuth = np.arctan2(direction[:, 1], direction[:, 0])
    across_square = (net[:, 1] * np.cos(azimuth) - net[:, 0] * np.sin(azimuth)) ** 2
    direction_square = _compute_squares(direction)
    is_informative = (direction_square > 0) & net.any(axis=1)
    if not is_informative.any():
        return False
    along_square = np.vecdot(net, direction)[is_informative] ** 2 / direction_square[is_informative]
    square = along_square + across_square[is_informative] + 1e-300
    cosines = 2 * along_square / square - 1  # cos 2θ, which has mean 0 and variance 1/2 if θ is uniform
    weights = np.minimum(square / np.median(square), 4)  # capped, so that a few fast runs cannot decide
    anisotropy = np.average(cosines, weights=weights)
    standard_error = np.sqrt(np.sum(weights**2) / 2) / weights.sum()
    return bool(anisotropy > np.clip(MIN_ANISOTROPY_SCORE * standard_error, *ANISOTROPY_BOUNDS))


def _compute_axis_scale(residual: np.ndarray) -> np.ndarray:
    """Return a factor per axis that shrinks z if it is noisier than x and y."""
    scale = np.ones(residual.shape[1])
    variances = np.mean(np.diff(residual, axis=0) ** 2, axis=0)
    lateral_variance = variances[:2].mean()
    if len(scale) == 3 and variances[2] > lateral_variance:
        scale[2] = np.sqrt(lateral_variance / variances[2])
    return scale


def _has_stationary_tracks(steps: _Steps, shared: np.ndarray) -> bool:
    """Test whether several tracks stay behind, although the shared motion far exceeds their diffusion."""
    stretches = steps.stretches
    net = stretches.sum(steps.displacement)
    shared_square = _compute_squares(stretches.sum(shared))
    diffusion_square = stretches.sum(_compute_squares(steps.displacement)) - _compute_squares(net) / stretches.lengths
    is_testable = (stretches.lengths >= WEIGHT_BLOCK_LENGTH) & (shared_square > 9 * diffusion_square)
    # Runs can cancel the shared motion over a whole track by chance, but then not in each of its pieces.
    pieces = steps.split_into_pieces(2 * WEIGHT_BLOCK_LENGTH)
    piece_stretch = stretches.run_index[pieces.starts]
    observed_square = np.bincount(piece_stretch, _compute_squares(pieces.sum(steps.displacement)))
    residual_square = np.bincount(piece_stretch, _compute_squares(pieces.sum(steps.displacement - shared)))
    is_stationary = is_testable & (_compute_squares(net) < shared_square / 16) & (observed_square < residual_square / 2)
    return bool(is_stationary.sum() > max(1, MAX_STATIONARY_FRACTION * is_testable.sum()))


def _compute_squares(vectors: np.ndarray) -> np.ndarray:
    """Return the squared length of each row."""
    return np.einsum("nd,nd->n", vectors, vectors)


def _sum_by_block(block: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the (blocks, dims) sums of the rows of `vectors` that have the same `block`."""
    return np.column_stack([np.bincount(block, axis) for axis in vectors.T])
