"""The physical parameters of each stretch in a training experiment.

A label must be detectable in principle, or it only adds noise to the training. So D, speed and radius
are bounded by the stretch's length and its localisation error.
"""

from dataclasses import replace

import numpy as np
lazy from numpy.random import Generator

from diffmodes.sim.camera import Camera
from diffmodes.sim.experiments.ranges import (
    ExperimentRanges,
    draw_clustered_values,
    draw_factors,
    draw_optional,
    draw_value,
)
from diffmodes.sim.free import compute_speed_from_directedness
from diffmodes.sim.modes import Mode
from diffmodes.sim.switching import Plan, Variant
from diffmodes.sim.traps import compute_radius_from_boundedness

SUPERDIFFUSIVE_ALPHA = (1.4, 1.9)  # labelled directed
RUN_TIME = (14, 100)  # frames between the reversals of bidirectional transport
MIN_RUN_DIRECTEDNESS = 4  # weaker runs that reverse are diffusion with a larger D
FLUCTUATION_TIME = (6, 150)  # frames: the correlation time of an immobile spot's slow localisation error
MAX_FLUCTUATION_SNR = 0.1  # half the lowest SNR of free motion


def draw_parameters(
    rng: Generator, ranges: ExperimentRanges, stretches: Plan, track_D: np.ndarray, camera: Camera
) -> Plan:
    """Draw the speed, radius, exponent and simulator of each stretch.

    `track_D` is each track's typical D. Times are in frames, and lengths in √(D dt) for the experiment's typical D.
    """
    count = len(stretches)
    length = stretches.length
    rounding_variance = camera.pixel**2 / 12
    localization_error = np.sqrt(np.square(camera.noise) + rounding_variance + 1e-12)[stretches.track]
    D = np.maximum(stretches.D, (_compute_min_snr(ranges, stretches) * localization_error) ** 2)
    speed, radius = _draw_speed_and_radius(rng, ranges, replace(stretches, D=D), track_D)

    is_directed = stretches.mode == Mode.DIRECTED
    is_superdiffusive = is_directed & (rng.random() < 0.05)
    cargo_D = D * np.exp(draw_optional(rng, 0.2, -4, 0))  # cargo on a motor hardly diffuses
    D = np.where(is_directed & ~is_superdiffusive, cargo_D, D)

    # A run must exceed diffusion and noise, and a trap's wall must be reached, but not within one frame.
    margin = 1 + rng.random(count)
    min_speed = compute_speed_from_directedness(ranges.directedness[0], D, length)
    min_speed = np.maximum(min_speed, 4 * localization_error / length)
    speed = np.maximum(speed, min_speed * margin)
    radius = np.minimum(radius, compute_radius_from_boundedness(ranges.boundedness[0] * margin, D, length))
    radius = np.maximum(radius, ranges.radius[0] * np.sqrt(D))

    # Opposing motors, or a force that is switched on and off, reverse a run. The force also makes it creep.
    has_reversals = rng.random() < 0.1
    run_time = draw_value(rng, RUN_TIME) if has_reversals else np.inf
    min_reversing_speed = compute_speed_from_directedness(MIN_RUN_DIRECTEDNESS, D, run_time)
    min_reversing_speed = np.maximum(min_reversing_speed, 8 * localization_error / run_time)
    speed = np.maximum(speed, min_reversing_speed * margin)
    decay = draw_optional(rng, 0.4 if has_reversals else 0.07, 0.2, 0.8)
    speed = speed * (1 + np.minimum(length, run_time) / 2) ** decay  # keeps the speed in the middle of a run

    is_immobile = stretches.mode == Mode.IMMOBILE
    fluctuation_radius, fluctuation_D = _draw_fluctuations(rng, length, localization_error)
    variant = np.where(is_superdiffusive, Variant.SUPERDIFFUSIVE, _draw_variants(rng, stretches.mode))
    superdiffusive_alpha = draw_clustered_values(rng, SUPERDIFFUSIVE_ALPHA, count)
    subdiffusive_alpha = draw_clustered_values(rng, ranges.alpha, count)
    return replace(
        stretches,
        variant=variant,
        D=np.where(is_immobile, fluctuation_D, D),
        speed=speed,
        decay=decay,
        reversal_rate=1 / run_time,
        radius=np.where(is_immobile, fluctuation_radius, radius),
        alpha=np.where(is_superdiffusive, superdiffusive_alpha, subdiffusive_alpha),
        turn=draw_optional(rng, 0.65, 0, 1) ** 2 * 0.3 * np.minimum(1, speed / np.sqrt(D)),
        curve=draw_optional(rng, 0.25, 0, 1) ** 2 * 0.1 * rng.standard_normal(count) * np.minimum(1, 25 / length),
        paused=draw_optional(rng, 0.2, 0, 0.4),
        pause_time=rng.uniform(1, 6),
        centred=rng.random() < 0.6,
        aspect=draw_factors(rng, 0.6, 0.6, count).clip(1 / 3, 3),
        wander=draw_optional(rng, 0.4, 0, 0.7),
    )


