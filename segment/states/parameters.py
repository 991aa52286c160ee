"""What is reported of each state, in the file's units, with 95 % intervals by the delta method."""

import math
from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.intervals import Z_95, Interval
from diffmodes.segment.states.chain import compute_chain
from diffmodes.segment.states.emissions import compute_link_probability, compute_moments, compute_predictors
from diffmodes.segment.states.fit import FileFit
from diffmodes.segment.states.model import FRACTION, K_SPREAD, StateModel, compute_motion, compute_node_msd
from diffmodes.segment.states.posterior import FilePosterior
from diffmodes.segment.states.steps import build_frame_pattern
from diffmodes.sim.modes import Mode

PARAMETERS = ("D", "K", "alpha", "spread", "speed", "radius", "D_long", "persistence_time", "run_length")
OPTIONAL_PARAMETERS = ("D_long", "persistence_time", "run_length")  # reported only if the data show them
MAX_OPTIONAL_LOG_ERROR = 1 / 3  # they must lie three standard errors from 0 or infinity
DIFFERENCE_STEP = 1e-5
MAX_LOG_ERROR = 10.0  # keeps the interval of an undetermined quantity finite
MAX_RELAXATION = 0.95  # per step; faster exchange cannot be told from independent draws
LOGARITHM_TERM_COUNT = 100  # enough for the series to converge at MAX_RELAXATION
# The likelihood takes a trap's steps as Gaussian, and a change of state as falling between two frames.
MODEL_ERROR = 0.015  # relative


@dataclass(frozen=True)
class StateEstimates:
    """The states of one file, in the file's units.

    Attributes
    ----------
    modes : the mode of each state.
    parameters : (states,) intervals by their column in states.csv; NaN where they do not apply.
    rates, rate_errors : (states, states) arrays, from the row's state to the column's. The diagonal holds the total.
    exit_counts : (states, states) array, the expected number of transitions; 0 on the diagonal.
    times : (states,) array, the time spent in each state.
    """

    modes: tuple[Mode, ...]
    parameters: dict[str, Interval]
    rates: np.ndarray
    rate_errors: np.ndarray
    exit_counts: np.ndarray
    times: np.ndarray


@dataclass(frozen=True)
class _Variants:
    """The parameters, followed by one variant for each that is uncertain, in which that one is shifted."""

    motion: np.ndarray  # (variants, states, MOTION_COLUMNS)
    exits: np.ndarray  # (variants, states, states), per step
    initial: np.ndarray  # (variants, states)
    covariance: np.ndarray

    def compute_error(self, values: np.ndarray) -> np.ndarray:
        """Return the standard error of a quantity from its (variants, ...) `values`."""
        gradients = (values[1:] - values[0]) / DIFFERENCE_STEP
        return np.sqrt(np.einsum("i...,ij,j...->...", gradients, self.covariance, gradients).clip(0))


def estimate_states(fit: FileFit, posterior: FilePosterior, focal_depth: float | None) -> StateEstimates:
    """Return the reported parameters of one file. `focal_depth` is in the file's length unit."""
    model = fit.model
    totals = posterior.totals
    variants = _build_variants(model, fit.covariance)
    step_counts = totals.node_counts @ model.nodes.membership
    step_times = fit.shared.time_unit * (totals.times + fit.steps.frame_time[0]) / (step_counts + 1)
    visit_counts = np.maximum(totals.initial_counts + totals.exit_counts.sum(axis=0), 1)

    columns = {name: np.full((3, model.state_count), np.nan) for name in PARAMETERS}
    for state in range(model.state_count):
        # Each node counts with its posterior share, so the means hold also if the population is not log-normal.
        weights = (totals.node_counts + model.nodes.weight)[model.nodes.state == state]
        weights /= weights.sum()
        members = _describe_members(fit, variants, state, step_times[state])
        for name, values in members.items():
            columns[name][:, state] = _summarize_members(name, values, weights, visit_counts[state], variants)
        if model.modes[state] != Mode.IMMOBILE:
            log_D = np.log(members["D"][0])
            spread = np.sqrt(weights @ (log_D - weights @ log_D) ** 2) * model.has_spread[state, 0]
            error = np.hypot(
                variants.compute_error(variants.motion[:, state, K_SPREAD]), spread / np.sqrt(visit_counts[state])
            )
            columns["spread"][:, state] = np.maximum(spread + Z_95 * error * np.array([0, -1, 1]), 0)
    parameters = {name: Interval(*values) for name, values in columns.items()}
    parameters |= _estimate_shares(fit, posterior, variants, focal_depth)

    is_change = ~np.eye(model.state_count, dtype=bool)
    rates = compute_rates(variants.exits * is_change) / step_times[:, None]
    times = totals.times * fit.shared.time_unit
    return StateEstimates(
        model.modes, parameters, rates[0], variants.compute_error(rates), totals.exit_counts * is_change, times
    )


