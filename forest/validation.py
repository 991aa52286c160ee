"""How accurate a forest is, and which features it relies on."""

from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from diffmodes.forest.inputs import check_integer, convert_labels, convert_table
from diffmodes.forest.random_forest import RandomForest
from diffmodes.forest.scores import compute_confusion_matrix


class Importance(NamedTuple):
    """The mean decrease in accuracy, as a fraction, and the standard error of that mean over the trees.

    Attributes
    ----------
    overall, overall_error : (features,) arrays.
    per_class, per_class_error : (features, classes) arrays.
    """

    overall: np.ndarray
    per_class: np.ndarray
    overall_error: np.ndarray
    per_class_error: np.ndarray


def permutation_importance(forest: RandomForest, table: ArrayLike, labels: ArrayLike, seed: int = 0) -> Importance:
    """Return how much each tree's out-of-bag accuracy drops when one feature is shuffled (Wagner Fig 2).

    Parameters
    ----------
    forest : a fitted forest.
    table, labels : the (rows, features) table and (rows,) labels that it was fitted on.
    seed : determines the shuffles.

    Returns
    -------
    Importance, with `overall` (features,) and `per_class` (features, classes).
    """
    values = forest.check_table(table)
    labels = convert_labels(labels, len(values))
    has_bags = hasattr(forest, "bags_") and forest.bags_.shape[1] == len(values)
    if not has_bags or not np.isin(labels, forest.classes_).all():
        raise ValueError("`table` and `labels` must be those that `forest.fit` was called with")
    classes = np.searchsorted(forest.classes_, labels)
    class_count = len(forest.classes_)
    rng = np.random.default_rng(seed)

    ranks = forest.traverser_.rank_values(values)
    overall = np.zeros((len(forest.bags_), forest.n_features_))
    per_class = np.zeros((*overall.shape, class_count))
    for tree, bag in enumerate(forest.bags_):
        oob_ranks = ranks[bag == 0]
        oob_classes = classes[bag == 0]
        class_sizes = np.bincount(oob_classes, minlength=class_count)
        shuffled_rows = rng.permutation(len(oob_classes))
        baseline = _count_correct(forest, tree, oob_ranks, oob_classes)
        for feature in range(forest.n_features_):
            original_column = oob_ranks[:, feature].copy()
            oob_ranks[:, feature] = original_column[shuffled_rows]
            decrease = baseline - _count_correct(forest, tree, oob_ranks, oob_classes)
            oob_ranks[:, feature] = original_column
            overall[tree, feature] = decrease.sum() / max(len(oob_classes), 1)
            per_class[tree, feature] = decrease / np.maximum(class_sizes, 1)

    return Importance(
        overall=overall.mean(axis=0),
        per_class=per_class.mean(axis=0),
        overall_error=overall.std(axis=0) / np.sqrt(len(overall)),
        per_class_error=per_class.std(axis=0) / np.sqrt(len(per_class)),
    )


def _count_correct(forest: RandomForest, tree: int, ranks: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return how many rows of each class one tree classifies correctly."""
    (predicted,) = forest.traverser_.predict(slice(tree, tree + 1), ranks)
    return np.bincount(classes, predicted == classes, len(forest.classes_))


def cross_validate(
    forest: RandomForest, table: ArrayLike, labels: ArrayLike, folds: int = 10, *, inverted: bool = False
) -> np.ndarray:
    """Return the confusion matrix of stratified k-fold cross-validation.

    Parameters
    ----------
    forest : supplies the parameters and the seed. It need not be fitted, and is not changed.
    table : (rows, features) array or DataFrame.
    labels : (rows,) numbers or strings.
    folds : the number of folds.
    inverted : train on one fold and test on all the others, as Wagner's R script does. Each row is then tested
        `folds` - 1 times.

    Returns
    -------
    (classes, classes) array of counts, with the true class by row and the classes in sorted order.
    """
    values = convert_table(table)
    class_names, classes = np.unique(convert_labels(labels, len(values)), return_inverse=True)
    check_integer("folds", folds, minimum=2)
    if folds > len(values):
        raise ValueError(f"`folds` must be at most the number of rows, {len(values)}, but got {folds}")

    # Shuffle the rows within each class, and assign the folds in rotation.
    random_keys = np.random.default_rng(forest.seed).random(len(classes))
    fold_indices = np.empty_like(classes)
    fold_indices[np.lexsort((random_keys, classes))] = np.arange(len(classes)) % folds

    confusion = np.zeros((len(class_names), len(class_names)), dtype=int)
    for fold in range(folds):
        is_in_fold = fold_indices == fold
        is_test = ~is_in_fold if inverted else is_in_fold
        fold_forest = copy(forest)
        fold_forest.seed = forest.seed + fold
        fold_forest.fit(values[~is_test], classes[~is_test])
        predicted = fold_forest.predict(values[is_test])
        confusion += compute_confusion_matrix(classes[is_test], predicted, len(class_names))
    return confusion
