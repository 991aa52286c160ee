"""Fits to simulated files whose states are known."""

from dataclasses import replace

import numpy as np
import pytest
from state_samples import Sample, simulate_fractional, simulate_slab, simulate_switching

from diffmodes.features.runs import Runs
from diffmodes.segment.states.distributions import compute_D_distribution, compute_jump_length_cdf, compute_jump_lengths
from diffmodes.segment.states.fit import NO_STATE, fit_states
from diffmodes.segment.states.model import StateKind
from diffmodes.segment.states.segment_means import compute_segment_means


def assert_covers(interval, expected, max_ratio):
    """Check that a (3, ...) interval, widened by half, holds `expected`, and that it is informative."""
    value, low, high = interval
    assert np.all(np.abs(value - expected) < 0.75 * (high - low))
    assert np.all(high < max_ratio * low)


@pytest.fixture(scope="module")
def switching():
    rng = np.random.default_rng(0)
    sample = simulate_switching(rng, rng.integers(1, 80, 150), [0.05, 1], [15, 30], 0.1)
    sample = sample.select(rng.random(len(sample.tick)) > 0.1)
    return sample, sample.fit()


def test_two_states_are_recovered_across_missed_frames(switching):
    sample, fit = switching
    parameters = fit.parameters
    assert parameters.kinds == (StateKind.BROWNIAN,) * 2
    assert_covers(parameters.K, [0.05, 1], 1.4)
    assert_covers(parameters.lifetime, [15, 30], 1.7)
    assert_covers(parameters.rates[:, [0, 1], [1, 0]], [1 / 15, 1 / 30], 1.7)
    assert_covers(parameters.share, [1 / 3, 2 / 3], 1.5)
    assert np.isnan(parameters.corrected_share).all()
    is_single = sample.tracks.repeat(sample.tracks.lengths == 1)
    np.testing.assert_array_equal(fit.state == NO_STATE, is_single)
    assert np.mean(fit.state == sample.state, where=~is_single) > 0.94
    is_change = (fit.state != np.roll(fit.state, 1)) & (sample.tracks.index_in_run > 0)
    assert fit.is_changepoint[is_change].all()


def test_the_model_predicts_the_distributions(switching):
    _, fit = switching
    distances = np.array([0.2, 0.5, 1, 2, 4])
    observed = np.mean(compute_jump_lengths(fit)[:, None] <= distances, axis=0)
    np.testing.assert_allclose(compute_jump_length_cdf(fit, distances).sum(axis=0), observed, atol=0.015)
    D, weights = compute_D_distribution(fit)
    np.testing.assert_allclose(weights.sum(axis=1), fit.parameters.share[0])
    np.testing.assert_allclose(np.median(D, axis=1), [0.05, 1], rtol=0.15)


def test_the_fit_ignores_position_direction_unit_and_track_order(switching):
    sample, fit = switching
    tracks, rows = sample.tracks.select(np.random.default_rng(1).permutation(len(sample.tracks)))
    xyz = 1000 * sample.xyz[rows] @ np.array([[0.6, 0.8], [-0.8, 0.6]]) + 5e4
    other = Sample(sample.tick[rows] + 7, xyz, tracks, sample.state[rows]).fit()
    np.testing.assert_allclose(other.parameters.K, 1e6 * fit.parameters.K, rtol=5e-3)
    np.testing.assert_array_equal(other.state, fit.state[rows])


