from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from samples import as_table

import diffmodes
from diffmodes import sim
from diffmodes.features.displacement import compute_normalised_msd
from diffmodes.features.runs import Runs
from diffmodes.figures.dosset.scaling import compute_equivalent_value
from diffmodes.segment import dosset, dosset_training
from diffmodes.segment.inspection import dosset_window, wagner_window
from diffmodes.segment.models.model_file import Model, load_model, load_shipped_model, save_model
from diffmodes.segment.models.validation import is_valid_dosset_model
from diffmodes.sim.dosset import add_dosset_noise, simulate_dosset_tracks, simulate_dosset_training_set
from diffmodes.sim.modes import Mode

MODEL = load_shipped_model("dosset")
NETWORK = dosset.load_network(MODEL)
FORMAT_1_PATH = Path(__file__).with_name("format-1-dosset.npz")


def compute_literal_inputs(xy, lag_count):
    curve = [np.mean(np.sum((xy[lag:] - xy[:-lag]) ** 2, axis=1)) for lag in range(1, lag_count + 1)]
    return np.divide(curve, max(curve))


def simulate_clear_events(rng):
    stretches = [(Mode.NORMAL, 150), (Mode.CONFINED, 120), (Mode.DIRECTED, 120)]
    recording = simulate_dosset_tracks(rng, 10, stretches, (0.8, 1), (2, 3))
    return diffmodes.Tracks.from_table(as_table(recording)), np.take(sim.MODES, recording.mode)


@pytest.mark.parametrize("lag_count", [2, 20, 30])
def test_inputs_are_the_first_lags_over_their_own_maximum(rng, lag_count):
    (xy,) = sim.directed(rng, 1, 30, 1, 2)
    assert compute_normalised_msd(xy, lag_count) == approx(compute_literal_inputs(xy, lag_count))


def test_a_window_without_movement_is_confined():
    outputs = dosset_window(np.full((31, 2), 7.0))["outputs"]
    assert max(outputs, key=outputs.get) == "confined"


def test_frame_outputs_average_all_covering_windows(rng):
    (xy,) = sim.normal(rng, 1, 84, 1)
    outputs_by_frame = [[] for _ in range(85)]
    for start in [*range(20), *range(50, 55)]:  # tracks of 50 and 35 frames
        outputs = NETWORK.predict(compute_literal_inputs(xy[start : start + 31], 20))
        for frame in range(start, start + 31):
            outputs_by_frame[frame].append(outputs / outputs.sum())
    expected = np.array([np.mean(outputs, axis=0) for outputs in outputs_by_frame])
    assert dosset.compute_frame_outputs(NETWORK, xy, Runs([50, 35]), 31) == approx(expected)


def test_the_sustained_level_equals_the_literal_search(rng):
    output = rng.random(33)
    expected = np.full(33, -1.0)
    for start in [*range(16), *range(23, 29)]:  # tracks of 20, 3 and 10 frames
        expected[start : start + 5] = np.maximum(expected[start : start + 5], output[start : start + 5].min())
    assert dosset.compute_sustained_level(output, Runs([20, 3, 10]), 5).tolist() == expected.tolist()


def test_a_low_output_needs_a_long_run_and_the_higher_output_wins():
    thresholds = np.tile([0.6, *[0.3] * 8], (2, 1))  # 0.6 for 5 frames, and 0.3 for 10 or more
    normal = [0.8, 0.1, 0.1]
    cases = [  # outputs, frames, expected mode
        ([0.2, 0.7, 0.1], 5, Mode.DIRECTED),
        (normal, 3, Mode.NORMAL),
        ([0.2, 0.1, 0.7], 4, Mode.NORMAL),
        (normal, 3, Mode.NORMAL),
        ([0.5, 0.1, 0.4], 10, Mode.CONFINED),
        (normal, 3, Mode.NORMAL),
        ([0.5, 0.4, 0.1], 9, Mode.NORMAL),
        (normal, 3, Mode.NORMAL),
        ([0.1, 0.4, 0.5], 10, Mode.CONFINED),
    ]
    values, lengths, modes = zip(*cases)
    outputs = np.repeat(values, lengths, axis=0)
    stretches = Runs([len(outputs)])
    assert dosset.apply_thresholds(outputs, stretches, thresholds).mode.tolist() == np.repeat(modes, lengths).tolist()
    without_confined = dosset.apply_thresholds(outputs, stretches, thresholds, [Mode.NORMAL, Mode.DIRECTED]).mode
    assert without_confined.tolist() == [Mode.DIRECTED] * 5 + [Mode.NORMAL] * 35 + [Mode.DIRECTED] * 10


