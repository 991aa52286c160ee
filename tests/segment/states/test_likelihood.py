"""The likelihood and its gradient, against literal definitions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pytest import approx

from diffmodes.features.fitting.motion_models import Motion, compute_msd
from diffmodes.features.runs import Runs
from diffmodes.segment.states import chain
from diffmodes.segment.states.criteria import compute_penalty
from diffmodes.segment.states.distributions import compute_jump_cdf
from diffmodes.segment.states.emissions import compute_link_probability, compute_moments, compute_predictors
from diffmodes.segment.states.evidence import choose_evidence_weights
from diffmodes.segment.states.gradient import compute_gradient
from diffmodes.segment.states.likelihood import compute_emissions, run_e_step
from diffmodes.segment.states.model import RATES, StateModel, build_quadrature, compute_motion
from diffmodes.segment.states.optimization import maximize_posterior
from diffmodes.segment.states.parameters import compute_rates, compute_retention
from diffmodes.segment.states.scores import compute_covariance, measure_heterogeneity
from diffmodes.segment.states.steps import BOUNDARIES, build_batch, build_frame_pattern, build_steps
from diffmodes.sim.modes import MOTION_MODES, Mode

NOISE_VARIANCES = np.array([0.2, 0.2, 0.5])
SPEED = 0.9


def build_model(modes, exposure=0.0, steadiness=0.999, has_spread=False, rate=0.05):
    """Return states with K = 0.5, alpha near 0.5, a radius of 2, and the speed SPEED."""
    shapes = {Mode.ANOMALOUS: -1.1, Mode.CONFINED: np.log(2), Mode.DIRECTED: np.log(SPEED)}
    motion = [[np.log(0.5), shapes.get(mode, 0), 0.5, steadiness, 0.4 * has_spread, 0] for mode in modes]
    logits = np.vstack(
        [np.linspace(0, 1, len(modes)), np.full(len(modes), -0.3), np.full((len(modes),) * 2, np.log(rate))]
    )
    camera = np.array([[*np.log(NOISE_VARIANCES[1:]), 0, exposure]])
    spreads = np.tile([has_spread, False], (len(modes), 1))
    return StateModel(
        tuple(modes),
        tuple(modes),
        np.array([motion]),
        camera,
        logits,
        0.4,
        spreads,
        np.array([1, 0, 0, exposure > 0], bool),
    )


def make_steps(xyz, time=None, lengths=None, probabilities=None, max_jump=None):
    time = np.arange(len(xyz)) if time is None else time
    probabilities = np.full((len(xyz), 5), np.nan) if probabilities is None else probabilities
    return build_steps(time, xyz, Runs(lengths or [len(xyz)]), probabilities, 1.0, max_jump)


def get_log_emissions(model, batch, evidence_weight=0.0):
    """Return the (steps, ages, nodes) log-likelihoods of one track."""
    emissions = compute_emissions(model, batch, evidence_weight)
    values = np.log(emissions.likelihood, dtype=float) + emissions.log_scale[:, None]
    return values.reshape(len(values), chain.AGE_COUNT, -1)


def compute_literal_covariance(model, time, axis):
    """Return the covariance of the positions relative to the first, from the MSD of the model's one state."""
    mode = model.modes[0]
    motion = compute_motion(mode, model.motion[0, 0], np.zeros((3, 1)))
    exposure = model.camera[0, 3] * (model.motion[0, 0, 3] if mode == Mode.ANOMALOUS else 1)
    lags = np.abs(time[:, None] - time)
    msd = compute_msd(mode.label, motion, np.where(lags > 0, lags, 1.0), 2 + (axis[1] == 3), exposure)
    msd = (msd + 2 * NOISE_VARIANCES[axis[0]]) * (lags > 0)
    return (msd[:, :1] + msd[:1] - msd) / 2


def compute_normal_log_density(values, covariance):
    return -(np.linalg.slogdet(2 * np.pi * covariance)[1] + values @ np.linalg.solve(covariance, values)) / 2


