"""Dosset's method (Fig 1b): a small network classifies each window's MSD, and thresholds reject chance runs.

window -> normalised MSD -> network -> outputs scaled to sum to 1 -> mean per frame -> thresholds -> mode
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diffmodes.bpnn.network import Network
from diffmodes.features.displacement import compute_normalised_msd
from diffmodes.features.runs import Runs
from diffmodes.segment.labels import Labels, restrict_modes
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.segment.windows import average_covering_windows, find_window_starts, label_stretches, map_windows
from diffmodes.sim.dosset import DOSSET_WINDOW
from diffmodes.sim.modes import MOTION_MODES, Mode

WINDOW = DOSSET_WINDOW
OUTPUTS = (Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED)  # a mode's value is also the index of its output
EVENTS = (Mode.DIRECTED, Mode.CONFINED)  # the modes that must pass a threshold; all other frames are normal
RUN_LENGTHS = range(5, 46, 5)  # frames (Dosset Fig 3)
UNUSED_THRESHOLD = 1.0  # no output exceeds it, so it switches a run length off
PARAMETER_NAMES = ("hidden_weights", "output_weights", "hidden_biases", "output_biases")  # as `Network.parameters`


def get_window(model: Model) -> int:
    """Return the window length that a model was trained for, in frames."""
    return int(model.arrays["window"])


def pack_arrays(network: Network, window: int, thresholds: np.ndarray) -> dict[str, np.ndarray]:
    """Return the `Model.arrays` of a network with one hidden layer, and its (EVENTS, RUN_LENGTHS) thresholds."""
    arrays = dict(zip(PARAMETER_NAMES, network.parameters))
    return arrays | {"window": np.array(window, dtype=np.int64), "thresholds": thresholds}


def load_network(model: Model) -> Network:
    """Return the three-layer network that a model stores."""
    network = Network(*model.arrays["hidden_weights"].shape, len(OUTPUTS))
    for parameter, name in zip(network.parameters, PARAMETER_NAMES):
        parameter[...] = model.arrays[name]
    return network


def normalise_outputs(outputs: np.ndarray) -> np.ndarray:
    """Divide the (..., 3) outputs by their sum. The paper calls them "normalized", without giving a formula."""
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
    The level is -1 in a stretch shorter than `run_length`.
    """
    padded = np.pad(output, (0, run_length - 1))
    run_minima = sliding_window_view(padded, len(output)).min(axis=0)  # of the run that starts at each frame
    run_minima[stretches.index_in_run + run_length > stretches.repeat(stretches.lengths)] = -1  # it leaves the stretch
    padded = np.pad(run_minima, (run_length - 1, 0), constant_values=-1)
    return sliding_window_view(padded, len(output)).max(axis=0)


def apply_thresholds(
    outputs: np.ndarray, stretches: Runs, thresholds: np.ndarray, allowed: Sequence[int] = OUTPUTS
) -> Labels:
    """Label a frame directed or confined if that output stays above a threshold for its run length (Dosset Fig 3).

    `thresholds` has the shape (EVENTS, RUN_LENGTHS). Where both modes pass, the higher output is chosen, and where
    neither does, the frame is normal. If Mode.NORMAL is not `allowed`, the most probable mode is chosen.
    """
    probabilities = np.zeros((len(outputs), len(MOTION_MODES)))
    probabilities[:, OUTPUTS] = outputs
    probabilities = restrict_modes(probabilities, allowed)
    if Mode.NORMAL not in allowed:
        return Labels.of(probabilities.argmax(axis=1), probabilities)

    passes = np.zeros(outputs.shape, dtype=bool)
    for mode, mode_thresholds in zip(EVENTS, thresholds):
        for run_length, threshold in zip(RUN_LENGTHS, mode_thresholds):
            if mode in allowed and threshold < UNUSED_THRESHOLD:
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
    """Label every position by Dosset's method. Stretches shorter than the model's window stay undetermined."""
    network = load_network(model)
    window = get_window(model)

    def classify_stretches(xy: np.ndarray, stretches: Runs) -> Labels:
        outputs = compute_frame_outputs(network, xy, stretches, window)
        return apply_thresholds(outputs, stretches, model.arrays["thresholds"], allowed)

    return label_stretches(frame, xyz, tracks, window, classify_stretches, progress)
