"""Send many rows down many trees at once.

For one row and one tree, this is the loop

    while feature[node] != LEAF:
        node = left[node] + (row[feature[node]] > threshold[node])

Its time goes into table look-ups, so each node is packed into one integer, and a value is replaced by its rank: the
number of its feature's thresholds that it exceeds.

    +--------------------+--------------------------------+-----------+
    |        left        |  largest rank - threshold rank |  feature  |
    +--------------------+--------------------------------+-----------+
                    left_shift                       rank_shift       0

Adding a value's rank to the middle field carries 1 into `left` exactly if the value exceeds the threshold.
"""

import numpy as np

from diffmodes.forest.trees import LEAF, Trees, gather

# Removing the rows that have reached a leaf costs as much as a step, so it is done only after these numbers of steps.
FIRST_STEP_COUNT = 12
LATER_STEP_COUNT = 4


class TreeTraverser:
    """Finds the leaf that a row reaches in each of `trees`, which were grown on `feature_count` features."""

    def __init__(self, trees: Trees, feature_count: int) -> None:
        self.roots = trees.roots
        self.is_split = trees.feature != LEAF
        self.label = trees.label.astype(np.min_scalar_type(trees.label.max()))
        self.thresholds = []  # of each feature, in increasing order
        threshold_ranks = np.zeros(len(trees.feature), dtype=np.int64)
        for feature in range(feature_count):
            nodes = np.flatnonzero(trees.feature == feature)
            thresholds, threshold_ranks[nodes] = np.unique(trees.threshold[nodes], return_inverse=True)
            self.thresholds.append(thresholds.astype(float))

        rank_bits = max(map(len, self.thresholds)).bit_length()
        self.rank_shift = (feature_count - 1).bit_length()
        self.left_shift = self.rank_shift + rank_bits
        if len(trees.left) << self.left_shift >= 2**63:
            raise ValueError(f"a forest of {len(trees.left):,} nodes is too large; reduce `n_trees` or `max_depth`")
        splits = trees.left.astype(np.int64) << self.left_shift
        splits |= (2**rank_bits - 1 - threshold_ranks) << self.rank_shift
        splits |= trees.feature
        # A leaf is its own left child, and never carries, so a row that has reached one stays there.
        leaves = np.arange(len(splits), dtype=np.int64) << self.left_shift
        self.packed_nodes = np.where(self.is_split, splits, leaves)

    def rank_values(self, table: np.ndarray) -> np.ndarray:
        """Convert a (rows, features) table to the ranks that `predict` takes, shifted into their field."""
        ranks = [np.searchsorted(thresholds, column) for thresholds, column in zip(self.thresholds, table.T)]
        return np.column_stack(ranks) << self.rank_shift

    def predict(self, trees: slice, ranks: np.ndarray) -> np.ndarray:
        """Return the (trees, rows) class indices that some of the trees give to the rows of `rank_values`."""
        roots = self.roots[trees]
        row_count, feature_count = ranks.shape
        row_offsets = np.tile(np.arange(row_count) * feature_count, len(roots))
        leaves = self._descend(np.repeat(roots, row_count), ranks.ravel(), row_offsets, FIRST_STEP_COUNT)
        active = np.flatnonzero(gather(self.is_split, leaves))
        while len(active) > 0:
            nodes = self._descend(gather(leaves, active), ranks.ravel(), gather(row_offsets, active), LATER_STEP_COUNT)
            leaves[active] = nodes
            active = np.compress(gather(self.is_split, nodes), active)
        return gather(self.label, leaves).reshape(len(roots), row_count)

    def _descend(self, nodes: np.ndarray, ranks: np.ndarray, row_offsets: np.ndarray, step_count: int) -> np.ndarray:
        """Move each row down from its node by `step_count` levels. `row_offsets` index the flat `ranks`."""
        for _ in range(step_count):
            packed = gather(self.packed_nodes, nodes)
            rank_indices = packed & (2**self.rank_shift - 1)  # the feature
            rank_indices += row_offsets
            packed += gather(ranks, rank_indices)
            packed >>= self.left_shift
            nodes = packed
        return nodes
