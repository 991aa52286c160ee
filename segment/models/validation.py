"""Validate a user's model before it is used: a readable file can still hold arrays that form no model."""

import numpy as np

from diffmodes.segment.dosset import EVENTS, OUTPUTS, RUN_LENGTHS
from diffmodes.segment.models.model_file import Model, load_shipped_model

MAX_WEIGHT = 1e4  # of a valid network; far above any trained value


def is_valid_deep_model(model: Model) -> bool:
    """Return whether a model has the layers of the shipped `deep` model, with moderate weights."""
    shipped = load_shipped_model(model.method)
    if _get_array_types(model) != _get_array_types(shipped):
        return False
    has_same_shapes = all(array.shape == shipped.arrays[name].shape for name, array in model.arrays.items())
    return has_same_shapes and all(np.abs(array).max() <= MAX_WEIGHT for array in model.arrays.values())


def is_valid_dosset_model(model: Model) -> bool:
    """Return whether a model's arrays form a three-layer network with its window and thresholds."""
    arrays = dict(model.arrays)
    window = arrays.pop("window", np.zeros(0))
    if window.dtype.kind != "i" or window.ndim != 0 or np.ndim(arrays.get("hidden_weights", 0)) != 2:
        return False
    lag_count, hidden_count = arrays["hidden_weights"].shape
    expected_shapes = {
        "hidden_weights": (lag_count, hidden_count),
        "output_weights": (hidden_count, len(OUTPUTS)),
        "hidden_biases": (hidden_count,),
        "output_biases": (len(OUTPUTS),),
        "thresholds": (len(EVENTS), len(RUN_LENGTHS)),
    }
    return (
        {name: array.shape for name, array in arrays.items()} == expected_shapes
        and all(array.dtype.kind == "f" and array.size > 0 for array in arrays.values())
        and all(np.abs(array).max() <= MAX_WEIGHT for array in arrays.values())
        and lag_count < int(window)
    )


def is_valid_forest_model(model: Model) -> bool:
    """Return whether a model's node table forms trees in which every traversal ends at a known mode."""
    shipped = load_shipped_model(model.method)
    if _get_array_types(model) != _get_array_types(shipped):
        return False
    arrays = model.arrays
    node_count = len(arrays["left"])
    if any(len(arrays[name]) != node_count for name in ("feature", "threshold", "label")):
        return False
    roots = arrays["roots"]
    has_valid_roots = len(roots) > 0 and roots.min() >= 0 and roots.max() < node_count
    has_known_values = all(np.isin(arrays[name], shipped.arrays[name]).all() for name in ("feature", "label"))

    # `left` is the offset from a node to its left child. If children follow their parent, there is no cycle.
    split_nodes = np.flatnonzero(arrays["feature"] >= 0)
    child_offset = arrays["left"][split_nodes]
    has_valid_children = np.all((child_offset > 0) & (child_offset < node_count - split_nodes - 1))
    return bool(has_valid_roots and has_known_values and has_valid_children)


def _get_array_types(model: Model) -> dict[str, tuple[str, int]]:
    """Return each array's dtype kind and number of dimensions."""
    return {name: (array.dtype.kind, array.ndim) for name, array in model.arrays.items()}
