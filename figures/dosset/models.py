"""The models behind Dosset's figures: `train_dosset`, with parameters that a run can vary.

The defaults are our declared reading of the paper: 20 input lags, and one threshold per mode.
"""

from dataclasses import dataclass, replace

import numpy as np

from diffmodes.bpnn.training import MOMENTUM
from diffmodes.features.displacement import compute_normalised_msd
from diffmodes.features.runs import Runs
from diffmodes.figures.context import Context, cache_per_run
from diffmodes.figures.parameters import declare_parameter
from diffmodes.segment import dosset, dosset_training
from diffmodes.segment.labels import Labels
from diffmodes.segment.models.model_file import Model
from diffmodes.sim.recording import Recording

LAG_COUNT = round(dosset_training.LAG_FRACTION * (dosset.WINDOW - 1))
MIN_WINDOW = 6
MAX_WINDOW = 100  # frames; the shortest simulated tracks are this long
# How the thresholds of Fig 3 are applied: only that of the shortest run, or all nine together. In that case the 5 % of
# false positives hold for each threshold, for each mode's nine, or for all 18.
CALIBRATIONS = {
    "single": dosset_training.calibrate_single_thresholds,
    "separate": dosset_training.calibrate_separate_thresholds,
    "per-mode": dosset_training.calibrate_per_mode_thresholds,
    "joint": dosset_training.calibrate_joint_thresholds,
}
DECLARED_CALIBRATION = "single"


@dataclass(frozen=True)
class NetworkParameters:
    """The parameters of every figure that trains one network. A script's `Parameters` inherits them."""

    window: int = declare_parameter(dosset.WINDOW, "window (frames)", minimum=MIN_WINDOW, maximum=MAX_WINDOW)
    lag_count: int = declare_parameter(LAG_COUNT, "input lags, up to window - 1; the paper gives none", minimum=2)
    hidden_units: int = declare_parameter(dosset_training.HIDDEN_UNITS, "hidden units", minimum=1, maximum=1000)
    batch_size: int = declare_parameter(32, "examples per update; the paper uses 1", minimum=1)
    rate: float = declare_parameter(0.5, "learning rate; about 0.05 suits a batch_size of 1", maximum=100)
    momentum: float = declare_parameter(MOMENTUM, "momentum", maximum=1)


@dataclass(frozen=True)
class ThresholdParameters(NetworkParameters):
    """The parameters of every figure that also applies thresholds."""

    calibration: str = declare_parameter(
        DECLARED_CALIBRATION, "how the thresholds of Fig 3 are applied", choices=tuple(CALIBRATIONS)
    )


def train_model(context: Context, parameters: NetworkParameters, seed: int | None = None) -> Model:
    """Return the model for `parameters`, by default with the first training seed. It is trained once per run."""
    seed = context.training_seeds[0] if seed is None else seed
    lag_count = min(parameters.lag_count, parameters.window - 1)
    # Without the script's own fields, so that all figures find the same cache entry.
    network_parameters = NetworkParameters(
        parameters.window,
        lag_count,
        parameters.hidden_units,
        parameters.batch_size,
        parameters.rate,
        parameters.momentum,
    )
    model = _run_training(context, network_parameters, seed)
    if not isinstance(parameters, ThresholdParameters) or parameters.calibration == DECLARED_CALIBRATION:
        return model
    thresholds = _run_calibrations(context, network_parameters, seed)[parameters.calibration]
    return replace(model, arrays=model.arrays | {"thresholds": thresholds})


def train_models(context: Context, parameters: NetworkParameters) -> list[Model]:
    """Return `train_model`'s result for each of `context.training_seeds`."""
    return [train_model(context, parameters, seed) for seed in context.training_seeds]


def classify_windows(model: Model, windows: np.ndarray) -> np.ndarray:
    """Return the mode with the highest output, without thresholds: (..., window, 2) -> (...)."""
    network = dosset.load_network(model)
    return network.predict(compute_normalised_msd(windows, network.input_count)).argmax(axis=-1)


def classify_recording(model: Model, recording: Recording) -> Labels:
    """Label simulated tracks by Dosset's method."""
    return dosset.classify_positions(recording.frame, recording.xyz, Runs.from_equal_values(recording.track), model)


def _get_calibration_track_count(context: Context) -> int:
    """Return the number of Brownian tracks that set the thresholds in a run of this size."""
    return context.select_by_size(dosset_training.CALIBRATION_TRACKS, dosset_training.CALIBRATION_TRACKS, 3)


@cache_per_run
def _run_training(context: Context, parameters: NetworkParameters, seed: int) -> Model:
    """Call `train_dosset`, with fewer epochs or tracks unless the run has full size."""
    return dosset_training.train_dosset(
        seed,
        per_mode=context.select_by_size(dosset_training.TRACKS_PER_MODE, dosset_training.TRACKS_PER_MODE, 15),
        calibration_tracks=_get_calibration_track_count(context),
        epochs=context.select_by_size(2000, 200, 30),
        **vars(parameters),
    )


@cache_per_run
def _run_calibrations(context: Context, parameters: NetworkParameters, seed: int) -> dict[str, np.ndarray]:
    """Return the thresholds of each of CALIBRATIONS for one trained network."""
    network = dosset.load_network(_run_training(context, parameters, seed))
    rng = context.create_rng(f"dosset calibration {seed}")
    levels = dosset_training.simulate_brownian_levels(
        rng, network, _get_calibration_track_count(context), parameters.window
    )
    return {name: calibrate(levels) for name, calibrate in CALIBRATIONS.items()}
