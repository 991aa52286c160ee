"""Every simulator against its analytic MSD."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import sim
from diffmodes.sim.modes import Mode
from diffmodes.sim.wagner import WAGNER_D, WAGNER_DT, simulate_wagner_tracks

D = 0.3
DT = 0.1
N = 4000  # tracks
LAGS = np.array([1, 3, 10, 30])
T = LAGS * DT


def compute_ensemble_msd(paths, lags=LAGS):
    return np.array([np.mean(np.sum((paths[:, lag:] - paths[:, :-lag]) ** 2, axis=-1)) for lag in lags])


@pytest.mark.parametrize("dims", [2, 3])
def test_normal_msd(rng, dims):
    assert compute_ensemble_msd(sim.normal(rng, N, 60, D, DT, dims)) == approx(2 * dims * D * T, rel=0.03)


def test_step_lengths_follow_the_rayleigh_law(rng):
    lengths = np.linalg.norm(np.diff(sim.normal(rng, N, 20, D, DT), axis=1), axis=-1)
    for u in (0.1, 0.3, 0.6):
        assert np.mean(lengths < u) == approx(1 - np.exp(-(u**2) / (4 * D * DT)), abs=0.007)


@pytest.mark.parametrize("dims", [2, 3])
def test_directed_msd(rng, dims):
    paths = sim.directed(rng, N, 60, D, 1.5, DT, dims)
    assert compute_ensemble_msd(paths) == approx(2 * dims * D * T + (1.5 * T) ** 2, rel=0.03)
    assert np.abs(paths[:, -1].mean(axis=0)).max() < 0.4  # isotropic


def test_a_run_turns_and_pauses_at_the_given_rates(rng):
    steps = np.diff(sim.directed(rng, 200, 60, 0, 2, DT, turn=np.pi / 4), axis=1) @ [1, 1j]
    assert np.abs(np.angle(steps[:, 1:] / steps[:, :-1])) == approx(np.pi / 4 * DT)
    moves = np.diff(sim.directed(rng, 500, 60, 0, 2, DT, paused=0.3, pause_time=0.5), axis=1).any(axis=-1)
    assert moves.mean() == approx(0.7, abs=0.02)


@pytest.mark.parametrize("options", [{"substeps": 10}, {"substeps": 100, "redraw": True}])
def test_confined_msd(rng, options):
    paths = sim.confined(rng, 1500, 60, D, 0.6, DT, centred=False, **options)
    series = 0.36 * (1 - 0.9858 * np.exp(-3.390 * D * T / 0.36) - 0.0103 * np.exp(-28.42 * D * T / 0.36))
    assert compute_ensemble_msd(paths) == approx(series, rel=0.04)


def test_confined_tracks_stay_inside(rng):
    distances = np.linalg.norm(sim.confined(rng, 100, 100, D, 0.2, DT, 3), axis=-1)
    assert 0.19 < distances.max() <= 0.2 + 1e-12


def test_box_and_soft_trap_msd(rng):
    assert compute_ensemble_msd(sim.box(rng, N, 60, D, 0.3, DT, aspect=1.5), [30]) == approx([0.09], rel=0.03)
    assert compute_ensemble_msd(sim.soft_trap(rng, N, 60, D, 0.6, DT)) == approx(
        0.36 * -np.expm1(-4 * D * T / 0.36), rel=0.03
    )


@pytest.mark.parametrize("alpha", [0.3, 0.7, 1.4])
def test_fractional_msd(rng, alpha):
    assert compute_ensemble_msd(sim.fractional(rng, N, 60, D, alpha, DT)) == approx(4 * D * T**alpha, rel=0.03)


@pytest.mark.parametrize("alpha", [0.3, 0.7])
def test_weierstrass_msd(rng, alpha):
    """Each wave adds its own 1 - cos to the MSD. The sum is only roughly a power law."""
    frequencies = np.sqrt(np.pi) ** np.arange(-8, 49)
    waves = (1 - np.cos(np.outer(LAGS, frequencies) * 2 * np.pi / 2000)) @ frequencies**-alpha
    measured = compute_ensemble_msd(sim.weierstrass(rng, 300, 300, D, alpha, DT))
    assert measured == approx(4 * D * DT**alpha * waves / waves[0], rel=0.03)
    assert np.polyfit(np.log(T), np.log(measured), 1)[0] == approx(alpha, abs=0.06)


def test_weierstrass_equals_the_printed_sum():
    phases = np.random.default_rng(3).uniform(0, 2 * np.pi, (2, 57, 1))
    frequencies = np.sqrt(np.pi) ** np.arange(-8, 49)[:, None]
    times = 2 * np.pi * np.arange(2001) / 2000
    paths = np.sum((np.cos(phases) - np.cos(frequencies * times + phases)) / frequencies ** (0.37 / 2), axis=1)
    paths *= np.sqrt(2 * D * DT**0.37 / np.mean(np.diff(paths) ** 2, axis=1, keepdims=True))
    (actual,) = sim.weierstrass(np.random.default_rng(3), 1, 700, D, 0.37, DT)
    assert actual == approx(paths.T[:701], abs=1e-4)  # the highest frequencies round their phases


def test_immobile_msd_is_the_noise(rng):
    assert compute_ensemble_msd(sim.add_noise(rng, sim.immobile(N, 60), 0.05)) == approx(
        np.full(4, 4 * 0.05**2), rel=0.02
    )


def test_boundedness_and_directedness(rng):
    duration = 45 * WAGNER_DT
    no_noise = np.full(1000, np.inf)
    radius = np.linalg.norm(simulate_wagner_tracks(rng, Mode.CONFINED, 45, no_noise[:100], 3.7), axis=-1).max()
    assert WAGNER_D * duration / radius**2 == approx(3.7, rel=0.01)
    (end_msd,) = compute_ensemble_msd(simulate_wagner_tracks(rng, Mode.DIRECTED, 45, no_noise, 11), [45])
    squared_speed = (end_msd - 4 * WAGNER_D * duration) / duration**2
    assert squared_speed * duration / (4 * WAGNER_D) == approx(11, rel=0.05)


def test_a_decaying_run_follows_its_power_law(rng):
    steps = np.diff(sim.directed(rng, 1, 9, D=0, speed=2, decay=0.5)[0], axis=0)
    assert np.linalg.norm(steps, axis=1)[[0, 3, 8]] == approx([2, 1, 2 / 3])


def test_a_run_reverses_at_its_rate_and_restarts_its_decay(rng):
    paths = sim.directed(rng, 50, 400, D=0, speed=2, dt=0.5, decay=0.5, reversal_rate=0.1)
    steps = np.diff(paths, axis=1)
    is_reversal = np.vecdot(steps[:, 1:], steps[:, :-1]) < 0
    assert is_reversal.mean() == approx(0.1 * 0.5, rel=0.1)
    assert np.linalg.norm(steps[:, 1:][is_reversal], axis=1) == approx(2 * 0.5)
