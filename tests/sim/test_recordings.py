"""Switching tracks, the camera, and the training sets."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import sim
from diffmodes.sim.dosset import simulate_dosset_training_set
from diffmodes.sim.experiments.simulation import ExperimentRanges, simulate_experiments
from diffmodes.sim.modes import Mode
from diffmodes.sim.switching import simulate_true_path
from diffmodes.sim.wagner import compute_noise_from_snr, simulate_wagner_training_set


def record_tracks(rng, mode, **camera):
    return sim.simulate(rng, sim.plan(np.arange(600), mode, 100), sim.Camera(**camera))


@pytest.mark.parametrize(("noise", "exposure"), [(0.7, 0), (0, 1), (0.5, 0.5)])
def test_noise_and_blur_shift_the_msd(rng, noise, exposure):
    paths = record_tracks(rng, Mode.NORMAL, noise=noise, exposure=exposure).xyz.reshape(600, 100, 2)
    for lag in (1, 4):
        measured = 2 * np.mean((paths[:, lag:] - paths[:, :-lag]) ** 2)
        assert measured == approx(4 * (lag - exposure / 3) + 4 * noise**2, rel=0.025)


def test_missed_frames_leave_real_gaps(rng):
    track, frame, xy, _ = record_tracks(rng, Mode.NORMAL, missed=0.2)
    assert len(frame) / 60_000 == approx(0.8, abs=0.01)
    over_one_gap = (np.diff(frame) == 2) & (np.diff(track) == 0)
    assert np.mean(np.diff(xy, axis=0)[over_one_gap] ** 2) == approx(4, rel=0.04)


def test_correlated_noise_keeps_its_size(rng):
    x = record_tracks(rng, Mode.IMMOBILE, noise=0.5, noise_memory=0.6).xyz[:, 0]
    assert (x.std(), np.corrcoef(x[1:], x[:-1])[0, 1]) == approx((0.5, 0.6), rel=0.03)


def test_whole_pixels(rng):
    pixels = record_tracks(rng, Mode.NORMAL, pixel=0.4).xyz / 0.4
    assert np.abs(pixels - pixels.round()).max() < 1e-9


def test_labels_describe_the_step_into_each_position(rng):
    stretches = sim.random_plan(rng, 50, 300, [Mode.NORMAL, Mode.DIRECTED, Mode.IMMOBILE], 40, D=1e-4, speed=3)
    _, frame, xy, mode = sim.simulate(rng, stretches)
    lengths, into = np.linalg.norm(np.diff(xy, axis=0), axis=1)[frame[1:] > 0], mode[1:][frame[1:] > 0]
    assert len(frame) == 50 * 300
    assert np.array_equal(np.select([lengths > 2, lengths > 1e-9], [Mode.DIRECTED, Mode.NORMAL], Mode.IMMOBILE), into)


def test_signal_to_noise_ratio():
    assert compute_noise_from_snr(2, D=8, dt=2) == approx(2)
    assert compute_noise_from_snr(5, D=8, dt=2, speed=1.5) == approx(1)


def test_training_sets_have_the_papers_composition(rng):
    tracks, modes = simulate_dosset_training_set(rng, 31, 50)
    assert tracks.shape == (150, 31, 2) and np.bincount(modes).tolist() == [50] * 3
    assert np.linalg.norm(tracks[modes == Mode.CONFINED], axis=-1).max() <= 1
    track, frame, _, mode = simulate_wagner_training_set(rng, 10)
    assert (
        np.bincount(mode[frame == 0])[[Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED, Mode.ANOMALOUS]].tolist() == [10] * 4
    )
    assert np.bincount(track).min() >= 31 and np.bincount(track).max() <= 601


@pytest.mark.parametrize("dims", [2, 3])
def test_experiments_are_finite_and_cover_every_mode(rng, dims):
    drawn = simulate_experiments(rng, 30, dims, ExperimentRanges(positions=(500, 2000)))
    assert all(np.isfinite(each.xyz).all() and each.xyz.shape[1] == dims for each in drawn)
    assert set(np.concatenate([each.mode for each in drawn])) == set(range(5))


def test_half_of_the_linking_errors_are_permanent(rng):
    xyz = record_tracks(rng, Mode.IMMOBILE, mislinked=0.1, link_distance=2).xyz.reshape(600, 100, 2)
    for lag in (1, 10):
        msd = np.mean(np.sum((xyz[:, lag:] - xyz[:, :-lag]) ** 2, axis=-1))
        assert msd == approx(0.05 * 2**2 * (lag + 2), rel=0.06)


def test_superdiffusive_stretches_follow_their_exponent(rng):
    stretches = sim.plan(np.arange(2000), Mode.DIRECTED, 17, variant=sim.Variant.SUPERDIFFUSIVE, alpha=1.5)
    last_positions = sim.simulate(rng, stretches).xyz[16::17]
    assert np.mean(np.sum(last_positions**2, axis=1)) == approx(4 * 16**1.5, rel=0.06)


def test_a_plan_broadcasts_its_columns():
    stretches = sim.plan([[0], [1]], [Mode.NORMAL, Mode.CONFINED], 30, radius=[[2], [3]])
    assert stretches.track.tolist() == [0, 0, 1, 1]
    assert stretches.select(stretches.mode == Mode.CONFINED).radius.tolist() == [2, 3]
    assert stretches.length.tolist() == [30] * 4


def test_noise_that_varies_between_frames_keeps_its_mean_variance(rng):
    assert record_tracks(rng, Mode.IMMOBILE, noise=0.5, noise_variation=0.5).xyz.std() == approx(0.5, rel=0.02)


@pytest.mark.parametrize("substeps", [1, 4])
def test_a_runs_persistence_does_not_depend_on_the_substeps(rng, substeps):
    stretches = sim.plan(np.arange(1000), Mode.DIRECTED, 12, D=0, turn=0.3)
    path = simulate_true_path(rng, stretches, 1, 2, substeps)[:, -1].reshape(1000, 12, 2)
    steps = np.diff(path, axis=1)
    assert np.vecdot(steps[:, 0], steps[:, 10]).mean() == approx(np.exp(-10 * 0.3**2 / 2), abs=0.05)
