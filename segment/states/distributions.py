"""What the states predict, beside what was observed: the MSD, the jump lengths, and each segment's apparent D."""

from dataclasses import dataclass, replace

import numpy as np

from diffmodes.features.msd_fits import divide_or_default
from diffmodes.features.runs import Runs
from diffmodes.segment.states.emissions import average_over_headings, compute_moments
from diffmodes.segment.states.fit import FileFit
from diffmodes.segment.states.likelihood import run_e_step
from diffmodes.segment.states.posterior import FilePosterior
from diffmodes.segment.states.steps import BOUNDARIES, build_batch, build_frame_pattern

# A state fails the check if the deviation is both beyond chance and large enough to matter.
MAX_MSD_ERRORS = 4.0  # standard errors
MAX_MSD_DEVIATION = 0.25  # in ln MSD: the model's own approximations stay below it
MAX_KS_STATISTIC = 2.0  # times 1 / √steps, which chance exceeds once in 1,500
MAX_CDF_DEVIATION = 0.06  # the same, for the distribution of jump lengths
CHECKED_STEP_COUNT = 30_000  # the MSD is measured on a sample
MIN_PAIR_COUNT = 10  # an MSD from fewer pairs is not shown
LOG_GRID = np.linspace(-10, 10, 1001)  # of jump lengths, in the model's unit
D_BINS_PER_DECADE = 10  # of the histogram of apparent D


@dataclass(frozen=True)
class StateCheck:
    """The observed and the fitted distributions of one file, in its units.

    Attributes
    ----------
    lag_times, pair_counts, observed_msd, fitted_msd : (lags, states) arrays. The MSD is over all axes, with noise.
    jump_lengths : (jumps,) array, the lengths in x and y of the steps of one frame.
    length_grid, fitted_cdf : (points,) arrays, the distribution that the states predict for them.
    D_bins : (bins,) array. Bin i starts at 10^(i / D_BINS_PER_DECADE).
    observed_D_shares, fitted_D_shares : (bins,) arrays, the shares of the steps by their segment's apparent D.
    misfits : for each state, the names of the distributions that it does not describe.
    """

    lag_times: np.ndarray
    pair_counts: np.ndarray
    observed_msd: np.ndarray
    fitted_msd: np.ndarray
    jump_lengths: np.ndarray
    length_grid: np.ndarray
    fitted_cdf: np.ndarray
    D_bins: np.ndarray
    observed_D_shares: np.ndarray
    fitted_D_shares: np.ndarray
    misfits: list[str]


