"""Dosset's method (Fig 1b): a small network classifies each window's MSD, and thresholds reject chance runs.

window -> normalised MSD -> network -> outputs scaled to sum to 1 -> mean per frame -> thresholds -> mode
"""

from collections.abc import Sequence

import numpy as np

from diffmodes.bpnn.network import Network
from diffmodes.features.displacement import compute_normalised_msd
from diffmodes.features.runs import Runs
from diffmodes.segment.labels import Labels, restrict_modes
from diffmodes.segment.models.model_file import MAX_WEIGHT, Model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.segment.windows import average_covering_windows, find_window_starts, label_stretches, map_windows
from diffmodes.sim.dosset import DOSSET_WINDOW
from diffmodes.sim.modes import MOTION_MODES, Mode

WINDOW = DOSSET_WINDOW
OUTPUTS = (Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED)  # a mode's value is also the index of its output
EVENTS = (Mode.DIRECTED, Mode.CONFINED)  # the modes that must pass a threshold; all other frames are normal
RUN_LENGTHS = range(5, 46, 5)  # frames (Dosset Fig 3)
PARAMETER_NAMES = ("hidden_weights", "output_weights", "hidden_biases", "output_biases")  # as `Network.parameters`


def get_window(model: Model) -> int:
    """Return the window length that a model was trained for.

    Parameters
    ----------
    model : a Dosset model.

    Returns
    -------
    int, in frames.
    """
    if "window" in model.arrays:
        return int(model.arrays["window"])
    return len(model.arrays["hidden_weights"]) + 1  # a model without that array reads every lag of its window


def is_valid_model(model: Model) -> bool:
    """Return whether a model's arrays form a three-layer network with its window and thresholds.

    Parameters
    ----------
    model : a model that was read from a user's file.

    Returns
    -------
    bool.
    """
    arrays = dict(model.arrays)
    window = arrays.pop("window", None)
    if window is not None and (window.dtype.kind != "i" or window.ndim != 0):
        return False
    if np.ndim(arrays.get("hidden_weights", 0)) != 2:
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
        and lag_count < get_window(model)
    )


def pack_arrays(network: Network, window: int, thresholds: np.ndarray) -> dict[str, np.ndarray]:
    """Return the arrays of a Dosset model.

    Parameters
    ----------
    network : with one hidden layer.
    window : the length that it was trained for, in frames.
    thresholds : (EVENTS, RUN_LENGTHS) array.

    Returns
    -------
    dict from name to array, as `Model.arrays` holds it.
    """
    arrays = dict(zip(PARAMETER_NAMES, network.parameters))
    return arrays | {"window": np.array(window, dtype=np.int64), "thresholds": thresholds}


def load_network(model: Model) -> Network:
    """Return the three-layer network that a model stores.

    Parameters
    ----------
    model : a Dosset model.

    Returns
    -------
    Network, with one input per lag and one output for each of OUTPUTS. Its arrays are copies.
    """
    network = Network(*model.arrays["hidden_weights"].shape, len(OUTPUTS))
    for parameter, name in zip(network.parameters, PARAMETER_NAMES):
        parameter[...] = model.arrays[name]
    return network


def normalise_outputs(outputs: np.ndarray) -> np.ndarray:
    """Divide the three outputs by their sum.

    The paper calls them "normalized" probabilities without giving a formula; independent sigmoids do not sum to 1.

    Parameters
    ----------
    outputs : (..., 3) array from `Network.predict`.

    Returns
    -------
    (..., 3) array whose rows sum to 1.
    """
    outputs = outputs + 1e-12  # all three sigmoids can underflow to 0
    return outputs / outputs.sum(axis=-1, keepdims=True)


def compute_frame_outputs(network: Network, xy: np.ndarray, stretches: Runs, window: int) -> np.ndarray:
    """Return each frame's normalised outputs, averaged over all windows that contain it (Dosset Fig 1b).

    Parameters
    ----------
    network : trained for `window`.
    xy : (frames, 2) array without gaps, in any length unit.
    stretches : the number of frames of each stretch, at least `window`.
    window : length in frames.

    Returns
    -------
    (frames, 3) array, in the order of OUTPUTS.
    """

    def predict_windows(windows: np.ndarray) -> np.ndarray:
        return network.predict(compute_normalised_msd(windows, network.input_count))

    starts = find_window_starts(stretches, window)
    window_outputs = normalise_outputs(map_windows(predict_windows, xy, starts, window))
    return average_covering_windows(window_outputs, starts, starts + window, len(xy))