def _build_variants(model: StateModel, covariance: np.ndarray) -> _Variants:
    """Return the variants of the parameters that have a variance."""
    is_uncertain = np.diag(covariance) > 0
    shifts = np.vstack([np.zeros(len(covariance)), DIFFERENCE_STEP * np.eye(len(covariance))[is_uncertain]])
    motion, _, logits, ageing = map(np.array, zip(*map(model.unpack, model.parameters + shifts)))
    chain = compute_chain(logits, ageing, model.has_transition)
    return _Variants(motion[:, 0], chain.exits[:, -1], chain.initial, covariance[np.ix_(is_uncertain, is_uncertain)])


def _describe_members(fit: FileFit, variants: _Variants, state: int, step_time: float) -> dict[str, np.ndarray]:
    """Return the (variants, nodes) parameters of one state's members, in the file's units."""
    model = fit.model
    mode = model.modes[state]
    length, time = fit.shared.length_unit, fit.shared.time_unit
    motion = compute_motion(mode, variants.motion[:, state], model.nodes.points[:, model.nodes.state == state])
    alpha = np.broadcast_to(motion.alpha * (mode != Mode.IMMOBILE), motion.K.shape)
    K = motion.K * length**2 / time**alpha
    members = {"D": K * (fit.steps.frame_time[0] * time) ** (alpha - 1)}
    if mode == Mode.CONFINED:
        return members | {"radius": motion.radius * length, "D_long": motion.D_long * length**2 / time}
    if mode == Mode.NORMAL:  # its members' alpha may scatter, but around 1
        return members | {"K": members["D"], "alpha": np.ones_like(K)}
    if mode != Mode.DIRECTED:
        return members | {"K": K, "alpha": alpha}
    # The mean magnitude of a Gaussian velocity is less than its root mean square (Eq S18).
    gaussian_ratio = np.pi / 4 if fit.steps.displacement.shape[1] == 2 else 8 / (3 * np.pi)
    squared_ratio = 1 - (1 - gaussian_ratio) * (1 - variants.motion[:, state, FRACTION, None] ** 2)
    speed = motion.speed * np.sqrt(squared_ratio) * length / time
    run_time = step_time / -np.log1p(-variants.exits[:, state].sum(axis=1, keepdims=True))
    persistence_time = np.broadcast_to(motion.persistence_time * time, speed.shape)
    return members | {"speed": speed, "run_length": speed * run_time, "persistence_time": persistence_time}


def _summarize_members(
    name: str, values: np.ndarray, weights: np.ndarray, visit_count: float, variants: _Variants
) -> np.ndarray:
    """Return the mean of a parameter over a state's members, and the limits of its interval.

    With long visits the information shows how well the nodes are placed, and not how few members there are.
    So the standard error of a mean of `visit_count` members is added.
    """
    means = values @ weights
    sampling_error = np.sqrt(weights @ (values[0] - means[0]) ** 2 / visit_count)
    error = np.hypot(variants.compute_error(means), sampling_error)
    if error == 0:
        return np.full(3, means[0])
    signs = Z_95 * np.array([0, -1, 1])
    if name == "alpha":
        return np.clip(means[0] + signs * error, 0, 2)
    log_error = min(np.hypot(error / means[0], MODEL_ERROR), MAX_LOG_ERROR)
    if name in OPTIONAL_PARAMETERS and log_error > MAX_OPTIONAL_LOG_ERROR:
        return np.full(3, np.nan)
    return means[0] * np.exp(signs * log_error)


def compute_retention(K: np.ndarray, focal_depth: float) -> np.ndarray:
    """Return the probability that a molecule in the focal slab is in it one frame later (Eq S19).

    `K` is half the MSD per axis over one frame, in the square of the unit of `focal_depth`.
    """
    ratio = np.sqrt(4 * K) / focal_depth + 1e-12
    erf = np.vectorize(math.erf)
    return erf(1 / ratio) + ratio / np.sqrt(np.pi) * np.expm1(-1 / ratio**2)


