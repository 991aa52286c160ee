"""Segmentation by support vector machines (SVM): our reimplementation of Dosset's ref. 18.

Helmuth et al., Journal of Structural Biology 159(3):347–358 (2007), train support vector classifiers on labelled
tracks to find motion patterns from the shape of short subtracks.

Our choices: one window length; the seven features of `compute_features`, standardised; one machine per mode against
the rest, with a Gaussian kernel, a fixed width and a fixed penalty; and each frame takes the decision of the window
centred on it, with no smoothing afterwards.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from diffmodes.features.wagner import FEATURE_NAMES, wagner_features
from diffmodes.sim.modes import Mode

DETECTED_MODES = (Mode.CONFINED, Mode.DIRECTED)
SHARED_FEATURES = ("efficiency", "asymmetry", "kurtosis")  # Wagner's forest uses these too
PENALTY = 1.0  # C, the cost of a margin violation
MAX_EPOCHS = 200
TOLERANCE = 1e-3  # on the largest change of a coefficient in one epoch


@dataclass(frozen=True)
class SvmClassifier:
    """One trained machine for each of DETECTED_MODES.

    Attributes
    ----------
    window : length in frames.
    feature_means, feature_deviations : (7,) arrays that standardise the features.
    support_vectors : (vectors, 7) array of standardised features.
    coefficients : (vectors, DETECTED_MODES) array of α_i y_i.
    """

    window: int
    feature_means: np.ndarray
    feature_deviations: np.ndarray
    support_vectors: np.ndarray
    coefficients: np.ndarray


def compute_features(windows: np.ndarray) -> np.ndarray:
    """Return net displacement, straightness, bending, skewness, efficiency, asymmetry and kurtosis.

    Straightness and bending are the mean cosine and sine of the turning angles. Skewness is that of the
    positions along their principal axis, without its sign, which is arbitrary.
    `windows` has the shape (windows, N, 2), and the length unit of the training set.
    """
    net_displacement = np.linalg.norm(windows[:, -1] - windows[:, 0], axis=1)
    steps = np.diff(windows, axis=1)
    turning_angles = np.diff(np.arctan2(steps[..., 1], steps[..., 0]), axis=1)
    straightness = np.cos(turning_angles).mean(axis=1)
    bending = np.sin(turning_angles).mean(axis=1)

    centred = windows - windows.mean(axis=1, keepdims=True)
    principal_axes = np.linalg.eigh(centred.mT @ centred).eigenvectors[..., -1]
    projections = np.matvec(centred, principal_axes)
    squares = projections**2
    skewness = np.abs(np.mean(squares * projections, axis=1)) / squares.mean(axis=1) ** 1.5

    shared_columns = [FEATURE_NAMES.index(name) for name in SHARED_FEATURES]
    shared = wagner_features(windows)[:, shared_columns]
    return np.column_stack([net_displacement, straightness, bending, skewness, shared])


def compute_kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return exp(-|a - b|² / features) + 1 for every pair of rows. The constant gives the machine its bias."""
    squared_distances = np.sum(first**2, axis=1, keepdims=True) + np.sum(second**2, axis=1) - 2 * first @ second.T
    return np.exp(-squared_distances / first.shape[1]) + 1


def solve_dual(rng: Generator, kernel: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Maximise Σ α_i - ½ Σ α_i α_j y_i y_j K_ij over 0 <= α_i <= PENALTY, one α_i at a time.

    Returns α_i y_i, where `signs` are the y_i. The decision value of x is Σ α_i y_i K(x, x_i).
    """
    alphas = np.zeros(len(signs))
    decision_values = np.zeros(len(signs))
    for _ in range(MAX_EPOCHS):
        previous_alphas = alphas.copy()
        for index in rng.permutation(len(signs)):
            gradient = 1 - signs[index] * decision_values[index]
            alpha = min(max(alphas[index] + gradient / kernel[index, index], 0), PENALTY)
            if alpha != alphas[index]:
                decision_values += (alpha - alphas[index]) * signs[index] * kernel[index]
                alphas[index] = alpha
        if np.abs(alphas - previous_alphas).max() < TOLERANCE:
            break
    return alphas * signs


def train_svm(rng: Generator, tracks: np.ndarray, modes: np.ndarray, window: int, example_count: int) -> SvmClassifier:
    """Train on windows drawn at random from labelled tracks, each with the mode of its central frame.

    Memory grows with the square of `example_count`.
    """
    windows = sliding_window_view(tracks, window, axis=1).swapaxes(-2, -1)
    track_indices = rng.integers(len(tracks), size=example_count)
    starts = rng.integers(windows.shape[1], size=example_count)
    features = compute_features(windows[track_indices, starts])
    central_modes = modes[track_indices, starts + window // 2]

    means = features.mean(axis=0)
    deviations = features.std(axis=0)
    standardised = (features - means) / deviations
    kernel = compute_kernel(standardised, standardised)
    solutions = [solve_dual(rng, kernel, np.where(central_modes == mode, 1.0, -1.0)) for mode in DETECTED_MODES]
    coefficients = np.column_stack(solutions)
    is_support_vector = coefficients.any(axis=1)
    return SvmClassifier(window, means, deviations, standardised[is_support_vector], coefficients[is_support_vector])


def classify_by_svm(tracks: np.ndarray, classifier: SvmClassifier) -> np.ndarray:
    """Give each frame the mode with the highest positive decision value, or else normal."""
    window = classifier.window
    labels = []
    for track in tracks:
        features = compute_features(sliding_window_view(track, window, axis=0).swapaxes(-2, -1))
        standardised = (features - classifier.feature_means) / classifier.feature_deviations
        decision_values = compute_kernel(standardised, classifier.support_vectors) @ classifier.coefficients
        best_modes = np.take(DETECTED_MODES, decision_values.argmax(axis=1))
        window_labels = np.where(decision_values.max(axis=1) > 0, best_modes, Mode.NORMAL)
        labels.append(np.pad(window_labels, (window // 2, (window - 1) // 2), mode="edge"))
    return np.array(labels)
