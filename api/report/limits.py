"""Sentences on what limits a result, for the summary and the first screen of the page."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from diffmodes.report.number_format import (
    format_count,
    format_number,
    format_percent,
    format_range,
    format_scope,
    join_words,
)
from diffmodes.report.populations import Population
from diffmodes.tables.file_record import FileRecord

MIN_UNDETERMINED_SHARE = 0.1  # a smaller share hardly biases the rest
MAX_DT_RATIO = 1.05  # frame intervals within this factor count as equal


def describe_misfits(states_by_title: Mapping[str, Sequence[Population]]) -> Iterator[str]:
    """Yield a sentence for each condition in which a state fails the check of the fit."""
    for title, states in states_by_title.items():
        failures = [
            f"the {misfit} of {join_words([state.phrase for state in states if state.misfit == misfit])}"
            for misfit in dict.fromkeys(state.misfit for state in states if state.misfit)
        ]
        if failures:
            where = f" in '{title}'" if len(states_by_title) > 1 else ""
            yield f"The model does not describe {', nor '.join(failures)}{where}, so those estimates may be biased."


def describe_label_limits(modes_by_title: Mapping[str, Sequence[Population]], is_compared: bool) -> Iterator[str]:
    """Yield sentences on positions without a mode, and on modes of low confidence."""
    shares = {title: modes[-1].share.value for title, modes in modes_by_title.items()}
    if max(shares.values(), default=0) >= MIN_UNDETERMINED_SHARE:
        title = max(shares, key=shares.__getitem__)
        where = f" in '{title}'" if is_compared else ""
        yield (
            f"{format_percent(shares[title])} of the positions{where} have no mode. Short tracks are often those "
            "of fast particles, so the classified positions need not represent the rest."
        )
    if doubtful := list({mode.name: None for modes in modes_by_title.values() for mode in modes if mode.note}):
        yield f"Confidence is low for {join_words(doubtful)}: many of those labels may be wrong."


def describe_limits(records: Sequence[FileRecord], settings: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence for each property of the inputs that limits the result."""
    if failure_count := sum(each["failed"] for each in settings["skipped_inputs"]):
        yield f"{format_count(failure_count, 'input')} could not be analysed."
    yield from _describe_units(records)
    yield from _describe_shared_motion(records, settings["options"])
    if len(records) == 1 and records[0].n_tracks > 1:
        yield "There is one file, so the intervals come from its tracks and say nothing about other cells."


def _describe_units(records: Sequence[FileRecord]) -> Iterator[str]:
    """Yield sentences on missing calibration, and on frame intervals that differ."""
    if pixel_count := sum(record.length_unit == "pixel" for record in records):
        yield f"Lengths are in pixels{format_scope(pixel_count, len(records))}, because the pixel size is unknown."
    if frame_count := sum(record.time_unit == "frame" for record in records):
        yield f"Times are in frames{format_scope(frame_count, len(records))}, because the frame interval is unknown."
    intervals = [record.dt * record.frame_stride for record in records if record.time_unit == "s"]
    if intervals and max(intervals) > MAX_DT_RATIO * min(intervals):
        span = f"{format_number(min(intervals))} to {format_number(max(intervals))} s"
        yield f"The frame intervals range from {span}. That alone changes which modes and states can be detected."


def _describe_shared_motion(records: Sequence[FileRecord], options: dict[str, Any]) -> Iterator[str]:
    """Yield how motion that all tracks share was interpreted, and the option that changes that."""
    if any(record.is_drift_subtracted for record in records) and not options["remove_drift"]:
        yield "If the subtracted drift is a flow that you want to measure, `keep_drift=True` keeps it."
    speeds = [
        (math.hypot(*record.shared_velocity), f"{record.length_unit}/{record.time_unit}")
        for record in records
        if record.shared_velocity and not record.is_drift_subtracted
    ]
    if speeds:
        motion = f"a mean velocity of {format_range(speeds)}{format_scope(len(speeds), len(records))}"
        advice = "`keep_drift=True` kept it" if options.get("keep_drift") else "`remove_drift=True` subtracts it"
        yield f"The tracks have {motion}, which counts as transport; {advice}."
