"""The estimators beside the papers' fits, on simulated segments. Prints the tables of docs/parameters.md.

python tests/benchmarks/estimators.py [known] [detected] [camera] [--all]     (--all: one row for each setting)
python tests/benchmarks/estimators.py reference DIRECTORY                     (the directory of the reference data)
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from markdown_table import print_heading, print_row

sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))

from simulated_segments import estimate_camera, simulate_segments

import diffmodes
from diffmodes import sim
from diffmodes.features.fitting.estimators import estimate_parameters
from diffmodes.segment.pipeline.paper_fits import fit_paper_models
from diffmodes.sim.free import compute_speed_from_directedness
from diffmodes.sim.traps import compute_radius_from_boundedness

SEGMENT_COUNT = 600
SNRS = (2, 5)
# Each parameter's mode, and its true values for a number of steps at D = 1: R 6 and 17; B 3, 6 and 12.
CASES = {
    "D": ("normal", lambda step_count: [1.0]),
    "speed": ("directed", lambda step_count: compute_speed_from_directedness([6, 17], 1, step_count)),
    "radius": ("confined", lambda step_count: compute_radius_from_boundedness(np.array([3, 6, 12]), 1, step_count)),
    "alpha": ("anomalous", lambda step_count: [0.3, 0.5, 0.7]),
}
RECORDINGS = {  # positions, dimensions, camera
    "30": (30, 2, {}),
    "100": (100, 2, {}),
    "400": (400, 2, {}),
    "100, 3D": (100, 3, {}),
    "100, blur and gaps": (100, 2, {"exposure": 1, "missed": 0.1}),
}


def compute_cramer_rao_bound(step_count, noise, dimension_count):
    """Return the least standard deviation of an unbiased estimate of D = 1, even if the noise is known."""
    variances = 2 + 2 * noise**2 * (1 - np.cos(np.pi * np.arange(1, step_count + 1) / (step_count + 1)))
    return (dimension_count / 2 * np.sum((2 / variances) ** 2)) ** -0.5


def measure_setting(rng, name, truth, snr, position_count, dimension_count, camera_settings):
    mode = CASES[name][0]
    speed = truth if mode == "directed" else 0
    noise = np.hypot(1, speed) / snr
    camera = sim.Camera(noise, **camera_settings)
    segments = simulate_segments(rng, mode, camera, SEGMENT_COUNT, position_count, dimension_count, **{name: truth})
    estimate = estimate_parameters(segments, estimate_camera(segments)).parameters[name]
    paper_values = fit_paper_models(segments)[f"msd_{name}"]
    has_value = ~np.isnan(estimate.value)
    rmse = np.sqrt(np.mean((estimate.value[has_value] - truth) ** 2))
    paper_rmse = np.sqrt(np.nanmean((paper_values[has_value] - truth) ** 2))
    has_bound = name == "D" and not camera_settings
    bound = compute_cramer_rao_bound(position_count - 1, noise, dimension_count) if has_bound else np.nan
    is_covered = (estimate.low <= truth) & (truth <= estimate.high)
    return {
        "bias %": 100 * (estimate.value[has_value].mean() / truth - 1),
        "paper's bias %": 100 * (np.nanmean(paper_values) / truth - 1),
        "coverage %": 100 * is_covered[has_value].mean(),
        "empty %": 100 * np.mean(~has_value),
        "RMSE / paper's": rmse / paper_rmse,
        "RMSE / bound": rmse / bound,
    }


def format_range(values, decimals):
    low, high = (f"{round(value, decimals) + 0:.{decimals}f}" for value in (min(values), max(values)))
    if low == "nan":
        return ""
    return low if low == high else f"{low} to {high}"


def report_known_segments(rng):
    for index, (name, label) in enumerate(product(CASES, RECORDINGS)):
        recording = RECORDINGS[label]
        settings = list(product(CASES[name][1](recording[0] - 1), SNRS))
        rows = [measure_setting(rng, name, truth, snr, *recording) for truth, snr in settings]
        if index == 0:
            print_heading("", "positions", *rows[0])
        groups = {name: rows}
        if "--all" in sys.argv:
            groups = {f"{name} = {truth:.3g}, SNR {snr}": [row] for (truth, snr), row in zip(settings, rows)}
        for title, group in groups.items():
            print_row(
                title, label, *(format_range([row[key] for row in group], 0 if "%" in key else 2) for key in rows[0])
            )


def report_detected_segments(rng):
    """Every segment that `deep` reports counts, whether or not its mode and its ends are right."""
    truth = {"D": 1, "speed": 1.0, "radius": 3.5, "alpha": 0.5}
    print_heading("", "SNR", "segments under 100: bias %", "coverage %", "from 100: bias %", "coverage %")
    for snr in SNRS:
        plan = sim.random_plan(rng, 400, 500, range(4), 110, **truth)
        track, frame, xy, _ = sim.simulate(rng, plan, sim.Camera(1 / snr))
        tracks = diffmodes.Tracks.from_table({"track": track, "frame": frame, "x": xy[:, 0], "y": xy[:, 1]})
        segments = diffmodes.analyze(tracks).segments
        is_long = segments["n_positions"] >= 100
        for name, (mode, _) in CASES.items():
            has_value = (segments["mode"] == mode) & ~np.isnan(segments[name])
            is_covered = (segments[f"{name}_low"] <= truth[name]) & (truth[name] <= segments[f"{name}_high"])
            cells = []
            for selected in (has_value & ~is_long, has_value & is_long):
                cells.append(format_range([100 * (segments[name][selected].mean() / truth[name] - 1)], 0))
                cells.append(format_range([100 * is_covered[selected].mean()], 0))
            print_row(name, snr, *cells)


def report_camera(rng, file_count=10):
    """The noise and exposure of files of 100 free tracks of 100 positions, at a noise of 0.3 unless it varies."""
    varied_D = np.geomspace(0.01, 3, 100)
    files = {
        "D from 0.01 to 3": (varied_D, 0.3),
        "D = 1": (np.ones(100), 0.3),
        "D = 1, noise 0.1 or 1.5": (np.ones(100), np.tile([0.1, 1.5], 50)),
    }
    print_heading("", "exposure", "estimated", "in range %", "noise varies %", "D: bias %", "coverage %")
    for (label, (D, noise)), exposure in product(files.items(), (0, 0.5, 1)):
        rows = []
        for _ in range(file_count):
            segments = simulate_segments(rng, "normal", sim.Camera(noise, exposure), 100, 100, D=D)
            camera = estimate_camera(segments)
            lowest, highest = camera.exposure_range
            estimate = estimate_parameters(segments, camera).parameters["D"]
            coverage = np.mean((estimate.low <= D) & (estimate.high >= D))
            bias = np.mean(estimate.value / D) - 1
            rows.append((camera.exposure, lowest <= exposure <= highest, camera.noise_varies, bias, coverage))
        exposures, *fractions = np.transpose(rows)
        print_row(label, exposure, format_range(exposures, 2), *(format_range([100 * f.mean()], 0) for f in fractions))


def report_reference_data(directory):
    """Data that the project's simulators did not make."""
    print_heading("data", "exposure (range)", "result")

    def analyze_tracks(tracks):
        result = diffmodes.analyze(tracks)
        record = result.settings["inputs"][0]
        return result.segments, "{:.2f} ({:.2f} to {:.2f})".format(
            record["exposure_in_frames"], *record["exposure_range"]
        )

    table = np.genfromtxt(directory / "benchmark" / "andi" / "exp8.csv.gz", delimiter=",", names=True)
    track_ids = table["track"].astype(int)
    columns = {"track": track_ids, "frame": table["frame"].astype(int), "x": table["x"], "y": table["y"]}
    segments, exposure = analyze_tracks(diffmodes.Tracks.from_table(columns))
    alpha_by_track = dict(zip(track_ids, table["alpha"]))
    truth = np.array([alpha_by_track[int(track)] for track in segments["track"]])
    has_alpha = ~np.isnan(segments["alpha"])
    bias = np.mean((segments["alpha"] - truth)[has_alpha])
    coverage = np.mean(((segments["alpha_low"] <= truth) & (truth <= segments["alpha_high"]))[has_alpha])
    result = f"alpha in {has_alpha.sum()} segments: bias {bias:.2f}, coverage {100 * coverage:.0f} %"
    print_row("AnDi experiment 8, which has no blur", exposure, result)

    segments, exposure = analyze_tracks(diffmodes.read_tracks(directory / "tracks" / "imaris" / "tcells_position.csv"))
    print_row("T cells in 3D (BEHAV3D)", exposure, f"median alpha {np.nanmedian(segments['alpha']):.2f}")

    beads = {
        "100 nm beads in an NTA instrument": ("free_nta_100nm.csv", 1 / 30),
        "1 µm beads, trackpy's bulk-water example": ("free_bulk_water_drift_removed.csv", 1 / 24),
    }
    for label, (name, dt) in beads.items():
        tracks = diffmodes.read_tracks(directory / "tracks" / "controls" / name, dt, pixel_size=1)
        segments, exposure = analyze_tracks(tracks)
        is_free = (segments["mode"] == "normal") & ~np.isnan(segments["D"])
        D = np.average(segments["D"][is_free], weights=segments["n_positions"][is_free])
        print_row(label, exposure, f"D {D:.3g} µm²/s, weighted by segment length")


def main(arguments):
    if "reference" in arguments:
        report_reference_data(Path(arguments[-1]))
        return
    reports = {"known": report_known_segments, "detected": report_detected_segments, "camera": report_camera}
    selected_names = [name for name in reports if name in arguments] or list(reports)
    for seed, (name, report) in enumerate(reports.items(), 1):
        if name in selected_names:
            report(np.random.default_rng(seed))
            print()


if __name__ == "__main__":
    main(sys.argv[1:])
