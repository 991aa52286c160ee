"""The starting point of the search: one state for each mode that the classifier has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diffmodes.segment.states.model import (
    EXPOSURE,
    FRACTION,
    INITIAL,
    LOG_K,
    LOG_NOISE,
    MOTION_COLUMNS,
    NOISE_SPREAD,
    PACE,
    SHAPE,
    StateModel,
)
from diffmodes.segment.states.steps import Batch
from diffmodes.sim.modes import Mode

MIN_PROBABILITY = 0.3  # a mode gets a state at first if it has this probability in MIN_STEP_COUNT steps
MIN_STEP_COUNT = 4  # so few, because a rare event must get its state
INITIAL_RATE = 0.003  # per step, of every transition at first
INITIAL_FRACTION = 0.95  # runs start as steady, and subdiffusion as fully blurred
LONG_LAG = 8  # steps, for the first guess of a radius or a speed


@dataclass(frozen=True)
class KnownCamera:
    """What the user has given: the noise per axis in the model's unit, and the exposure as a fraction of a frame."""

    noise: float | None = None
    exposure: float | None = None


def build_initial_model(batch: Batch, allowed: Sequence[Mode], known: KnownCamera) -> StateModel:
    """Return a model whose parameters roughly match the steps that the classifier assigns to each mode."""
    steps = batch.steps
    probabilities = np.exp(steps.evidence, dtype=float)
    squares = np.mean(steps.displacement[:, :2] ** 2, axis=1)
    # Tracks that are too short for the classifier may stand still or move.
    is_unclassified = ~steps.evidence.any(axis=1)
    probabilities[is_unclassified] = 0
    is_slow = squares < np.quantile(squares, 0.25)
    probabilities[:, Mode.IMMOBILE] += is_unclassified & is_slow
    probabilities[:, Mode.NORMAL if Mode.NORMAL in allowed else allowed[0]] += is_unclassified & ~is_slow
    counts = np.count_nonzero(probabilities > MIN_PROBABILITY, axis=0)
    is_seen = counts >= min(MIN_STEP_COUNT, counts[list(allowed)].max())
    is_seen[Mode.NORMAL] = True  # the classifier may overlook a few free tracks among many weakly directed ones
    modes = [mode for mode in allowed if is_seen[mode]]

    weights = probabilities[:, modes].T ** 2 + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    step_variances = weights @ squares + 1e-3
    position = np.cumsum(steps.displacement, axis=0)
    long_displacement = position - np.roll(position, LONG_LAG, axis=0)
    long_weights = weights * (steps.pieces.index_in_run >= LONG_LAG)
    long_squares = long_weights @ np.vecdot(long_displacement, long_displacement) + 1e-9 * step_variances
    long_msd = long_squares / (long_weights.sum(axis=1) + 1e-9) + 1e-3

    motion = np.zeros((len(modes), len(MOTION_COLUMNS)))
    motion[:, LOG_K] = np.log(step_variances / 3)
    motion[:, FRACTION] = INITIAL_FRACTION
    for state, mode in enumerate(modes):
        if mode == Mode.ANOMALOUS:
            motion[state, SHAPE] = -1
        elif mode == Mode.CONFINED:
            motion[state, SHAPE] = np.log(long_msd[state]) / 2
        elif mode == Mode.DIRECTED:
            squared_speed = max(long_msd[state] / LONG_LAG**2, step_variances[state] / 20)
            motion[state, SHAPE] = np.log(squared_speed) / 2
            motion[state, LOG_K] = np.log(
                max(step_variances[state] - squared_speed / 2, step_variances[state] / 10) / 3
            )

    camera = np.zeros(4)
    noise_variance = step_variances.min() / 4 if known.noise is None else max(known.noise**2, 1e-7)
    camera[LOG_NOISE:NOISE_SPREAD] = np.log(noise_variance)
    camera[EXPOSURE] = known.exposure or 0
    is_noise_fitted = known.noise is None
    is_camera_fitted = np.array(
        [is_noise_fitted, is_noise_fitted and batch.patterns.dimension_count == 3, False, False]
    )
    chain = np.full((2 + len(modes), len(modes)), np.log(INITIAL_RATE))
    chain[PACE] = 0
    chain[INITIAL] = np.log(counts[modes] + 1) - np.log(counts[modes] + 1).mean()
    set_count = steps.parameter_set.max() + 1
    return StateModel(
        modes=tuple(modes),
        seen_modes=tuple(modes),
        motion=np.tile(motion, (set_count, 1, 1)),
        camera=np.tile(camera, (set_count, 1)),
        chain=chain,
        ageing=0.0,
        has_spread=np.zeros((len(modes), 2), dtype=bool),
        is_camera_fitted=is_camera_fitted,
    )