@pytest.mark.parametrize(("mode", "dims", "exposure"), list(product(MOTION_MODES, [2, 3], [0, 0.7])))
def test_emissions_equal_the_multivariate_normal(rng, mode, dims, exposure):
    model = build_model([mode], exposure, steadiness=0.999 * (mode != Mode.DIRECTED))  # a Gaussian velocity
    time = np.arange(70.0)
    covariances = [compute_literal_covariance(model, time, (axis, dims)) for axis in range(dims)]
    xyz = np.transpose([rng.multivariate_normal(np.zeros(70), each) for each in covariances])
    actual = get_log_emissions(model, build_batch(make_steps(xyz)))[-1, :, 0]
    for age, order in enumerate(chain.AGE_ORDERS):
        positions = np.eye(70)[69 - BOUNDARIES[: order + 2]]
        differences = positions[:-1] - positions[1:]
        expected = 0
        for values, covariance in zip(xyz.T, covariances):
            joint = differences @ covariance @ differences.T
            expected += compute_normal_log_density(differences @ values, joint)
            expected -= compute_normal_log_density(differences[1:] @ values, joint[1:, 1:])
        assert actual[age] == approx(expected, abs=2e-3)


@pytest.mark.parametrize("mode", MOTION_MODES)
def test_a_step_over_missed_frames_has_the_covariance_of_its_own_duration(rng, mode):
    model = build_model([mode], 0.5, steadiness=0.999 * (mode != Mode.DIRECTED))
    time = np.array([0, 1, 4.0])
    xyz = rng.normal(size=(3, 2))
    covariance = compute_literal_covariance(model, time, (0, 2))[1:, 1:]
    expected = sum(compute_normal_log_density(values[1:] - values[0], covariance) for values in xyz.T)
    assert get_log_emissions(model, build_batch(make_steps(xyz, time)))[:, -1, 0].sum() == approx(expected, abs=1e-3)


@pytest.mark.parametrize("dims", [2, 3])
def test_a_straight_run_equals_the_mean_over_headings(rng, dims):
    model = build_model([Mode.DIRECTED], steadiness=1 - 1e-9)
    model.motion[..., 2] = 12
    model.camera[0, 1] = model.camera[0, 0]
    time = np.arange(4.0)
    headings = rng.normal(size=(100_000, dims))
    headings /= np.linalg.norm(headings, axis=1, keepdims=True)
    xyz = SPEED * time[:, None] * headings[0] + rng.normal(size=(4, dims))
    precision = np.linalg.inv(np.minimum.outer(time, time)[1:, 1:] + NOISE_VARIANCES[0] * (1 + np.eye(3)))
    residuals = xyz[1:] - xyz[0] - SPEED * time[1:, None] * headings[:, None]
    densities = np.exp(-np.einsum("hia,ij,hja->h", residuals, precision, residuals) / 2)
    expected = np.log(densities.mean()) + dims * np.linalg.slogdet(precision / (2 * np.pi))[1] / 2
    assert get_log_emissions(model, build_batch(make_steps(xyz)))[:, -1, 0].sum() == approx(expected, abs=0.15)


def test_the_msd_of_each_mode_has_its_printed_form():
    lags = np.array([1.0, 7.0])
    first, second = np.meshgrid(*[(np.arange(2000) + 0.5) / 2000 * 0.15] * 2)
    blurred = [np.mean(np.abs(lag + first - second) ** 0.3 - np.abs(first - second) ** 0.3) for lag in lags]
    assert compute_msd("anomalous", Motion(2.0, 0.3), lags, 2, 0.15) == approx(4 * np.array(blurred), rel=1e-3)
    run = Motion(0.5, speed=3.0, persistence_time=4.0)
    assert compute_msd("directed", run, lags, 3, 0.6) == approx(
        2 * 9 * 16 * (lags / 4 + np.expm1(-lags / 4)) / 3 + lags - 0.2
    )
    trap = Motion(1.0, radius=2.0, D_long=0.01)
    assert compute_msd("confined", trap, np.array([500.0]), 3, 0) == approx(2 * 4 / 5 + 10, rel=1e-3)


