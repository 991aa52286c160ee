"""Errors, calibration and segment counts of the three methods. Prints the tables of docs/deep.md.

    python tests/benchmarks/accuracy.py [DATA]

DATA holds benchmark/*.csv.gz (track,frame,x,y,truth) and tracks/controls/*.csv, whose names begin
with the known mode. Without it, only our own simulator is used. Needs pandas.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_table import print_heading, print_row

import diffmodes
from diffmodes import sim
from diffmodes.sim.experiments.simulation import ExperimentRanges, simulate_experiments
from diffmodes.sim.modes import MOTION_MODES

SUITES = ("membrane", "brief", "rare", "switching", "cell", "free", "whole")
THREE_MODE_SUITES = ("membrane", "brief")
CONFIGURATIONS = {
    "dosset": {"method": "dosset"},
    "wagner": {"method": "wagner"},
    "deep, independent": {"independent": True},
    "deep": {},
}


def classify_table(table, **options):
    """Return the positions table for an input that is sorted by track and frame."""
    tracks = diffmodes.Tracks.from_table(table.filter(["track", "frame", "x", "y", "z"]))
    return pd.DataFrame(diffmodes.analyze(tracks, **options).positions, index=table.index)


def compute_calibration_error(positions, truth):
    """Return the difference between the likeliest mode's probability and its accuracy, over ten equal bins."""
    probabilities = positions[[f"p_{mode}" for mode in sim.MODES if f"p_{mode}" in positions]].dropna()
    confidence = probabilities.max(axis=1)
    is_correct = probabilities.idxmax(axis=1).str.removeprefix("p_") == truth[probabilities.index]
    bin_totals = (confidence - is_correct).groupby(np.ceil(10 * confidence)).sum()
    return bin_totals.abs().sum() / len(confidence)


def count_mode_runs(track, mode):
    return ((track != track.shift()) | (mode != mode.shift())).sum()


def format_percentage(is_wrong):
    return f"{100 * np.mean(is_wrong):.1f}"


def score_suites(directory):
    print_heading("suite", *CONFIGURATIONS, "its calibration error", "its runs of one mode / true")
    for name in SUITES:
        table = pd.read_csv(directory / f"{name}.csv.gz").sort_values(["track", "frame"])
        modes = "normal,confined,directed" if name in THREE_MODE_SUITES else None
        results = {key: classify_table(table, modes=modes, **options) for key, options in CONFIGURATIONS.items()}
        errors = [format_percentage(positions["mode"] != table.truth) for positions in results.values()]
        calibration_error = compute_calibration_error(results["deep"], table.truth)
        run_ratio = count_mode_runs(table.track, results["deep"]["mode"]) / count_mode_runs(table.track, table.truth)
        print_row(name, *errors, f"{calibration_error:.3f}", f"{run_ratio:.2f}")


def score_experiment(suite_name, table, options):
    """Return the fraction of false modes (null), or of the minority that is missed. Its tracks come first."""
    minority_mode = table.truth.iloc[0]
    table = table.sort_values(["track", "frame"])
    modes = classify_table(table, **options)["mode"]
    if suite_name == "null":
        return modes.isin(["confined", "anomalous", "directed"]).mean()
    return (modes[table.truth == minority_mode] != minority_mode).mean()


def score_experiment_suites(directory):
    print_heading("suite: mean (worst experiment)", *CONFIGURATIONS)
    for name in ("null", "minority"):
        experiments = pd.read_csv(directory / f"{name}.csv.gz").groupby("experiment")
        cells = []
        for options in CONFIGURATIONS.values():
            errors = [score_experiment(name, table, options) for _, table in experiments]
            cells.append(f"{format_percentage(errors)} ({100 * max(errors):.0f})")
        print_row(name, *cells)


def score_recordings(directory):
    print_heading("recording", *CONFIGURATIONS)
    for path in sorted(directory.glob("*.csv")):
        known_mode = path.name.split("_")[0].replace("free", "normal")
        accepted = ["confined", "anomalous", "immobile"] if "confined_gold" in path.name else [known_mode]
        table = pd.read_csv(path)
        results = [classify_table(table, **options) for options in CONFIGURATIONS.values()]
        print_row(path.stem, *(format_percentage(~positions["mode"].isin(accepted)) for positions in results))


def score_simulations(recordings):
    is_wrong = []
    for track, frame, xyz, mode in recordings:
        table = pd.DataFrame({"track": track, "frame": frame, **dict(zip("xyz", xyz.T))})
        is_wrong.append(classify_table(table)["mode"] != np.take(sim.MODES, mode))
    return format_percentage(np.concatenate(is_wrong))


def score_dimensions():
    print_heading("deep, on our simulator", "2D", "3D")
    rng = np.random.default_rng(12345)
    stretches = sim.random_plan(rng, 300, 300, MOTION_MODES, 80, speed=1.0, radius=3, alpha=0.5)
    for name, z_noise in (("five modes, even noise", 1), ("five modes, 3 times the noise in z", 3)):
        camera = sim.Camera(0.3, exposure=0.5, z_noise=z_noise)
        print_row(name, *(score_simulations([sim.simulate(rng, stretches, camera, dims=dims)]) for dims in (2, 3)))
    errors = [score_simulations(simulate_experiments(rng, 100, dims, ExperimentRanges())) for dims in (2, 3)]
    print_row("100 new training experiments", *errors)


if __name__ == "__main__":
    for data_directory in map(Path, sys.argv[1:]):
        score_suites(data_directory / "benchmark")
        print()
        score_experiment_suites(data_directory / "benchmark")
        print()
        score_recordings(data_directory / "tracks" / "controls")
        print()
    score_dimensions()
