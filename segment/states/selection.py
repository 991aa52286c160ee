"""Choose the structure of the model: its states, their modes, and which parameters differ within a state.

Each candidate changes one thing, and is kept if the Bayesian information criterion (BIC) prefers it.
"""

from dataclasses import replace

import numpy as np

from diffmodes.segment.states.candidates import (
    add_wobble,
    list_reduced_models,
    make_anomalous,
    make_normal,
    set_camera,
    split_state,
)
from diffmodes.segment.states.criteria import compute_penalty, find_spurious_states
from diffmodes.segment.states.evidence import EvidenceWeights, choose_evidence_weights
from diffmodes.segment.states.initialization import build_initial_model
from diffmodes.segment.states.model import (
    EXPOSURE,
    LONG_RANGE,
    LONG_RANGE_OFFSETS,
    MIN_EXPOSURE,
    NOISE_SPREAD,
    SHAPE,
    convert_logit_to_alpha,
)
from diffmodes.segment.states.optimization import Fit
from diffmodes.segment.states.search import Search
from diffmodes.segment.states.splitting import split_states
from diffmodes.segment.states.spreads import add_spreads, narrow_states, remove_spreads
from diffmodes.segment.states.steps import build_batch
from diffmodes.sim.modes import Mode

MAX_STATE_COUNT = 8  # bounds the time of the search
INITIAL_EXPOSURE = 0.7  # frames: where the fit of the blur starts
MAX_SUBDIFFUSIVE_ALPHA = 0.85  # as in the classifier's training data: nearer to 1, the mode is normal
MAX_CONFUSABLE_LENGTH = 20  # steps per visit: in longer ones the classifier tells slow diffusion from a trap
MIN_CONFUSABLE_LEAK = 0.05  # D_long / D: a tighter trap has a plateau, which no power law has
# Tracks also look different to the classifier by chance. So a state that is not normal, the simplest mode, must earn
# this part of its penalty without the classifier.
LIKELIHOOD_PENALTY_FACTOR = 0.3
MAX_REFIT_GAIN = 6  # penalties: a state whose removal costs more than this without a new fit is kept


def select_model(
    search: Search, state_count: int | None = None, has_fixed_labels: bool = False, can_split: bool = True
) -> tuple[Fit, EvidenceWeights]:
    """Return the best model that was found, and the weights of the evidence for it.

    Parameters
    ----------
    search : the data and the settings.
    state_count : the number of states, if the user has fixed it.
    has_fixed_labels : whether the evidence decides the modes.
    can_split : whether a mode may have several states.
    """
    # At first the classifier alone assigns the steps, so that each state learns the breadth of its own mode.
    best = search.fit(build_initial_model(search.batch, search.allowed, search.known))
    best = narrow = toggle_exposure(search, best)
    if Mode.IMMOBILE in best.model.modes:
        best = search.try_candidate(best, add_wobble(best.model), best.step_counts)
    if (best := add_spreads(search, best)) is not narrow:
        best = toggle_exposure(search, best)
    weights = EvidenceWeights()
    if not has_fixed_labels:
        weights = choose_evidence_weights(best)
        batch = build_batch(search.batch.steps, weights.prior_exponent)
        search = replace(search, batch=batch, evidence_weight=weights.labels)
        # Steps that the classifier had given the wrong mode may have passed for a spread.
        best = remove_spreads(search, search.fit(best.model))
        best = find_subdiffusion(search, remove_states(search, best))
    if best.model.is_camera_fitted[NOISE_SPREAD] and best.model.has_spread.any():
        # Either spread can stand in for the other, so only a new fit shows whether both are needed.
        best = search.try_candidate(best, set_camera(best.model, NOISE_SPREAD, 0), best.step_counts)

    def reweight(fit: Fit) -> tuple[Search, Fit, EvidenceWeights]:
        """Fit again with as little of the classifier as the model can do with."""
        if has_fixed_labels:
            return search, fit, weights
        new_weights = replace(choose_evidence_weights(fit), prior_exponent=weights.prior_exponent)
        new_search = replace(search, evidence_weight=new_weights.fit)
        return new_search, new_search.fit(fit.model), new_weights

    # A split must not profit from the classifier, which gives the same motion different modes by chance.
    fit_search, best, weights = reweight(best)
    if can_split and (split := split_states(fit_search, best, state_count or MAX_STATE_COUNT)) is not best:
        split = narrow_states(fit_search, split)
        split = split if has_fixed_labels else remove_states(search, search.fit(split.model))
        fit_search, best, weights = reweight(toggle_exposure(search, split))
    search = replace(fit_search, penalty_factor=LIKELIHOOD_PENALTY_FACTOR)
    if not has_fixed_labels:
        # The likelihood's memory is too short to tell a few free tracks from weak transport, so it cannot remove them.
        kept_mode = Mode.NORMAL if Mode.DIRECTED in best.model.modes else None
        best = remove_states(search, best, kept_mode)
        best = check_leaking_traps(search, simplify_modes(search, best))
    while state_count and best.model.state_count < state_count:
        best = search.fit(split_state(best.model, int(np.argmax(best.step_counts))))
    while state_count and best.model.state_count > state_count:
        best = search.fit(max(list_reduced_models(best.model), key=search.evaluate))
    return best, weights


