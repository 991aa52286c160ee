"""Wagner's method: a random forest classifies each window by nine features, and the windows vote."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.features.wagner import FEATURE_NAMES, wagner_features
from diffmodes.forest.random_forest import RandomForest
from diffmodes.forest.trees import LEAF, Trees
from diffmodes.segment.labels import Labels, restrict_modes
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.segment.windows import average_covering_windows, find_window_starts, label_stretches, map_windows
from diffmodes.sim.modes import MODES, Mode

WINDOW = 60  # frames: the default of the authors' plugin
MIN_POSITIONS = 30  # in a window, after resampling (Wagner, "Classification and segmentation")
RATE_WINDOW = 120  # frames: the window at which resampling rates are compared
OUTPUTS = (Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED, Mode.ANOMALOUS)  # the forest's classes
VOTE_DECIMALS = 9  # votes are rounded, so that the floating-point error of a running sum decides no tie


def pack_forest(forest: RandomForest) -> dict[str, np.ndarray]:
    """Return a fitted forest as the arrays of a model file.

    To keep the file small, `left` is stored as the offset from the parent, and thresholds in single precision.
    """
    trees = forest.trees_
    child_offsets = np.where(trees.feature == LEAF, 0, trees.left - np.arange(len(trees.left)))
    return {
        "roots": trees.roots,
        "feature": trees.feature.astype(np.int8),
        "threshold": trees.threshold.astype(np.float32),
        "left": child_offsets.astype(np.int32),
        "label": trees.label.astype(np.int8),
    }


def load_forest(model: Model) -> RandomForest:
    """Return the forest whose arrays `pack_forest` stored in `model`."""
    arrays = model.arrays
    left = arrays["left"] + np.arange(len(arrays["left"]))
    trees = Trees(arrays["roots"], arrays["feature"], arrays["threshold"], left, arrays["label"])
    return RandomForest.from_trees(trees, OUTPUTS, len(FEATURE_NAMES))


def get_max_rate(window: int) -> int:
    """Return the highest resampling rate that leaves MIN_POSITIONS in a window of `window` frames; at least 1."""
    return max(1, window // MIN_POSITIONS)


def classify_windows(forest: RandomForest, windows: np.ndarray, rate: int) -> np.ndarray:
    """Return the fraction of the trees that vote for each mode: (windows, frames, 2) -> (windows, MODES).

    Every `rate`-th position is used, or as few as `get_max_rate` allows.
    """
    resampled = windows[:, :: min(rate, get_max_rate(windows.shape[1]))]
    probabilities = np.zeros((len(windows), len(MODES)))
    probabilities[:, OUTPUTS] = forest.predict_proba(wagner_features(resampled))
    # Without any motion the features are undefined. Such a window is the limit of tight confinement.
    is_motionless = (resampled == resampled[:, :1]).all(axis=(1, 2))
    probabilities[is_motionless] = 0
    probabilities[is_motionless, Mode.CONFINED] = 1
    return probabilities


def count_window_votes(
    forest: RandomForest,
    xy: np.ndarray,
    stretches: Runs,
    window: int,
    rate: int,
    allowed: Sequence[int],
    worker_count: int,
) -> Labels:
    """Let each window give all its positions one vote for its mode, weighted by the forest's confidence.

    A stretch shorter than `window` is a single window. A position's confidence is the mean weight of its votes.
    """
    classify = partial(classify_windows, forest, rate=rate)
    starts = [find_window_starts(stretches, window)]
    stops = [starts[0] + window]
    window_probabilities = [map_windows(classify, xy, starts[0], window, worker_count)] if len(starts[0]) > 0 else []
    short_stretches, short_rows = stretches.select(stretches.lengths < window)
    for indices, whole_stretches in short_stretches.group_by_length(xy[short_rows]):
        first_rows = short_rows[short_stretches.starts[indices]]
        starts.append(first_rows)
        stops.append(first_rows + whole_stretches.shape[1])
        window_probabilities.append(classify(whole_stretches))

    probabilities = restrict_modes(np.concatenate(window_probabilities), allowed)
    is_winner = np.arange(len(MODES)) == probabilities.argmax(axis=1, keepdims=True)
    weighted_votes = np.where(is_winner, probabilities, 0)
    votes = average_covering_windows(weighted_votes, np.concatenate(starts), np.concatenate(stops), len(xy))
    votes = votes.round(VOTE_DECIMALS)
    confidence = votes.sum(axis=1)
    return Labels(votes.argmax(axis=1), votes / confidence[:, None], confidence)


def classify_positions(
    frame: np.ndarray,
    xyz: np.ndarray,
    tracks: Runs,
    forest: RandomForest,
    window: int = WINDOW,
    rate: int = 1,
    allowed: Sequence[int] = OUTPUTS,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
) -> Labels:
    """Label every position. A track with fewer than min(`window`, 30) positions stays undetermined."""
    classify = partial(count_window_votes, forest, window=window, rate=rate, allowed=allowed, worker_count=worker_count)
    return label_stretches(frame, xyz, tracks, min(window, MIN_POSITIONS), classify, progress)


def compute_histogram_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return ΔH = Σ_k |H_i(c_k) / ΣH_i - H_j(c_k) / ΣH_j| (Wagner Eq 24)."""
    return float(np.abs(first / first.sum() - second / second.sum()).sum())


def compute_rate_distances(
    frame: np.ndarray,
    xyz: np.ndarray,
    tracks: Runs,
    forest: RandomForest,
    max_rate: int = 3,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
) -> list[float]:
    """Return ΔH between the resampling rates 1 and 2, 2 and 3, and so on, at a window of 120.

    Resampling raises the SNR. Once noise no longer changes the classes, one rate agrees with the next.
    The list is empty if no track fills the window.
    """
    histograms = []
    for rate in range(1, min(max_rate + 1, get_max_rate(RATE_WINDOW)) + 1):
        classify = partial(
            count_window_votes, forest, window=RATE_WINDOW, rate=rate, allowed=OUTPUTS, worker_count=worker_count
        )
        modes = label_stretches(frame, xyz, tracks, RATE_WINDOW, classify, progress).mode
        histograms.append(np.bincount(modes, minlength=len(Mode))[list(OUTPUTS)])
    return [compute_histogram_distance(first, second) for first, second in pairwise(histograms) if first.any()]
