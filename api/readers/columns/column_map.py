"""Decide which column of a table is the track, the frame, x and y."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from diffmodes.readers.columns.layouts import (
    AXES,
    COMPOUND_ROLES,
    FALLBACK_NAMES,
    ID_ROLES,
    NUMERIC_ROLES,
    UNCERTAIN_TRACK_NAME,
    USUAL_NAMES,
    Heading,
    KnownLayout,
    Role,
    find_columns,
    find_known_layout,
    parse_heading,
)
from diffmodes.readers.columns.wide_tables import find_wide_columns
from diffmodes.readers.errors import UnrecognizedContentError
from diffmodes.readers.units import FRAMES, SECONDS, get_unit_size, is_physical_unit
from diffmodes.segment.errors import InputError

COLUMNS_HELP = (
    'name the columns in order, as in `columns="track,frame,x,y"` (_ skips one), or as in `columns="x=PosX,y=4"`'
)
MAX_LISTED_LENGTH = 200  # characters of headings in a message


@dataclass
class ColumnMap:
    """The roles of a table's columns."""

    layout: KnownLayout  # the program's layout, or PLAIN_TABLE
    indices: dict[Role, list[int]]  # one per role, the parts of a compound id, or one per track of a wide table
    units: dict[int, str]  # the unit that the file names for each column, by index
    explicit_roles: set[Role]  # those that the user assigned
    wide_track_names: list[str] = field(default_factory=list)  # for a wide table, the id of each track
    is_track_uncertain: bool = False  # whether the track column may as well number unlinked spots
    indicator_column: int | None = None  # the index of the layout's `unit_indicator`

    @property
    def numeric_columns(self) -> dict[int, str]:
        """The indices of the columns that hold numbers, each with a unique name for error messages."""
        names = {
            index: role if len(indices) == 1 else f"{role} in column {index + 1}"
            for role, indices in self.indices.items()
            for index in indices
            if role in NUMERIC_ROLES
        }
        if self.indicator_column is not None:
            names[self.indicator_column] = f"column {self.indicator_column + 1}"
        return names

    @property
    def id_columns(self) -> list[int]:
        """The indices of the columns whose text is encoded as `Ids`."""
        return [index for role in self.indices if role in ID_ROLES for index in self.indices[role]]

    @property
    def used_columns(self) -> list[int]:
        """The indices of all columns that are read."""
        return [*self.numeric_columns, *self.id_columns, *self.indices.get(Role.SPOT_ID, [])]

    def get_unit(self, role: Role) -> str:
        """Return the unit that the file names for the first column of `role`, or an empty string."""
        return self.units.get(self.indices[role][0], "") if role in self.indices else ""

    def set_unit(self, role: Role, unit: str) -> None:
        """Override the unit of the columns of `role`."""
        self.units |= dict.fromkeys(self.indices.get(role, []), unit)


def map_columns(texts: Sequence[str], columns: str | None = None, layout: KnownLayout | None = None) -> ColumnMap:
    """Assign a role to the columns of a table. Raise InputError if one is missing or ambiguous.

    `columns`, as in "track,frame,_,x,y" or "x=PosX,y=4", overrides the headings `texts`.
    """
    headings = [parse_heading(text) for text in texts]
    indices = _parse_columns_option(headings, columns) if columns else {}
    units = {index: heading.unit for index, heading in enumerate(headings)}
    column_map = ColumnMap(layout or find_known_layout(headings), indices, units, set(indices))
    ambiguous: dict[Role, list[int]] = {}
    if not columns or "=" in columns:
        ambiguous = _assign_by_name(column_map, headings)
    column_map.indices = {role: found for role, found in column_map.indices.items() if found}
    _require_roles(column_map, headings)
    if ambiguous:
        raise InputError(_describe_ambiguity(column_map, ambiguous, headings))
    if (indicator := column_map.layout.unit_indicator) and not column_map.get_unit(Role.X):
        candidates = set(find_columns(headings, indicator.heading)) - set(column_map.used_columns)
        column_map.indicator_column = min(candidates, default=None)
    return column_map


