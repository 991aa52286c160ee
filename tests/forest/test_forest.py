from collections import Counter

import numpy as np
import pytest
from pytest import approx

from diffmodes.forest import (
    RandomForest,
    compute_accuracy,
    compute_kappa,
    compute_sensitivity,
    compute_specificity,
    cross_validate,
    permutation_importance,
    random_forest,
)
from diffmodes.forest.trees import LEAF


@pytest.fixture
def blobs(rng):
    """A table in which only the first two of five features separate the three classes, and its labels."""
    labels = rng.integers(3, size=300)
    return rng.normal(size=(300, 5)) + np.outer(labels, [2, 0.8, 0, 0, 0]), labels


def compute_split_impurity(labels, goes_right):
    """Return n_L G_L + n_R G_R from the definition."""
    children = (labels[goes_right], labels[~goes_right])
    return sum(len(child) * (1 - sum((n / len(child)) ** 2 for n in Counter(child).values())) for child in children)


def predict_with_loop(trees, node, row):
    while trees.feature[node] != LEAF:
        node = trees.left[node] + (row[trees.feature[node]] > trees.threshold[node])
    return trees.label[node]


def iterate_nodes(forest, table):
    """Yield each node with its depth and its bootstrap rows."""
    trees = forest.trees_
    pending = [(root, 0, np.repeat(np.arange(len(table)), bag)) for root, bag in zip(trees.roots, forest.bags_)]
    while pending:
        node, depth, rows = pending.pop()
        yield node, depth, rows
        if trees.feature[node] != LEAF:
            goes_right = table[rows, trees.feature[node]] > trees.threshold[node]
            pending.append((trees.left[node], depth + 1, rows[~goes_right]))
            pending.append((trees.left[node] + 1, depth + 1, rows[goes_right]))


@pytest.mark.parametrize(
    ("class_count", "decimals", "min_samples_leaf"), [(2, 8, 1), (4, 0, 1), (11, 1, 1), (2, 8, 7), (3, 1, 4)]
)
def test_every_split_is_the_best_allowed_gini_split(rng, class_count, decimals, min_samples_leaf):
    table = rng.normal(size=(70, 3)).round(decimals)
    labels = rng.integers(class_count, size=70)
    forest = RandomForest(3, max_features=3, min_samples_leaf=min_samples_leaf).fit(table, labels)
    trees = forest.trees_
    for node, _, rows in iterate_nodes(forest, table):
        expected_counts = [np.sum(labels[rows] == label) for label in forest.classes_]
        assert trees.class_counts[node].tolist() == expected_counts
        assert trees.label[node] == np.argmax(expected_counts)
        assert len(set(rows)) >= min_samples_leaf
        masks = [column > value for column in table[rows].T for value in np.unique(column)]
        allowed = [mask for mask in masks if min(len(set(rows[mask])), len(set(rows[~mask]))) >= min_samples_leaf]
        if trees.feature[node] == LEAF:
            assert len(set(labels[rows])) == 1 or not allowed
            continue
        goes_right = table[rows, trees.feature[node]] > trees.threshold[node]
        least_impurity = min(compute_split_impurity(labels[rows], mask) for mask in allowed)
        assert compute_split_impurity(labels[rows], goes_right) == approx(least_impurity)


def test_large_table_needs_64_bit_keys_and_32_bit_counts(rng):
    table = rng.normal(size=(70_000, 2))
    labels = rng.integers(5, size=70_000)
    forest = RandomForest(1, max_features=1).fit(table, labels)
    is_in_bag = forest.bags_[0] > 0
    assert forest.score(table[is_in_bag], labels[is_in_bag]) == 1
    assert forest.trees_.class_counts.min() == 0


