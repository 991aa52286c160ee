"""Out-of-bag (OOB) estimates: each training row is classified by the trees whose bootstrap did not draw it."""

import numpy as np

from diffmodes.forest.traversal import TreeTraverser
from diffmodes.forest.trees import gather


def count_oob_votes(
    traverser: TreeTraverser, table: np.ndarray, classes: np.ndarray, bags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (rows, classes) OOB votes, and the (trees,) OOB error after each tree.

    The error is the fraction misclassified among the rows that have a vote by then; NaN if none has.
    """
    ranks = traverser.rank_values(table)
    votes = np.zeros((len(table), classes.max() + 1), dtype=np.int32)
    has_votes = np.zeros(len(table), dtype=bool)
    is_wrong = np.zeros(len(table), dtype=bool)
    errors = np.full(len(bags), np.nan)
    for tree, bag in enumerate(bags):
        rows = np.flatnonzero(bag == 0)
        (predicted,) = traverser.predict(slice(tree, tree + 1), gather(ranks, rows))
        votes[rows, predicted] += 1
        has_votes[rows] = True
        is_wrong[rows] = gather(votes, rows).argmax(axis=1) != classes[rows]
        if has_votes.any():
            errors[tree] = np.count_nonzero(is_wrong) / np.count_nonzero(has_votes)
    return votes, errors
