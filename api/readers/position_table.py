"""`PositionTable`: positions in the order and units of the input. Every reader produces one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from diffmodes.readers.cells import (
    NON_ASCII,
    Ids,
    combine_ids,
    fill_down_ids,
    is_missing,
    is_number,
    parse_number,
    sort_ids,
)
from diffmodes.readers.columns.column_map import ColumnMap
from diffmodes.readers.columns.layouts import AXES, ID_ROLES, NUMERIC_ROLES, Role
from diffmodes.readers.units import MICROMETRES, SECONDS, DeclaredUnits, get_unit_size
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

UNLINKED_IDS = (-1, -99, -999, -9999)
FALSE_VALUES = ("0", "0.0", "0,0", "false", "no")


@dataclass(frozen=True)
class PositionTable:
    """N rows of positions, before they are sorted and calibrated. A column that the input lacks is None."""

    row: np.ndarray  # (N,) index from 0 of each position's line or row in the input, for error messages
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray | None = None
    frame: np.ndarray | None = None  # floats; one of `frame` and `time` is required
    time: np.ndarray | None = None
    track: Ids | None = None  # a missing id is an unlinked spot; without this column, all rows form one track
    branch: np.ndarray | None = None  # (N,) integer array that numbers the branches of a track
    spot_id: np.ndarray | None = None
    condition: Ids | None = None
    movie: tuple[Ids, ...] = ()  # the columns of this role; see `Role`
    subset: tuple[Ids, ...] = ()
    is_visible: np.ndarray | None = None  # (N,) bool array, False in rows that the tracker filtered out
    units: DeclaredUnits = DeclaredUnits()  # what the input says about units
    is_track_uncertain: bool = False  # whether `track` may as well number unlinked spots
    is_time_explicit: bool = False  # whether the user said that `time` holds times and not frame numbers

    @property
    def clock(self) -> np.ndarray:
        """(N,) frames, or times if the input has no frames."""
        clock = self.time if self.frame is None else self.frame
        assert clock is not None
        return clock

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: np.ndarray | slice) -> PositionTable:
        return PositionTable(**{name: _select_rows(column, rows) for name, column in vars(self).items()})


def assemble_table(
    column_map: ColumnMap,
    arrays: Mapping[int, np.ndarray],
    ids: Mapping[int, Ids],
    rows: np.ndarray,
    source: Provenance,
) -> PositionTable:
    """Arrange the numbers and spot ids in `arrays`, and the other `ids`, by role. A wide table becomes a long one."""
    source.format = column_map.layout.name
    id_parts = {role: [ids[index] for index in found] for role, found in column_map.indices.items() if role in ID_ROLES}
    columns: dict[str, Any] = {"row": rows}
    for role in id_parts.keys() & {Role.CONDITION, Role.MOVIE, Role.SUBSET}:
        parts = tuple(_remove_directories(fill_down_ids(part)) for part in id_parts[role])
        columns[role] = combine_ids(parts, " ") if role == Role.CONDITION else parts
    if Role.TRACK in id_parts:
        columns[Role.TRACK] = _build_track_ids(id_parts[Role.TRACK], column_map.layout.unlinked_id)
    for index in column_map.indices.get(Role.SPOT_ID, []):
        columns[Role.SPOT_ID] = arrays[index]
    if Role.VISIBLE in id_parts:
        flags = id_parts[Role.VISIBLE][0]
        is_true = np.array([str(name).strip().lower() not in FALSE_VALUES for name in flags.names], dtype=bool)
        columns["is_visible"] = is_true[flags.codes]

    number_parts = {
        role: [arrays[index] for index in found] for role, found in column_map.indices.items() if role in NUMERIC_ROLES
    }
    if column_map.wide_track_names:
        source.notes.append(f"a wide table: each of its {len(column_map.wide_track_names)} column groups is a track")
        columns = _stack_column_groups(columns, number_parts, column_map.wide_track_names)
    else:
        columns |= {role: parts[0] for role, parts in number_parts.items()}
    if column_map.indicator_column is not None:
        _apply_unit_indicator(column_map, arrays[column_map.indicator_column], source)
    return PositionTable(
        **columns,
        units=_collect_units(column_map, id_parts[Role.UNIT][0] if Role.UNIT in id_parts else None),
        is_track_uncertain=column_map.is_track_uncertain,
        is_time_explicit=Role.TIME in column_map.explicit_roles,
    )


def _select_rows(column: Any, rows: np.ndarray | slice) -> Any:
    """Return `rows` of a column or of a tuple of columns. Any other field of a table stays as it is."""
    if isinstance(column, tuple):
        return tuple(part[rows] for part in column)
    return column[rows] if isinstance(column, np.ndarray | Ids) else column


def _apply_unit_indicator(column_map: ColumnMap, values: np.ndarray, source: Provenance) -> None:
    """Set the unit of x and y to nm if the `values` of the layout's indicator are too large for pixels."""
    indicator = column_map.layout.unit_indicator
    values = values[values > 0]
    if indicator and len(values) and np.median(values) >= indicator.min_nanometres:
        source.notes.append(f"x and y are in nm, since the median {indicator.heading} is {np.median(values):.3g}")
        for axis in AXES:
            column_map.set_unit(axis, "nm")


def _stack_column_groups(
    shared_columns: dict[str, Any], number_parts: dict[Role, list[np.ndarray]], track_names: list[str]
) -> dict[str, Any]:
    """Return a wide table's columns with one row per position. Empty cells mean that a track is absent."""
    is_present = ~(np.isnan(number_parts[Role.X]) & np.isnan(number_parts[Role.Y]))
    group_index, row_index = np.nonzero(is_present)
    columns = {name: _select_rows(column, row_index) for name, column in shared_columns.items()}
    columns |= {role: np.broadcast_to(parts, is_present.shape)[is_present] for role, parts in number_parts.items()}
    return columns | {Role.TRACK: Ids(track_names, group_index)}


def _build_track_ids(parts: list[Ids], unlinked_id: int | None) -> Ids:
    """Return one id per row, which is missing if the last part marks an unlinked spot."""
    *outer_parts, inner_part = map(fill_down_ids, parts)
    inner_part = _clear_unlinked_ids(inner_part, unlinked_id)
    outer_parts = [part for part in outer_parts if len(part.names) > 1]
    if not outer_parts:
        return inner_part
    combined = combine_ids([*outer_parts, inner_part], "_")
    is_unlinked = sort_ids(inner_part)[1] < 0
    return Ids([*combined.names, ""], np.where(is_unlinked, len(combined.names), combined.codes))


def _clear_unlinked_ids(ids: Ids, unlinked_id: int | None) -> Ids:
    """Make the ids missing with which trackers mark a spot in no track."""
    if isinstance(ids.names, np.ndarray) and not (ids.names < 0).any() and unlinked_id is None:
        return ids
    names = [str(name).strip() for name in ids.names]
    unlinked = {name for name in names if name.startswith(("-", "−")) and is_number(name)}
    if any(parse_number(name) not in UNLINKED_IDS for name in unlinked):
        unlinked.clear()  # other negative ids show that -1 is an ordinary one
    if unlinked_id is not None:
        unlinked |= {name for name in names if is_number(name) and parse_number(name) == unlinked_id}
    # TrackMate's "ø" in another encoding is the only id without a number.
    unnumbered = {name for name in names if name and not NON_ASCII.sub("", name)[-1:].isdecimal()}
    if len(unnumbered) == 1 < len(names) and NON_ASCII.fullmatch(min(unnumbered)):
        unlinked |= unnumbered
    return Ids(["" if name in unlinked else name for name in names], ids.codes) if unlinked else ids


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
