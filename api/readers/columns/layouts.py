"""The headings that identify each column: the usual names, and the layouts of particular programs.

Headings are compared in lower case, without their unit, punctuation and non-ASCII characters.
To support another program's table, add one entry to KNOWN_LAYOUTS.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from diffmodes.readers.cells import NON_ASCII
from diffmodes.readers.units import is_unit

MAX_HEADING_LENGTH = 200
CLOCK_FORMAT = re.compile(r"(?i)(h+:)?m+:s+[.,]?[0sf]*")  # as in "Time (hh:mm:ss)"
FULL_WIDTH_BRACKETS = str.maketrans("（）［］", "()[]")


class Role(StrEnum):
    """What a column means. The values are the words that `columns` accepts."""

    TRACK = "track"
    FRAME = "frame"
    TIME = "time"
    X = "x"
    Y = "y"
    Z = "z"
    SPOT_ID = "spot_id"
    UNIT = "unit"  # the length unit of each row, as in Imaris
    VISIBLE = "visible"  # 0 or false in rows that were filtered out
    CONDITION = "condition"
    MOVIE = "movie"
    SUBSET = "subset"  # counts as a movie only if ignoring it would join different tracks


AXES = (Role.X, Role.Y, Role.Z)
NUMERIC_ROLES = (Role.FRAME, Role.TIME, *AXES)
COMPOUND_ROLES = (Role.TRACK, Role.CONDITION, Role.MOVIE, Role.SUBSET)  # several columns can form one id
ID_ROLES = (*COMPOUND_ROLES, Role.UNIT, Role.VISIBLE)  # text with few distinct values

_ID_SUFFIX = "(id|name|n|no|nr|num|number|idx|index)?"
_METADATA = "(image)?metadata"  # CellProfiler's prefix
# For each role, regular expressions in order of priority.
USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    Role.TRACK: (
        "track(id|n|no|nr|num|number)?|particle(id)?|trajectory(id)?|traj(id)?",
        f"(track|traj|trajectory|particle|trace|tracklet){_ID_SUFFIX}|tid",
        f"(molecule|bead){_ID_SUFFIX}|object(id)?",
        f"cell{_ID_SUFFIX}",
        "id",
    ),
    Role.FRAME: ("frame(no|nr|num|number|id|index|idx|s)?", "timeindex|timepoint|slice(n|no)?|framen"),
    Role.TIME: ("positiont|time|t", "timestamps?|times|tim|elapsedtime"),
    **{
        axis: (
            f"{axis}|position{axis}|{axis}position|pos{axis}|{axis}pos",
            f"{axis}(coord|coordinate|centroid|m)|(centroid|center|centre|loc){axis}",
        )
        for axis in AXES
    },
    Role.SPOT_ID: ("spotid", "id"),
    Role.UNIT: ("unit",),
    Role.VISIBLE: ("trackvisible|trackvisibility",),
    Role.CONDITION: (f"({_METADATA})?condition{_ID_SUFFIX}",),
    Role.MOVIE: (
        f"({_METADATA})?(movie|video|file|sourcefile|fov|fieldofview|cell){_ID_SUFFIX}|filepath|originalimagename",
    ),
    Role.SUBSET: (
        "(experiment|exp|replicate|rep|sample|dataset|series|plate|well|site|field|position|roi|nucleus|image"
        "|stack|recording|acquisition|run|trial|day|date|source|path|group|treatment|genotype|strain|channel)"
        f"{_ID_SUFFIX}|{_METADATA}.+|(image)?filename.+",
    ),
}
UNCERTAIN_TRACK_NAME = "id"  # in a table of localisations it numbers the spots


@dataclass(frozen=True)
class UnitIndicator:
    """A column that shows the length unit, for a program that writes pixels or nm and does not say which."""

    heading: str
    min_nanometres: float  # a median from this value up can only be in nm


@dataclass(frozen=True)
class KnownLayout:
    """The table of one program. Roles that it does not list are found by their usual names."""

    name: str  # as the summary shows it
    markers: tuple[str, ...] = ()  # regular expressions, each of which must match some heading
    columns: dict[Role, tuple[str, ...]] = field(default_factory=dict)  # heading patterns; several form one id
    units: dict[Role, str] = field(default_factory=dict)  # the format's, for roles whose heading names none
    unit_indicator: UnitIndicator | None = None  # applies if the headings name no length unit
    unlinked_id: int | None = None  # the program's track id for a spot in no track
    suffix: str = ""  # for a file without a header, the extension that identifies it
    order: str = ""  # for a file without a header, its columns as `columns` would give them


PLAIN_TABLE = KnownLayout("table")
_SLICES = {Role.Z: "slice"}
_SECONDS = {Role.TIME: "s"}
# The first entry whose markers are all present applies.
KNOWN_LAYOUTS = (
    KnownLayout("Imaris", ("positionx", "birth", "trackid"), {Role.TIME: ("birth",)}),
    KnownLayout("Imaris", ("positionx", "birth", "parent"), {Role.TRACK: ("parent",), Role.TIME: ("birth",)}),
    KnownLayout("Imaris", ("positionx", "unit", "trackid")),
    KnownLayout("Imaris", ("positionx", "parent"), {Role.TRACK: ("parent",)}),
    KnownLayout("MTrackJ table", ("cid", "tid"), {Role.TRACK: ("cid", "tid")}),
    KnownLayout("PALMTracer", ("track", "plane", "centroidx"), {Role.FRAME: ("plane",)}),
    KnownLayout("DoM", ("trackid", "particleid", "tracklength"), {Role.TRACK: ("trackid",)}, unlinked_id=0),
    KnownLayout(
        "pyMINFLUX",
        ("tid", "tim", "x", "efo", "cfr", "dcr", "dwell"),
        units=dict.fromkeys(AXES, "nm") | _SECONDS,
    ),
    KnownLayout("MINFLUX", ("tid", "tim"), {Role.VISIBLE: ("vld",)}, _SECONDS),
    KnownLayout(
        "CellProfiler",
        ("imagenumber", ".*locationcenterx"),
        {
            Role.TRACK: (r".*trackobjectslabel\d*",),
            Role.FRAME: ("imagenumber",),
            **{axis: (f".*locationcenter{axis}",) for axis in AXES},
        },
        _SLICES,
    ),
    KnownLayout(
        "CellProfiler",
        ("imagenumber", ".*areashapecenterx"),
        {
            Role.TRACK: (r".*trackobjectslabel\d*",),
            Role.FRAME: ("imagenumber",),
            **{axis: (f".*areashapecenter{axis}",) for axis in AXES},
        },
        _SLICES,
    ),
    # scikit-image numbers the axes of the image array, (z,) y, x; MATLAB numbers x, y from 1.
    KnownLayout(
        "regionprops",
        ("centroid0", "centroid1", "centroid2"),
        {Role.Z: ("centroid0",), Role.Y: ("centroid1",), Role.X: ("centroid2",)},
        _SLICES,
    ),
    KnownLayout("regionprops", ("centroid0", "centroid1"), {Role.Y: ("centroid0",), Role.X: ("centroid1",)}),
    KnownLayout(
        "regionprops",
        ("centroid1", "centroid2"),
        {Role.X: ("centroid1",), Role.Y: ("centroid2",), Role.Z: ("centroid3",)},
        _SLICES,
    ),
    # Picasso writes nm from version 1.0, and pixels before. A spot's width sx is about 1 pixel or 100 nm, and the
    # localisation error lpx about 0.1 pixel or 10 nm.
    KnownLayout("Picasso", ("sx", "lpx"), units={Role.Z: "nm"}, unit_indicator=UnitIndicator("sx", 10)),
    KnownLayout("Picasso", ("photons|lpy", "lpx"), units={Role.Z: "nm"}, unit_indicator=UnitIndicator("lpx", 1)),
    KnownLayout("Manual Tracking", ("trackn", "slicen|timepoint"), units=_SLICES),
    KnownLayout("MOSAIC", ("trajectory", "m0", "npscore"), units=_SLICES),
    KnownLayout("PALMTracer", suffix=".trc", order="track,frame,x,y"),
    KnownLayout("trxyt", units={Role.X: "µm", Role.Y: "µm"} | _SECONDS, suffix=".trxyt", order="track,x,y,time"),
)
# Names that are accepted only if the table has no other column for any of the listed roles.
FALLBACK_NAMES = {Role.TRACK: ("group", (Role.TRACK,)), Role.FRAME: ("plane", (Role.FRAME, Role.TIME))}


@dataclass(frozen=True)
class Heading:
    """A column's heading."""

    text: str  # as written, such as "Position X (µm)"
    name: str  # normalised, such as "positionx"
    unit: str  # as written, such as "µm", or empty


