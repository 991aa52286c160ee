"""The diffusive states beside their targets and peers. Prints the tables of docs/states.md.

    python tests/benchmarks/states.py [SECTION ...] [--data DIRECTORY] [--files N]

The sections are andi, slab, halotag, switching, null, coverage, speed and scaling; by default all. DIRECTORY holds
benchmark/score_andi.py, benchmark/andi/ and tracks/plain/. Needs the `peers` extra, and OPENBLAS_NUM_THREADS=1.
"""

import argparse
import contextlib
import io
import sys
import time
import tracemalloc
from pathlib import Path

import matplotlib.cm
import numpy as np
import pandas as pd
from markdown_table import print_heading, print_row

import diffmodes
from diffmodes.features.runs import Runs
from diffmodes.segment.states.initialization import SAMPLE_ROW_COUNT
from diffmodes.segment.states.segment_means import compute_segment_means

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
from state_samples import Sample, simulate_slab, simulate_switching

FOCAL_DEPTH = 0.7  # µm
FRAME_INTERVAL = 0.0075  # s
PEER_LIFETIMES = ((5, 5), (5, 50), (50, 50))  # ExTrack is slow, and runs on these settings only
PEER_PIECE_LENGTH = 20
NO_ESCAPE = [1e6]  # ExTrack's cell dimensions
SCALING_CASES = (  # positions, track length, and the slow state's D beside a D of 1
    (100, 100, 1),
    (100, 100, 0.05),
    (10**5, 250, 0.05),
    (10**6, 250, 0.05),
    (10**6, 10**6, 0.05),
    (10**6, 2, 0.05),
)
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


def covers(interval, truth):
    return (interval[1] <= truth) & (truth <= interval[2])


def fit_extrack(tracks, max_D, noise_bounds):
    """Return ExTrack's two-state parameters for (tracks, positions, 2) coordinates, slowest state first."""
    from extrack import tracking

    start = tracking.generate_params(nb_states=2, LocErr_bounds=noise_bounds, D_max=max_D)
    by_length = {str(tracks.shape[1]): tracks}
    return tracking.param_fitting(by_length, 1, start, nb_states=2, verbose=0, cell_dims=NO_ESCAPE).params


def label_with_extrack(sample):
    """Fit ExTrack to as many positions as EM uses, and label all tracks, in its fastest arrangement.

    ExTrack loops over the lengths of tracks, so the fit gets pieces of one length, and the labelling batches.
    """
    from extrack import tracking

    pieces = Runs.from_starts(sample.tracks.index_in_run % PEER_PIECE_LENGTH == 0)
    starts = pieces.starts[pieces.lengths == PEER_PIECE_LENGTH][: SAMPLE_ROW_COUNT // PEER_PIECE_LENGTH]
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
        fit = sample.fit(focal_depth=FOCAL_DEPTH)
        bound = fit.parameters.corrected_share[:, 0]
        free_D = fit.parameters.K[:, -1]
        errors = [100 * (bound[0] - bound_fraction), 100 * (free_D[0] / D - 1)]
        rows.append([*errors, covers(bound, bound_fraction), covers(free_D, D), len(fit.parameters.kinds) == 2])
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
            rates = sample.fit().parameters.rates[0, [0, -1], [-1, 0]]
            errors = [100 * (rates * lifetimes - 1)]
            if substep_count > 1 and lifetimes in PEER_LIFETIMES:
                peer, _ = measure_time(fit_extrack, sample.xyz.reshape(-1, 10, 2), 0.02, [0.005, 0.1])
                errors.append(100 * (np.array([peer["p01"].value, peer["p10"].value]) * lifetimes - 1))
            print_row(lifetimes, "at any time" if substep_count > 1 else "between frames", *np.round(errors))


def show_null(_, file_count):
    rng = np.random.default_rng(0)
    single_state_count = changepoint_count = position_count = covered_count = 0
    for _ in range(file_count):
        lengths = 1 + rng.geometric(1 / rng.choice([3, 10, 30, 100]), 2000)
        lengths = lengths[: 1 + np.searchsorted(lengths.cumsum(), rng.choice([500, 2000, 6000]))]
        noise = rng.uniform(0, 1.5)
        sample = simulate_switching(rng, lengths, [1], [1], noise, substep_count=4, is_blurred=rng.random() < 0.5)
        fit = sample.select(rng.random(len(sample.tick)) > rng.choice([0, 0.1])).fit()
        single_state_count += len(fit.parameters.kinds) == 1
        covered_count += covers(fit.parameters.K[:, -1], 1)
        changepoint_count += fit.is_changepoint.sum()
        position_count += len(fit.state)
    print_heading("files", "with one state", "changepoints per 100 positions", "intervals that cover D")
    print_row(file_count, single_state_count, f"{100 * changepoint_count / position_count:.4f}", covered_count)


def show_coverage(data, _):
    table = read_andi(data, 8)
    segments = pd.DataFrame(analyze_table(table).segments).dropna(subset="alpha")
    truth = table.groupby("track")["alpha"].first()[segments["track"].astype(int)].to_numpy()
    is_covered = (segments["alpha_low"] <= truth) & (truth <= segments["alpha_high"])
    print_heading("segments with alpha", "mean error", "coverage")
    print_row(len(segments), f"{np.mean(segments['alpha'] - truth):.3f}", f"{is_covered.mean():.0%}")


def fit_and_label(sample):
    """Estimate the camera, fit and decode the states, and compute K and alpha of each visit."""
    fit = sample.fit()
    compute_segment_means(fit, Runs.from_equal_values(sample.tracks.run_index, fit.is_changepoint.cumsum()))


def show_speed(data, _):
    print_heading("experiment", "positions", "seconds", "ExTrack's", "ratio")
    for experiment in (3,):
        sample = convert_to_sample(read_andi(data, experiment))
        _, seconds = measure_time(fit_and_label, sample)
        _, peer_seconds = measure_time(label_with_extrack, sample)
        print_row(
            experiment, len(sample.tick), f"{seconds:.2f}", f"{peer_seconds:.0f}", f"{peer_seconds / seconds:.0f}"
        )


def show_scaling(*_):
    rng = np.random.default_rng(0)
    fit_and_label(simulate_switching(rng, [100], [1], [1], 0.1))  # resolves the lazy imports
    print_heading("positions", "track length", "seconds", "MB")
    for position_count, length, slow_D in SCALING_CASES:
        lengths = np.full(-(-position_count // 250), min(position_count, 250))
        parts = simulate_switching(rng, lengths, [slow_D, 1], [30, 30], 0)
        steps = np.diff(parts.xyz, axis=0, prepend=0) * (parts.tick > 0)[:, None]
        xyz = steps.cumsum(axis=0) + rng.normal(0, 0.1, steps.shape)
        sample = Sample(np.arange(position_count), xyz, Runs(np.full(position_count // length, length)), None)
        _, seconds = measure_time(fit_and_label, sample)
        tracemalloc.start()
        fit_and_label(sample)
        print_row(position_count, length, f"{seconds:.2f}", tracemalloc.get_traced_memory()[1] // 10**6)
        tracemalloc.stop()


SECTIONS = {
    "andi": show_andi,
    "slab": show_slab,
    "halotag": show_halotag,
    "switching": show_switching,
    "null": show_null,
    "coverage": show_coverage,
    "speed": show_speed,
    "scaling": show_scaling,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--files", type=int, default=100, help="simulated files in slab and null")
    options = parser.parse_args()
    for name in options.sections or SECTIONS:
        print(f"\n## {name}\n")
        SECTIONS[name](options.data, options.files)
