"""Breiman's random forest: bootstrap, choose features, find the best Gini split, partition, vote.

The textbook grows a tree by recursion, one node at a time, and so does docs/lessons/3-forest.md. This module takes
the same steps for all nodes of one depth at once, in several trees, so that each NumPy call has many rows to work on.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from diffmodes.forest.samples import RankedTable, Samples
from diffmodes.forest.splits import Splits, find_best_splits
from diffmodes.forest.traversal import TreeTraverser
from diffmodes.forest.trees import LEAF, Level, Trees, stack_levels

PAIRS_PER_BATCH = 128_000  # this many (tree, row) pairs stay in the processor's cache


@dataclass(frozen=True)
class TreeOptions:
    """How a tree grows. The fields are those of `RandomForest`."""

    max_features: int
    max_depth: int | None
    min_samples_leaf: int


def draw_bootstrap_samples(rng: Generator, tree_count: int, row_count: int) -> np.ndarray:
    """Draw rows with replacement, and return the (trees, rows) counts. About 37 % are 0: the out-of-bag rows."""
    bags = np.empty((tree_count, row_count), dtype=np.uint8)
    for bag in bags:
        drawn_rows = rng.integers(row_count, size=row_count)
        bag[:] = np.bincount(drawn_rows, minlength=row_count)
    return bags


def grow_trees(rng: Generator, table: RankedTable, bags: np.ndarray, options: TreeOptions) -> Trees:
    """Grow one tree on each of the (trees, rows) `bags`, level by level, until no node can be split."""
    samples = Samples.from_bags(table, bags)
    levels: list[Level] = []
    while samples.node_count > 0:
        depth = len(levels)
        level = Level.of_leaves(samples.class_counts)
        levels.append(level)
        is_impure = np.count_nonzero(samples.class_counts, axis=1) > 1
        if depth == options.max_depth or not is_impure.any():
            break
        samples = samples.select_nodes(is_impure)

        splits = split_nodes(rng, table, samples, options)
        level.feature[is_impure] = splits.feature
        level.threshold[is_impure] = splits.threshold
        samples = partition_samples(table, samples, splits)
    return stack_levels(levels)


def choose_features(rng: Generator, node_count: int, feature_count: int) -> np.ndarray:
    """Return the features in a random order for each node: (features, nodes). The first few are its candidates."""
    return rng.random((node_count, feature_count)).argsort(axis=1).T


def split_nodes(rng: Generator, table: RankedTable, samples: Samples, options: TreeOptions) -> Splits:
    """Find each node's best Gini split among `max_features` random features.

    The random subset makes the trees differ, so that their errors cancel in the vote.
    """
    features = choose_features(rng, samples.node_count, table.feature_count)
    candidates = features[: options.max_features]
    splits = find_best_splits(table, samples, candidates, options.min_samples_leaf)

    # Where no candidate allows a split, for example because all are constant, the node tries the other features.
    is_unsplit = splits.feature == LEAF
    if is_unsplit.any():
        other_features = features[options.max_features :, is_unsplit]
        retried = find_best_splits(table, samples.select_nodes(is_unsplit), other_features, options.min_samples_leaf)
        splits.keep_purer(np.flatnonzero(is_unsplit), retried)
    return splits


def partition_samples(table: RankedTable, samples: Samples, splits: Splits) -> Samples:
    """Return the samples of the next level, in which the i-th split node has the children 2i and 2i + 1."""
    has_split = splits.feature != LEAF
    parents = samples.select_nodes(has_split)
    values = parents.look_up(table.values, splits.feature[has_split])
    goes_right = values > parents.broadcast(splits.threshold[has_split])
    children = 2 * parents.nodes + goes_right

    left_counts = splits.left_counts[has_split]
    right_counts = parents.class_counts - left_counts
    child_counts = np.stack([left_counts, right_counts], axis=1).reshape(-1, table.class_count)
    return Samples(parents.rows, parents.weights, children, child_counts)


def count_votes(traverser: TreeTraverser, class_count: int, table: np.ndarray) -> np.ndarray:
    """Let every tree vote for the class of the leaf that each row reaches: (rows, features) -> (rows, classes)."""
    ranks = traverser.rank_values(table)
    trees_per_batch = max(1, PAIRS_PER_BATCH // max(1, len(table)))
    batches = range(0, len(traverser.roots), trees_per_batch)
    predictions = np.concatenate([traverser.predict(slice(first, first + trees_per_batch), ranks) for first in batches])
    votes = [np.sum(predictions == class_index, axis=0, dtype=np.int32) for class_index in range(class_count)]
    return np.column_stack(votes)
