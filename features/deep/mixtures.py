"""The weights of a mixture whose components are known, fitted separately for each group of observations."""

import numpy as np

from diffmodes.features.runs import Runs

EM_ITERATIONS = 25  # fixed, because the network was trained on this many


def fit_mixture_counts(likelihoods: np.ndarray, pseudocounts: np.ndarray, groups: Runs) -> np.ndarray:
    """Estimate by EM how many of a group's observations belong to each component.

    Parameters
    ----------
    likelihoods : (observations, components) array. Each row may have any positive scale.
    pseudocounts : (components,) array, the parameters of the Dirichlet prior.
    groups : the partition of the observations.

    Returns
    -------
    (observations, components) array: the counts among the other observations of each one's group, plus
    `pseudocounts`. A row is proportional to that observation's prior probabilities.
    """
    counts = pseudocounts
    for _ in range(EM_ITERATIONS):
        posterior = likelihoods * counts
        posterior /= posterior.sum(axis=1, keepdims=True)
        counts = groups.repeat(groups.sum(posterior) + pseudocounts)
    return np.maximum(counts - posterior, pseudocounts)
