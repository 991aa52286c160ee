"""The observations of the switching model: steps, each with the displacements that led up to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.states.markov import Packing, pack_sequences

# Displacement 0 is the step itself. Displacements 1 to 7 precede it, and span 1, 1, 2, 4, 8, 16 and 32 steps.
BOUNDARIES = np.array([0, 1, 2, 3, 5, 9, 17, 33, 65])  # steps before the end of the step
DISPLACEMENT_COUNT = len(BOUNDARIES) - 1
PAIRS = np.triu_indices(DISPLACEMENT_COUNT)
MAX_PIECE_LENGTH = 600  # steps: a longer stretch is cut into equal pieces, which then advance together
MIN_MODE_PROBABILITY = 1e-4  # so that the classifier alone excludes no mode
MIN_MODE_PRIOR = 0.05  # limits what a rare mode gains when the prior is divided out
MIN_DURATION = 0.01  # frames: equal time stamps would give a variance of 0
MIN_ZERO_SHARE = 0.02  # of the steps along an axis, for the coordinates to count as rounded
DURATION_CLASSES_PER_OCTAVE = 3  # uneven steps in one class share a covariance
MIN_PATTERN_STEP_COUNT = 100  # a rarer pair of successive durations shares the covariance of a more common one


@dataclass(frozen=True)
class Steps:
    """The steps between successive measured positions. A missed frame only lengthens a step.

    Attributes
    ----------
    displacement : (steps, axes) array, in the model's unit of length.
    duration : (steps,) array, in the model's unit of time.
    evidence : (steps, modes) float32 array, the log-probability that the classifier gives each mode.
    pieces : the steps of each sequence that the model treats as independent.
    log_priors : (pieces, modes) float32 array, ln of each mode's mean probability in the piece's file.
    parameter_set : (pieces,) array, the index of the file, or group of files, whose parameters apply.
    frame_time : (pieces,) array, the usual duration of a step in the piece's file.
    rounding_variance : (pieces,) array, what the rounding of the coordinates adds to the noise.
    max_jump : (pieces,) array, the tracker's search radius; infinite if it is unknown.
    """

    displacement: np.ndarray
    duration: np.ndarray
    evidence: np.ndarray
    pieces: Runs
    log_priors: np.ndarray
    parameter_set: np.ndarray
    frame_time: np.ndarray
    rounding_variance: np.ndarray
    max_jump: np.ndarray

    def select(self, piece_indices: np.ndarray) -> Steps:
        """Return the steps of these pieces."""
        return self._take(*self.pieces.select(piece_indices), piece_indices)

    def select_steps(self, is_selected: np.ndarray) -> Steps:
        """Return the steps that the mask selects. Each unbroken sequence of them becomes a piece."""
        rows = np.flatnonzero(is_selected)
        return self.regroup(rows, Runs.from_equal_values(self.pieces.run_index[rows], rows - np.arange(len(rows))))

    def regroup(self, rows: np.ndarray, pieces: Runs) -> Steps:
        """Return the steps at `rows`, divided into other `pieces`."""
        return self._take(pieces, rows, np.searchsorted(self.pieces.stops, rows[pieces.starts], side="right"))

    def _take(self, pieces: Runs, rows: np.ndarray, piece_indices: np.ndarray) -> Steps:
        per_step = (self.displacement, self.duration, self.evidence)
        per_piece = (self.log_priors, self.parameter_set, self.frame_time, self.rounding_variance, self.max_jump)
        displacement, duration, evidence = (values[rows] for values in per_step)
        return Steps(displacement, duration, evidence, pieces, *(values[piece_indices] for values in per_piece))

    def sample(self, step_count: float) -> Steps:
        """Return a systematic sample of whole pieces, with about `step_count` steps."""
        return self.select(self.find_sample(step_count))

    def find_sample(self, step_count: float) -> np.ndarray:
        """Return the pieces of `sample`. They are taken in order of mobility, so the input's order does not matter."""
        mobility = self.pieces.mean(np.vecdot(self.displacement, self.displacement))
        order = np.argsort(mobility, kind="stable")
        piece_count = int(np.clip(np.ceil(len(order) * step_count / self.pieces.row_count), 1, len(order)))
        return order[((np.arange(piece_count) + 0.5) * len(order) / piece_count).astype(int)]

    def rescale(self, length_unit: float, time_unit: float) -> Steps:
        """Return the steps in other units, which are given in the present ones."""
        return replace(
            self,
            displacement=self.displacement / length_unit,
            duration=self.duration / time_unit,
            frame_time=self.frame_time / time_unit,
            rounding_variance=self.rounding_variance / length_unit**2,
            max_jump=self.max_jump / length_unit,
        )


