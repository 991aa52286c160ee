"""Each segment's K and alpha, for any mode, by empirical Bayes.

Every segment has a likelihood on a grid of power laws. A normal distribution over that grid is fitted to all
segments of a state, and is the prior of each. So a short segment's values lie near its state's.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from diffmodes.features.fitting.motion_models import Motion
from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.segment.states.emissions import (
    Moments,
    compute_boundary_msd,
    compute_coefficients,
    compute_covariance,
    compute_predictors,
)
from diffmodes.segment.states.fit import FileFit
from diffmodes.segment.states.model import EXPOSURE, LOG_NOISE, compute_node_msd, convert_logit_to_alpha
from diffmodes.segment.states.steps import Steps, build_batch
from diffmodes.sim.modes import Mode

ALPHA_LOGITS = 1.1 * np.sinh(np.linspace(-1.9, 2.1, 21))  # finest where alpha is 1, and changes most with its logit
LOG_K_OFFSETS = np.linspace(-1, 1, 21)  # times the half-width of the grid
MIN_HALF_WIDTH = 1.5  # in ln K, of the grid of a narrow state
MAX_ORDER = 5  # earlier displacements: 16 steps determine the exponent
PRIOR_STEP_COUNT = 30_000  # the sample to which a state's prior is fitted
EM_ITERATION_COUNT = 12  # stopping early keeps the prior from collapsing
CHUNK_STEP_COUNT = 30_000


def compute_segment_means(
    fit: FileFit, step_state: np.ndarray, step_segments: np.ndarray, segment_count: int, worker_count: int = 1
) -> np.ndarray:
    """Return the (2, segments) posterior means of K over one frame, in the file's length unit, and of alpha (Eq S22).

    `step_state` and `step_segments` have each step's state, or -1 for a step that does not count, and its segment.
    """
    model = fit.model
    means = np.full((2, segment_count), np.nan)
    node_K = compute_node_msd(model, model.motion[0], fit.steps.frame_time[0], fit.steps.displacement.shape[1]) / 2
    for state in np.unique(step_state[step_state >= 0]):
        rows = np.flatnonzero(step_state == state)
        segments = Runs.from_equal_values(step_segments[rows])
        segment_indices = step_segments[rows[segments.starts]]
        own_K = node_K[model.nodes.state == state]
        if model.curves[state] == Mode.IMMOBILE:
            means[:, segment_indices] = 0
            continue
        # Scaling the steps to one frame makes K their D, whatever alpha is.
        steps = fit.steps.regroup(rows, segments).rescale(1, fit.steps.frame_time[0])
        log_K = np.log(own_K).mean() + LOG_K_OFFSETS * max(np.ptp(np.log(own_K)), MIN_HALF_WIDTH)
        grid = np.reshape(np.meshgrid(log_K, ALPHA_LOGITS), (2, -1))
        log_prior = _fit_prior(_compute_log_likelihoods(fit, steps.sample(PRIOR_STEP_COUNT), grid), grid)
        is_possible = log_prior > log_prior.max() - 15
        grid, log_prior = grid[:, is_possible], log_prior[is_possible]
        values = np.array(
            [np.exp(grid[0]) * fit.shared.length_unit**2, convert_logit_to_alpha(grid[1])], dtype=np.float32
        )
        chunks = Runs.from_equal_values(segments.starts // CHUNK_STEP_COUNT)
        compute_means = partial(_compute_means, fit, steps, grid, log_prior, values)
        chunk_segments = np.split(np.arange(len(segments)), chunks.starts[1:])
        means[:, segment_indices] = np.hstack(list(map_in_threads(compute_means, chunk_segments, worker_count)))
    return means


def _compute_means(
    fit: FileFit, steps: Steps, grid: np.ndarray, log_prior: np.ndarray, values: np.ndarray, pieces: np.ndarray
) -> np.ndarray:
    """Return the posterior means of the (2, points) `values`, for the `pieces` of `steps` with these indices."""
    return values @ _normalize(_compute_log_likelihoods(fit, steps.select(pieces), grid) + log_prior).T


def _compute_log_likelihoods(fit: FileFit, steps: Steps, grid: np.ndarray) -> np.ndarray:
    """Return the (pieces, points) log-likelihood at each ln K and logit of alpha of the (2, points) `grid`."""
    batch = build_batch(steps)
    patterns = replace(batch.patterns, max_jump=np.full_like(batch.patterns.max_jump, np.inf))
    camera = fit.model.camera[0]
    msd = compute_boundary_msd(
        Mode.ANOMALOUS,
        Motion(np.exp(grid[0, :, None]), convert_logit_to_alpha(grid[1, :, None])),
        camera[EXPOSURE],
        patterns,
    )
    noise_variance = np.exp(camera[LOG_NOISE : LOG_NOISE + len(patterns.axis_counts)]) + steps.rounding_variance[0]
    covariance = compute_covariance(msd, noise_variance)
    predictors = compute_predictors(Moments(covariance, np.zeros(covariance.shape[-1])))
    coefficients = compute_coefficients(predictors, patterns, np.zeros(0, int)).astype(np.float32)
    log_likelihoods = np.zeros((len(steps.pieces), grid.shape[1]), dtype=np.float32)
    for block in batch.blocks:
        piece_index = steps.pieces.run_index[batch.column_steps[block.columns]]
        pieces, column_pieces = np.unique(piece_index, return_inverse=True)
        sums = np.array([np.bincount(column_pieces, row) for row in batch.products[:, block.columns]], dtype=np.float32)
        log_likelihoods[pieces] += sums.T @ coefficients[block.pattern, min(block.order, MAX_ORDER)].T
    return log_likelihoods


def _fit_prior(log_likelihoods: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return the log-density, at each point of `grid`, of the normal distribution that EM fits to the segments."""
    spacings = np.array([np.ptp(grid[0]) / len(LOG_K_OFFSETS), np.diff(ALPHA_LOGITS).min()])
    log_cell_sizes = np.log(np.gradient(ALPHA_LOGITS)).repeat(len(LOG_K_OFFSETS))
    log_prior = np.zeros(grid.shape[1], dtype=np.float32)
    likelihoods = _normalize(log_likelihoods)
    for _ in range(EM_ITERATION_COUNT):
        prior = np.exp(log_prior) + np.float32(1e-30)
        weights = prior * (1 / (likelihoods @ prior) @ likelihoods)
        deviations = grid - np.average(grid, axis=1, weights=weights)[:, None]
        covariance = (deviations * weights) @ deviations.T / weights.sum() + np.diag(spacings**2) / 12
        log_prior = (log_cell_sizes - np.sum(deviations * np.linalg.solve(covariance, deviations), axis=0) / 2).astype(
            np.float32
        )
    return log_prior


def _normalize(log_weights: np.ndarray) -> np.ndarray:
    """Return each row's weights, scaled to sum to 1."""
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=1, keepdims=True), -40))
    return weights / weights.sum(axis=1, keepdims=True)
