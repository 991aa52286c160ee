"""How the MSD of a long, noisy stretch grows, judged by the likelihood of the spectrum of its positions.

The values of an MSD at different lags are strongly correlated. The coefficients of the positions' cosine
transform are nearly independent, so their likelihood is a product (Whittle's approximation).
"""

from enum import IntEnum
from functools import cache

import numpy as np

from diffmodes.features.runs import Runs

BANDS_PER_OCTAVE = 4
BAND_COUNT = 15 * BANDS_PER_OCTAVE  # down to the lowest frequency of a stretch of 2¹⁵ positions
SUBDIFFUSIVE_ALPHAS = np.linspace(0.25, 0.75, 6)
RELAXATION_TIMES = np.geomspace(1, 256, 9)  # frames
SIGNAL_RATIOS = np.exp(np.arange(-10, 4, 0.5))  # of the motion's power to the noise's, at a period of 6 frames
NOISE_CORRELATIONS = (0, 0.25, 0.5)  # between the localisation errors of successive frames


class Growth(IntEnum):
    """The shape of an MSD above its noise offset."""

    LINEAR = 0
    PLATEAU = 1
    SUBDIFFUSIVE = 2


def compute_growth_likelihoods(xyz: np.ndarray, stretches: Runs) -> np.ndarray:
    """Compute the likelihood of each stretch under each `Growth`, averaged over that growth's parameters.

    Parameters
    ----------
    xyz : (positions, dims) array, in any length unit. Missed frames are left out, not interpolated.
    stretches : the partition of the positions. No stretch may be constant.

    Returns
    -------
    (stretches, 3) array, with an arbitrary scale in each row.
    """
    powers, counts = _compute_band_powers(xyz, stretches)
    spectra, growth = _tabulate_spectra()
    # A coefficient of variance s·S adds -(ln(s·S) + power / (s·S)) / 2. The best scale s is the mean of power / S.
    total_count = counts.sum(axis=1, keepdims=True)
    scales = powers @ (1 / spectra).T / total_count
    log_likelihoods = -(counts @ np.log(spectra).T + total_count * np.log(scales)) / 2
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    return np.column_stack([likelihoods[:, growth == shape].mean(axis=1) for shape in Growth])


def _compute_band_powers(xyz: np.ndarray, stretches: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of the squared cosine coefficients in each band, and their number, as (stretches, bands)."""
    powers = np.zeros((len(stretches), BAND_COUNT))
    counts = np.zeros_like(powers)
    for indices, positions in stretches.group_by_length(xyz):
        _, length, dims = positions.shape
        mirrored = np.concatenate([positions, positions[:, ::-1]], axis=1)  # its FFT is the cosine transform
        coefficients = np.fft.rfft(mirrored, axis=1)[:, 1:length]
        frequency = np.arange(1, length) / length  # in units of the Nyquist frequency
        band = (-BANDS_PER_OCTAVE * np.log2(frequency)).astype(int)
        bands = Runs.from_equal_values(band)
        cells = np.ix_(indices, band[bands.starts])
        powers[cells] = bands.sum(np.vecdot(coefficients, coefficients).real.T).T
        counts[cells] = dims * bands.lengths
    return powers, counts


@cache
def _tabulate_spectra() -> tuple[np.ndarray, np.ndarray]:
    """Return the (models, bands) spectra of motion plus noise on a grid of parameters, and each model's `Growth`."""
    angular_frequency = np.pi * 2 ** (-(np.arange(BAND_COUNT) + 0.5) / BANDS_PER_OCTAVE)
    step_gain = 2 - 2 * np.cos(angular_frequency)  # the factor by which differencing multiplies a spectrum
    motion_spectra = {
        Growth.LINEAR: [1 / step_gain],
        Growth.PLATEAU: [1 / (step_gain + time**-2) for time in RELAXATION_TIMES],  # Ornstein–Uhlenbeck
        Growth.SUBDIFFUSIVE: [step_gain ** (-(1 + alpha) / 2) for alpha in SUBDIFFUSIVE_ALPHAS],  # fractional
    }
    noise_spectra = [1 / ((1 - correlation) ** 2 + correlation * step_gain) for correlation in NOISE_CORRELATIONS]
    models = [
        (ratio * motion + noise, growth)
        for growth, motions in motion_spectra.items()
        for motion in motions
        for ratio in SIGNAL_RATIOS
        for noise in noise_spectra
    ]
    spectra, growth = zip(*models)
    return np.array(spectra), np.array(growth)
