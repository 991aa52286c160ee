"""The `deep` method: one network labels every position, in the context of its whole file."""

from collections.abc import Sequence

import numpy as np

from diffmodes.bpnn.deep.autodiff import softmax
from diffmodes.bpnn.deep.unet import UNet
from diffmodes.features.deep.network_inputs import compute_network_inputs
from diffmodes.features.gaps import interpolate_gaps, split_at_gaps
from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.segment.deep.short_runs import merge_short_runs
from diffmodes.segment.labels import Labels, restrict_modes
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.sim.modes import MODES, MOTION_MODES, Mode

FRAMES_PER_BATCH = 60_000  # a batch is the context of its tracks. Larger ones are slower, and barely more accurate.
FRAMES_PER_SMALL_BATCH = 20_000  # for independent tracks
MAX_STRETCH_FRAMES = 20_000  # longer stretches are split; convolutions span only a few hundred frames
SWITCH_COST = 1.5  # a change of mode must be expected to correct this many positions
MIN_STRETCH_POSITIONS = 4  # a shorter stretch gets no mode, and is no part of the context of others
ALWAYS_LABELLED_POSITIONS = 10  # a shorter stretch gets modes only if its mean confidence reaches MIN_CONFIDENCE
MIN_CONFIDENCE = 0.9  # a short stretch with less is undetermined


def classify_positions(
    frame: np.ndarray,
    xyz: np.ndarray,
    tracks: Runs,
    model: Model,
    allowed: Sequence[int] = MOTION_MODES,
    independent: bool = False,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
) -> Labels:
    """Assign a mode to every position of one file.

    Parameters
    ----------
    frame : (N,) frame numbers, increasing within each track.
    xyz : (N, dims) coordinates, in any length unit.
    tracks : the partition of the positions into tracks.
    model : the trained network.
    allowed : the modes to choose from.
    independent : classify each track without the context of the others.
    progress : called after each batch.
    worker_count : the number of threads. The result does not depend on it.

    Returns
    -------
    Labels, which are UNDETERMINED in stretches that are too short to carry evidence.
    """
    labels = Labels.undetermined(len(frame))
    all_stretches = split_at_gaps(frame, tracks)
    is_long_enough = all_stretches.lengths >= MIN_STRETCH_POSITIONS
    if not is_long_enough.any():
        return labels
    stretches, rows = all_stretches.select(is_long_enough)
    remaining_tracks = Runs.from_equal_values(tracks.run_index[rows])
    probabilities = compute_probabilities(
        frame[rows], xyz[rows], remaining_tracks, model, independent, progress, worker_count
    )
    probabilities = restrict_modes(probabilities, allowed)
    chunks = stretches.iterate_chunks(FRAMES_PER_BATCH)
    mode = np.concatenate([merge_short_runs(probabilities[rows], chunk, SWITCH_COST) for chunk, rows in chunks])
    labels.fill(rows, Labels.of(mode, probabilities))
    return remove_weak_labels(labels, all_stretches)


def remove_weak_labels(labels: Labels, stretches: Runs) -> Labels:
    """Leave the stretches undetermined whose own evidence is too weak for a mode."""
    is_uncertain = (stretches.lengths < ALWAYS_LABELLED_POSITIONS) & (
        stretches.mean(labels.confidence) < MIN_CONFIDENCE
    )
    is_undetermined = stretches.repeat(is_uncertain | (stretches.lengths < MIN_STRETCH_POSITIONS))
    labels.mode[is_undetermined] = Mode.UNDETERMINED
    labels.confidence[is_undetermined] = np.nan
    return labels


def compute_probabilities(
    frame: np.ndarray,
    xyz: np.ndarray,
    tracks: Runs,
    model: Model,
    independent: bool = False,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
) -> np.ndarray:
    """Run the network on all the given positions, in batches.

    Parameters
    ----------
    frame, xyz, tracks, model, independent, progress, worker_count : see `classify_positions`.

    Returns
    -------
    (N, modes) float32 probabilities.
    """
    network = UNet(len(MODES), model.arrays)
    stretches = split_at_gaps(frame, tracks)
    elapsed_frames = frame - stretches.repeat(frame[stretches.starts])
    stretches = Runs.from_equal_values(stretches.run_index, elapsed_frames // MAX_STRETCH_FRAMES)
    frame_counts = frame[stretches.stops - 1] - frame[stretches.starts] + 1
    if independent:
        group_index = tracks.run_index[stretches.starts]
        batches = _partition_by_track(group_index, frame_counts, FRAMES_PER_SMALL_BATCH)
    else:
        group_index = np.zeros(len(stretches), dtype=int)
        batches = _partition_into_similar_batches(xyz, stretches, frame_counts, FRAMES_PER_BATCH)

    def classify_batch(stretch_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch, rows = stretches.select(stretch_indices)
        interpolated = interpolate_gaps(frame[rows], xyz[rows], batch)
        groups = Runs.from_equal_values(group_index[stretch_indices])
        inputs = compute_network_inputs(interpolated, groups)
        logits = network.compute_logits(*inputs, interpolated.stretches.lengths, groups.lengths).value
        return rows, softmax(logits[interpolated.seen])

    probabilities = np.zeros((len(frame), len(MODES)), dtype=np.float32)
    results = map_in_threads(classify_batch, batches, worker_count)
    for done_count, (rows, batch_probabilities) in enumerate(results, start=1):
        output_count = batch_probabilities.shape[1]  # a mode that is newer than the model keeps probability 0
        probabilities[rows, :output_count] = batch_probabilities
        progress("classifying", done_count, len(batches))
    return probabilities


def _partition_by_track(track_index: np.ndarray, frame_counts: np.ndarray, batch_frames: int) -> list[np.ndarray]:
    """Return batches of stretch indices that hold whole tracks. Only a track longer than a batch is split."""
    tracks = Runs.from_equal_values(track_index)
    first_frame = np.cumsum(frame_counts) - frame_counts
    track_first_frame = tracks.repeat(first_frame[tracks.starts])
    frame_in_track = first_frame - track_first_frame
    batches = Runs.from_equal_values(track_first_frame // batch_frames, frame_in_track // batch_frames)
    return np.split(np.arange(len(track_index)), batches.starts[1:])


def _partition_into_similar_batches(
    xyz: np.ndarray, stretches: Runs, frame_counts: np.ndarray, batch_frames: int
) -> list[np.ndarray]:
    """Return batches of stretch indices that are each a representative sample of the file.

    Stretches are sorted by length and then by a hash of their step lengths, and assigned round-robin.
    So the batches do not depend on the tracks' order, location, orientation or unit.
    """
    batch_count = max(1, round(frame_counts.sum() / batch_frames))
    steps = stretches.diff(xyz)
    squares = np.vecdot(steps, steps)
    step_hash = stretches.sum(squares * np.sqrt(stretches.index_in_run)) / (squares.sum() or 1)
    _, hash_rank = np.unique(step_hash.astype(np.float32), return_inverse=True)
    _, rank = np.unique(frame_counts * len(stretches) + hash_rank, return_inverse=True)
    batch_index = rank % batch_count
    order = np.argsort(batch_index, kind="stable")
    return np.split(order, Runs.from_equal_values(batch_index[order]).starts[1:])