def check_states(fit: FileFit, posterior: FilePosterior, step_segments: np.ndarray) -> StateCheck:
    """Compare the data with the fitted states. `step_segments` has the index of each step's segment."""
    model = fit.model
    steps = fit.steps
    totals = posterior.totals
    length = fit.shared.length_unit
    pair_counts, lag_times, observed_msd, fitted_msd = _measure_state_msd(fit)
    # The relative variance of a free particle's MSD at lag k is about 2k / 3 per pair (Qian 1991). Slow drifts of a
    # subdiffusive or directed one make it larger, so k is used.
    errors = np.sqrt(BOUNDARIES[1:, None] / np.maximum(pair_counts, 1e-9))
    deviations = np.abs(np.log((observed_msd + 1e-9) / (fitted_msd + 1e-9)))
    fails_msd = np.any(deviations > np.maximum(MAX_MSD_ERRORS * errors, MAX_MSD_DEVIATION), axis=0)

    is_one_frame = steps.duration < 1.5 * steps.frame_time[0]
    jump_lengths = _measure_jumps(fit, is_one_frame)
    variances, transport = _predict_jumps(fit)
    node_cdfs = compute_jump_cdf(variances, transport, np.exp(LOG_GRID), steps.max_jump[0])
    fitted_counts = model.nodes.membership.T @ (totals.frame_step_counts[:, None] * node_cdfs)
    grid_index = np.searchsorted(np.exp(LOG_GRID[:-1]), jump_lengths).astype(np.int16)
    weights = posterior.fitted_probabilities[is_one_frame].T
    observed_counts = np.cumsum([np.bincount(grid_index, each, len(LOG_GRID)) for each in weights], axis=1)
    jump_counts = np.maximum(observed_counts[:, -1], 1)
    distances = np.abs(observed_counts - fitted_counts).max(axis=1) / jump_counts
    fails_jumps = distances > np.maximum(MAX_KS_STATISTIC / np.sqrt(jump_counts), MAX_CDF_DEVIATION)

    segments = Runs.from_equal_values(step_segments[is_one_frame])
    scale = length**2 / (4 * steps.frame_time[0] * fit.shared.time_unit)
    node_D = (2 * variances + transport**2) * scale
    D_distribution = _bin_apparent_D(fit, posterior, segments.mean(jump_lengths**2) * scale, segments, weights, node_D)
    return StateCheck(
        lag_times * fit.shared.time_unit,
        pair_counts * (pair_counts >= MIN_PAIR_COUNT),
        observed_msd * length**2,
        fitted_msd * length**2,
        jump_lengths * length,
        np.exp(LOG_GRID) * length,
        fitted_counts.sum(axis=0) / len(jump_lengths),
        *D_distribution,
        misfits=[
            " and ".join(["MSD"] * bool(msd) + ["jump lengths"] * bool(jumps))
            for msd, jumps in zip(fails_msd, fails_jumps)
        ],
    )


def _measure_state_msd(fit: FileFit) -> np.ndarray:
    """Return (4, lags, states): the number of pairs of positions within one visit, their lag, and both MSDs.

    Each pair counts with its posterior probability, because the segments alone would be a biased sample.
    """
    model = fit.model
    batch = build_batch(fit.steps.sample(CHECKED_STEP_COUNT))
    steps = batch.steps
    expectation = run_e_step(model, batch, fit.shared.weights.fit)
    posterior = expectation.posterior[:, :, np.argsort(batch.column_steps)]
    node_posterior = posterior.sum(axis=0)
    state_posterior = model.nodes.membership.T @ node_posterior
    entry_shares = model.nodes.membership.T @ posterior[0] / (state_posterior + 1e-12)
    log_continuations = np.cumsum(np.log1p(-entry_shares.clip(0, 0.999999), dtype=float), axis=1)

    # The frame's pattern, with the mean duration of a step, has every lag as the sum of its first displacements.
    pattern = build_frame_pattern(steps)
    pattern = replace(pattern, times=steps.duration.mean() * BOUNDARIES[None])
    moments = compute_moments(model, model.motion, model.camera, pattern)
    products = np.tensordot(moments.covariance[0], pattern.axis_counts, axes=(1, 0))
    products += moments.transport[0, :, 0, :, None] * moments.transport[0]
    node_msd = np.cumsum(np.cumsum(products, axis=1), axis=2).diagonal(axis1=1, axis2=2)
    node_msd = node_msd * _compute_truncation_factors(fit)[:, None]

    position = np.cumulative_sum(steps.displacement, axis=0, include_initial=True)
    sums = np.zeros((3, len(BOUNDARIES) - 1, model.state_count))
    for lag_index, lag in enumerate(BOUNDARIES[1:]):
        ends = np.flatnonzero(steps.pieces.index_in_run >= lag - 1)
        is_continued = np.exp(log_continuations[:, ends] - log_continuations[:, ends + 1 - lag])
        displacements = position[ends + 1] - position[ends + 1 - lag]
        weights = state_posterior[:, ends] * is_continued
        predictions = (model.nodes.membership.T * node_msd[:, lag_index]) @ node_posterior[:, ends]
        sums[0, lag_index] = weights.sum(axis=1)
        sums[1, lag_index] = weights @ np.vecdot(displacements, displacements)
        sums[2, lag_index] = np.vecdot(is_continued, predictions)
    lag_times = np.broadcast_to(pattern.times[0, 1:, None], sums[0].shape)
    return np.array([sums[0], lag_times, *divide_or_default(sums[1:], sums[0])])


