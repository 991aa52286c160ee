"""Scores: how each step's log-likelihood, given the earlier steps, changes with the parameters.

At the true parameters the scores of different steps are uncorrelated. So the sum of their squares is the
information, and a correlation between them shows that a parameter differs between visits.
"""

from dataclasses import replace
from functools import cache
from itertools import batched

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.states.chain import AGE_COUNT, build_hidden_chain
from diffmodes.segment.states.likelihood import MIN_PROBABILITY, compute_emissions
from diffmodes.segment.states.markov import run_forward
from diffmodes.segment.states.model import EXPOSURE, MOTION_COLUMNS, StateModel
from diffmodes.segment.states.steps import Batch, build_batch

DIFFERENCE_STEP = 0.02  # large, because the likelihoods are float32
EXPOSURE_DIFFERENCE = 0.3  # from 0, where the blur of subdiffusion has no finite slope
INFORMATION_CELL_COUNT = 80_000  # steps times nodes: the information of more steps is extrapolated from a sample
MIN_INFORMATION_STEP_COUNT = 5000  # the smallest sample for the information
CHUNK_CELL_COUNT = 2_000_000  # variants times steps times hidden states, in one forward pass
UNSHIFTED = -1
BLOCK_LENGTHS = (4, 32, 1000)  # steps: visits may be brief or long


def compute_scores(
    model: StateModel, batch: Batch, evidence_weight: float, indices: np.ndarray, differences: np.ndarray
) -> np.ndarray:
    """Return the (indices, steps) slope of each step's log-likelihood in some parameters, by forward differences.

    Parameters
    ----------
    model, batch, evidence_weight : see `run_e_step`.
    indices : into `model.parameters`. One of the first parameter set shifts its counterparts in all sets.
    differences : (parameters,) array, the size of each shift.
    """
    reference = compute_emissions(model, batch, evidence_weight)
    hidden_state = np.tile(model.nodes.state, AGE_COUNT)

    @cache
    def compute_shifted_likelihood(name: str, column: int) -> np.ndarray:
        """A node depends on one state, so one column of `motion` or `camera` is shifted in all states at once."""
        values = getattr(model, name).copy()
        values[..., column] += getattr(model.with_parameters(differences), name)[0, ..., column]
        emissions = compute_emissions(replace(model, **{name: values}), batch, evidence_weight)
        return emissions.likelihood * np.exp((emissions.log_scale - reference.log_scale).clip(-20, 20))[:, None]

    def compute_likelihood(index: int) -> np.ndarray:
        if 0 <= index < model.motion.size:
            state, column = divmod(index, len(MOTION_COLUMNS))
            return np.where(hidden_state == state, compute_shifted_likelihood("motion", column), reference.likelihood)
        if 0 <= index - model.motion.size < model.camera.size:
            return compute_shifted_likelihood("camera", index - model.motion.size)
        return reference.likelihood

    log_likelihoods = []
    variant_count = max(CHUNK_CELL_COUNT // reference.likelihood.size, 1)
    for chunk in batched([UNSHIFTED, *indices], variant_count, strict=False):
        shifts = differences * (np.arange(len(differences)) == np.array(chunk)[:, None])
        _, _, chain, ageing = map(np.array, zip(*map(model.unpack, model.parameters + shifts)))
        hidden_chain = build_hidden_chain(replace(model, chain=chain, ageing=ageing), MIN_PROBABILITY)
        _, evidence = run_forward(
            np.array([compute_likelihood(index) for index in chunk]), batch.packing, *hidden_chain
        )
        log_likelihoods.append(np.log(evidence[..., 0], dtype=float))
    unshifted, *shifted = np.concatenate(log_likelihoods)
    scores = np.empty((len(indices), len(unshifted)))
    scores[:, batch.packing.source_rows] = (np.reshape(shifted, scores.shape) - unshifted) / differences[indices, None]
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
    scores = compute_scores(model, batch, evidence_weight, np.flatnonzero(is_uncertain), differences)
    information = scores @ scores.T * step_count / batch.steps.pieces.row_count
    covariance = np.zeros((len(sd), len(sd)))
    covariance[np.ix_(is_uncertain, is_uncertain)] = np.linalg.inv(information + np.diag(sd[is_uncertain] ** -2))
    return covariance
