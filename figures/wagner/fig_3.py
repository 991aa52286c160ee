"""Wagner Fig 3: the fraction of positions that get their true mode, against window, noise, R, B and α.

As in the authors' PerformanceDataGenerator.java, R and B are defined on the window, not on the whole track, and B is
converted to a radius by the same formula as in training.
"""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator

from diffmodes.features.runs import Runs
from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, BLUE, GREEN, GREY, LINES, MAGENTA, MARKERS, ORANGE, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_percent_interval
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_samples
from diffmodes.figures.wagner.training import (
    WAGNER_GENERATORS,
    TrainingParameters,
    get_reading,
    get_training_with_generator,
    get_trainings_by_generator,
)
from diffmodes.forest.random_forest import RandomForest
from diffmodes.segment import wagner
from diffmodes.segment.errors import InputError
from diffmodes.sim.modes import Mode
from diffmodes.sim.wagner import convert_early_boundedness, simulate_wagner_tracks

LINE_COLORS = (BLACK, ORANGE, BLUE, GREEN, MAGENTA)
PAPER_TRACK_COUNTS = {Mode.NORMAL: 200, Mode.DIRECTED: 50, Mode.CONFINED: 200}


@dataclass(frozen=True)
class Parameters(TrainingParameters):
    """The ranges are the authors', on a coarser grid."""

    snrs: tuple[float, ...] = declare_parameter((1, 2, 5), "SNR in A, C and D", tiny=(1, 5), minimum=0.01)
    normal_windows: tuple[int, ...] = declare_parameter(
        (30, 60, 90, 120, 150, 180), "windows in A (frames)", tiny=(30, 90), minimum=6
    )
    anomalous_windows: tuple[int, ...] = declare_parameter(
        (30, 70, 110, 150, 190), "windows in B (frames)", tiny=(30, 70), minimum=6
    )
    alphas: tuple[float, ...] = declare_parameter((0.3, 0.5, 0.7), "exponents in B", minimum=0.05, maximum=1.9)
    anomalous_snr: float = declare_parameter(5.0, "SNR in B", minimum=0.01)
    directedness: tuple[float, ...] = declare_parameter((1, 3, 5, 7, 9, 12, 15), "values of R in C", tiny=(1, 7))
    boundedness: tuple[float, ...] = declare_parameter(
        (0.5, 1, 1.5, 2, 3, 4), "values of B in D", tiny=(1, 4), minimum=0.01, maximum=100
    )
    window: int = declare_parameter(60, "window in C and D (frames)", minimum=20)
    reference_steps: int = declare_parameter(60, "steps over which R and B are defined", minimum=20)
    step_count: int = declare_parameter(500, "steps per track", tiny=100, minimum=20, maximum=2000)
    normal_track_count: int = declare_parameter(200, "tracks per point in A", quick=40, tiny=2, minimum=2)
    anomalous_track_count: int = declare_parameter(80, "tracks per point in B", quick=20, tiny=2, minimum=2)
    directed_track_count: int = declare_parameter(50, "tracks per point in C", quick=20, tiny=2, minimum=2)
    confined_track_count: int = declare_parameter(200, "tracks per point in D", quick=30, tiny=2, minimum=2)

    def __post_init__(self) -> None:
        if max(self.window, *self.normal_windows, *self.anomalous_windows) > self.step_count:
            raise InputError(f"no window may be longer than parameter 'step_count', {self.step_count}")


def simulate_tracks(rng: Generator, parameters: Parameters, mode: Mode, snr: float, parameter: float = 0) -> np.ndarray:
    """Return the (tracks, positions, 2) test tracks of one point. `parameter` is R, B or α."""
    track_counts = {
        Mode.NORMAL: parameters.normal_track_count,
        Mode.DIRECTED: parameters.directed_track_count,
        Mode.CONFINED: parameters.confined_track_count,
        Mode.ANOMALOUS: parameters.anomalous_track_count,
    }
    if mode == Mode.CONFINED and WAGNER_GENERATORS[parameters.generator].uses_early_area:
        parameter = float(convert_early_boundedness(parameter, parameters.reference_steps))
    snrs = np.full(track_counts[mode], snr)
    return simulate_wagner_tracks(rng, mode, parameters.step_count, snrs, parameter, parameters.reference_steps)