def _compute_truncation_factors(fit: FileFit) -> np.ndarray:
    """Return each node's mean squared jump within the search radius, over that of all jumps."""
    lengths = np.exp(LOG_GRID)
    cdfs = [compute_jump_cdf(*_predict_jumps(fit), lengths, radius) for radius in (fit.steps.max_jump[0], np.inf)]
    truncated, whole = np.diff(cdfs) @ lengths[1:] ** 2
    return truncated / whole


def _measure_jumps(fit: FileFit, is_one_frame: np.ndarray) -> np.ndarray:
    """Return the lengths in x and y. Rounded coordinates are spread over their pixel, so no length is missing."""
    jumps = fit.steps.displacement[is_one_frame, :2]
    if resolution := np.sqrt(12 * fit.steps.rounding_variance[0]):
        jumps = jumps + resolution * np.random.default_rng(0).uniform(-0.5, 0.5, jumps.shape)
    return np.sqrt(np.vecdot(jumps, jumps))


def _predict_jumps(fit: FileFit) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's variance per axis of a jump in x and y, and the length of its mean."""
    model = fit.model
    pattern = build_frame_pattern(fit.steps)
    moments = compute_moments(model, model.motion, model.camera, pattern)
    variances = moments.covariance[0, :, 0, 0, 0] + pattern.rounding_variance  # which `_measure_jumps` adds
    return variances, moments.transport[0, :, 0, 0] * np.sqrt(2 / pattern.dimension_count)


def compute_jump_cdf(variances: np.ndarray, transport: np.ndarray, lengths: np.ndarray, max_jump: float) -> np.ndarray:
    """Return the (nodes, lengths) Rice distribution of jumps in 2D, up to the search radius (Eq S21).

    `lengths` are evenly spaced in their logarithm.
    """
    squares = lengths**2 / variances[:, None]
    heading_average, _ = average_over_headings(squares * (transport**2 / variances)[:, None], 2)
    log_density = np.log(squares) - squares / 2 + heading_average - 1e3 * (lengths > max_jump)
    density = np.exp(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -100))
    return (np.cumsum(density, axis=1) - density / 2) / density.sum(axis=1, keepdims=True)


def _bin_apparent_D(
    fit: FileFit,
    posterior: FilePosterior,
    apparent_D: np.ndarray,
    segments: Runs,
    weights: np.ndarray,
    node_D: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the bins, and the observed and the fitted shares. The mean of n squares is about gamma-distributed."""
    bin_index = np.floor(D_BINS_PER_DECADE * np.log10(np.maximum(apparent_D, node_D.min() / 1000))).astype(int)
    bins = np.arange(bin_index.min() - 2, bin_index.max() + 3)
    observed = np.bincount(bin_index - bins[0], segments.lengths, len(bins))

    nodes = fit.model.nodes
    node_counts = posterior.totals.frame_step_counts + 1e-9
    node_shares = node_counts / (node_counts @ nodes.membership)[nodes.state]
    length_class = segments.repeat(np.rint(np.log2(segments.lengths)).astype(np.int8))
    class_counts = np.array([np.bincount(length_class, each) for each in weights])  # (states, classes)
    shapes = 2.0 ** np.arange(class_counts.shape[1])[:, None, None]
    ratios = 10 ** ((bins[:, None] + np.linspace(0.1, 0.9, 5)) / D_BINS_PER_DECADE)
    fitted = np.zeros(len(bins))
    for state, share, D in zip(nodes.state, node_shares, node_D):
        log_density = shapes * (np.log(ratios / D) - ratios / D)
        density = np.exp(np.maximum(log_density - log_density.max(axis=(1, 2), keepdims=True), -100)).sum(axis=2)
        fitted += share * class_counts[state] @ (density / density.sum(axis=1, keepdims=True))
    return bins, observed / segments.row_count, fitted / segments.row_count
