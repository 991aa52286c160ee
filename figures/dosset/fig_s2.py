"""Dosset Fig S2: sensitivity, specificity and computing time of the network and of three outside methods.

The outside methods are our reimplementations, in `figures/baselines`. The times depend on the machine, so they are
drawn but not saved with the other numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import process_time

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.baselines.bic import classify_by_bic
from diffmodes.figures.baselines.hmm_bayes import classify_by_hmm_bayes
from diffmodes.figures.baselines.svm import classify_by_svm, train_svm
from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.evaluation import EVENT_MODES, PAPER_TRACK_COUNT, reshape_by_track
from diffmodes.figures.dosset.models import ThresholdParameters, classify_recording, train_model, train_models
from diffmodes.figures.dosset.other_methods import classify_with_shipped_model
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, DOSSET_COLOURS, GREY, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_percent_interval
from diffmodes.figures.verdicts import Comparison, Evidence, ReplicationEstimate, estimate_from_samples
from diffmodes.segment import dosset
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording

NETWORK = "Dosset's network"
MEASURES = {"sensitivity": evaluation.score_sensitivity, "specificity": evaluation.score_specificity}
# The modes that each method detects. An asterisk marks a reimplementation.
METHOD_MODES = {
    NETWORK: EVENT_MODES,
    "BIC*": (Mode.CONFINED,),
    "HMM-Bayes*": (Mode.DIRECTED,),
    "SVM*": EVENT_MODES,
    "wagner": EVENT_MODES,
    "deep": EVENT_MODES,
}
BASELINE_SPECIFICITIES = {"BIC*": "> 95", "HMM-Bayes*": "> 95", "SVM*": "99.9"}  # the paper's, in per cent


@dataclass(frozen=True)
class Parameters(ThresholdParameters):
    """What a run can vary."""

    diameters: tuple[float, float] = evaluation.declare_diameters()
    speeds: tuple[float, float] = evaluation.declare_speeds()
    noise: float = declare_parameter(0.0, "positioning noise (µm)")
    track_count: int = evaluation.declare_track_count()
    bic_window: int = declare_parameter(dosset.WINDOW, "window of the BIC (frames)", minimum=5, maximum=300)
    hmm_states: int = declare_parameter(3, "most states of HMM-Bayes", quick=2, tiny=1, minimum=1, maximum=5)
    svm_window: int = declare_parameter(dosset.WINDOW, "window of the SVM (frames)", minimum=6, maximum=300)
    svm_examples: int = declare_parameter(3000, "the SVM's training windows", tiny=50, minimum=10, maximum=10_000)


@dataclass(frozen=True)
class Details:
    """The test tracks, and each method's labels and CPU time in ms per track."""

    recording: Recording
    labels: dict[str, np.ndarray]
    times: dict[str, float]