def has_coordinates(texts: Sequence[str]) -> bool:
    """Return whether the cells `texts` include headings for x and y, and so are a table's header."""
    headings = [parse_heading(text) for text in texts]
    if Role.X in find_known_layout(headings).columns:
        return True
    has_plain_axes = all(find_columns(headings, "|".join(USUAL_NAMES[axis])) for axis in (Role.X, Role.Y))
    return has_plain_axes or find_wide_columns(headings) is not None


def _assign_by_name(column_map: ColumnMap, headings: Sequence[Heading]) -> dict[Role, list[int]]:
    """Fill in the roles that the user left open. Return the candidates of those that are ambiguous."""
    indices = column_map.indices
    ambiguous: dict[Role, list[int]] = {}

    def find_unused(pattern: str) -> list[int]:
        used = {index for found in indices.values() for index in found}
        return [index for index in find_columns(headings, pattern) if index not in used]

    def assign(role: Role, candidates: list[int]) -> None:
        if role in indices or not candidates:
            return
        if role in (Role.CONDITION, Role.MOVIE, Role.SUBSET):
            indices[role] = candidates
            return
        # pandas writes its index too, so trackpy's tables can hold `frame` twice.
        is_repeated_index = role not in AXES and len({headings[index].text for index in candidates}) == 1
        indices[role] = candidates[-1:] if is_repeated_index else candidates[:1]
        if len(candidates) > 1 and not is_repeated_index:
            ambiguous[role] = candidates

    for role, patterns in column_map.layout.columns.items():
        parts = [find_unused(pattern) for pattern in patterns]
        if len(parts) == 1:
            assign(role, parts[0])
        elif all(parts):
            indices.setdefault(role, [part[0] for part in parts])

    for role, patterns in USUAL_NAMES.items():
        if role == Role.FRAME:  # the track has been looked for, the numeric roles not yet
            _assign_wide_columns(column_map, headings)
        assign(role, _choose_candidates(role, [find_unused(pattern) for pattern in patterns], headings))
        if role in (Role.TRACK, Role.TIME):
            fallback_role = Role.TRACK if role == Role.TRACK else Role.FRAME
            pattern, alternatives = FALLBACK_NAMES[fallback_role]
            if not indices.keys() & set(alternatives):
                assign(fallback_role, find_unused(pattern))
    _correct_time_roles(column_map)
    if Role.TRACK not in column_map.explicit_roles and indices.get(Role.TRACK):
        column_map.is_track_uncertain = headings[indices[Role.TRACK][0]].name == UNCERTAIN_TRACK_NAME
    return ambiguous


def _choose_candidates(role: Role, tiers: list[list[int]], headings: Sequence[Heading]) -> list[int]:
    """Return the matches of highest priority. A column in a physical unit wins over pixels and frames."""
    if role in (*AXES, Role.TIME):
        for tier in tiers:
            if physical := [index for index in tier if is_physical_unit(headings[index].unit)]:
                # The same quantity in nm and in µm is not ambiguous.
                first_unit = headings[physical[0]].unit
                return [index for index in physical if headings[index].unit == first_unit]
    return next(filter(None, tiers), [])


def _assign_wide_columns(column_map: ColumnMap, headings: Sequence[Heading]) -> None:
    """Assign the column groups of a wide table, unless a track column or the user's choice rules it out."""
    indices = column_map.indices
    track_names = {headings[index].name for index in indices.get(Role.TRACK, [])}
    if not find_columns(headings, "|".join(USUAL_NAMES[Role.X])):
        track_names.discard(UNCERTAIN_TRACK_NAME)  # beside x1, y1, x2, y2 it numbers the rows
    if Role.X in indices or track_names:
        return
    if wide := find_wide_columns(headings):
        if wide.unpaired:
            raise InputError(f"each track needs an x and a y column, but {headings[wide.unpaired[0]].text!r} is alone")
        indices |= wide.indices | indices | {Role.TRACK: [], Role.Z: wide.indices.get(Role.Z, [])}
        column_map.units |= wide.units
        column_map.wide_track_names = wide.track_names


def _correct_time_roles(column_map: ColumnMap) -> None:
    """Let the unit overrule the name: "Timepoint (s)" is a time, and "t (frames)" a frame."""
    indices = column_map.indices
    for role, other_role, other_units in ((Role.FRAME, Role.TIME, SECONDS), (Role.TIME, Role.FRAME, FRAMES)):
        is_open = indices.get(role) and other_role not in indices and role not in column_map.explicit_roles
        if is_open and get_unit_size(column_map.get_unit(role), other_units):
            indices[other_role] = indices.pop(role)


