"""The likelihood of a step, given the displacements before it. One MSD curve gives it for every mode."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.motion_models import Motion, compute_msd
from diffmodes.segment.states.model import (
    EXPOSURE,
    FRACTION,
    LOG_NOISE,
    NOISE_SPREAD,
    StateModel,
    compute_motion,
)
from diffmodes.segment.states.steps import BOUNDARIES, PAIRS, Patterns
from diffmodes.sim.modes import Mode

BOUNDARY_PAIRS = np.triu_indices(len(BOUNDARIES), 1)
MIN_INNOVATION = 1e-6  # the least part of a displacement's variance that others leave unexplained, despite rounding
RADIAL_NODES, RADIAL_WEIGHTS = np.polynomial.legendre.leggauss(16)


@dataclass(frozen=True)
class Moments:
    """The distribution of a step and the displacements before it, along one axis.

    Attributes
    ----------
    covariance : (..., patterns, nodes, axis sets, displacements, displacements) array.
    transport : (..., patterns, nodes, 1, displacements) array, the mean along the heading; 0 unless directed.
    """

    covariance: np.ndarray
    transport: np.ndarray


@dataclass(frozen=True)
class Predictors:
    """The best linear predictors of a step from its 0, 1, ... 7 earlier displacements.

    Attributes
    ----------
    filters : (..., order, displacements) array. Its product with the displacements is the prediction error.
    variances : (..., order) array, the variance of that error per axis.
    transport : (..., order) array, its mean along the heading.
    heading_filters : like `filters`. Its product with the displacements is the evidence for the heading.
    """

    filters: np.ndarray
    variances: np.ndarray
    transport: np.ndarray
    heading_filters: np.ndarray


def compute_moments(model: StateModel, motion: np.ndarray, camera: np.ndarray, patterns: Patterns) -> Moments:
    """Return the moments at each node of `model`, for its `motion` and `camera`, which may have leading axes."""
    motion = motion[..., patterns.parameter_set, :, :]
    camera = camera[..., patterns.parameter_set, :]
    nodes = model.nodes
    log_noise = camera[..., None, LOG_NOISE : LOG_NOISE + len(patterns.axis_counts)]
    log_noise = log_noise + camera[..., None, NOISE_SPREAD, None] * nodes.points[2, :, None]
    noise_variance = np.exp(log_noise) + patterns.rounding_variance[:, None, None]
    msd, transport = [], []
    for state, mode in enumerate(model.curves):
        columns = motion[..., state, :]
        members = compute_motion(mode, columns, nodes.points[:, nodes.state == state])
        members = Motion(**{name: np.expand_dims(values, -1) for name, values in vars(members).items()})
        exposure = camera[..., EXPOSURE] * (columns[..., FRACTION] if mode == Mode.ANOMALOUS else 1)
        msd.append(compute_boundary_msd(mode, members, exposure, patterns))
        transport.append(np.zeros((*msd[-1].shape[:-1], len(BOUNDARIES) - 1)))
        if mode == Mode.DIRECTED:
            transport[-1] += np.sqrt(columns[..., FRACTION, None, None]) * _compute_transport(members, patterns)
    mean = np.concatenate(transport, axis=-2)[..., None, :]
    covariance = compute_covariance(np.concatenate(msd, axis=-2), noise_variance)
    return Moments(covariance - mean[..., None] * mean[..., None, :] / patterns.dimension_count, mean)


def compute_boundary_msd(mode: Mode, motion: Motion, exposure: np.ndarray, patterns: Patterns) -> np.ndarray:
    """Return the (..., patterns, nodes, BOUNDARY_PAIRS) MSD per axis between any two boundaries of displacements."""
    earlier, later = BOUNDARY_PAIRS
    lags = patterns.times[:, later] - patterns.times[:, earlier]
    frame_time = np.minimum(patterns.frame_time, lags.min(axis=1))  # an exposure ends before the next one starts
    exposure_time = (exposure * frame_time)[..., None, None]
    return compute_msd(mode.label, motion, lags[:, None], patterns.dimension_count, exposure_time)


def compute_covariance(msd: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
    """Return the covariance of the displacements: half a signed sum of four values of the MSD (Eq S4).

    Parameters
    ----------
    msd : (..., BOUNDARY_PAIRS) array, without noise.
    noise_variance : (..., axis sets) array.
    """
    observed_msd = msd[..., None, :] + 2 * noise_variance[..., None]
    matrix = np.zeros((*observed_msd.shape[:-1], len(BOUNDARIES), len(BOUNDARIES)))
    matrix[..., *BOUNDARY_PAIRS] = observed_msd
    matrix[..., *BOUNDARY_PAIRS[::-1]] = observed_msd
    return -np.diff(np.diff(matrix, axis=-1), axis=-2) / 2


def _compute_transport(motion: Motion, patterns: Patterns) -> np.ndarray:
    """Return the mean of each displacement along the heading that the run has at the start of the step."""
    times = (patterns.times[:, 1:2] - patterns.times)[:, None]
    fading = -np.expm1(-np.abs(times) / motion.persistence_time)
    return -np.diff(np.sign(times) * motion.speed * motion.persistence_time * fading)


def compute_predictors(moments: Moments) -> Predictors:
    """Return the predictors of every order (Eq S5)."""
    covariance = moments.covariance
    # Row j of `whitening` turns the earlier displacements into the j-th of seven independent, standard normal values.
    whitening = _whiten(covariance[..., 1:, 1:])
    loadings = np.matvec(whitening, covariance[..., 1:, 0])
    heading_loadings = np.matvec(whitening, moments.transport[..., 1:])
    is_used = np.tri(len(BOUNDARIES) - 1, len(BOUNDARIES) - 2, -1)  # (order, independent value)
    filters = np.ones_like(covariance)
    filters[..., 1:] = -(is_used * loadings[..., None, :]) @ whitening
    heading_filters = np.zeros_like(covariance)
    heading_filters[..., 1:] = (is_used * heading_loadings[..., None, :]) @ whitening
    variances = np.maximum(covariance[..., 0, :1] - loadings**2 @ is_used.T, MIN_INNOVATION * covariance[..., 0, :1])
    return Predictors(filters, variances, np.matvec(filters, moments.transport), heading_filters)


def _whiten(covariance: np.ndarray) -> np.ndarray:
    """Return the triangular matrix that makes variables independent and standard, by Gram-Schmidt orthogonalisation."""
    whitening = np.zeros_like(covariance)
    for row in range(covariance.shape[-1]):
        earlier = whitening[..., :row, :]
        loadings = np.einsum("...ij,...j->...i", earlier, covariance[..., row, :])
        variance = covariance[..., row, row]
        remaining_variance = np.maximum(
            variance - np.einsum("...i,...i", loadings, loadings), MIN_INNOVATION * variance
        )
        whitening[..., row, :] = -np.einsum("...i,...ij->...j", loadings, earlier)
        whitening[..., row, row] = 1
        whitening[..., row, :] /= np.sqrt(remaining_variance)[..., None]
    return whitening


def compute_coefficients(predictors: Predictors, patterns: Patterns, directed_nodes: np.ndarray) -> np.ndarray:
    """Return the (..., patterns, order, terms, features) weights of the products of displacements (Eq S6 and S7).

    The first terms are the Gaussian log-likelihood at each node. Each directed node has two more: the squared
    evidence for the heading with the step, and without it.
    """
    variances = predictors.variances
    axis_counts = patterns.axis_counts[:, None]
    # The cost of transport depends on the heading if z has another variance. This is its logarithmic mean (Eq S7).
    costs = predictors.transport**2 / variances
    savings = np.log1p((costs.max(axis=-2, keepdims=True) - costs) / patterns.dimension_count)
    constant = -(costs.max(axis=-2) + np.sum(axis_counts * (np.log(2 * np.pi * variances) - savings), axis=-2)) / 2
    if np.isfinite(patterns.max_jump).any():
        constant -= np.log(compute_link_probability(predictors, patterns))
    gaussian = _square_filters(predictors.filters, -0.5 / variances, constant)
    if len(directed_nodes) == 0:
        return gaussian
    before = predictors.heading_filters[..., directed_nodes, :, :, :]
    update = predictors.filters * (predictors.transport / variances)[..., None]
    after = before + update[..., directed_nodes, :, :, :]
    return np.concatenate([gaussian, _square_filters(after), _square_filters(before)], axis=-2)


def _square_filters(
    filters: np.ndarray, factor: np.ndarray | float = 1, constant: np.ndarray | float = 0
) -> np.ndarray:
    """Return the coefficients of `factor` × |filter · displacements|² + `constant`, with the order before the nodes."""
    first, second = PAIRS
    weighted = filters * np.expand_dims(factor, -1)
    pairs = weighted[..., first] * filters[..., second] * np.where(first == second, 1, 2)
    *leading_shape, node_count, axis_set_count, order_count, pair_count = pairs.shape
    coefficients = np.empty((*leading_shape, node_count, order_count, axis_set_count * pair_count + 1))
    coefficients[..., :-1] = pairs.swapaxes(-2, -3).reshape(*coefficients.shape[:-1], -1)
    coefficients[..., -1] = constant
    return coefficients.swapaxes(-2, -3)


def compute_link_probability(predictors: Predictors, patterns: Patterns) -> np.ndarray:
    """Return the (..., patterns, nodes, order) probability that a step is within the search radius (Eq S9).

    It leaves out the part of the step that the earlier ones predict, and so errs towards 1.
    """
    variance = patterns.axis_counts @ predictors.variances / patterns.dimension_count
    # A tracker closes a gap over a longer distance than it links successive frames.
    squared_radius = np.where(patterns.is_one_frame, patterns.max_jump**2, np.inf)[:, None, None]
    limit = np.sqrt(np.minimum(squared_radius / variance, 36))[..., None]
    # The length of a standard normal vector has the chi distribution.
    lengths = limit * (RADIAL_NODES + 1) / 2
    density = lengths ** (patterns.dimension_count - 1) * np.exp(-(lengths**2) / 2)
    normaliser = 1 if patterns.dimension_count == 2 else np.sqrt(np.pi / 2)
    return (density * limit / 2) @ RADIAL_WEIGHTS / normaliser


def average_over_headings(squared_evidence: np.ndarray, dimension_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ln of the mean of exp(z · heading) over all headings, less a constant, and its slope in |z|² (Eq S7).

    The mean is the Bessel function I₀(|z|) in 2D and sinh |z| / |z| in 3D. This closed form has the exact slope
    for small and for large |z|.
    """
    root = np.sqrt(np.maximum(squared_evidence, 0) + (dimension_count + 1) ** 2 / 4)
    shifted_root = root + (dimension_count - 1) / 2
    return root - (dimension_count - 1) / 2 * np.log(shifted_root), 0.5 / shifted_root
