"""The weights of a mixture with known components."""

import numpy as np
from pytest import approx

from diffmodes.features.deep.mixtures import fit_mixture_counts
from diffmodes.features.runs import Runs


def test_mixture_counts_leave_out_each_observation_and_the_other_groups():
    likelihoods = np.eye(2)[[0, 0, 0, 1, 1, 1]]
    counts = fit_mixture_counts(likelihoods, np.array([0.5, 0.25]), Runs([4, 2]))
    assert counts == approx(np.array([[2.5, 1.25]] * 3 + [[3.5, 0.25]] + [[0.5, 1.25]] * 2))
