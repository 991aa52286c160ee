"""The observations of the hidden Markov model: steps on the frame grid, and batches of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.states.markov import Packing, pack_sequences

MAX_ORDER = 3  # a step is conditioned on at most this many earlier steps
ORDER_COUNT = MAX_ORDER + 1
NOISE_LEVEL_RATIO = 2.0  # between the noise variances of neighbouring groups
NOISE_LEVEL_RANGE = (-8, 8)
DURATION_CLASS_COUNT = 8  # uneven steps are grouped by octaves of their duration, from 2 spans downwards
MIN_DURATION = 1e-6  # frames
MIN_NOISE_VARIANCE = 1e-4  # in units of Steps.scale squared
MIN_ZERO_SHARE = 0.02  # of the steps along an axis, for the coordinates to count as rounded
MAX_STEP = 1e9  # in units of Steps.scale: keeps the log-likelihood of a corrupt coordinate finite in float32
UNOBSERVED = -1  # the group of the row of a missed frame


@dataclass(frozen=True)
class Steps:
    """One row for each frame interval of each stretch of two or more positions.

    A step over missed frames is stored in the last of its rows, and the others are unobserved.

    Attributes
    ----------
    displacement : (rows, axes) float32 array, in units of `scale`. 0 in the row of a missed frame.
    group : (rows,) int array
        Steps of one group have the same span, duration and noise level, and thus the same covariance.
    history : (rows,) int array
        How many steps directly before this one belong to its group, up to `MAX_ORDER`.
    sequences : Runs
        The rows of each stretch.
    position_rows : (positions,) int array
        The row of the step into each position. The first position of a stretch takes the
        stretch's first row, and a stretch of one position has -1.
    group_spans : (groups,) int array, in frames.
    group_durations : (groups,) array, in frames
        The mean duration of a step. It differs from the span only if the time stamps are uneven.
    group_noise_variances : (groups,) array, per axis, in units of `scale` squared
        The part of the noise that the model may rescale.
    rounding_variance : float, in the same unit
        The part that comes from rounding the coordinates. It keeps steps of exactly 0 from forming a state.
    scale : float
        The unit of length of the model: the median step per axis, in the unit of the input.
    """

    displacement: np.ndarray
    group: np.ndarray
    history: np.ndarray
    sequences: Runs
    position_rows: np.ndarray
    group_spans: np.ndarray
    group_durations: np.ndarray
    group_noise_variances: np.ndarray
    rounding_variance: float
    scale: float

    @cached_property
    def is_observed(self) -> np.ndarray:
        """(rows,) bool: which rows hold a step."""
        return self.group != UNOBSERVED

    @cached_property
    def group_shares(self) -> np.ndarray:
        """(groups,): the share of the steps in each group."""
        counts = np.bincount(self.group[self.is_observed])
        return counts / counts.sum()

    def compute_noise_variances(self, factor: np.ndarray) -> np.ndarray:
        """Return the (..., groups, axis sets, nodes) noise variances for a (..., axis sets, nodes) `factor`."""
        return self.rounding_variance + self.group_noise_variances[:, None, None] * factor[..., None, :, :]

    @property
    def axis_sets(self) -> list[slice]:
        """The sets of axes that share a localisation error: x and y, then z if there is one."""
        return [slice(0, 2), slice(2, 3)][: self.displacement.shape[1] - 1]


@dataclass(frozen=True)
class StepBlock:
    """The steps of a batch that have the same group and history.

    Attributes
    ----------
    group, history : int
    rows : (steps,) int array of packed rows.
    products : (steps, features) float32 array. See `compute_products`.
    """

    group: int
    history: int
    rows: np.ndarray
    products: np.ndarray


@dataclass(frozen=True)
class Batch:
    """Some sequences of rows of `Steps`, packed for the forward-backward algorithm.

    Attributes
    ----------
    steps : Steps
    packing : Packing
    step_rows : (rows,) int array
        The row of `steps` for each packed row.
    weights : (rows,) float32 array
        1 for a row that counts in the statistics, 0 for one that only gives context.
    blocks : list of StepBlock
    """

    steps: Steps
    packing: Packing
    step_rows: np.ndarray
    weights: np.ndarray
    blocks: list[StepBlock]


def build_steps(
    tick: np.ndarray,
    xyz: np.ndarray,
    stretches: Runs,
    noise_variances: np.ndarray,
    exact_tick: np.ndarray | None = None,
) -> Steps:
    """Convert positions to steps on the frame grid.

    Parameters
    ----------
    tick : (positions,) int array, in frames.
    xyz : (positions, 2 or 3) array, in any length unit.
    stretches : Runs
        The tracks, cut at long gaps.
    noise_variances : (stretches,) array, per axis, in that unit squared.
    exact_tick : (positions,) array, optional
        Uneven time stamps in frames, which `tick` approximates.
    """
    span = stretches.diff(tick)
    row_counts = stretches.sum(span)
    position_rows = np.cumsum(span) - 1
    position_rows[stretches.starts] = np.where(row_counts > 0, position_rows[stretches.starts] + 1, -1)

    ends = np.flatnonzero(span > 0)
    observed_rows = position_rows[ends]
    vectors = np.diff(xyz, axis=0)[ends - 1]
    squared_lengths = np.vecdot(vectors, vectors)
    nonzero = squared_lengths[squared_lengths > 0]
    scale = float(np.sqrt(np.median(nonzero) / xyz.shape[1])) if len(nonzero) else 1.0
    displacement = np.zeros((row_counts.sum(), xyz.shape[1]), dtype=np.float32)
    displacement[observed_rows] = np.clip(vectors / scale, -MAX_STEP, MAX_STEP)

    rounding_variance = (_find_resolution(vectors[:, :2]) / scale) ** 2 / 12
    levels, stretch_levels = _quantize_noise(noise_variances / scale**2 - rounding_variance)
    durations = span[ends] if exact_tick is None else np.maximum(np.diff(exact_tick)[ends - 1], MIN_DURATION)
    key_shape = (span.max() + 1, DURATION_CLASS_COUNT, len(levels))
    key_fields = (span[ends], _classify_durations(durations / span[ends]), stretches.repeat(stretch_levels)[ends])
    keys = np.ravel_multi_index(key_fields, key_shape)
    key_counts = np.bincount(keys)
    group_keys = np.flatnonzero(key_counts)
    group = np.full(len(displacement), UNOBSERVED, dtype=np.int16)
    group[observed_rows] = np.searchsorted(group_keys, keys)

    sequences = Runs(row_counts[row_counts > 0])
    history = np.minimum(Runs.from_equal_values(sequences.run_index, group).index_in_run, MAX_ORDER).astype(np.int8)
    group_spans, _, group_levels = np.unravel_index(group_keys, key_shape)
    group_durations = np.bincount(keys, durations)[group_keys] / key_counts[group_keys]
    return Steps(
        displacement,
        group,
        history,
        sequences,
        position_rows,
        group_spans,
        group_durations,
        levels[group_levels],
        rounding_variance,
        scale,
    )


def _classify_durations(durations_per_frame: np.ndarray) -> np.ndarray:
    """Return the class k of each duration of about 2^-k frames. Even steps come first, and longer ones last."""
    halvings = np.rint(-np.log2(durations_per_frame)).astype(int)
    return halvings.clip(-1, DURATION_CLASS_COUNT - 2) % DURATION_CLASS_COUNT


def _find_resolution(vectors: np.ndarray) -> float:
    """Return the shortest step along an axis if many are 0, as between whole pixels, or else 0."""
    lengths = np.abs(vectors)
    is_zero = lengths == 0
    if is_zero.all() or is_zero.mean() < MIN_ZERO_SHARE:
        return 0.0
    return float(lengths[~is_zero].min())


def _quantize_noise(variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a few levels of the variance, and the index of each input's level."""
    variances = np.maximum(variances, MIN_NOISE_VARIANCE)
    # The levels are centred on the median, so that the typical tracks share one and keep their value.
    deviations = np.log(variances / np.median(variances))
    _, level = np.unique(np.round(deviations / np.log(NOISE_LEVEL_RATIO)).clip(*NOISE_LEVEL_RANGE), return_inverse=True)
    return np.bincount(level, variances) / np.bincount(level), level


