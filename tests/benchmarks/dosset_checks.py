"""The tables of docs/replication-dosset.md that no figure gives: python tests/benchmarks/dosset_checks.py"""

from dataclasses import replace

import numpy as np
from markdown_table import print_heading, print_row

from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation, readings
from diffmodes.figures.dosset.models import (
    CALIBRATIONS,
    LAG_COUNT,
    ThresholdParameters,
    classify_recording,
    train_models,
)
from diffmodes.figures.verdicts import Comparison, Verdict
from diffmodes.segment import dosset, dosset_training
from diffmodes.sim.dosset import TEST_SPEEDS
from diffmodes.sim.modes import Mode

SEEDS = (0, 1, 2)
TRACK_COUNT = 1000


def count_agreements(context):
    """Return how many of the paper's twelve detection rates agree under each calibration."""
    details = readings.compute(context, readings.Parameters(lag_counts=(LAG_COUNT,))).details
    counts = []
    for calibration in CALIBRATIONS:
        estimates = details.estimates[readings.Reading(LAG_COUNT, calibration, "peak")]
        verdicts = [Comparison(case.name, case.paper, ours).verdict for case, ours in zip(details.cases, estimates)]
        counts.append(verdicts.count(Verdict.AGREES))
    return counts


def measure_directed_rates(context, models, speeds=TEST_SPEEDS, score=evaluation.score_peak_detection):
    """Return the per cent of directed events detected in Figs S1, 4 and S2. `speeds` applies to Fig S1's range."""

    def measure(recording, score=score):
        scores = [score(recording, classify_recording(model, recording).mode, Mode.DIRECTED) for model in models]
        return f"{100 * np.mean(scores):.0f}"

    def measure_fig_s1(lengths, speeds):
        recordings = [
            evaluation.simulate_fig_s1_tracks(context, TRACK_COUNT, Mode.DIRECTED, length, speeds=speeds)
            for length in lengths
        ]
        return " / ".join(map(measure, recordings))

    return [
        measure_fig_s1((40, 30, 20, 9), speeds),
        measure_fig_s1((20, 10), (evaluation.FIG_S1_FAST_SPEED,) * 2),
        measure(evaluation.simulate_fig_4_tracks(context, TRACK_COUNT)),
        measure(evaluation.simulate_fig_s2_tracks(context, TRACK_COUNT), evaluation.score_sensitivity),
    ]


def use_run_length(context, model, run_length):
    """Return `model` with the one threshold per mode of another run length."""
    levels = dosset_training.simulate_brownian_levels(context.create_rng("run length"), dosset.load_network(model))
    is_used = np.equal(dosset.RUN_LENGTHS, run_length)
    thresholds = np.where(is_used, dosset_training.calibrate_separate_thresholds(levels), dosset.UNUSED_THRESHOLD)
    return replace(model, arrays=model.arrays | {"thresholds": thresholds})


def list_experiments(context):
    """Yield each candidate cause of the gap in Fig S1's directed events, with its detection rates."""
    models = train_models(context, ThresholdParameters())
    yield "the declared reading", measure_directed_rates(context, models)
    variants = {
        "the paper's update after each example": ThresholdParameters(batch_size=1, rate=0.05),
        "20 hidden units": ThresholdParameters(hidden_units=20),
        "all 30 lags": ThresholdParameters(lag_count=30),
    }
    for name, parameters in variants.items():
        yield name, measure_directed_rates(context, train_models(context, parameters))
    long_run_models = [use_run_length(context, model, 30) for model in models]
    yield "the threshold of 30-frame runs", measure_directed_rates(context, long_run_models)
    yield "the mean over the event", measure_directed_rates(context, models, score=evaluation.score_sensitivity)
    for speeds in ((1, 2), (1.5, 1.5)):
        yield f"Fig S1 at speeds={speeds[0]},{speeds[1]}", measure_directed_rates(context, models, speeds)


if __name__ == "__main__":
    print_heading("seed", *CALIBRATIONS)
    for seed in SEEDS:
        print_row(seed, *count_agreements(Context("full", seed)))
    print_heading("experiment", "S1: 40 / 30 / 20 / 9 frames", "4 µm/s: 20 / 10 frames", "Fig 4", "Fig S2")
    for name, rates in list_experiments(Context("full")):
        print_row(name, *rates)
