import math
import re
from functools import partial

import literal
import numpy as np
import pytest
from pytest import approx

from diffmodes.bpnn import Network, search_hidden_sizes, sigmoid, train

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def test_sigmoid():
    assert sigmoid(np.array([-1e4, -2, 0, 1e4])) == approx([0, 1 / (1 + math.exp(2)), 0.5, 1])


def test_outputs_equal_the_nested_sums(rng):
    network, x = Network(4, 3, 2), rng.normal(size=4)
    network.biases = [rng.normal(size=3), rng.normal(size=2)]
    (inner, outer), (inner_bias, outer_bias) = network.weights, network.biases
    hidden = [1 / (1 + math.exp(-inner_bias[j] - sum(inner[i, j] * x[i] for i in range(4)))) for j in range(3)]
    outputs = [1 / (1 + math.exp(-outer_bias[k] - sum(outer[j, k] * hidden[j] for j in range(3)))) for k in range(2)]
    assert network.predict([x])[0] == approx(outputs)


def test_error_and_mse(rng):
    network, inputs, targets = Network(2, 4, 3), rng.normal(size=(5, 2)), rng.random((5, 3))
    outputs = network.predict(inputs)
    squares = [[(outputs[row, k] - targets[row, k]) ** 2 for k in range(3)] for row in range(5)]
    errors = [sum(row) / 2 for row in squares]
    assert network.error(inputs[2], targets[2]) == approx(errors[2])
    assert network.error(inputs, targets) == approx(sum(errors) / 5)
    assert network.mse(inputs, targets) == approx(sum(map(sum, squares)) / (5 * 3))


@pytest.mark.parametrize("sizes", [(6, 5, 3), (4, 3, 3, 2)])
def test_gradients_equal_finite_differences(rng, sizes):
    network, inputs, targets = Network(*sizes), rng.normal(size=(7, sizes[0])), rng.random((7, sizes[-1]))
    for array, gradient in zip(network.parameters, network.gradients(inputs, targets)):
        for index in np.ndindex(array.shape):
            slope = literal.finite_difference(lambda: network.error(inputs, targets), array, index)
            assert gradient[index] == approx(slope, abs=1e-8)


def test_an_update_adds_momentum():
    network, example, changes, gradients = Network(2, 2, 1), ([[1, 2]], [[1]]), [], []
    for _ in range(2):
        before = network.weights[0].copy()
        gradients.append(network.gradients(*example)[0])
        network.update(*example, rate=0.3, momentum=0.9)
        changes.append(network.weights[0] - before)
    assert changes[0] == approx(-0.3 * gradients[0])
    assert changes[1] == approx(-0.3 * gradients[1] + 0.9 * changes[0])


@pytest.mark.parametrize("batch_size", [1, 4])
def test_it_learns_xor(batch_size):
    network = Network(2, 4, 1)
    train(network, *XOR, batch_size=batch_size)
    assert network.predict(XOR[0])[:, 0] == approx(XOR[1], abs=0.1)


def test_early_stopping_keeps_the_best_weights(rng):
    noise = [(rng.normal(size=(30, 8)), rng.integers(2, size=(30, 1))) for _ in range(2)]
    network = Network(8, 10, 1)
    history = train(network, *noise[0], noise[1], patience=20)
    assert len(history.validation) == history.best_epoch + 21
    assert network.mse(*noise[1]) == approx(min(history.validation))
    assert history.training[-1] < history.training[history.best_epoch]


def test_the_search_finds_that_xor_needs_more_than_one_unit():
    examples = np.array(XOR[0]), np.array(XOR[1])[:, None]
    lowest = search_hidden_sizes([(1,), (4,)], examples, examples)
    assert lowest[(4,)] < 0.01 < 0.1 < lowest[(1,)]


def test_flat_targets_of_a_single_output_are_a_column():
    network = Network(2, 4, 1)
    train(network, *XOR, rate=2)
    residuals = network.predict(XOR[0])[:, 0] - XOR[1]
    assert network.mse(*XOR) == approx(np.mean(residuals**2))
    assert network.error(*XOR) == approx(0.5 * np.mean(residuals**2))


@pytest.mark.parametrize("class_indices", [[0, 1, 2], [2, 0, 1, 1]])
def test_flat_targets_of_several_outputs_are_class_indices(class_indices):
    inputs = np.eye(len(class_indices))
    network = Network(len(class_indices), 5, 3)
    assert network.mse(inputs, class_indices) == network.mse(inputs, np.eye(3)[class_indices])
    train(network, inputs, class_indices, (inputs, class_indices), epochs=300)
    assert network.predict(inputs).argmax(axis=1).tolist() == class_indices


def test_a_single_example_may_be_flat():
    network = Network(2, 4, 3)
    for flat, nested in zip(network.gradients([1, 2], [0, 1, 0]), network.gradients([[1, 2]], [[0, 1, 0]])):
        assert flat.tolist() == nested.tolist()


@pytest.mark.parametrize(
    ("input_shape", "targets", "message"),
    [
        ((4, 2), np.zeros((4, 1)), "`targets` must have shape (4, 3) or (4,), not (4, 1)"),
        ((4, 2), np.zeros((3, 4)), "not (3, 4)"),
        ((4, 2), np.zeros(3), "not (3,)"),
        ((4, 2), np.zeros(12), "not (12,)"),
        ((4, 2), [0, 1, 2, 3], "class indices from 0 to 2, not 3"),
        ((4, 2), [0, 0.5, 1, 1], "not 0.5"),
        ((2, 4), np.zeros((2, 3)), "`inputs` must have shape (examples, 2), not (2, 4)"),
        ((0, 2), np.zeros((0, 3)), "not (0, 2)"),
        ((4, 1, 2), np.zeros((4, 3)), "not (4, 1, 2)"),
    ],
)
def test_wrong_shapes_are_refused(input_shape, targets, message):
    network = Network(2, 4, 3)
    for function in (network.mse, network.error, network.gradients, partial(train, network)):
        with pytest.raises(ValueError, match=re.escape(message)):
            function(np.zeros(input_shape), targets)


def test_nan_and_invalid_sizes_are_refused():
    with pytest.raises(ValueError, match="`inputs` must be finite, but row 1"):
        train(Network(1, 1), [[0], [np.nan]], [0, 1])
    with pytest.raises(ValueError, match="`batch_size`"):
        train(Network(1, 1), [[0]], [0], batch_size=0)
    with pytest.raises(ValueError, match="`sizes`"):
        Network([2, 4, 1])
