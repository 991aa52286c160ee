"""From the probabilities of the states to one state per step, and to changepoints."""

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.deep.short_runs import merge_short_runs

SWITCH_COST = 0.7  # a change of state must be expected to correct this many steps
LOCATION_RADIUS = 5  # steps on either side over which the probability of a change is gathered
CHUNK_STEP_COUNT = 60_000


def decode_states(
    probabilities: np.ndarray, entry_probabilities: np.ndarray, sequences: Runs
) -> tuple[np.ndarray, np.ndarray]:
    """Return the state of each step, and whether a new visit starts with it.

    Parameters
    ----------
    probabilities : (steps, states) array, the posterior.
    entry_probabilities : (steps,) array, the probability that a visit starts with each step.
    sequences : the steps of each stretch.
    """
    state = np.empty(sequences.row_count, dtype=np.int8)
    is_entry = np.empty(sequences.row_count, dtype=bool)
    for chunk, rows in sequences.iterate_chunks(CHUNK_STEP_COUNT):
        merged = merge_short_runs(probabilities[rows], chunk, SWITCH_COST)
        state[rows] = _locate_changepoints(merged, probabilities[rows], chunk)
        visits = Runs.from_equal_values(chunk.run_index, state[rows])
        own_probabilities = probabilities[rows][np.arange(chunk.row_count), state[rows]]
        is_entry[rows] = _find_new_visits(entry_probabilities[rows] * own_probabilities, visits) | (
            visits.index_in_run == 0
        )
    return state, is_entry & (sequences.index_in_run > 0)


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


def _find_new_visits(entry_probabilities: np.ndarray, visits: Runs) -> np.ndarray:
    """Return the steps at which a state is probably entered anew, as when a run reverses or a bound particle hops."""
    remaining_counts = visits.repeat(visits.lengths) - visits.index_in_run
    is_interior = (visits.index_in_run > LOCATION_RADIUS) & (remaining_counts > LOCATION_RADIUS)
    padded = np.pad(entry_probabilities * is_interior, LOCATION_RADIUS)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * LOCATION_RADIUS + 1)
    rows = np.flatnonzero(np.convolve(padded, np.ones(windows.shape[1]), "valid") > 0.5)
    is_entry = np.zeros(len(entry_probabilities), dtype=bool)
    is_entry[rows] = windows[rows].argmax(axis=1) == LOCATION_RADIUS
    return is_entry