@pytest.mark.parametrize("max_features", [1, 2, 4])
def test_each_split_tries_a_random_subset_of_the_features(rng, max_features):
    """Feature 0 separates the classes, so it wins whenever it is a candidate: at max_features / 8 of the nodes."""
    table = rng.normal(size=(60, 8))
    trees = RandomForest(400, max_features).fit(table, table[:, 0] > 0).trees_
    root_features = trees.feature[trees.roots]
    assert np.mean(root_features == 0) == approx(max_features / 8, abs=0.07)
    # A child draws its own subset, not its parent's.
    child_features = trees.feature[trees.left[trees.roots[root_features != 0], None] + [0, 1]]
    assert np.mean(child_features[child_features != LEAF] == 0) == approx(max_features / 8, abs=0.1)


def test_max_depth_limits_the_path_to_each_leaf(blobs):
    forest = RandomForest(5, max_depth=3).fit(*blobs)
    assert max(depth for _, depth, _ in iterate_nodes(forest, blobs[0])) == 3


def test_votes_and_oob_estimates_equal_a_loop_over_the_trees(blobs):
    table, labels = blobs
    forest = RandomForest(14, 2).fit(table, labels)
    trees = forest.trees_
    rows_on_thresholds = np.tile(trees.threshold[:40, None], 5)
    rows = np.vstack([table, rows_on_thresholds, np.full((1, 5), 1e9), np.full((1, 5), -1e9)])
    votes = np.eye(3)[[[predict_with_loop(trees, root, row) for row in rows] for root in trees.roots]]
    assert forest.predict_proba(rows) == approx(votes.mean(axis=0))
    assert forest.predict_proba(np.tile(rows, (13, 1))) == approx(np.tile(votes.mean(axis=0), (13, 1)))  # in batches
    assert forest.predict_proba(rows[:0]).shape == (0, 3)
    assert forest.score(table, labels) == np.mean(votes[:, :300].sum(axis=0).argmax(axis=1) == labels)

    oob_votes = np.cumsum(votes[:, :300] * (forest.bags_ == 0)[..., None], axis=0)
    assert np.array_equal(forest.oob_votes_, oob_votes[-1])
    assert forest.oob_curve_ == approx(
        [np.mean((each.argmax(axis=1) != labels)[each.any(axis=1)]) for each in oob_votes]
    )
    assert forest.oob_error_ == approx(1 - compute_accuracy(forest.oob_confusion_))
    assert np.mean(forest.bags_ == 0) == approx(np.exp(-1), abs=0.02)


def test_importance_equals_a_loop_over_the_trees(blobs):
    table, labels = blobs
    forest = RandomForest(4, 2).fit(table, labels)
    rng = np.random.default_rng(5)
    decreases = []
    for root, bag in zip(forest.trees_.roots, forest.bags_):
        rows = np.flatnonzero(bag == 0)
        shuffled_rows = rows[rng.permutation(len(rows))]
        variants = [table[rows]] + [np.where(np.arange(5) == j, table[shuffled_rows], table[rows]) for j in range(5)]
        predictions = [[predict_with_loop(forest.trees_, root, row) for row in variant] for variant in variants]
        accuracies = np.mean(predictions == labels[rows], axis=1)
        decreases.append(accuracies[0] - accuracies[1:])
    assert permutation_importance(forest, table, labels, seed=5).overall == approx(np.mean(decreases, axis=0))


def test_importance_finds_the_informative_features(blobs):
    table, labels = blobs
    importance = permutation_importance(RandomForest(60, 2).fit(table, labels), table, labels)
    assert importance.overall[0] > 0.2 > importance.overall[1] > np.abs(importance.overall[2:]).max()
    assert importance.per_class @ np.bincount(labels) / 300 == approx(importance.overall, abs=0.01)


def test_cross_validation_agrees_with_oob(blobs):
    table, labels = blobs
    confusion = cross_validate(RandomForest(40, 2), table, labels, folds=5)
    assert confusion.sum(axis=1).tolist() == np.bincount(labels).tolist()
    assert 1 - compute_accuracy(confusion) == approx(RandomForest(100, 2).fit(table, labels).oob_error_, abs=0.05)


