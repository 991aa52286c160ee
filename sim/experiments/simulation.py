"""Random experiments: the training data of the `deep` method.

An experiment's tracks share a camera, a mix of modes, dwell times and parameter ranges, and every
experiment draws its own. Time is in frames and the typical D is 1, so lengths are in units of √(D dt).
The probabilities in the code say how often each property of real data occurs.
"""

from dataclasses import replace

import numpy as np
lazy from numpy.random import Generator

from diffmodes.sim.camera import Camera, apply_camera_model
from diffmodes.sim.experiments.parameters import draw_parameters
from diffmodes.sim.experiments.ranges import (
    ExperimentRanges,
    draw_clustered_values,
    draw_factors,
    draw_optional,
    draw_value,
)
from diffmodes.sim.experiments.schedules import MODE_COUNT, draw_schedule, tabulate_by_mode
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording
from diffmodes.sim.switching import Plan, simulate_true_path

SUBSTEPS = 4  # per frame: enough for motion blur
MIN_TRACK_LENGTH = 4
MAX_TRACK_LENGTH = 2000
POPULATION_EXPERIMENT_PROBABILITY = 0.27
POPULATION_MODE_PROBABILITIES = {
    Mode.NORMAL: 0.56,
    Mode.DIRECTED: 0.18,
    Mode.CONFINED: 0.1,
    Mode.ANOMALOUS: 0.08,
    Mode.IMMOBILE: 0.08,
}
MIN_POPULATION_RATIO = 0.04  # the size of a population over that of the largest


def simulate_experiments(rng: Generator, count: int, dims: int, ranges: ExperimentRanges) -> list[Recording]:
    """Design and simulate `count` random experiments, in frames and in units of √(D dt)."""
    designs = [_design_experiment(rng, ranges) for _ in range(count)]
    plans = [stretches for stretches, _ in designs]
    # One call for all experiments makes larger batches, which is much faster.
    all_paths = simulate_true_path(rng, Plan.concatenate(plans), 1.0, dims, SUBSTEPS)
    stops = np.cumsum([stretches.length.sum() for stretches in plans])
    recordings = []
    for (stretches, camera), path in zip(designs, np.split(all_paths, stops[:-1])):
        path = _add_drift_and_anisotropy(rng, path, stretches)
        recordings.append(apply_camera_model(rng, stretches, path, camera))
    return recordings


def _design_experiment(rng: Generator, ranges: ExperimentRanges) -> tuple[Plan, Camera]:
    """Draw the plan and the camera of one experiment of either kind."""
    if rng.random() < POPULATION_EXPERIMENT_PROBABILITY:
        return _design_population_experiment(rng, ranges)
    return _design_switching_experiment(rng, ranges)


def _design_switching_experiment(rng: Generator, ranges: ExperimentRanges) -> tuple[Plan, Camera]:
    """Draw an experiment whose tracks may switch between modes."""
    track_lengths = _draw_switching_track_lengths(rng, ranges)
    n_tracks = len(track_lengths)
    stretches = draw_schedule(rng, ranges, track_lengths)

    track_D = draw_factors(rng, 0.55, 1.2, n_tracks)
    snr_bounds = ranges.population_snr if rng.random() < 0.1 else ranges.snr
    snr_count = n_tracks if rng.random() < 0.55 else 1
    noise = draw_clustered_values(rng, snr_bounds, snr_count) ** -1.0
    noise = noise * (np.sqrt(track_D) if rng.random() < 0.5 else np.ones(n_tracks))
    has_noise = rng.random() > 0.04  # users also analyse simulated tracks
    camera = _draw_camera(rng, noise * has_noise)

    D = track_D[stretches.track] * draw_factors(rng, 0.4, 1.1, len(stretches))
    mode_factors = np.exp(draw_optional(rng, 0.25, 0, 1.2) * (rng.standard_normal(MODE_COUNT) - 0.5))
    stretches = replace(stretches, D=D * mode_factors[stretches.mode])
    return draw_parameters(rng, ranges, stretches, track_D, camera), camera


def _draw_switching_track_lengths(rng: Generator, ranges: ExperimentRanges) -> np.ndarray:
    """Draw equal or log-normal track lengths. One experiment in five has at most three tracks."""
    is_short = rng.random() < 1 / 8
    median_length = draw_value(rng, ranges.short_track_length if is_short else ranges.track_length)
    if rng.random() < 0.2:
        n_tracks = int(rng.integers(1, 4))
    else:
        n_tracks = max(1, round(draw_value(rng, ranges.positions) / median_length))
    lengths = median_length * draw_factors(rng, 0.7, 0.9, n_tracks)
    lengths = np.clip(lengths, MIN_TRACK_LENGTH, MAX_TRACK_LENGTH).astype(int)
    return lengths[:300] if is_short else lengths


