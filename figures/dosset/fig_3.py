"""Dosset Fig 3: the output that Brownian tracks sustain by chance, against the length of the run.

The paper's thresholds are only plotted, not printed. All values here are our own calibration.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.context import Context
from diffmodes.figures.dosset.evaluation import EVENT_MODES
from diffmodes.figures.dosset.models import (
    CALIBRATIONS,
    DECLARED_CALIBRATION,
    NetworkParameters,
    train_model,
    train_models,
)
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, DOSSET_COLOURS, GREY, create_panels
from diffmodes.figures.plots.table_plots import draw_grouped_bars
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_percent_interval
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_samples
from diffmodes.segment import dosset, dosset_training
from diffmodes.segment.models.model_file import Model
from diffmodes.sim.modes import Mode

CURVE_STYLES: dict[str, dict[str, Any]] = {
    "single": {"ls": "", "ms": 11, "zorder": 3},
    "separate": {"ls": "-", "ms": 7, "mfc": "white"},
    "per-mode": {"ls": "--", "ms": 0},
    "joint": {"ls": ":", "ms": 0},
}


@dataclass(frozen=True)
class Parameters(NetworkParameters):
    """What a run can vary."""

    run_lengths: tuple[int, ...] = declare_parameter(
        tuple(dosset.RUN_LENGTHS),
        "run lengths (frames); `single` uses the first",
        minimum=1,
        maximum=dosset_training.CALIBRATION_FRAMES,
    )
    false_positive_rate: float = declare_parameter(
        dosset_training.FALSE_POSITIVE_RATE, "fraction of Brownian frames to mislabel", maximum=1
    )
    track_count: int = declare_parameter(
        dosset_training.CALIBRATION_TRACKS, "Brownian tracks of 1,000 frames", tiny=3, minimum=2
    )


def _simulate_levels(context: Context, parameters: Parameters, model: Model, stream_name: str) -> np.ndarray:
    """Return the (EVENTS, run lengths, frames) levels of the Brownian tracks of one random stream."""
    rng = context.create_rng(stream_name)
    network = dosset.load_network(model)
    return dosset_training.simulate_brownian_levels(
        rng, network, parameters.track_count, parameters.window, parameters.run_lengths
    )


def _calibrate(context: Context, parameters: Parameters, model: Model) -> dict[str, np.ndarray]:
    """Return the (EVENTS, run lengths) thresholds of each calibration."""
    levels = _simulate_levels(context, parameters, model, "dosset-3 calibration")
    return {name: calibrate(levels, parameters.false_positive_rate) for name, calibrate in CALIBRATIONS.items()}


def _find_false_positives(
    context: Context, parameters: Parameters, model: Model, thresholds: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return, for each calibration, where independent Brownian tracks pass a threshold: (EVENTS, tracks, frames)."""
    levels = _simulate_levels(context, parameters, model, "dosset-3 test")
    levels = levels.reshape(*levels.shape[:2], parameters.track_count, -1)
    return {name: np.any(levels > values[..., np.newaxis, np.newaxis], axis=1) for name, values in thresholds.items()}


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the thresholds of each calibration, and their false positives on independent tracks."""
    numbers = Numbers()
    model = train_model(context, parameters)
    thresholds = _calibrate(context, parameters, model)
    for name, values in thresholds.items():
        for mode, mode_values in zip(dosset.EVENTS, values):
            is_used = mode_values < dosset.UNUSED_THRESHOLD
            run_lengths = np.compress(is_used, parameters.run_lengths)
            numbers.add_series(f"{mode.label}, {name}", "frames", run_lengths, "threshold", mode_values[is_used])

    # (calibrations, EVENTS, tracks, frames)
    false_positives = np.array(list(_find_false_positives(context, parameters, model, thresholds).values()))
    groups = {mode.label: false_positives[:, dosset.EVENTS.index(mode)] for mode in EVENT_MODES}
    groups["either"] = false_positives.any(axis=1)
    for name, is_false_positive in groups.items():
        intervals = compute_percent_interval(is_false_positive.mean(axis=2).T)
        numbers.add_series(f"false positives: {name}", "calibration", list(thresholds), "% of frames", intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Test the caption's 5 % for each mode on tracks that did not set the thresholds."""
    results = []
    for model in train_models(context, parameters):
        thresholds = _calibrate(context, parameters, model)
        results.append(_find_false_positives(context, parameters, model, thresholds))
    comparisons = []
    for name, mode in product(CALIBRATIONS, EVENT_MODES):
        scores = [100 * result[name][dosset.EVENTS.index(mode)].mean(axis=1) for result in results]
        estimate = estimate_from_samples(scores, dosset_training.CALIBRATION_TRACKS)
        reading = "" if name == DECLARED_CALIBRATION else f"{name} thresholds"
        quantity = f"Brownian frames labelled {mode.label} (%)"
        comparisons.append(Comparison(quantity, "5", estimate, reading, evidence=Evidence.WEAK))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the thresholds beside the false positives that they give."""
    figure, (thresholds_ax, rates_ax) = create_panels(1, 2, 6.2, 4.8, width_ratios=[1.4, 1])
    for (mode, marker), name in product(zip(EVENT_MODES, "os"), CALIBRATIONS):
        series = numbers[f"{mode.label}, {name}"]
        style = {"color": DOSSET_COLOURS[mode], "marker": marker, "label": f"{mode.label}, {name}"}
        thresholds_ax.plot(series.x, series.y, **style, **CURVE_STYLES[name])
    thresholds_ax.set(title="a  Our thresholds, by four readings; the paper plots 'separate'")
    thresholds_ax.set(xlabel="consecutive frames", ylabel="network output", ylim=(0, None))
    thresholds_ax.legend(loc="lower left", ncols=2)

    groups = {name: numbers[f"false positives: {name}"] for name in ("confined", "directed", "either")}
    draw_grouped_bars(rates_ax, groups, [DOSSET_COLOURS[Mode.CONFINED], DOSSET_COLOURS[Mode.DIRECTED], GREY])
    rates_ax.axhline(100 * dosset_training.FALSE_POSITIVE_RATE, color=BLACK, lw=1, ls="--", label="paper")
    rates_ax.set(title="b  False positives on other tracks", xlabel="calibration", ylabel="% of Brownian frames")
    rates_ax.legend(loc="upper right")
    return figure


if __name__ == "__main__":
    run_as_program()
