"""The MSD of Wagner's features, which pairs only the positions 0, k, 2k, ... at the lag k."""

import numpy as np

from diffmodes.features.runs import Runs

MAX_STRIDED_SAMPLES = 100_000  # per track and chunk; bounds the memory for a long track


def compute_strided_sums(tracks: np.ndarray, lag_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return Σ_j |x_((j+1)k) - x_(jk)|² over the non-overlapping pairs of each lag k (Wagner Eq 1).

    `tracks` has the shape (tracks, N, dims). Returns the sums and the pair counts, each (tracks, lag_count) from lag 0.
    """
    sums = np.zeros((len(tracks), lag_count))
    pair_counts = np.zeros((len(tracks), lag_count))
    coordinates = np.moveaxis(tracks, 2, 0).copy()
    step_count = tracks.shape[1] - 1

    # The positions 0, k, 2k, ... of all lags are listed end to end, one run for each lag: N ln N in all.
    first_lag = 1
    for samples, _ in Runs(step_count // np.arange(1, lag_count) + 1).iterate_chunks(MAX_STRIDED_SAMPLES):
        lags = slice(first_lag, first_lag + len(samples))
        first_lag = lags.stop
        frames = samples.index_in_run * samples.repeat(np.arange(lags.start, lags.stop))
        squares = np.zeros((len(tracks), samples.row_count - 1))
        for coordinate in coordinates:
            displacements = np.diff(coordinate.take(frames, axis=1))
            squares += np.square(displacements, out=displacements)
        squares[:, samples.starts[1:] - 1] = 0  # these join one lag's last position to the next lag's first
        sums[:, lags] = np.add.reduceat(squares, samples.starts, axis=1)
        pair_counts[:, lags] = samples.lengths - 1
        if np.isnan(sums[:, lags]).any():
            sums[:, lags] = np.add.reduceat(np.nan_to_num(squares), samples.starts, axis=1)
            pair_counts[:, lags] -= np.add.reduceat(np.isnan(squares), samples.starts, axis=1, dtype=int)
    return sums, pair_counts
