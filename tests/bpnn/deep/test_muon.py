"""The optimiser, alone and in the data-parallel trainer."""

import numpy as np
import pytest
from pytest import approx
from worker_functions import compute_squared_distance

from diffmodes.bpnn.deep.data_parallel import DataParallelTrainer
from diffmodes.bpnn.deep.muon import apply_muon_step, clip_gradient, orthogonalise
from diffmodes.features.parallel import initialize_worker


def test_orthogonalise_keeps_the_singular_vectors(rng):
    matrix = rng.normal(size=(12, 5)) * [1, 2, 5, 10, 30]
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    singular_values = left.T @ orthogonalise(matrix) @ right.T
    assert singular_values - np.diag(np.diag(singular_values)) == approx(0, abs=1e-9)
    assert np.diag(singular_values) == approx(1, abs=0.35)


@pytest.mark.parametrize("shape", [(6, 4), (4,)], ids=["matrix", "bias"])
def test_muon_descends_to_the_minimum_of_a_quadratic(rng, shape):
    minimum = rng.normal(size=shape)
    weights = np.zeros(shape)
    velocity = np.zeros(shape)
    for learning_rate in np.linspace(0.3, 0, 300):
        apply_muon_step(weights, velocity, weights - minimum, learning_rate)
    assert weights == approx(minimum, abs=0.03)


def test_muon_keeps_moving_and_decays_the_weights_without_a_gradient():
    weights = np.ones((2, 2))
    apply_muon_step(weights, np.zeros((2, 2)), np.zeros((2, 2)), learning_rate=0.5)
    assert weights == approx(0.99)
    bias = np.zeros(2)
    velocity = np.array([2.0, -2.0])
    apply_muon_step(bias, velocity, np.zeros(2), learning_rate=0.5)
    assert bias == approx([-0.05, 0.05])
    assert velocity == approx([1.9, -1.9])


def test_two_processes_take_the_same_steps_as_one(rng):
    targets = list(rng.normal(size=(5, 4, 3)).astype(np.float32))
    expected = np.ones((4, 3), np.float32)
    velocity = np.zeros((4, 3), np.float32)
    with DataParallelTrainer({"w": expected}, {}, initialize_worker) as trainer:
        for _ in range(3):
            loss = trainer.update_weights(compute_squared_distance, targets, [1] * 5, learning_rate=0.1)
            assert loss == approx(np.sum((expected - targets) ** 2) / 2, rel=1e-4)
            apply_muon_step(expected, velocity, np.sum(expected - targets, axis=0), 0.1)
    assert trainer.weights["w"] == approx(expected, abs=1e-4)


def test_clipping_limits_the_norm_of_all_layers_together():
    gradient = {"weights": np.array([[3.0]]), "bias": np.array([-4.0])}
    clipped = clip_gradient(gradient, max_norm=1)
    assert [clipped["weights"].item(), clipped["bias"].item()] == approx([0.6, -0.8])
    assert clip_gradient(gradient, max_norm=6)["bias"].item() == -4