def _compute_min_snr(ranges: ExperimentRanges, stretches: Plan) -> np.ndarray:
    """Return the lowest SNR of each stretch. A longer one reveals slower motion: D·length ≥ threshold·σ²."""
    is_whole_track = np.bincount(stretches.track)[stretches.track] == 1
    normal_threshold = np.where(is_whole_track, 0, 4)  # the file's other tracks identify a short free track
    threshold = np.where(stretches.mode == Mode.NORMAL, normal_threshold, 80)
    return np.clip(np.sqrt(threshold / stretches.length), ranges.population_snr[0], ranges.snr[0])


def _draw_speed_and_radius(
    rng: Generator, ranges: ExperimentRanges, stretches: Plan, track_D: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw speed and radius relative to the step size, or else from Wagner's R and B."""
    count = len(stretches)
    D = stretches.D
    speed = draw_clustered_values(rng, ranges.speed, count)
    speed *= np.sqrt(D if rng.random() < 0.7 else track_D[stretches.track])
    radius = draw_clustered_values(rng, ranges.radius, count) * np.sqrt(D)
    has_switches = count > len(track_D)
    if rng.random() < (0.22 if has_switches else 0.5):
        duration = stretches.length if rng.random() < 0.7 else np.median(stretches.length)
        speed = compute_speed_from_directedness(draw_clustered_values(rng, ranges.directedness, count), D, duration)
        radius = compute_radius_from_boundedness(draw_clustered_values(rng, ranges.boundedness, count), D, duration)
    return speed, radius


def _draw_fluctuations(
    rng: Generator, length: np.ndarray, localization_error: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the radius and D of the soft trap that models an immobile spot's correlated localisation error."""
    radius = 2 * localization_error * rng.uniform(0.05, 1) * rng.uniform(1, 2, len(length))
    correlation_time = draw_clustered_values(rng, FLUCTUATION_TIME, len(length))
    # The MSD of an immobile stretch must not grow: it reaches its plateau early, or its slope is negligible.
    reaches_plateau = length >= 4 * correlation_time
    max_radius = MAX_FLUCTUATION_SNR * 2 * localization_error * np.sqrt(correlation_time)
    radius = np.where(reaches_plateau, radius, np.minimum(radius, max_radius))
    return radius, radius**2 / 4 / correlation_time


def _draw_variants(rng: Generator, mode: np.ndarray) -> np.ndarray:
    """Choose the simulator of each confined, anomalous and immobile stretch."""
    trap_count = len(mode) if rng.random() < 0.15 else 1
    trap = rng.choice([Variant.DEFAULT, Variant.BOX, Variant.SOFT_TRAP], trap_count, p=[0.52, 0.13, 0.35])
    variant = np.where(mode == Mode.CONFINED, trap, Variant.DEFAULT)
    if rng.random() < 0.3:
        variant[mode == Mode.ANOMALOUS] = Variant.WEIERSTRASS
    if rng.random() < 0.55:
        variant[mode == Mode.IMMOBILE] = Variant.FLUCTUATING
    return variant
