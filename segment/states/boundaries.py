"""Segments that end where the mode or the state changes, with one boundary for one event."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.deep.short_runs import merge_short_runs
from diffmodes.segment.states.criteria import compute_step_moments
from diffmodes.segment.states.fit import StateFit
from diffmodes.segment.states.model import ALPHA_LOGIT_SPREAD, build_quadrature
from diffmodes.sim.modes import Mode

MAX_EVENT_DISTANCE = 10  # positions: a change of mode and one of state that are this close are one event
# Two states whose mean squared steps differ by less than this factor differ mainly in the correlation of
# their steps. The classifier judges that better, as it sees further than the three steps of the states.
MIN_STEP_SIZE_RATIO = 1.7
# Visits to a state that is left more often than this per frame last a few steps. They need a larger factor to be
# told from chance, and would otherwise cut the tracks into segments that are too short to measure.
MAX_LEAVING_PROBABILITY = 0.2
MIN_BRIEF_STEP_SIZE_RATIO = 15.0
MIN_DECISIVE_PROBABILITY = 0.9  # mean posterior of both visits, for such a change to stand without a change of mode
MIN_DECISIVE_LENGTH = 20  # positions of both visits, likewise
DECISIVE_MODE_COST = 40.0  # in summed log-probability: a change of mode that is worth this much is decisive
MIN_DECISIVE_SHARE = 0.5
MIN_MODE_PROBABILITY = 1e-3
MIN_BROAD_SPREAD = 0.35  # of alpha's logit


@dataclass(frozen=True)
class Boundaries:
    """Modes and states whose changes coincide.

    Attributes
    ----------
    segments : Runs
        Both `mode` and `state` are constant in each.
    mode, state : (positions,) int arrays
    """

    segments: Runs
    mode: np.ndarray
    state: np.ndarray


def merge_boundaries(
    mode: np.ndarray,
    fit: StateFit,
    stretches: Runs,
    *,
    keep_modes: bool = False,
    probabilities: np.ndarray | None = None,
) -> Boundaries:
    """Combine the changes of mode with the changepoints of the states.

    A change of mode and a changepoint that are each other's nearest boundary are one event. The
    states locate a change of step size, and the classifier any other change.

    Parameters
    ----------
    mode : (positions,) int array
    fit : StateFit
    stretches : Runs
        The tracks, cut at long gaps.
    keep_modes : bool
        Leave `mode` exactly as it is, as a method that follows a paper requires.
    probabilities : (positions, modes) array, optional
        The classifier's output. With it, changes of mode that the states explain as chance are removed.
    """
    is_size_change = _compare_step_sizes(fit)
    mode_runs = Runs.from_equal_values(stretches.run_index, mode)
    visits = Runs.from_equal_values(stretches.run_index, np.cumsum(fit.is_changepoint))
    visit_state = fit.state[visits.starts]
    previous_state = np.roll(visit_state, 1)
    is_hop = visit_state == previous_state
    is_located = is_hop | is_size_change[previous_state, visit_state]

    mode_index, visit_index = _match_starts(mode_runs.starts, visits.starts, stretches)
    moves_mode = is_located[visit_index] & (not keep_modes)
    locations = np.where(moves_mode, visits.starts[visit_index], mode_runs.starts[mode_index])
    new_mode = _move_starts(mode_runs, mode_index, locations).repeat(mode[mode_runs.starts])

    is_kept = is_located | _find_decisive_changes(fit, visits) | (stretches.index_in_run[visits.starts] == 0)
    is_kept[visit_index] = True
    starts = _move_starts(visits, visit_index, locations).starts
    new_visits = Runs(np.diff(starts[is_kept], append=len(mode)))
    state = new_visits.repeat(_merge_visit_states(fit, visits, Runs.from_starts(is_kept)))

    if probabilities is not None and not keep_modes and _explains_variation(fit, is_size_change):
        new_mode = _remove_chance_mode_changes(new_mode, probabilities, new_visits)
    is_hop_start = np.zeros(len(mode), dtype=bool)
    is_hop_start[starts[is_hop]] = True
    segments = Runs.from_equal_values(stretches.run_index, new_mode, state, np.cumsum(is_hop_start))
    return Boundaries(segments, new_mode, state)


def _compare_step_sizes(fit: StateFit) -> np.ndarray:
    """Return the (states, states) mask of the pairs whose mean squared steps differ enough to locate a change."""
    log_variances, _ = compute_step_moments(fit.model, fit.steps)
    sizes = log_variances @ build_quadrature(fit.model.node_count)[1]
    is_brief = np.diag(fit.model.transition) < 1 - MAX_LEAVING_PROBABILITY
    min_ratio = np.where(is_brief[:, None] | is_brief, MIN_BRIEF_STEP_SIZE_RATIO, MIN_STEP_SIZE_RATIO)
    return np.abs(sizes[:, None] - sizes) > np.log(min_ratio)


def _find_decisive_changes(fit: StateFit, visits: Runs) -> np.ndarray:
    """Return which visits are long and certain, and follow one that is too."""
    confidence = visits.mean(fit.probabilities[np.arange(len(fit.state)), fit.state])
    is_decisive = (confidence >= MIN_DECISIVE_PROBABILITY) & (visits.lengths >= MIN_DECISIVE_LENGTH)
    return is_decisive & np.roll(is_decisive, 1)


def _merge_visit_states(fit: StateFit, visits: Runs, groups: Runs) -> np.ndarray:
    """Return the state of each group of successive visits: that of its one visit, or else the most probable."""
    most_probable = groups.sum(visits.sum(fit.probabilities)).argmax(axis=1)
    return np.where(groups.lengths > 1, most_probable, fit.state[visits.starts[groups.starts]]).astype(np.int8)


def _explains_variation(fit: StateFit, is_size_change: np.ndarray) -> bool:
    """Return whether the particles differ in ways other than brief directed or confined motion."""
    if fit.model.state_count == 1:
        return abs(fit.model.motion[0, ALPHA_LOGIT_SPREAD]) > MIN_BROAD_SPREAD
    return bool(np.all(is_size_change | np.eye(fit.model.state_count, dtype=bool)))


def _remove_chance_mode_changes(mode: np.ndarray, probabilities: np.ndarray, visits: Runs) -> np.ndarray:
    """Keep only the decisive changes of mode within visits, if most of the file's are not decisive.

    A visit whose alpha lies between those of two modes makes the classifier waver. Where modes really
    change within visits, most changes are decisive, and then the weak ones are probably real too.
    """
    is_determined = mode != Mode.UNDETERMINED
    parts = Runs.from_equal_values(visits.run_index, is_determined)
    scores = np.log(np.nan_to_num(probabilities) + np.float32(MIN_MODE_PROBABILITY))
    decisive_mode = np.where(is_determined, merge_short_runs(scores, parts, DECISIVE_MODE_COST), mode).astype(
        mode.dtype
    )
    change_count = len(Runs.from_equal_values(parts.run_index, mode)) - len(parts)
    decisive_count = len(Runs.from_equal_values(parts.run_index, decisive_mode)) - len(parts)
    return decisive_mode if decisive_count < MIN_DECISIVE_SHARE * change_count else mode


def _match_starts(first: np.ndarray, second: np.ndarray, stretches: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the mutually nearest pairs of two sorted sets of rows, within one stretch."""
    first_index = np.flatnonzero(stretches.index_in_run[first] > 0)
    second_index = np.flatnonzero(stretches.index_in_run[second] > 0)
    if len(first_index) == 0 or len(second_index) == 0:
        return first_index[:0], second_index[:0]
    # Spacing the stretches out puts rows of different stretches beyond the reach of each other.
    first_rows = (first + MAX_EVENT_DISTANCE * stretches.run_index[first])[first_index]
    second_rows = (second + MAX_EVENT_DISTANCE * stretches.run_index[second])[second_index]
    partner = _find_nearest(first_rows, second_rows)
    is_mutual = _find_nearest(second_rows, first_rows)[partner] == np.arange(len(partner))
    is_match = is_mutual & (np.abs(second_rows[partner] - first_rows) <= MAX_EVENT_DISTANCE)
    return first_index[is_match], second_index[partner[is_match]]


def _find_nearest(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the index of the nearest of the sorted `candidates` to each value."""
    return np.searchsorted((candidates[:-1] + candidates[1:]) / 2, values)


def _move_starts(runs: Runs, indices: np.ndarray, locations: np.ndarray) -> Runs:
    """Return `runs` with the starts of those at `indices` moved to `locations`."""
    starts = runs.starts.copy()
    starts[indices] = locations
    return Runs(np.diff(starts, append=runs.row_count))
