"""`PositionTable`: positions in the order and units of the input. Every reader produces one."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from diffmodes.readers.cells import (
    Ids,
    combine_ids,
    encode_ids,
    fill_down_ids,
    is_missing,
    is_number,
    parse_number,
    sort_ids,
)
from diffmodes.readers.columns.column_map import ColumnMap, map_columns
from diffmodes.readers.columns.decimal_marks import NumberParser
from diffmodes.readers.columns.layouts import NUMERIC_ROLES, Role
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.units import MICROMETRES, SECONDS, DeclaredUnits, get_unit_size
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

UNLINKED_IDS = (-1, -99, -999, -9999)
FALSE_VALUES = ("0", "0.0", "0,0", "false", "no")


@dataclass(frozen=True)
class PositionTable:
    """N rows of positions, before they are sorted and calibrated. A column that the input lacks is None.

    Attributes
    ----------
    row : (N,) index from 0 of each position's line or row in the input, for error messages.
    x, y, z, frame, time : (N,) float arrays. One of `frame` and `time` is required.
    track : ids. A row with a missing id is an unlinked spot. Without this column, all rows form one track.
    branch : (N,) integer array that numbers the branches of a track.
    spot_id, condition, movie, subset : ids; see `Role`.
    is_visible : (N,) bool array, False in rows that the tracker filtered out.
    units : what the input says about units.
    is_track_uncertain : whether `track` may as well number unlinked spots.
    is_time_explicit : whether the user said that `time` holds times and not frame numbers.
    """

    row: np.ndarray
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray | None = None
    frame: np.ndarray | None = None
    time: np.ndarray | None = None
    track: Ids | None = None
    branch: np.ndarray | None = None
    spot_id: Ids | None = None
    condition: Ids | None = None
    movie: Ids | None = None
    subset: Ids | None = None
    is_visible: np.ndarray | None = None
    units: DeclaredUnits = DeclaredUnits()
    is_track_uncertain: bool = False
    is_time_explicit: bool = False

    @property
    def clock(self) -> np.ndarray:
        """(N,) frames, or times if the input has no frames."""
        clock = self.time if self.frame is None else self.frame
        assert clock is not None
        return clock

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: np.ndarray | slice) -> PositionTable:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        selected: dict[str, Any] = {
            name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray | Ids)
        }
        return replace(self, **selected)


def convert_table(table: Any, options: ReadingOptions, source: Provenance) -> PositionTable:
    """Return the positions in a DataFrame or a dict of columns."""
    if not hasattr(table, "items"):
        raise InputError(f"`table` must be a DataFrame or a dict of columns, not {type(table).__name__}")
    items = list(table.items())
    column_map = map_columns([str(heading) for heading, _ in items], options.columns)
    numeric_columns = column_map.numeric_columns
    arrays = {index: np.asarray(items[index][1]) for index in (*numeric_columns, *column_map.id_columns)}
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) > 1 or len(min(shapes)) != 1:
        raise InputError("the columns of `table` must be one-dimensional and of equal length")
    rows = np.arange(min(shapes)[0])

    texts = {
        name: [str(cell) for cell in arrays[index].tolist()]
        for index, name in numeric_columns.items()
        if arrays[index].dtype.kind not in "iuf"
    }
    parsed = NumberParser(options.decimal_mark, ",", column_map.get_unit(Role.X)).parse_columns(texts, rows)
    numbers = {
        index: parsed[name] if name in parsed else arrays[index].astype(float)
        for index, name in numeric_columns.items()
    }
    ids = {index: encode_ids(arrays[index]) for index in column_map.id_columns}
    return assemble_table(column_map, numbers, ids, rows, source)


def assemble_table(
    column_map: ColumnMap,
    numbers: Mapping[int, np.ndarray],
    ids: Mapping[int, Ids],
    rows: np.ndarray,
    source: Provenance,
) -> PositionTable:
    """Arrange parsed columns by their roles. A wide table becomes a long one."""
    source.format = column_map.layout.name
    id_parts = {
        role: [ids[index] for index in found] for role, found in column_map.indices.items() if role not in NUMERIC_ROLES
    }
    columns: dict[str, Any] = {"row": rows}
    for role in (Role.CONDITION, Role.MOVIE, Role.SUBSET):
        if role in id_parts:
            columns[role] = combine_ids([_remove_directories(fill_down_ids(part)) for part in id_parts[role]], " ")
    if Role.TRACK in id_parts:
        columns[Role.TRACK] = _build_track_ids(id_parts[Role.TRACK])
    if Role.SPOT_ID in id_parts:
        columns[Role.SPOT_ID] = id_parts[Role.SPOT_ID][0]
    if Role.VISIBLE in id_parts:
        flags = id_parts[Role.VISIBLE][0]
        is_true = np.array([str(name).strip().lower() not in FALSE_VALUES for name in flags.names], dtype=bool)
        columns["is_visible"] = is_true[flags.codes]

    number_parts = {
        role: [numbers[index] for index in found] for role, found in column_map.indices.items() if role in NUMERIC_ROLES
    }
    if column_map.wide_track_names:
        source.notes.append(f"a wide table: each of its {len(column_map.wide_track_names)} column groups is a track")
        columns = _stack_column_groups(columns, number_parts, column_map.wide_track_names)
    else:
        columns |= {role: parts[0] for role, parts in number_parts.items()}
    return PositionTable(
        **columns,
        units=_collect_units(column_map, id_parts[Role.UNIT][0] if Role.UNIT in id_parts else None),
        is_track_uncertain=column_map.is_track_uncertain,
        is_time_explicit=Role.TIME in column_map.explicit_roles,
    )


def _stack_column_groups(
    shared_columns: dict[str, Any], number_parts: dict[Role, list[np.ndarray]], track_names: list[str]
) -> dict[str, Any]:
    """Return a wide table's columns with one row per position. Empty cells mean that a track is absent."""
    is_present = ~(np.isnan(number_parts[Role.X]) & np.isnan(number_parts[Role.Y]))
    group_index, row_index = np.nonzero(is_present)
    columns = {name: column[row_index] for name, column in shared_columns.items()}
    columns |= {role: np.broadcast_to(parts, is_present.shape)[is_present] for role, parts in number_parts.items()}
    return columns | {Role.TRACK: Ids(track_names, group_index)}


