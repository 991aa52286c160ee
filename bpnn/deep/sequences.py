"""Layers for sequences of any lengths, concatenated as the rows of one array."""

import numpy as np

from diffmodes.bpnn.deep.autodiff import Node


class Sequences:
    """A partition of rows: the first lengths[0] rows form one sequence, the next lengths[1] another, and so on.

    Parameters
    ----------
    lengths : (n_sequences,) positive integers.

    Attributes
    ----------
    starts : (n_sequences,) the first row of each sequence.
    rows_before, rows_after : (rows,) the number of rows before and after each row in its sequence.
    """

    def __init__(self, lengths: np.ndarray) -> None:
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths
        self.rows_before = np.arange(lengths.sum()) - np.repeat(self.starts, lengths)
        self.rows_after = np.repeat(lengths, lengths) - 1 - self.rows_before

    def downsample(self, factor: int) -> tuple[Sequences, np.ndarray]:
        """Divide each sequence into cells of `factor` rows, padding its last cell.

        Returns the sequences with one row per cell, and the index of each row in the padded array.
        """
        cells = Sequences((self.lengths + factor - 1) // factor)
        padded_index = np.repeat(cells.starts * factor, self.lengths) + self.rows_before
        return cells, padded_index


def stack_neighbours(x: Node, sequences: Sequences, dilation: int) -> Node:
    """Concatenate each row with the rows `dilation` before and after it, or zeros beyond its sequence's ends.

    A dense layer on the result is a dilated convolution with a kernel of size 3.
    """
    n_rows, width = x.value.shape
    without_previous = np.flatnonzero(sequences.rows_before < dilation)
    without_next = np.flatnonzero(sequences.rows_after < dilation)
    y = np.empty((3, width, n_rows), x.value.dtype).transpose(2, 0, 1)  # (rows, 3, width), with contiguous columns
    y[dilation:, 0] = x.value[:-dilation]
    y[:, 1] = x.value
    y[:-dilation, 2] = x.value[dilation:]
    y[without_previous, 0] = 0
    y[without_next, 2] = 0

    def backward(gradient: np.ndarray) -> np.ndarray:
        to_previous, total, to_next = gradient.reshape(y.shape).transpose(1, 0, 2).copy("K")
        to_previous[without_previous] = 0
        to_next[without_next] = 0
        total[:-dilation] += to_previous[dilation:]
        total[dilation:] += to_next[:-dilation]
        return total

    return Node(y.reshape(n_rows, -1), (x, backward))


def pack_cells(x: Node, padded_index: np.ndarray, factor: int) -> Node:
    """Concatenate the `factor` rows of each cell into one row; see `Sequences.downsample`."""
    return Node(_pack(x.value, padded_index, factor), (x, lambda g: _unpack(g, padded_index, factor)))


def unpack_cells(x: Node, padded_index: np.ndarray, factor: int) -> Node:
    """Invert `pack_cells`. Each of the two is the other's backward function."""
    return Node(_unpack(x.value, padded_index, factor), (x, lambda g: _pack(g, padded_index, factor)))


def _pack(rows: np.ndarray, padded_index: np.ndarray, factor: int) -> np.ndarray:
    """The array operation of `pack_cells`."""
    width = rows.shape[1]
    n_cells = padded_index[-1] // factor + 1
    padded = np.zeros((n_cells * factor, width), rows.dtype)
    padded[padded_index] = rows
    return padded.reshape(n_cells, factor * width)


def _unpack(cells: np.ndarray, padded_index: np.ndarray, factor: int) -> np.ndarray:
    """The array operation of `unpack_cells`."""
    padded = cells.reshape(len(cells) * factor, -1)
    return padded.take(padded_index, axis=0).copy("F")


def average_rows(x: Node, sequences: Sequences, weights: np.ndarray | None = None) -> Node:
    """Return the mean of each sequence's rows, with optional (rows,) `weights`."""
    if weights is None:
        weights = np.ones(len(x.value))
    totals = np.repeat(np.add.reduceat(weights, sequences.starts), sequences.lengths)
    fractions = (weights / totals).astype(x.value.dtype)[:, None]
    mean = np.add.reduceat(x.value * fractions, sequences.starts)
    return Node(mean, (x, lambda g: _repeat_rows(g, sequences) * fractions))


def broadcast_rows(x: Node, sequences: Sequences) -> Node:
    """Repeat each sequence's one row for all of its rows."""
    return Node(_repeat_rows(x.value, sequences), (x, lambda g: np.add.reduceat(g, sequences.starts)))


def _repeat_rows(rows: np.ndarray, sequences: Sequences) -> np.ndarray:
    """The array operation of `broadcast_rows`. Transposing keeps the result column-major."""
    return np.repeat(rows.T, sequences.lengths, axis=1).T
