"""Choose the structure of the model: its states, their modes, and which parameters differ within a state.

Each candidate changes one thing, and is kept if the Bayesian information criterion (BIC) prefers it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diffmodes.segment.states.candidates import list_reduced_models, set_camera, set_spreads, split_state
from diffmodes.segment.states.initialization import KnownCamera, build_initial_model
from diffmodes.segment.states.likelihood import compute_emissions, compute_step_log_likelihoods
from diffmodes.segment.states.model import EXPOSURE, K_SPREAD, LOG_K, LOG_NOISE, NOISE_SPREAD, SHAPE, StateModel
from diffmodes.segment.states.optimization import Fit, Prior, build_prior, maximize_posterior
from diffmodes.segment.states.scores import DIFFERENCE_STEP, compute_scores, measure_heterogeneity
from diffmodes.segment.states.steps import Batch, build_batch
from diffmodes.sim.modes import Mode

MAX_STATE_COUNT = 8
TOLERANCE = 0.5  # of the fits, in log-likelihood
INITIAL_EXPOSURE = 0.7  # frames
INITIAL_SPREAD = 0.4
MIN_HETEROGENEITY = 3.5  # standard errors, for a spread to be tried
MIN_DIFFERENCE = 0.4  # between two states of one mode, in ln K or the shape: about 1.5-fold
MIN_SEPARATION = 4.0  # the same, in standard deviations. The halves of a uniform distribution have 3.5.
MIN_EXCHANGE_SHARE = 0.25  # of their visits, with which states that overlap more must lead to each other
MAX_REFIT_GAIN = 6  # penalties: a state whose removal costs more than this without a new fit is kept

# The classifier's outputs for neighbouring positions repeat the same information, so each counts for little.
# They count for more as the populations get broader, because the nodes then describe a single visit less well.
EVIDENCE_WEIGHT = 0.06
COARSENESS_WEIGHT = 0.3
import os

DEBUG = os.environ.get("DBG")


def get_evidence_weight(fit: Fit) -> float:
    """Return the exponent of the classifier's probabilities in the likelihood (Eq S11)."""
    return EVIDENCE_WEIGHT + COARSENESS_WEIGHT * fit.coarseness


@dataclass(frozen=True)
class Search:
    """The data and the settings that all candidates share."""

    batch: Batch
    allowed: Sequence[Mode]
    known: KnownCamera
    evidence_weight: float = 1.0

    def fit(self, model: StateModel, required_objective: float = -np.inf, prior: Prior | None = None) -> Fit:
        """Fit a candidate. The fit is abandoned if it will not reach `required_objective`."""
        import time

        t = time.time()
        fit = maximize_posterior(model, self.batch, self.evidence_weight, TOLERANCE, prior, required_objective)
        if DEBUG:
            print(
                f"{time.time() - t:.2f}s w={self.evidence_weight:.2f}",
                [m.label[:3] for m in model.modes],
                (model.has_spread @ [1, 2]),
                model.is_camera_fitted * 1,
                f"{fit.objective:.1f} need {required_objective:.1f}",
                fit.step_counts.round(),
                fit.model.motion[0, :, 0].round(1),
                fit.model.motion[0, :, 4].round(1),
            )
        return fit

    def evaluate(self, model: StateModel) -> float:
        """Return the objective of `model` as it is."""
        emissions = compute_emissions(model, self.batch, self.evidence_weight)
        log_likelihood = compute_step_log_likelihoods(model, self.batch, emissions).sum()
        return log_likelihood + build_prior(model).compute_log_density(model.parameters)

    def try_candidate(self, best: Fit, model: StateModel, step_counts: np.ndarray) -> Fit:
        """Return the fit of `model`, whose states have about `step_counts`, if its BIC is better, or else `best`."""
        best_score = best.objective + best.ruggedness - compute_penalty(best.model, best.step_counts)
        fit = self.fit(model, best_score + compute_penalty(model, step_counts))
        return fit if fit.objective - compute_penalty(fit.model, fit.step_counts) > best_score else best


def compute_penalty(model: StateModel, step_counts: np.ndarray) -> float:
    """Return the BIC's penalty: ln √n for a parameter that n steps determine, and ½ for each further file (Eq S16)."""
    counts = np.append(model.is_motion_fitted.sum(axis=1) + 1, model.is_camera_fitted.sum())  # 1 for the share
    sizes = np.append(step_counts, step_counts.sum())
    return counts @ (np.log(sizes + 20) + len(model.camera) - 1) / 2


def select_model(
    search: Search, state_count: int | None = None, has_fixed_labels: bool = False, can_split: bool = True
) -> Fit:
    """Return the best model that was found.

    Parameters
    ----------
    search : the data and the settings.
    state_count : the number of states, if the user has fixed it.
    has_fixed_labels : whether the evidence decides the modes.
    can_split : whether a mode may have several states.
    """
    # At first the classifier alone assigns the steps, so that each state learns the breadth of its own mode.
    best = search.fit(build_initial_model(search.batch, search.allowed, search.known))
    best = toggle_exposure(search, best)
    best = add_spreads(search, best)
    if not has_fixed_labels:
        search = replace(search, evidence_weight=get_evidence_weight(best))
        best = remove_states(search, search.fit(best.model))
    if can_split and (split := split_states(search, best, state_count or MAX_STATE_COUNT)) is not best:
        best = toggle_exposure(search, split if has_fixed_labels else remove_states(search, split))
    while state_count and best.model.state_count < state_count:
        best = search.fit(split_state(best.model, int(np.argmax(best.step_counts))))
    while state_count and best.model.state_count > state_count:
        best = search.fit(max(list_reduced_models(best.model), key=search.evaluate))
    return best