def compute_rates(changes: np.ndarray) -> np.ndarray:
    """Return the rates of the continuous-time chain, which may change state twice within a step (Eq S20).

    Parameters
    ----------
    changes : (..., states, states) array, the probabilities per step; 0 on the diagonal.

    Returns
    -------
    The matrix logarithm of the transition matrix, per step. The diagonal holds the total rate of leaving.
    """
    identity = np.eye(changes.shape[-1])
    deviation = changes - identity * changes.sum(axis=-1, keepdims=True)
    relaxation = np.abs(np.linalg.eigvals(deviation)).max(axis=-1)
    deviation /= np.maximum(relaxation / MAX_RELAXATION, 1)[..., None, None]
    power = deviation
    logarithm = np.zeros_like(deviation)
    for exponent in range(1, LOGARITHM_TERM_COUNT):  # ln(1 + A) = A - A²/2 + A³/3 - ...
        logarithm += power / exponent
        power = -power @ deviation
    return logarithm * (1 - 2 * identity)


def _estimate_shares(
    fit: FileFit, posterior: FilePosterior, variants: _Variants, focal_depth: float | None
) -> dict[str, Interval]:
    """Return the shares of the steps, and those of the molecules if `focal_depth` is known."""
    model = fit.model
    totals = posterior.totals
    membership = model.nodes.membership
    pattern = build_frame_pattern(fit.steps)
    predictors = compute_predictors(compute_moments(model, model.motion, model.camera, pattern))
    # The steps that the tracker did not link, because they were longer than its search radius, count too.
    frame_step_counts = totals.frame_step_counts / compute_link_probability(predictors, pattern)[0, :, 0]
    step_counts = (totals.node_counts - totals.frame_step_counts + frame_step_counts) @ membership
    logit_error = _compute_share_error(fit, posterior, variants)
    shares = {
        "share": _build_share_interval(step_counts, logit_error),
        "share_corrected": Interval.create_empty(model.state_count),
    }
    if focal_depth is not None:
        # Only steps of one frame count, because a molecule may leave and return during a gap that the tracker closed.
        msd = compute_node_msd(model, variants.motion, fit.steps.frame_time[0], pattern.dimension_count)
        molecule_counts = (
            frame_step_counts / compute_retention(msd / 2, focal_depth / fit.shared.length_unit)
        ) @ membership
        molecule_counts += 1e-9
        logits = np.log(molecule_counts / (molecule_counts.sum(axis=1, keepdims=True) - molecule_counts + 1e-9))
        logit_error = np.hypot(logit_error, variants.compute_error(logits))
        shares["share_corrected"] = _build_share_interval(molecule_counts[0], logit_error)
    return shares


def _compute_share_error(fit: FileFit, posterior: FilePosterior, variants: _Variants) -> np.ndarray:
    """Return the standard error of each share's logit: the larger of two estimates.

    The variation between pieces misses that steps may be assigned to the wrong state. The uncertainty of the chain
    includes that, but misses that pieces differ in length.
    """
    pieces = fit.steps.pieces
    occupancy = pieces.sum(posterior.fitted_probabilities)
    shares = np.clip(occupancy.sum(axis=0) / pieces.row_count, 1e-9, 1 - 1e-9)
    residuals = (occupancy - pieces.lengths[:, None] * shares) / pieces.row_count
    sampling_error = np.linalg.norm(residuals, axis=0) / (shares * (1 - shares))

    changes = variants.exits * ~np.eye(len(shares), dtype=bool)
    transition = changes + np.eye(len(shares)) * (1 - changes.sum(axis=-1, keepdims=True))
    typical_length = np.average(pieces.lengths, weights=pieces.lengths)
    times = (typical_length * (np.arange(4) + 0.5) / 4).astype(int)
    expected = np.mean(
        [np.vecmat(variants.initial, np.linalg.matrix_power(transition, time)) for time in times], axis=0
    )
    expected = expected.clip(1e-9, 1 - 1e-9)
    return np.maximum(sampling_error, variants.compute_error(np.log(expected / (1 - expected))))


def _build_share_interval(counts: np.ndarray, logit_error: np.ndarray) -> Interval:
    """Return each count's share of all, with an interval that is symmetric in its logit."""
    shares = counts / counts.sum()
    factors = np.exp(Z_95 * np.multiply.outer([0, -1, 1], np.minimum(logit_error, MAX_LOG_ERROR)))
    return Interval(*(shares * factors / (shares * factors + (1 - shares))))
