"""Split a table that pools several movies or conditions, whose track ids and frames start again in each."""

import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from diffmodes.readers.cells import Ids, combine_ids
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION, Provenance

MAX_MOVIES = 10_000  # in one table
JUMP_RATIO = 4  # a step this many times the median is taken as a jump from one particle to another
MIN_DISCONTINUOUS_SHARE = 0.25


@dataclass(frozen=True)
class _Changes:
    """Where a column changes along a track: whether tracks jump or repeat a frame there, and whether a value recurs."""

    exist: bool
    are_discontinuous: bool
    has_returns: bool


def split_movies(table: PositionTable, source: Provenance) -> list[tuple[PositionTable, Provenance]]:
    """Return one table for each combination of condition and movie, in order of first appearance."""
    table = replace(
        table,
        condition=table.condition and _merge_spellings(table, table.condition),
        movie=tuple(_merge_spellings(table, column) for column in table.movie),
    )
    condition_columns = [table.condition] if table.condition else []
    movie_columns = _select_movie_columns(table)
    movie_columns = _select_subset_columns(table, condition_columns + movie_columns) + movie_columns
    table = replace(table, movie=(), subset=())
    if not movie_columns and not condition_columns:
        return [(table, source)]

    codes = combine_ids(condition_columns + movie_columns, " ").codes
    order = np.argsort(codes, kind="stable")
    boundaries = np.flatnonzero(np.diff(codes[order])) + 1
    if len(boundaries) >= MAX_MOVIES:
        raise InputError(
            f"its columns split it into {len(boundaries) + 1:,} movies, over the limit of {MAX_MOVIES:,}; "
            'if it is one movie, give `columns="movie=_,condition=_"`'
        )
    movies = []
    for rows in sorted(np.split(order, boundaries), key=lambda rows: rows[0]):
        part_source = source.copy_for_part(" ".join(_get_name(column, rows[0]) for column in movie_columns))
        if table.condition and source.condition == DEFAULT_CONDITION:
            part_source = replace(part_source, condition=_get_name(table.condition, rows[0]))
        movies.append((table[rows], part_source))
    movies[0][1].add_skipped(source)
    return movies


def _merge_spellings(table: PositionTable, column: Ids) -> Ids:
    """Join names such as "Control" and "control." if continuous tracks run through both. "Aa" and "aa" may differ."""
    keys = [unicodedata.normalize("NFKC", str(name)).casefold().rstrip(".") for name in column.names]
    _, first_indices, key_index = np.unique(keys, return_index=True, return_inverse=True)
    if len(first_indices) == len(keys):
        return column
    merged = Ids([str(column.names[index]) for index in first_indices], key_index[column.codes])
    changes = _find_changes(table, column, [merged, *(other for other in table.movie if other is not column)])
    return merged if changes.exist and not changes.are_discontinuous else column


def _select_movie_columns(table: PositionTable) -> list[Ids]:
    """Return the movie columns, unless they name each frame's image or label the spots."""
    columns = [column for column in table.movie if _is_constant(column) or _spans_frames(table, column)]
    if all(map(_is_constant, columns)) or _is_spot_label(table, combine_ids(columns, " ")):
        return []
    return columns


def _select_subset_columns(table: PositionTable, movie_columns: list[Ids]) -> list[Ids]:
    """Return the subset columns without which different tracks would be joined."""
    selected: dict[int, Ids] = {}
    # Coarse columns come first. Once they separate the movies, one that counts frames changes only along tracks.
    for index, column in sorted(enumerate(table.subset), key=lambda entry: len(entry[1].names)):
        is_candidate = not _is_constant(column) and _spans_frames(table, column)
        if is_candidate and _find_changes(table, column, [*movie_columns, *selected.values()]).are_discontinuous:
            selected[index] = column
    return [selected[index] for index in sorted(selected)]


def _is_constant(column: Ids) -> bool:
    return bool((column.codes == column.codes[0]).all())


def _get_name(ids: Ids, row: int) -> str:
    """Return the id of one row as text."""
    name = str(ids.names[ids.codes[row]])
    return "unnamed" if name.lower() in ("", "nan") else name


def _spans_frames(table: PositionTable, column: Ids) -> bool:
    """Return False for a column that names each frame's image file."""
    clock_by_code = np.empty(len(column.names))
    clock_by_code[column.codes] = table.clock
    return bool((clock_by_code[column.codes] != table.clock).any())


def _is_spot_label(table: PositionTable, column: Ids) -> bool:
    """Return whether a column varies back and forth along continuous tracks, as a segmentation's `cell` label does."""
    if np.count_nonzero(np.diff(column.codes)) < len(column.names):
        return False  # each value is one block of rows
    changes = _find_changes(table, column, [])
    return changes.has_returns and not changes.are_discontinuous


def _find_changes(table: PositionTable, column: Ids, movie_columns: list[Ids]) -> _Changes:
    """Inspect the steps at which a column changes, with tracks joined across its values."""
    track = table.track or Ids(["0"], np.zeros(len(table), dtype=int))
    track_codes = combine_ids([*movie_columns, track], " ").codes
    order = np.lexsort((table.clock, track_codes))
    is_step = np.diff(track_codes[order]) == 0
    is_change = (np.diff(column.codes[order]) != 0)[is_step]
    if not is_change.any():
        return _Changes(exist=False, are_discontinuous=False, has_returns=False)
    with np.errstate(invalid="ignore", over="ignore"):
        is_repeat = (np.diff(table.clock[order]) == 0)[is_step]
        lengths = np.nan_to_num(np.hypot(np.diff(table.x[order]), np.diff(table.y[order]))[is_step])
        is_jump = lengths > JUMP_RATIO * np.median(lengths if is_change.all() else lengths[~is_change])
    run_count = np.count_nonzero(is_change) + np.count_nonzero(~is_step) + 1
    pair_count = len(np.unique(track_codes.astype(np.int64) * len(column.names) + column.codes))
    return _Changes(
        exist=True,
        are_discontinuous=bool(np.mean((is_repeat | is_jump)[is_change]) >= MIN_DISCONTINUOUS_SHARE),
        has_returns=bool(run_count > pair_count),
    )