def compute_sustained_level(output: np.ndarray, stretches: Runs, run_length: int) -> np.ndarray:
    """Return, for each frame, the highest level that `output` holds over a run of frames that contains it.

    A frame lies in a run of `run_length` frames above a threshold exactly when this level is above it.

    Parameters
    ----------
    output : (frames,) array, in [0, 1].
    stretches : the number of frames of each stretch. No run crosses into another stretch.
    run_length : in frames.

    Returns
    -------
    (frames,) array; -1 in a stretch shorter than `run_length`.
    """
    starts = find_window_starts(stretches, run_length)
    run_minima = np.full(len(output) + run_length - 1, -1.0)  # indexed by the last frame of the run
    run_minima[starts + run_length - 1] = _reduce_rolling(np.minimum, output, run_length)[starts]
    return _reduce_rolling(np.maximum, run_minima, run_length)


def _reduce_rolling(reduction: np.ufunc, values: np.ndarray, length: int) -> np.ndarray:
    """Return the minimum or maximum of every `length` successive values, in log2(length) passes."""
    width = 1  # each entry of `values` covers this many of the original ones
    while width < length:
        shift = min(width, length - width)
        values = reduction(values[:-shift], values[shift:])
        width += shift
    return values


def apply_thresholds(
    outputs: np.ndarray, stretches: Runs, thresholds: np.ndarray, allowed: Sequence[int] = OUTPUTS
) -> Labels:
    """Label a frame directed or confined if that output stays above the threshold of any run length.

    Where both modes pass, the one with the higher output is chosen. Where neither does, the frame is normal.

    Parameters
    ----------
    outputs : (frames, 3) array from `compute_frame_outputs`.
    stretches : the number of frames of each stretch.
    thresholds : (EVENTS, RUN_LENGTHS) array.
    allowed : the modes to choose from. Without Mode.NORMAL, the most probable one is chosen.

    Returns
    -------
    Labels, with one row per frame.
    """
    probabilities = np.zeros((len(outputs), len(MOTION_MODES)))
    probabilities[:, OUTPUTS] = outputs
    probabilities = restrict_modes(probabilities, allowed)
    if Mode.NORMAL not in allowed:
        return Labels.of(probabilities.argmax(axis=1), probabilities)

    passes = np.zeros(outputs.shape, dtype=bool)
    for mode, mode_thresholds in zip(EVENTS, thresholds):
        if mode not in allowed:
            continue
        for run_length, threshold in zip(RUN_LENGTHS, mode_thresholds):
            passes[:, mode] |= compute_sustained_level(outputs[:, mode], stretches, run_length) > threshold
    best_event = np.where(passes, outputs, 0).argmax(axis=1)
    modes = np.where(passes.any(axis=1), best_event, Mode.NORMAL)
    return Labels.of(modes, probabilities)


def classify_positions(
    frame: np.ndarray,
    xyz: np.ndarray,
    tracks: Runs,
    model: Model,
    allowed: Sequence[int] = OUTPUTS,
    progress: Progress = ignore_progress,
) -> Labels:
    """Label every position by Dosset's method. Stretches shorter than the model's window stay undetermined.

    Parameters
    ----------
    frame : (positions,) integer array, increasing within each track.
    xyz : (positions, 2 or 3) array, in any length unit. Only x and y are used.
    tracks : the number of positions of each track.
    model : a Dosset model.
    allowed : the modes to choose from.
    progress : called as the work advances.

    Returns
    -------
    Labels, with one row per position.
    """
    network = load_network(model)
    window = get_window(model)

    def classify_stretches(xy: np.ndarray, stretches: Runs) -> Labels:
        outputs = compute_frame_outputs(network, xy, stretches, window)
        return apply_thresholds(outputs, stretches, model.arrays["thresholds"], allowed)

    return label_stretches(frame, xyz, tracks, window, classify_stretches, progress)
