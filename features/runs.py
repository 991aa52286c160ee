"""Index arithmetic for tracks or segments of unequal length, stored end to end in flat arrays."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


class Runs:
    """A partition of consecutive rows: the first lengths[0] rows form run 0, the next lengths[1] run 1, and so on.

    Parameters
    ----------
    lengths : (runs,) positive integers.

    Attributes
    ----------
    lengths, starts, stops : (runs,) arrays. Run i holds the rows starts[i] to stops[i] - 1.
    row_count : the total number of rows.
    """

    def __init__(self, lengths: ArrayLike) -> None:
        self.lengths = np.asarray(lengths, dtype=np.int64)
        self.stops = np.cumsum(self.lengths)
        self.starts = self.stops - self.lengths
        self.row_count = int(self.lengths.sum())

    @classmethod
    def from_starts(cls, is_start: np.ndarray) -> Runs:
        """Return the runs that begin where `is_start`, a (rows,) boolean array, is true."""
        return cls(np.diff(np.flatnonzero(is_start), append=len(is_start)))

    @classmethod
    def from_equal_values(cls, *columns: np.ndarray) -> Runs:
        """Return the runs of consecutive rows in which none of the (rows,) `columns` changes."""
        is_start = np.zeros(len(columns[0]), dtype=bool)
        is_start[:1] = True
        for column in columns:
            is_start[1:] |= column[1:] != column[:-1]
        return cls.from_starts(is_start)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def run_index(self) -> np.ndarray:
        """(rows,) array: the index of each row's run."""
        return self.repeat(np.arange(len(self)))

    @cached_property
    def index_in_run(self) -> np.ndarray:
        """(rows,) array: each row's index within its run, from 0."""
        return np.arange(self.row_count) - self.repeat(self.starts)

    def repeat(self, per_run: np.ndarray) -> np.ndarray:
        """Copy each run's value to its rows: (runs, ...) -> (rows, ...)."""
        return np.repeat(per_run, self.lengths, axis=0)

    def sum(self, per_row: np.ndarray) -> np.ndarray:
        """Sum over each run's rows: (rows, ...) -> (runs, ...). Booleans are counted."""
        return np.add.reduceat(per_row, self.starts, axis=0, dtype=np.result_type(per_row, np.int64))

    def mean(self, per_row: np.ndarray) -> np.ndarray:
        """Average over each run's rows: (rows, ...) -> (runs, ...)."""
        return (self.sum(per_row).T / self.lengths).T

    def diff(self, per_row: np.ndarray) -> np.ndarray:
        """Subtract the previous row from each row: (rows, ...) -> (rows, ...). A run's first row gets 0."""
        differences = np.diff(per_row, axis=0, prepend=per_row[:1])
        differences[self.starts] = 0
        return differences

    def select(self, run_indices: np.ndarray) -> tuple[Runs, np.ndarray]:
        """Return a subset of the runs.

        Parameters
        ----------
        run_indices : integer indices, or a (runs,) boolean mask.

        Returns
        -------
        selected : the subset, stored end to end.
        rows : (selected.row_count,) array, the original index of each of its rows.
        """
        selected = Runs(self.lengths[run_indices])
        row_shifts = self.starts[run_indices] - selected.starts
        return selected, np.arange(selected.row_count) + selected.repeat(row_shifts)

    def group_by_length(self, per_row: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group the runs by length, so that each group is a rectangular array.

        Parameters
        ----------
        per_row : (rows, ...) array.

        Yields
        ------
        run_indices : (group size,) array.
        values : (group size, length, ...) array, those runs' rows of `per_row`.
        """
        order = np.argsort(self.lengths, kind="stable")
        groups = Runs.from_equal_values(self.lengths[order])
        for start, stop in zip(groups.starts, groups.stops):
            run_indices = order[start:stop]
            rows = self.starts[run_indices, None] + np.arange(self.lengths[run_indices[0]])
            yield run_indices, per_row.take(rows, axis=0)

    def iterate_chunks(self, row_count: int) -> Iterator[tuple[Runs, slice]]:
        """Partition the runs into consecutive chunks, without splitting a run.

        Parameters
        ----------
        row_count : the approximate number of rows in a chunk.

        Yields
        ------
        chunk : the chunk's runs.
        rows : the slice of rows that they hold.
        """
        chunks = Runs.from_equal_values(self.starts // row_count)
        for start, stop in zip(chunks.starts, chunks.stops):
            yield Runs(self.lengths[start:stop]), slice(self.starts[start], self.stops[stop - 1])


def batch_by_size(sizes: np.ndarray, cell_count: int = 60_000) -> Iterator[np.ndarray]:
    """Partition items into batches of similar size, so that padding to the largest adds at most a quarter.

    Yields the indices of each batch, which has about `cell_count` cells when padded. The default fits the CPU cache.
    """
    order = np.argsort(sizes, kind="stable")
    log_sizes = np.log(np.maximum(sizes[order], 8))
    size_classes = Runs.from_equal_values(np.ceil(log_sizes / np.log(1.25)))
    for start, stop in zip(size_classes.starts, size_classes.stops):
        max_size = max(1, sizes[order[stop - 1]])
        batch_size = max(1, cell_count // max_size)
        for batch_start in range(start, stop, batch_size):
            yield order[batch_start : min(batch_start + batch_size, stop)]
