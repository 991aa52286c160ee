"""The headline figures of a result. The summary, the page and the plots all take them from here, so they agree."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from diffmodes.features.fitting.intervals import Interval
from diffmodes.report.contrast_text import Contrast, build_contrasts, describe_contrasts
from diffmodes.report.estimates import Estimate, build_estimate, build_share_estimate
from diffmodes.report.limits import describe_limits
from diffmodes.report.number_format import format_count, format_number
from diffmodes.sim.modes import Mode
from diffmodes.tables.conditions import Condition, group_by_condition
from diffmodes.tables.contrasts import FileValues, Quantity, collect_file_values
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.intervals import MIN_EVENTS, bound_dwell_time
from diffmodes.tables.schema import format_unit
from diffmodes.tables.table import Row, Table, list_rows, select_rows

MIN_CONFIDENCE = 0.7  # a mode whose mean confidence is lower is marked
MAX_UNDETERMINED_SHARE = 0.5  # above it, the states describe the data better than the modes


@dataclass(frozen=True)
class ModeOverview:
    """One mode in one condition.

    Attributes
    ----------
    mode : its name.
    share : of all positions.
    dwell : the mean dwell time, or its lower bound.
    medians : the median over its segments of each of its parameters, by name.
    run_count, cut_off_count : the number of its runs, and of those that touch an end of a track.
    confidence : the mean confidence of its positions.
    note : says that the confidence is low; otherwise "".
    """

    mode: str
    share: Estimate
    dwell: Estimate
    medians: dict[str, Estimate]
    run_count: int
    cut_off_count: int
    confidence: float
    note: str


@dataclass(frozen=True)
class StateOverview:
    """One diffusive state in one condition. The attributes are the columns of states.csv."""

    state: int
    D: Estimate
    alpha: Estimate
    share: Estimate
    share_corrected: Estimate
    lifetime: Estimate


@dataclass(frozen=True)
class ConditionOverview:
    """One condition.

    Attributes
    ----------
    condition : its name and units.
    title : its name, followed by the units if other files of that name have other units.
    file_count, track_count, position_count : its size.
    resampled : "files" or "tracks": the replicates behind its intervals.
    modes : every mode that the method could choose, then undetermined.
    states : slowest first; empty if no states were fitted.
    """

    condition: Condition
    title: str
    file_count: int
    track_count: int
    position_count: int
    resampled: str
    modes: list[ModeOverview]
    states: list[StateOverview]


@dataclass(frozen=True)
class Overview:
    """What a reader needs first.

    Attributes
    ----------
    conditions : in the order in which they were given.
    contrasts : one per row of contrasts.csv.
    contrast_sentences : each clear difference, or why there is none. Empty for one condition.
    limits : sentences on what limits the figures.
    leads_with_states : whether most positions of a condition are in tracks too short for a mode.
    """

    conditions: list[ConditionOverview]
    contrasts: list[Contrast]
    contrast_sentences: list[str]
    limits: list[str]
    leads_with_states: bool


def build_overview(files: Sequence[FileResult], settings: dict[str, Any], comparisons: Mapping[str, Table]) -> Overview:
    """Return the headline figures and sentences of a result.

    Parameters
    ----------
    files, settings, comparisons : the attributes of a `Result` that have these names.

    Returns
    -------
    Overview
    """
    groups = group_by_condition(files)
    file_values = collect_file_values(comparisons, files)
    rows = _group_condition_rows(comparisons)
    name_counts = Counter(condition.name for condition in groups)
    conditions = []
    for condition, members in groups.items():
        title = condition.name
        if name_counts[condition.name] > 1:
            title += f" ({condition.length_unit}, {condition.time_unit})"
        values = file_values[condition]
        shares = [row for row in rows[condition]["shares"] if _is_offered(row["mode"], members[0])]
        conditions.append(
            ConditionOverview(
                condition=condition,
                title=title,
                file_count=len(members),
                track_count=sum(file.record.n_tracks for file in members),
                position_count=sum(file.record.n_positions for file in members),
                resampled=shares[0]["resampled"],
                modes=[_build_mode(row, rows[condition], values, members) for row in shares],
                states=[_build_state(row, values, len(members)) for row in rows[condition]["states"]],
            )
        )
    contrasts = build_contrasts(comparisons["contrasts"], file_values)
    undetermined_shares = {each.title: each.modes[-1].share.value for each in conditions}
    doubtful_modes = {mode.mode: None for each in conditions for mode in each.modes if mode.note}
    return Overview(
        conditions=conditions,
        contrasts=contrasts,
        contrast_sentences=describe_contrasts(contrasts, list(groups), settings["options"].get("reference")),
        limits=describe_limits([file.record for file in files], settings, undetermined_shares, list(doubtful_modes)),
        leads_with_states=any(
            each.states and undetermined_shares[each.title] > MAX_UNDETERMINED_SHARE for each in conditions
        ),
    )


def _group_condition_rows(comparisons: Mapping[str, Table]) -> dict[Condition, dict[str, list[Row]]]:
    """Return each condition's own rows of the headline tables, by table name."""
    rows: dict[Condition, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for table_name in comparisons.keys() & {"shares", "dwell_times", "parameters", "states"}:
        for row in list_rows(select_rows(comparisons[table_name], level="condition")):
            rows[Condition.from_row(row)][table_name].append(row)
    return rows


def _is_offered(mode_name: str, file: FileResult) -> bool:
    """Return whether the method and the options allowed the mode."""
    return mode_name == Mode.UNDETERMINED.label or f"p_{mode_name}" in file.positions


def _build_mode(
    share_row: Row, rows: dict[str, list[Row]], values: FileValues, files: Sequence[FileResult]
) -> ModeOverview:
    """Return the overview of the mode of `share_row`."""
    name = share_row["mode"]
    dwell_row = next((row for row in rows["dwell_times"] if row["mode"] == name), None)
    median_rows = {row["parameter"]: row for row in rows["parameters"] if row["mode"] == name}
    medians = {}
    for parameter in Mode[name.upper()].parameters:
        if parameter in median_rows:
            medians[parameter] = _build_median(median_rows[parameter], values[Quantity(parameter, name)])
        elif dwell_row:
            segment_count = sum(int(file.tracks[f"n_segments_{name}"].sum()) for file in files)
            medians[parameter] = Estimate(note=f"no value in {format_count(segment_count, 'segment')}")
    confidence = share_row["mean_confidence"]
    return ModeOverview(
        mode=name,
        share=build_share_estimate(
            Interval.from_columns(share_row, "share_of_all"),
            values.get(Quantity("share_of_all", name)) or values[Quantity("share", name)],
        ),
        dwell=_build_dwell(dwell_row, values.get(Quantity("mean_dwell", name), [])) if dwell_row else Estimate(),
        medians=medians,
        run_count=dwell_row["n_segments"] if dwell_row else 0,
        cut_off_count=dwell_row["n_cut_off"] if dwell_row else 0,
        confidence=confidence,
        note=f"low confidence (mean {confidence:.2f})" if confidence < MIN_CONFIDENCE else "",
    )


def _build_median(row: Row, file_values: list[float]) -> Estimate:
    """Return a median, with a note of how many segments it covers and how many had no value."""
    note = format_count(row["n_segments"], "segment")
    if row["n_missing"]:
        note += f", and {row['n_missing']:,} without a value"
    unit = format_unit(row["parameter"], row["length_unit"], row["time_unit"])
    return build_estimate(Interval.from_columns(row, "median"), unit, file_values, note)


def _build_dwell(row: Row, file_values: list[float]) -> Estimate:
    """Return a mode's mean dwell time, with a note of the evidence behind it."""
    interval = Interval.from_columns(row, "mean_dwell")
    longest_duration = row["longest_duration"]
    note = format_count(row["n_exits"], "exit")
    if row["n_exits"] < MIN_EVENTS:
        note += ", too few for an estimate"
        if not math.isnan(interval.value):  # saved in format 1, which had no minimum
            interval = bound_dwell_time(interval.value * row["n_exits"], row["n_exits"], longest_duration)
    elif interval.value > longest_duration:
        note += f"; extrapolated, as the longest run lasted {format_number(longest_duration)} {row['time_unit']}"
    return build_estimate(interval, row["time_unit"], file_values, note)


def _build_state(row: Row, values: FileValues, file_count: int) -> StateOverview:
    """Return the overview of the state of one row of states.csv."""

    def get_file_values(name: str) -> list[float]:
        return values.get(Quantity(name, state=row["state"]), [])

    def build_parameter(name: str, note: str = "") -> Estimate:
        unit = format_unit(name, row["length_unit"], row["time_unit"])
        return build_estimate(Interval.from_columns(row, name), unit, get_file_values(name), note)

    def build_share(name: str) -> Estimate:
        return build_share_estimate(Interval.from_columns(row, name), get_file_values(name))

    found_count = len(get_file_values("D"))
    lifetime_note = "" if math.isnan(row["lifetime_low"]) else format_count(round(row["n_exits"]), "exit")
    if lifetime_note and math.isnan(row["lifetime"]):
        lifetime_note += ", too few for an estimate"
    return StateOverview(
        state=row["state"],
        D=build_parameter("D", f"found in {found_count} of {file_count} files" if found_count < file_count else ""),
        alpha=build_parameter("alpha"),
        share=build_share("share"),
        share_corrected=build_share("share_corrected"),
        lifetime=build_parameter("lifetime", lifetime_note),
    )
