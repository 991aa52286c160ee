"""Starting values for EM, and the samples of a file on which it runs."""

from dataclasses import replace

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.states.expectation import run_e_step
from diffmodes.segment.states.model import (
    ALPHA_LOGIT_SPREAD,
    LOG_K,
    LOG_K_SPREAD,
    CameraPrior,
    StateKind,
    StateModel,
    build_model,
)
from diffmodes.segment.states.steps import Batch, Steps, build_batch, split_sequences

# EM runs on a sample of the file, cut into pieces, because its time also grows with the longest piece.
SAMPLE_ROW_COUNT = 16_000
SAMPLE_PIECE_LENGTH = 100
COARSE_ROW_COUNT = 10_000
COARSE_PIECE_LENGTH = 40
WINDOW_LENGTH = 5  # steps that are averaged for a first estimate of the local K
INITIAL_CHANGE_PROBABILITY = 0.03
MIN_INITIAL_SPREAD = 0.2  # EM cannot leave a spread of 0, where its gradient vanishes
# The nodes are shared among the states, so that adding a state does not refine the quadrature.
TOTAL_NODE_COUNT = 18
MIN_NODE_COUNT = 6


def sample_pieces(steps: Steps, max_length: int = SAMPLE_PIECE_LENGTH, row_count: int = SAMPLE_ROW_COUNT) -> Batch:
    """Return a systematic sample of about `row_count` rows, in pieces of at most `max_length`.

    The pieces are ordered by their mean squared step, so the sample is representative and does not
    depend on the order, position, direction or unit of the tracks.
    """
    pieces = split_sequences(steps, max_length)
    mean_squares = pieces.mean(np.vecdot(steps.displacement, steps.displacement))
    order = np.lexsort([mean_squares, np.frexp(pieces.lengths)[1]])  # within octaves of length
    sample_size = min(len(pieces), round(len(pieces) * row_count / pieces.row_count))
    selected = order[((np.arange(sample_size) + 0.5) * len(pieces) / sample_size).astype(int)]
    return build_batch(steps, pieces.starts[selected], pieces.stops[selected])


def sample_coarse_pieces(steps: Steps) -> Batch:
    """Return the smaller sample on which models of one node per state are fitted."""
    return sample_pieces(steps, COARSE_PIECE_LENGTH, COARSE_ROW_COUNT)


def build_initial_model(batch: Batch, state_count: int, camera_prior: CameraPrior) -> StateModel:
    """Return a model of one node per state, whose K come from k-means on the local mean squared step."""
    steps = batch.steps
    rows = np.sort(batch.step_rows)
    rows = rows[steps.is_observed[rows]]
    sequence = steps.sequences.run_index[rows]
    windows = Runs.from_equal_values(sequence, (rows - steps.sequences.starts[sequence]) // WINDOW_LENGTH)
    log_K = np.log(windows.mean(_compute_apparent_K(steps, rows)))

    centres = np.linspace(*np.percentile(log_K, [10, 98]), state_count)
    for _ in range(5):
        nearest = np.abs(log_K[:, None] - centres).argmin(axis=1)
        counts = np.bincount(nearest, minlength=state_count)
        centres = (np.bincount(nearest, log_K, state_count) + centres) / (counts + 1)
    motion = np.zeros((state_count, 4))
    motion[:, LOG_K] = centres
    chain = np.vstack([counts + 1, np.eye(state_count) + INITIAL_CHANGE_PROBABILITY])
    return build_model((StateKind.FRACTIONAL,) * state_count, motion, chain, camera_prior, node_count=1)


def _compute_apparent_K(steps: Steps, rows: np.ndarray) -> np.ndarray:
    """Return the K of Brownian motion without noise that each observed step suggests; never 0."""
    displacement = steps.displacement[rows].astype(float)
    return np.mean(displacement**2, axis=1) / (2 * steps.group_durations[steps.group[rows]]) + 1e-4


def add_spread(model: StateModel, batch: Batch) -> StateModel:
    """Turn a model of one node per state into one of populations.

    The spread of ln K starts from the moments of single steps: two steps of one visit have the
    same K, so the covariance of their log squared lengths is the variance of ln K.
    """
    steps = batch.steps
    probabilities = run_e_step(model, batch).state_probabilities
    is_observed = steps.is_observed[batch.step_rows]
    log_K = np.zeros(len(is_observed))
    log_K[is_observed] = np.log(_compute_apparent_K(steps, batch.step_rows[is_observed]))
    later = np.arange(batch.packing.sequence_count, len(log_K))
    earlier = batch.packing.previous_rows
    weights = probabilities[later] * probabilities[earlier] * (is_observed[later] & is_observed[earlier])[:, None]
    weights /= weights.sum(axis=0) + 1
    covariance = (log_K[later] * log_K[earlier]) @ weights - (log_K[later] @ weights) * (log_K[earlier] @ weights)

    spread = np.sqrt(np.maximum(covariance, MIN_INITIAL_SPREAD**2))
    motion = model.motion.copy()
    motion[:, LOG_K] -= spread**2 / 2  # keeps the mean K
    motion[:, LOG_K_SPREAD] = np.where(np.equal(model.kinds, StateKind.IMMOBILE), MIN_INITIAL_SPREAD, spread)
    motion[:, ALPHA_LOGIT_SPREAD] = np.clip(spread, 0.3, 0.8)
    node_count = max(MIN_NODE_COUNT, TOTAL_NODE_COUNT // model.state_count // 2 * 2)
    return replace(model.with_motion(motion, model.kinds), node_count=node_count)
