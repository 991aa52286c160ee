"""When the tracks of a training experiment switch, and between which modes."""

from dataclasses import dataclass

import numpy as np
lazy from numpy.random import Generator

from diffmodes.sim.experiments.ranges import (
    ExperimentRanges,
    draw_clustered_values,
    draw_factors,
    draw_optional,
    draw_value,
)
from diffmodes.sim.modes import MOTION_MODES, Mode
from diffmodes.sim.switching import Plan

MIN_STRETCH_LENGTH = 8  # frames
MIN_STOP_LENGTH = 3  # a stop is detectable in fewer frames than other modes
MODE_COUNT = len(MOTION_MODES)
ONE_HOT = np.eye(MODE_COUNT)
# For each mode: its probability in an experiment with one mode, and of being present in any other experiment.
CONTROL_PROBABILITIES = {
    Mode.NORMAL: 0.48,
    Mode.DIRECTED: 0.15,
    Mode.CONFINED: 0.15,
    Mode.ANOMALOUS: 0.1,
    Mode.IMMOBILE: 0.12,
}
PRESENCE_PROBABILITIES = {
    Mode.NORMAL: 0.92,
    Mode.DIRECTED: 0.78,
    Mode.CONFINED: 0.82,
    Mode.ANOMALOUS: 0.6,
    Mode.IMMOBILE: 0.28,
}
STYLE_PROBABILITIES = {"steady": 0.16, "switching": 0.49, "events": 0.32, "stops": 0.03}


@dataclass
class _SemiMarkovProcess:
    """Switching between modes with gamma-distributed dwell times. Arrays are indexed by mode, unless noted."""

    initial_probabilities: np.ndarray
    transition_weights: np.ndarray  # (from, to)
    mean_dwell: np.ndarray
    gamma_shape: np.ndarray  # 1 gives exponential dwell times, and larger values more regular ones
    min_dwell: np.ndarray
    is_switching: np.ndarray  # per track


def draw_schedule(rng: Generator, ranges: ExperimentRanges, track_lengths: np.ndarray) -> Plan:
    """Split tracks into stretches, with switching kinetics that are drawn independently for each call."""
    process = _draw_process(rng, ranges, len(track_lengths))
    return _sample_stretches(rng, process, track_lengths)


def tabulate_by_mode(values: dict[Mode, float]) -> np.ndarray:
    """Convert a value for each mode into an array that a mode can index. An absent mode gets 0."""
    return np.array([values.get(mode, 0) for mode in MOTION_MODES])


def _draw_mode_weights(rng: Generator) -> np.ndarray:
    """Return the frequency of each mode in one experiment."""
    is_control = rng.random() < 0.08
    if is_control:
        return ONE_HOT[rng.choice(MODE_COUNT, p=tabulate_by_mode(CONTROL_PROBABILITIES))]
    is_present = rng.random(MODE_COUNT) < tabulate_by_mode(PRESENCE_PROBABILITIES)
    is_present[Mode.NORMAL] |= not is_present.any()
    concentration = rng.choice([1.5, 6, 50])
    weights = is_present * rng.gamma(concentration, size=MODE_COUNT)
    return weights / weights.sum()


def _draw_process(rng: Generator, ranges: ExperimentRanges, n_tracks: int) -> _SemiMarkovProcess:
    """Draw one experiment's switching kinetics."""
    weights = _draw_mode_weights(rng)
    mean_dwell = draw_value(rng, ranges.dwell) * draw_factors(rng, 0.4, 0.7, MODE_COUNT)
    gamma_shape = np.full(MODE_COUNT, np.exp(rng.uniform(0, 3.5)))
    # A mode that follows itself gets new parameters: that is how D changes within a track.
    is_forbidden = ONE_HOT * (rng.random() < 0.7)
    transition_weights = weights * (1 - is_forbidden) + 1e-9 * weights
    min_dwell = np.full(MODE_COUNT, MIN_STRETCH_LENGTH)
    process = _SemiMarkovProcess(
        weights, transition_weights, mean_dwell, gamma_shape, min_dwell, np.ones(n_tracks, dtype=bool)
    )
    match rng.choice(list(STYLE_PROBABILITIES), p=list(STYLE_PROBABILITIES.values())):
        case "steady":
            process.is_switching = rng.random(n_tracks) < draw_optional(rng, 0.25, 0, 0.5)
        case "events":
            _configure_events(rng, ranges, process)
        case "stops":
            _configure_stops(rng, ranges, process)
    return process


def _configure_events(rng: Generator, ranges: ExperimentRanges, process: _SemiMarkovProcess) -> None:
    """Make one mode the background, which the other modes interrupt briefly."""
    weights = process.initial_probabilities
    background = Mode.NORMAL if weights[Mode.NORMAL] and rng.random() < 0.85 else weights.argmax()
    is_event = np.arange(MODE_COUNT) != background
    process.initial_probabilities = ONE_HOT[background]
    process.transition_weights[is_event] = ONE_HOT[background]
    event_length = draw_clustered_values(rng, ranges.event, 1)
    process.mean_dwell[is_event] = event_length * draw_factors(rng, 0.4, 0.5, MODE_COUNT - 1)
    process.gamma_shape[is_event] = np.exp(rng.uniform(0.5, 6))
    process.gamma_shape[background] = rng.uniform(1, 3)
    uniforms = rng.random(len(process.is_switching))
    process.is_switching = uniforms < np.exp(draw_optional(rng, 0.4, -3.5, 0))


def _configure_stops(rng: Generator, ranges: ExperimentRanges, process: _SemiMarkovProcess) -> None:
    """Interrupt free or directed motion with stops of a few frames."""
    background = Mode.NORMAL if rng.random() < 0.7 else Mode.DIRECTED
    process.initial_probabilities = ONE_HOT[background]
    process.transition_weights[:] = ONE_HOT[background]
    process.transition_weights[background] = ONE_HOT[Mode.IMMOBILE]
    process.mean_dwell[background] = draw_value(rng, ranges.event)
    process.mean_dwell[Mode.IMMOBILE] = rng.uniform(4, 12)
    process.min_dwell[Mode.IMMOBILE] = MIN_STOP_LENGTH


def _sample_stretches(rng: Generator, process: _SemiMarkovProcess, track_lengths: np.ndarray) -> Plan:
    """Run the process on all tracks at once, one stretch per iteration."""
    n_tracks = len(track_lengths)
    transition_probabilities = process.transition_weights / process.transition_weights.sum(axis=1, keepdims=True)
    cumulative_probabilities = np.cumsum(transition_probabilities, axis=1)[:, :-1]
    mode = rng.choice(MODE_COUNT, n_tracks, p=process.initial_probabilities)
    observed_fraction = rng.random(n_tracks) if rng.random() < 0.5 else 1.0  # a track may begin within a stretch

    remaining = track_lengths
    modes = []
    lengths = []
    while remaining.any():
        shape = process.gamma_shape[mode]
        dwell = rng.gamma(shape, process.mean_dwell[mode] / shape) * observed_fraction
        length = np.maximum(dwell.astype(int), process.min_dwell[mode])
        has_successor = process.is_switching & (remaining - length >= MIN_STRETCH_LENGTH)
        length = np.where(has_successor, length, remaining)
        modes.append(mode)
        lengths.append(length)
        remaining = remaining - length
        mode = np.sum(rng.random((n_tracks, 1)) >= cumulative_probabilities[mode], axis=1)
        observed_fraction = 1.0
    stretches = Plan(np.arange(n_tracks)[:, None], np.transpose(modes), np.transpose(lengths))
    return stretches.select(stretches.length > 0)
