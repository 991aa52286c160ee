"""One pass over all steps of a file: the posterior of each step, and the sums from which results are made."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.segment.states.chain import AGE_COUNT
from diffmodes.segment.states.emissions import compute_moments
from diffmodes.segment.states.fit import FileFit
from diffmodes.segment.states.gradient import sum_products
from diffmodes.segment.states.likelihood import Expectation, run_e_step
from diffmodes.segment.states.model import NOISE_SPREAD, compute_node_msd
from diffmodes.segment.states.steps import DISPLACEMENT_COUNT, PAIRS, Batch, build_batch

BATCH_CELL_COUNT = 3_000_000  # steps times hidden states
MAX_BATCH_STEP_COUNT = 50_000
EXPONENT_LAG = 6.0  # frames: a node's apparent alpha is the slope of its MSD from one frame to this lag


@dataclass(frozen=True)
class Totals:
    """Expected sums over steps. Those of several batches add up.

    Attributes
    ----------
    node_counts, frame_step_counts : (nodes,) arrays, the number of steps, and of those that span one frame.
    times : (states,) array, the time spent in each state.
    initial_counts, exit_counts : (states,) and (states, states) arrays, the pieces' first states and the transitions.
    pair_counts, lag_sums, observed_squares, fitted_squares : (lags, states) arrays. Each of the last three over
        the first is a mean over displacements within one visit: their duration, their observed square, and the
        square that the model predicts.
    """

    node_counts: np.ndarray
    frame_step_counts: np.ndarray
    times: np.ndarray
    initial_counts: np.ndarray
    exit_counts: np.ndarray
    pair_counts: np.ndarray
    lag_sums: np.ndarray
    observed_squares: np.ndarray
    fitted_squares: np.ndarray

    def __add__(self, other: Totals) -> Totals:
        return Totals(*map(add, vars(self).values(), vars(other).values(), strict=True))


@dataclass(frozen=True)
class FilePosterior:
    """The posterior of a file's steps. The arrays are float32, in the order of `FileFit.steps`.

    Attributes
    ----------
    totals, fitted_probabilities : the sums, and the (steps, states) posterior, with which the parameters were fitted.
    probabilities : (steps, states) array, the posterior with the classifier's full evidence.
    entry_probabilities : (steps,) array, the probability that a new visit starts with the step.
    K, alpha, log_noise, squared_log_noise : (steps,) arrays, the posterior means within the step's likeliest state.
        The noise variance is relative to the file's centre.
    """

    totals: Totals
    fitted_probabilities: np.ndarray
    probabilities: np.ndarray
    entry_probabilities: np.ndarray
    K: np.ndarray
    alpha: np.ndarray
    log_noise: np.ndarray
    squared_log_noise: np.ndarray


def compute_posterior(fit: FileFit, worker_count: int = 1) -> FilePosterior:
    """Return the posterior of all steps, in batches of pieces of similar length."""
    model = fit.model
    nodes = model.nodes
    pieces = fit.steps.pieces
    order = np.argsort(pieces.lengths, kind="stable")
    batch_step_count = min(BATCH_CELL_COUNT // (AGE_COUNT * len(nodes.state)), MAX_BATCH_STEP_COUNT)
    batches = Runs.from_equal_values(np.cumsum(pieces.lengths[order]) // batch_step_count)
    fitted_probabilities, probabilities = np.empty((2, pieces.row_count, model.state_count), dtype=np.float32)
    entry_probabilities = np.empty(pieces.row_count, dtype=np.float32)
    node_values = _describe_nodes(fit)
    means = np.empty((len(node_values), pieces.row_count), dtype=np.float32)

    def process_batch(piece_indices: np.ndarray) -> Totals:
        batch = build_batch(fit.steps.select(piece_indices))
        rows = pieces.select(piece_indices)[1]
        expectation = run_e_step(model, batch, fit.shared.fit_weight)
        fitted_probabilities[rows] = expectation.sum_by_state(model, batch)
        totals = _sum_totals(fit, batch, expectation)
        if model.state_count > 1 and fit.shared.label_weight != fit.shared.fit_weight:
            expectation = run_e_step(model, batch, fit.shared.label_weight)
        rows = rows[batch.column_steps]
        node_posterior = expectation.posterior.sum(axis=0)
        state_posterior = nodes.membership.T @ node_posterior
        probabilities[rows] = state_posterior.T
        entry_probabilities[rows] = expectation.posterior[0].sum(axis=0)
        node_posterior *= nodes.state[:, None] == state_posterior.argmax(axis=0)
        means[:, rows] = node_values @ node_posterior / state_posterior.max(axis=0)
        return totals

    totals = reduce(add, map_in_threads(process_batch, np.split(order, batches.starts[1:]), worker_count))
    return FilePosterior(totals, fitted_probabilities, probabilities, entry_probabilities, *means)


def _describe_nodes(fit: FileFit) -> np.ndarray:
    """Return each node's value of the last four attributes of `FilePosterior`. K is the D over one frame."""
    model = fit.model
    frame_time = fit.steps.frame_time[0]
    dimension_count = fit.steps.displacement.shape[1]
    first, later = (
        compute_node_msd(model, model.motion[0], lag * frame_time, dimension_count) for lag in (1, EXPONENT_LAG)
    )
    alpha = np.log((later + 1e-30) / (first + 1e-30)) / np.log(EXPONENT_LAG)
    log_noise = model.camera[0, NOISE_SPREAD] * model.nodes.points[2]
    return np.array([first / 2, alpha, log_noise, log_noise**2], dtype=np.float32)


def _sum_totals(fit: FileFit, batch: Batch, expectation: Expectation) -> Totals:
    """Return the totals of one batch."""
    model = fit.model
    patterns = batch.patterns
    membership = model.nodes.membership
    sums = sum_products(batch, expectation.posterior)
    # A step with k earlier displacements in its visit ends one displacement over each of the first k + 1 lags.
    sums = np.flip(np.cumsum(np.flip(sums, axis=1), axis=1), axis=1)  # (patterns, lags, nodes, features)
    counts = sums[..., -1]
    is_within_lag = np.tri(DISPLACEMENT_COUNT)
    first, second = PAIRS
    pair_weights = np.tile(is_within_lag[:, second] * np.where(first == second, 1, 2), len(patterns.axis_counts))

    moments = compute_moments(model, model.motion, model.camera, patterns)
    products = np.tensordot(moments.covariance, patterns.axis_counts, axes=(2, 0))
    products += moments.transport.mT * moments.transport
    fitted_msd = np.einsum("li,pnij,lj->pln", is_within_lag, products, is_within_lag)
    return Totals(
        node_counts=counts[:, 0].sum(axis=0),
        frame_step_counts=patterns.is_one_frame @ counts[:, 0],
        times=patterns.times[:, 1] @ counts[:, 0] @ membership,
        initial_counts=expectation.initial_counts,
        exit_counts=expectation.exit_counts.sum(axis=0),
        pair_counts=counts.sum(axis=0) @ membership,
        lag_sums=np.sum(counts * patterns.times[:, 1:, None], axis=0) @ membership,
        observed_squares=np.matvec(sums[..., :-1], pair_weights).sum(axis=0) @ membership,
        fitted_squares=np.sum(counts * fitted_msd, axis=0) @ membership,
    )
