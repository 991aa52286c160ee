"""From the units that a file declares, and the user's overrides, to µm and seconds."""

import re
from dataclasses import dataclass

from diffmodes.readers.cells import NON_ASCII
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.limits import MAX_MAGNITUDE, MIN_MAGNITUDE
from diffmodes.segment.pipeline.tracks import Calibration


def _expand_spellings(sizes: dict[str, float]) -> dict[str, float]:
    """Give each of the space-separated spellings in a key its own entry."""
    return {name: size for names, size in sizes.items() for name in names.split()}


MICROMETRES = _expand_spellings(
    {
        "um micron micrometer micrometre": 1.0,
        "angstrom": 1e-4,
        "nm nanometer nanometre": 1e-3,
        "mm millimeter millimetre": 1e3,
        "cm": 1e4,
        "m meter metre": 1e6,
    }
)
SECONDS = _expand_spellings(
    {
        "s sec second": 1.0,
        "ms msec millisec millisecond": 1e-3,
        "us usec microsecond": 1e-6,
        "min minute": 60.0,
        "h hr hour": 3600.0,
    }
)
# ImageJ reports inches for a TIFF that has only a print resolution, so they are not converted.
INCHES = _expand_spellings({"inch inches": 1.0})
FRAMES = _expand_spellings({"frame": 1.0})
UNCALIBRATED = _expand_spellings({"pixel px pix voxel slice a.u": 1.0})

MICRO_PREFIX = re.compile(rf"^{NON_ASCII.pattern}(?=[ms])")  # µ is the only non-ASCII prefix of a unit


@dataclass(frozen=True)
class DeclaredUnits:
    """What a file, or the definition of its format, says about units. An empty string is no unit."""

    length_unit: str = ""  # of x and y
    z_unit: str = ""  # of z
    time_unit: str = ""  # of the time stamps and of `interval`
    interval: float | None = None  # time between frames, in `time_unit`
    image_pixel: float | None = None  # width of a pixel of the movie, in `length_unit`
    pixel_size: float | None = None  # µm per pixel, for a file that is in pixels and states their size
    max_jump: float | None = None  # the tracker's search radius, in `length_unit`
    is_length_implied: bool = False  # whether the unit comes from the format and is not named in the file
    is_time_implied: bool = False  # likewise


def get_unit_size(unit: str, sizes: dict[str, float]) -> float | None:
    """Look up a unit in `sizes`, whatever its case, brackets, plural or encoding of µ."""
    name = MICRO_PREFIX.sub("u", unit.strip("()[] \t.").lower())
    singular = name.removesuffix("s") if len(name) > 3 else name
    return sizes.get(name) or sizes.get(singular)


def is_unit(text: str) -> bool:
    """Return whether `text` is a unit of length or time, physical or not."""
    return is_physical_unit(text) or any(get_unit_size(text, sizes) for sizes in (UNCALIBRATED, INCHES, FRAMES))


def is_physical_unit(text: str) -> bool:
    """Return whether `text` is a unit that can be converted to µm or s."""
    return any(get_unit_size(text, sizes) for sizes in (MICROMETRES, SECONDS))


def calibrate(declared: DeclaredUnits, dt: float | None, pixel_size: float | None, recalibrate: bool) -> Calibration:
    """Combine a file's units with the user's. What neither gives stays in pixels and frames."""
    scale, length_unit, length_source = _calibrate_length(declared, pixel_size, recalibrate)
    image_pixel = declared.image_pixel
    if not image_pixel and not get_unit_size(declared.length_unit, MICROMETRES):
        image_pixel = 1.0
    return Calibration(
        scale, length_unit, length_source, *_calibrate_time(declared, dt), image_pixel and image_pixel * scale
    )


def _calibrate_length(declared: DeclaredUnits, pixel_size: float | None, recalibrate: bool) -> tuple[float, str, str]:
    """Return the scale, the length unit and their source."""
    unit = declared.length_unit
    unit_size = get_unit_size(unit, MICROMETRES)
    if pixel_size and unit_size and not (recalibrate or declared.is_length_implied):
        raise InputError(
            f"its lengths are already in {unit}, so `pixel_size` would scale them twice; "
            "if the file's own unit is wrong, add `recalibrate`"
        )
    if pixel_size:
        return pixel_size, "µm", f"`pixel_size` {pixel_size:g}"
    if unit_size and declared.is_length_implied:
        return unit_size, "µm", f"this format is defined in {unit}; if the file is not, give `pixel_size`"
    if unit_size:
        return unit_size, "µm", f"the file, which is in {unit}"
    if declared.pixel_size:
        return declared.pixel_size, "µm", f"the file, which says {declared.pixel_size:g} µm per pixel"
    statement = f"the file says '{unit}'" if unit else "the file names no unit"
    if get_unit_size(unit, INCHES):
        statement += ", which usually means an uncalibrated image"
    return 1.0, "pixel", f"{statement}; give `pixel_size` for µm"


def _calibrate_time(declared: DeclaredUnits, dt: float | None) -> tuple[float, str, str]:
    """Return the frame interval, the time unit and their source."""
    if dt:
        return dt, "s", f"`dt` {dt:g}"
    interval = declared.interval
    unit_size = get_unit_size(declared.time_unit, SECONDS)
    if interval and unit_size and MIN_MAGNITUDE <= interval * unit_size <= MAX_MAGNITUDE:
        source = f"the file, which says {interval:g} {declared.time_unit}"
        if declared.is_time_implied:
            source = f"the file's times step by {interval:g}, and this format is defined in {declared.time_unit}"
        if interval * unit_size == 1:
            source += "; exactly 1 s is also what an uncalibrated movie gives, so check it"
        return interval * unit_size, "s", source
    if interval and interval != 1:
        return 1.0, "frame", f"the file's times step by {interval:g}, in no known unit; give `dt` for seconds"
    return 1.0, "frame", "the file gives no frame interval; give `dt` for seconds"
