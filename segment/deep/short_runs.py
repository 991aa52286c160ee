"""Turn probabilities into labels without runs that are too weakly supported to justify their switches."""

import numpy as np

from diffmodes.features.runs import Runs


def merge_short_runs(probabilities: np.ndarray, stretches: Runs, switch_cost: float, min_length: int = 1) -> np.ndarray:
    """Return the most probable mode of each position, with weakly supported runs merged into a neighbour.

    A run is merged if that loses fewer expected correct positions than `switch_cost` for each
    switch that it saves. So is a run shorter than `min_length`. The cheapest merges come first.
    `probabilities` has the shape (positions, modes), and `switch_cost` is in positions.
    """
    mode = probabilities.argmax(axis=1)
    stretch_index = stretches.run_index
    lengths = np.ones(stretches.row_count, dtype=int)
    correct_counts = probabilities  # for each run and mode, the expected number of positions with that mode
    while True:
        runs = Runs.from_equal_values(stretch_index, mode)
        mode = mode[runs.starts]
        stretch_index = stretch_index[runs.starts]
        lengths = runs.sum(lengths)
        correct_counts = runs.sum(correct_counts)

        # Arrays of shape (2, runs) describe the previous and the next run.
        run_index = np.arange(len(mode))
        has_next = np.append(stretch_index[1:] == stretch_index[:-1], False)
        has_neighbour = np.stack([np.roll(has_next, 1), has_next])
        neighbour_mode = np.stack([np.roll(mode, 1), np.roll(mode, -1)])
        joins_both = has_neighbour.all(axis=0) & (neighbour_mode[0] == neighbour_mode[1])
        saved_switch_count = 1 + joins_both
        lost_count = correct_counts[run_index, mode] - correct_counts[run_index, neighbour_mode]
        losses = np.where(has_neighbour, lost_count / saved_switch_count, np.inf)
        losses = losses - min_length * (lengths < min_length)  # more than such a run can lose
        loss = losses.min(axis=0)

        # Only local minima are merged, so that two neighbours never change at once.
        previous_loss, next_loss = np.where(has_neighbour, [np.roll(loss, 1), np.roll(loss, -1)], np.inf)
        is_merged = (loss < switch_cost) & (loss < previous_loss) & (loss <= next_loss)
        if not is_merged.any():
            return np.repeat(mode, lengths)
        cheaper_mode = neighbour_mode[losses.argmin(axis=0), run_index]
        mode = np.where(is_merged, cheaper_mode, mode)
