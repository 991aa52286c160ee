"""Divide a state in two, where its mode has several populations."""

from dataclasses import replace

import numpy as np

from diffmodes.segment.states.candidates import (
    set_spreads,
    split_state,
)
from diffmodes.segment.states.criteria import are_distinct, compute_penalty, find_spurious_states
from diffmodes.segment.states.model import (
    FRACTION,
    StateModel,
)
from diffmodes.segment.states.optimization import Fit
from diffmodes.segment.states.search import Search
from diffmodes.segment.states.spreads import add_spreads, remove_spreads
from diffmodes.segment.states.steps import build_batch
from diffmodes.sim.modes import Mode

MIN_STEADY_FRACTION = 0.9  # runs that keep their speed less well are tried as two states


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
    may_hide_normal = mode in (Mode.NORMAL, Mode.IMMOBILE) and Mode.NORMAL in search.allowed
    # A Gaussian velocity also describes runs at two speeds.
    may_hide_speeds = mode == Mode.DIRECTED and model.motion[:, state, FRACTION].mean() < MIN_STEADY_FRACTION
    is_varied = model.has_spread[state].any() or may_hide_normal or may_hide_speeds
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
        broad = add_spreads(own_search, fit) if is_better else own_search.fit(children, required_objective)
        # Broad halves can drift together, and then only add nodes to one population.
        fit = broad if are_distinct(broad, [0, 1]) else fit
    if fit.objective - compute_penalty(fit.model, fit.step_counts) < parent_score or not are_distinct(fit, [0, 1]):
        return None
    return None if find_spurious_states(fit, own_search.batch).any() else split_state(model, state, fit.model)
