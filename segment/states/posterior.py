"""One pass over all steps of a file: the posterior of each step, and the sums from which results are made."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.segment.states.chain import AGE_COUNT
from diffmodes.segment.states.fit import FileFit
from diffmodes.segment.states.likelihood import Expectation, run_e_step
from diffmodes.segment.states.model import NOISE_SPREAD
from diffmodes.segment.states.steps import Batch, build_batch

BATCH_CELL_COUNT = 3_000_000  # steps times hidden states
MIN_WEIGHT_RATIO = 1.2  # of the weights for labels and for parameters: below it, one pass serves both
MAX_BATCH_STEP_COUNT = 50_000


@dataclass(frozen=True)
class Totals:
    """Expected sums over steps. Those of several batches add up.

    Attributes
    ----------
    node_counts, frame_step_counts : (nodes,) arrays, the number of steps, and of those that span one frame.
    times : (states,) array, the time spent in each state.
    initial_counts, exit_counts : (states,) and (states, states) arrays, the pieces' first states and the transitions.
    """

    node_counts: np.ndarray
    frame_step_counts: np.ndarray
    times: np.ndarray
    initial_counts: np.ndarray
    exit_counts: np.ndarray

    def __add__(self, other: Totals) -> Totals:
        return Totals(*map(add, vars(self).values(), vars(other).values(), strict=True))


@dataclass(frozen=True)
class FilePosterior:
    """The posterior of a file's steps. The arrays are float32, in the order of `FileFit.steps`.

    Attributes
    ----------
    totals, fitted_probabilities : the sums, and the (steps, states) posterior, with which the parameters were fitted.
    probabilities : (steps, states) array, the posterior with the classifier's full evidence.
    entry_probabilities : (steps,) array, the probability that a visit starts with the step.
    log_noise, squared_log_noise : (steps,) arrays, posterior means of ln of the noise variance over the file's.
    """

    totals: Totals
    fitted_probabilities: np.ndarray
    probabilities: np.ndarray
    entry_probabilities: np.ndarray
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
    log_noise = model.camera[0, NOISE_SPREAD] * nodes.points[2]
    node_values = np.array([log_noise, log_noise**2], dtype=np.float32)
    means = np.empty((len(node_values), pieces.row_count), dtype=np.float32)

    def process_batch(piece_indices: np.ndarray) -> Totals:
        batch = build_batch(fit.steps.select(piece_indices), fit.shared.weights.prior_exponent)
        rows = pieces.select(piece_indices)[1]
        expectation = run_e_step(model, batch, fit.shared.weights.fit)
        fitted_probabilities[rows] = expectation.sum_by_state(model, batch)
        totals = _sum_totals(fit, batch, expectation)
        if model.state_count > 1 and fit.shared.weights.labels > MIN_WEIGHT_RATIO * fit.shared.weights.fit:
            expectation = run_e_step(model, batch, fit.shared.weights.labels)
        rows = rows[batch.column_steps]
        node_posterior = expectation.posterior.sum(axis=0)
        probabilities[rows] = node_posterior.T @ nodes.membership
        entry_probabilities[rows] = expectation.posterior[0].sum(axis=0)
        means[:, rows] = node_values @ node_posterior
        return totals

    totals = reduce(add, map_in_threads(process_batch, np.split(order, batches.starts[1:]), worker_count))
    return FilePosterior(totals, fitted_probabilities, probabilities, entry_probabilities, *means)


def _sum_totals(fit: FileFit, batch: Batch, expectation: Expectation) -> Totals:
    """Return the totals of one batch."""
    node_posterior = expectation.posterior.sum(axis=0)
    durations = batch.steps.duration[batch.column_steps]
    columns = np.array(
        [np.ones_like(durations), durations < 1.5 * fit.steps.frame_time[0], durations], dtype=np.float32
    )
    counts, frame_step_counts, times = (columns @ node_posterior.T).astype(float)
    exit_counts = expectation.exit_counts.sum(axis=0)
    return Totals(
        counts, frame_step_counts, times @ fit.model.nodes.membership, expectation.initial_counts, exit_counts
    )