def test_members_are_log_normal():
    points, weights = build_quadrature((True, True, True), 1)
    motion = compute_motion(Mode.CONFINED, np.array([0.3, 1.0, 0, 0, 0.8, 0.2]), points)
    logarithms = np.log([motion.K, motion.radius])
    assert logarithms @ weights == approx([0.3, 1.0])
    assert np.cov(logarithms, aweights=weights, bias=True) == approx(np.array([[0.64, 0.32], [0.32, 0.2]]))


def test_the_evidence_multiplies_the_likelihood(rng):
    model = build_model([Mode.NORMAL, Mode.CONFINED])
    probabilities = np.tile([0.7, 0.1, 0.2, 0, 0], (6, 1))
    steps = make_steps(rng.normal(size=(6, 2)), probabilities=probabilities)
    without = get_log_emissions(model, build_batch(steps))
    assert get_log_emissions(model, build_batch(steps), 0.3) - without == approx(
        np.zeros_like(without) + 0.3 * np.log([0.7, 0.2]), abs=1e-5
    )
    assert get_log_emissions(model, build_batch(steps, prior_exponent=1), 0.3) == approx(without, abs=1e-5)


def test_e_step_equals_the_sum_over_all_paths(rng):
    model = build_model([Mode.NORMAL, Mode.DIRECTED], rate=0.4)
    batch = build_batch(make_steps(rng.normal(size=(5, 2))))
    likelihood = np.exp(get_log_emissions(model, batch))
    probabilities = chain.compute_chain(model.chain, model.ageing, model.has_transition)
    paths = [(probabilities.initial[state] * likelihood[0, 5, state], 5, state, []) for state in range(2)]
    for step in range(1, 4):
        extended = []
        for weight, age, state, events in paths:
            moves = [(probabilities.exits[age, state, new], 0, new, new) for new in range(2)]
            moves += [
                (probabilities.promotions[age, state], min(age + 1, 5), state, 2),
                (probabilities.stays[age, state], age, state, 3),
            ]
            for probability, new_age, new_state, outcome in moves:
                new_weight = weight * probability * likelihood[step, new_age, new_state]
                extended.append((new_weight, new_age, new_state, [*events, (age, state, outcome)]))
        paths = extended
    total = sum(path[0] for path in paths)
    counts = np.zeros((6, 2, 4))
    for weight, _, _, events in paths:
        np.add.at(counts, tuple(np.transpose(events)), weight / total)
    expectation = run_e_step(model, batch, 0)
    assert expectation.log_likelihood == approx(np.log(total), abs=1e-4)
    assert np.dstack([expectation.exit_counts, expectation.promotion_counts, expectation.stay_counts]) == approx(
        counts, abs=1e-5
    )


def test_the_first_visit_ends_at_the_reciprocal_of_the_mean_lifetime():
    model = replace(build_model([Mode.NORMAL, Mode.CONFINED]), ageing=1.5)
    _, transition = chain.build_hidden_chain(model, 0)
    young = np.arange(0, 10, 2)
    staying = np.triu(transition[np.ix_(young, young)])
    lifetime = np.linalg.solve(np.eye(5) - staying, np.ones(5))[0]
    assert 1 / (1 - transition[10, 10]) == approx(lifetime, rel=1e-4)
    odds = np.exp(model.chain[RATES][0, 1]) * chain.RELATIVE_AGES**1.5
    assert transition[young, 1] == approx(odds / (1 + odds), rel=1e-5)


def test_the_sparse_transition_equals_the_dense_one(rng, monkeypatch):
    model = build_model([Mode.NORMAL, Mode.DIRECTED], has_spread=True)
    batch = build_batch(make_steps(rng.normal(size=(40, 2)).cumsum(axis=0)))
    dense = run_e_step(model, batch, 0)
    monkeypatch.setattr(chain, "MAX_DENSE_SIZE", 0)
    assert run_e_step(model, batch, 0).posterior == approx(dense.posterior, abs=1e-5)


