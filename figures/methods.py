"""The shipped models of all three methods on tracks from our own simulator: errors, calibration, and one track."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator

from diffmodes.features.runs import Runs
from diffmodes.figures.context import Context
from diffmodes.figures.dosset.other_methods import classify_with_shipped_model
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, BLUE, GREY, MARKERS, ORANGE
from diffmodes.figures.plots.table_plots import draw_grouped_bars
from diffmodes.figures.plots.track_plots import draw_mode_bar, draw_mode_legend
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_normal_interval, compute_percent_interval
from diffmodes.segment import dosset
from diffmodes.segment.labels import Labels
from diffmodes.sim.camera import Camera, simulate
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording
from diffmodes.sim.switching import random_plan

METHOD_COLOURS = {"dosset": GREY, "wagner": ORANGE, "deep": BLUE}
PROBABILITY_BINS = np.linspace(0.3, 1, 11)
MIN_BIN_POSITIONS = 50


@dataclass(frozen=True)
class Scenario:
    """One kind of experiment. `dwell` is the mean number of frames between switches."""

    frame_count: int
    dwell: int
    modes: tuple[Mode, ...]
    exposure: float = 0.0
    missed: float = 0.0


SCENARIOS = {
    "free": Scenario(200, 200, (Mode.NORMAL,), exposure=1, missed=0.05),
    "three modes": Scenario(300, 70, dosset.OUTPUTS),
    "four modes": Scenario(400, 110, (*dosset.OUTPUTS, Mode.ANOMALOUS), exposure=0.5),
    "short tracks": Scenario(25, 100, dosset.OUTPUTS),
}
DETAILED_SCENARIO = "four modes"


@dataclass(frozen=True)
class Parameters:
    """What a run can vary. Lengths are in units of √(D dt), and times in frames."""

    noise: float = declare_parameter(0.3, "localisation noise per axis, in √(D dt)")
    speeds: tuple[float, float] = declare_parameter((0.7, 2.0), "range of the speed, in √(D dt) per frame")
    radii: tuple[float, float] = declare_parameter((1.5, 3.5), "range of the radius, in √(D dt)", minimum=0.01)
    alphas: tuple[float, float] = declare_parameter((0.3, 0.6), "range of the exponent", minimum=0.05, maximum=1)
    track_count: int = declare_parameter(300, "tracks per scenario; more if short", quick=100, tiny=3, minimum=2)


def _simulate_scenario(rng: Generator, scenario: Scenario, parameters: Parameters) -> Recording:
    """Return one scenario's tracks."""
    track_count = parameters.track_count * (1 + 100 // scenario.frame_count)
    stretches = random_plan(rng, track_count, scenario.frame_count, scenario.modes, scenario.dwell)
    ranges = {"speed": parameters.speeds, "radius": parameters.radii, "alpha": parameters.alphas}
    samples: dict[str, Any] = {
        name: rng.uniform(min(bounds), max(bounds), len(stretches)) for name, bounds in ranges.items()
    }
    stretches = replace(stretches, **samples)
    return simulate(rng, stretches, Camera(parameters.noise, exposure=scenario.exposure, missed=scenario.missed))


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return each method's error in each scenario, and the calibration of its probabilities."""
    numbers = Numbers()
    rng = context.create_rng("methods")
    recordings = {name: _simulate_scenario(rng, scenario, parameters) for name, scenario in SCENARIOS.items()}
    detailed = recordings[DETAILED_SCENARIO]
    first_track_modes = {}
    for method in METHOD_COLOURS:
        labels = {name: classify_with_shipped_model(method, tracks, modes=None) for name, tracks in recordings.items()}
        intervals = []
        for name, recording in recordings.items():
            track_errors = Runs.from_equal_values(recording.track).mean(labels[name].mode != recording.mode)
            intervals.append(compute_percent_interval(track_errors))
        numbers.add_series(f"error: {method}", "scenario", list(SCENARIOS), "% of positions", intervals)
        probabilities, accuracies = _compute_calibration(detailed, labels[DETAILED_SCENARIO])
        numbers.add_series(f"calibration: {method}", "probability", probabilities, "fraction correct", accuracies)
        first_track_modes[method] = labels[DETAILED_SCENARIO].mode[detailed.track == 0]
    numbers.details = first_track_modes | {"truth": detailed.mode[detailed.track == 0]}
    return numbers


def _compute_calibration(recording: Recording, labels: Labels) -> tuple[list[float], list[np.ndarray]]:
    """Return, for each bin of the highest probability, its mean and the interval of the fraction correct."""
    probabilities = labels.probabilities.max(axis=1)
    is_correct = labels.probabilities.argmax(axis=1) == recording.mode
    bin_indices = np.searchsorted(PROBABILITY_BINS, probabilities)
    mean_probabilities = []
    intervals = []
    for bin_index in range(len(PROBABILITY_BINS)):
        rows = np.flatnonzero(bin_indices == bin_index)
        if len(rows) < MIN_BIN_POSITIONS:
            continue
        # The errors within a track are correlated, so the standard error treats each track as one sample.
        correct_counts = np.bincount(recording.track[rows], is_correct[rows])
        position_counts = np.bincount(recording.track[rows])
        accuracy = is_correct[rows].mean()
        standard_error = np.linalg.norm(correct_counts - accuracy * position_counts) / len(rows)
        mean_probabilities.append(probabilities[rows].mean())
        intervals.append(compute_normal_interval(accuracy, standard_error))
    return mean_probabilities, intervals


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the errors and the calibration above each method's labels for one track."""
    figure = Figure(figsize=(13, 7.6), layout="constrained")
    axes = figure.subplot_mosaic("ab;cc", width_ratios=[1.4, 1], height_ratios=[2.2, 1])
    errors = {method: numbers[f"error: {method}"] for method in METHOD_COLOURS}
    draw_grouped_bars(axes["a"], errors, list(METHOD_COLOURS.values()))
    axes["a"].set(title="a  Errors (undetermined counts as wrong)", ylabel="% of positions", ylim=(0, 103))
    axes["a"].legend(loc="upper left")

    axes["b"].plot([0.3, 1], [0.3, 1], color=BLACK, lw=1, label="perfect")
    for (method, colour), marker in zip(METHOD_COLOURS.items(), MARKERS):
        numbers[f"calibration: {method}"].draw_error_bars(axes["b"], color=colour, marker=marker, label=method)
    axes["b"].set(title=f"b  Calibration, {DETAILED_SCENARIO}")
    axes["b"].set(xlabel="probability of the most probable mode", ylabel="fraction correct")
    axes["b"].legend()

    rows = numbers.details
    for row, modes in enumerate(rows.values()):
        draw_mode_bar(axes["c"], np.arange(len(modes)), modes, row)
    axes["c"].set(title="c  The first track with four modes to choose from", xlabel="frame")
    axes["c"].set(yticks=range(len(rows)), yticklabels=list(rows), ylim=(-0.5, len(rows) - 0.5))
    draw_mode_legend(axes["c"], np.concatenate(list(rows.values())), loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


if __name__ == "__main__":
    run_as_program()
