"""Random forests for any table of numbers.

Read algorithm.py, splits.py and out_of_bag.py. random_forest.py is the class that users call, and sorting.py and
traversal.py only make the steps fast.
"""

from diffmodes.forest.random_forest import RandomForest
from diffmodes.forest.scores import (
    compute_accuracy,
    compute_confusion_matrix,
    compute_kappa,
    compute_sensitivity,
    compute_specificity,
)
from diffmodes.forest.validation import cross_validate, permutation_importance

__all__ = [
    "RandomForest",
    "compute_accuracy",
    "compute_confusion_matrix",
    "cross_validate",
    "compute_kappa",
    "permutation_importance",
    "compute_sensitivity",
    "compute_specificity",
]