def parse_heading(text: str) -> Heading:
    """Split a heading such as "Position X (µm)", "x_um", "xnm", "t/s" or R's "x..um." into its name and unit."""
    text = text.strip()[:MAX_HEADING_LENGTH]
    patterns = (
        r"(.+?)\s*[(\[](.*)[)\]]",
        r"(.+?)(?:[ _]in)?[ _/.,]+([^ _/.,]+)\.?",
        r"(?i)([xyzt]|time)(.m|px|ms|sec)",
    )
    name = text
    unit = ""
    for pattern in patterns:
        if (parts := re.fullmatch(pattern, text.translate(FULL_WIDTH_BRACKETS))) and (
            is_unit(parts[2]) or CLOCK_FORMAT.fullmatch(parts[2])
        ):
            name, unit = parts.groups()
            break
    return Heading(text, re.sub(rf"{NON_ASCII.pattern}|[^a-z0-9]", "", name.lower()), unit.strip())


def find_columns(headings: Sequence[Heading], pattern: str) -> list[int]:
    """Return the indices of the `headings` whose normalised name matches the regular expression `pattern`."""
    matches = re.compile(pattern).fullmatch
    return [index for index, heading in enumerate(headings) if matches(heading.name)]


def find_known_layout(headings: Sequence[Heading]) -> KnownLayout:
    """Return the first of KNOWN_LAYOUTS whose markers are all among `headings`, or PLAIN_TABLE."""
    for layout in KNOWN_LAYOUTS:
        if layout.markers and all(find_columns(headings, marker) for marker in layout.markers):
            return layout
    return PLAIN_TABLE
