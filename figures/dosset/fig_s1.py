"""Dosset Fig S1: detection against the length of the event, beside our other two methods."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.evaluation import EVENT_MODES, PAPER_TRACK_COUNT
from diffmodes.figures.dosset.models import ThresholdParameters, classify_recording, train_model, train_models
from diffmodes.figures.dosset.other_methods import classify_with_shipped_model
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, BLUE, LINES, MARKERS, ORANGE, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_samples
from diffmodes.segment import dosset_training
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording

METHOD_COLOURS = {"Dosset's network": BLACK, "wagner": ORANGE, "deep": BLUE}
SHORT_EVENT_LENGTH = 9  # frames; the hardest case of "below 10 % when the segment is smaller than 10 frames"


@dataclass(frozen=True)
class Parameters(ThresholdParameters):
    """What a run can vary."""

    lengths: tuple[int, ...] = declare_parameter(
        (5, 10, 15, 20, 30, 40, 50), "event lengths (frames)", tiny=(5, 40), minimum=1, maximum=170
    )
    diameters: tuple[float, float] = evaluation.declare_diameters()
    speeds: tuple[float, float] = evaluation.declare_speeds()
    track_count: int = evaluation.declare_track_count()


def _simulate_tracks(context: Context, parameters: Parameters, mode: Mode, length: int) -> Recording:
    """Return the test tracks of one point."""
    return evaluation.simulate_fig_s1_tracks(
        context, parameters.track_count, mode, length, parameters.diameters, parameters.speeds
    )


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the per cent of tracks detected, at the peak of the decision curve, for each event length."""
    numbers = Numbers()
    model = train_model(context, parameters)
    classifiers = [
        partial(classify_recording, model),
        partial(classify_with_shipped_model, "wagner"),
        partial(classify_with_shipped_model, "deep"),
    ]
    for mode in EVENT_MODES:
        recordings = [_simulate_tracks(context, parameters, mode, length) for length in parameters.lengths]
        for method, classify in zip(METHOD_COLOURS, classifiers):
            detection_counts = [
                evaluation.score_peak_detection(recording, classify(recording).mode, mode).sum()
                for recording in recordings
            ]
            intervals = compute_wilson_interval(detection_counts, parameters.track_count)
            numbers.add_series(f"{mode.label}: {method}", "frames", parameters.lengths, "% detected", intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare every detection rate that the text gives for this figure."""

    def score(variant: Parameters, mode: Mode, length: int) -> np.ndarray:
        """Return (trainings, tracks): 100 where a track is detected, and otherwise 0."""
        recording = _simulate_tracks(context, variant, mode, length)
        scores = []
        for model in train_models(context, variant):
            labels = classify_recording(model, recording)
            scores.append(100 * evaluation.score_peak_detection(recording, labels.mode, mode))
        return np.array(scores)

    comparisons = []

    def add_comparison(quantity: str, paper: str, scores: np.ndarray, evidence: Evidence) -> None:
        estimate = estimate_from_samples(scores, PAPER_TRACK_COUNT)
        comparisons.append(Comparison(quantity, paper, estimate, evidence=evidence))

    for mode in EVENT_MODES:
        for length, paper in (evaluation.FIG_S1_PAPER[mode] | {SHORT_EVENT_LENGTH: "< 10"}).items():
            evidence = Evidence.INDEPENDENT if length == SHORT_EVENT_LENGTH else Evidence.SELECTED
            add_comparison(
                f"{mode.label}, {length} frames: detected (%)", paper, score(parameters, mode, length), evidence
            )
    fast = replace(parameters, speeds=(evaluation.FIG_S1_FAST_SPEED, evaluation.FIG_S1_FAST_SPEED))
    for length, paper in evaluation.FIG_S1_FAST_PAPER.items():
        quantity = f"directed at 4 µm/s, {length} frames: detected (%)"
        add_comparison(quantity, paper, score(fast, Mode.DIRECTED, length), Evidence.SELECTED)
    # "Decreasing the sliding window improves the detection accuracy for confined trajectories."
    short_window = replace(parameters, window=21, lag_count=round(dosset_training.LAG_FRACTION * 20))
    window_gains = [
        score(short_window, Mode.CONFINED, length) - score(parameters, Mode.CONFINED, length)
        for length in evaluation.FIG_S1_PAPER[Mode.CONFINED]
    ]
    quantity = "confined: detection with window 21 minus 31 (least of 20, 30 and 40 frames, points)"
    add_comparison(quantity, "> 0", min(window_gains, key=np.mean), Evidence.INDEPENDENT)
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one panel per mode, with one curve per method."""
    figure, axes = create_panels(1, 2, 5.8, 4.8)
    range_texts = {
        Mode.CONFINED: "L = {:g}–{:g} µm".format(*parameters.diameters),
        Mode.DIRECTED: "V = {:g}–{:g} µm/s".format(*parameters.speeds),
    }
    for ax, mode in zip(axes, EVENT_MODES):
        for (method, colour), marker, line_style in zip(METHOD_COLOURS.items(), MARKERS, LINES):
            series = numbers[f"{mode.label}: {method}"]
            series.draw_error_bars(ax, color=colour, marker=marker, ls=line_style, label=method)
        stated_values = evaluation.FIG_S1_PAPER[mode]
        mark_paper_values(ax, list(stated_values), [float(value) for value in stated_values.values()])
        ax.set(title=f"{mode.label}, {range_texts[mode]}", xlabel="length of the event (frames)")
        ax.set(ylabel="tracks detected, at the peak (%)", ylim=(0, 103))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


if __name__ == "__main__":
    run_as_program()
