import numpy as np
import pytest
from pytest import approx
from samples import as_table

import diffmodes
from diffmodes import sim
from diffmodes.features import wagner_features
from diffmodes.features.runs import Runs
from diffmodes.forest import RandomForest
from diffmodes.segment import wagner
from diffmodes.segment.models.model_file import Model, load_shipped_model
from diffmodes.sim.dosset import simulate_dosset_tracks
from diffmodes.sim.modes import Mode


@pytest.fixture(scope="module")
def forest():
    return wagner.load_forest(load_shipped_model("wagner"))


@pytest.mark.parametrize("rate", [1, 2])
def test_wagner_counts_confidence_weighted_votes(rng, forest, rate):
    (xy,) = sim.confined(rng, 1, 129, 1, 9)  # split below into tracks of 90 and 40 frames
    votes = np.zeros((130, 4))
    vote_counts = np.zeros(130)
    windows = [slice(start, start + 60, rate) for start in range(31)] + [slice(90, 130)]
    for window in windows:
        (fractions,) = forest.predict_proba([wagner_features(xy[window])])
        votes[window.start : window.stop, fractions.argmax()] += fractions.max()
        vote_counts[window.start : window.stop] += 1
    labels = wagner.classify_positions(np.arange(130), xy, Runs([90, 40]), forest, 60, rate)
    assert labels.mode.tolist() == votes.argmax(axis=1).tolist()
    assert labels.confidence == approx(votes.sum(axis=1) / vote_counts, abs=1e-6)


def test_labels_do_not_depend_on_the_number_of_workers(rng, forest):
    (xy,) = sim.normal(rng, 1, 4999, 1)
    track = (np.arange(5000), xy, Runs([5000]))
    expected, threaded = (wagner.classify_positions(*track, forest, worker_count=count) for count in (1, 3))
    assert np.array_equal(threaded.probabilities, expected.probabilities)


def test_motionless_track_is_confined(forest):
    labels = wagner.classify_positions(np.arange(70), np.ones((70, 2)), Runs([70]), forest)
    assert (labels.mode == Mode.CONFINED).all()


def test_packed_forest_predicts_as_the_fitted_one(rng):
    table = rng.normal(size=(400, 9))
    fitted = RandomForest(10).fit(table[:200], np.arange(200) % 4)
    loaded = wagner.load_forest(Model("wagner", {}, wagner.pack_forest(fitted)))
    assert np.array_equal(loaded.predict_proba(table[200:]), fitted.predict_proba(table[200:]))


def test_histogram_distance():
    assert wagner.compute_histogram_distance(np.array([6, 2, 2, 0]), np.array([5, 10, 5, 0])) == approx(0.7)


def test_automatic_resampling_takes_the_least_distance(rng):
    recording = sim.simulate(rng, sim.plan(range(6), Mode.NORMAL, 200), sim.Camera(2))
    tracks = diffmodes.Tracks.from_table(as_table(recording))
    (settings,) = diffmodes.analyze(tracks, "wagner", window=90, resample="auto").settings["inputs"]
    assert len(settings["delta_h"]) == 3
    assert settings["delta_h"][settings["resample"] - 1] == min(settings["delta_h"])
    with pytest.raises(diffmodes.InputError, match="window=90"):
        diffmodes.analyze(tracks, "wagner", resample=3)


@pytest.mark.parametrize(("window", "expected_window"), [(None, 60), (40, 40)])
def test_clear_events_are_found(rng, window, expected_window):
    stretches = [(Mode.NORMAL, 150), (Mode.CONFINED, 120), (Mode.DIRECTED, 120)]
    recording = simulate_dosset_tracks(rng, 10, stretches, (0.8, 1), (2, 3))
    tracks = diffmodes.Tracks.from_table(as_table(recording))
    result = diffmodes.analyze(tracks, "wagner", window=window, modes="normal,confined,directed")
    assert np.mean(result.positions["mode"] == np.take(sim.MODES, recording.mode)) > 0.75
    assert result.settings["inputs"][0]["window"] == expected_window


def test_tracks_under_30_positions_are_undetermined(rng):
    table = as_table(sim.simulate(rng, sim.plan([0, 1], Mode.NORMAL, [29, 30])))
    kinds = diffmodes.analyze(diffmodes.Tracks.from_table(table), "wagner").tracks["kind"]
    assert (kinds == "undetermined").tolist() == [True, False]