def build_steps(
    time: np.ndarray,
    xyz: np.ndarray,
    stretches: Runs,
    probabilities: np.ndarray,
    frame_time: float,
    max_jump: float | None,
) -> Steps:
    """Return the steps of one file, in its units.

    Parameters
    ----------
    time, xyz : (positions,) and (positions, 2 or 3) arrays.
    stretches : the tracks, cut at long gaps.
    probabilities : (positions, modes) array from the classifier; NaN where it gives none.
    frame_time, max_jump : see `Steps`.
    """
    ends = np.flatnonzero(stretches.index_in_run > 0)
    displacement = xyz[ends] - xyz[ends - 1]
    duration = np.maximum(time[ends] - time[ends - 1], MIN_DURATION * frame_time)
    evidence = np.nan_to_num(np.log(np.maximum(probabilities[ends], MIN_MODE_PROBABILITY), dtype=np.float32))
    lengths = stretches.lengths[stretches.lengths > 1] - 1
    parts = Runs(-(-lengths // MAX_PIECE_LENGTH))  # of each stretch
    pieces = Runs((parts.repeat(lengths) + parts.index_in_run) // parts.repeat(parts.lengths))
    constants = (0, frame_time, _find_resolution(displacement[:, :2]) ** 2 / 12, max_jump or np.inf)
    mean_probabilities = np.nansum(probabilities, axis=0) / max(np.nansum(probabilities), 1)
    log_priors = np.tile(np.log(np.maximum(mean_probabilities, MIN_MODE_PRIOR), dtype=np.float32), (len(pieces), 1))
    return Steps(
        displacement, duration, evidence, pieces, log_priors, *(np.full(len(pieces), value) for value in constants)
    )


def _find_resolution(displacement: np.ndarray) -> float:
    """Return the shortest step along an axis if many are 0, as between whole pixels, or else 0."""
    lengths = np.abs(displacement)
    is_zero = lengths == 0
    if is_zero.all() or is_zero.mean() < MIN_ZERO_SHARE:
        return 0.0
    return float(lengths[~is_zero].min())


def concatenate_steps(parts: Sequence[Steps]) -> Steps:
    """Return the pieces of all `parts`, one after the other."""
    names = vars(parts[0]).keys() - {"pieces"}
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Steps(pieces=Runs(np.concatenate([part.pieces.lengths for part in parts])), **arrays)


@dataclass(frozen=True)
class Patterns:
    """The classes of steps that share a covariance matrix, because they share their parameters and their timing.

    Attributes
    ----------
    parameter_set : (patterns,) array, the index of the file, or group of files, whose parameters apply.
    times : (patterns, BOUNDARIES) array, the mean time from each boundary to the end of the step.
    frame_time, rounding_variance, max_jump : (patterns,) arrays, as in `Steps`.
    dimension_count : 2 or 3.
    """

    parameter_set: np.ndarray
    times: np.ndarray
    frame_time: np.ndarray
    rounding_variance: np.ndarray
    max_jump: np.ndarray
    dimension_count: int

    @property
    def is_one_frame(self) -> np.ndarray:
        """(patterns,) bool array, whether the step spans no missed frame."""
        return self.times[:, 1] < 1.5 * self.frame_time

    @property
    def axis_counts(self) -> np.ndarray:
        """The size of each set of axes that share a localisation error: x and y, then z if there is one."""
        return np.array([2, 1][: self.dimension_count - 1])


@dataclass(frozen=True)
class Block:
    """The `columns` of a batch that have one `pattern`, and `order` earlier displacements within their piece."""

    pattern: int
    order: int
    columns: slice


@dataclass(frozen=True)
class Batch:
    """Steps, arranged twice: as columns in blocks for the emissions, and as rows in time-major order for the chain.

    Attributes
    ----------
    products : (features, columns) float32 array. See `compute_products`.
    evidence : (modes, columns) float32 array.
    column_steps, column_rows : (columns,) arrays, each column's index in `steps` and its packed row.
    row_columns : (rows,) array, the inverse of `column_rows`.
    """

    steps: Steps
    patterns: Patterns
    blocks: list[Block]
    products: np.ndarray
    evidence: np.ndarray
    packing: Packing
    column_steps: np.ndarray
    column_rows: np.ndarray
    row_columns: np.ndarray


def build_batch(steps: Steps, prior_exponent: float = 0.0) -> Batch:
    """Arrange steps for the likelihood. `EvidenceWeights` explains `prior_exponent`."""
    order = np.searchsorted(BOUNDARIES[2:] - 1, steps.pieces.index_in_run, side="right")
    pattern, patterns = _find_patterns(steps, order)
    packing = pack_sequences(steps.pieces.lengths)
    keys = (pattern * DISPLACEMENT_COUNT + order)[packing.source_rows]
    column_rows = np.argsort(keys, kind="stable")
    column_steps = packing.source_rows[column_rows]
    runs = Runs.from_equal_values(keys[column_rows])
    blocks = [
        Block(pattern[column_steps[start]], order[column_steps[start]], slice(start, stop))
        for start, stop in zip(runs.starts, runs.stops)
    ]
    products = compute_products(steps, column_steps)
    log_priors = steps.pieces.repeat(steps.log_priors) * steps.evidence.any(axis=1, keepdims=True)
    evidence = (steps.evidence - prior_exponent * log_priors)[column_steps].T.copy()
    row_columns = np.argsort(column_rows)
    return Batch(steps, patterns, blocks, products, evidence, packing, column_steps, column_rows, row_columns)


def build_frame_pattern(steps: Steps) -> Patterns:
    """Return the one pattern of a file's steps where no frame is missed."""
    first_piece = (steps.frame_time[:1], steps.rounding_variance[:1], steps.max_jump[:1])
    return Patterns(np.zeros(1, int), steps.frame_time[0] * BOUNDARIES[None], *first_piece, steps.displacement.shape[1])


def compute_products(steps: Steps, rows: np.ndarray) -> np.ndarray:
    """Return the (features, rows) statistics in which the log-likelihood of a Gaussian step is linear (Eq S6).

    They are the dot product of each pair of displacements, in x and y and then in z, and last a 1.
    """
    displacements = _sum_between_boundaries(steps.displacement, steps.pieces, rows).astype(np.float32)
    products = np.ones((len(PAIRS[0]) * (len(displacements) - 1) + 1, len(rows)), dtype=np.float32)
    for pair_index, (first, second) in enumerate(zip(*PAIRS)):
        by_axis = displacements[:, first] * displacements[:, second]
        by_axis[1] += by_axis[0]
        products[pair_index : -1 : len(PAIRS[0])] = by_axis[1:]
    return products


def _sum_between_boundaries(values: np.ndarray, pieces: Runs, rows: np.ndarray) -> np.ndarray:
    """Return the (axes, displacements, rows) sums of the (steps, axes) `values`. None reaches before its piece."""
    totals = np.cumulative_sum(values.T, axis=1, include_initial=True)
    indices = np.maximum(rows + 1 - BOUNDARIES[:, None], rows - pieces.index_in_run[rows])
    at_boundaries = totals.take(indices, axis=1)
    return at_boundaries[:, :-1] - at_boundaries[:, 1:]


def _find_patterns(steps: Steps, order: np.ndarray) -> tuple[np.ndarray, Patterns]:
    """Return each step's pattern, by its own duration and that of the step before. Older ones enter as means."""
    pieces = steps.pieces
    set_index = pieces.repeat(steps.parameter_set)
    octaves = np.log2(steps.duration)
    own_class = np.rint(DURATION_CLASSES_PER_OCTAVE * octaves).astype(int)
    own_class -= own_class.min()
    previous_class = np.rint(np.roll(octaves, 1) - np.log2(pieces.repeat(steps.frame_time))).clip(-1, 1) * (order > 0)
    own_keys = 3 * (set_index * (own_class.max() + 1) + own_class) + 1
    keys = own_keys + previous_class.astype(int)
    keys = np.where(np.bincount(keys)[keys] < MIN_PATTERN_STEP_COUNT, own_keys, keys)
    pattern = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]

    def compute_means(values: np.ndarray) -> np.ndarray:
        return np.bincount(pattern, values) / np.bincount(pattern)

    previous_durations = np.where(order > 0, np.roll(steps.duration, 1), pieces.repeat(steps.frame_time))
    older_duration = compute_means(pieces.repeat(pieces.mean(steps.duration)))
    durations = older_duration[:, None] * np.diff(BOUNDARIES)
    durations[:, 0] = compute_means(steps.duration)
    durations[:, 1] = compute_means(previous_durations)
    frame_time = compute_means(pieces.repeat(steps.frame_time))
    return pattern, Patterns(
        parameter_set=np.rint(compute_means(set_index)).astype(int),
        times=np.cumulative_sum(durations, axis=1, include_initial=True),
        frame_time=frame_time,
        rounding_variance=compute_means(pieces.repeat(steps.rounding_variance)),
        max_jump=compute_means(pieces.repeat(steps.max_jump)),
        dimension_count=steps.displacement.shape[1],
    )
