"""Dosset Fig 2: detection against confinement diameter and against speed, with one network per window length."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.context import Context
from diffmodes.figures.dosset.evaluation import EVENT_MODES, simulate_pure_tracks
from diffmodes.figures.dosset.models import MIN_WINDOW, NetworkParameters, classify_windows, train_model, train_models
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, BLUE, GREEN, MAGENTA, MARKERS, ORANGE, RED, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_samples
from diffmodes.segment import dosset_training
from diffmodes.sim.dosset import DossetRanges
from diffmodes.sim.modes import Mode

GRID = tuple(0.25 * step for step in range(1, 13))
X_NAMES = {Mode.CONFINED: "diameter L (µm)", Mode.DIRECTED: "speed V (µm/s)"}
COLOURS = (RED, BLUE, GREEN, ORANGE, MAGENTA, BLACK)  # the first three are the paper's


@dataclass(frozen=True)
class Parameters:
    """What a run can vary."""

    windows: tuple[int, ...] = declare_parameter(
        (21, 31, 41), "window lengths (frames)", minimum=MIN_WINDOW, maximum=500
    )
    lag_fraction: float = declare_parameter(
        dosset_training.LAG_FRACTION, "fraction of each window's lags that the network reads", maximum=1
    )
    diameters: tuple[float, ...] = declare_parameter(GRID, "diameters L (µm)", minimum=0.01)
    speeds: tuple[float, ...] = declare_parameter(GRID, "speeds V (µm/s)")
    track_count: int = declare_parameter(1000, "test tracks per point", quick=300, tiny=5, minimum=2)


def _build_network_parameters(parameters: Parameters, window: int) -> NetworkParameters:
    """Return the parameters of the network for `window`."""
    return NetworkParameters(window, max(2, round(parameters.lag_fraction * (window - 1))))


def _simulate_tracks(context: Context, parameters: Parameters, mode: Mode, window: int) -> np.ndarray:
    """Return the (values, tracks, window, 2) test tracks of one curve."""
    rng = context.create_rng(f"dosset-2 {mode.label} {window}")
    values = parameters.diameters if mode == Mode.CONFINED else parameters.speeds
    return simulate_pure_tracks(rng, mode, values, parameters.track_count, window)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the per cent of tracks whose highest output is their true mode."""
    numbers = Numbers()
    for window in parameters.windows:
        model = train_model(context, _build_network_parameters(parameters, window))
        for mode, values in ((Mode.CONFINED, parameters.diameters), (Mode.DIRECTED, parameters.speeds)):
            is_detected = classify_windows(model, _simulate_tracks(context, parameters, mode, window)) == mode
            intervals = compute_wilson_interval(is_detected.sum(axis=1), parameters.track_count)
            numbers.add_series(f"{mode.label}, {window}", X_NAMES[mode], values, "% detected", intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Test the three trends that the text states. It gives no values, and no number of test tracks."""

    def score(mode: Mode, window: int) -> np.ndarray:
        """Return (trainings, values, tracks): 100 where a track is detected, and otherwise 0."""
        tracks = _simulate_tracks(context, parameters, mode, window)
        models = train_models(context, _build_network_parameters(parameters, window))
        return 100.0 * np.array([classify_windows(model, tracks) == mode for model in models])

    confined = score(Mode.CONFINED, 31)
    directed = score(Mode.DIRECTED, 31)
    diameter_gain = confined[:, GRID.index(0.5)] - confined[:, GRID.index(2)]
    speed_gain = directed[:, GRID.index(1.5)] - directed[:, GRID.index(0.5)]
    window_gains = score(Mode.DIRECTED, 41) - directed
    # The mean over all speeds would include those at which both windows detect every track.
    window_gain = window_gains[:, np.abs(window_gains.mean(axis=(0, 2))).argmax()]
    window_gain *= np.sign(window_gain.mean())
    statements = [
        ("confined: detection at L = 0.5 minus at 2 µm (points)", "> 0", diameter_gain, Evidence.WEAK),
        ("directed: detection at V = 1.5 minus at 0.5 µm/s (points)", "> 0", speed_gain, Evidence.WEAK),
        (
            "directed: windows 41 and 31 are alike (largest difference, points; 5 is our bound)",
            "< 5",
            window_gain,
            Evidence.INDEPENDENT,
        ),
    ]
    return [
        Comparison(quantity, paper, estimate_from_samples(scores, parameters.track_count), evidence=evidence)
        for quantity, paper, scores, evidence in statements
    ]


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one panel per mode, with one curve per window length."""
    figure, axes = create_panels(1, 2, 5.8, 4.4)
    training_ranges = {Mode.CONFINED: DossetRanges().diameter, Mode.DIRECTED: DossetRanges().speed}
    for ax, letter, mode in zip(axes, "ab", EVENT_MODES):
        ax.axvspan(*training_ranges[mode], color="#f0f0f0", label="training range")
        for index, window in enumerate(parameters.windows):
            style = {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
            numbers[f"{mode.label}, {window}"].draw_error_bars(ax, label=f"{window} frames", **style)
        ax.set(title=f"{letter}  {mode.label}", xlabel=X_NAMES[mode], ylabel="detected (%)")
        ax.set(xlim=(0, None), ylim=(0, 103))
    axes[1].legend(loc="lower right")
    return figure


if __name__ == "__main__":
    run_as_program()
