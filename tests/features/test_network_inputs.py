"""The inputs of the deep network, against their literal definitions."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import sim
from diffmodes.features.deep.network_inputs import compute_network_inputs
from diffmodes.features.deep.stretch_statistics import SPEED_GRID, _average_over_directions, _fit_speed_mixture
from diffmodes.features.gaps import interpolate_gaps
from diffmodes.features.runs import Runs


def compute_inputs(paths):
    """Return the inputs for one experiment, before their compression by arcsinh."""
    n_tracks, length, dims = paths.shape
    frame = np.tile(np.arange(length), n_tracks)
    tracks = interpolate_gaps(frame, paths.reshape(-1, dims), Runs(np.full(n_tracks, length)))
    return [np.sinh(table) for table in compute_network_inputs(tracks, Runs([n_tracks]))]


def test_frame_inputs_equal_their_definitions(rng):
    paths = sim.normal(rng, 2, 99, D=[1, 5])
    row = compute_inputs(paths)[0][150]
    path = paths[1]
    local_mean_square = np.mean(np.sum(np.diff(path[33:67], axis=0) ** 2, axis=1))
    path = path / np.sqrt(local_mean_square / 2)
    step = path[50] - path[49]
    past = (path[49] - path[46:50].mean(axis=0)) / np.sqrt(4 / 3)
    future = (path[50:54].mean(axis=0) - path[50]) / np.sqrt(4 / 3)
    assert row[0] == approx(np.sqrt(2 * step @ step) - 2, abs=0.005)
    assert row[19:22] == approx([step @ past, step @ future, past @ future], rel=0.005)


def test_exponents_follow_the_msd(rng):
    paths = sim.fractional(rng, 2, 49, K=1, alpha=0.5)
    msd = [np.mean(np.sum((paths[1, lag:] - paths[1, :-lag]) ** 2, axis=1)) for lag in (1, 2, 4, 8, 16, 32)]
    exponents = compute_inputs(paths)[1][1, 2:9] / 2 + 1
    assert exponents == approx([*np.diff(np.log2(msd)), 1, 1], abs=0.01)


@pytest.mark.parametrize("dims", [2, 3])
def test_the_net_score_of_noisy_free_tracks_is_chi_distributed(rng, dims):
    paths = sim.add_noise(rng, sim.normal(rng, 300, 80, D=1, dims=dims), 1.0)
    net_score = compute_inputs(paths)[1][:, 15] + 2
    assert np.mean(net_score**2) == approx(dims, rel=0.15)


def test_the_speed_mixture_recovers_the_transported_fraction(rng):
    is_transported = np.arange(200) < 50
    paths = sim.directed(rng, 200, 100, D=1, speed=0.8 * is_transported)
    _, log_prior_odds, log_posterior_odds = 2 * compute_inputs(paths)[1][:, -3:].T
    assert np.exp(log_prior_odds.mean()) == approx(1 / 3, abs=0.15)
    assert np.mean((log_posterior_odds > 0) == is_transported) > 0.95


def test_the_average_over_directions_approximates_the_exact_functions():
    x = np.array([0.1, 1, 3, 10, 100])
    assert _average_over_directions(x, 2) == approx(np.log(np.i0(x)), rel=0.05)
    assert _average_over_directions(x, 3) == approx(np.log(np.sinh(x) / x), rel=0.05)


def test_transport_does_not_bias_the_estimate_of_diffusion(rng):
    paths = sim.directed(rng, 100, 100, D=1, speed=2)
    slope = np.exp(compute_inputs(paths)[1][:, 12])
    assert slope.mean() == approx(4 / (4 + 2**2), rel=0.1)


def test_a_single_stretch_has_even_prior_odds_and_the_rice_likelihood_ratio():
    transport_scores = np.full((1, len(SPEED_GRID)), 3.0)
    log_ratio, log_prior_odds = _fit_speed_mixture(np.array([4.0]), transport_scores, 2, Runs([1]))
    assert log_ratio == approx(np.log(np.i0(4 * 3)) - 3**2 / 2, abs=0.25)
    assert log_prior_odds == approx(0, abs=1e-9)