def measure_sensitivity(forest: RandomForest, tracks: np.ndarray, mode: Mode, window: int) -> np.ndarray:
    """Return the fraction of each track's positions that are labelled `mode`: (tracks, positions, 2) -> (tracks,)."""
    runs = Runs(np.full(len(tracks), tracks.shape[1]))
    labels = wagner.classify_positions(runs.index_in_run, tracks.reshape(-1, 2), runs, forest, window)
    return runs.mean(labels.mode == mode)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Measure the sensitivity at each point of the four panels, over all trainings."""
    numbers = Numbers()
    rng = context.create_rng("wagner-3")
    generator = WAGNER_GENERATORS[parameters.generator]
    trainings = [get_training_with_generator(context, parameters, generator, seed) for seed in context.training_seeds]
    forests = [wagner.load_forest(training.model) for training in trainings]

    def measure(tracks: np.ndarray, mode: Mode, window: int) -> np.ndarray:
        """Divide `tracks` among the forests, which differ widely at the edge of their training ranges."""
        shares = np.array_split(tracks, min(len(forests), len(tracks)))
        return np.concatenate([measure_sensitivity(*pair, mode, window) for pair in zip(forests, shares)])

    def add_curve(name: str, x_name: str, x: tuple[float, ...], sensitivities: list[np.ndarray]) -> None:
        intervals = [compute_percent_interval(per_track) / 100 for per_track in sensitivities]
        numbers.add_series(name, x_name, x, "sensitivity", intervals)

    for snr in parameters.snrs:
        tracks = simulate_tracks(rng, parameters, Mode.NORMAL, snr)
        curve = [measure(tracks, Mode.NORMAL, window) for window in parameters.normal_windows]
        add_curve(f"normal, SNR {snr:g}", "window", parameters.normal_windows, curve)

    for alpha in parameters.alphas:
        tracks = simulate_tracks(rng, parameters, Mode.ANOMALOUS, parameters.anomalous_snr, alpha)
        curve = [measure(tracks, Mode.ANOMALOUS, window) for window in parameters.anomalous_windows]
        add_curve(f"anomalous, α = {alpha:g}", "window", parameters.anomalous_windows, curve)

    sweeps = [(Mode.DIRECTED, "R", parameters.directedness), (Mode.CONFINED, "B", parameters.boundedness)]
    for mode, symbol, values in sweeps:
        for snr in parameters.snrs:
            batches = (simulate_tracks(rng, parameters, mode, snr, value) for value in values)
            curve = [measure(tracks, mode, parameters.window) for tracks in batches]
            add_curve(f"{mode.label}, SNR {snr:g}", symbol, values, curve)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Test the text's three values on new tracks, with every training, and each bound where it is hardest to meet."""
    rng = context.create_rng("wagner-3 verdicts")
    noisy_confined = numbers["confined, SNR 1"]
    best_boundedness = noisy_confined.x[noisy_confined.y.argmax()]
    statements = [  # quantity, paper's value, mode, SNR, R or B, window
        ("normal, SNR 2, window 30: sensitivity", "> 0.8", Mode.NORMAL, 2, 0, 30),
        ("directed, R = 6, SNR 1: sensitivity", "> 0.7", Mode.DIRECTED, 1, 6, parameters.window),
        ("confined, SNR 1: highest sensitivity", "0.42", Mode.CONFINED, 1, best_boundedness, parameters.window),
    ]
    comparisons = []
    for generator, trainings in get_trainings_by_generator(context, parameters).items():
        forests = [wagner.load_forest(training.model) for training in trainings]
        varied = replace(parameters, generator=generator)
        for quantity, paper_value, mode, snr, parameter, window in statements:
            tracks = simulate_tracks(rng, varied, mode, snr, parameter)
            scores = [measure_sensitivity(forest, tracks, mode, window) for forest in forests]
            estimate = estimate_from_samples(scores, PAPER_TRACK_COUNTS[mode])
            evidence = Evidence.SELECTED if mode == Mode.CONFINED else Evidence.INDEPENDENT
            comparisons.append(Comparison(quantity, paper_value, estimate, get_reading(generator), evidence=evidence))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one panel per mode, with the paper's statements."""
    figure, axes = create_panels(2, 2, 5.8, 3.9)
    panels = [
        (Mode.NORMAL, "A  normal", "window (frames)"),
        (Mode.ANOMALOUS, f"B  anomalous (SNR {parameters.anomalous_snr:g})", "window (frames)"),
        (Mode.DIRECTED, "C  directed", "directedness R"),
        (Mode.CONFINED, "D  confined", "boundedness B"),
    ]
    for ax, (mode, title, x_label) in zip(axes, panels):
        names = [name for name in numbers if name.startswith(mode.label)]
        for name, color, marker, line in zip(names, cycle(LINE_COLORS), cycle(MARKERS), cycle(LINES)):
            numbers[name].draw_error_bars(ax, color=color, marker=marker, ls=line, label=name.split(", ")[1])
        ax.set(title=title, xlabel=x_label, ylabel="sensitivity", ylim=(0, 1.03))
    normal_ax, anomalous_ax, directed_ax, confined_ax = axes
    normal_ax.axhline(0.8, color=GREY, lw=1, label="paper: above, at high SNR")
    normal_ax.legend(loc="lower center", ncols=2)
    anomalous_ax.legend(loc="lower right")
    directed_ax.hlines(0.7, 6, 15, color=GREY, lw=1, label="paper: above")
    directed_ax.legend(loc="lower right")
    mark_paper_values(confined_ax, [4], [0.42], "paper, SNR 1")
    confined_ax.legend(loc="upper left")
    return figure


if __name__ == "__main__":
    run_as_program()
