"""Print the tables of docs/preprocessing.md: how often each correction is applied, and how well it works.

python tests/benchmarks/artefacts.py [--files 40] [--seed 0] [--only drift,errors]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from markdown_table import print_heading, print_row

sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))

from recordings import (
    add_drift,
    add_errors,
    add_hops,
    add_rotation,
    add_transport,
    cut_long_steps,
    interpolate_positions,
    record_filaments,
    record_modes,
    record_walks,
    round_coordinates,
)

from diffmodes.features.runs import Runs
from diffmodes.segment.errors import InputError
from diffmodes.sim.modes import MOTION_MODES


def compute_curved_path(frame):
    return 40 * (1 - np.exp(-frame / 60)) + 12j * np.sin(frame / 30)


def record_two_states(rng, dims, fast_share, visit_length, track_count=60, length=100):
    """Bound particles with visits of `visit_length` steps to a state whose steps are 10 times the noise."""
    is_fast = np.repeat(rng.random(track_count * length // visit_length) < fast_share, visit_length)
    return record_walks(rng, dims, track_count, length, step=2.0 * is_fast)


def record_broad(rng, dims):
    return record_walks(rng, dims, 200, 20, step=np.repeat(rng.lognormal(0, 0.5, 200), 20))


def record_sparse_drift(rng, dims, speed):
    return add_drift(record_walks(rng, dims, 500, 8, duration=2000), lambda frame: speed * frame)


def record_transport(rng, dims, speeds, length=25):
    return add_transport(rng, record_walks(rng, dims, len(speeds), length), speeds)


# Each entry draws one file from a generator and the number of dimensions.
CLEAN = {
    **{mode.label: lambda *args, mode=mode: record_modes(*args, [mode]) for mode in MOTION_MODES},
    "five modes that switch": lambda *args: record_modes(*args, MOTION_MODES),
    "4 free tracks": lambda *args: record_walks(*args, 4, 300),
    "1,000 tracks of 5 positions": lambda *args: record_walks(*args, 1000, 5, duration=1000),
    "log-normal D": record_broad,
    "whole pixels of 1 step": lambda *args: round_coordinates(record_walks(*args), 1),
    "whole pixels of 4 steps": lambda *args: round_coordinates(record_walks(*args), 4),
    "whole pixels, five modes": lambda *args: round_coordinates(record_modes(*args, MOTION_MODES), 1),
    "bound, with hops of 3 steps": lambda rng, dims: add_hops(rng, record_walks(rng, dims, step=0), 5),
    "bound, 2 % fast for 10 steps": lambda *args: record_two_states(*args, 0.02, 10),
    "bound, 10 % fast for 4 steps": lambda *args: record_two_states(*args, 0.1, 4),
    "tracks of 3 positions, 10 % fast": lambda *args: record_two_states(*args, 0.1, 3, 2000, 3),
    "one-way transport, speeds ± 20 %": lambda rng, dims: record_transport(rng, dims, rng.normal(0.7, 0.14, 60)),
    "flow of 1 per frame ± 15 %": lambda rng, dims: record_transport(rng, dims, rng.normal(1, 0.15, 35), 40),
    "one-way transport of a third": lambda *args: record_transport(*args, np.repeat([0, 0, 1.0], 15), 100),
    "one-way transport of 80 %": lambda *args: record_transport(*args, np.repeat([0, 1.0, 1, 1, 1], 8), 100),
    "transport along filaments": lambda *args: record_filaments(*args, step=0.3, speed=1),
    "the same, with pauses and reversals": lambda *args: record_filaments(*args, step=0, speed=1, run_length=15),
}
DRIFTING = {
    "3 fixed beads": lambda *args: add_drift(record_walks(*args, 3, 200, step=0), compute_curved_path),
    "6 slow particles": lambda *args: add_drift(record_walks(*args, 6, 200, step=0.1), compute_curved_path),
    "30 free tracks": lambda *args: add_drift(record_walks(*args), compute_curved_path),
    "the same, 0.15 per frame": lambda *args: add_drift(record_walks(*args), lambda frame: 0.15 * frame),
    "the same, 2 per frame": lambda *args: add_drift(record_walks(*args), lambda frame: 2 * frame),
    "the same, stage jump of 20": lambda *args: add_drift(record_walks(*args), lambda frame: 20 * (frame > 50)),
    "five modes": lambda *args: add_drift(record_modes(*args, MOTION_MODES, 60), compute_curved_path),
    "five modes, 0.5 per frame": lambda *args: add_drift(
        record_modes(*args, MOTION_MODES, 60), lambda frame: frame / 2
    ),
    "500 tracks of 8, two at a time, 1 per frame": lambda *args: record_sparse_drift(*args, 1),
    "the same, at 2 per frame": lambda *args: record_sparse_drift(*args, 2),
    "rotation, 0.3° per frame": lambda *args: add_rotation(record_walks(*args, 20, 200, step=0.3), 0.3),
}
ERRORS = {
    f"{share:.1%} wrong {name}": lambda rng, dims, share=share, name=name: add_errors(
        rng, record_walks(rng, dims), share, name == "links"
    )
    for name in ("links", "centres")
    for share in (0.005, 0.02, 0.15)
}
INTERPOLATED = {
    f"{share:.0%} filled, rounded to {resolution:g}": lambda rng, dims, share=share, resolution=resolution: (
        round_coordinates(interpolate_positions(rng, record_walks(rng, dims), share), resolution)
    )
    for share, resolution in ((0.02, 1e-9), (0.3, 1e-9), (0.3, 0.01), (0.3, 0.1))
}
TRUNCATED = {
    f"radius {radius:g}, {count * 30:,} positions": lambda rng, dims, radius=radius, count=count: cut_long_steps(
        record_walks(rng, dims, count, 30), radius
    )
    for radius, count in ((2, 30), (2, 300), (3, 30), (3, 300), (3.7, 300))
}
FILAMENTS = {
    "30 tracks of 100": record_filaments,
    "300 tracks of 15": lambda *args: record_filaments(*args, 300, 15),
    "steps of twice the noise": lambda *args: record_filaments(*args, step=0.4),
}


def list_corrections(recording):
    """Return the names of the corrections that are applied to `recording`."""
    try:
        prepared = recording.prepare()
    except InputError:
        return ["refusal"]
    is_applied = {
        "drift": prepared.is_drift_subtracted,
        "flags": prepared.is_impossible_step.any(),
        "interpolation": prepared.interpolated_position_count,
        "radius": prepared.max_jump,
    }
    return [name for name, value in is_applied.items() if value]


def score_clean(recording):
    corrections = list_corrections(recording)
    return {"any": bool(corrections)} | {
        name: name in corrections for name in ("drift", "flags", "interpolation", "radius", "refusal")
    }


def score_drift(recording):
    """The remainder is the RMS of the tracks' net drift after the correction, over that before it."""
    prepared = recording.prepare()
    drift = recording.truth[prepared.rows]
    remainder = drift - (prepared.drift.path if prepared.is_drift_subtracted else 0)
    tracks = Runs.from_equal_values(recording.track[prepared.rows])
    starts, ends = tracks.starts, tracks.stops - 1
    before, after = (np.linalg.norm(each[ends] - each[starts]) for each in (drift, remainder))
    return {
        "detected": prepared.drift.velocity is not None,
        "subtracted": prepared.is_drift_subtracted,
        "remainder": after / before,
        "any flag": prepared.is_impossible_step.any(),
    }