@pytest.mark.parametrize("length", [2, 5, 100])
def test_one_brownian_population_gives_one_state(length):
    sample = simulate_switching(np.random.default_rng(length), np.full(2000 // length, length), [1], [1], 0.4)
    fit = sample.fit(noise=0.4, exposure=0)
    assert fit.parameters.kinds == (StateKind.BROWNIAN,)
    assert_covers(fit.parameters.K, 1, 1.3)
    assert not fit.is_changepoint.any()
    assert fit.noise_variances[0] == pytest.approx(0.16)


def test_a_broad_population_gives_one_state_and_each_track_its_own_K():
    rng = np.random.default_rng(2)
    sample = simulate_switching(rng, np.full(100, 50), [1], [1], 0)
    K = np.exp(rng.normal(0, 0.8, 100))
    sample.xyz *= sample.tracks.repeat(np.sqrt(K))[:, None]
    fit = sample.fit()
    assert fit.parameters.spread[0] == pytest.approx([0.8], abs=0.15)
    assert fit.parameters.K[0, 0] == pytest.approx(K.mean(), rel=0.08)
    assert np.sqrt(np.mean(np.log(compute_segment_means(fit, sample.tracks).K / K) ** 2)) < 0.18


@pytest.mark.parametrize("is_true", [True, False])
def test_noise_levels_per_track_are_used_only_if_they_fit(is_true):
    rng = np.random.default_rng(12)
    noise = np.tile([0.1, 1.5], 30)
    sample = simulate_switching(rng, np.full(60, 40), [1], [1], 0)
    sample.xyz += rng.normal(size=sample.xyz.shape) * (sample.tracks.repeat(noise)[:, None] if is_true else 0.5)
    camera = replace(sample.estimate_camera(exposure=0), noise_varies=True, track_offsets=2 * noise**2)
    fit = fit_states(sample.tick, sample.xyz, sample.tracks, camera)
    assert len(fit.steps.group_noise_variances) == (2 if is_true else 1)
    assert_covers(fit.parameters.K, [1], 1.3)


@pytest.mark.parametrize(("has_gap", "expected_count"), [(False, 1), (True, 2)])
def test_populations_without_exchange_need_a_gap_between_them(has_gap, expected_count):
    sample = simulate_switching(np.random.default_rng(13), np.full(100, 100), [1], [1], 0)
    log_K = np.linspace(-1.5, 1.5, 100)
    sample.xyz *= sample.tracks.repeat(np.exp((np.sign(log_K) if has_gap else 3 * log_K) / 2))[:, None]
    assert len(sample.fit(exposure=0, noise=0).parameters.kinds) == expected_count


def test_three_populations_are_found_although_two_states_would_overlap():
    sample = simulate_switching(np.random.default_rng(15), np.full(150, 20), [0.2, 1, 5], [1e9] * 3, 0.15)
    assert_covers(sample.fit().parameters.K, [0.2, 1, 5], 1.5)


def test_heavy_tailed_steps_give_one_state():
    rng = np.random.default_rng(14)
    steps = rng.normal(size=(3000, 2)) * rng.choice([0.3, 1], (3000, 1))
    sample = Sample(np.arange(3000), steps.cumsum(axis=0), Runs(np.full(30, 100)), None)
    assert len(sample.fit().parameters.kinds) == 1


def test_rounded_coordinates_give_one_state():
    sample = simulate_switching(np.random.default_rng(3), np.full(10, 300), [0.003], [1], 0.1)
    sample.xyz = sample.xyz.round()
    assert len(sample.fit().parameters.kinds) == 1


@pytest.mark.parametrize("alpha", [0.5, 1.6])
def test_alpha_is_recovered(alpha):
    sample = simulate_fractional(np.random.default_rng(4), 60, 60, 2, alpha, 0.2)
    fit = sample.fit(exposure=0, noise=0.2)
    assert fit.parameters.kinds == (StateKind.FRACTIONAL,)
    assert_covers(fit.parameters.alpha, alpha, 1.25)
    assert_covers(fit.parameters.K, 2, 1.25)
    means = compute_segment_means(fit, sample.tracks)
    np.testing.assert_allclose(np.median(means.alpha), alpha, atol=0.06)


def test_an_afterimage_is_not_superdiffusion():
    sample = simulate_fractional(np.random.default_rng(7), 100, 100, 2, 1, 0)
    paths = sample.xyz.reshape(100, 100, 2)
    for frame in range(1, 100):
        paths[:, frame] = 0.4 * paths[:, frame - 1] + 0.6 * paths[:, frame]
    sample.xyz[:] += np.random.default_rng(8).normal(0, 0.4, sample.xyz.shape)
    assert sample.fit().parameters.kinds == (StateKind.BROWNIAN,)
    superdiffusive = simulate_fractional(np.random.default_rng(7), 100, 100, 2, 1.25, 0.4)
    assert superdiffusive.fit().parameters.alpha[0, 0] == pytest.approx(1.25, abs=0.06)


def test_a_segment_that_fits_no_state_keeps_its_own_alpha():
    sample = simulate_switching(np.random.default_rng(5), np.append(60, np.full(300, 10)), [1], [1], 0)
    sample.xyz[:60, 0] += 4 * np.arange(60)
    means = compute_segment_means(sample.fit(state_count=1), sample.tracks)
    assert means.alpha[0] > 1.5
    assert np.median(means.alpha) == pytest.approx(1, abs=0.1)


def test_the_bound_fraction_is_corrected_for_the_focal_depth():
    sample = simulate_slab(np.random.default_rng(6), 4000, 0.3, 0.075, 0.03, 0.7)
    parameters = sample.fit(focal_depth=0.7).parameters
    assert parameters.kinds == (StateKind.IMMOBILE, StateKind.BROWNIAN)
    assert parameters.share[0, 0] > 0.38
    assert_covers(parameters.corrected_share, [0.3, 0.7], 1.35)
    assert_covers(parameters.K[:, 1], 0.075, 1.2)
    assert not parameters.K[:, 0].any()


def test_blur_and_axial_noise_are_fitted_in_three_dimensions():
    rng = np.random.default_rng(7)
    lengths = np.full(150, 30)
    sample = simulate_switching(
        rng, lengths, [0, 1], [1e4, 1e4], [0.2, 0.2, 0.6], dims=3, substep_count=8, is_blurred=True
    )
    fit = sample.fit()
    assert fit.parameters.kinds == (StateKind.IMMOBILE, StateKind.BROWNIAN)
    np.testing.assert_allclose(fit.noise_variances, [0.04, 0.36], rtol=0.1)
    assert fit.exposure > 0.85
    assert_covers(fit.parameters.K[:, 1], 1, 1.2)
    assert np.isnan(fit.parameters.lifetime[0]).all()
    assert (fit.parameters.lifetime[1] > 100).all()


def test_a_file_larger_than_the_sample_is_used_whole():
    sample = simulate_switching(np.random.default_rng(8), np.full(100, 1000), [1], [1], 0)
    K = sample.fit(exposure=0, noise=0).parameters.K[:, 0]
    steps = np.diff(sample.xyz.reshape(100, -1, 2), axis=1)
    assert K[0] == pytest.approx(np.mean(steps**2) / 2, rel=2e-3)
    assert np.log(K[2] / K[0]) == pytest.approx(1.96 / np.sqrt(99_900), rel=0.3)


@pytest.mark.parametrize("step_count", [1, 2])
def test_a_brief_hop_between_two_sites_is_one_changepoint(step_count):
    rng = np.random.default_rng(9)
    sample = simulate_switching(rng, np.full(30, 40), [0, 0.02], [1e9, 1e9], 0.015)
    sample.xyz[:40] = rng.normal(0, 0.015, (40, 2))
    sample.xyz[:40, 0] += np.clip((np.arange(40) - 19) / step_count, 0, 1) * 0.5
    fit = sample.fit()
    assert np.flatnonzero(fit.is_changepoint).tolist() == [20]
    assert not fit.state[:40].any()
    assert compute_segment_means(fit, Runs([20, 20, *sample.tracks.lengths[1:]])).K[:2].max() < 1e-5


@pytest.mark.parametrize("state_count", [None, 1, 6])
@pytest.mark.parametrize("lengths", [[6], [2] * 5, [1, 1, 4, 3, 1]])
def test_the_smallest_files_are_fitted(lengths, state_count):
    sample = simulate_switching(np.random.default_rng(10), lengths, [1], [1], 0.1)
    fit = sample.fit(state_count=state_count, focal_depth=5)
    assert len(fit.parameters.kinds) == (state_count or 1)
    assert np.isfinite([fit.parameters.K, fit.parameters.corrected_share]).all()
    np.testing.assert_array_equal(np.isnan(compute_segment_means(fit, sample.tracks).K), np.equal(lengths, 1))


def test_too_few_steps_or_no_motion_give_no_fit():
    rng = np.random.default_rng(11)
    assert simulate_switching(rng, [3, 1, 3], [1], [1], 0.1).fit() is None
    assert simulate_switching(rng, [50], [0], [1], 0).fit() is None