def _describe_ambiguity(column_map: ColumnMap, ambiguous: dict[Role, list[int]], headings: Sequence[Heading]) -> str:
    """Name every ambiguous column, and give a complete `columns` that takes the first candidates."""
    causes = []
    for role, candidates in ambiguous.items():
        names = " and ".join(f"{headings[index].text!r} (column {index + 1})" for index in candidates[:10])
        causes.append(f"{names} could both be {role}" if len(candidates) == 2 else f"{names} could all be {role}")
    texts = [heading.text.lower() for heading in headings]

    def refer_to(index: int) -> str:
        is_usable = re.fullmatch(r"[a-z][a-z0-9_ ]*", texts[index]) and texts.count(texts[index]) == 1
        return headings[index].text if is_usable else str(index + 1)

    shown_roles = {Role.TRACK, *NUMERIC_ROLES, *ambiguous, *column_map.explicit_roles}
    pairs = [
        f"{role}={'+'.join(map(refer_to, column_map.indices.get(role, []))) or '_'}"
        for role in Role
        if role in shown_roles & {*column_map.indices, *column_map.explicit_roles}
    ]
    return f'{"; ".join(causes)}; choose, as in `columns="{",".join(pairs)}"`'


def _require_roles(column_map: ColumnMap, headings: Sequence[Heading]) -> None:
    """Refuse a table without x, y, or both frame and time."""
    indices = column_map.indices
    missing: list[str] = [axis for axis in (Role.X, Role.Y) if axis not in indices]
    note = " (1D tracks cannot be analysed)" if len(missing) == 1 else ""
    if Role.FRAME not in indices and Role.TIME not in indices:
        missing.append("frame (or time)")
    if missing:
        raise UnrecognizedContentError(
            f"no column for {' or '.join(missing)} among {_list_headings(headings)}{note}; {COLUMNS_HELP}"
        )
    used = [index for found in indices.values() for index in found]
    if max(used) >= len(headings):
        raise UnrecognizedContentError(f"`columns` names {max(used) + 1} columns, but the table has {len(headings)}")
    if len(set(used)) < len(used):
        raise InputError("`columns` gives one column two roles")


def _parse_columns_option(headings: Sequence[Heading], columns: str) -> dict[Role, list[int]]:
    """Return the columns that the user assigned to each role. "role=_" assigns none."""
    indices: dict[Role, list[int]] = {}
    if "=" not in columns:
        for index, word in enumerate(columns.split(",")):
            if word.strip(" _"):
                indices.setdefault(_parse_role(word), []).append(index)
    else:
        index_by_name = {str(index + 1): index for index in range(len(headings))}
        index_by_name |= {heading.text.lower(): index for index, heading in enumerate(headings)}
        for pair in columns.split(","):
            word, _, value = pair.partition("=")
            value = value.strip().lower()
            names = [value] if value in index_by_name else [name.strip() for name in value.split("+") if name != "_"]
            if not set(names) <= index_by_name.keys():
                raise UnrecognizedContentError(
                    f"`columns` asks for '{value}', but the columns are {_list_headings(headings)}"
                )
            indices.setdefault(_parse_role(word), []).extend(index_by_name[name] for name in names)
    for role, found in indices.items():
        if len(found) > 1 and role not in COMPOUND_ROLES:
            raise InputError(f"`columns` names {len(found)} columns for {role}, which takes one")
    return indices


def _parse_role(word: str) -> Role:
    """Return the role that a word of `columns` names."""
    name = word.strip().lower()
    name = {"t": Role.TIME, "file": Role.MOVIE, "fov": Role.MOVIE, "cell": Role.MOVIE}.get(name, name)
    if name not in Role:
        raise InputError(f"`columns` accepts {', '.join(Role)}, but not '{word}'; {COLUMNS_HELP}")
    return Role(name)


def _list_headings(headings: Sequence[Heading]) -> str:
    """Return the start of the header, for a message."""
    return ", ".join(heading.text for heading in headings)[:MAX_LISTED_LENGTH]