def test_inverted_cross_validation_tests_each_row_in_all_other_folds(blobs):
    table, labels = blobs
    confusion = cross_validate(RandomForest(10, 2), table, labels, folds=5, inverted=True)
    assert confusion.sum(axis=1).tolist() == (4 * np.bincount(labels)).tolist()
    assert 0.55 < compute_accuracy(confusion) < 0.85


def test_scores_of_a_worked_example():
    confusion = np.array([[30, 10], [20, 40]])
    assert compute_accuracy(confusion) == approx(0.7)
    assert compute_kappa(confusion) == approx(0.4)
    assert compute_sensitivity(confusion) == approx([0.75, 2 / 3])
    assert compute_specificity(confusion) == approx([2 / 3, 0.75])


def test_trees_depend_only_on_the_seed_and_the_order_of_values(blobs, monkeypatch):
    monkeypatch.setattr(random_forest, "ROWS_PER_GROUP", 900)
    table, labels = blobs
    expected = RandomForest(10).fit(table, labels)
    threaded = RandomForest(10, n_jobs=3).fit(table, labels)
    assert np.array_equal(threaded.trees_.threshold, expected.trees_.threshold)
    assert np.array_equal(threaded.oob_votes_, expected.oob_votes_)
    rows = np.tile(table, (15, 1))
    assert np.array_equal(threaded.predict_proba(rows), expected.predict_proba(rows))
    assert len(np.unique(expected.bags_, axis=0)) == 10
    assert np.array_equal(RandomForest(10).fit(np.exp(table), labels).trees_.feature, expected.trees_.feature)
    assert not np.array_equal(RandomForest(10, seed=1).fit(table, labels).trees_.feature, expected.trees_.feature)


def test_text_labels_one_class_and_constant_features():
    forest = RandomForest(30, 1).fit([[0, 7], [1, 7], [2, 7], [3, 7]] * 5, ["low", "low", "high", "high"] * 5)
    assert forest.predict([[0.2, 0], [9, 0]]).tolist() == ["low", "high"]
    assert forest.describe_tree(0, ["size", "other"]).splitlines()[0] == "if size <= 1.5:"
    assert (forest.trees_.feature[forest.trees_.roots] == 0).all()
    assert RandomForest(3).fit([[1], [2]], ["a", "a"]).predict([[5]]).tolist() == ["a"]
    assert RandomForest(9).fit([[1]] * 9, ["a"] * 8 + ["b"]).predict([[5]]).tolist() == ["a"]


def test_dataframe_columns_are_named_and_their_order_is_checked(blobs):
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(blobs[0], columns=list("abcde"))
    forest = RandomForest(5, max_features=5).fit(table, blobs[1])
    assert forest.describe_tree().startswith("if a <=")
    assert forest.describe_tree(0, table.columns) == forest.describe_tree()
    assert np.array_equal(forest.predict(table), forest.predict(blobs[0]))
    with pytest.raises(ValueError, match=r"fitted on \['a', 'b'"):
        forest.predict(table[list("edcba")])
    with pytest.raises(ValueError, match="row 1"):
        forest.fit([[1], [2]], pd.array(["a", None], dtype="string"))


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        ([[1, 2], [3, np.nan]], [0, 1], "row 1, column 1"),
        ([1, 2], [0, 1], r"shape \(rows, features\)"),
        ([[1], [2]], [0], r"shape \(2,\)"),
        ([[1], [2]], [0, np.nan], "NaN or None"),
        ([[1], [2]], ["a", np.nan], "NaN or None"),
        ([[1], [2]], ["a", None], "NaN or None"),
        ([["a"], ["b"]], [0, 1], "only numbers"),
    ],
)
def test_invalid_training_data_are_refused(table, labels, message):
    with pytest.raises(ValueError, match=message):
        RandomForest(2).fit(table, labels)


def test_prediction_before_fitting_and_invalid_parameters_are_refused():
    with pytest.raises(ValueError, match="not fitted"):
        RandomForest().predict([[1]])
    for name in ("n_trees", "max_features", "max_depth", "min_samples_leaf", "n_jobs"):
        with pytest.raises(ValueError, match=name):
            RandomForest(**{name: 0})