def compute_products(steps: Steps, rows: np.ndarray) -> np.ndarray:
    """Return the statistics in which a step's log-likelihood is linear (Eq S4).

    Parameters
    ----------
    steps : Steps
    rows : (n,) int array of rows of `steps`.

    Returns
    -------
    (n, axis sets * (ORDER_COUNT**2 + 1)) float32 array
        For each set of axes: the dot products of the step i rows earlier with the step j rows
        earlier, and then the number of axes. Steps before the row's history count as 0.
    """
    lags = np.arange(ORDER_COUNT)[:, None]
    earlier_rows = np.maximum(rows - lags, 0)
    is_available = lags <= steps.history[rows]
    products = []
    for axes in steps.axis_sets:
        recent = np.stack([axis[earlier_rows] * is_available for axis in steps.displacement.T[axes]])
        products.append(np.einsum("ain,ajn->ijn", recent, recent).reshape(-1, len(rows)))
        products.append(np.full((1, len(rows)), len(recent), dtype=np.float32))
    return np.concatenate(products).T


def split_sequences(steps: Steps, max_length: int) -> Runs:
    """Return the rows of `steps` as pieces: each sequence is cut into equal parts of at most `max_length` rows."""
    lengths = steps.sequences.lengths
    parts = Runs(-(-lengths // max_length))
    stops = (parts.index_in_run + 1) * parts.repeat(lengths) // parts.repeat(parts.lengths)
    return Runs(np.diff(stops + parts.repeat(steps.sequences.starts), prepend=0))


def build_batch(steps: Steps, starts: np.ndarray, stops: np.ndarray, margin: int = 0) -> Batch:
    """Pack pieces of sequences.

    Parameters
    ----------
    steps : Steps
    starts, stops : (pieces,) int arrays
        The rows of each piece, which lie within one sequence.
    margin : int
        Each piece is extended by up to this many rows of context on either side.
    """
    sequence = np.searchsorted(steps.sequences.stops, starts, side="right")
    first_rows = np.maximum(starts - margin, steps.sequences.starts[sequence])
    pieces = Runs(np.minimum(stops + margin, steps.sequences.stops[sequence]) - first_rows)
    packing = pack_sequences(pieces.lengths)
    rows = pieces.repeat(first_rows) + pieces.index_in_run
    is_counted = (rows >= pieces.repeat(starts)) & (rows < pieces.repeat(stops))
    step_rows = rows[packing.source_rows]

    keys = steps.group[step_rows] * ORDER_COUNT + steps.history[step_rows]
    blocks = []
    for key in np.flatnonzero(np.bincount(keys[keys >= 0])):
        block_rows = np.flatnonzero(keys == key)
        group, history = divmod(int(key), ORDER_COUNT)
        blocks.append(StepBlock(group, history, block_rows, compute_products(steps, step_rows[block_rows])))
    return Batch(steps, packing, step_rows, is_counted[packing.source_rows].astype(np.float32), blocks)
