"""Build one file's three tables: positions, segments and tracks. Their columns are declared in schema.py."""

from collections.abc import Sequence

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.pipeline.measurements import compute_apparent_diffusion
from diffmodes.segment.pipeline.segmentation import Segmentation
from diffmodes.segment.pipeline.tracks import MovieTracks
from diffmodes.sim.modes import LABEL_NAMES, MOTION_MODES, Mode
from diffmodes.tables.schema import AXES, convert_time_unit, get_columns
from diffmodes.tables.table import NO_INDEX, Table, make_constant_column

MODE_TEXT = np.array(LABEL_NAMES, dtype=object)


def build_positions_table(segmentation: Segmentation, allowed_modes: Sequence[int]) -> Table:
    """Return one row per input position. One that could not be used is undetermined, and in no segment.

    Parameters
    ----------
    segmentation : the file's labels and segments.
    allowed_modes : the modes that get a probability column.

    Returns
    -------
    Table, in the file's units.
    """
    tracks = segmentation.tracks
    labels = segmentation.labels

    def scatter_rows(values: np.ndarray, empty_value: float) -> np.ndarray:
        column = np.full(len(tracks.frame), empty_value, dtype=values.dtype)
        column[segmentation.rows] = values
        return column

    segment_numbers = _number_segments(segmentation).astype(np.int32)
    columns = {
        "frame": tracks.input_frame,
        "t": tracks.frame * tracks.calibration.dt,
        **dict(zip(AXES, tracks.xyz.T)),
        "segment": scatter_rows(segmentation.segments.repeat(segment_numbers), NO_INDEX),
        "mode": MODE_TEXT[scatter_rows(labels.mode, Mode.UNDETERMINED)],
    }
    if tracks.spot_id is not None:
        columns["spot_id"] = tracks.spot_id
    for mode in allowed_modes:
        columns[f"p_{LABEL_NAMES[mode]}"] = scatter_rows(labels.probabilities[:, mode], np.nan)
    if segmentation.states:
        columns["state"] = scatter_rows(segmentation.states.state, NO_INDEX)
    if segmentation.is_impossible_step is not None:
        columns["impossible_step"] = segmentation.is_impossible_step
        # An outlier lies inside the segment that skips it. It gets that number, so that the tables can be joined.
        outliers = np.flatnonzero(segmentation.is_impossible_step & (columns["segment"] == NO_INDEX))
        previous_rows = segmentation.rows[np.searchsorted(segmentation.rows, outliers) - 1]
        columns["segment"][outliers] = columns["segment"][previous_rows]
    if segmentation.is_drift_subtracted:
        drift = tracks.xyz[segmentation.rows] - segmentation.xyz
        for axis, values in zip(AXES, drift.T):
            columns[f"drift_{axis}"] = scatter_rows(values, np.nan)
    return _complete_table("positions", columns, tracks, tracks.runs.run_index)


def build_segments_table(segmentation: Segmentation, measurements: Table) -> Table:
    """Return one row per segment, with the further columns `measurements`, in the file's units."""
    tracks = segmentation.tracks
    segments = segmentation.segments
    first_rows = segmentation.rows[segments.starts]
    last_rows = segmentation.rows[segments.stops - 1]
    stretches = segmentation.stretches
    stretch_index = np.searchsorted(stretches.stops, segments.starts, side="right")
    starts_stretch = segments.starts == stretches.starts[stretch_index]
    ends_stretch = segments.stops == stretches.stops[stretch_index]
    columns = {
        "segment": _number_segments(segmentation),
        "mode": MODE_TEXT[segmentation.segment_modes],
        "start_frame": tracks.input_frame[first_rows],
        "end_frame": tracks.input_frame[last_rows],
        "n_positions": segments.lengths,
        "duration": (tracks.frame[last_rows] - tracks.frame[first_rows]) * tracks.calibration.dt,
        "at_track_end": starts_stretch | ends_stretch,
        "confidence": segments.mean(segmentation.labels.confidence),
    }
    if states := segmentation.states:
        columns["state"] = states.state[segments.starts]
        means = {"K_mean": states.K_means, "alpha_mean": states.alpha_means}
        columns |= convert_time_unit("segments", means, segmentation.tick_time)
    return _complete_table("segments", columns | measurements, tracks, segmentation.segment_tracks)


def build_tracks_table(segmentation: Segmentation) -> Table:
    """Return one row per track, or per branch of a track that splits, in the file's units."""
    tracks = segmentation.tracks
    runs = tracks.runs
    position_counts, segment_counts = count_modes(segmentation)
    has_mode = position_counts > 0
    is_mixed = has_mode[:, MOTION_MODES].sum(axis=1) > 1
    first_mode = has_mode.argmax(axis=1)  # undetermined comes last, so it is chosen only if it is alone
    kind_text = np.array([*LABEL_NAMES, "mixed"], dtype=object)
    columns = {
        "start_frame": tracks.input_frame[runs.starts],
        "end_frame": tracks.input_frame[runs.stops - 1],
        "n_positions": runs.lengths,
        "n_segments": segment_counts.sum(axis=1),
        "kind": kind_text[np.where(is_mixed, len(Mode), first_mode)],
        "D_1_4": compute_apparent_diffusion(segmentation),
    }
    for mode in Mode:
        columns[f"share_{mode.label}"] = position_counts[:, mode] / runs.lengths
    for mode in MOTION_MODES:
        columns[f"n_segments_{mode.label}"] = segment_counts[:, mode]
    return _complete_table("tracks", columns, tracks, np.arange(len(runs)))


def count_modes(segmentation: Segmentation) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of positions and of segments of each mode in each track: two (tracks, modes) arrays."""
    shape = (len(segmentation.tracks), len(Mode))
    cells = (segmentation.segment_tracks, segmentation.segment_modes)
    position_counts = np.zeros(shape, dtype=int)
    segment_counts = np.zeros(shape, dtype=int)
    np.add.at(position_counts, cells, segmentation.segments.lengths)
    np.add.at(segment_counts, cells, 1)
    unusable_counts = segmentation.tracks.runs.lengths - position_counts.sum(axis=1)
    position_counts[:, Mode.UNDETERMINED] += unusable_counts
    return position_counts, segment_counts


def _number_segments(segmentation: Segmentation) -> np.ndarray:
    """Return each segment's index within its track."""
    return Runs.from_equal_values(segmentation.segment_tracks).index_in_run


def _complete_table(table_name: str, columns: Table, tracks: MovieTracks, track_index: np.ndarray) -> Table:
    """Add the columns that every table has, and order all as the schema does. An undeclared column is an error."""
    row_count = len(track_index)
    table = columns | {
        "condition": make_constant_column(tracks.source.condition, row_count),
        "file": make_constant_column(tracks.source.file, row_count),
        "track": tracks.ids[track_index],
        "branch": tracks.branch[track_index],
        "length_unit": make_constant_column(tracks.calibration.length_unit, row_count),
        "time_unit": make_constant_column(tracks.calibration.time_unit, row_count),
    }
    declared_names = list(get_columns(table_name))
    return {name: table[name] for name in sorted(table, key=declared_names.index)}
