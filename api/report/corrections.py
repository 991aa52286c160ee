"""Each correction that was applied, with its size. The summary, the page and the methods paragraph share the text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from diffmodes.report.number_format import format_count, format_number, format_range, format_scope
from diffmodes.report.populations import Population
from diffmodes.tables.file_record import FileRecord


def describe_corrections(records: Sequence[FileRecord], options: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence for each correction of the microscope's or the tracker's artefacts."""
    if drifting := [record for record in records if record.is_drift_subtracted]:
        motion = "The mean motion of all tracks" if options["remove_drift"] else "Motion that the tracks shared"
        scope = format_scope(len(drifting), len(records))
        yield f"{motion} was subtracted as drift{scope}{_format_drift_size(drifting)}."
    if strides := [(record.frame_stride, "frames") for record in records if record.frame_stride > 1]:
        scope = format_scope(len(strides), len(records))
        yield f"Positions came every {format_range(strides)}{scope}, which was the step that was analysed."
    position_count = sum(record.n_positions for record in records)
    if count := sum(record.interpolated_positions or 0 for record in records):
        positions = f"{format_count(count, 'position')} ({format_number(100 * count / position_count)} %)"
        yield f"The fits left out {positions} that the tracker had interpolated."
    if count := sum(record.n_impossible_steps or 0 for record in records):
        percent = format_number(100 * count / (position_count - sum(record.n_branches for record in records)))
        yield f"The fits left out {format_count(count, 'impossible step')} ({percent} %), as from linking errors."
    if radii := [(record.max_jump, record.length_unit) for record in records if record.max_jump and record.n_states]:
        scope = format_scope(len(radii), len(records))
        yield f"The states' D and shares allow for the tracker's search radius of {format_range(radii)}{scope}."


def _format_drift_size(records: Sequence[FileRecord]) -> str:
    """Return the speed and the extent in parentheses; "" for a result of version 0.1.0, which saved neither."""
    speeds = []
    for record in records:
        if speed := record.drift_speed or math.hypot(*record.shared_velocity or ()):
            speeds.append((speed, f"{record.length_unit}/{record.time_unit}"))
    sizes = [format_range(speeds)] if speeds else []
    if extents := [(record.drift_extent, record.length_unit) for record in records if record.drift_extent]:
        sizes.append(f"{format_range(extents)} in all")
    return f" ({'; '.join(sizes)})" if sizes else ""


def describe_focal_correction(
    states_by_title: Mapping[str, Sequence[Population]], focal_depth: float | None
) -> Iterator[str]:
    """Yield a sentence if the shares were corrected for loss from the focal plane."""
    changes = [abs(state.share.value - state.step_share) for states in states_by_title.values() for state in states]
    if focal_depth and changes:
        yield (
            f"The states' shares were corrected for loss from a focal depth of {focal_depth:g} µm, "
            f"by up to {100 * max(changes):.1f} percentage points."
        )
