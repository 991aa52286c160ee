"""The forward-backward algorithm, for any hidden Markov model. It knows nothing of tracks.

A loop over time steps is slow in Python, so all sequences advance together. For that, their rows
are packed in time-major order: time 0 of every sequence, then time 1, and so on.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Packing:
    """The time-major order of the rows of several sequences.

    Attributes
    ----------
    source_rows : (rows,) int array
        `values[source_rows]` packs values that are stored sequence after sequence.
    previous_rows : (rows - sequences,) int array
        For each packed row after time 0, the packed row one time step earlier in its sequence.
    time_slices : list of slice
        The packed rows of each time step. Longer sequences come first, so the sequences that
        continue to the next time step are the first rows of each slice.
    """

    source_rows: np.ndarray
    previous_rows: np.ndarray
    time_slices: list[slice]

    @property
    def sequence_count(self) -> int:
        """The number of sequences, which is the number of rows at time 0."""
        return self.time_slices[0].stop


@dataclass(frozen=True)
class Posterior:
    """The result of `run_forward_backward`, in packed order.

    Attributes
    ----------
    filtered : (rows, states) array
        The probability of each hidden state, given its sequence up to that row.
    smoothed : (rows, states) array
        The same, given the whole sequence.
    log_evidence : (rows,) array
        ln p(observation | earlier observations). Its sum is the log-likelihood.
    """

    filtered: np.ndarray
    smoothed: np.ndarray
    log_evidence: np.ndarray


def pack_sequences(lengths: np.ndarray) -> Packing:
    """Return the time-major order for sequences that are stored end to end.

    Parameters
    ----------
    lengths : (sequences,) int array, each at least 1.
    """
    longest_first = np.argsort(-lengths, kind="stable")
    starts = (np.cumsum(lengths) - lengths)[longest_first]
    active_counts = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    offsets = np.append(0, np.cumsum(active_counts))
    time = np.repeat(np.arange(len(active_counts)), active_counts)
    rank = np.arange(len(time)) - offsets[time]
    previous_rows = (offsets[time - 1] + rank)[len(lengths) :]
    time_slices = [slice(start, stop) for start, stop in pairwise(offsets.tolist())]
    return Packing(starts[rank] + time, previous_rows, time_slices)


def run_forward_backward(
    likelihood: np.ndarray, packing: Packing, initial: np.ndarray, transition: np.ndarray
) -> Posterior:
    """Return the posterior probability of each hidden state in each row (Eq S12).

    Parameters
    ----------
    likelihood : (rows, states) array
        p(observation | hidden state), in packed order. A row may be scaled by any positive factor,
        whose logarithm is then added to `log_evidence`. A row of ones is a missing observation.
    packing : Packing
    initial : (states,) or (sequences, states) array
        The distribution of the hidden state at time 0.
    transition : (states, states) or (sequences, states, states) array
        `transition[i, j]` is the probability that state j follows state i. Parameters that differ
        between sequences are given in packed order: longest first, equal lengths as they were.
    """
    filtered, evidence = run_forward(likelihood, packing, initial, transition)

    # backward[row, i] = p(later observations | state i) / p(later observations | observations so far)
    backward = np.ones_like(likelihood)
    reversed_transition = transition.mT
    for later_rows, rows in pairwise(reversed(packing.time_slices)):
        message = likelihood[later_rows] * backward[later_rows]
        message /= evidence[later_rows]
        backward[rows.start : rows.start + len(message)] = _propagate(message, reversed_transition)
    smoothed = np.multiply(filtered, backward, out=backward)
    return Posterior(filtered, smoothed, np.log(evidence[:, 0], dtype=float))


def run_forward(
    likelihood: np.ndarray, packing: Packing, initial: np.ndarray, transition: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Posterior.filtered`, and each row's probability given the earlier rows, as a column (Eq S12).

    Several models run at once if `likelihood`, `initial` and `transition` have one more leading axis.
    """
    filtered = np.empty_like(likelihood)
    evidence = np.empty_like(likelihood[..., :1])
    ones = np.ones((likelihood.shape[-1], 1), dtype=likelihood.dtype)
    predicted = np.broadcast_to(initial, likelihood[..., : packing.sequence_count, :].shape)
    for rows in packing.time_slices:
        joint = filtered[..., rows, :]
        np.multiply(predicted[..., : rows.stop - rows.start, :], likelihood[..., rows, :], out=joint)
        joint /= np.matmul(joint, ones, out=evidence[..., rows, :])  # the row sums
        predicted = _propagate(joint, transition)
    return filtered, evidence


def _propagate(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply each sequence's row vector with the shared matrix, or with its own."""
    if matrix.ndim == vectors.ndim:
        return vectors @ matrix
    return np.vecmat(vectors, matrix[: len(vectors)])
