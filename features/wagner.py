"""Wagner's nine features, as the authors' TraJ library computes them.

A track has N positions x_i and n = N - 1 steps s_i. Each feature is one dimensionless number per track. Where a formula
would give 0/0 because the particle does not move, the feature has a finite default, so that no NaN reaches a forest.
"""

import numpy as np
from numpy.typing import ArrayLike

from diffmodes.features.diameter import compute_diameter, compute_run_diameters
from diffmodes.features.msd_fits import divide_or_default, fit_power_law
from diffmodes.features.runs import Runs
from diffmodes.features.strided_msd import compute_strided_sums

MIN_POSITIONS = 6  # required by MSD(5)
BATCH_POSITIONS = 60_000  # keeps a batch in the CPU cache
SAXTON_INTERCEPT = 0.2048  # Wagner Eq 21
SAXTON_SLOPE = 2.5117


class TrackGeometry:
    """The quantities that several features share, computed once for a batch of tracks.

    Parameters
    ----------
    xy : (tracks, N, 2) array, in any length unit.
    diameter : (tracks,) array, if it is known already.

    Attributes
    ----------
    position_count : N.
    x, y : (tracks, N) arrays, the coordinates relative to each track's mean.
    squared_steps_x, squared_steps_y : (tracks, N - 1) arrays.
    net_displacement, path_length, diameter : (tracks,) arrays, in the length unit.
    msd, pair_counts : (tracks, lags) arrays from lag 0, over non-overlapping pairs (Wagner Eq 1).
    gyration_tensor : see `compute_gyration_tensor`.
    """

    def __init__(self, xy: np.ndarray, diameter: np.ndarray | None = None) -> None:
        self.position_count = xy.shape[1]
        x = xy[..., 0] - xy[:, :1, 0]
        y = xy[..., 1] - xy[:, :1, 1]
        self.net_displacement = np.hypot(x[:, -1], y[:, -1])
        self.x = x - x.mean(axis=1, keepdims=True)
        self.y = y - y.mean(axis=1, keepdims=True)
        self.squared_steps_x = np.diff(x) ** 2
        self.squared_steps_y = np.diff(y) ** 2
        self.path_length = np.sqrt(self.squared_steps_x + self.squared_steps_y).sum(axis=1)
        self.diameter = compute_diameter(self.x, self.y) if diameter is None else diameter
        max_lag = max(self.position_count // 3, 5)
        sums, self.pair_counts = compute_strided_sums(xy, max_lag + 1)
        self.msd = divide_or_default(sums, self.pair_counts)
        self.gyration_tensor = compute_gyration_tensor(self.x, self.y)


def compute_gyration_tensor(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return T_xx, T_yy and T_xy, the mean products of the centred (tracks, N) coordinates (Wagner Eq 13)."""
    position_count = x.shape[1]
    return np.vecdot(x, x) / position_count, np.vecdot(y, y) / position_count, np.vecdot(x, y) / position_count


def compute_alpha(tracks: TrackGeometry) -> np.ndarray:
    """Return the exponent of MSD ∝ t^α over the lags 1..N/3 (Wagner Eq 3).

    It is 1 for free diffusion, more for directed motion and less for confined motion.
    """
    lags = slice(0, tracks.position_count // 3 + 1)
    _, alpha = fit_power_law(tracks.msd[:, lags], tracks.pair_counts[:, lags])
    return alpha


def compute_asymmetry(tracks: TrackGeometry) -> np.ndarray:
    """Return the asymmetry of the gyration tensor's eigenvalues (Wagner Eq 12).

    A = -ln(1 - (λ1 - λ2)² / 2(λ1 + λ2)²): 0 for a circular distribution, ln 2 for a line.
    """
    xx, yy, xy = tracks.gyration_tensor
    squared_difference = (xx - yy) ** 2 + 4 * xy**2  # (λ1 - λ2)²
    squared_sum = (xx + yy) ** 2  # (λ1 + λ2)²
    return -np.log1p(-divide_or_default(squared_difference, 2 * squared_sum))


def compute_efficiency(tracks: TrackGeometry) -> np.ndarray:
    """Return the squared net displacement over the sum of squared steps (Wagner Eq 14).

    E = |x_last - x_first|² / (N Σ |s_i|²): near 1 for a straight line.
    """
    step_count = tracks.position_count - 1
    return divide_or_default(tracks.net_displacement**2, tracks.position_count * step_count * tracks.msd[:, 1])


def compute_fractal_dimension(tracks: TrackGeometry) -> np.ndarray:
    """Return the fractal dimension of the path (Wagner Eq 15).

    D_f = ln n / (ln n + ln(d / Σ |s_i|)), with the diameter d: 1 for a line, about 2 for free
    diffusion, 3 when confined.
    """
    log_step_count = np.log(tracks.position_count - 1)
    relative_diameter = divide_or_default(tracks.diameter, tracks.path_length, 1 / tracks.position_count)
    denominator = log_step_count + np.log(relative_diameter)
    return log_step_count / np.maximum(denominator, 0.01)  # it is 0 for a track that alternates between two points


def compute_gaussianity(tracks: TrackGeometry) -> np.ndarray:
    """Return the excess fourth moment of the steps (Wagner Eq 16–17).

    g = 2 mean(s_x⁴ + s_y⁴) / 3 MSD(1)² - 1: 0 for Gaussian steps. It is not invariant under
    rotation: a line gives -1/3 along x and -2/3 on the diagonal.
    """
    sum_x = np.vecdot(tracks.squared_steps_x, tracks.squared_steps_x)
    sum_y = np.vecdot(tracks.squared_steps_y, tracks.squared_steps_y)
    fourth_moment = (sum_x + sum_y) / (tracks.position_count - 1)  # Eq 17
    return divide_or_default(2 * fourth_moment, 3 * tracks.msd[:, 1] ** 2, 1) - 1


def compute_kurtosis(tracks: TrackGeometry) -> np.ndarray:
    """Return the kurtosis of the positions along the track's major axis (Wagner Eq 18).

    K = mean(p⁴) / sd(p)⁴, where p is the projection on the gyration tensor's dominant eigenvector.
    As in TraJ, the mean divides by N, and the variance by N - 1.
    """
    xx, yy, xy = tracks.gyration_tensor
    axis_angle = np.arctan2(2 * xy, xx - yy)[:, None] / 2
    squares = (tracks.x * np.cos(axis_angle) + tracks.y * np.sin(axis_angle)) ** 2
    fourth_moment = np.vecdot(squares, squares) / tracks.position_count
    variance = squares.sum(axis=1) / (tracks.position_count - 1)
    return divide_or_default(fourth_moment, variance**2)


def compute_msd_ratio(tracks: TrackGeometry) -> np.ndarray:
    """Return MSD(1)/MSD(5) - 1/5 (Wagner Eq 19).

    It is 0 for free diffusion, positive for restricted motion and negative for directed motion.
    """
    return divide_or_default(tracks.msd[:, 1], tracks.msd[:, 5], 1) - 1 / 5


def compute_straightness(tracks: TrackGeometry) -> np.ndarray:
    """Return net displacement over path length (Wagner Eq 20).

    S = |x_last - x_first| / Σ |s_i|: 1 for a straight line, near 0 when confined.
    """
    return divide_or_default(tracks.net_displacement, tracks.path_length)


def compute_trappedness(tracks: TrackGeometry) -> np.ndarray:
    """Return Saxton's estimate of the probability that the particle is trapped (Wagner Eq 21).

    P = 1 - exp(0.2048 - 2.5117 D N / (d/2)²), with D = [MSD(2) - MSD(1)] / 4. Saxton's formula is
    in base 10; this follows TraJ, which uses base e.
    """
    D = np.maximum(tracks.msd[:, 2] - tracks.msd[:, 1], 0) / 4
    scaled_time = divide_or_default(D * tracks.position_count, (tracks.diameter / 2) ** 2)
    return 1 - np.exp(SAXTON_INTERCEPT - SAXTON_SLOPE * scaled_time)


FEATURES = {
    "alpha": compute_alpha,
    "asymmetry": compute_asymmetry,
    "efficiency": compute_efficiency,
    "fractal_dimension": compute_fractal_dimension,
    "gaussianity": compute_gaussianity,
    "kurtosis": compute_kurtosis,
    "msd_ratio": compute_msd_ratio,
    "straightness": compute_straightness,
    "trappedness": compute_trappedness,
}
FEATURE_NAMES = tuple(FEATURES)


def wagner_features(xy: ArrayLike) -> np.ndarray:
    """Return Wagner's nine features of each track.

    Parameters
    ----------
    xy : (..., N, 2) array with N >= 6, in any length unit. The positions must be evenly spaced in time.

    Returns
    -------
    (..., 9) array in the order of FEATURE_NAMES, dimensionless.
    """
    xy = np.asarray(xy, dtype=float)
    if xy.ndim < 2 or xy.shape[-1] != 2 or xy.shape[-2] < MIN_POSITIONS:
        raise ValueError(f"`xy` must have the shape (..., N, 2) with N >= {MIN_POSITIONS}, not {xy.shape}")
    tracks = xy.reshape(-1, *xy.shape[-2:])
    return _compute_feature_table(tracks).reshape(*xy.shape[:-2], len(FEATURES))


def compute_run_features(xy: np.ndarray, runs: Runs) -> np.ndarray:
    """Return `wagner_features` for tracks of unequal length; NaN for one of fewer than MIN_POSITIONS positions."""
    table = np.full((len(runs), len(FEATURES)), np.nan)
    _require_finite(xy)
    diameters = compute_run_diameters(xy, runs)  # one call for many lengths is much faster than one for each
    for run_indices, tracks in runs.group_by_length(xy):
        if tracks.shape[1] >= MIN_POSITIONS:
            table[run_indices] = _compute_feature_table(tracks, diameters[run_indices])
    return table


def _compute_feature_table(tracks: np.ndarray, diameters: np.ndarray | None = None) -> np.ndarray:
    """Return the (tracks, 9) features of a (tracks, N, 2) array, in batches that fit the CPU cache."""
    table = np.empty((len(tracks), len(FEATURES)))
    batch_size = max(1, BATCH_POSITIONS // tracks.shape[1])
    for start in range(0, len(tracks), batch_size):
        batch = slice(start, start + batch_size)
        _require_finite(tracks[batch])
        geometry = TrackGeometry(tracks[batch], None if diameters is None else diameters[batch])
        for column, compute_feature in enumerate(FEATURES.values()):
            table[batch, column] = compute_feature(geometry)
    return table


def _require_finite(xy: np.ndarray) -> None:
    """Raise ValueError for a missed frame."""
    if not np.isfinite(xy).all():
        raise ValueError("`xy` contains NaN or infinite values; interpolate the gaps or split the tracks first")
