"""The gradient of the log-likelihood, and the information that the data would have if the states were known.

By Fisher's identity, the gradient is that of the log-likelihood of the steps and hidden states together,
averaged over the posterior (Eq S14).
"""

import numpy as np

from diffmodes.segment.states.chain import AGE_ORDERS, compute_chain
from diffmodes.segment.states.emissions import (
    Moments,
    Predictors,
    compute_coefficients,
    compute_moments,
    compute_predictors,
)
from diffmodes.segment.states.likelihood import Expectation, find_directed_nodes
from diffmodes.segment.states.model import CAMERA_COLUMNS, MOTION_COLUMNS, StateModel
from diffmodes.segment.states.steps import DISPLACEMENT_COUNT, Batch

DIFFERENCE_STEP = 1e-5


def compute_gradient(model: StateModel, batch: Batch, expectation: Expectation) -> tuple[np.ndarray, np.ndarray]:
    """Return the (parameters,) gradient and the (parameters, parameters) complete-data information."""
    size = len(model.is_fitted)
    gradient = np.zeros(size)
    information = np.zeros((size, size))
    indices, slopes, products = _differentiate_emissions(model, batch, expectation)
    np.add.at(gradient, indices, slopes)
    np.add.at(information, (indices[..., :, None], indices[..., None, :]), products)
    chain = slice(size - model.chain.size - 1, size)
    gradient[chain], information[chain, chain] = _differentiate_chain(model, expectation)
    return gradient, information


def _differentiate_emissions(
    model: StateModel, batch: Batch, expectation: Expectation
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for each pattern, node and fitted column: the parameter's index, the gradient and the information."""
    # A node depends on one state and one parameter set, so a column can be shifted in all of them at once.
    is_fitted = np.append(model.is_motion_fitted.any(axis=0), model.is_camera_fitted)
    shifts = DIFFERENCE_STEP * np.vstack([np.zeros(len(is_fitted)), np.eye(len(is_fitted))[is_fitted]])
    motion = model.motion + shifts[:, None, None, : len(MOTION_COLUMNS)]
    camera = model.camera + shifts[:, None, len(MOTION_COLUMNS) :]
    moments = compute_moments(model, motion, camera, batch.patterns)
    predictors = compute_predictors(moments)
    directed = find_directed_nodes(model)
    coefficients = compute_coefficients(predictors, batch.patterns, directed)

    heading_weights = expectation.posterior[:, np.tile(directed, 2)] * expectation.heading_slopes
    sums = np.concatenate([sum_products(batch, expectation.posterior), sum_products(batch, heading_weights)], axis=2)
    node_count = len(model.nodes.state)
    slopes = _differentiate(np.vecdot(coefficients, sums).sum(axis=2))  # (columns, patterns, terms)
    slopes[:, :, directed] += slopes[:, :, node_count:].reshape(*slopes.shape[:2], 2, -1).sum(axis=2)
    counts = sums[:, :, :node_count, -1].swapaxes(1, 2)
    information = _compute_information(moments, predictors, counts, batch.patterns.axis_counts)

    motion_indices, camera_indices, _, _ = model.unpack(np.arange(len(model.is_fitted)))
    camera_indices = np.broadcast_to(camera_indices[:, None], (len(camera_indices), node_count, len(CAMERA_COLUMNS)))
    indices = np.concatenate([motion_indices[:, model.nodes.state], camera_indices], axis=2)
    return (
        indices[batch.patterns.parameter_set][..., is_fitted],
        np.moveaxis(slopes[..., :node_count], 0, -1),
        information,
    )


def sum_products(batch: Batch, weights: np.ndarray) -> np.ndarray:
    """Return the (patterns, order, terms, features) sums of the products, for (ages, terms, columns) `weights`."""
    age_count, term_count, column_count = weights.shape
    flat_weights = weights.reshape(-1, column_count)
    sums = np.zeros((len(batch.patterns.times), DISPLACEMENT_COUNT, term_count, len(batch.products)))
    for block in batch.blocks if term_count else ():
        by_age = flat_weights[:, block.columns] @ batch.products[:, block.columns].T
        has_order = np.eye(DISPLACEMENT_COUNT)[:, np.minimum(AGE_ORDERS, block.order)]
        sums[block.pattern] += (has_order @ by_age.reshape(age_count, -1)).reshape(sums.shape[1:])
    return sums


def _compute_information(
    moments: Moments, predictors: Predictors, counts: np.ndarray, axis_counts: np.ndarray
) -> np.ndarray:
    """Return the (patterns, nodes, columns, columns) information of (patterns, nodes, order) `counts` of steps.

    That of a Gaussian regression has a term for its variance, one for its coefficients and one for its mean.
    """
    weights = np.sqrt(counts[:, :, None] * axis_counts[:, None])
    scaled_weights = weights / np.sqrt(predictors.variances[0])
    variance_slopes = _differentiate(np.log(predictors.variances)) * weights / np.sqrt(2)
    filter_slopes = _differentiate(predictors.filters) * scaled_weights[..., None]
    mean_slopes = (
        np.matvec(predictors.filters[0], _differentiate(moments.transport))
        * scaled_weights
        / np.sqrt(axis_counts.sum())
    )

    def multiply(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        first, second = (
            np.moveaxis(each, 0, 2).reshape(*counts.shape[:2], len(each), np.prod(each.shape[3:]))
            for each in (first, second)
        )
        return first @ second.mT

    coefficient_term = multiply(filter_slopes @ moments.covariance[0], filter_slopes)
    return multiply(variance_slopes, variance_slopes) + coefficient_term + multiply(mean_slopes, mean_slopes)


def _differentiate_chain(model: StateModel, expectation: Expectation) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and the information of `chain` and `ageing`."""
    parameters = np.append(model.chain, model.ageing)
    variants = parameters + DIFFERENCE_STEP * np.eye(len(parameters) + 1, len(parameters), -1)
    chain = compute_chain(variants[:, :-1].reshape(-1, *model.chain.shape), variants[:, -1], model.has_transition)
    initial = chain.initial
    outcomes = np.concatenate([chain.exits, chain.promotions[..., None], chain.stays[..., None]], axis=-1)
    outcome_counts = np.dstack([expectation.exit_counts, expectation.promotion_counts, expectation.stay_counts])

    probabilities = np.hstack([initial, outcomes.reshape(len(variants), -1)])
    slopes = _differentiate(np.log(np.where(probabilities[0] > 1e-14, probabilities, 1)))
    counts = np.append(expectation.initial_counts, outcome_counts)
    expected_outcome_counts = outcomes[0] * outcome_counts.sum(axis=-1, keepdims=True)
    expected_counts = np.append(initial[0] * expectation.initial_counts.sum(), expected_outcome_counts)
    # The larger count keeps the step short whether a probability is far too small or far too large.
    return slopes @ counts, (slopes * np.maximum(counts, expected_counts)) @ slopes.T


def _differentiate(values: np.ndarray) -> np.ndarray:
    """Return forward differences from the first entry, which belongs to the unshifted parameters."""
    return (values[1:] - values[0]) / DIFFERENCE_STEP
