"""Fit MSD curves by generalised least squares.

The MSD at different lags is made of the same steps, so its errors are strongly correlated. Ordinary
least squares ignores that, which wastes data and gives no valid standard error. Weighting by the
inverse of the covariance that the model itself predicts comes close to maximum likelihood, at a
cost that does not grow with the track's length.

The model per axis is MSD(k) = scale · shape(k) + offset. White noise adds the offset 2σ².
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from diffmodes.features.fitting.motion_models import FREQUENCIES, ShapeTable
from diffmodes.features.fitting.segment_curves import Curves
from diffmodes.features.msd_fits import divide_or_default

NOISE_SPECTRUM = 1 - np.cos(FREQUENCIES)  # of the steps, for an offset of 1
MIN_SPECTRUM = 0.05  # times the MSD at the first lag; keeps the weights finite
TRANSPORT_POWER = 2  # a free term c·k² absorbs directed motion


@dataclass(frozen=True)
class CurveModel:
    """What is fitted to a set of curves: MSD(k) = scale · shape(k) + offset + Σ c_p k^p.

    Attributes
    ----------
    shapes : the table of shapes.
    offsets : a number or a (curves,) array, in length². It is given, not fitted.
    free_powers : the powers p of further terms whose coefficients c_p are fitted.
    """

    shapes: ShapeTable
    offsets: ArrayLike = 0.0
    free_powers: tuple[int, ...] = ()


@dataclass(frozen=True)
class CurveFit:
    """The fitted parameters of a `CurveModel`.

    Attributes
    ----------
    values, errors : (curves, parameters) arrays, the estimates and their standard errors. The parameters
        are the scale, the coefficient of each free term, and last the shape parameter if the table has one.
    offset_derivatives : (curves, parameters) array, the change of each value per unit of the given offset.
    weights : (curves, lags, lags) array, the inverse covariance of each curve.
    """

    values: np.ndarray
    errors: np.ndarray
    offset_derivatives: np.ndarray
    weights: np.ndarray


def compute_msd_covariance(curves: Curves, spectra: np.ndarray) -> np.ndarray:
    """Return the covariance of the MSD between lags, for Gaussian steps with the power spectrum S.

    Cov[MSD(j), MSD(k)] = 2 mean_ω(S² F_j F_k) / (dims · pairs), where F_k = (1 - cos kω) / (1 - cos ω)
    is the filter that sums k steps.

    Parameters
    ----------
    curves : supplies the lags and pair counts.
    spectra : (curves, FREQUENCIES) array, in length².

    Returns
    -------
    (curves, lags, lags) array, in length⁴.
    """
    filters = (1 - np.cos(np.outer(FREQUENCIES, curves.lags))) / NOISE_SPECTRUM[:, None]
    filter_products = (filters[:, :, None] * filters[:, None]).reshape(len(FREQUENCIES), -1)
    factor = 2 / curves.dimension_count
    squared_spectra = spectra**2
    if curves.axis_offsets.any():
        squared_spectra += np.var(curves.axis_offsets) * NOISE_SPECTRUM**2
    covariance = squared_spectra @ (filter_products * factor / len(FREQUENCIES))
    gapless_counts = np.maximum(curves.gapless_pair_counts, 1.0)
    covariance = covariance.reshape(*gapless_counts.shape, -1)
    covariance /= np.maximum(gapless_counts[:, :, None], gapless_counts[:, None])

    # Missed frames give each lag a different sample of its pairs, which adds variance to the diagonal.
    sampling = divide_or_default(1, curves.pair_counts, 1e9) - (1 - 1e-4) / gapless_counts
    expected_msd = spectra @ (filters / len(FREQUENCIES))
    diagonal = np.arange(len(curves.lags))
    covariance[:, diagonal, diagonal] += factor * expected_msd**2 * sampling
    return covariance


def fit_curves(curves: Curves, model: CurveModel) -> CurveFit:
    """Fit each curve by iteratively reweighted least squares.

    Parameters
    ----------
    curves : the measured MSD.
    model : what to fit.

    Returns
    -------
    The parameters of each curve, with time in frames.
    """
    offsets = np.broadcast_to(model.offsets, len(curves.msd))
    magnitudes = np.maximum(curves.first_msd, curves.msd.max(axis=1) / curves.lags[-1] ** 2)
    magnitudes = np.where(magnitudes > 0, magnitudes, np.where(offsets == 0, 1, np.abs(offsets)))[:, None]
    has_shape = len(model.shapes.grid) > 1

    # The first weights are those of free diffusion. An unknown shape needs one more iteration.
    noise_offsets = np.clip(offsets[:, None], 0, magnitudes)
    spectra = magnitudes + noise_offsets * (NOISE_SPECTRUM - 1)
    for _ in range(2 if has_shape else 1):
        weights = _compute_weights(curves, spectra, magnitudes)
        coefficients, shape_indices = _fit_coefficients(curves, model, weights)
        shape_spectra = _interpolate_rows(model.shapes.spectra, shape_indices)
        spectra = np.maximum(coefficients[:, :1], 0) * shape_spectra + offsets[:, None] * NOISE_SPECTRUM
    return fit_with_weights(curves, model, _compute_weights(curves, spectra, magnitudes))


def fit_with_weights(curves: Curves, model: CurveModel, weights: np.ndarray) -> CurveFit:
    """Fit each curve with fixed weights, such as those of an earlier fit of a similar model.

    Parameters
    ----------
    curves : the measured MSD.
    model : what to fit.
    weights : (curves, lags, lags) array.

    Returns
    -------
    The parameters of each curve, with time in frames.
    """
    shapes = model.shapes
    if len(shapes.grid) == 1:
        solver, covariance = _solve_normal_equations(_build_design(curves, model, np.zeros(1)), weights)
        values = np.matvec(solver, _subtract_offsets(curves, model))
    else:
        coefficients, shape_indices = _fit_coefficients(curves, model, weights)
        values = np.column_stack([coefficients, _interpolate_rows(shapes.grid[:, None], shape_indices)])
        # The errors come from the model's derivative along each parameter, including the shape parameter.
        scales = np.maximum(coefficients[:, :1], 1e-6 * curves.first_msd[:, None])
        shape_derivatives = scales * _interpolate_rows(shapes.slopes[:, curves.lags], shape_indices)
        design = np.concatenate([_build_design(curves, model, shape_indices), shape_derivatives[:, :, None]], axis=2)
        solver, covariance = _solve_normal_equations(design, weights)
    errors = np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))
    return CurveFit(values, errors, -solver @ np.ones(len(curves.lags)), weights)


def _compute_weights(curves: Curves, spectra: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Return the inverse covariance of each curve."""
    return np.linalg.inv(compute_msd_covariance(curves, np.maximum(spectra, MIN_SPECTRUM * magnitudes)))