def _design_population_experiment(rng: Generator, ranges: ExperimentRanges) -> tuple[Plan, Camera]:
    """Draw one to three populations of one-mode tracks, whose D and noise vary independently."""
    track_lengths = _draw_population_track_lengths(rng, ranges)
    n_tracks = len(track_lengths)
    population_count = rng.choice([1, 2, 3], p=[0.25, 0.55, 0.2])
    modes = rng.choice(MODE_COUNT, population_count, p=tabulate_by_mode(POPULATION_MODE_PROBABILITIES))
    log_ratios = rng.uniform(np.log(MIN_POPULATION_RATIO), 0, population_count - 1)
    sizes = np.append(1, np.exp(log_ratios))
    population = rng.choice(population_count, n_tracks, p=sizes / sizes.sum())

    track_D = draw_factors(rng, 0.55, 2, population_count)[population]
    track_D *= draw_factors(rng, 0.6, 1.4, n_tracks)
    noise = draw_factors(rng, 0.35, 1.5, population_count)[population]
    noise *= draw_factors(rng, 0.6, 0.8, n_tracks)
    noise /= draw_value(rng, ranges.population_snr)
    camera = _draw_camera(rng, noise)

    stretches = Plan(np.arange(n_tracks), modes[population], track_lengths, D=track_D)
    if rng.random() < 0.25:
        stretches = _add_diffusivity_switches(rng, stretches)
    return draw_parameters(rng, ranges, stretches, track_D, camera), camera


def _draw_population_track_lengths(rng: Generator, ranges: ExperimentRanges) -> np.ndarray:
    """Draw geometric track lengths, as photobleaching gives, or else equal or log-normal ones."""
    mean_length = draw_value(rng, ranges.population_track_length)
    n_tracks = int(np.clip(draw_value(rng, ranges.positions) / mean_length, 4, 400))
    if rng.random() < 0.5:
        lengths = MIN_TRACK_LENGTH + rng.exponential(max(mean_length - MIN_TRACK_LENGTH, 1), n_tracks)
    else:
        lengths = mean_length * draw_factors(rng, 0.6, 0.8, n_tracks)
    return np.clip(lengths, MIN_TRACK_LENGTH, MAX_TRACK_LENGTH).astype(int)


def _add_diffusivity_switches(rng: Generator, tracks: Plan) -> Plan:
    """Split the normal tracks of a plan with one stretch per track into alternately fast and slow stretches."""
    frame_track = np.repeat(tracks.track, tracks.length)
    uniforms = rng.random(len(frame_track))
    mean_dwell = draw_value(rng, (6, 150))
    is_start = (uniforms < 1 / mean_dwell) & (tracks.mode[frame_track] == Mode.NORMAL)
    is_start[np.cumsum(tracks.length) - tracks.length] = True
    starts = np.flatnonzero(is_start)

    stretches = tracks.select(frame_track[starts])
    is_slow = (np.arange(len(stretches)) % 2 == 1) & (stretches.mode == Mode.NORMAL)
    slowdown = np.where(is_slow, draw_value(rng, (2, 60)), 1)
    return replace(stretches, length=np.diff(starts, append=len(frame_track)), D=stretches.D / slowdown)


def _draw_camera(rng: Generator, noise: np.ndarray) -> Camera:
    """Draw a camera with the given localisation error per track. Some also have the rarer artefacts."""
    median_noise = np.median(noise)
    camera = Camera(
        noise=noise,
        exposure=min(1, draw_optional(rng, 0.55, 0.3, 1.5)),
        missed=draw_optional(rng, 0.45, 0, 0.5) ** 2,
        gap_length=draw_optional(rng, 0.4, 1, 3, default=1),
        z_noise=draw_optional(rng, 0.7, 1, 4, default=1),
        mislinked=draw_optional(rng, 0.12, 0, 0.2) ** 2,
        link_distance=rng.uniform(1.5, 5) * 2 * np.sqrt(1 + median_noise**2),  # 1.5 to 5 typical steps
    )
    if rng.random() < 0.62:
        return camera
    return replace(
        camera,
        noise_memory=draw_optional(rng, 0.3, 0, 0.6),
        noise_variation=draw_optional(rng, 0.5, 0, 0.6),
        outliers=draw_optional(rng, 0.3, 0, 0.02),
        afterimage=draw_optional(rng, 0.35, 0, 0.45),
        repeated=draw_optional(rng, 0.15, 0, 0.12),
        pixel=draw_optional(rng, 0.35, 0.5, 5) * float(median_noise),
    )


def _add_drift_and_anisotropy(rng: Generator, path: np.ndarray, stretches: Plan) -> np.ndarray:
    """Add effects that are no mode: drift too slow to count as transport, unequal pixels, and a thin sample."""
    n_frames, substeps, dims = path.shape
    max_track_length = np.bincount(stretches.track, stretches.length).max()
    max_drift_speed = np.sqrt(stretches.D.min() / max_track_length)
    drift_velocity = draw_optional(rng, 0.25, 0, 1) * max_drift_speed * rng.standard_normal(dims)
    x_scale = np.exp(draw_optional(rng, 0.1, -0.25, 0.25))
    z_scale = draw_optional(rng, 0.2, 0, 1, default=1)
    time = np.arange(n_frames * substeps).reshape(n_frames, substeps, 1) / substeps
    return (path - path[0, 0] + time * drift_velocity) * [x_scale, 1, z_scale][:dims]
