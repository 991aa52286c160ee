"""Shape validation for `Network`. Without it, NumPy would broadcast a wrong shape to a wrong result."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def validate_layer_sizes(sizes: Sequence[int]) -> None:
    """Raise ValueError unless `sizes` describes a network."""
    are_positive_integers = all(isinstance(size, int | np.integer) and size > 0 for size in sizes)
    if len(sizes) < 2 or not are_positive_integers:
        raise ValueError(f"`sizes` must be two or more positive integers, as in Network(20, 5, 3), not {sizes}")


def validate_inputs(inputs: ArrayLike, input_count: int) -> np.ndarray:
    """Return `inputs` as floats, or raise ValueError if its last axis has the wrong length."""
    inputs = np.asarray(inputs, dtype=float)
    if inputs.shape[-1:] != (input_count,):
        raise ValueError(f"`inputs` must have shape (examples, {input_count}), not {inputs.shape}")
    return inputs


def validate_examples(
    inputs: ArrayLike, targets: ArrayLike, input_count: int, output_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `inputs` and `targets` with one row per example, or raise ValueError.

    Flat `targets` are the values of a single output, one example, or class indices, which are one-hot encoded.
    """
    inputs = validate_inputs(inputs, input_count)
    if inputs.ndim == 1:
        inputs = inputs[np.newaxis]
    if inputs.ndim > 2 or len(inputs) == 0:
        raise ValueError(f"`inputs` must have shape (examples, {input_count}) with examples > 0, not {inputs.shape}")

    targets = np.array(targets, dtype=float, ndmin=1, copy=None)
    expected_shape = (len(inputs), output_count)
    if targets.shape == expected_shape:
        return inputs, targets
    if targets.shape == (len(inputs) * output_count,) and 1 in expected_shape:
        return inputs, targets.reshape(expected_shape)  # a single column or a single row
    if targets.shape == (len(inputs),):
        return inputs, _encode_one_hot(targets, output_count)
    raise ValueError(f"`targets` must have shape {expected_shape} or ({len(inputs)},), not {targets.shape}")


def _encode_one_hot(class_indices: np.ndarray, output_count: int) -> np.ndarray:
    """Return rows that are 1 at each class index and 0 elsewhere."""
    one_hot = class_indices[:, np.newaxis] == np.arange(output_count)
    invalid_indices = class_indices[~one_hot.any(axis=1)]
    if invalid_indices.size:
        raise ValueError(
            f"`targets` of shape {class_indices.shape} must be class indices from 0 to {output_count - 1}, "
            f"not {invalid_indices[0]:g}; for other values use shape {one_hot.shape}"
        )
    return one_hot.astype(float)
