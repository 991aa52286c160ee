"""The diffusive states beside their targets and peers. Prints the tables of docs/states.md.

    python tests/benchmarks/states.py [SECTION ...] [--data DIRECTORY] [--files N]

The sections are andi, slab, halotag, switching, null, comparisons and speed; by default all. DIRECTORY holds
benchmark/score_andi.py, benchmark/andi/ and tracks/plain/. Needs the `peers` extra, and OPENBLAS_NUM_THREADS=1.
"""

import argparse
import contextlib
import io
import sys
import time
from pathlib import Path

import matplotlib.cm
import numpy as np
import pandas as pd
from markdown_table import print_heading, print_row

import diffmodes
from diffmodes.features.runs import Runs
from diffmodes.segment.states.fit import SELECTION_STEP_COUNT
from diffmodes.tables.table import list_rows

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
from state_samples import (
    Sample,
    covers,
    draw_directions,
    join_samples,
    list_states,
    record_paths,
    simulate_fractional,
    simulate_free,
    simulate_runs,
    simulate_slab,
    simulate_switching,
    simulate_traps,
)

FOCAL_DEPTH = 0.7  # µm
FRAME_INTERVAL = 0.0075  # s
PEER_LIFETIMES = ((5, 5), (5, 50), (50, 50))  # ExTrack is slow, and runs on these settings only
PEER_PIECE_LENGTH = 20
NO_ESCAPE = [1e6]  # ExTrack's cell dimensions
MAX_SLOW_D = 0.1  # µm²/s
TYPE_CODES = {"immobile": 0, "confined": 1}


def measure_time(function, *arguments, **keywords):
    """Return the function's result and its CPU time in seconds, with its printed output discarded."""
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        result = function(*arguments, **keywords)
    return result, time.process_time() - start


def analyze_table(table):
    return diffmodes.analyze(diffmodes.Tracks.from_table(table[["track", "frame", "x", "y"]]), jobs=1)


def read_andi(data, experiment):
    return pd.read_csv(data / "benchmark" / "andi" / f"exp{experiment}.csv.gz")


def convert_to_sample(table, scale=1):
    tracks = Runs.from_equal_values(table["track"].to_numpy())
    return Sample(table["frame"].to_numpy(), table[["x", "y"]].to_numpy() * scale, tracks, None)


def convert_to_table(sample):
    return pd.DataFrame(
        {"track": sample.tracks.run_index, "frame": sample.tick, "x": sample.xyz[:, 0], "y": sample.xyz[:, 1]}
    )


def fit_extrack(tracks, max_D, noise_bounds):
    """Return ExTrack's two-state parameters for (tracks, positions, 2) coordinates, slowest state first."""
    from extrack import tracking

    start = tracking.generate_params(nb_states=2, LocErr_bounds=noise_bounds, D_max=max_D)
    by_length = {str(tracks.shape[1]): tracks}
    return tracking.param_fitting(by_length, 1, start, nb_states=2, verbose=0, cell_dims=NO_ESCAPE).params


