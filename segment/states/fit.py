"""The entry point: from the positions of one file to its states."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.segment.states.camera import build_camera_prior, choose_noise_levels
from diffmodes.segment.states.decoding import decode_states
from diffmodes.segment.states.expectation import Statistics, run_e_step
from diffmodes.segment.states.initialization import sample_coarse_pieces, sample_pieces
from diffmodes.segment.states.maximization import update_chain
from diffmodes.segment.states.model import StateModel
from diffmodes.segment.states.parameters import StateParameters, summarize_states
from diffmodes.segment.states.selection import select_model
from diffmodes.segment.states.steps import Steps, build_batch, build_steps, split_sequences
from diffmodes.segment.states.uncertainty import extend_to_file

NO_STATE = -1
MIN_STEP_COUNT = 5  # with fewer observed steps in a file, no model is fitted
# The pass over the whole file cuts long tracks into pieces that overlap by twice the margin.
PIECE_LENGTH = 400
PIECE_MARGIN = 30
BATCH_ROW_COUNT = 30_000
# A file up to this size gets a second pass, with the final parameters and nodes that resolve broad states better.
REFINED_NODE_COUNT = 16
MAX_REFINED_ROW_COUNT = 200_000


@dataclass(frozen=True)
class StateFit:
    """The states of one file. Time is in frames, and length in the unit of the input.

    Attributes
    ----------
    parameters : StateParameters
    state : (positions,) int8 array
        The state of the step into each position; a stretch's first position has that of the step out of
        it. `NO_STATE` in a stretch of one position.
    is_changepoint : (positions,) bool array
        True at the first position after a change of state, or after a hop between two sites.
    probabilities : (positions, states) float32 array
        The posterior probability of each state. NaN in a stretch of one position.
    noise_variances : (axis sets,) array
        The mean variance of the localisation error, per axis: of x and y, then of z if there is one.
    exposure : float
    model, steps
        The fitted model and its data, for `distributions` and `segment_means`.
    """

    parameters: StateParameters
    state: np.ndarray
    is_changepoint: np.ndarray
    probabilities: np.ndarray
    noise_variances: np.ndarray
    exposure: float
    model: StateModel
    steps: Steps


def fit_states(
    tick: np.ndarray,
    xyz: np.ndarray,
    stretches: Runs,
    camera: CameraEstimate,
    *,
    track_indices: np.ndarray | None = None,
    exact_tick: np.ndarray | None = None,
    state_count: int | None = None,
    focal_depth: float | None = None,
    worker_count: int = 1,
) -> StateFit | None:
    """Fit the hidden Markov model of diffusive states to the tracks of one file.

    Parameters
    ----------
    tick : (positions,) int array, in frames.
    xyz : (positions, 2 or 3) array, in any length unit.
    stretches : Runs
        The tracks, cut at long gaps.
    camera : CameraEstimate
        The noise and the exposure. They are refined within their errors.
    track_indices : (stretches,) int array, optional
        The index of each stretch in `camera.track_noise_variances`. By default, its own index.
    exact_tick : (positions,) array, optional
        Uneven time stamps in frames, which `tick` approximates.
    state_count : int, or None to choose it from the data.
    focal_depth : float, optional
        The thickness of the slab in which molecules are detected, in the unit of `xyz`.
    worker_count : int
        The number of threads; the result does not depend on it.

    Returns
    -------
    StateFit, or None if the file has fewer than `MIN_STEP_COUNT` steps, or none that moves.
    """
    if len(tick) - len(stretches) < MIN_STEP_COUNT:
        return None
    steps = build_steps(tick, xyz, stretches, np.full(len(stretches), camera.noise_variance), exact_tick)
    if not steps.displacement.any():
        return None
    if camera.noise_varies:
        stretch_noise = camera.track_noise_variances[slice(None) if track_indices is None else track_indices]
        steps = choose_noise_levels(steps, build_steps(tick, xyz, stretches, stretch_noise, exact_tick), camera)

    sample = sample_pieces(steps)
    estimate = select_model(sample, sample_coarse_pieces(steps), build_camera_prior(camera, steps), state_count)
    pieces = split_sequences(steps, PIECE_LENGTH)
    statistics, probabilities = _run_e_step_on_file(estimate.model, steps, pieces, worker_count)
    file_estimate = extend_to_file(estimate, sample, statistics, worker_count)
    if pieces.row_count <= MAX_REFINED_ROW_COUNT:
        refined = replace(file_estimate.model, node_count=max(estimate.model.node_count, REFINED_NODE_COUNT))
        statistics, probabilities = _run_e_step_on_file(refined, steps, pieces, worker_count)
        file_estimate = replace(file_estimate, model=update_chain(refined, statistics))

    piece_occupancy = pieces.sum(probabilities * steps.is_observed[:, None])
    parameters = summarize_states(file_estimate, statistics, piece_occupancy, steps.scale, focal_depth)
    decoding = decode_states(probabilities, steps)
    has_state = steps.position_rows >= 0
    model = file_estimate.model
    noise_variances = steps.compute_noise_variances(np.exp(model.camera[: len(steps.axis_sets), None]))
    return StateFit(
        parameters=parameters,
        state=np.where(has_state, decoding.state[steps.position_rows], NO_STATE).astype(np.int8),
        is_changepoint=_assign_changes_to_positions(decoding.is_changepoint, steps, stretches),
        probabilities=np.where(has_state[:, None], probabilities[steps.position_rows], np.nan),
        noise_variances=steps.group_shares @ noise_variances[..., 0] * steps.scale**2,
        exposure=float(model.exposure),
        model=model,
        steps=steps,
    )


def _run_e_step_on_file(
    model: StateModel, steps: Steps, pieces: Runs, worker_count: int
) -> tuple[Statistics, np.ndarray]:
    """Return the statistics of all `pieces` and the (rows, states) posterior, in batches of similar lengths."""
    order = np.argsort(pieces.lengths, kind="stable")
    batches = Runs.from_equal_values(np.cumsum(pieces.lengths[order]) // BATCH_ROW_COUNT)
    probabilities = np.empty((pieces.row_count, model.state_count), dtype=np.float32)

    def process_batch(members: np.ndarray) -> Statistics:
        batch = build_batch(steps, pieces.starts[members], pieces.stops[members], PIECE_MARGIN)
        expectation = run_e_step(model, batch)
        is_counted = batch.weights > 0
        probabilities[batch.step_rows[is_counted]] = expectation.state_probabilities[is_counted]
        return expectation.statistics

    statistics = map_in_threads(process_batch, np.split(order, batches.starts[1:]), worker_count)
    return reduce(add, statistics), probabilities


def _assign_changes_to_positions(is_changepoint: np.ndarray, steps: Steps, stretches: Runs) -> np.ndarray:
    """Move each row's flag to the position at which its step ends."""
    step_ends = np.flatnonzero(stretches.index_in_run > 0)
    positions = step_ends[np.searchsorted(steps.position_rows[step_ends], np.flatnonzero(is_changepoint))]
    result = np.zeros(stretches.row_count, dtype=bool)
    result[positions] = True
    return result
