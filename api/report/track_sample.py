"""Choose the tracks that the page holds when a run has more positions than fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.table import take_rows
from diffmodes.tables.track_msd import find_analysed_positions

MIN_CUT_FRACTION = 0.1  # of the position limit; less of a track than this is not worth showing


def sample_tracks(files: Sequence[FileResult], max_position_count: int) -> list[FileResult]:
    """Return `files` with a seeded, uniform sample of all their tracks, or unchanged if all fit.

    A very long track is cut short. A file of which no track was drawn is left out.
    """
    lengths = np.concatenate([file.tracks["n_positions"] for file in files])
    if lengths.sum() <= max_position_count:
        return list(files)
    order = np.random.default_rng(0).permutation(len(lengths))
    remaining_counts = max_position_count - Runs(lengths[order]).starts
    kept_counts = np.empty_like(lengths)
    kept_counts[order] = np.clip(remaining_counts, 0, lengths[order])
    is_fragment = (kept_counts < lengths) & (kept_counts < MIN_CUT_FRACTION * max_position_count)
    kept_counts[is_fragment] = 0

    file_stops = np.cumsum([len(file.tracks["n_positions"]) for file in files])
    counts_by_file = np.split(kept_counts, file_stops[:-1])
    return [_keep_positions(file, counts) for file, counts in zip(files, counts_by_file) if counts.any()]


def _keep_positions(file: FileResult, kept_counts: np.ndarray) -> FileResult:
    """Return `file` with the first kept_counts[i] positions of track i, and the segments that they are in."""
    tracks = Runs(file.tracks["n_positions"])
    is_kept = tracks.index_in_run < tracks.repeat(kept_counts)
    positions = take_rows(file.positions, is_kept)

    is_used = find_analysed_positions(positions)
    track_rows = tracks.run_index[is_kept][is_used]
    segment_numbers = positions["segment"][is_used]
    runs = Runs.from_equal_values(track_rows, segment_numbers)
    segment_tracks = track_rows[runs.starts]
    segment_rows = Runs(file.tracks["n_segments"]).starts[segment_tracks] + segment_numbers[runs.starts]
    segments = take_rows(file.segments, segment_rows) | {"n_positions": runs.lengths}

    counts = {"n_positions": kept_counts, "n_segments": np.bincount(segment_tracks, minlength=len(tracks))}
    return replace(
        file, positions=positions, segments=segments, tracks=take_rows(file.tracks | counts, kept_counts > 0)
    )
