"""The deep method, with the shipped weights."""

import numpy as np
import pytest
from pytest import approx
from samples import as_table

from diffmodes import Tracks, analyze, sim
from diffmodes.features.runs import Runs
from diffmodes.segment.deep import classification as deep
from diffmodes.segment.deep.short_runs import merge_short_runs
from diffmodes.segment.models.model_file import load_shipped_model
from diffmodes.segment.preprocessing.drift import estimate_drift
from diffmodes.sim.modes import LABEL_NAMES, MOTION_MODES, Mode


def simulate_switching(rng, n_tracks=12, modes=MOTION_MODES, dims=2):
    stretches = sim.random_plan(rng, n_tracks, 300, modes, 90, speed=1.5, radius=2.5)
    return sim.simulate(rng, stretches, sim.Camera(0.2, exposure=0.5, missed=0.05), dims=dims)


def classify(recording, **options):
    tracks = Runs.from_equal_values(recording.track)
    return deep.classify_positions(recording.frame, recording.xyz, tracks, load_shipped_model("deep"), **options)


def analyze_modes(recording):
    """Return each position's final mode, for which the network is only a part of the evidence."""
    names = analyze(Tracks.from_table(as_table(recording))).positions["mode"]
    return np.array([LABEL_NAMES.index(name) for name in names])


def select_rows(recording, rows):
    return sim.Recording(*(column[rows] for column in recording))


@pytest.mark.parametrize("dims", [2, 3])
def test_all_five_modes_are_found_with_calibrated_probabilities(rng, dims):
    recording = simulate_switching(rng, 40, dims=dims)
    labels = classify(recording)
    accuracy = np.mean(labels.mode == recording.mode)
    assert accuracy > 0.9
    assert labels.probabilities.sum(axis=1) == approx(1, abs=1e-5)
    assert labels.confidence.mean() == approx(accuracy, abs=0.04)
    assert np.count_nonzero(np.diff(labels.mode)) == approx(np.count_nonzero(np.diff(recording.mode)), rel=0.25)


@pytest.mark.parametrize("dims", [2, 3])
def test_shift_rotation_scale_order_and_worker_count_change_nothing(rng, monkeypatch, dims):
    monkeypatch.setattr(deep, "FRAMES_PER_BATCH", 1200)
    recording = simulate_switching(rng, dims=dims)
    expected = classify(recording).probabilities
    assert np.array_equal(classify(recording, worker_count=3).probabilities, expected)

    rotation = np.linalg.qr(rng.normal(size=(dims, dims)))[0]
    transformed = recording._replace(frame=recording.frame + 1000, xyz=recording.xyz @ rotation * 370 - 5e4)
    order = np.lexsort((recording.frame, -recording.track))
    assert np.abs(classify(select_rows(transformed, order)).probabilities - expected[order]).max() < 0.01


def test_independent_tracks_ignore_each_other(rng):
    recording = simulate_switching(rng)
    is_first = recording.track == 0
    alone = classify(select_rows(recording, is_first)).probabilities
    assert classify(recording, independent=True).probabilities[is_first] == approx(alone, abs=1e-3)
    assert np.abs(classify(recording).probabilities[is_first] - alone).max() > 0.02


def test_adding_tracks_of_one_to_three_positions_changes_no_other_label(rng):
    recording = simulate_switching(rng)
    short = sim.simulate(rng, sim.plan(np.arange(3000), Mode.NORMAL, [1, 1, 1, 2, 3] * 600))
    short = short._replace(track=short.track + 100)
    labels = classify(sim.Recording(*map(np.concatenate, zip(recording, short))))
    count = len(recording.track)
    assert np.array_equal(labels.probabilities[:count], classify(recording).probabilities)
    assert np.all(labels.mode[count:] == Mode.UNDETERMINED)


def test_the_minimum_length_applies_to_each_stretch(rng):
    recording = sim.simulate(rng, sim.plan(range(20), Mode.NORMAL, 200))
    is_long_stretch = recording.frame < 10
    is_in_pair = (recording.frame >= 40) & (recording.frame % 20 < 2)
    is_observed = is_long_stretch | is_in_pair
    modes = classify(select_rows(recording, is_observed)).mode
    assert np.array_equal(modes == Mode.UNDETERMINED, is_in_pair[is_observed])
    assert np.all(classify(select_rows(recording, is_in_pair)).mode == Mode.UNDETERMINED)


