"""The best Gini split of each node.

A node with n samples, c_k of them in class k, has the Gini impurity G = 1 - Σ (c_k / n)². The best split into a left
and a right child minimises n_L G_L + n_R G_R = n - (Σ L_k² / n_L + Σ R_k² / n_R), so it maximises the term in
parentheses, the purity. To find it, sort the node's samples by a feature, and try a cut after each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from diffmodes.forest.samples import RankedTable, Samples
from diffmodes.forest.sorting import SampleSorter
from diffmodes.forest.trees import LEAF, gather


@dataclass(frozen=True)
class Splits:
    """One split per node: a row goes left if `row[feature] <= threshold`.

    Attributes
    ----------
    feature : (nodes,) array; LEAF where there is no split.
    threshold, purity : (nodes,) arrays.
    left_counts : (nodes, classes) array, the class counts of the left child.
    """

    feature: np.ndarray
    threshold: np.ndarray
    purity: np.ndarray
    left_counts: np.ndarray

    @classmethod
    def of_leaves(cls, node_count: int, class_count: int) -> Self:
        """Return no split for each node. Its purity of 0 is below that of any split."""
        left_counts = np.zeros((node_count, class_count), dtype=np.int32)
        return cls(np.full(node_count, LEAF), np.zeros(node_count), np.zeros(node_count), left_counts)

    def keep_purer(self, nodes: np.ndarray, alternatives: Splits) -> None:
        """Replace the split of `nodes[i]` by the i-th of `alternatives`, where that one is strictly purer."""
        purer = np.flatnonzero(alternatives.purity > self.purity[nodes])
        improved_nodes = nodes[purer]
        self.feature[improved_nodes] = alternatives.feature[purer]
        self.threshold[improved_nodes] = alternatives.threshold[purer]
        self.purity[improved_nodes] = alternatives.purity[purer]
        self.left_counts[improved_nodes] = gather(alternatives.left_counts, purer)


def find_best_splits(table: RankedTable, samples: Samples, candidates: np.ndarray, min_samples_leaf: int) -> Splits:
    """Return each node's split of highest purity among its `candidates`, a (candidates, nodes) array of features.

    In a tie, the first candidate and the lowest cut win.
    """
    sorter = SampleSorter(table, samples)
    best_splits = Splits.of_leaves(samples.node_count, table.class_count)
    for features in candidates:
        sorter.sort_by(features)
        cuts = _list_cuts(sorter, min_samples_leaf)
        cuts_per_node = np.diff(np.searchsorted(cuts, sorter.bounds))
        left_counts, right_counts = sorter.count_classes(cuts, cuts_per_node)
        purity = compute_purity(left_counts) + compute_purity(right_counts)

        # Take each node's purest cut, and keep it if it beats those of the earlier candidates.
        nodes = np.flatnonzero(cuts_per_node)
        purest = _argmax_per_group(purity, cuts_per_node[nodes])
        feature = features[nodes]
        value_below = sorter.get_values(cuts[purest], feature)
        value_above = sorter.get_values(cuts[purest] + 1, feature)
        threshold = _compute_midpoint(value_below, value_above)
        best_splits.keep_purer(nodes, Splits(feature, threshold, purity[purest], gather(left_counts, purest)))
    return best_splits


def compute_purity(class_counts: np.ndarray) -> np.ndarray:
    """Return Σ c_k² / Σ c_k, which is n (1 - G), for each row of (n, classes) counts."""
    square_type = np.dtype(np.uint32 if class_counts.itemsize <= 2 else np.uint64)  # twice the bits of a count
    counts = class_counts.T.astype(square_type, order="C")  # one long row per class sums fastest
    sizes = counts.sum(axis=0, dtype=square_type)
    counts *= counts
    return counts.sum(axis=0, dtype=square_type) / sizes


def _list_cuts(sorter: SampleSorter, min_samples_leaf: int) -> np.ndarray:
    """Return the indices of the sorted samples after which a cut is worth trying."""
    is_tied, class_changes = sorter.compare_neighbours()
    node_bounds = sorter.bounds
    if min_samples_leaf == 1:
        # The best cut never lies between two samples of one class (Fayyad and Irani 1992), which spares most cuts.
        # A group of tied values may hold several classes, so the cuts beside it are tried too.
        is_cut = class_changes.copy()
        is_cut[1:] |= is_tied[:-1]
        is_cut[:-1] |= is_tied[1:]
        is_cut[node_bounds[1:-1] - 1] = False  # the next sample belongs to another node
    else:
        node_sizes = np.diff(node_bounds)
        next_indices = np.arange(1, len(is_tied) + 1)
        left_sizes = next_indices - np.repeat(node_bounds[:-1], node_sizes)[:-1]
        right_sizes = np.repeat(node_bounds[1:], node_sizes)[:-1] - next_indices
        is_cut = (left_sizes >= min_samples_leaf) & (right_sizes >= min_samples_leaf)
    is_cut &= ~is_tied  # no threshold separates equal values
    return np.flatnonzero(is_cut)


def _argmax_per_group(values: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """Return the index of the first maximum in each of the consecutive, non-empty groups of `values`."""
    group_starts = np.cumsum(group_sizes) - group_sizes
    maxima = np.maximum.reduceat(values, group_starts)
    indices_of_maxima = np.flatnonzero(values == np.repeat(maxima, group_sizes))
    return indices_of_maxima[np.searchsorted(indices_of_maxima, group_starts)]


def _compute_midpoint(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Return the threshold between two values; `below` itself if the midpoint rounds up to `above`."""
    midpoint = below / 2 + above / 2
    return np.where(midpoint < above, midpoint, below)