def toggle_exposure(search: Search, best: Fit) -> Fit:
    """Try the model with motion blur if it has none, or without it if it has."""
    if search.known.exposure is not None:
        return best
    exposure = 0 if best.model.is_camera_fitted[EXPOSURE] else INITIAL_EXPOSURE
    return search.try_candidate(best, set_camera(best.model, EXPOSURE, exposure), best.step_counts)


def add_spreads(search: Search, best: Fit) -> Fit:
    """Let the parameters differ between visits whose scores show that they do."""
    model = best.model
    indices = np.arange(len(model.parameters))
    motion_indices, camera_indices, _, _ = model.unpack(indices)
    is_tested = np.not_equal(model.modes, Mode.IMMOBILE)[:, None] & ~model.has_spread
    columns = [*motion_indices[..., : SHAPE + 1][:, is_tested].T, camera_indices[:, LOG_NOISE]]
    shifts = np.array([DIFFERENCE_STEP * np.isin(indices, column) for column in columns])
    scores = compute_scores(model, search.batch, search.evidence_weight, shifts)
    z = measure_heterogeneity(scores, search.batch.steps.pieces)
    if DEBUG:
        print("z", z.round(1))
    is_significant = z > MIN_HETEROGENEITY
    has_spread = model.has_spread.copy()
    has_spread[is_tested] = is_significant[:-1]
    candidate = set_spreads(model, has_spread, INITIAL_SPREAD)
    if is_significant[-1] and search.known.noise is None:
        candidate = set_camera(candidate, NOISE_SPREAD, INITIAL_SPREAD)
    if np.array_equal(candidate.is_fitted, model.is_fitted):
        return best
    return remove_spreads(search, search.fit(candidate))


def remove_spreads(search: Search, best: Fit) -> Fit:
    """Remove each small spread that gains less than its penalty."""
    model = best.model
    score = best.objective - compute_penalty(model, best.step_counts)
    spreads = np.append(model.motion[..., K_SPREAD:].mean(axis=0), model.camera[:, NOISE_SPREAD].mean())
    for index in np.flatnonzero((spreads > 0) & (spreads < 2 * INITIAL_SPREAD)):
        if index == len(spreads) - 1:
            candidate = set_camera(model, NOISE_SPREAD, 0)
        else:
            has_spread = model.has_spread.copy()
            has_spread.flat[index] = False
            candidate = set_spreads(model, has_spread, INITIAL_SPREAD)
        candidate_score = search.evaluate(candidate) - compute_penalty(candidate, best.step_counts)
        if candidate_score > score:
            model, score = candidate, candidate_score
    return best if model is best.model else search.fit(model)


def remove_states(search: Search, best: Fit) -> Fit:
    """Remove states that the others can replace, the least needed first."""
    while best.model.state_count > 1:
        candidates = list_reduced_models(best.model)
        step_counts = [np.delete(best.step_counts, state) for state in range(len(candidates))]
        penalty = compute_penalty(best.model, best.step_counts)
        savings = penalty - np.array([compute_penalty(*pair) for pair in zip(candidates, step_counts)])
        losses = (best.objective - np.array([search.evaluate(each) for each in candidates])) / savings
        if DEBUG:
            print("losses", losses.round(1))
        states = [state for state in np.argsort(losses) if losses[state] < MAX_REFIT_GAIN]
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
        if fit is not best and are_distinct(fit, [state, -1]):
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
    parent = model.select_states(np.array([state]))
    children = split_state(parent, 0)
    # Two states also have twice the nodes, which alone would raise the likelihood.
    parent_score = own_search.evaluate(replace(parent, resolution=2)) - compute_penalty(
        parent, is_own.sum(keepdims=True)
    )
    required_objective = parent_score + compute_penalty(children, np.full(2, is_own.sum() / 2))
    fit = own_search.fit(children, required_objective)
    if fit.objective - compute_penalty(children, fit.step_counts) < parent_score or not are_distinct(fit, [0, 1]):
        return None
    return split_state(model, state, fit.model)


def are_distinct(fit: Fit, pair: list[int]) -> bool:
    """Return whether two states are more than parts of one broad population.

    The BIC adds states to describe any population that is not log-normal. Such states overlap, and particles do
    not switch between them.
    """
    modes = {fit.model.modes[state] for state in pair}
    if len(modes) > 1:
        return True
    motion = fit.model.motion.mean(axis=0)[pair]
    differences = motion[1, : SHAPE + 1] - motion[0, : SHAPE + 1]
    if modes & {Mode.DIRECTED, Mode.CONFINED}:
        differences[SHAPE] -= differences[LOG_K] / 2
    separation = np.sqrt(np.sum(differences**2 / (np.mean(motion[:, K_SPREAD:] ** 2, axis=0) + 0.01)))
    exits = fit.expectation.exit_counts.sum(axis=0)
    visit_counts = fit.expectation.initial_counts + exits.sum(axis=0)
    exchange_share = exits[pair, pair[::-1]].sum() / visit_counts[pair].min()
    if DEBUG:
        print("sep", differences, separation, exchange_share)
    is_different = np.abs(differences).max() > MIN_DIFFERENCE
    return is_different and (separation > MIN_SEPARATION or exchange_share > MIN_EXCHANGE_SHARE)