def test_the_calibrations_of_independent_levels_have_analytic_thresholds(rng):
    levels = rng.random((2, 9, 40_000))
    for calibrate, shared_count in [
        (dosset_training.calibrate_separate_thresholds, 1),
        (dosset_training.calibrate_per_mode_thresholds, 9),
        (dosset_training.calibrate_joint_thresholds, 18),
    ]:
        expected_tail = 1 - 0.95 ** (1 / shared_count)
        assert 1 - calibrate(levels).mean() == approx(expected_tail, rel=0.08)


def test_the_shipped_model_mislabels_five_per_cent_of_brownian_frames_as_each_mode(rng):
    tracks = Runs([1000] * 150)
    xy = sim.normal(rng, 150, 999, 1).reshape(-1, 2)
    modes = dosset.classify_positions(tracks.index_in_run, xy, tracks, MODEL).mode
    assert np.bincount(modes) / len(modes) == approx([0.9, 0.05, 0.05], abs=0.015)


def test_a_threshold_is_exceeded_by_runs_that_cover_five_per_cent_of_the_frames(rng):
    output = np.convolve(rng.random(3010), np.ones(11) / 11, "valid")
    levels = np.array([[dosset.compute_sustained_level(output, Runs([3000]), length) for length in (5, 20)]])
    thresholds = dosset_training.calibrate_separate_thresholds(levels)[0]
    for length, threshold in zip((5, 20), thresholds):

        def count_covered_frames(level, length=length):
            run_lengths = [len(list(run)) for is_above, run in groupby(output > level) if is_above]
            return sum(run_length for run_length in run_lengths if run_length >= length)

        assert count_covered_frames(threshold) <= 150 <= count_covered_frames(threshold - 1e-3)
    assert dosset_training.calibrate_single_thresholds(levels).tolist() == [[thresholds[0], 1]]


def test_simulated_tracks_follow_their_stretches(rng):
    stretches = [(Mode.NORMAL, 10), (Mode.CONFINED, 20), (Mode.DIRECTED, 30)]
    recording = simulate_dosset_tracks(rng, 400, stretches, diameter=(1, 1), speed=(2, 2))
    xy = recording.xyz.reshape(400, 60, 2)
    assert recording.mode[:60].tolist() == [Mode.NORMAL] * 10 + [Mode.CONFINED] * 20 + [Mode.DIRECTED] * 30
    assert np.linalg.norm(xy[:, 10:30] - xy[:, 9:10], axis=-1).max() == approx(0.5, abs=0.005)
    assert np.sum((xy[:, 59] - xy[:, 29]) ** 2, axis=1).mean() == approx(4 * 0.25 * 3 + (2 * 3) ** 2, rel=0.05)


def test_equivalent_speeds_and_diameters_get_the_same_outputs():
    for simulate in (sim.directed, sim.confined):
        slow = simulate(np.random.default_rng(0), 9, 30, 0.25, 1.2)
        fast = simulate(np.random.default_rng(0), 9, 30, 4, compute_equivalent_value(1.2, 0.25, 4))
        slow_outputs, fast_outputs = NETWORK.predict(compute_normalised_msd([slow, fast], 20))
        assert slow_outputs == approx(fast_outputs)


def test_the_training_set_has_the_papers_parameters(rng):
    tracks, modes = simulate_dosset_training_set(rng)
    squared_displacements = np.sum((tracks[:, -1] - tracks[:, 0]) ** 2, axis=1)
    # 4 D t is 3 µm², and the mean of (V t)² over 0.5–1.5 µm/s is 9.75 µm².
    assert squared_displacements[modes == Mode.NORMAL].mean() == approx(3, rel=0.1)
    assert squared_displacements[modes == Mode.DIRECTED].mean() == approx(12.75, rel=0.1)
    assert 0.9 < squared_displacements[modes == Mode.CONFINED].max() <= 1  # from the centre of a 2 µm disc
    training, validation = dosset_training.examples(rng, per_mode=10)
    assert training[0].shape == (21, 30)
    assert validation[1].sum(axis=0).tolist() == [3, 3, 3]


