"""Convert the arrays of older model files into current ones that give the same results."""

import numpy as np

type Arrays = dict[str, np.ndarray]

RENAMED_IN_FORMAT_2 = {"ask": "embedding", "think": "hidden", "tell": "output"}
ADDED_IN_FORMAT_2 = {"summary", "bins", "population"}


def migrate_deep_arrays(arrays: Arrays, current_arrays: Arrays) -> Arrays:
    """Rename the layers of format 1, and add zeros in the shapes of `current_arrays` for those that it lacks."""
    weights = {}
    for name, array in current_arrays.items():
        if ADDED_IN_FORMAT_2.intersection(name.split(".")):
            weights[name] = np.zeros_like(array)
    for name, array in arrays.items():
        new_name = ".".join(RENAMED_IN_FORMAT_2.get(part, part) for part in name.split("."))
        weights[new_name] = array
    return weights


def migrate_dosset_arrays(arrays: Arrays) -> Arrays:
    """Add the `window` that format 1 lacks: its networks read every lag of their window."""
    if "window" in arrays or np.ndim(arrays.get("hidden_weights", 0)) != 2:
        return arrays
    return arrays | {"window": np.array(len(arrays["hidden_weights"]) + 1)}
