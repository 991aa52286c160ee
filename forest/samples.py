"""The training data of growing trees: the table, and which of its rows are in which node."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from diffmodes.forest.trees import gather


class RankedTable:
    """A training table with each value's rank in its column, since only the order of the values matters to a split.

    Parameters
    ----------
    values : (rows, features) array.
    classes : (rows,) array of class indices, from 0 to `class_count` - 1.
    class_count : the number of classes.

    Attributes
    ----------
    values, ranks : (features, rows) arrays. Equal values have equal ranks.
    sorted_values : (features, rows) array, the value that each rank stands for.
    """

    def __init__(self, values: np.ndarray, classes: np.ndarray, class_count: int) -> None:
        self.values = values.T.copy()
        self.classes = classes.astype(np.uint32)
        self.class_count = class_count
        self.row_count, self.feature_count = values.shape
        self.sorted_values = np.sort(self.values)
        ranks = [np.searchsorted(ordered, column) for ordered, column in zip(self.sorted_values, self.values)]
        self.ranks = np.array(ranks, dtype=np.uint32)


@dataclass(frozen=True)
class Samples:
    """The rows in the nodes of one level. A sample is one row in one tree.

    Attributes
    ----------
    rows : (samples,) indices into the table.
    weights : (samples,) how often the tree's bootstrap drew the row.
    nodes : (samples,) the index of the node that holds the sample.
    class_counts : (nodes, classes) array, the sum of the weights.
    """

    rows: np.ndarray
    weights: np.ndarray
    nodes: np.ndarray
    class_counts: np.ndarray

    @classmethod
    def from_bags(cls, table: RankedTable, bags: np.ndarray) -> Self:
        """Return the samples at the roots, given the (trees, rows) bootstrap counts."""
        drawn = np.flatnonzero(bags > 0)
        trees = drawn // table.row_count
        rows = drawn - trees * table.row_count
        class_counts = [np.bincount(table.classes, bag, table.class_count) for bag in bags]
        return cls(rows, gather(bags.ravel(), drawn), trees, np.array(class_counts, dtype=np.int32))

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self.class_counts)

    def broadcast(self, node_values: np.ndarray) -> np.ndarray:
        """Give each sample the value of its node: (nodes,) -> (samples,)."""
        return gather(node_values, self.nodes)

    def look_up(self, table: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Return `table[features[node], row]` for each sample, from a (features, rows) array."""
        flat_indices = self.broadcast(features * table.shape[1])
        flat_indices += self.rows
        return gather(table.ravel(), flat_indices)

    def select_nodes(self, is_selected: np.ndarray) -> Samples:
        """Return the samples of the nodes in a (nodes,) mask, with those nodes renumbered from 0."""
        if is_selected.all():
            return self
        kept = np.flatnonzero(self.broadcast(is_selected))
        new_node_indices = np.cumsum(is_selected) - 1
        return Samples(
            rows=gather(self.rows, kept),
            weights=gather(self.weights, kept),
            nodes=gather(new_node_indices, gather(self.nodes, kept)),
            class_counts=self.class_counts[is_selected],
        )