def test_the_shipped_model_reads_twenty_lags_and_finds_clear_events(rng):
    tracks, expected = simulate_clear_events(rng)
    result = diffmodes.analyze(tracks, "dosset")
    assert (NETWORK.input_count, result.settings["inputs"][0]["window"]) == (20, 31)
    assert np.mean(result.positions["mode"] == expected) > 0.85


@pytest.mark.parametrize(("lag_count", "expected_lag_count"), [(None, 13), (7, 7)])
def test_a_saved_model_keeps_its_window_and_lags(rng, tmp_path, lag_count, expected_lag_count):
    model = dosset_training.train_dosset(window=21, per_mode=60, calibration_tracks=10, lag_count=lag_count)
    save_model(model, tmp_path / "model.npz")
    tracks, expected = simulate_clear_events(rng)
    result = diffmodes.analyze(tracks, "dosset", model=tmp_path / "model.npz")
    assert dosset.load_network(model).input_count == expected_lag_count
    assert result.settings["inputs"][0]["window"] == 21
    assert np.mean(result.positions["mode"] == expected) > 0.7


@pytest.mark.parametrize("lag_count", [0, 1, 31, 2.5])
def test_an_impossible_lag_count_is_refused(lag_count):
    with pytest.raises(diffmodes.InputError, match="`lag_count` must be from 2 to 30"):
        dosset_training.train_dosset(lag_count=lag_count)


def test_a_model_of_format_1_reads_every_lag_of_its_window(rng):
    model = load_model(FORMAT_1_PATH)
    (xy,) = sim.normal(rng, 1, 30, 1)
    assert is_valid_dosset_model(model)
    assert dosset_window(xy, model)["inputs"] == approx(compute_literal_inputs(xy, 30))
    assert np.array_equal(model.arrays["thresholds"], np.load(FORMAT_1_PATH)["thresholds"])


@pytest.mark.parametrize(
    "replacement",
    [
        {"window": np.array(20)},
        {"window": np.array(31.0)},
        {"window": np.array([31, 31])},
        {"hidden_weights": np.zeros(5)},
        {"hidden_weights": np.zeros((0, 5))},
        {"hidden_biases": np.zeros(4)},
        {"output_biases": np.full(3, 1e9)},
        {"thresholds": np.zeros((2, 9), dtype=int)},
        {"extra": np.zeros(1)},
    ],
)
def test_inconsistent_arrays_are_not_a_valid_model(replacement):
    assert is_valid_dosset_model(MODEL)
    assert not is_valid_dosset_model(Model("dosset", {}, MODEL.arrays | replacement))


def test_tracks_shorter_than_the_window_are_undetermined(rng):
    table = as_table(sim.simulate(rng, sim.plan([0, 1], Mode.NORMAL, [30, 31])))
    kinds = diffmodes.analyze(diffmodes.Tracks.from_table(table), "dosset").tracks["kind"]
    assert (kinds == "undetermined").tolist() == [True, False]


def test_inspection_returns_what_the_methods_use(rng):
    (xy,) = sim.directed(rng, 1, 30, 1, 3)
    layers = dosset_window(xy)
    (expected_outputs, *_) = dosset.compute_frame_outputs(NETWORK, xy, Runs([31]), 31)
    assert list(layers["outputs"].values()) == approx(expected_outputs)
    assert sum(layers["outputs"].values()) == approx(1)
    assert list(layers["raw_outputs"].values()) == approx(NETWORK.predict(layers["inputs"]))
    votes = wagner_window(xy)["votes"]
    assert max(layers["outputs"], key=layers["outputs"].get) == max(votes, key=votes.get) == "directed"
    assert sum(votes.values()) == 500
    with pytest.raises(diffmodes.InputError, match=r"shape \(31, 2\) for this model, not \(21, 2\)"):
        dosset_window(xy[:21])


def test_the_positioning_noise_is_root_two_times_the_precision_per_axis(rng):
    assert add_dosset_noise(rng, np.zeros((20_000, 2)), 0.03).std(axis=0) == approx(np.sqrt(2) * 0.03, rel=0.03)
