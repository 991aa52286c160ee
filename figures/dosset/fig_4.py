"""Dosset Fig 4: decisions along tracks with one confined and one directed event, and one example."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure

from diffmodes.features.runs import Runs
from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.drawing import draw_confinement_inset, draw_outputs
from diffmodes.figures.dosset.evaluation import EVENT_MODES, PAPER_TRACK_COUNT, reshape_by_track
from diffmodes.figures.dosset.models import ThresholdParameters, classify_recording, train_model, train_models
from diffmodes.figures.dosset.recordings import convert_to_tracks, segment_with_model
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, DOSSET_COLOURS, GREY
from diffmodes.figures.plots.track_plots import draw_mode_legend, draw_paths
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, Evidence, ReplicationEstimate, estimate_from_samples
from diffmodes.segment.labels import Labels
from diffmodes.segment.pipeline.paper_fits import fit_paper_models
from diffmodes.segment.pipeline.segmentation import Segmentation
from diffmodes.sim.dosset import DOSSET_DT
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording

# What the paper measures on its one example track, by mode: start (s), duration (s), and L (µm) or V (µm/s).
EXAMPLE_PAPER = {Mode.CONFINED: ("10.0", "4.6", "1.06"), Mode.DIRECTED: ("30.6", "4.7", "1.2")}
EXAMPLE_FIT_NAMES = {Mode.CONFINED: "L (µm)", Mode.DIRECTED: "V (µm/s)"}
EXAMPLE_BROWNIAN_FRAME = 225  # midway between the two events


@dataclass(frozen=True)
class Parameters(ThresholdParameters):
    """What a run can vary."""

    diameter: float = declare_parameter(evaluation.FIG_4_DIAMETER, "diameter L (µm)", minimum=0.01)
    speed: float = declare_parameter(evaluation.FIG_4_SPEED, "speed V (µm/s)")
    noise: float = declare_parameter(evaluation.PAPER_NOISE, "positioning noise of the dotted curves (µm)")
    track_count: int = evaluation.declare_track_count()


@dataclass(frozen=True)
class Example:
    """One track, with its true modes and its labels."""

    xy: np.ndarray
    true_modes: np.ndarray
    labels: Labels


def _simulate_tracks(context: Context, parameters: Parameters, noise: float) -> Recording:
    """Return the test tracks. Their paths are the same for every `noise`."""
    return evaluation.simulate_fig_4_tracks(
        context, parameters.track_count, parameters.diameter, parameters.speed, noise
    )


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the per cent of tracks that are labelled with each mode at each frame."""
    numbers = Numbers()
    model = train_model(context, parameters)
    for name, noise in (("noise", parameters.noise), ("no noise", 0)):
        recording = _simulate_tracks(context, parameters, noise)
        labels = classify_recording(model, recording)
        for mode in EVENT_MODES:
            detection_counts = reshape_by_track(recording, labels.mode == mode).sum(axis=0)
            time = np.arange(len(detection_counts)) * DOSSET_DT
            intervals = compute_wilson_interval(detection_counts, parameters.track_count)
            numbers.add_series(f"{mode.label}, {name}", "time (s)", time, "% of tracks", intervals)

    # The example is the noise-free track with the median fraction of correct labels.
    accuracies = reshape_by_track(recording, labels.mode == recording.mode).mean(axis=1)
    rows = recording.track == np.argsort(accuracies, kind="stable")[parameters.track_count // 2]
    numbers.details = Example(recording.xyz[rows], recording.mode[rows], labels.select(rows))
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare the curves' peaks, the effect of noise, and the example's measurements."""
    recording = _simulate_tracks(context, parameters, 0)
    noisy_recording = _simulate_tracks(context, parameters, parameters.noise)
    models = train_models(context, parameters)
    tracks = convert_to_tracks(recording)
    segmentations = [segment_with_model(tracks, model) for model in models]
    noisy_labels = [classify_recording(model, noisy_recording) for model in models]

    comparisons = []
    for mode in EVENT_MODES:
        peaks = []
        noise_effects = []
        for segmentation, noisy in zip(segmentations, noisy_labels):
            peaks.append(100 * evaluation.score_peak_detection(recording, segmentation.labels.mode, mode))
            sensitivity = evaluation.score_sensitivity(recording, segmentation.labels.mode, mode)
            noise_effects.append(100 * (evaluation.score_sensitivity(recording, noisy.mode, mode) - sensitivity))
        peak = estimate_from_samples(peaks, PAPER_TRACK_COUNT)
        paper = evaluation.FIG_4_PAPER[mode]
        comparisons.append(Comparison(f"{mode.label}: detected (%)", paper, peak, evidence=Evidence.SELECTED))
        noise_effect = estimate_from_samples(noise_effects, PAPER_TRACK_COUNT)
        comparisons.append(Comparison(f"{mode.label}: change with 30 nm noise (points)", "0", noise_effect))
    return comparisons + _compare_example(recording, segmentations)


def _compare_example(recording: Recording, segmentations: list[Segmentation]) -> list[Comparison]:
    """Compare the paper's one track with the segments that contain the middle of each of our events."""
    true_modes = reshape_by_track(recording, recording.mode)[0]
    fits = [fit_paper_models(segmentation.for_fitting()) for segmentation in segmentations]
    rows: dict[tuple[str, str], list[np.ndarray]] = {}
    for segmentation, fit in zip(segmentations, fits):
        segments = segmentation.segments
        fitted_values = {Mode.CONFINED: fit["msd_L"], Mode.DIRECTED: fit["msd_speed"] / DOSSET_DT}
        for mode in EVENT_MODES:
            middle_frame = int(np.flatnonzero(true_modes == mode).mean())
            indices = segments.run_index[recording.frame == middle_frame]
            is_detected = segmentation.segment_modes[indices] == mode
            measurements = {
                f"{mode.label} start (s)": recording.frame[segments.starts] * DOSSET_DT,
                f"{mode.label} duration (s)": segments.lengths * DOSSET_DT,
                EXAMPLE_FIT_NAMES[mode]: fitted_values[mode],
            }
            for (quantity, values), paper in zip(measurements.items(), EXAMPLE_PAPER[mode]):
                rows.setdefault((quantity, paper), []).append(np.where(is_detected, values[indices], np.nan))
        indices = segments.run_index[recording.frame == EXAMPLE_BROWNIAN_FRAME]
        is_normal = segmentation.segment_modes[indices] == Mode.NORMAL
        brownian_D = np.where(is_normal, fit["msd_D"][indices] / DOSSET_DT, np.nan)
        rows.setdefault(("Brownian D (µm²/s)", "0.25"), []).append(brownian_D)

    comparisons = []
    for (quantity, paper), values_by_training in rows.items():
        scores = np.array(values_by_training)
        scores = scores[:, np.isfinite(scores).all(axis=0)]  # the tracks in which every network found the segment
        estimate = estimate_from_samples(scores, paper_sample_count=1) if scores.size else ReplicationEstimate(np.nan)
        comparisons.append(Comparison(f"example: {quantity}", paper, estimate, evidence=Evidence.WEAK))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the decision curves, the example track and its outputs."""
    example = numbers.details
    figure = Figure(figsize=(13, 7.6), layout="constrained")
    axes = figure.subplot_mosaic("ab;cb", width_ratios=[1.3, 1])
    time = np.arange(len(example.xy)) * DOSSET_DT

    curve_styles = {"no noise": ("-", "no noise"), "noise": (":", f"{1000 * parameters.noise:g} nm noise")}
    for mode, scale, colour in ((Mode.CONFINED, 0.01, BLACK), (Mode.DIRECTED, -0.01, "#777777")):
        event_time = time[example.true_modes == mode]
        axes["a"].axvspan(event_time[0], event_time[-1], color="#eeeeee")
        for boundary in event_time[[0, -1]]:
            axes["c"].axvline(boundary, ymax=0.87, color=GREY, lw=1)
        for name, (line_style, label) in curve_styles.items():
            series = numbers[f"{mode.label}, {name}"]
            signed = replace(series, y=scale * series.y, low=scale * series.low, high=scale * series.high)
            signed.draw_band(axes["a"], colour, ls=line_style, label=label if mode == Mode.CONFINED else None)
        paper_label = "paper" if mode == Mode.DIRECTED else None
        mark_paper_values(axes["a"], [event_time.mean()], [scale * float(evaluation.FIG_4_PAPER[mode])], paper_label)
    axes["a"].set_title("a  Fraction of tracks labelled confined (+) or directed (−)")
    axes["a"].set(xlabel="time (s)", ylabel="decision", ylim=(-1.1, 1.1))
    axes["a"].legend(loc="upper right")

    draw_paths(axes["b"], example.xy, example.true_modes, Runs(np.array([len(time)])), "µm", DOSSET_COLOURS)
    draw_confinement_inset(axes["b"], example.xy[example.true_modes == Mode.CONFINED], "µm")
    draw_mode_legend(axes["b"], example.true_modes, DOSSET_COLOURS, loc="lower right")
    axes["b"].set_title("b  The median track, in its true modes")
    draw_outputs(axes["c"], time, example.labels)
    axes["c"].set_title("c  Its outputs: bold where detected, grey lines at the true limits")
    return figure


if __name__ == "__main__":
    run_as_program()
