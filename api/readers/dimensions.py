"""Decide which coordinates are analysed, and bring them to one unit."""

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.readers.errors import RowError
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.placeholders import clear_placeholders
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import MICROMETRES, get_unit_size
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.limits import MAX_MAGNITUDE
from diffmodes.segment.pipeline.tracks import Calibration, Provenance

SAMPLE_ROW_COUNT = 50_000  # the statistics below need no more
# Random motion in z over that in x and y, if all have one unit. Localisation is up to four times worse in z.
PLAUSIBLE_Z_RATIOS = (0.5, 6.0)
PLAUSIBLE_Z_RATIOS_OF_FEW_STEPS = (0.1, 20.0)
MIN_RATIO_STEP_COUNT = 50
MAX_Z_RESIDUE = 1e-5  # µm; 2D MINFLUX data have a z within ±0.01 nm, which is also pyMINFLUX's test for 2D
MIN_LINE_STEP_COUNT = 10
MAX_LINE_WIDTH = 0.02  # RMS step across a line over that along it, up to which a track is 1D


def build_coordinates(
    table: PositionTable, tracks: Runs, calibration: Calibration, options: ReadingOptions, source: Provenance
) -> np.ndarray:
    """Return the calibrated coordinates, with z only if it varies within a track and its unit is known."""
    columns = [column for column in (table.x, table.y, table.z) if column is not None]
    x, y, *z_columns = clear_placeholders(columns, tracks, source)
    x = _validate_coordinate("x", x, table.row)
    y = _validate_coordinate("y", y, table.row)
    _reject_one_dimensional(x, y, tracks)
    axes = [x * calibration.scale, y * calibration.scale]
    if z_columns and _varies_within_tracks(z_columns[0], table.units.z_unit, tracks, source):
        z = _validate_coordinate("z", z_columns[0], table.row)
        if z_scale := _find_z_scale(np.stack([x, y, z], axis=1), table, tracks, calibration, options, source):
            axes.append(z * z_scale)
    return np.stack(axes, axis=1)


