"""The scores' definitions, and the replication's results on samples that are small enough for a test."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import InputError
from diffmodes.figures import make_figure
from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.evaluation import simulate_pure_tracks
from diffmodes.figures.dosset.models import ThresholdParameters, classify_recording, classify_windows, train_model
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording


@pytest.fixture(scope="module")
def context():
    return Context("quick")


@pytest.fixture(scope="module")
def model(context):
    return train_model(context, ThresholdParameters())


def test_the_scores_of_a_small_labelling():
    true_modes = np.tile([0, 0, 0, 2, 2, 2, 0, 0], 2)
    recording = Recording(np.repeat([0, 1], 8), np.tile(np.arange(8), 2), np.zeros((16, 2)), true_modes)
    labels = np.ravel([[2, 0, 2, 2, 2, 0, 0, 1], [2, 0, 0, 0, 2, 1, 0, 0]])
    assert evaluation.score_peak_detection(recording, labels, Mode.CONFINED).tolist() == [1, 1]
    assert evaluation.score_sensitivity(recording, labels, Mode.CONFINED) == approx([2 / 3, 1 / 3])
    assert evaluation.score_specificity(recording, labels, Mode.CONFINED) == approx([3 / 5, 4 / 5])
    assert evaluation.score_specificity(recording, labels, Mode.CONFINED, margin=1) == approx([2 / 3, 2 / 3])


def test_fig_2_detection_rises_with_speed_and_falls_with_diameter(rng, model):
    for mode, values in ((Mode.CONFINED, [0.5, 3]), (Mode.DIRECTED, [2.5, 0.25])):
        labels = classify_windows(model, simulate_pure_tracks(rng, mode, values, 200, 31))
        clear, weak = np.mean(labels == mode, axis=1)
        assert clear > 0.97
        assert weak < 0.45


def test_fig_4_peaks_are_near_the_papers(context, model):
    recording = evaluation.simulate_fig_4_tracks(context, 200)
    labels = classify_recording(model, recording).mode
    assert evaluation.score_peak_detection(recording, labels, Mode.CONFINED).mean() == approx(0.99, abs=0.05)
    assert evaluation.score_peak_detection(recording, labels, Mode.DIRECTED).mean() == approx(0.78, abs=0.1)


def test_one_threshold_per_mode_gives_the_papers_sensitivities_and_the_union_does_not(context, model):
    recording = evaluation.simulate_fig_s2_tracks(context, 200)
    single = classify_recording(model, recording).mode
    union = classify_recording(train_model(context, ThresholdParameters(calibration="per-mode")), recording).mode
    assert evaluation.score_sensitivity(recording, single, Mode.CONFINED).mean() == approx(0.753, abs=0.06)
    assert evaluation.score_sensitivity(recording, single, Mode.DIRECTED).mean() == approx(0.831, abs=0.06)
    assert evaluation.score_sensitivity(recording, union, Mode.CONFINED).mean() > 0.753 + 0.06


def test_fig_3_takes_run_lengths_and_momentum():
    default, varied = (make_figure("dosset-3", size="tiny", run_lengths=(3, 60), momentum=value) for value in (0.9, 0))
    assert default.numbers["confined, separate"].x.tolist() == [3, 60]
    assert default.numbers["confined, single"].x.tolist() == [3]
    assert not np.allclose(default.numbers["confined, separate"].y, varied.numbers["confined, separate"].y)


def test_varied_windows_each_get_a_network_and_no_verdicts():
    result = make_figure("dosset-2", size="tiny", windows=(15, 61))
    assert set(result.numbers) == {"confined, 15", "directed, 15", "confined, 61", "directed, 61"}
    assert result.comparisons == []


def test_a_reversed_range_is_refused(context):
    with pytest.raises(InputError, match="'speeds' must be low,high"):
        evaluation.simulate_fig_s2_tracks(context, 2, speeds=(3, 1))
