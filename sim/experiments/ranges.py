"""The parameter ranges of the `deep` method's training data, and the ways to sample them."""

from dataclasses import dataclass

import numpy as np
lazy from numpy.random import Generator

type Bounds = tuple[float, float]


@dataclass(frozen=True)
class ExperimentRanges:
    """(low, high) bounds of the simulated experiments. Time is in frames, and lengths are in √(D dt).

    Attributes
    ----------
    positions : the number of positions in one experiment.
    track_length : the median track length.
    short_track_length : replaces `track_length` in one experiment of eight.
    dwell : the mean time between switches.
    event : the mean duration of an event that interrupts a background mode.
    snr : Wagner's signal-to-noise ratio (Eq 22).
    speed, radius : of runs and of traps.
    directedness, boundedness : Wagner's R and B, from which some experiments derive `speed` and `radius`.
    alpha : the exponent of anomalous diffusion.
    population_track_length, population_snr : replace `track_length` and `snr` in experiments of one-mode tracks.
    """

    positions: Bounds = (1500, 16_000)
    track_length: Bounds = (40, 1100)
    short_track_length: Bounds = (4, 40)
    dwell: Bounds = (22, 300)
    event: Bounds = (10, 120)
    snr: Bounds = (0.9, 16)
    speed: Bounds = (0.25, 7)
    radius: Bounds = (1.1, 10)
    directedness: Bounds = (1, 60)
    boundedness: Bounds = (1, 16)
    alpha: Bounds = (0.24, 0.85)
    population_track_length: Bounds = (6, 700)
    population_snr: Bounds = (0.2, 14)


def draw_value(rng: Generator, bounds: Bounds) -> float:
    """Draw one value on a log scale, most often from the middle of its range."""
    low, high = np.log(bounds)
    return float(np.exp(low + (high - low) * rng.beta(1.7, 1.7)))


def draw_clustered_values(rng: Generator, bounds: Bounds, count: int) -> np.ndarray:
    """Draw one experiment's values: log-uniform round a random centre, with a random width that may be zero."""
    centre = np.log(draw_value(rng, bounds))
    relative_width = max(0, rng.uniform(-0.04, 0.35))
    half_width = relative_width * np.log(bounds[1] / bounds[0])
    low, high = np.clip([centre - half_width, centre + half_width], *np.log(bounds))
    return np.exp(rng.uniform(low, high, count))


def draw_optional(rng: Generator, probability: float, low: float, high: float, default: float = 0.0) -> float:
    """Draw the size of an effect: uniform from `low` to `high` with this `probability`, and otherwise `default`."""
    return rng.uniform(low, high) if rng.random() < probability else default


def draw_factors(rng: Generator, probability: float, max_log_deviation: float, count: int) -> np.ndarray:
    """Draw log-normal factors with median 1, for a quantity that varies in only some experiments.

    The standard deviation of their logarithm is uniform from 0 to `max_log_deviation`.
    """
    log_deviation = draw_optional(rng, probability, 0, max_log_deviation)
    return np.exp(log_deviation * rng.standard_normal(count))
