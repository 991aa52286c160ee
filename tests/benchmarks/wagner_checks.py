"""`wagner` beside the authors' plugin and on their free beads: the tables of docs/replication-wagner.md.

    python tests/benchmarks/wagner_checks.py TRACKS

TRACKS holds trajclassifier_results/, trackmate_tracks_xml/nanovesicles.xml and controls/free_nta_100nm.csv.
"""

import sys
from pathlib import Path

import numpy as np
from markdown_table import print_heading, print_row

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
from plugin_results import PLUGIN_DT, read_plugin_results

import diffmodes
from diffmodes.features import msd
from diffmodes.features.msd_fits import fit_normal, fit_power_law
from diffmodes.features.plugin_fits import fit_plugin_confined, fit_plugin_normal
from diffmodes.features.runs import Runs
from diffmodes.figures.context import Context
from diffmodes.figures.wagner import fig_3
from diffmodes.figures.wagner.training import MODE_NAMES, WAGNER_GENERATORS, TrainingParameters, get_training
from diffmodes.segment import wagner
from diffmodes.sim.modes import Mode
from diffmodes.sim.wagner import WAGNER_MODES

FILTER_RADIUS = 10
MIN_TRACK_LENGTH = 160
MIN_SEGMENT_LENGTH = 60
BEAD_DT = 1 / 30


def apply_moving_mode(modes, tracks):
    """The plugin's filter: the most frequent label within 10 positions, except at the ends of a track."""
    filtered = modes.copy()
    for start, stop in zip(tracks.starts, tracks.stops):
        for row in range(start + FILTER_RADIUS, stop - FILTER_RADIUS):
            filtered[row] = np.bincount(modes[row - FILTER_RADIUS : row + FILTER_RADIUS + 1]).argmax()
    return filtered


def label_with_each_generator(tracks, window, forests):
    """Return the labels by row name: for each forest, and then for the last with the plugin's filter."""
    labels = {
        f"{name} generator": wagner.classify_positions(tracks.frame, tracks.xyz, tracks.runs, forest, window).mode
        for name, forest in forests.items()
    }
    labels["and the moving-mode filter"] = apply_moving_mode(labels["released generator"], tracks.runs)
    return labels


def compare_with_plugin(directory, forests):
    tracks, segments = read_plugin_results(directory)
    rows = np.concatenate([segment.rows for segment in segments])
    plugin_modes = np.concatenate([np.full(len(segment.rows), segment.mode) for segment in segments])

    def format_shares(modes):
        return [f"{100 * np.mean(modes == mode):.0f}" for mode in WAGNER_MODES]

    print_heading(f"{len(rows):,} positions", *MODE_NAMES, "same mode as the plugin")
    print_row("the plugin", *format_shares(plugin_modes), "")
    for name, modes in label_with_each_generator(tracks, 10, forests).items():
        print_row(name, *format_shares(modes[rows]), f"{100 * np.mean(modes[rows] == plugin_modes):.0f}")

    ratios = []
    for segment in segments:
        if segment.mode == Mode.NORMAL and (plugin_D := float(segment.printed["(FIT) D"])) > 1e-8:
            (msd_D,) = fit_normal(msd(segment.xy[None], 4), np.ones((1, 5))) / PLUGIN_DT
            ratios.append(msd_D / plugin_D)
    print(f"\nmsd_D over the plugin's D, median of {len(ratios)} normal segments: {np.median(ratios):.2f}\n")

    print_heading("confined: positions", "its radius", "ours", "its goodness", "ours")
    for segment in segments:
        if segment.mode == Mode.CONFINED:
            fit = fit_plugin_confined(segment.xy, PLUGIN_DT)
            radius, goodness = segment.printed["(FIT) CONF. RADIUS"], segment.printed["Fit Goodness"]
            print_row(len(segment.xy), radius, f"{fit.radius:.3f}", goodness, f"{fit.goodness:.3f}")


def analyze_free_beads(directory, forests):
    tracks = diffmodes.read_tracks(directory / "controls" / "free_nta_100nm.csv", dt=BEAD_DT, pixel_size=1)

    def show_summary(name, modes, min_track_length=0, min_segment_length=0):
        segments = Runs.from_equal_values(tracks.runs.run_index, modes)
        track_indices = tracks.runs.run_index[segments.starts]
        is_kept = modes[segments.starts] != Mode.UNDETERMINED
        is_kept &= (segments.lengths >= min_segment_length) & (tracks.runs.lengths[track_indices] > min_track_length)
        is_normal = is_kept & (modes[segments.starts] == Mode.NORMAL)
        bounds = zip(segments.starts[is_normal], segments.stops[is_normal])
        D = [fit_plugin_normal(tracks.xyz[start:stop], BEAD_DT).D for start, stop in bounds if stop - start >= 9]
        track_count = len(np.unique(track_indices[is_kept]))
        print_row(
            name,
            track_count,
            f"{100 * segments.lengths[is_normal].sum() / segments.lengths[is_kept].sum():.1f}",
            f"{is_kept.sum() / track_count:.2f}",
            f"{np.mean(D):.2f} ± {np.std(D, ddof=1) / np.sqrt(len(D)):.2f}",
            f"{np.median(D):.2f}",
        )

    print()
    print_heading("", "tracks", "normal (%)", "segments per track", "mean D ± standard error", "median D")
    labels = label_with_each_generator(tracks, 90, forests)
    for name, modes in labels.items():
        show_summary(name, modes)
    filtered = labels["and the moving-mode filter"]
    show_summary("and no segments under 60", filtered, 0, MIN_SEGMENT_LENGTH)
    show_summary("and no tracks of 160 or fewer", filtered, MIN_TRACK_LENGTH, MIN_SEGMENT_LENGTH)
    distances = wagner.compute_rate_distances(tracks.frame, tracks.xyz, tracks.runs, forests["august-2016"])
    print("\nΔH from the rates 1, 2 and 3:", np.round(distances, 3))


def compare_definitions_of_r(forest):
    print()
    for reference_steps in (60, 500):
        parameters = fig_3.Parameters(reference_steps=reference_steps)
        tracks = fig_3.simulate_tracks(np.random.default_rng(0), parameters, Mode.DIRECTED, snr=1, parameter=7)
        sensitivity = fig_3.measure_sensitivity(forest, tracks, Mode.DIRECTED, 60).mean()
        print(f"R = 7 over {reference_steps} steps, SNR 1: sensitivity {sensitivity:.2f}")


def vary_the_lags_of_alpha():
    print()
    tracks = np.random.default_rng(0).standard_normal((10_000, 60, 2))
    for max_lag in (10, 20, 30, 59):
        curves = msd(tracks, max_lag, overlapping=False)
        pair_counts = np.broadcast_to(59 // np.maximum(np.arange(max_lag + 1), 1), curves.shape)
        _, alphas = fit_power_law(curves, pair_counts)
        print(f"Pure noise, non-overlapping lags 1–{max_lag}: {100 * np.mean(alphas < 0.06):.1f} % have α < 0.06")


def run_checks(directory, context):
    models = {name: get_training(context, TrainingParameters(generator=name)).model for name in WAGNER_GENERATORS}
    forests = {name: wagner.load_forest(model) for name, model in models.items()}
    compare_with_plugin(directory, forests)
    analyze_free_beads(directory, forests)
    compare_definitions_of_r(forests["august-2016"])
    vary_the_lags_of_alpha()


if __name__ == "__main__":
    run_checks(Path(sys.argv[1]), Context("full"))
