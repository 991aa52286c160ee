"""One file's states as tables in the file's units, in a form that can be pooled over files."""

import math
from dataclasses import dataclass

import numpy as np

from diffmodes.segment.pipeline.segmentation import FileStateFit
from diffmodes.segment.states.distributions import StateCheck
from diffmodes.segment.states.parameters import StateEstimates
from diffmodes.tables.table import Table

JUMP_BIN_COUNT_RANGE = (8, 64)  # between them, the square root of the number of jumps
JUMP_PERCENTILE = 99.9  # the histogram ends here, so that a few long jumps do not flatten it


@dataclass(frozen=True)
class JumpHistogram:
    """Observed and fitted numbers of one-frame jumps in x and y, by length.

    Attributes
    ----------
    bin_width : in the length unit. It is a power of two, so the bins of any two files nest.
    counts, fitted_counts : (bins,) arrays. The first bin starts at 0.
    jump_count : the number of all jumps, those beyond the last bin included.
    """

    bin_width: float
    counts: np.ndarray
    fitted_counts: np.ndarray
    jump_count: int


@dataclass(frozen=True)
class FileStates:
    """The states of one file. All files with the same units have the same states.

    Attributes
    ----------
    estimates, check : their parameters, and the distributions that they predict.
    position_counts, longest_durations : (states,) arrays, over each state's segments.
    jumps : the histogram of jump lengths.
    tick_time : the time between analysed frames.
    """

    estimates: StateEstimates
    check: StateCheck
    position_counts: np.ndarray
    longest_durations: np.ndarray
    jumps: JumpHistogram
    tick_time: float


def build_file_states(fit: FileStateFit, segments: Table, tick_time: float) -> FileStates:
    """Return what the tables of states need from one file, whose table of segments is `segments`."""
    is_in_state = segments["state"] == np.arange(len(fit.estimates.modes))[:, None]
    position_counts = is_in_state @ segments["n_positions"]
    longest_durations = np.max(is_in_state * segments["duration"], axis=1)
    return FileStates(fit.estimates, fit.check, position_counts, longest_durations, _count_jumps(fit.check), tick_time)


def _count_jumps(check: StateCheck) -> JumpHistogram:
    """Return the histogram of the observed jump lengths, and the counts that the model predicts."""
    lengths = check.jump_lengths
    if not lengths.any():
        return JumpHistogram(1.0, np.zeros(0), np.zeros(0), 0)
    max_length = np.percentile(lengths, JUMP_PERCENTILE) or lengths.max()
    target_bin_count = np.clip(math.sqrt(len(lengths)), *JUMP_BIN_COUNT_RANGE)
    bin_width = 2.0 ** round(math.log2(max_length / target_bin_count))
    bin_count = int(max_length / bin_width) + 1
    bin_index = np.minimum(lengths / bin_width, bin_count).astype(int)
    counts = np.bincount(bin_index, minlength=bin_count)[:bin_count]
    cumulative_shares = np.interp(bin_width * np.arange(bin_count + 1), check.length_grid, check.fitted_cdf)
    return JumpHistogram(bin_width, counts, len(lengths) * np.diff(cumulative_shares), len(lengths))
