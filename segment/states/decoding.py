"""From the probabilities of the states to one state per step, and to changepoints."""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.deep.short_runs import merge_short_runs
from diffmodes.segment.states.steps import Steps

SWITCH_COST = 0.2  # a change of state must be expected to put right this many steps
MIN_VISIT_LENGTH = 3  # positions: a shorter visit is too short to measure, and is merged into a neighbour
LOCATION_RADIUS = 5  # frames on either side over which a changepoint's location is averaged
MIN_SITE_LENGTH = 10  # frames on either side of a hop
MIN_HOP_PROBABILITY = 0.99
MIN_HOP_DISTANCE = 9.0  # in root-mean-square steps of the visit that it interrupts


@dataclass(frozen=True)
class Decoding:
    """The decoded states, for each row of `Steps`.

    Attributes
    ----------
    state : (rows,) int array
    is_changepoint : (rows,) bool array
        True in the first row after a change of state, or after a hop between two sites.
    """

    state: np.ndarray
    is_changepoint: np.ndarray


def decode_states(probabilities: np.ndarray, steps: Steps) -> Decoding:
    """Return the states and the changepoints.

    Parameters
    ----------
    probabilities : (rows, states) array, the posterior.
    steps : Steps
    """
    state = merge_short_runs(probabilities, steps.sequences, SWITCH_COST)
    state = _merge_brief_visits(state, probabilities, steps.sequences)
    state = _locate_changepoints(state, probabilities, steps.sequences)
    is_changepoint = (state != np.roll(state, 1)) & (steps.sequences.index_in_run > 0)
    is_changepoint[_find_hops(state, probabilities, steps)] = True
    return Decoding(state, is_changepoint)


def _merge_brief_visits(state: np.ndarray, probabilities: np.ndarray, sequences: Runs) -> np.ndarray:
    """Give each visit under MIN_VISIT_LENGTH the more probable state of its neighbours, cheapest first."""
    while True:
        visits = Runs.from_equal_values(sequences.run_index, state)
        visit_state = state[visits.starts]
        has_previous = sequences.index_in_run[visits.starts] > 0
        has_neighbour = np.stack([has_previous, np.roll(has_previous, -1)])
        position_counts = visits.lengths + ~has_previous  # the first visit also holds the first position
        is_brief = (position_counts < MIN_VISIT_LENGTH) & has_neighbour.any(axis=0)
        if not is_brief.any():
            return state

        index = np.arange(len(visits))
        expected_counts = visits.sum(probabilities)
        neighbour_state = np.stack([np.roll(visit_state, 1), np.roll(visit_state, -1)])
        losses = expected_counts[index, visit_state] - expected_counts[index, neighbour_state]
        losses[~(has_neighbour & is_brief)] = np.inf
        loss = losses.min(axis=0)
        # Two neighbours never merge at once. Breaking ties by parity halves a series of equal losses.
        loss += 1e-6 * (index % 2)
        previous_loss, next_loss = np.where(has_neighbour, [np.roll(loss, 1), np.roll(loss, -1)], np.inf)
        is_merged = (loss < previous_loss) & (loss <= next_loss)
        state = visits.repeat(np.where(is_merged, neighbour_state[losses.argmin(axis=0), index], visit_state))


def _locate_changepoints(state: np.ndarray, probabilities: np.ndarray, sequences: Runs) -> np.ndarray:
    """Move each changepoint to the centroid of the flow of probability from its old state to its new one."""
    visits = Runs.from_equal_values(sequences.run_index, state)
    later = np.flatnonzero(sequences.index_in_run[visits.starts] > 0)
    changepoints = visits.starts[later, None]
    offsets = np.arange(-LOCATION_RADIUS, LOCATION_RADIUS + 1)
    # A changepoint stays in its own half of both visits, so that no visit vanishes.
    is_allowed = (-2 * offsets < visits.lengths[later - 1, None]) & (2 * offsets < visits.lengths[later, None])
    rows = np.where(is_allowed, changepoints + offsets, changepoints)
    old_state = state[changepoints - 1]
    new_state = state[changepoints]
    gain = probabilities[rows, new_state] - probabilities[rows - 1, new_state]
    loss = probabilities[rows - 1, old_state] - probabilities[rows, old_state]
    flow = np.maximum(np.minimum(gain, loss), 0) * is_allowed + 1e-9 * (offsets == 0)
    centroids = flow @ offsets / flow.sum(axis=1)

    starts = visits.starts.copy()
    starts[later] += np.round(centroids).astype(int)
    return np.repeat(state[visits.starts], np.diff(starts, append=len(state)))


def _find_hops(state: np.ndarray, probabilities: np.ndarray, steps: Steps) -> np.ndarray:
    """Return the rows at which a merged brief visit leads from one site to another."""
    visits = Runs.from_equal_values(steps.sequences.run_index, state)
    is_foreign = probabilities[np.arange(len(state)), state] < 1 - MIN_HOP_PROBABILITY
    parts = Runs.from_equal_values(visits.run_index, is_foreign)
    visit = visits.run_index[parts.starts]
    is_interior = (visit == np.roll(visit, 1)) & (visit == np.roll(visit, -1))
    site_lengths = np.minimum(np.roll(parts.lengths, 1), np.roll(parts.lengths, -1))

    squared_steps = np.vecdot(steps.displacement, steps.displacement)
    mean_squares = visits.sum(squared_steps * ~is_foreign) / np.maximum(visits.sum(~is_foreign), 1)
    net_displacement = parts.sum(steps.displacement)
    is_far = np.vecdot(net_displacement, net_displacement) > MIN_HOP_DISTANCE**2 * mean_squares[visit]
    is_hop = is_foreign[parts.starts] & is_interior & (site_lengths >= MIN_SITE_LENGTH) & is_far
    return parts.starts[is_hop] + (parts.lengths[is_hop] - 1) // 2
