"""Readings of Dosset's text, each scored against all twelve detection rates of Figs 4, S1 and S2.

A reading fixes the number of input lags, how the thresholds of Fig 3 are applied, and whether the
"detection" of Figs 4 and S1 is the peak of the decision curve or its mean over the event. Fig S2's sensitivity is
always the mean.
"""

from collections import defaultdict
from dataclasses import astuple, dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.features.runs import Runs
from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.evaluation import PAPER_TRACK_COUNT
from diffmodes.figures.dosset.models import (
    CALIBRATIONS,
    DECLARED_CALIBRATION,
    LAG_COUNT,
    ThresholdParameters,
    train_model,
)
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_normal_interval
from diffmodes.figures.verdicts import Comparison, Evidence, ReplicationEstimate, estimate_from_samples
from diffmodes.segment import dosset
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording

MEASURES = {"peak": evaluation.score_peak_detection, "mean": evaluation.score_sensitivity}
MAX_COLOURED_DIFFERENCE = 40  # points


@dataclass(frozen=True)
class Parameters:
    """What a run can vary."""

    lag_counts: tuple[int, ...] = declare_parameter(
        (10, 15, 20, 30), "input lags", quick=(10, 20, 30), tiny=(20, 30), minimum=2, maximum=dosset.WINDOW - 1
    )
    track_count: int = evaluation.declare_track_count()


@dataclass(frozen=True)
class Reading:
    """One way to fill what the paper leaves open."""

    lag_count: int
    calibration: str
    measure: str

    def __str__(self) -> str:
        return f"{self.lag_count} lags, {self.calibration} thresholds, {self.measure}"


DECLARED_READING = Reading(LAG_COUNT, DECLARED_CALIBRATION, "peak")


@dataclass(frozen=True)
class Case:
    """One detection rate that the paper states, with the tracks that test it."""

    name: str
    paper: str
    recording: Recording
    mode: Mode
    is_sensitivity: bool = False


@dataclass(frozen=True)
class Details:
    """The cases, and each reading's estimate for each of them."""

    cases: list[Case]
    estimates: dict[Reading, list[ReplicationEstimate]]


def _build_cases(context: Context, track_count: int) -> list[Case]:
    """Return the twelve cases, with the same tracks as their own figures."""
    recording = evaluation.simulate_fig_4_tracks(context, track_count)
    cases = [Case(f"Fig 4 {mode.label}", paper, recording, mode) for mode, paper in evaluation.FIG_4_PAPER.items()]
    for mode, stated_values in evaluation.FIG_S1_PAPER.items():
        for length, paper in stated_values.items():
            recording = evaluation.simulate_fig_s1_tracks(context, track_count, mode, length)
            cases.append(Case(f"S1 {mode.label} {length}", paper, recording, mode))
    fast_speeds = (evaluation.FIG_S1_FAST_SPEED, evaluation.FIG_S1_FAST_SPEED)
    for length, paper in evaluation.FIG_S1_FAST_PAPER.items():
        recording = evaluation.simulate_fig_s1_tracks(context, track_count, Mode.DIRECTED, length, speeds=fast_speeds)
        cases.append(Case(f"S1 fast {length}", paper, recording, Mode.DIRECTED))
    recording = evaluation.simulate_fig_s2_tracks(context, track_count)
    for mode, paper in evaluation.FIG_S2_PAPER.items():
        cases.append(Case(f"S2 {mode.label}", paper, recording, mode, is_sensitivity=True))
    return cases


def _estimate_case(context: Context, case: Case, lag_count: int) -> dict[Reading, ReplicationEstimate]:
    """Return the per cent detected under each reading that has `lag_count`."""
    tracks = Runs.from_equal_values(case.recording.track)
    scores = defaultdict(list)
    for seed in context.training_seeds:
        network = dosset.load_network(train_model(context, ThresholdParameters(lag_count=lag_count), seed))
        outputs = dosset.compute_frame_outputs(network, case.recording.xyz, tracks, dosset.WINDOW)
        for calibration in CALIBRATIONS:
            model = train_model(context, ThresholdParameters(lag_count=lag_count, calibration=calibration), seed)
            labels = dosset.apply_thresholds(outputs, tracks, model.arrays["thresholds"]).mode
            for measure in MEASURES:
                score = evaluation.score_sensitivity if case.is_sensitivity else MEASURES[measure]
                scores[Reading(lag_count, calibration, measure)].append(100 * score(case.recording, labels, case.mode))
    return {reading: estimate_from_samples(values, PAPER_TRACK_COUNT) for reading, values in scores.items()}


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return each reading's rates, averaged over the trainings, and their RMS difference from the paper's."""
    numbers = Numbers()
    cases = _build_cases(context, parameters.track_count)
    estimates = defaultdict(list)
    for lag_count in parameters.lag_counts:
        for case in cases:
            for reading, estimate in _estimate_case(context, case, lag_count).items():
                estimates[reading].append(estimate)

    stated_values = np.array([float(case.paper) for case in cases])
    distances = []
    for reading, row in estimates.items():
        values = np.array([estimate.value for estimate in row])
        intervals = compute_normal_interval(values, [estimate.standard_error for estimate in row])
        numbers.add_series(str(reading), "case", [case.name for case in cases], "% detected", intervals)
        distances.append(np.sqrt(np.mean((values - stated_values) ** 2)))
    numbers.add_series("RMS difference", "reading", [str(reading) for reading in estimates], "points", distances)
    numbers.details = Details(cases, estimates)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Give verdicts for the readings that differ from the declared one in a single choice."""
    comparisons = []
    for reading, estimates in numbers.details.estimates.items():
        change_count = sum(ours != declared for ours, declared in zip(astuple(reading), astuple(DECLARED_READING)))
        if change_count == 1:
            for case, estimate in zip(numbers.details.cases, estimates):
                quantity = f"{case.name}: detected (%)"
                comparisons.append(Comparison(quantity, case.paper, estimate, str(reading), evidence=Evidence.SELECTED))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw a table with one row per reading, the closest first, coloured by the difference from the paper."""
    cases = numbers.details.cases
    distances = numbers["RMS difference"]
    order = np.argsort(distances.y, kind="stable")
    row_names = ["the paper", *distances.x[order]]
    stated_values = [float(case.paper) for case in cases]
    values = np.array([stated_values, *(numbers[name].y for name in distances.x[order])])

    figure, (ax,) = create_panels(width=15, height=2 + 0.3 * len(row_names))
    limit = MAX_COLOURED_DIFFERENCE
    image = ax.imshow(values - stated_values, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=0.65, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = f"{value:g}" if row == 0 else f"{value:.0f}"
        ax.text(column, row, text, ha="center", va="center", size=11, weight="bold" if row == 0 else "normal")
    for row, distance in enumerate(distances.y[order], start=1):
        ax.text(len(cases), row, f"{distance:.1f}", ha="center", va="center", size=11, weight="bold")
    headings = [case.name.replace("Fig ", "Fig\u00a0").replace(" ", "\n") for case in cases]
    ax.set_xticks(range(len(cases) + 1), [*headings, "RMS\ndifference"], size=10)
    ax.set_yticks(range(len(row_names)), row_names, size=11)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.set(title="Detection (%) under each reading", xlim=(-0.5, len(cases) + 0.5))
    figure.colorbar(image, label="ours minus the paper's (points)", shrink=0.6, pad=0.01)
    return figure


if __name__ == "__main__":
    run_as_program()
