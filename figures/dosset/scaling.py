"""Dosset Eq 7–8: detection depends on V and L only through V/√D and L/√D."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.context import Context
from diffmodes.figures.dosset.evaluation import EVENT_MODES, simulate_pure_tracks
from diffmodes.figures.dosset.models import NetworkParameters, classify_windows, train_model, train_models
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    MAGENTA,
    MARKERS,
    ORANGE,
    RED,
    create_panels,
    format_log_axes,
)
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, Evidence, ReplicationEstimate, estimate_from_samples
from diffmodes.sim.dosset import DOSSET_D
from diffmodes.sim.modes import Mode

REFERENCE_VALUES = 0.25 * np.arange(1, 11)  # L in µm or V in µm/s, at DOSSET_D
COLOURS = (ORANGE, BLUE, BLACK, GREEN, MAGENTA, RED)


@dataclass(frozen=True)
class Parameters(NetworkParameters):
    """What a run can vary."""

    diffusion_coefficients: tuple[float, ...] = declare_parameter((0.01, 0.25, 4.0), "D (µm²/s)", minimum=1e-9)
    track_count: int = declare_parameter(1000, "test tracks per point", quick=300, tiny=5, minimum=2)


def compute_equivalent_value(value: np.ndarray, D_from: float, D_to: float) -> np.ndarray:
    """Return V1 = V0 √(D1/D0) or L1 = L0 √(D1/D0) (Dosset Eq 7 and 8)."""
    return value * np.sqrt(D_to / D_from)


def _simulate_tracks(context: Context, parameters: Parameters, mode: Mode, D: float) -> np.ndarray:
    """Return the (values, tracks, window, 2) test tracks of one curve. Each D has independent tracks."""
    rng = context.create_rng(f"dosset-scaling {mode.label} {D}")
    values = compute_equivalent_value(REFERENCE_VALUES, DOSSET_D, D)
    return simulate_pure_tracks(rng, mode, values.tolist(), parameters.track_count, parameters.window, D)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the per cent of tracks detected at each D."""
    numbers = Numbers()
    model = train_model(context, parameters)
    for D, mode in product(parameters.diffusion_coefficients, EVENT_MODES):
        is_detected = classify_windows(model, _simulate_tracks(context, parameters, mode, D)) == mode
        intervals = compute_wilson_interval(is_detected.sum(axis=1), parameters.track_count)
        values = compute_equivalent_value(REFERENCE_VALUES, DOSSET_D, D)
        numbers.add_series(f"{mode.label}, D = {D:g}", "L (µm) or V (µm/s)", values, "% detected", intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Test that the rescaled curves of the lowest and the highest D coincide."""
    low_D = min(parameters.diffusion_coefficients)
    high_D = max(parameters.diffusion_coefficients)
    comparisons = []
    for mode in EVENT_MODES:
        tracks = np.array([_simulate_tracks(context, parameters, mode, D) for D in (low_D, high_D)])
        differences = []
        for model in train_models(context, parameters):
            low_scores, high_scores = 100 * np.mean(classify_windows(model, tracks) == mode, axis=1)
            differences.append(high_scores - low_scores)
        quantity = f"{mode.label}: detection at D = {high_D:g} minus at {low_D:g} µm²/s, rescaled (points)"
        # The equations are exact, so the paper's side has no sampling error.
        standard_error = estimate_from_samples(differences, parameters.track_count).standard_error
        estimate = ReplicationEstimate(float(np.mean(differences)), standard_error)
        comparisons.append(Comparison(quantity, "0", estimate, evidence=Evidence.WEAK))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw each mode's curves as they are, and rescaled."""
    figure, axes = create_panels(2, 2, 5.6, 3.7)
    descriptions = {Mode.CONFINED: ("L", "µm", 8), Mode.DIRECTED: ("V", "µm/s", 7)}
    for (raw_ax, scaled_ax), (mode, (symbol, unit, equation)) in zip(axes.reshape(2, 2), descriptions.items()):
        for index, D in enumerate(parameters.diffusion_coefficients):
            style = {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
            series = numbers[f"{mode.label}, D = {D:g}"]
            series.draw_error_bars(raw_ax, label=f"D = {D:g} µm²/s", **style)
            replace(series, x=REFERENCE_VALUES).draw_error_bars(scaled_ax, mfc="none", ms=8, **style)
        raw_ax.set(title=mode.label, xlabel=f"{symbol} ({unit})", ylabel="detected (%)", xscale="log")
        format_log_axes(raw_ax.xaxis)
        scaled_ax.set_title(f"{mode.label}, rescaled by Eq {equation}")
        scaled_ax.set_xlabel(f"{symbol} √({DOSSET_D} µm²/s / D) ({unit})")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


if __name__ == "__main__":
    run_as_program()
