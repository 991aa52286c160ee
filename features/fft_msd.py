"""The sums of `displacement.sum_squared_displacements` for many lags, by the FFT."""

import numpy as np


def correlate_by_fft(tracks: np.ndarray, lag_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Compute the pair sums in N log N operations, not N².

    With m_i = 1 where a position was observed, the sum is Σ m_i m_(i+k) (x_i² + x_(i+k)² - 2 x_i·x_(i+k)).
    Each term is a correlation, which is a product of Fourier transforms.
    """
    is_observed = ~np.isnan(tracks[..., 0] + tracks[..., -1])
    origins = tracks[np.arange(len(tracks)), is_observed.argmax(axis=1)]  # small values limit rounding errors
    coordinates = np.moveaxis(tracks, 2, 0).copy()
    coordinates -= origins.T[:, :, None]
    np.copyto(coordinates, 0, where=~is_observed)
    fft_size = _choose_fft_size(tracks.shape[1] + int(lag_count))  # zero padding prevents wraparound

    mask_transform = np.fft.rfft(is_observed[:1] if is_observed.all() else is_observed, fft_size)
    square_transform = np.fft.rfft(np.sum(coordinates**2, axis=0), fft_size)
    position_transform = np.fft.rfft(coordinates, fft_size)
    square_terms = 2 * (square_transform * mask_transform.conj()).real
    cross_term = 2 * np.sum(position_transform.real**2 + position_transform.imag**2, axis=0)

    sums = np.maximum(np.fft.irfft(square_terms - cross_term, fft_size)[:, :lag_count], 0)
    sums[:, 0] = 0
    mask_power = mask_transform.real**2 + mask_transform.imag**2
    pair_counts = np.fft.irfft(mask_power, fft_size)[:, :lag_count].round()
    return sums * (pair_counts > 0), np.broadcast_to(pair_counts, sums.shape)


def _choose_fft_size(min_size: int) -> int:
    """Return the smallest size from `min_size` that is 2, 6, 10 or 18 times a power of two."""
    sizes = []
    for factor in (2, 6, 10, 18):
        exponent = ((min_size - 1) // factor).bit_length()
        sizes.append(factor * 2**exponent)
    return min(sizes)
