"""Choose which parameters differ between the members of a state."""

import numpy as np

from diffmodes.segment.states.candidates import (
    set_camera,
    set_spreads,
)
from diffmodes.segment.states.criteria import compute_penalty
from diffmodes.segment.states.model import (
    K_SPREAD,
    LOG_NOISE,
    NOISE_SPREAD,
    SHAPE,
)
from diffmodes.segment.states.optimization import Fit
from diffmodes.segment.states.scores import DIFFERENCE_STEP, compute_scores, measure_heterogeneity
from diffmodes.segment.states.search import Search
from diffmodes.sim.modes import Mode

INITIAL_SPREAD = 0.4  # where the fit of a new spread starts
MIN_SPREAD = 0.08  # a smaller one is removed without a test
MIN_HETEROGENEITY = 3.5  # standard errors, for a spread to be tried


def add_spreads(search: Search, best: Fit) -> Fit:
    """Let the parameters differ between visits whose scores show that they do."""
    model = best.model
    motion_indices, camera_indices, _, _ = model.unpack(np.arange(len(model.parameters)))
    is_tested = np.not_equal(model.curves, Mode.IMMOBILE)[:, None] & ~model.has_spread
    indices = np.append(motion_indices[0, :, : SHAPE + 1][is_tested], camera_indices[0, LOG_NOISE])
    scores = compute_scores(
        model, search.batch, search.evidence_weight, indices, np.full(len(model.parameters), DIFFERENCE_STEP)
    )
    *is_varied, is_noise_varied = measure_heterogeneity(scores, search.batch.steps.pieces) > MIN_HETEROGENEITY
    has_spread = model.has_spread.copy()
    has_spread[is_tested] = is_varied
    candidate = set_spreads(model, has_spread, INITIAL_SPREAD)
    if is_noise_varied and model.is_camera_fitted[LOG_NOISE]:
        candidate = set_camera(candidate, NOISE_SPREAD, INITIAL_SPREAD)
    if np.array_equal(candidate.is_fitted, model.is_fitted):
        return best
    return remove_spreads(search, search.fit(candidate))


def remove_spreads(search: Search, best: Fit) -> Fit:
    """Remove each small spread that gains less than its penalty."""
    model = best.model
    score = best.objective - compute_penalty(model, best.step_counts)
    spreads = np.append(
        model.motion[..., K_SPREAD:].mean(axis=0),
        model.camera[:, NOISE_SPREAD].mean() * model.is_camera_fitted[NOISE_SPREAD],
    )
    for index in np.flatnonzero((spreads > 0) & (spreads < 2 * INITIAL_SPREAD)):
        if index == len(spreads) - 1:
            candidate = set_camera(model, NOISE_SPREAD, 0)
        else:
            has_spread = model.has_spread.copy()
            has_spread.flat[index] = False
            candidate = set_spreads(model, has_spread, INITIAL_SPREAD)
        candidate_score = search.evaluate(candidate) - compute_penalty(candidate, best.step_counts)
        if candidate_score > score or spreads[index] < MIN_SPREAD:
            model, score = candidate, candidate_score
    return best if model is best.model else search.fit(model)


def narrow_states(search: Search, best: Fit) -> Fit:
    """Try each broad state without its spreads, if a later state of its mode may have made them unnecessary."""
    for state, mode in enumerate(best.model.modes):
        has_spread = best.model.has_spread.copy()
        if has_spread[state].any() and best.model.modes.count(mode) > 1:
            has_spread[state] = False
            best = search.try_candidate(best, set_spreads(best.model, has_spread, 0), best.step_counts)
    return best