def test_adding_a_rigid_drift_changes_few_labels(rng):
    recording = simulate_switching(rng, 25)
    xyz = recording.xyz + np.column_stack([0.7 * recording.frame, 10 * np.sin(recording.frame / 40)])
    drift = estimate_drift(recording.frame, xyz, Runs.from_equal_values(recording.track))
    modes = classify(recording._replace(xyz=xyz - drift.path)).mode
    assert np.mean(modes != classify(recording).mode) < 0.05


def test_a_rare_run_is_found_among_free_tracks(rng):
    modes = [Mode.NORMAL] * 80 + [Mode.DIRECTED, Mode.NORMAL]
    stretches = sim.plan([*range(80), 79, 79], modes, [150] * 80 + [50, 50], speed=2)
    recording = sim.simulate(rng, stretches, sim.Camera(0.3))
    is_correct = classify(recording).mode == recording.mode
    assert is_correct[recording.mode == Mode.NORMAL].mean() > 0.995
    assert is_correct[recording.mode == Mode.DIRECTED].mean() > 0.8


def test_two_populations_with_different_step_sizes(rng):
    is_slow = np.arange(40) % 2
    modes = np.where(is_slow, Mode.CONFINED, Mode.NORMAL)
    stretches = sim.plan(range(40), modes, 150, D=np.where(is_slow, 0.01, 1), radius=0.3)
    recording = sim.simulate(rng, stretches, sim.Camera(0.03))
    assert np.mean(classify(recording).mode != recording.mode) < 0.03


def test_excluding_a_mode_keeps_trapped_particles_trapped(rng):
    recording = simulate_switching(rng, modes=[Mode.ANOMALOUS, Mode.IMMOBILE])
    modes = classify(recording, allowed=[Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED]).mode
    assert np.mean(modes == Mode.CONFINED) > 0.97


def test_weak_short_runs_are_merged_and_clear_ones_stay():
    probability = np.repeat([0.1, 0.6, 0.1, 0.95, 0.1], [10, 3, 10, 8, 10])
    modes = merge_short_runs(np.column_stack([1 - probability, probability]), Runs([41]), switch_cost=1.5)
    assert modes.tolist() == [0] * 23 + [1] * 8 + [0] * 10


def test_free_tracks_that_differ_in_D_and_noise_are_normal(rng):
    lengths = 10 + rng.geometric(1 / 40, 100)
    stretches = sim.plan(range(100), Mode.NORMAL, lengths, D=np.exp(rng.normal(size=100)))
    recording = sim.simulate(rng, stretches, sim.Camera(rng.uniform(0.1, 2.5, 100), mislinked=0.01, link_distance=6))
    assert np.mean(classify(recording).mode == Mode.NORMAL) > 0.97


@pytest.mark.parametrize(("minority", "majority"), [(Mode.NORMAL, Mode.DIRECTED), (Mode.DIRECTED, Mode.NORMAL)])
def test_a_minority_survives_among_weakly_directed_or_free_tracks(rng, minority, majority):
    modes = np.repeat([minority, majority], [10, 70])
    stretches = sim.plan(range(80), modes, 100, speed=0.65)
    recordings = [sim.simulate(rng, stretches, sim.Camera(0.3)) for _ in range(3)]
    is_correct = np.array([analyze_modes(recording) == recording.mode for recording in recordings])
    minority_recall = is_correct[:, recordings[0].mode == minority].mean(axis=1)
    assert np.median(minority_recall) > 0.8  # about one file in eight loses a free minority; see docs/deep.md
    assert is_correct.mean() > 0.93


def test_small_files_of_free_tracks_get_no_transport(rng):
    recordings = [sim.simulate(rng, sim.plan(range(8), Mode.NORMAL, 100), sim.Camera(0.3)) for _ in range(60)]
    assert np.mean([classify(recording).mode == Mode.DIRECTED for recording in recordings]) < 0.015


def test_bidirectional_transport_that_returns_to_its_start_stays_directed(rng):
    stretches = sim.plan(range(40), Mode.DIRECTED, 200, speed=1.2, reversal_rate=1 / 50)
    recording = sim.simulate(rng, stretches, sim.Camera(0.3))
    assert np.mean(classify(recording).mode == Mode.DIRECTED) > 0.97


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("mode", [Mode.ANOMALOUS, Mode.NORMAL, Mode.IMMOBILE])
def test_long_tracks_under_large_noise_get_the_mode_that_their_msd_shows(rng, mode, dims):
    stretches = sim.plan(range(8), mode, 1000, alpha=0.55)
    recording = sim.simulate(rng, stretches, sim.Camera(2.5, missed=0.03), dims=dims)
    assert np.mean(analyze_modes(recording) == mode) > 0.85