def label_with_extrack(sample):
    """Fit ExTrack to as many positions as our choice of states uses, and label all tracks, in its fastest arrangement.

    ExTrack loops over the lengths of tracks, so the fit gets pieces of one length, and the labelling batches.
    """
    from extrack import tracking

    pieces = Runs.from_starts(sample.tracks.index_in_run % PEER_PIECE_LENGTH == 0)
    starts = pieces.starts[pieces.lengths == PEER_PIECE_LENGTH][: SELECTION_STEP_COUNT // PEER_PIECE_LENGTH]
    parameters = fit_extrack(sample.xyz[starts[:, None] + np.arange(PEER_PIECE_LENGTH)], 3, [0.03, 0.5])
    by_length = {str(xyz.shape[1]): xyz for _, xyz in sample.tracks.group_by_length(sample.xyz)}
    return tracking.predict_Bs(by_length, 1, parameters, cell_dims=NO_ESCAPE, nb_states=2, nb_max=1000)


def fit_saspt(sample, frame_interval):
    """Return saSPT's occupation of the states with D under MAX_SLOW_D, on its default grid."""
    matplotlib.cm.get_cmap = matplotlib.colormaps.get_cmap  # saspt 0.4.0 imports this removed function
    import saspt

    detections = convert_to_table(sample).rename(columns={"track": "trajectory"})
    array = saspt.StateArray.from_detections(
        detections, likelihood_type=saspt.RBME, pixel_size_um=1, frame_interval=frame_interval, focal_depth=FOCAL_DEPTH
    )
    return array.posterior_occs[array.diff_coefs < MAX_SLOW_D].sum()


def show_andi(data, _):
    sys.path.append(str(data / "benchmark"))
    from score_andi import METRICS, compute_metrics

    print_heading("experiment", "states", *METRICS)
    scores = []
    for experiment in range(1, 10):
        table = read_andi(data, experiment)
        result = analyze_table(table)
        positions = pd.DataFrame(result.positions)[["track", "segment"]]
        segments = positions.merge(pd.DataFrame(result.segments), how="left")
        type_codes = segments["mode"].map(TYPE_CODES).fillna(2 + (segments["alpha_mean"] >= 1.9))
        prediction = np.column_stack([segments[["segment", "K_mean", "alpha_mean"]], type_codes])
        scores.append(compute_metrics(table["track"].to_numpy(), table[["K", "alpha", "state"]].to_numpy(), prediction))
        print_row(experiment, segments["state"].nunique(), *(f"{value:.3f}" for value in scores[-1]))
    print_row("mean", "", *(f"{value:.3f}" for value in np.mean(scores, axis=0)))


def show_slab(_, file_count):
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(file_count):
        bound_fraction = rng.uniform(0.1, 0.5)
        D = rng.uniform(2, 10) * FRAME_INTERVAL
        sample = simulate_slab(rng, 12_000, bound_fraction, D, 0.03, FOCAL_DEPTH)
        bound, *_, free = states = list_states(sample.analyze(focal_depth=FOCAL_DEPTH))
        errors = [100 * (bound["share_corrected"] - bound_fraction), 100 * (free["D"] / D - 1)]
        rows.append([*errors, covers(bound, "share_corrected", bound_fraction), covers(free, "D", D), len(states) == 2])
    rows = np.array(rows)
    print_heading("quantity", "mean error", "RMS error", "largest error", "coverage")
    for name, errors, is_covered in zip(("bound fraction (points)", "free D (%)"), rows.T, rows.T[2:]):
        sizes = (errors.mean(), np.sqrt(np.mean(errors**2)), np.abs(errors).max())
        print_row(name, *(f"{size:.1f}" for size in sizes), f"{is_covered.mean():.0%}")
    print(f"\ntwo states in {rows[:, 4].sum():.0f} of {file_count} files")


def show_halotag(data, _):
    table = pd.read_csv(data / "tracks" / "plain" / "saspt_halotag_nls.csv").rename(columns={"trajectory": "track"})
    sample = convert_to_sample(table.sort_values(["track", "frame"]), scale=0.16)
    tracks = diffmodes.Tracks.from_table(convert_to_table(sample), pixel_size=1, dt=0.00748)
    result, seconds = measure_time(diffmodes.analyze, tracks, focal_depth=FOCAL_DEPTH, jobs=1)
    states = pd.DataFrame(result.comparisons["states"]).query("level == 'file'")
    slow_shares = states[states["D"] < MAX_SLOW_D].filter(like="share_corrected").sum()
    slow_fraction, peer_seconds = measure_time(fit_saspt, sample, 0.00748)
    print_heading("method", "slow fraction", "D of the states", "seconds")
    print_row("diffmodes", slow_shares.to_numpy().round(3), states["D"].to_numpy().round(1), f"{seconds:.2f}")
    print_row("saSPT", f"{slow_fraction:.3f}", "", f"{peer_seconds:.2f}")


def show_switching(*_):
    rng = np.random.default_rng(0)
    print_heading("lifetimes (slow, fast)", "switches", "error of the rates (%)", "ExTrack's")
    for lifetimes in ((5, 5), (5, 50), (50, 5), (15, 15), (50, 50)):
        for substep_count in (1, 8):
            lengths = np.full(4000, 10)
            sample = simulate_switching(rng, lengths, [0, 0.005], lifetimes, 0.02, substep_count=substep_count)
            rates = 1 / np.array([state["lifetime"] for state in list_states(sample.analyze())])[[0, -1]]
            errors = [100 * (rates * lifetimes - 1)]
            if substep_count > 1 and lifetimes in PEER_LIFETIMES:
                peer, _ = measure_time(fit_extrack, sample.xyz.reshape(-1, 10, 2), 0.02, [0.005, 0.1])
                errors.append(100 * (np.array([peer["p01"].value, peer["p10"].value]) * lifetimes - 1))
            print_row(lifetimes, "at any time" if substep_count > 1 else "between frames", *np.round(errors))


def simulate_population(rng, mode, dims):
    """Return one population with random sizes, noise and missed frames, and its true parameters."""
    length = rng.choice([12, 30, 100, 300])
    track_count = max(rng.choice([1500, 3000, 6000]) // length, 6)
    noise = rng.uniform(0.1, 0.8)
    match mode:
        case "normal":
            sample, truth = simulate_free(rng, track_count, length, 1, 2 * noise, dims), {"D": 1}
        case "anomalous":
            sample, truth = simulate_fractional(rng, track_count, length, 1, 0.5, noise, dims), {"K": 1, "alpha": 0.5}
        case "confined":
            sample, truth = simulate_traps(rng, track_count, length, 4, 1, noise, dims), {"D": 1, "radius": 4}
        case "directed":
            sample, truth = simulate_runs(rng, track_count, length, 1.5, 1, noise, dims), {"D": 1, "speed": 1.5}
    return sample.select(rng.random(len(sample.tick)) > rng.choice([0, 0.1])), truth


def show_null(_, file_count):
    rng = np.random.default_rng(0)
    print_heading("population", "files", "one state of that mode", "intervals that cover", "check objects")
    for mode in ("normal", "anomalous", "confined", "directed"):
        is_right, is_covered, is_misfit = [], [], []
        for index in range(file_count):
            sample, truth = simulate_population(rng, mode, 2 + (index % 3 == 0))
            states = list_states(sample.analyze())
            is_right.append([state["mode"] for state in states] == [mode])
            is_covered += [covers(states[0], *each) for each in truth.items() if is_right[-1]]
            is_misfit.append(any(state["misfit"] for state in states))
        print_row(mode, file_count, *(f"{np.mean(each):.0%}" for each in (is_right, is_covered, is_misfit)))


def simulate_cell(rng, design, size, length, noise, factor):
    """Return one cell of about `size` positions. Cells differ by 10 % in D, and `factor` multiplies the free D."""
    D = factor * rng.lognormal(0, 0.1)
    track_count = max(int(size * rng.uniform(0.6, 1.4) / length), 4)
    if design == "binding":
        return simulate_switching(rng, np.full(3 * track_count, length // 3), [0, D], [25, 25], noise)
    if design == "loci":
        counts = 1 + rng.multinomial(track_count, [0.5, 0.5])
        loci = simulate_fractional(rng, counts[0], length, 0.15 * rng.lognormal(0, 0.1), 0.5, noise)
        return join_samples(loci, simulate_free(rng, counts[1], length, D, noise))
    visit_index = np.cumsum(rng.random((track_count, length)) < 1 / 25, axis=1) + rng.integers(2, size=(track_count, 1))
    headings = np.take_along_axis(draw_directions(rng, track_count, length + 2, 2), visit_index[..., None], axis=1)
    transport = 2 * rng.lognormal(0, 0.05) * headings * (visit_index % 2)[..., None]
    diffusion = np.sqrt(2 * D * np.where(visit_index % 2, 1 / factor, 1))[..., None] * rng.normal(size=headings.shape)
    return record_paths(rng, np.cumsum(transport + diffusion, axis=1), noise)


def compare_conditions(rng, design, factor):
    """Return the clear differences of two conditions, each with its own file count, size, track length and noise."""
    files = []
    for condition, condition_factor in (("control", 1), ("treated", factor)):
        settings = (rng.choice([1000, 3000]), rng.choice([40, 70, 120]), rng.uniform(0.2, 0.5), condition_factor)
        files += [simulate_cell(rng, design, *settings).to_tracks(condition) for _ in range(rng.integers(3, 9))]
    contrasts = diffmodes.analyze(files, jobs=1).contrasts
    return {row["quantity"] for row in list_rows(contrasts) if row["p_value"] < 0.05}


def show_comparisons(_, run_count):
    rng = np.random.default_rng(0)
    print_heading("cells", "identical conditions with any difference", "twofold D found")
    for design in ("binding", "loci", "cargo"):
        false_differences = [compare_conditions(rng, design, 1) for _ in range(run_count // 3)]
        found = ["D" in compare_conditions(rng, design, 2) for _ in range(run_count // 6)]
        quantities = ", ".join(sorted(set().union(*false_differences)))
        false_count = f"{sum(map(bool, false_differences))} of {len(false_differences)} {quantities}"
        print_row(design, false_count, f"{sum(found)} of {len(found)}")


def show_speed(data, _):
    print_heading("experiment", "positions", "seconds", "ExTrack's", "ratio")
    table = read_andi(data, 3)
    analyze_table(table[:100])  # resolves the lazy imports
    _, seconds = measure_time(analyze_table, table)
    _, peer_seconds = measure_time(label_with_extrack, convert_to_sample(table))
    print_row(3, len(table), f"{seconds:.2f}", f"{peer_seconds:.0f}", f"{peer_seconds / seconds:.0f}")


SECTIONS = {
    "andi": show_andi,
    "slab": show_slab,
    "halotag": show_halotag,
    "switching": show_switching,
    "null": show_null,
    "comparisons": show_comparisons,
    "speed": show_speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument(
        "--files", type=int, default=60, help="simulated files in slab and null, and runs in comparisons"
    )
    options = parser.parse_args()
    for name in options.sections or SECTIONS:
        print(f"\n## {name}\n")
        SECTIONS[name](options.data, options.files)
