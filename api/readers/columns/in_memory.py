"""Tables in memory: DataFrames as pandas and trackpy shape them, dicts of columns, and structured arrays."""

from collections import defaultdict
from typing import Any

import numpy as np

from diffmodes.readers.cells import convert_spot_ids, encode_ids
from diffmodes.readers.columns.column_map import has_coordinates, map_columns
from diffmodes.readers.columns.decimal_marks import NumberParser
from diffmodes.readers.columns.layouts import Role, parse_heading
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable, assemble_table
from diffmodes.readers.units import is_unit
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

type NamedColumns = list[tuple[Any, Any]]  # pairs of heading and column; headings may repeat


def convert_table(table: Any, options: ReadingOptions, source: Provenance) -> PositionTable:
    """Return the positions in a DataFrame, a dict of columns or a structured array."""
    items = _list_columns(table)
    column_map = map_columns([str(heading) for heading, _ in items], options.columns)
    arrays = {index: _fill_masked(items[index][1]) for index in column_map.used_columns}
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) > 1 or len(min(shapes)) != 1:
        raise InputError("the columns of `table` must be one-dimensional and of equal length")
    rows = np.arange(min(shapes)[0])

    for index in column_map.indices.get(Role.TIME, []):
        if arrays[index].dtype.kind in "mM":
            arrays[index] = _convert_to_seconds(arrays[index])
            column_map.set_unit(Role.TIME, "s")
    numeric_columns = column_map.numeric_columns
    texts = {
        name: [str(cell) for cell in arrays[index]]
        for index, name in numeric_columns.items()
        if arrays[index].dtype.kind not in "iuf"
    }
    parser = NumberParser(options.decimal_mark, ",", column_map.get_unit(Role.X))
    parsed = parser.parse_columns(texts, rows)
    if parser.clock_parser:
        column_map.set_unit(Role.TIME, "s")
    for index, name in numeric_columns.items():
        arrays[index] = parsed[name] if name in parsed else arrays[index].astype(float)
    for index in column_map.indices.get(Role.SPOT_ID, []):
        if arrays[index].dtype.kind not in "iuf":
            arrays[index] = convert_spot_ids([str(cell) for cell in arrays[index]])
    ids = {index: encode_ids(arrays[index]) for index in column_map.id_columns}
    return assemble_table(column_map, arrays, ids, rows, source)


def _list_columns(table: Any) -> NamedColumns:
    """Return a table's columns under headings of one level. A DataFrame's index comes last."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if not hasattr(table, "items"):
        raise InputError(f"`table` must be a DataFrame or a dict of columns, not {type(table).__name__}")
    items = list(table.items())
    if items and all(isinstance(heading, tuple) for heading, _ in items):
        return _flatten_levels(items, _list_index_levels(table, []))
    return items + _list_index_levels(table, [heading for heading, _ in items])


def _list_index_levels(table: Any, headings: list[Any]) -> NamedColumns:
    """Return the named levels of a DataFrame's index, except those that repeat one of `headings`."""
    index = getattr(table, "index", None)
    column_names = {parse_heading(str(heading)).name for heading in headings}
    levels = []
    for level, name in enumerate(getattr(index, "names", [])):
        values = table.index.get_level_values(level)
        if name is None and values.dtype.kind in "mM":
            name = "timestamp"  # a name of low priority, so that a time column wins
        if name is not None and parse_heading(str(name)).name not in column_names:
            levels.append((name, values))
    return levels


def _flatten_levels(items: NamedColumns, index_levels: NamedColumns) -> NamedColumns:
    """Handle headings of several levels. One level names the quantity, and the others its unit or its track."""
    levels = [[str(label) for label in labels] for labels in zip(*(heading for heading, _ in items))]
    names = next((labels for labels in levels if has_coordinates(list(dict.fromkeys(labels)))), None)
    if names is None:
        raise InputError("the columns of `table` have several levels, but none names x and y; flatten them")
    levels.remove(names)
    units = next((labels for labels in levels if all(map(is_unit, filter(None, labels)))), [""] * len(names))
    # A level that is the same in all columns, such as DeepLabCut's scorer, names no track.
    levels = [labels for labels in levels if labels is not units and len(set(labels)) > 1]

    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, unit, (_, column), *labels in zip(names, units, items, *levels):
        group_name = "_".join(filter(None, labels))
        groups[group_name][f"{name} ({unit})" if unit else name] = column
    tracks = {name: group for name, group in groups.items() if has_coordinates(list(group))}
    shared = dict(index_levels)
    for name, group in groups.items():
        if name not in tracks:
            shared |= {heading or name: column for heading, column in group.items()}
    if len(tracks) < 2:
        return [*next(iter(tracks.values()), {}).items(), *shared.items()]
    return _stack_tracks(tracks, shared)


def _stack_tracks(tracks: dict[str, dict[str, Any]], shared: dict[str, Any]) -> NamedColumns:
    """Put the columns of each track below each other, without the rows in which it has no value."""
    parts = defaultdict(list)
    for track_name, columns in tracks.items():
        columns = {heading: _fill_masked(column) for heading, column in columns.items()}
        # Pivoting fills the frames in which a track is absent with NaN, so its coordinates are floats.
        is_nan = [np.isnan(column) for column in columns.values() if column.dtype.kind == "f"]
        is_present = ~np.all(is_nan, axis=0) if is_nan else np.ones(len(next(iter(columns.values()))), dtype=bool)
        parts[Role.TRACK.value].append(np.full(np.count_nonzero(is_present), track_name))
        for heading, column in (shared | columns).items():
            parts[heading].append(np.asarray(column)[is_present])
    return [(heading, np.concatenate(arrays)) for heading, arrays in parts.items()]


def _fill_masked(column: Any) -> np.ndarray:
    """Return a column as an array, with a missing value in each masked cell."""
    if not isinstance(column, np.ma.MaskedArray) or not np.ma.is_masked(column):
        return np.asarray(column)
    if column.dtype.kind in "fmM":
        return column.filled(np.array("nan" if column.dtype.kind == "f" else "NaT", column.dtype))
    return np.where(column.mask, None, column.data)


def _convert_to_seconds(stamps: np.ndarray) -> np.ndarray:
    """Convert durations, or dates from the earliest one. NaT becomes NaN."""
    if stamps.dtype.kind == "M" and len(stamps):
        stamps = stamps - np.fmin.reduce(stamps)
    return stamps / np.timedelta64(1, "s")
