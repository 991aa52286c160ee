"""Train Dosset's network for one window length, and calibrate its thresholds on Brownian tracks."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
lazy from numpy.random import Generator

from diffmodes.bpnn.network import Network
from diffmodes.bpnn.training import train
from diffmodes.features.displacement import compute_normalised_msd
from diffmodes.features.runs import Runs
from diffmodes.segment.dosset import (
    EVENTS,
    OUTPUTS,
    RUN_LENGTHS,
    UNUSED_THRESHOLD,
    WINDOW,
    compute_frame_outputs,
    compute_sustained_level,
    pack_arrays,
)
from diffmodes.segment.errors import InputError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.sim.dosset import DossetRanges, simulate_dosset_paths, simulate_dosset_training_set
from diffmodes.sim.modes import Mode

# From Dosset's Methods.
HIDDEN_UNITS = 5
TRACKS_PER_MODE = 1000
TRAINING_FRACTION = 0.7
# From Dosset Fig 3.
CALIBRATION_TRACKS = 100
CALIBRATION_FRAMES = 1000
FALSE_POSITIVE_RATE = 0.05
# The paper does not give the number of input lags. This fraction of them, 20 of 30, fits its detection rates
# best: see the figures dosset-readings and dosset-lags.
LAG_FRACTION = 2 / 3

type Examples = tuple[np.ndarray, np.ndarray]  # inputs and targets


def examples(
    rng: Generator,
    window: int = WINDOW,
    per_mode: int = TRACKS_PER_MODE,
    ranges: DossetRanges | None = None,
    lag_count: int | None = None,
) -> tuple[Examples, Examples]:
    """Simulate Dosset's training and validation sets, which hold 70 % and 30 % of the tracks of each mode.

    Parameters
    ----------
    rng : source of randomness.
    window : track length in frames.
    per_mode : the number of tracks of each mode, in both sets together.
    ranges : of the simulated parameters; by default the paper's.
    lag_count : the number of inputs; by default all `window` - 1 lags.

    Returns
    -------
    training, validation : each a pair of (tracks, lag_count) inputs and (tracks, 3) one-hot targets.
    """
    tracks, modes = simulate_dosset_training_set(rng, window, per_mode, ranges)
    inputs = compute_normalised_msd(tracks, _resolve_lag_count(lag_count, window, default=window - 1))
    targets = np.eye(len(OUTPUTS))[modes]
    split = round(TRAINING_FRACTION * per_mode) * len(OUTPUTS)
    training = inputs[:split], targets[:split]
    validation = inputs[split:], targets[split:]
    return training, validation


def _resolve_lag_count(lag_count: int | None, window: int, default: int) -> int:
    """Return `lag_count` or its default, and refuse a value that `window` cannot provide."""
    if lag_count is None:
        return default
    if lag_count not in range(2, window):
        raise InputError(f"`lag_count` must be from 2 to {window - 1} for a window of {window}, not {lag_count}")
    return int(lag_count)


def simulate_brownian_levels(
    rng: Generator,
    network: Network,
    track_count: int = CALIBRATION_TRACKS,
    window: int = WINDOW,
    run_lengths: Sequence[int] = RUN_LENGTHS,
) -> np.ndarray:
    """Return the output levels that Brownian tracks sustain by chance; see `compute_sustained_level`.

    Parameters
    ----------
    rng : source of randomness.
    network : trained for `window`.
    track_count : the number of tracks, each of CALIBRATION_FRAMES frames.
    window : length in frames.
    run_lengths : in frames.

    Returns
    -------
    (EVENTS, run_lengths, frames) array, with the frames of all tracks end to end.
    """
    xy = simulate_dosset_paths(rng, Mode.NORMAL, track_count, CALIBRATION_FRAMES - 1).reshape(-1, 2)
    tracks = Runs(np.full(track_count, CALIBRATION_FRAMES))
    outputs = compute_frame_outputs(network, xy, tracks, window)
    levels = []
    for mode in EVENTS:
        levels.append([compute_sustained_level(outputs[:, mode], tracks, length) for length in run_lengths])
    return np.array(levels)


def calibrate_separate_thresholds(levels: np.ndarray, false_positive_rate: float = FALSE_POSITIVE_RATE) -> np.ndarray:
    """Return thresholds of which each one, applied alone, mislabels 5 % of Brownian frames (Dosset Fig 3).

    Parameters
    ----------
    levels : (modes, RUN_LENGTHS, frames) array from `simulate_brownian_levels`.
    false_positive_rate : the fraction of frames to mislabel.

    Returns
    -------
    (modes, RUN_LENGTHS) array.
    """
    return np.quantile(levels, 1 - false_positive_rate, axis=-1)


def calibrate_single_thresholds(levels: np.ndarray, false_positive_rate: float = FALSE_POSITIVE_RATE) -> np.ndarray:
    """Return one threshold per mode: that of Fig 3 for the first run length. The others are 1, which nothing passes.

    Parameters
    ----------
    levels : (modes, RUN_LENGTHS, frames) array from `simulate_brownian_levels`.
    false_positive_rate : the fraction of frames to mislabel as each mode.

    Returns
    -------
    (modes, RUN_LENGTHS) array.
    """
    thresholds = calibrate_separate_thresholds(levels, false_positive_rate)
    thresholds[:, 1:] = UNUSED_THRESHOLD
    return thresholds


def train_dosset(
    seed: int = 0,
    ranges: DossetRanges | None = None,
    window: int = WINDOW,
    per_mode: int = TRACKS_PER_MODE,
    calibration_tracks: int = CALIBRATION_TRACKS,
    progress: Progress = ignore_progress,
    lag_count: int | None = None,
    hidden_units: int = HIDDEN_UNITS,
    **options: Any,
) -> Model:
    """Train Dosset's network on simulated tracks, and calibrate one threshold for each mode.

    Parameters
    ----------
    seed : determines the tracks and the initial weights.
    ranges : of the simulated parameters; by default the paper's.
    window : length in frames.
    per_mode : the number of simulated tracks of each mode.
    calibration_tracks : the number of Brownian tracks that set the thresholds.
    progress : called as the work advances.
    lag_count : the number of MSD lags that the network reads; by default two thirds of `window` - 1.
    hidden_units : the size of the hidden layer.
    **options : passed to `diffmodes.bpnn.train`, such as `batch_size=1, rate=0.05` for the paper's updates.

    Returns
    -------
    Model.
    """
    rng = np.random.default_rng(seed)
    ranges = ranges or DossetRanges()
    lag_count = _resolve_lag_count(lag_count, window, default=round(LAG_FRACTION * (window - 1)))
    task = f"training dosset for {window} frames"

    progress(task, 0, 2)
    training, validation = examples(rng, window, per_mode, ranges, lag_count)
    network = Network(lag_count, hidden_units, len(OUTPUTS), seed=seed)
    history = train(network, *training, validation, seed=seed, **options)
    progress(task, 1, 2)
    levels = simulate_brownian_levels(rng, network, calibration_tracks, window)
    progress(task, 2, 2)

    about = {
        "seed": seed,
        "ranges": asdict(ranges),
        "window": window,
        "lag_count": lag_count,
        "validation_mse": min(history.validation),
    }
    return Model("dosset", about, pack_arrays(network, window, calibrate_single_thresholds(levels)))


# Two other readings of Fig 3, which apply the thresholds of all run lengths together. The figures compare them.


def calibrate_joint_thresholds(levels: np.ndarray, false_positive_rate: float = FALSE_POSITIVE_RATE) -> np.ndarray:
    """Return equally strict thresholds that, applied together, mislabel 5 % of Brownian frames.

    Equally strict means that each is the same quantile of its own levels.

    Parameters
    ----------
    levels : (..., frames) array from `simulate_brownian_levels`.
    false_positive_rate : the fraction of frames to mislabel.

    Returns
    -------
    (...) array.
    """
    sorted_levels = np.sort(levels, axis=-1)
    # A frame is mislabelled if any of its levels passes, so its highest rank decides.
    highest_ranks = np.zeros(levels.shape[-1], dtype=int)
    for index in np.ndindex(levels.shape[:-1]):
        ranks = np.searchsorted(sorted_levels[index], levels[index])
        highest_ranks = np.maximum(highest_ranks, ranks)
    threshold_rank = int(np.quantile(highest_ranks, 1 - false_positive_rate))
    return sorted_levels[..., threshold_rank]


def calibrate_per_mode_thresholds(levels: np.ndarray, false_positive_rate: float = FALSE_POSITIVE_RATE) -> np.ndarray:
    """Return thresholds that label 5 % of Brownian frames directed, and another 5 % confined.

    Parameters
    ----------
    levels : (modes, RUN_LENGTHS, frames) array from `simulate_brownian_levels`.
    false_positive_rate : the fraction of frames to mislabel as each mode.

    Returns
    -------
    (modes, RUN_LENGTHS) array.
    """
    return np.array([calibrate_joint_thresholds(mode_levels, false_positive_rate) for mode_levels in levels])