def _validate_coordinate(axis: str, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the values with NaN for infinity, and refuse finite ones beyond the limit."""
    is_beyond_limit = np.abs(values) > MAX_MAGNITUDE
    if not is_beyond_limit.any():
        return values
    is_invalid = is_beyond_limit & np.isfinite(values)
    if is_invalid.any():
        index = is_invalid.argmax()
        raise RowError(rows[index], f"{axis} is {values[index]:g}, beyond the limit of {MAX_MAGNITUDE:g}")
    return np.where(is_beyond_limit, np.nan, values)


def _varies_within_tracks(z: np.ndarray, unit: str, tracks: Runs, source: Provenance) -> bool:
    """Return False for the constant z of a 2D tracker, and for a z that only names each track's plane."""
    z = np.where(np.isinf(z), np.nan, z)
    highest = np.fmax.reduceat(z, tracks.starts)
    lowest = np.fmin.reduceat(z, tracks.starts)
    unit_size = get_unit_size(unit, MICROMETRES)
    tolerance = 2 * MAX_Z_RESIDUE / unit_size if unit_size else 0
    if not np.isclose(highest, lowest, rtol=1e-12, atol=tolerance, equal_nan=True).all():
        return True
    if np.fmax.reduce(z) > np.fmin.reduce(z):
        source.notes.append("z is constant within each track, so the tracks are 2D")
    return False


def _find_z_scale(
    xyz: np.ndarray,
    table: PositionTable,
    tracks: Runs,
    calibration: Calibration,
    options: ReadingOptions,
    source: Provenance,
) -> float | None:
    """Return the output length per unit of z, or None with a note if it is unknown."""
    units = table.units
    xy_size = get_unit_size(units.length_unit, MICROMETRES)
    z_size = get_unit_size(units.z_unit, MICROMETRES)
    if options.z_size:
        if calibration.length_unit != "µm":
            raise InputError("`z_size` gives z in µm, but x and y are in no known unit; give `pixel_size` too")
        if z_size and xy_size and not (options.recalibrate or units.is_length_implied):
            raise InputError(f"z is already in {units.z_unit}; if that is wrong, add `recalibrate` to `z_size`")
        source.notes.append(f"z was scaled by `z_size` {options.z_size:g}")
        return options.z_size
    if z_size and xy_size:
        return calibration.scale * (z_size / xy_size)
    if z_size and calibration.length_unit == "µm":
        source.notes.append(f"z was converted from {units.z_unit}")
        return z_size

    if z_size:
        source.notes.append(
            f"z is in {units.z_unit} and x and y are not, so only they are used; give `pixel_size` for 3D"
        )
        return None
    if units.z_unit:
        cause = "z counts slices, whose spacing is unknown"
    elif units.length_unit:
        cause = "z has no unit"
    else:
        cause = _find_sign_of_other_unit(xyz, tracks)
    if cause:
        source.notes.append(f"{cause}, so only x and y are used; for 3D give `z_size`, the µm per unit of z")
        return None
    source.notes.append("z is taken to be in the same unit as x and y; if it is not, give `z_size`")
    return calibration.scale


def _find_sign_of_other_unit(xyz: np.ndarray, tracks: Runs) -> str:
    """Describe what shows that z has another unit than x and y, or return an empty string."""
    has_fractions = (np.abs(xyz - np.rint(xyz)) > 0).any(axis=0)
    if has_fractions[0] and not has_fractions[2]:
        return "z has only whole numbers, as slices do"
    # Second differences remove directed motion, which need not be isotropic.
    for order in (2, 1):
        differences, _ = _sample_differences(xyz, tracks, order)
        if len(differences) >= MIN_RATIO_STEP_COUNT:
            break
    sizes = np.abs(differences).sum(axis=0)
    lateral_size = sizes[:2].mean()
    low, high = PLAUSIBLE_Z_RATIOS if len(differences) >= MIN_RATIO_STEP_COUNT else PLAUSIBLE_Z_RATIOS_OF_FEW_STEPS
    if lateral_size > 1 / MAX_MAGNITUDE and not low <= sizes[2] / lateral_size <= high:
        return f"z moves {sizes[2] / lateral_size:.3g} times as much as x and y, as if in another unit"
    return ""


def _sample_differences(positions: np.ndarray, tracks: Runs, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Return finite differences within tracks at evenly spread rows, and the track of each."""
    starts = np.arange(0, len(positions) - order, len(positions) // SAMPLE_ROW_COUNT + 1)
    track_index = np.searchsorted(tracks.stops, starts, side="right")
    windows = positions[starts[:, None] + np.arange(order + 1)]
    differences = np.diff(windows, order, axis=1)[:, 0]
    is_valid = (starts + order < tracks.stops[track_index]) & np.isfinite(differences).all(axis=1)
    return differences[is_valid], track_index[is_valid]


def _reject_one_dimensional(x: np.ndarray, y: np.ndarray, tracks: Runs) -> None:
    """Refuse tracks that diffuse along a line, whose D the 2D formulas would halve."""
    if np.isnan(x).all() != np.isnan(y).all():
        raise InputError("the tracks are 1D (x or y is empty), and only 2D and 3D tracks can be analysed")
    steps, track_index = _sample_differences(np.stack([x, y], axis=1), tracks, order=1)
    step_x, step_y = steps.T
    step_count = np.bincount(track_index)
    sum_xx, sum_yy, sum_xy, net_x, net_y = (
        np.bincount(track_index, values) for values in (step_x**2, step_y**2, step_x * step_y, step_x, step_y)
    )
    # The determinant over the squared trace is about the ratio of the two principal variances.
    trace = sum_xx + sum_yy
    is_on_line = sum_xx * sum_yy - sum_xy**2 <= (MAX_LINE_WIDTH * trace) ** 2
    is_judged = (step_count >= 2) & (trace > 0)
    is_straight_run = net_x**2 + net_y**2 > 0.9 * step_count * trace  # directed motion is on a line in 2D too
    line_step_count = step_count[is_judged & is_on_line & ~is_straight_run].sum()
    if line_step_count < max(MIN_LINE_STEP_COUNT, 0.5 * step_count[is_judged].sum()):
        return
    # Whole-pixel positions of a stuck particle often alternate between two pixels.
    has_varied_steps = len(np.unique(np.abs(steps[:1000]).max(axis=1).round(9))) > 3
    if has_varied_steps:
        constant_axes = [axis for axis, total in (("x", sum_xx), ("y", sum_yy)) if not total.any()]
        cause = f"{constant_axes[0]} is constant within each track" if constant_axes else "each lies on a straight line"
        raise InputError(
            f"the tracks are 1D ({cause}), and only 2D and 3D tracks can be analysed; "
            "if another column is the second axis, name it in `columns`"
        )