def _subtract_offsets(curves: Curves, model: CurveModel) -> np.ndarray:
    """Return the part of the MSD that the fitted terms must explain."""
    return curves.msd - np.reshape(model.offsets, (-1, 1))


def _build_free_terms(curves: Curves, model: CurveModel) -> np.ndarray:
    """Return the (lags, free terms) array k^p."""
    return curves.lags[:, None] ** np.array(model.free_powers, dtype=float)


def _build_design(curves: Curves, model: CurveModel, shape_indices: np.ndarray) -> np.ndarray:
    """Return the (shape indices, lags, terms) design matrix of the scale and the free terms."""
    design = np.empty((len(shape_indices), len(curves.lags), 1 + len(model.free_powers)))
    design[:, :, 0] = _interpolate_rows(model.shapes.msd[:, curves.lags], shape_indices)
    design[:, :, 1:] = _build_free_terms(curves, model)
    return design


def _fit_coefficients(curves: Curves, model: CurveModel, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (curves, terms) linear coefficients at the best shape, and that shape's fractional row."""
    targets = _subtract_offsets(curves, model)
    shape_indices = np.zeros(1)
    if len(model.shapes.grid) > 1:
        shape_weights = weights
        if model.free_powers:  # project out what the free terms can fit
            free_terms = _build_free_terms(curves, model)
            shape_weights = weights - weights @ free_terms @ _solve_normal_equations(free_terms, weights)[0]
        shape_indices = _find_best_shapes(targets, model.shapes.msd[:, curves.lags], shape_weights)
    solver, _ = _solve_normal_equations(_build_design(curves, model, shape_indices), weights)
    return np.matvec(solver, targets), shape_indices


def _solve_normal_equations(design: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (XᵀWX)⁻¹ XᵀW, which maps a curve to its parameters, and their covariance (XᵀWX)⁻¹."""
    weighted_design = design.mT @ weights
    information = weighted_design @ design
    if design.shape[-1] == 1:
        return weighted_design / information, 1 / information
    # At unit scale, a slight ridge gives an unidentifiable parameter a large error instead of a singular matrix.
    units = 1 / np.sqrt(np.abs(np.diagonal(information, axis1=1, axis2=2)) + 1e-200)
    unit_products = units[:, :, None] * units[:, None]
    covariance = np.linalg.inv(information * unit_products + 1e-10 * np.eye(design.shape[-1])) * unit_products
    return covariance @ weighted_design, covariance


def compute_shape_norms(shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return sᵀWs for every pair of a curve's weights W and a shape s.

    Parameters
    ----------
    shapes : (shapes, lags) array.
    weights : (curves, lags, lags) array.

    Returns
    -------
    (curves, shapes) array.
    """
    outer_products = (shapes[:, :, None] * shapes[:, None]).reshape(len(shapes), -1)
    return weights.reshape(len(weights), -1) @ outer_products.T


def _find_best_shapes(targets: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the fractional row of `shapes` that leaves the least χ², each at its own best scale."""
    overlaps = np.matvec(weights, targets) @ shapes.T
    # The best scale lowers χ² by (sᵀWy)² / sᵀWs. The sign is kept to rule out a negative scale.
    gains = divide_or_default(overlaps * np.abs(overlaps), compute_shape_norms(shapes, weights))
    best = np.clip(gains.argmax(axis=1), 1, len(shapes) - 2)
    rows = np.arange(len(gains))
    rise = gains[rows, best + 1] - gains[rows, best - 1]
    curvature = 2 * gains[rows, best] - gains[rows, best + 1] - gains[rows, best - 1]
    return best + np.clip(divide_or_default(rise, 2 * curvature, np.sign(rise)), -1, 1)  # the vertex of a parabola


def _interpolate_rows(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return the rows of `table` at fractional indices."""
    lower = indices.astype(int)
    upper = np.minimum(lower + 1, len(table) - 1)
    fraction = (indices - lower)[:, None]
    return table[lower] * (1 - fraction) + table[upper] * fraction