def remove_spurious_states(search: Search, best: Fit) -> Fit:
    """Remove the states that `find_spurious_states` names, the smallest first."""
    while best.model.state_count > 1 and (is_spurious := find_spurious_states(best, search.batch)).any():
        best = search.fit(list_reduced_models(best.model)[np.argmin(np.where(is_spurious, best.step_counts, np.inf))])
    return best


def toggle_exposure(search: Search, best: Fit) -> Fit:
    """Try the model with motion blur if it has none, or without it if it has."""
    if search.known.exposure is not None:
        return best
    exposure = 0 if best.model.is_camera_fitted[EXPOSURE] else INITIAL_EXPOSURE
    best = search.try_candidate(best, set_camera(best.model, EXPOSURE, exposure), best.step_counts)
    is_at_bound = np.allclose(best.model.camera[:, EXPOSURE], MIN_EXPOSURE, rtol=0.1)
    return search.fit(set_camera(best.model, EXPOSURE, 0)) if is_at_bound else best


def find_subdiffusion(search: Search, best: Fit) -> Fit:
    """Try each normal or wobbling state as subdiffusive. Under large noise the classifier confuses the three."""
    for state, (mode, curve) in enumerate(zip(best.model.modes, best.model.curves)):
        is_confusable = mode == Mode.NORMAL or mode != curve
        if is_confusable and Mode.ANOMALOUS in search.allowed and Mode.ANOMALOUS not in best.model.modes:
            fit = search.try_candidate(best, make_anomalous(best.model, state), best.step_counts)
            if convert_logit_to_alpha(fit.model.motion[:, state, SHAPE].mean()) < MAX_SUBDIFFUSIVE_ALPHA:
                best = fit
    return best


def simplify_modes(search: Search, best: Fit) -> Fit:
    """Try each trapped, wobbling or anomalous state as normal. In short tracks, slow diffusion resembles all three."""
    strict_search = replace(search, penalty_factor=1)  # the classifier is no evidence for a wobble
    if best.model.has_wobble:
        best = strict_search.try_candidate(best, replace(best.model, has_wobble=False), best.step_counts)
    for state, (mode, curve) in enumerate(zip(best.model.modes, best.model.curves)):
        is_brief = best.step_counts[state] < MAX_CONFUSABLE_LENGTH * best.visit_counts[state]
        if is_brief and curve in (Mode.CONFINED, Mode.ANOMALOUS) and Mode.NORMAL in search.allowed:
            own_search = search if mode == curve else strict_search
            best = own_search.try_candidate(best, make_normal(best.model, state), best.step_counts)
    return best


def check_leaking_traps(search: Search, best: Fit) -> Fit:
    """Try each trap that leaks much as subdiffusive. Its MSD is close to a power law."""
    for state, mode in enumerate(best.model.modes):
        log_leak = best.model.motion[:, state, LONG_RANGE].mean() + LONG_RANGE_OFFSETS[Mode.CONFINED]
        if mode == Mode.CONFINED and log_leak > np.log(MIN_CONFUSABLE_LEAK) and Mode.ANOMALOUS in search.allowed:
            best = search.try_candidate(best, make_anomalous(best.model, state), best.step_counts)
    return best


def remove_states(search: Search, best: Fit, kept_mode: Mode | None = None) -> Fit:
    """Remove states that the others can replace, the least needed first. Those of `kept_mode` need only be real."""
    best = remove_spurious_states(search, best)
    while best.model.state_count > 1:
        candidates = list_reduced_models(best.model)
        step_counts = [np.delete(best.step_counts, state) for state in range(len(candidates))]
        penalty = compute_penalty(best.model, best.step_counts)
        savings = penalty - np.array([compute_penalty(*pair) for pair in zip(candidates, step_counts)])
        losses = (best.objective - np.array([search.evaluate(each) for each in candidates])) / savings
        states = [
            state
            for state in np.argsort(losses)
            if losses[state] < MAX_REFIT_GAIN and best.model.modes[state] != kept_mode
        ]
        trials = (search.try_candidate(best, candidates[state], step_counts[state]) for state in states)
        reduced = next((fit for fit in trials if fit is not best), None)
        if reduced is None:
            break
        best = reduced
    return best