def _build_classifiers(context: Context, parameters: Parameters) -> dict[str, Callable[[Recording], np.ndarray]]:
    """Train the network and the SVM, and return each method's function from a recording to its modes."""
    model = train_model(context, parameters)
    # The SVM learns from independent tracks like the test tracks, with about five windows from each.
    training = evaluation.simulate_fig_s2_tracks(
        context, parameters.svm_examples // 5, parameters.diameters, parameters.speeds, parameters.noise, "svm tracks"
    )
    svm = train_svm(
        context.create_rng("svm training"),
        reshape_by_track(training, training.xyz),
        reshape_by_track(training, training.mode),
        parameters.svm_window,
        parameters.svm_examples,
    )

    def get_tracks(recording: Recording) -> np.ndarray:
        return reshape_by_track(recording, recording.xyz)

    return {
        NETWORK: lambda recording: classify_recording(model, recording).mode,
        "BIC*": lambda recording: classify_by_bic(get_tracks(recording), parameters.bic_window).ravel(),
        "HMM-Bayes*": lambda recording: classify_by_hmm_bayes(get_tracks(recording), parameters.hmm_states).ravel(),
        "SVM*": lambda recording: classify_by_svm(get_tracks(recording), svm).ravel(),
        "wagner": lambda recording: classify_with_shipped_model("wagner", recording).mode,
        "deep": lambda recording: classify_with_shipped_model("deep", recording).mode,
    }


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return each method's sensitivity and specificity, in per cent of frames."""
    numbers = Numbers()
    recording = evaluation.simulate_fig_s2_tracks(
        context, parameters.track_count, parameters.diameters, parameters.speeds, parameters.noise
    )
    numbers.details = Details(recording, labels={}, times={})
    for method, classify in _build_classifiers(context, parameters).items():
        start_time = process_time()
        labels = classify(recording)
        numbers.details.times[method] = 1000 * (process_time() - start_time) / parameters.track_count
        numbers.details.labels[method] = labels
        modes = METHOD_MODES[method]
        for measure, score in MEASURES.items():
            intervals = [compute_percent_interval(score(recording, labels, mode)) for mode in modes]
            mode_names = [mode.label for mode in modes]
            numbers.add_series(f"{measure}: {method}", "mode", mode_names, "% of frames", intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare the network's four values. Those of the outside programs are listed, but we ran none of them."""
    recording = numbers.details.recording
    models = train_models(context, parameters)
    labellings = [classify_recording(model, recording).mode for model in models]

    def estimate(score: Callable[..., np.ndarray], labellings: list[np.ndarray], mode: Mode) -> ReplicationEstimate:
        scores = [100 * score(recording, labels, mode) for labels in labellings]
        return estimate_from_samples(scores, PAPER_TRACK_COUNT)

    comparisons = []
    score_distant_frames = partial(evaluation.score_specificity, margin=parameters.window // 2)
    for mode in EVENT_MODES:
        sensitivity = estimate(evaluation.score_sensitivity, labellings, mode)
        paper = evaluation.FIG_S2_PAPER[mode]
        comparisons.append(Comparison(f"{mode.label}: sensitivity (%)", paper, sensitivity, evidence=Evidence.SELECTED))
        quantity = f"{mode.label}: specificity (%)"
        comparisons.append(Comparison(quantity, "> 95", estimate(evaluation.score_specificity, labellings, mode)))
        reading = "frames within half a window of the event are not counted"
        comparisons.append(Comparison(quantity, "> 95", estimate(score_distant_frames, labellings, mode), reading))
    for method, paper in BASELINE_SPECIFICITIES.items():
        for mode in METHOD_MODES[method]:
            quantity = f"{method.removesuffix('*')}, our reimplementation, {mode.label}: specificity (%)"
            specificity = estimate(evaluation.score_specificity, [numbers.details.labels[method]], mode)
            comparisons.append(Comparison(quantity, paper, specificity, is_comparable=False))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one row per method, in a panel for each measure and one for the time."""
    figure, axes = create_panels(1, 3, 4.8, 5.4, sharey=True)
    offsets = {Mode.CONFINED: -0.2, Mode.DIRECTED: 0.2}
    hatches = {Mode.CONFINED: "", Mode.DIRECTED: "//"}
    for ax, measure in zip(axes, MEASURES):
        for row, (method, modes) in enumerate(METHOD_MODES.items()):
            series = numbers[f"{measure}: {method}"]
            for index, mode in enumerate(modes):
                y = row + offsets[mode]
                style = {"color": DOSSET_COLOURS[mode], "hatch": hatches[mode], "edgecolor": "white"}
                label = mode.label if method == NETWORK else None
                ax.barh(y, series.y[index], 0.38, xerr=series.errors[:, [index]], label=label, **style)
                ax.text(104, y, f"{series.y[index]:.1f}", va="center", size=10)
        ax.set(title=measure, xlabel="% of frames", xlim=(0, 116), xticks=range(0, 101, 25))
    stated_sensitivities = [float(evaluation.FIG_S2_PAPER[mode]) for mode in offsets]
    mark_paper_values(axes[0], stated_sensitivities, list(offsets.values()))
    lower_bound = axes[1].axvline(95, color=BLACK, lw=1, ls="--", label="paper: above 95 %")

    bars = axes[2].barh(list(METHOD_MODES), list(numbers.details.times.values()), 0.6, color=GREY)
    axes[2].bar_label(bars, fmt="%.2g", padding=3, size=10)
    axes[2].set(title="computing time, without training", xlabel="CPU time per track (ms)")
    axes[2].margins(x=0.15)
    axes[2].invert_yaxis()
    handles, _ = axes[0].get_legend_handles_labels()
    figure.legend(handles=[*handles, lower_bound], loc="outside lower center", ncols=4)
    figure.suptitle("* our simplified reimplementation, not the authors' program", size=12)
    return figure


if __name__ == "__main__":
    run_as_program()
