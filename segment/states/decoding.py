"""From the probabilities of the states to one state per step, and to changepoints."""

from collections.abc import Sequence

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.deep.short_runs import merge_short_runs
from diffmodes.sim.modes import Mode

SWITCH_COST = 0.3  # a change of state must be expected to correct this many steps
MIN_VISIT_LENGTH = 3  # steps: a briefer visit is too short to measure, and is merged into a neighbour
LOCATION_RADIUS = 5  # steps on either side over which the probability of a change is gathered
MIN_REVERSAL_PROBABILITY = 0.7  # that a run has taken a new heading
MAX_HOP_PROBABILITY = 1e-9  # of a merged step under its segment's state: the particle has then left its site
MIN_SITE_LENGTH = 10  # steps on either side of such a hop
CHUNK_STEP_COUNT = 60_000


def decode_states(
    probabilities: np.ndarray,
    entry_probabilities: np.ndarray,
    modes: Sequence[Mode],
    displacement: np.ndarray,
    sequences: Runs,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the state of each step, and whether a new visit starts with it.

    Parameters
    ----------
    probabilities : (steps, states) array, the posterior.
    entry_probabilities : (steps,) array, the probability that a visit starts with each step.
    modes : the mode of each state.
    displacement : (steps, axes) array.
    sequences : the steps of each stretch.
    """
    state = np.empty(sequences.row_count, dtype=np.int8)
    is_entry = np.empty(sequences.row_count, dtype=bool)
    for chunk, rows in sequences.iterate_chunks(CHUNK_STEP_COUNT):
        merged = merge_short_runs(probabilities[rows], chunk, SWITCH_COST, MIN_VISIT_LENGTH)
        state[rows] = _locate_changepoints(merged, probabilities[rows], chunk)
        visits = Runs.from_equal_values(chunk.run_index, state[rows])
        own = probabilities[rows][np.arange(chunk.row_count), state[rows]]
        mode = np.array(modes)[state[rows]]
        reversals = entry_probabilities[rows] * own * np.roll(own, 1) * (mode == Mode.DIRECTED)
        hops = (own < MAX_HOP_PROBABILITY) & np.isin(mode, [Mode.IMMOBILE, Mode.CONFINED])
        hops &= _find_interior(visits, MIN_SITE_LENGTH)
        reversals *= _find_turns(displacement[rows])
        is_entry[rows] = _find_peaks(reversals + hops, visits) | (visits.index_in_run == 0)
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


def _find_interior(visits: Runs, margin: int) -> np.ndarray:
    """Return which steps lie more than `margin` from both ends of their visit."""
    return np.minimum(visits.index_in_run, visits.repeat(visits.lengths) - visits.index_in_run) > margin


def _find_peaks(probabilities: np.ndarray, visits: Runs) -> np.ndarray:
    """Return the likeliest step of each event within a visit, from the probability that it occurs at each step."""
    padded = np.pad(probabilities * _find_interior(visits, LOCATION_RADIUS), LOCATION_RADIUS)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * LOCATION_RADIUS + 1)
    rows = np.flatnonzero(np.convolve(padded, np.ones(windows.shape[1]), "valid") > MIN_REVERSAL_PROBABILITY)
    is_peak = np.zeros(len(probabilities), dtype=bool)
    is_peak[rows] = windows[rows].argmax(axis=1) == LOCATION_RADIUS
    return is_peak


def _find_turns(displacement: np.ndarray) -> np.ndarray:
    """Return where the path turns by over a right angle. A smaller change of heading or speed ends no segment."""
    position = np.cumulative_sum(displacement, axis=0, include_initial=True)
    rows = np.arange(len(displacement))
    earlier, later = (position.take(rows + shift, axis=0, mode="clip") for shift in (-LOCATION_RADIUS, LOCATION_RADIUS))
    return np.einsum("ij,ij->i", position[:-1] - earlier, later - position[:-1]) < 0