@pytest.mark.parametrize("dims", [2, 3])
def test_gradient_equals_finite_differences_of_the_likelihood(rng, dims):
    model = build_model(MOTION_MODES[:4], exposure=0.5, steadiness=0.8, has_spread=dims == 2)
    time = np.cumsum(rng.choice([1, 1, 1, 2], 120))
    batch = build_batch(make_steps(rng.normal(0.2, 1, (120, dims)).cumsum(axis=0), time, [80, 40], max_jump=4.5))
    gradient, _ = compute_gradient(model, batch, run_e_step(model, batch, 0))
    for index in np.flatnonzero(model.is_fitted):
        shift = 0.02 * (np.arange(len(gradient)) == index)
        upper, lower = (
            run_e_step(model.with_parameters(model.parameters + each), batch, 0) for each in (shift, -shift)
        )
        assert gradient[index] == approx((upper.log_likelihood - lower.log_likelihood) / 0.04, rel=0.02, abs=0.01)


def test_the_fit_of_free_steps_is_their_variance_with_the_analytic_error(rng):
    xyz = rng.normal(0, 3, (4000, 2))
    model = replace(build_model([Mode.NORMAL]), camera=np.array([[-16.0, 0, 0, 0]]), is_camera_fitted=np.zeros(4, bool))
    batch = build_batch(make_steps(xyz, lengths=[2] * 2000))
    fit = maximize_posterior(model, batch, 0, 1e-4)
    assert 2 * np.exp(fit.model.motion[0, 0, 0]) == approx(np.mean((xyz[1::2] - xyz[::2]) ** 2), rel=1e-3)
    assert compute_covariance(fit.model, batch, 0, False)[0, 0] == approx(1 / 2000, rel=0.2)
    assert compute_penalty(fit.model, fit.step_counts) == approx(np.log(2020))
    assert vars(choose_evidence_weights(fit)) == approx({"labels": 0.06, "fit": 0, "prior_exponent": 1})


def test_heterogeneity_is_standard_normal_for_independent_scores(rng):
    scores = rng.normal(size=(200, 4000))
    pieces = Runs([40] * 100)
    assert np.quantile(measure_heterogeneity(scores, pieces), 0.9) < 2.5
    assert measure_heterogeneity(scores + 0.3 * pieces.repeat(rng.normal(size=100)), pieces).min() > 6


@pytest.mark.parametrize("dims", [2, 3])
def test_the_link_probability_equals_a_simulation(rng, dims):
    model = build_model([Mode.NORMAL])
    model.camera[0, 1] = model.camera[0, 0]
    pattern = build_frame_pattern(make_steps(rng.normal(size=(3, dims)), max_jump=2.0))
    predictors = compute_predictors(compute_moments(model, model.motion, model.camera, pattern))
    lengths = np.linalg.norm(rng.normal(0, np.sqrt(1.4), (200_000, dims)), axis=1)
    assert compute_link_probability(predictors, pattern)[0, 0, 0] == approx(np.mean(lengths < 2), abs=0.005)


def test_the_jump_distribution_equals_a_simulation(rng):
    grid = np.geomspace(1e-3, 30, 600)
    lengths = np.sort(np.linalg.norm(rng.normal([2, 0], 0.8, (100_000, 2)), axis=1))
    lengths = lengths[lengths < 3]
    cdf = compute_jump_cdf(np.array([0.64]), np.array([2.0]), grid, 3.0)[0]
    assert cdf == approx(np.searchsorted(lengths, grid) / len(lengths), abs=0.015)


def test_retention_equals_a_simulation(rng):
    height = rng.uniform(0, 0.7, 400_000) + rng.normal(0, np.sqrt(2 * 0.05), 400_000)
    assert compute_retention(np.array([0.05, 0]), 0.7) == approx([np.mean((height > 0) & (height < 0.7)), 1], abs=0.003)


def test_rates_are_the_logarithm_of_the_transition_matrix():
    generator = np.array([[-0.2, 0.2, 0], [0.1, -0.4, 0.3], [0, 0.15, -0.15]])
    transition = np.linalg.matrix_power(np.eye(3) + generator / 2**20, 2**20)
    assert transition[0, 2] > 0.02  # two changes within a step look like a direct one
    assert compute_rates(transition * (1 - np.eye(3))) == approx(np.abs(generator), abs=1e-5)
