"""The mean squared displacement (MSD). Missed frames are rows of NaN, so a lag is always elapsed time.

Start with `sum_squared_displacements`, which is the definition. For many lags, `compute_pair_sums`
obtains the same sums from the FFT.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from diffmodes.features.fft_msd import correlate_by_fft
from diffmodes.features.strided_msd import compute_strided_sums

BATCH_POSITIONS = 30_000  # keeps a batch in the CPU cache
MAX_DIRECT_LAGS = 42  # about where the FFT becomes faster than the loop


def msd(
    xy: ArrayLike, max_lag: int | None = None, *, frames: ArrayLike | None = None, overlapping: bool = True
) -> np.ndarray:
    """Return the mean squared displacement of each track (Dosset Eq 6, Wagner Eq 1).

    MSD(k) = mean over i of |x_(i+k) - x_i|², for k = 0..max_lag.

    Parameters
    ----------
    xy : (..., N, dims) array, in any length unit. A row of NaN is a missed frame.
    max_lag : the last lag, in frames. By default, the track's duration.
    frames : (N,) array, the frame number of each position, if some frames were missed.
    overlapping : if false, pair only the positions 0, k, 2k, ..., as Wagner's features do.

    Returns
    -------
    (..., max_lag + 1) array, in length². A lag with no pair of positions is NaN.
    """
    xy = np.asarray(xy, dtype=float)
    if xy.ndim < 2 or xy.shape[-2] == 0:
        raise ValueError(f"`xy` must have the shape (..., N, dims) with N >= 1, not {xy.shape}")
    if max_lag is not None and max_lag < 0:
        raise ValueError(f"`max_lag` must not be negative, but is {max_lag}")
    if frames is not None:
        xy = _insert_missed_frames(xy, np.asarray(frames))
    frame_count = xy.shape[-2]
    lag_count = frame_count if max_lag is None else max_lag + 1
    usable_lag_count = min(lag_count, frame_count)
    compute_sums = compute_pair_sums if overlapping else compute_strided_sums

    tracks = xy.reshape(-1, *xy.shape[-2:])
    curves = np.full((len(tracks), lag_count), np.nan)
    batch_size = max(1, BATCH_POSITIONS // frame_count)
    for start in range(0, len(tracks), batch_size):
        batch = slice(start, start + batch_size)
        sums, pair_counts = compute_sums(tracks[batch], usable_lag_count)
        np.divide(sums, pair_counts, out=curves[batch, :usable_lag_count], where=pair_counts > 0)
    return curves.reshape(*xy.shape[:-2], lag_count)


def _insert_missed_frames(xy: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return the positions with a row of NaN for each missed frame."""
    if frames.shape != xy.shape[-2:-1]:
        raise ValueError(f"`frames` must have the shape ({xy.shape[-2]},), one per position, not {frames.shape}")
    elapsed = (frames - frames.min()).astype(int)
    on_grid = np.full((*xy.shape[:-2], elapsed.max() + 1, xy.shape[-1]), np.nan)
    on_grid[..., elapsed, :] = xy
    return on_grid


def sum_squared_displacements(tracks: np.ndarray, lags: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numerator and the denominator of the MSD at each lag k (Dosset Eq 6).

    MSD(k) = Σ_i |x_(i+k) - x_i|² / number of pairs. Without missed frames there are N - k pairs.
    `tracks` has the shape (tracks, N, dims), with NaN in missed frames. Both results have the shape (tracks, lags).
    """
    positions = tracks.T.copy()  # (dims, N, tracks): NumPy is fastest along a long last axis
    is_observed = ~np.isnan(positions).any(axis=0)
    has_gaps = not is_observed.all()
    if has_gaps:
        np.copyto(positions, 0, where=~is_observed)
    frame_count = len(is_observed)

    sums = np.zeros((len(lags), len(tracks)))
    pair_counts = np.zeros((len(lags), len(tracks)))
    for index, lag in enumerate(lags):
        if lag >= frame_count:
            continue
        displacements = positions[:, lag:] - positions[:, : frame_count - lag]
        pair_counts[index] = frame_count - lag
        if has_gaps:
            is_pair = is_observed[lag:] & is_observed[: frame_count - lag]
            displacements *= is_pair
            pair_counts[index] = is_pair.sum(axis=0, dtype=np.int32)
        sums[index] = np.einsum("ait,ait->t", displacements, displacements)  # squares, summed over axes and pairs
    return sums.T, pair_counts.T


def compute_pair_sums(tracks: np.ndarray, lag_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `sum_squared_displacements` at the lags 0..lag_count - 1 < N, by the faster of two algorithms."""
    if lag_count <= MAX_DIRECT_LAGS:
        return sum_squared_displacements(tracks, range(lag_count))
    return correlate_by_fft(tracks, lag_count)


def compute_normalised_msd(windows: ArrayLike, lag_count: int | None = None) -> np.ndarray:
    """Return the input of Dosset's network: the MSD at the lags 1..lag_count, divided by its maximum.

    A window without motion has a constant MSD, like the tightest confinement, and gives all ones.

    Parameters
    ----------
    windows : (..., N, 2) array, in any length unit.
    lag_count : at most N - 1, which is the default.

    Returns
    -------
    (..., lag_count) array, dimensionless.
    """
    curves = msd(windows, lag_count)[..., 1:]
    maxima = curves.max(axis=-1, keepdims=True)
    return np.divide(curves, maxima, out=np.ones_like(curves), where=maxima > 0)
