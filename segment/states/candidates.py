"""The changes of structure that model selection tries."""

from dataclasses import replace

import numpy as np

from diffmodes.segment.states.initialization import INITIAL_FRACTION
from diffmodes.segment.states.model import (
    FRACTION,
    INITIAL,
    K_SPREAD,
    LOG_K,
    LOG_NOISE,
    LONG_RANGE,
    PACE,
    RATES,
    SHAPE,
    SHAPE_SPREAD,
    StateModel,
    compute_mean_msd,
)
from diffmodes.sim.modes import Mode

EXCHANGE_RATE = 0.02  # per step, between the halves of a state at first


def set_camera(model: StateModel, column: int, value: float) -> StateModel:
    """Return `model` with a parameter of the camera that is fitted from `value`, or that is fixed at 0."""
    camera = model.camera.copy()
    camera[:, column] = value
    is_fitted = model.is_camera_fitted.copy()
    is_fitted[column] = value > 0
    return replace(model, camera=camera, is_camera_fitted=is_fitted)


def set_spreads(model: StateModel, has_spread: np.ndarray, initial_spread: float) -> StateModel:
    """Return `model` with the spreads that the (states, 2) mask selects. New ones start at `initial_spread`."""
    motion = model.motion.copy()
    motion[..., K_SPREAD:] = np.where(model.has_spread, motion[..., K_SPREAD:], initial_spread) * has_spread
    return replace(model, motion=motion, has_spread=has_spread)


def add_wobble(model: StateModel) -> StateModel:
    """Return `model` with a correlated error of its immobile states, at first as large as the noise."""
    is_immobile = np.equal(model.modes, Mode.IMMOBILE)
    motion = model.motion.copy()
    motion[:, is_immobile, LOG_K] = model.camera[:, [LOG_NOISE]] - 2
    motion[:, is_immobile, SHAPE] = model.camera[:, [LOG_NOISE]] / 2 + 0.5
    motion[:, is_immobile, LONG_RANGE] = -30  # no leak
    return replace(model, motion=motion, has_wobble=True)


def make_anomalous(model: StateModel, state: int) -> StateModel:
    """Return `model` with `state` as subdiffusive, whatever the classifier calls it."""
    motion = model.motion.copy()
    motion[:, state, [SHAPE, LONG_RANGE]] = -1, 0
    motion[:, state, LOG_K] += 0.5  # subdiffusion takes over a part of the noise
    modes = tuple(Mode.ANOMALOUS if index == state else mode for index, mode in enumerate(model.modes))
    return replace(model, modes=modes, motion=motion)


def make_normal(model: StateModel, state: int) -> StateModel:
    """Return `model` with `state` as normal, with the same MSD at a lag of two frames."""
    motion = model.motion.copy()
    motion[:, state, LOG_K] = np.log(compute_mean_msd(model, 2.0, 2)[state] / 4)
    motion[:, state, [SHAPE, LONG_RANGE, SHAPE_SPREAD]] = 0
    has_spread = model.has_spread.copy()
    has_spread[state, 1] = False
    modes = tuple(Mode.NORMAL if index == state else mode for index, mode in enumerate(model.modes))
    return replace(model, modes=modes, motion=motion, has_spread=has_spread)


def list_reduced_models(model: StateModel) -> list[StateModel]:
    """Return the model without each of its states."""
    states = np.arange(model.state_count)
    return [model.select_states(np.delete(states, state)) for state in states]


def split_state(model: StateModel, state: int, children: StateModel | None = None) -> StateModel:
    """Return `model` with `state` replaced by two: one in its place, and one at the end.

    They are the two states of `children`, or else a slower and a faster copy.
    """
    children = children or _make_children(model.select_states(np.array([state])))
    model = model.select_states(np.append(np.arange(model.state_count), state))
    pair = np.array([state, model.state_count - 1])
    motion = model.motion.copy()
    motion[:, pair] = children.motion
    modes = (*model.modes[:-1], children.modes[1])
    seen_modes = (*model.seen_modes[:-1], children.seen_modes[1])
    chain = model.chain.copy()
    log_shares = children.chain[INITIAL] - np.logaddexp(*children.chain[INITIAL])
    chain[:, pair] += log_shares
    chain[PACE, pair] = children.chain[PACE]
    chain[RATES][np.ix_(pair, pair)] = children.chain[RATES]
    has_spread = model.has_spread.copy()
    has_spread[pair] = children.has_spread
    return replace(model, has_spread=has_spread, modes=modes, seen_modes=seen_modes, motion=motion, chain=chain)


def _make_children(parent: StateModel) -> StateModel:
    """Return a slower and a faster copy of one state. The faster copy of an immobile state diffuses, briefly."""
    mode = parent.modes[0]
    twins = parent.select_states(np.zeros(2, int))
    motion = twins.motion
    chain = np.zeros((4, 2))
    chain[RATES] = np.log(EXCHANGE_RATE)
    if mode == Mode.IMMOBILE:
        motion[:, 1, [LOG_K, SHAPE]] = (parent.camera[:, [LOG_NOISE]] + 2) * [1, 0]
        chain[INITIAL, 1] = -2
        chain[RATES][0, 1] -= 2
        chain[RATES][1, 0] = -2
        return replace(twins, modes=(mode, Mode.NORMAL), seen_modes=(mode, Mode.NORMAL), motion=motion, chain=chain)
    has_length = mode in (Mode.DIRECTED, Mode.CONFINED)
    K_spread, shape_spread = parent.motion[:, 0, K_SPREAD:].mean(axis=0)
    splits_shape = has_length and 2 * shape_spread >= K_spread
    column, spread_column = (SHAPE, SHAPE_SPREAD) if splits_shape else (LOG_K, K_SPREAD)
    offsets = max(0.85 * motion[..., spread_column].mean(), 0.3) * np.array([-1, 1])
    motion[..., column] += offsets
    motion[..., spread_column] *= 0.4
    motion[..., FRACTION] = INITIAL_FRACTION
    if has_length and not splits_shape:
        motion[..., SHAPE] += offsets / 2
    return replace(twins, motion=motion, chain=chain)
