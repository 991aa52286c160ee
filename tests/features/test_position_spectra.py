"""The spectra of positions, and the mixture weights that are fitted to their likelihoods."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import sim
from diffmodes.features.deep.mixtures import fit_mixture_counts
from diffmodes.features.deep.position_spectra import Growth, _compute_band_powers, compute_growth_likelihoods
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode
from diffmodes.sim.switching import Variant


def compute_posterior(xyz, stretches):
    likelihoods = compute_growth_likelihoods(xyz, stretches)
    return likelihoods / likelihoods.sum(axis=1, keepdims=True)


def test_band_powers_follow_the_definition_of_the_cosine_transform(rng):
    stretches = Runs([50, 37, 50])
    xyz = rng.normal(size=(137, 3))
    powers, counts = _compute_band_powers(xyz, stretches)
    for index, positions in enumerate(np.split(xyz, stretches.starts[1:])):
        length = len(positions)
        expected = np.zeros(powers.shape[1])
        for k in range(1, length):
            coefficients = 2 * np.cos(np.pi * k * (np.arange(length) + 0.5) / length) @ positions
            expected[int(4 * np.log2(length / k))] += np.sum(coefficients**2)
        assert powers[index] == approx(expected)
        assert counts[index].sum() == 3 * (length - 1)


@pytest.mark.parametrize(
    ("growth", "parameters"),
    [
        (Growth.LINEAR, {"mode": Mode.NORMAL}),
        (Growth.PLATEAU, {"mode": Mode.CONFINED, "variant": Variant.SOFT_TRAP, "radius": 8}),
        (Growth.SUBDIFFUSIVE, {"mode": Mode.ANOMALOUS, "alpha": 0.5}),
    ],
)
def test_the_simulated_growth_is_the_likeliest(rng, growth, parameters):
    recording = sim.simulate(rng, sim.plan(range(12), length=2000, **parameters), sim.Camera(2))
    posterior = compute_posterior(recording.xyz, Runs([2000] * 12))
    assert posterior[:, growth].mean() > 0.75


def test_shift_rotation_scale_and_time_reversal_change_nothing(rng):
    xyz = rng.normal(size=(300, 2)).cumsum(axis=0) + rng.normal(0, 4, (300, 2))
    rotation = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    transformed = xyz[::-1] @ rotation * 1e-6 + 1e-2
    assert compute_posterior(transformed, Runs([300])) == approx(compute_posterior(xyz, Runs([300])), abs=1e-6)


def test_mixture_counts_leave_out_each_observation_and_the_other_groups():
    likelihoods = np.eye(2)[[0, 0, 0, 1, 1, 1]]
    counts = fit_mixture_counts(likelihoods, np.array([0.5, 0.25]), Runs([4, 2]))
    assert counts == approx(np.array([[2.5, 1.25]] * 3 + [[3.5, 0.25]] + [[0.5, 1.25]] * 2))
