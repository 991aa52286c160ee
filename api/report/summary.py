"""The summary that the command prints: what was read, used and found."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from diffmodes.report.corrections import describe_corrections
from diffmodes.report.estimates import Estimate
from diffmodes.report.labels import get_file_label, get_parameter_name
from diffmodes.report.number_format import format_count, format_number
from diffmodes.report.overview import STATE_DEFINITION, ConditionOverview, Overview
from diffmodes.report.populations import Population, insert_mode_totals
from diffmodes.tables.file_record import FileRecord

MAX_LISTED_IDS = 20
PERCENT_WIDTH = len("100.0 %")
MODE_HEADINGS = ("mode", "share of all positions", "medians over segments", "mean dwell time")

type Section = tuple[str, list[str]]  # a title and its lines


def format_summary(records: Sequence[FileRecord], settings: dict[str, Any], overview: Overview) -> str:
    """Return the summary of a result, without control characters: the inputs, the answer and its limits."""
    options = settings["options"]
    sections = _list_input_sections(records, options)
    sections.append(("Not analysed", [each["why"] for each in settings["skipped_inputs"]]))
    sections.append(("Corrections", overview.corrections))
    for condition in overview.conditions:
        title = f"Condition '{condition.title}'" if len(overview.conditions) > 1 else "Result"
        title += f", by the {options['method']} method ({_describe_replicates(condition)})"
        sections.append((title, _format_condition(condition, overview.share_basis)))
    if overview.has_state_modes:
        sections[-1][1].append(STATE_DEFINITION)
    sections.append(("To quote", overview.bound_sentences))
    sections.append(("Differences", overview.contrast_sentences))
    sections.append(("Limits", overview.limits))
    lines = []
    for title, section_lines in sections:
        if section_lines:
            lines += [title, *(f"  {line}" for line in section_lines)]
    return "\n".join(map(escape_control_characters, lines))


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters as escapes: those in file names and ids must not reach the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _describe_replicates(condition: ConditionOverview) -> str:
    """Return where the condition's intervals come from."""
    if condition.file_count > 1:
        return f"95 % intervals from {condition.file_count:,} files"
    return f"95 % intervals from {condition.track_count:,} tracks" if condition.track_count > 1 else "one track"


def _format_condition(condition: ConditionOverview, share_basis: str) -> list[str]:
    """Return the table of the states, and that of the modes unless the states have them."""
    lines = []
    if not condition.has_state_modes:
        lines += _format_table(MODE_HEADINGS, condition.modes)
    if condition.states:
        headings = ("state", f"share of {share_basis}", "parameters", "lifetime")
        lines += _format_table(headings, insert_mode_totals(condition.states))
    return lines


def _format_table(headings: Sequence[str], populations: Sequence[Population]) -> list[str]:
    """Return aligned lines, with a line for each parameter and without the columns that are empty."""
    rows: list[Sequence[str]] = [headings]
    for each in populations:
        name = each.name
        if each.mode and each.phrase:
            name = f"{each.state} {name}"
        padding = " " * (PERCENT_WIDTH - each.share.text.index("%") - 1)
        shares = filter(None, [padding + each.share.text, each.note and f"  {each.note}"])
        parameters = [f"{get_parameter_name(key)}: {_format_estimate(value)}" for key, value in each.parameters.items()]
        rows += zip_longest([name], shares, parameters, [_format_estimate(each.lifetime)], fillvalue="")
    columns = [column for column in zip(*rows) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in zip(*columns)]


def _format_estimate(estimate: Estimate) -> str:
    return "; ".join(filter(None, (estimate.text, estimate.note)))


def _list_input_sections(records: Sequence[FileRecord], options: dict[str, Any]) -> list[Section]:
    """Return a section for each file. Facts that hold for all of several files are stated once."""
    if len(records) == 1:
        return [(get_file_label(records[0]), describe_input(records[0], options))]
    descriptions = [[*describe_input(each, options), *describe_corrections([each], options)] for each in records]
    shared = [line for line in descriptions[0][1:] if all(line in lines for lines in descriptions)]
    sections = [
        (get_file_label(record), [line for line in lines if line not in shared])
        for record, lines in zip(records, descriptions)
    ]
    return [*sections, (f"All {len(records):,} files", shared)]


def describe_input(record: FileRecord, options: dict[str, Any]) -> list[str]:
    """Return what was read from one file and decided about it, one fact per line."""
    tracks = format_count(record.n_tracks, "track")
    if record.n_branches != record.n_tracks:
        tracks += f" in {record.n_branches:,} branches"
    timing = f"{record.dt:.6g} s per frame" if record.time_unit == "s" else "time in frames"
    return [
        f"{record.format}: {tracks}, {format_count(record.n_positions, 'position')}, {record.n_dims}D",
        f"lengths in {record.length_unit} ({record.length_source})",
        f"{timing} ({record.time_source})",
        *record.notes,
        *_describe_exclusions(record),
        *_describe_method(record, options["method"]),
        *_describe_camera(record, options),
    ]


def _describe_exclusions(record: FileRecord) -> Iterator[str]:
    """Yield what was left out of the tables or of the fits."""
    for reason, count in record.skipped.items():
        yield f"left out: {count:,} {reason}"
    if count := record.positions_with_empty_coordinates:
        yield f"{count:,} positions have an empty coordinate: kept as undetermined, and treated as missed frames"
    if off_grid_count := record.positions_between_strides:
        yield f"undetermined, because they lie between the regular frames: {format_count(off_grid_count, 'position')}"
    if track_ids := record.tracks_with_two_positions_in_a_frame:
        listed = ", ".join(track_ids[:MAX_LISTED_IDS])
        if len(track_ids) > MAX_LISTED_IDS:
            listed += f" and {len(track_ids) - MAX_LISTED_IDS} more"
        yield f"undetermined, because they have two positions in one frame: track {listed}"


def _describe_method(record: FileRecord, method: str) -> Iterator[str]:
    """Yield the settings that depend on the file."""
    if record.n_dims == 3:
        subject = "the msd_* and feature_* columns use" if method == "deep" else f"{method} uses"
        yield f"{subject} x and y only; the main parameters use z too"
    if record.window is not None:
        rate = "" if record.resample is None else f", resampling rate {record.resample}"
        yield f"window of {record.window} frames{rate}"
    if record.delta_h is not None:
        distances = ", ".join(f"{value:.3f}" for value in record.delta_h)
        yield f"ΔH from rate 1 up: {distances or 'none, as no track has 120 positions'}"


def _describe_camera(record: FileRecord, options: dict[str, Any]) -> Iterator[str]:
    """Yield the localisation noise and the exposure that the fits used."""
    if record.noise is None:
        yield "localisation noise cannot be distinguished from motion blur here; the fits allow for their sum"
    else:
        source = "estimated; it differs between tracks" if record.noise_varies else "estimated"
        if options["noise"] is not None:
            source = "given"
        yield f"localisation noise {format_number(record.noise)} {record.length_unit} per axis ({source})"
    if record.exposure_source == "estimated":
        exposure = record.exposure_in_frames
        yield f"exposure {exposure:.2f} frames (estimated)" if exposure else "no motion blur found"
    elif record.exposure_source == "undetermined" and record.exposure_range:
        low, high = record.exposure_range
        yield f"exposure undetermined: the intervals allow for {low:.2g} to {high:.2g} frames; `exposure` sets it"
