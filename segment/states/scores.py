"""Scores: how each step's log-likelihood, given the earlier steps, changes with the parameters.

At the true parameters the scores of different steps are uncorrelated. So the sum of their squares is the
information, and a correlation between them shows that a parameter differs between visits.
"""

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.states.likelihood import compute_emissions, compute_step_log_likelihoods
from diffmodes.segment.states.model import EXPOSURE, StateModel
from diffmodes.segment.states.steps import Batch, build_batch

DIFFERENCE_STEP = 0.02  # large, because the likelihoods are float32
EXPOSURE_DIFFERENCE = 0.3  # from 0, where the blur of subdiffusion has no finite slope
INFORMATION_CELL_COUNT = 80_000  # steps times nodes: the information of more steps is extrapolated from a sample
MIN_INFORMATION_STEP_COUNT = 5000
BLOCK_LENGTHS = (4, 32, 1000)  # steps: visits may be brief or long


def compute_scores(model: StateModel, batch: Batch, evidence_weight: float, shifts: np.ndarray) -> np.ndarray:
    """Return the (shifts, steps) change of each step's log-likelihood for each (parameters,) row of `shifts`."""
    emissions = compute_emissions(model, batch, evidence_weight)
    reference = compute_step_log_likelihoods(model, batch, emissions)
    scores = np.empty((len(shifts), len(reference)))
    for row, shift in zip(scores, shifts):
        variant = model.with_parameters(model.parameters + shift)
        changes_emissions = shift[: model.motion.size + model.camera.size].any()
        variant_emissions = compute_emissions(variant, batch, evidence_weight) if changes_emissions else emissions
        row[batch.packing.source_rows] = compute_step_log_likelihoods(variant, batch, variant_emissions) - reference
    return scores


def measure_heterogeneity(scores: np.ndarray, pieces: Runs) -> np.ndarray:
    """Return, for each row of `scores`, the correlation between nearby steps in standard errors (Eq S15)."""
    scores = (scores - scores.mean(axis=1, keepdims=True)).T
    statistics = []
    for block_length in BLOCK_LENGTHS:
        blocks = Runs.from_starts(pieces.index_in_run % block_length == 0)
        squares = blocks.sum(scores**2)
        pair_products = blocks.sum(scores) ** 2 - squares
        pair_variances = 2 * (squares**2 - blocks.sum(scores**4))
        statistics.append(pair_products.sum(axis=0) / np.sqrt(np.maximum(pair_variances.sum(axis=0), 1e-100)))
    return np.max(statistics, axis=0)


def compute_covariance(
    model: StateModel, batch: Batch, evidence_weight: float, is_exposure_unknown: bool
) -> np.ndarray:
    """Return the covariance of `model.parameters`: the inverse of the information plus the weak prior's (Eq S17).

    An unknown exposure counts as uncertain also if the model has none, because the data may simply not show it.
    """
    _, camera_indices, _, _ = model.unpack(np.arange(len(model.parameters)))
    exposure_index = camera_indices[0, EXPOSURE]
    _, sd, _, _, upper = model.prior_table
    is_uncertain = model.is_fitted.copy()
    is_uncertain[exposure_index] = is_exposure_unknown
    differences = np.where(model.parameters + DIFFERENCE_STEP < upper, DIFFERENCE_STEP, -DIFFERENCE_STEP)
    if model.parameters[exposure_index] == 0:
        differences[exposure_index] = EXPOSURE_DIFFERENCE
    step_count = batch.steps.pieces.row_count
    sample_size = max(INFORMATION_CELL_COUNT / len(model.nodes.state), MIN_INFORMATION_STEP_COUNT)
    if step_count > 1.5 * sample_size:
        batch = build_batch(batch.steps.sample(sample_size))
    scores = compute_scores(model, batch, evidence_weight, np.diag(differences)[is_uncertain])
    scores /= differences[is_uncertain, None]
    information = scores @ scores.T * step_count / batch.steps.pieces.row_count
    covariance = np.zeros((len(sd), len(sd)))
    covariance[np.ix_(is_uncertain, is_uncertain)] = np.linalg.inv(information + np.diag(sd[is_uncertain] ** -2))
    return covariance
