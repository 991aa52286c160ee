"""The likelihood of a batch of steps, the posterior of the hidden states, and the statistics for the gradient."""

from dataclasses import dataclass

import numpy as np

from diffmodes.segment.states.chain import AGE_COUNT, AGE_ORDERS, build_hidden_chain, compute_chain
from diffmodes.segment.states.emissions import (
    average_over_headings,
    compute_coefficients,
    compute_moments,
    compute_predictors,
)
from diffmodes.segment.states.markov import run_forward, run_forward_backward
from diffmodes.segment.states.model import StateModel
from diffmodes.segment.states.steps import Batch
from diffmodes.sim.modes import Mode

# The floor of the transition probabilities, and of a step's likelihoods relative to its largest. It keeps their
# products within the normal range of float32, which is twice as fast as float64.
MIN_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Emissions:
    """The likelihood of each step in each hidden state.

    Attributes
    ----------
    likelihood : (rows, hidden states) array in packed order, divided by each row's largest value.
    log_scale : (rows,) array, the logarithm of that value.
    heading_slopes : (ages, 2 × directed nodes, columns) array, the slope of the log-likelihood in each heading term.
    """

    likelihood: np.ndarray
    log_scale: np.ndarray
    heading_slopes: np.ndarray


@dataclass(frozen=True)
class Expectation:
    """The posterior of a batch under a model.

    Attributes
    ----------
    log_likelihood : with the weighted evidence of the classifier.
    posterior : (ages, nodes, columns) array.
    heading_slopes : see `Emissions`.
    initial_counts : (states,) array, the expected number of pieces that start in each state.
    exit_counts : (ages, states, states) array, that of each transition.
    promotion_counts, stay_counts : (ages, states) arrays, that of each way in which a visit continues.
    """

    log_likelihood: float
    posterior: np.ndarray
    heading_slopes: np.ndarray
    initial_counts: np.ndarray
    exit_counts: np.ndarray
    promotion_counts: np.ndarray
    stay_counts: np.ndarray

    def sum_by_state(self, model: StateModel, batch: Batch) -> np.ndarray:
        """Return the (steps, states) posterior, in the order of `batch.steps`."""
        probabilities = np.empty((len(batch.column_steps), model.state_count), dtype=np.float32)
        probabilities[batch.column_steps] = self.posterior.sum(axis=0).T @ model.nodes.membership
        return probabilities


def find_directed_nodes(model: StateModel) -> np.ndarray:
    """Return the indices of the nodes that have a heading."""
    return np.flatnonzero(np.equal(model.modes, Mode.DIRECTED)[model.nodes.state])


def compute_emissions(model: StateModel, batch: Batch, evidence_weight: float) -> Emissions:
    """Return the likelihoods, times the classifier's probability of each node's mode to the `evidence_weight`."""
    directed = find_directed_nodes(model)
    predictors = compute_predictors(compute_moments(model, model.motion, model.camera, batch.patterns))
    coefficients = compute_coefficients(predictors, batch.patterns, directed).astype(np.float32)
    terms = np.empty((AGE_COUNT * coefficients.shape[2], batch.products.shape[1]), dtype=np.float32)
    for block in batch.blocks:
        weights = coefficients[block.pattern, np.minimum(AGE_ORDERS, block.order)].reshape(len(terms), -1)
        np.matmul(weights, batch.products[:, block.columns], out=terms[:, block.columns])
    terms = terms.reshape(AGE_COUNT, -1, terms.shape[1])

    node_count = len(model.nodes.state)
    values = terms[:, :node_count] + evidence_weight * model.select_evidence(batch.evidence)[model.nodes.state]
    averages, slopes = average_over_headings(terms[:, node_count:], batch.patterns.dimension_count)
    values[:, directed] += averages[:, : len(directed)] - averages[:, len(directed) :]  # Eq S7
    slopes[:, len(directed) :] *= -1
    values = values.reshape(AGE_COUNT * node_count, -1)
    largest = values.max(axis=0)
    values -= largest
    values.clip(np.float32(np.log(MIN_PROBABILITY)), 0, out=values)
    return Emissions(np.exp(values, out=values).T[batch.row_columns], largest[batch.row_columns], slopes)


def compute_log_likelihood(model: StateModel, batch: Batch, evidence_weight: float) -> float:
    """Return `Expectation.log_likelihood` alone, which needs no backward pass."""
    emissions = compute_emissions(model, batch, evidence_weight)
    _, evidence = run_forward(emissions.likelihood, batch.packing, *build_hidden_chain(model, MIN_PROBABILITY))
    return float(np.log(evidence, dtype=float).sum() + emissions.log_scale.sum(dtype=float))


def run_e_step(model: StateModel, batch: Batch, evidence_weight: float) -> Expectation:
    """Return the posterior and the expected counts of `batch` under `model`."""
    emissions = compute_emissions(model, batch, evidence_weight)
    posterior = run_forward_backward(emissions.likelihood, batch.packing, *build_hidden_chain(model, MIN_PROBABILITY))
    membership = model.nodes.membership
    hidden_membership = np.kron(np.eye(AGE_COUNT, dtype=np.float32), membership)
    smoothed = posterior.smoothed @ hidden_membership  # (rows, ages × states)
    previous_rows = batch.packing.previous_rows
    previous_filtered = (posterior.filtered @ hidden_membership).take(previous_rows, axis=0)

    # A step of age 0 starts a visit. Its probability is divided among the visits that may have ended (Eq S13).
    first_count = batch.packing.sequence_count
    exits = compute_chain(model.chain, model.ageing, model.has_transition).exits
    flat_exits = exits.reshape(-1, model.state_count).astype(np.float32)
    inflow = np.maximum(previous_filtered @ flat_exits, MIN_PROBABILITY)
    entries = smoothed[first_count:, : model.state_count]
    exit_counts = exits * (previous_filtered.T @ (entries / inflow)).reshape(exits.shape)
    # What continues from the age classes up to one, and is no longer in them a step later, was promoted.
    is_predecessor = np.zeros(len(smoothed))
    is_predecessor[previous_rows] = 1
    continued_counts = (is_predecessor @ smoothed).reshape(AGE_COUNT, -1) - exit_counts.sum(axis=-1)
    arrived_counts = smoothed[first_count:].sum(axis=0, dtype=float).reshape(AGE_COUNT, -1)
    arrived_counts[0] = 0
    promotion_counts = np.cumsum(continued_counts - arrived_counts, axis=0).clip(0)
    return Expectation(
        log_likelihood=float(posterior.log_evidence.sum() + emissions.log_scale.sum(dtype=float)),
        posterior=posterior.smoothed.take(batch.column_rows, axis=0).T.reshape(AGE_COUNT, len(membership), -1),
        heading_slopes=emissions.heading_slopes,
        initial_counts=smoothed[:first_count, -model.state_count :].sum(axis=0, dtype=float),
        exit_counts=exit_counts,
        promotion_counts=promotion_counts,
        stay_counts=(continued_counts - promotion_counts).clip(0),
    )
