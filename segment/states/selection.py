"""Choose the structure of the model: its states, their modes, and which parameters differ within a state.

Each candidate changes one thing, and is kept if the Bayesian information criterion (BIC) prefers it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diffmodes.segment.states.candidates import (
    add_wobble,
    list_reduced_models,
    make_anomalous,
    make_normal,
    set_camera,
    set_spreads,
    split_state,
)
from diffmodes.segment.states.criteria import are_distinct, compute_penalty, find_spurious_states
from diffmodes.segment.states.evidence import EvidenceWeights, choose_evidence_weights
from diffmodes.segment.states.initialization import KnownCamera, build_initial_model
from diffmodes.segment.states.likelihood import compute_log_likelihood
from diffmodes.segment.states.model import (
    EXPOSURE,
    K_SPREAD,
    LOG_NOISE,
    MIN_EXPOSURE,
    NOISE_SPREAD,
    SHAPE,
    StateModel,
    convert_logit_to_alpha,
)
from diffmodes.segment.states.optimization import Fit, build_prior, maximize_posterior
from diffmodes.segment.states.scores import DIFFERENCE_STEP, compute_scores, measure_heterogeneity
from diffmodes.segment.states.steps import Batch, build_batch
from diffmodes.sim.modes import Mode

MAX_STATE_COUNT = 8  # bounds the time of the search
TOLERANCE = 0.5  # of the fits, in log-likelihood
INITIAL_EXPOSURE = 0.7  # frames: where the fit of the blur starts
INITIAL_SPREAD = 0.4  # where the fit of a new spread starts
MIN_SPREAD = 0.08  # a smaller one is removed without a test
MAX_SUBDIFFUSIVE_ALPHA = 0.85  # as in the classifier's training data: nearer to 1, the mode is normal
MAX_CONFUSABLE_LENGTH = 20  # steps per visit: in longer ones the classifier tells slow diffusion from a trap
MIN_HETEROGENEITY = 3.5  # standard errors, for a spread to be tried
# Tracks also look different to the classifier by chance. So a state that is not normal, the simplest mode, must earn
# this part of its penalty without the classifier.
LIKELIHOOD_PENALTY_FACTOR = 0.3
MAX_REFIT_GAIN = 6  # penalties: a state whose removal costs more than this without a new fit is kept


@dataclass(frozen=True)
class Search:
    """The data and the settings that all candidates share."""

    batch: Batch
    allowed: Sequence[Mode]
    known: KnownCamera
    evidence_weight: float = 1.0
    penalty_factor: float = 1.0

    def compute_penalty(self, model: StateModel, step_counts: np.ndarray) -> float:
        """Return the part of the BIC's penalty that applies."""
        return self.penalty_factor * compute_penalty(model, step_counts)

    def fit(self, model: StateModel, required_objective: float = -np.inf) -> Fit:
        """Fit a candidate. The fit is abandoned if it will not reach `required_objective`."""
        return maximize_posterior(model, self.batch, self.evidence_weight, TOLERANCE, None, required_objective)

    def evaluate(self, model: StateModel) -> float:
        """Return the objective of `model` as it is."""
        log_likelihood = compute_log_likelihood(model, self.batch, self.evidence_weight)
        return log_likelihood + build_prior(model).compute_log_density(model.parameters)

    def try_candidate(self, best: Fit, model: StateModel, step_counts: np.ndarray) -> Fit:
        """Return the fit of `model`, whose states have about `step_counts`, if its BIC is better, or else `best`."""
        growth = np.sign(np.count_nonzero(model.is_fitted) - np.count_nonzero(best.model.is_fitted))
        best_score = best.objective + growth * best.ruggedness - self.compute_penalty(best.model, best.step_counts)
        fit = self.fit(model, best_score + self.compute_penalty(model, step_counts))
        return fit if fit.objective - self.compute_penalty(fit.model, fit.step_counts) > best_score else best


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
        split = split if has_fixed_labels else remove_states(search, search.fit(split.model))
        fit_search, best, weights = reweight(toggle_exposure(search, split))
    search = replace(fit_search, penalty_factor=LIKELIHOOD_PENALTY_FACTOR)
    if not has_fixed_labels:
        best = simplify_modes(search, remove_states(search, best, Mode.NORMAL))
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
    if best.model.has_wobble:
        best = search.try_candidate(best, replace(best.model, has_wobble=False), best.step_counts)
    for state, curve in enumerate(best.model.curves):
        is_brief = best.step_counts[state] < MAX_CONFUSABLE_LENGTH * best.visit_counts[state]
        if is_brief and curve in (Mode.CONFINED, Mode.ANOMALOUS) and Mode.NORMAL in search.allowed:
            best = search.try_candidate(best, make_normal(best.model, state), best.step_counts)
    return best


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


def split_states(search: Search, best: Fit, max_state_count: int) -> Fit:
    """Divide each state in two for as long as that gives distinct states and a better BIC."""
    state = 0
    while state < best.model.state_count < max_state_count:
        candidate = propose_split(search, best, state)
        step_counts = np.append(best.step_counts, best.step_counts[state] / 2)
        fit = search.try_candidate(best, candidate, step_counts) if candidate else best
        if fit is not best and are_distinct(fit, [state, -1]) and not find_spurious_states(fit, search.batch).any():
            best = remove_spreads(search, fit)
        else:
            state += 1
    return best


def propose_split(search: Search, best: Fit, state: int) -> StateModel | None:
    """Return the model with `state` divided in two, if two describe its own steps better. That is quick to test."""
    model = best.model
    mode = model.modes[state]
    is_own = best.expectation.sum_by_state(model, search.batch).argmax(axis=1) == state
    is_varied = model.has_spread[state].any() or (
        mode in (Mode.NORMAL, Mode.IMMOBILE) and Mode.NORMAL in search.allowed
    )
    if not (is_varied and is_own.any()):
        return None
    own_search = replace(search, batch=build_batch(search.batch.steps.select_steps(is_own)))
    parent = replace(model.select_states(np.array([state])), is_camera_fitted=np.zeros_like(model.is_camera_fitted))
    # Two states also have twice the nodes, which alone would raise the likelihood.
    parent_penalty = compute_penalty(parent, is_own.sum(keepdims=True))
    parent_score = own_search.evaluate(replace(parent, resolution=2)) - parent_penalty
    children = split_state(parent, 0)
    required_objective = parent_score + compute_penalty(children, np.full(2, is_own.sum() / 2))
    # Narrow states find their place quickly and reliably. If they fall short, the halves may both be broad.
    fit = own_search.fit(set_spreads(children, np.zeros((2, 2), dtype=bool), 0), required_objective)
    if parent.has_spread.any():
        is_better = fit.objective > required_objective
        fit = add_spreads(own_search, fit) if is_better else own_search.fit(children, required_objective)
    if fit.objective - compute_penalty(fit.model, fit.step_counts) < parent_score or not are_distinct(fit, [0, 1]):
        return None
    return None if find_spurious_states(fit, own_search.batch).any() else split_state(model, state, fit.model)