def score_errors(recording):
    is_flagged = recording.prepare().is_impossible_step
    is_correct = ~(recording.truth | np.roll(recording.truth, 1))
    return {"found": is_flagged[recording.truth].mean(), "others flagged": is_flagged[is_correct].mean()}


def score_interpolation(recording):
    is_removed = np.ones(len(recording.frame), dtype=bool)
    is_removed[recording.prepare().rows] = False
    return {"found": is_removed[recording.truth].mean(), "others left out": is_removed[~recording.truth].mean()}


GROUPS = {
    "clean": (CLEAN, score_clean),
    "drift": (DRIFTING, score_drift),
    "errors": (ERRORS, score_errors),
    "interpolation": (INTERPOLATED, score_interpolation),
    "radius": (TRUNCATED, lambda recording: {"found": "radius" in list_corrections(recording)}),
    "filaments": (FILAMENTS, lambda recording: {"refused": list_corrections(recording) == ["refusal"]}),
}


def print_group(group, file_count, seed):
    """Print each score's mean in %, as "2D / 3D"."""
    scenarios, score = GROUPS[group]
    for index, (name, record) in enumerate(scenarios.items()):
        rng = np.random.default_rng([seed, *name.encode()])
        scores = [[score(record(rng, dims)) for _ in range(file_count)] for dims in (2, 3)]
        columns = list(scores[0][0])
        if index == 0:
            print()
            print_heading(group, *columns)
        means = [[100 * np.nanmean([file[column] for file in files]) for files in scores] for column in columns]
        print_row(name, *(" / ".join(f"{round(mean, 1):g}" for mean in pair) for pair in means))


def print_times():
    """Print the processor time for a million positions."""
    rng = np.random.default_rng(0)
    for track_count, length, duration in ((5000, 200, 0), (200_000, 5, 20_000), (10, 100_000, 0)):
        recording = record_walks(rng, 2, track_count, length, duration=duration)
        for name, variant in (("without", recording), ("with", add_drift(recording, np.positive))):
            start = time.process_time()
            variant.prepare()
            print(f"{track_count:,} tracks of {length:,}, {name} drift: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=40, help="per scenario and number of dimensions")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default=",".join([*GROUPS, "time"]))
    arguments = parser.parse_args()
    for group in arguments.only.split(","):
        print_times() if group == "time" else print_group(group, arguments.files, arguments.seed)