def _build_track_ids(parts: list[Ids]) -> Ids:
    """Return one id per row, which is missing if the last part marks an unlinked spot."""
    *outer_parts, inner_part = map(fill_down_ids, parts)
    inner_part = _clear_unlinked_id(inner_part)
    outer_parts = [part for part in outer_parts if len(part.names) > 1]
    if not outer_parts:
        return inner_part
    combined = combine_ids([*outer_parts, inner_part], "_")
    is_unlinked = sort_ids(inner_part)[1] < 0
    return Ids([*combined.names, ""], np.where(is_unlinked, len(combined.names), combined.codes))


def _clear_unlinked_id(ids: Ids) -> Ids:
    """Make -1 a missing id, unless other negative ids show that it is an ordinary one."""
    if isinstance(ids.names, np.ndarray):
        negative = np.flatnonzero(ids.names < 0).tolist()
    else:
        negative = [
            index for index, name in enumerate(ids.names) if name.lstrip().startswith(("-", "−")) and is_number(name)
        ]
    if not negative or any(parse_number(ids.names[index]) not in UNLINKED_IDS for index in negative):
        return ids
    names = [str(name) for name in ids.names] if isinstance(ids.names, np.ndarray) else list(ids.names)
    for index in negative:
        names[index] = ""
    return Ids(names, ids.codes)


def _remove_directories(ids: Ids) -> Ids:
    """Shorten ids that are paths to their file names, which must not merge two of them."""
    names = [str(name).strip() for name in ids.names]
    code_by_path: dict[str, int] = {}
    codes = np.array([code_by_path.setdefault(name, len(code_by_path)) for name in names], dtype=int)
    short_names = [_get_file_name(path) for path in code_by_path]
    if len(set(short_names)) < len(short_names):
        short_names = [f"{name} ({number})" for number, name in enumerate(short_names, start=1)]
    return Ids(short_names, codes[ids.codes])


def _get_file_name(text: str) -> str:
    """Return the last part of a path. Other text, such as "+/+" or "10 ng/ml", is returned whole."""
    path = text.replace("\\", "/").rstrip("/")
    is_absolute = path.startswith(("/", "~/", "./", "../")) or path[1:3] == ":/"
    name = path.rpartition("/")[2]
    has_extension = "." in name and name.rpartition(".")[2][:1].isalpha()
    return name if is_absolute or ("/" in path and has_extension) else text


def _collect_units(column_map: ColumnMap, unit_column: Ids | None) -> DeclaredUnits:
    """Return the units in the headings, or in each row as Imaris has them, else those of the format."""
    row_units = [str(name) for name in unit_column.names] if unit_column else []

    def find_unit(*roles: Role) -> str:
        names = [column_map.units.get(index, "") for role in roles for index in column_map.indices.get(role, [])]
        names += row_units if Role.TIME not in roles else []
        names = [name.strip("()[] ") for name in names if not is_missing(name)]
        distinct = {get_unit_size(name, SECONDS if Role.TIME in roles else MICROMETRES): name for name in names}
        if len(distinct) > 1:
            listed = ", ".join(distinct.values())
            raise InputError(f"{' and '.join(roles)} occur in different units ({listed}); convert them to one")
        return next(iter(distinct.values()), "")

    implied = column_map.layout.units
    length_unit = find_unit(Role.X, Role.Y)
    time_unit = find_unit(Role.TIME)
    z_unit = find_unit(Role.Z)
    if not z_unit and not get_unit_size(length_unit, MICROMETRES):
        z_unit = implied.get(Role.Z, "")
    return DeclaredUnits(
        length_unit=length_unit or implied.get(Role.X, ""),
        z_unit=z_unit,
        time_unit=time_unit or implied.get(Role.TIME, ""),
        is_length_implied=not length_unit and Role.X in implied,
        is_time_implied=not time_unit and Role.TIME in implied,
    )
