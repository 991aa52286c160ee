"""Each track's MSD curve. It is computed from a file's tables, so it also works for a result that was loaded."""

import numpy as np

from diffmodes.features.displacement import compute_pair_sums
from diffmodes.features.fitting.frame_grid import batch_on_frame_grid
from diffmodes.features.gaps import split_at_gaps
from diffmodes.features.runs import Runs
from diffmodes.segment.preprocessing.sampling import count_ticks
from diffmodes.sim.modes import Mode
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.schema import AXES
from diffmodes.tables.table import NO_INDEX, Table, make_constant_column
from diffmodes.tables.totals import UsablePositions


def find_analysed_positions(positions: Table) -> np.ndarray:
    """Return which rows of a table of positions the fits used: those in a segment, except outliers.

    Parameters
    ----------
    positions : the rows of whole tracks.

    Returns
    -------
    (rows,) bool array.
    """
    is_analysed = positions["segment"] != NO_INDEX
    if "impossible_step" in positions:
        rows = np.flatnonzero(is_analysed)
        is_impossible = positions["impossible_step"][rows]
        # The steps both to and from an outlier are impossible, and it has no mode.
        candidates = rows[:-1][is_impossible[:-1] & is_impossible[1:]]
        is_analysed[candidates] = positions["mode"][candidates] != Mode.UNDETERMINED.label
    return is_analysed


def extract_usable_positions(record: FileRecord, positions: Table, tracks: Table) -> tuple[UsablePositions, np.ndarray]:
    """Recover the analysed positions from one file's tables.

    Parameters
    ----------
    record, positions, tracks : the file's record and tables.

    Returns
    -------
    usable : the positions that are in a segment, less drift, split at long gaps and impossible steps.
    track_rows : (stretches,) row of each stretch's track in `tracks`.
    """
    rows = np.flatnonzero(find_analysed_positions(positions))
    track_index = Runs(tracks["n_positions"]).run_index[rows]
    usable_tracks = Runs.from_equal_values(track_index)
    times = positions["t"][rows]
    tick_time = record.dt * record.frame_stride
    tick = count_ticks(usable_tracks.diff(times) / tick_time, usable_tracks)
    coordinates = [positions[axis] - positions.get(f"drift_{axis}", 0) for axis in AXES[: record.n_dims]]
    stretches = split_at_gaps(tick, usable_tracks)
    if "impossible_step" in positions:
        stretches = Runs.from_starts((stretches.index_in_run == 0) | positions["impossible_step"][rows])
    usable = UsablePositions(tick, np.column_stack(coordinates)[rows], stretches, tick_time)
    return usable, track_index[stretches.starts]


def build_track_msd_table(record: FileRecord, positions: Table, tracks: Table) -> Table:
    """Return the time-averaged MSD of each track, at every lag that has a pair of positions.

    Parameters
    ----------
    record, positions, tracks : one file's record and tables.

    Returns
    -------
    Table with one row per track and lag, in the file's units.
    """
    usable, track_rows = extract_usable_positions(record, positions, tracks)
    stretches = usable.stretches
    # Each track gets one cell per lag, from 0 to the duration of its longest stretch.
    lag_counts = np.ones(len(tracks["track"]), dtype=int)
    np.maximum.at(lag_counts, track_rows, usable.tick[stretches.stops - 1] - usable.tick[stretches.starts] + 1)
    cells = Runs(lag_counts)
    squared_sums, pair_counts = np.zeros((2, lag_counts.sum()))
    for members, batch in batch_on_frame_grid(usable.tick, usable.xyz, stretches):
        batch_sums, batch_pairs = compute_pair_sums(batch, batch.shape[1])
        member, lag = np.nonzero(batch_pairs)
        cell = cells.starts[track_rows[members[member]]] + lag
        np.add.at(squared_sums, cell, batch_sums[member, lag])
        np.add.at(pair_counts, cell, batch_pairs[member, lag])

    kept = np.flatnonzero((pair_counts > 0) & (cells.index_in_run > 0))
    track_index = cells.run_index[kept]
    return {
        "condition": make_constant_column(record.condition, len(kept)),
        "file": make_constant_column(record.file, len(kept)),
        "track": tracks["track"][track_index],
        "branch": tracks["branch"][track_index],
        "lag_time": cells.index_in_run[kept] * usable.tick_time,
        "n_pairs": pair_counts[kept].astype(int),
        "msd": squared_sums[kept] / pair_counts[kept],
        "length_unit": make_constant_column(record.length_unit, len(kept)),
        "time_unit": make_constant_column(record.time_unit, len(kept)),
    }
