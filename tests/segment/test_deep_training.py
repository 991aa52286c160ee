"""Training of the deep network, and the migration of its weights."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import InputError
from diffmodes.features.runs import Runs
from diffmodes.segment.deep import training as deep_training
from diffmodes.segment.deep.classification import compute_probabilities
from diffmodes.segment.deep.weights import initialise_weights
from diffmodes.segment.models.migration import migrate_deep_arrays
from diffmodes.segment.models.model_file import Model
from diffmodes.sim.experiments.simulation import ExperimentRanges


def test_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(deep_training, "EXPERIMENTS_PER_ROUND", {2: 1, 3: 1})
    options = {"rounds": 2, "ranges": ExperimentRanges(positions=(200, 400), track_length=(40, 80))}
    checkpoint = tmp_path / "checkpoint"
    first_checkpoint = tmp_path / "first"

    def keep_first_checkpoint(task, done, total):
        if done == 1:
            checkpoint.copy(first_checkpoint)

    expected = deep_training.train_deep(checkpoint=checkpoint, progress=keep_first_checkpoint, **options)
    resumed = deep_training.train_deep(checkpoint=first_checkpoint, **options)
    assert all(np.array_equal(resumed.arrays[name], array) for name, array in expected.arrays.items())
    assert not np.array_equal(expected.arrays["input"], initialise_weights(0)["input"])
    with pytest.raises(InputError, match="other settings"):
        deep_training.train_deep(seed=1, checkpoint=checkpoint, **options)


def test_format_1_weights_give_the_probabilities_of_release_0_1(rng):
    shapes = {
        name.replace("embedding", "ask").replace("hidden", "think").replace(".output", ".tell"): array.shape
        for name, array in initialise_weights(0).items()
        if not any(part in name for part in ("summary", "bins", "population"))
    }
    arrays = {name: rng.normal(0, 0.1, shapes[name]).astype(np.float32) for name in sorted(shapes)}
    xyz = rng.normal(size=(90, 2)).cumsum(axis=0)
    model = Model("deep", {}, migrate_deep_arrays(arrays, initialise_weights(0)))
    probabilities = compute_probabilities(np.arange(90), xyz, Runs([50, 40]), model)
    expected = np.array([[0.3257, 0.26311, 0.19008, 0.142, 0.07912], [0.39151, 0.23293, 0.13784, 0.06186, 0.17586]])
    assert probabilities[[0, 70]] == approx(expected, abs=2e-5)


def test_the_learning_rate_warms_up_and_ends_at_zero():
    rates = [deep_training._compute_learning_rate(fraction_done) for fraction_done in (0, 0.25, 0.9, 1)]
    assert np.divide(rates, deep_training.PEAK_LEARNING_RATE) == approx([0.05, 0.75, 0.1, 0])
