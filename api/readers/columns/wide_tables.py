"""Recognise a wide table, which has one group of columns per track: x1, y1, x2, y2, or x, y, x.1, y.1."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase

from diffmodes.readers.columns.layouts import AXES, NUMERIC_ROLES, USUAL_NAMES, Heading, Role, parse_heading
from diffmodes.readers.units import is_physical_unit

_NAMES = "|".join(f"(?P<{role}>{'|'.join(USUAL_NAMES[role])})" for role in NUMERIC_ROLES)
# A tag is a number with an optional word before it (x2, x_bead2, bead2_x), or one letter (xA, A_x).
TAGGED_NAMES = (
    rf"(?:{_NAMES})(?P<stem>)(?P<tag>\d*)",
    rf"(?P<stem>[a-z]*)(?P<tag>\d+)(?:{_NAMES})",
    rf"(?:{_NAMES})(?P<stem>[a-z]+)(?P<tag>\d+)",
    rf"(?:{_NAMES})(?P<stem>)(?P<tag>[a-z])",
    rf"(?P<stem>)(?P<tag>[a-z])(?:{_NAMES})",
)


@dataclass(frozen=True)
class WideColumns:
    """The columns of a wide table."""

    track_names: list[str]  # one id per group of columns
    indices: dict[Role, list[int]]  # for each role that every group has, one column index per group
    units: dict[int, str]  # the unit of each of those columns, by index
    unpaired: list[int]  # indices of x columns without a y, and the reverse


@dataclass(frozen=True)
class _TaggedColumn:
    """A heading such as "bead2_x (µm)": role x, stem "bead", tag "2"."""

    index: int
    role: Role
    stem: str
    tag: str
    unit: str


def find_wide_columns(headings: Sequence[Heading]) -> WideColumns | None:
    """Return the column groups of a wide table, or None if x and y have no tags or repeats."""
    columns = [column for index, heading in enumerate(headings) if (column := _parse_tag(index, heading))]
    physical_units = [column.unit for column in columns if column.role == Role.X and is_physical_unit(column.unit)]
    if physical_units:
        columns = [
            column
            for column in columns
            if column.role == Role.Z or column.role not in AXES or is_physical_unit(column.unit)
        ]
    x_columns = [column for column in columns if column.role == Role.X]
    has_plain_x = any(not column.tag for column in x_columns)
    # Letters are tags only if they run from a, so that dx and vx are not.
    x_tags = {column.tag for column in x_columns}
    letter_tags = set() if has_plain_x else set(takewhile(x_tags.__contains__, ascii_lowercase))
    columns = [column for column in columns if not column.tag.isalpha() or column.tag in letter_tags]
    # Other stems than the shortest are further measurements, such as xerr1.
    stem = min((column.stem for column in columns if column.role == Role.X), key=len, default="")

    groups: dict[tuple[str, int], dict[Role, _TaggedColumn]] = defaultdict(dict)
    repeat_counts: Counter[tuple[Role, str, str]] = Counter()
    for column in (column for column in columns if column.stem == stem):
        key = (column.role, column.tag, column.unit)  # the same coordinate in another unit is no further track
        groups[column.tag, repeat_counts[key]].setdefault(column.role, column)
        repeat_counts[key] += 1
    axis_columns = [[group[axis] for axis in (Role.X, Role.Y) if axis in group] for group in groups.values()]
    unpaired = [pair[0].index for pair in axis_columns if len(pair) == 1]
    groups = {key: group for key, group in groups.items() if Role.X in group and Role.Y in group}
    tags = [tag for tag, _ in groups]
    if tags in ([], [""]):
        return None

    if "" in tags or len(set(tags)) < len(tags):
        tags = [str(number) for number in range(1, len(tags) + 1)]
    roles = [role for role in NUMERIC_ROLES if all(role in group for group in groups.values())]
    indices = {role: [group[role].index for group in groups.values()] for role in roles}
    units = {column.index: column.unit for group in groups.values() for column in group.values()}
    return WideColumns(tags, indices, units, unpaired)


def _parse_tag(index: int, heading: Heading) -> _TaggedColumn | None:
    """Return the role and tag of a heading, if it has a numeric role."""
    name = heading.name
    unit = heading.unit
    if not unit and (parts := re.fullmatch(r"(.+)[._ ](\d+)", heading.text)):  # the unit precedes the tag: x_um_2
        untagged = parse_heading(parts[1])
        name = untagged.name + parts[2]
        unit = untagged.unit
    for pattern in TAGGED_NAMES:
        if match := re.fullmatch(pattern, name):
            role = next(role for role in NUMERIC_ROLES if match[role])
            return _TaggedColumn(index, role, match["stem"], match["tag"], unit)
    return None
