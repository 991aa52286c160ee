"""The number of input lags, which Dosset leaves open: the error of the whole method on our own simulations.

None of the paper's results enter this figure.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.models import (
    CALIBRATIONS,
    DECLARED_CALIBRATION,
    MAX_WINDOW,
    MIN_WINDOW,
    ThresholdParameters,
    classify_recording,
    train_models,
)
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, DOSSET_COLOURS, MARKERS, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_mean_interval
from diffmodes.segment import dosset
from diffmodes.segment.errors import InputError
from diffmodes.sim.dosset import TEST_DIAMETERS, TEST_SPEEDS, DossetRanges

# The ranges of the diameter (µm) and the speed (µm/s), and the noise (µm).
SCENARIOS = {
    "strong events": (TEST_DIAMETERS, TEST_SPEEDS, 0.0),
    "strong events, noise": (TEST_DIAMETERS, TEST_SPEEDS, evaluation.PAPER_NOISE),
    "training ranges": (DossetRanges().diameter, DossetRanges().speed, 0.0),
    "training ranges, noise": (DossetRanges().diameter, DossetRanges().speed, evaluation.PAPER_NOISE),
}


@dataclass(frozen=True)
class Parameters:
    """What a run can vary."""

    lag_counts: tuple[int, ...] = declare_parameter(
        (5, 10, 15, 20, 25, 30), "input lags", quick=(10, 20, 30), tiny=(20, 30), minimum=2
    )
    window: int = declare_parameter(dosset.WINDOW, "window (frames)", minimum=MIN_WINDOW, maximum=MAX_WINDOW)
    calibration: str = declare_parameter(
        DECLARED_CALIBRATION, "how the thresholds are applied", choices=tuple(CALIBRATIONS)
    )
    track_count: int = evaluation.declare_track_count()

    def __post_init__(self) -> None:
        if max(self.lag_counts) >= self.window:
            raise InputError(f"parameter 'lag_counts' must be below the window of {self.window} frames")


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the frame error, the sensitivities and the validation MSE, with intervals over the trainings."""
    numbers = Numbers()
    recordings = {
        name: evaluation.simulate_fig_s2_tracks(context, parameters.track_count, *scenario, f"dosset-lags {name}")
        for name, scenario in SCENARIOS.items()
    }
    # Each of these lists gets one value per lag count and training.
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    for lag_count in parameters.lag_counts:
        variant = ThresholdParameters(parameters.window, lag_count, calibration=parameters.calibration)
        for model in train_models(context, variant):
            true_modes = []
            labels = []
            for name, recording in recordings.items():
                true_modes.append(recording.mode)
                labels.append(classify_recording(model, recording).mode)
                scores[f"error: {name}", "% of frames"].append(100 * np.mean(labels[-1] != recording.mode))
            is_correct = np.equal(labels, true_modes)
            scores["error: all", "% of frames"].append(100 * np.mean(~is_correct))
            for mode in dosset.OUTPUTS:
                sensitivity = is_correct[np.equal(true_modes, mode)].mean()
                scores[f"sensitivity: {mode.label}", "% of frames"].append(100 * sensitivity)
            scores["validation", "MSE"].append(model.about["validation_mse"])
    for (name, unit), values in scores.items():
        values_by_training = np.reshape(values, (len(parameters.lag_counts), -1)).T
        numbers.add_series(name, "lags", parameters.lag_counts, unit, compute_mean_interval(values_by_training))
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the frame error, its parts, and the error on single windows."""
    figure, (error_ax, sensitivity_ax, mse_ax) = create_panels(1, 3, 4.8, 4.4)
    numbers["error: all"].draw_error_bars(error_ax, color=BLACK)
    error_ax.set(title="a  Error on tracks that switch", ylabel="mislabelled frames (%)")
    for mode, marker in zip(dosset.OUTPUTS, MARKERS):
        series = numbers[f"sensitivity: {mode.label}"]
        series.draw_error_bars(sensitivity_ax, color=DOSSET_COLOURS[mode], marker=marker, label=mode.label)
    sensitivity_ax.set(title="b  Sensitivity on those tracks", ylabel="% of the mode's frames")
    sensitivity_ax.legend(loc="center left", bbox_to_anchor=(0, 0.68))
    numbers["validation"].draw_error_bars(mse_ax, color=BLACK)
    mse_ax.set(title="c  Error on windows of one mode", ylabel="cross-validation MSE")
    for ax in figure.axes:
        ax.set(xlabel="input lags", xticks=parameters.lag_counts)
    return figure


if __name__ == "__main__":
    run_as_program()
