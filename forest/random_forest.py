"""The `RandomForest` classifier: its parameters, input checks and out-of-bag estimates, around algorithm.py."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from diffmodes.forest.algorithm import TreeOptions, count_votes, draw_bootstrap_samples, grow_trees
from diffmodes.forest.inputs import check_integer, convert_labels, convert_table, get_column_names
from diffmodes.forest.out_of_bag import count_oob_votes
from diffmodes.forest.samples import RankedTable
from diffmodes.forest.scores import compute_confusion_matrix
from diffmodes.forest.traversal import TreeTraverser
from diffmodes.forest.trees import Trees, concatenate_trees, describe_subtree

ROWS_PER_GROUP = 240_000  # trees grow in groups whose bootstrap samples have about this many rows in all
ROWS_PER_BATCH = 4000  # of a prediction; they stay in the processor's cache


class RandomForest:
    """A random forest classifier for any table of numbers. The defaults are Wagner's.

    Each tree is grown on a bootstrap sample (its bag), and tries `max_features` random features at each split.
    The rows that a tree did not draw, about a third, are its out-of-bag (OOB) rows.

    Parameters
    ----------
    n_trees : the number of trees.
    max_features : the number of candidate features per split; all of them if the table has fewer.
    seed : the same seed gives the same forest, whatever `n_jobs` is.
    max_depth : the most splits between the root and a leaf. None grows each tree until its leaves are pure.
    min_samples_leaf : the fewest distinct training rows in a leaf.
    n_jobs : the number of threads that fit and predict; -1 for one per core.

    Attributes
    ----------
    classes_ : (classes,) array, the distinct labels in sorted order.
    feature_names_in_ : the column names if `fit` was given a DataFrame, else None.
    trees_ : the node table of all trees.
    bags_ : (trees, rows) array, how often each tree drew each training row.
    oob_votes_ : (rows, classes) array, the votes of the trees that did not draw the row.
    oob_error_ : the fraction of rows that those votes misclassify.
    oob_curve_ : (trees,) array, that error after each tree.
    oob_confusion_ : (classes, classes) array, with the true class by row.
    """

    def __init__(
        self,
        n_trees: int = 500,
        max_features: int = 4,
        seed: int = 0,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        n_jobs: int = 1,
    ) -> None:
        check_integer("n_trees", n_trees, minimum=1)
        check_integer("max_features", max_features, minimum=1)
        check_integer("min_samples_leaf", min_samples_leaf, minimum=1)
        if max_depth is not None:
            check_integer("max_depth", max_depth, minimum=1)
        if n_jobs != -1:
            check_integer("n_jobs", n_jobs, minimum=1)
        self.n_trees = n_trees
        self.max_features = max_features
        self.seed = seed
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.n_jobs = n_jobs

    def fit(self, table: ArrayLike, labels: ArrayLike, progress: Callable[[int], None] | None = None) -> Self:
        """Grow the trees, and compute the out-of-bag estimates.

        Parameters
        ----------
        table : (rows, features) array or DataFrame of finite numbers.
        labels : (rows,) numbers or strings.
        progress : called with the number of trees grown so far.

        Returns
        -------
        This forest.
        """
        values = convert_table(table)
        self.classes_, classes = np.unique(convert_labels(labels, len(values)), return_inverse=True)
        ranked_table = RankedTable(values, classes, len(self.classes_))

        # Each group of trees has its own random stream, so the order in which the threads run does not matter.
        trees_per_group = max(1, ROWS_PER_GROUP // len(values))
        group_starts = range(0, self.n_trees, trees_per_group)
        group_sizes = [min(trees_per_group, self.n_trees - start) for start in group_starts]
        group_rngs = np.random.default_rng(self.seed).spawn(len(group_sizes))
        groups = []
        for group in self._map_in_threads(partial(self._grow_group, ranked_table), group_rngs, group_sizes):
            groups.append(group)
            if progress is not None:
                progress(sum(group_sizes[: len(groups)]))

        trees, bags = zip(*groups)
        self._set_trees(concatenate_trees(trees), ranked_table.feature_count, get_column_names(table))
        self.bags_ = np.concatenate(bags)
        self._score_out_of_bag(values, classes)
        return self

    @classmethod
    def from_trees(cls, trees: Trees, classes: ArrayLike, n_features: int) -> Self:
        """Return a forest of existing trees, ready to predict.

        Parameters
        ----------
        trees : the node table.
        classes : (classes,) array, the label that each class index stands for.
        n_features : the number of columns of a table.
        """
        forest = cls(n_trees=len(trees.roots))
        forest.classes_ = np.asarray(classes)
        forest._set_trees(trees, n_features, None)
        return forest

    def predict_proba(self, table: ArrayLike) -> np.ndarray:
        """Return the fraction of the trees that vote for each class.

        Parameters
        ----------
        table : (rows, features) array or DataFrame, with the columns in the order that `fit` saw.

        Returns
        -------
        (rows, classes) array, in the order of `classes_`.
        """
        values = self.check_table(table)
        batches = np.array_split(values, 1 + len(values) // ROWS_PER_BATCH)
        votes = self._map_in_threads(partial(count_votes, self.traverser_, len(self.classes_)), batches)
        return np.concatenate(list(votes)) / len(self.trees_.roots)

    def predict(self, table: ArrayLike) -> np.ndarray:
        """Return the label with the most votes; in a tie, the first in `classes_`.

        Parameters
        ----------
        table : (rows, features) array or DataFrame.

        Returns
        -------
        (rows,) array of labels.
        """
        class_indices = self.predict_proba(table).argmax(axis=1)
        return self.classes_[class_indices]

    def score(self, table: ArrayLike, labels: ArrayLike) -> float:
        """Return the accuracy: the fraction of rows whose predicted label is the given one.

        Parameters
        ----------
        table : (rows, features) array or DataFrame.
        labels : (rows,) true labels.
        """
        predicted = self.predict(table)
        return float(np.mean(predicted == convert_labels(labels, len(predicted))))

    def describe_tree(self, tree: int = 0, feature_names: Iterable[str] | None = None, depth: int = 3) -> str:
        """Return the top of one tree as if/else text.

        Parameters
        ----------
        tree : the tree's index.
        feature_names : one per column, such as `df.columns`; by default the names that `fit` saw.
        depth : the number of splits shown.
        """
        names = self.get_feature_names(feature_names)
        return "\n".join(describe_subtree(self.trees_, self.trees_.roots[tree], names, list(self.classes_), depth))

    def get_feature_names(self, feature_names: Iterable[str] | None = None) -> list[str]:
        """Return `feature_names` as a checked list, or else the names that `fit` saw, or else "x[0]", "x[1]", ..."""
        self._check_is_fitted()
        if feature_names is None:
            return self.feature_names_in_ or [f"x[{index}]" for index in range(self.n_features_)]
        names = [str(name) for name in feature_names]
        if len(names) != self.n_features_:
            raise ValueError(f"`feature_names` must have {self.n_features_} names, but has {len(names)}")
        return names

    def check_table(self, table: ArrayLike) -> np.ndarray:
        """Return `table` as a (rows, features) array, and refuse it unless it has the columns that `fit` saw."""
        self._check_is_fitted()
        column_names = get_column_names(table)
        if column_names and self.feature_names_in_ and column_names != self.feature_names_in_:
            raise ValueError(
                f"`table` has the columns {column_names}, but the forest was fitted on {self.feature_names_in_};"
                " select them with table[forest.feature_names_in_]"
            )
        return convert_table(table, self.n_features_)

    def _check_is_fitted(self) -> None:
        """Raise ValueError if there are no trees yet."""
        if not hasattr(self, "trees_"):
            raise ValueError("this RandomForest is not fitted; call fit(table, labels) first")

    def _map_in_threads[T](self, function: Callable[..., T], *arguments: Iterable) -> Iterator[T]:
        """Yield `map(function, *arguments)` from `n_jobs` threads. An interruption cancels the remaining calls."""
        with ThreadPoolExecutor(os.process_cpu_count() if self.n_jobs == -1 else self.n_jobs) as executor:
            yield from executor.map(function, *arguments)

    def _grow_group(self, table: RankedTable, rng: Generator, tree_count: int) -> tuple[Trees, np.ndarray]:
        """Return `tree_count` new trees, and their bags."""
        bags = draw_bootstrap_samples(rng, tree_count, table.row_count)
        trees = grow_trees(rng, table, bags, TreeOptions(self.max_features, self.max_depth, self.min_samples_leaf))
        return trees, bags

    def _set_trees(self, trees: Trees, feature_count: int, feature_names: list[str] | None) -> None:
        """Store what prediction needs."""
        self.trees_ = trees
        self.n_features_ = feature_count
        self.feature_names_in_ = feature_names
        self.traverser_ = TreeTraverser(trees, feature_count)

    def _score_out_of_bag(self, table: np.ndarray, classes: np.ndarray) -> None:
        """Set the `oob_` attributes from the training rows and their class indices."""
        class_count = len(self.classes_)
        self.oob_votes_, self.oob_curve_ = count_oob_votes(self.traverser_, table, classes, self.bags_)
        self.oob_error_ = float(self.oob_curve_[-1])
        has_votes = self.oob_votes_.any(axis=1)
        predicted = self.oob_votes_.argmax(axis=1)
        self.oob_confusion_ = compute_confusion_matrix(classes[has_votes], predicted[has_votes], class_count)
