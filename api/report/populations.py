"""The rows of the report's tables: a state with its fitted parameters, or a mode with its segments' medians."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from diffmodes.features.fitting.intervals import Interval
from diffmodes.figures.plots.style import COLOURS
from diffmodes.report.estimates import Estimate, build_estimate, build_share_estimate
from diffmodes.report.labels import MODES_BY_LABEL
from diffmodes.report.number_format import format_count, format_number
from diffmodes.report.state_names import StateName
from diffmodes.tables.contrasts import FileValues, Quantity
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.intervals import MIN_EVENTS, bound_dwell_time, estimate_ratio
from diffmodes.tables.schema import format_unit
from diffmodes.tables.table import NO_INDEX, Row

MIN_CONFIDENCE = 0.7  # a mode whose mean confidence is lower is marked
MIN_WIDE_SPREAD = math.log(1.5)  # the standard deviation of ln D from which it is shown
MAX_ABSENT_SHARE = 0.0005  # it rounds to 0.0 %
# The columns of states.csv that describe a state of each mode, the most characteristic first.
STATE_PARAMETERS = {
    "normal": ("D",),
    "directed": ("speed", "run_length", "persistence_time", "D"),
    "confined": ("radius", "D", "D_long"),
    "anomalous": ("alpha", "D"),
    "immobile": (),
    "": ("D", "alpha"),
}


@dataclass(frozen=True)
class Population:
    """One state or one mode, in one condition.

    Attributes
    ----------
    name, color : how tables and plots show it.
    mode : empty for a state that version 0.2.0 fitted.
    share : of a mode, among all positions; of a state, among the steps, or the molecules if the focal depth is known.
    parameters : by column name.
    lifetime : for a mode, its mean dwell time or a lower bound.
    note : a warning about the whole row.
    state, phrase, misfit, step_share : only for a state: its number, its name in a sentence, what it fails to
        describe, and its share before any correction for the focal depth.
    """

    name: str
    color: str
    mode: str
    share: Estimate
    parameters: dict[str, Estimate] = field(default_factory=dict)
    lifetime: Estimate = Estimate()
    note: str = ""
    state: int = NO_INDEX
    phrase: str = ""
    misfit: str = ""
    step_share: float = math.nan


def build_state_population(row: Row, name: StateName, color: str, values: FileValues, file_count: int) -> Population:
    """Return the state of one row of states.csv."""
    state = row["state"]
    share_column = "share" if math.isnan(row["share_corrected"]) else "share_corrected"
    file_shares = values.get(Quantity(share_column, state=state), [])
    # The parameters of a state that is absent from this condition come from the other files.
    is_absent = row["share"] < MAX_ABSENT_SHARE and row["n_positions"] == 0
    misfit = "" if is_absent else row["misfit"]
    note = "poor fit" if misfit else ""
    if not row["mode"] and not all(file_shares):  # version 0.2.0 fitted each file alone, and could miss a state
        note = f"found in {np.count_nonzero(file_shares)} of {file_count} files"
    return Population(
        name=name.label,
        color=color,
        mode=row["mode"],
        share=build_share_estimate(Interval.from_columns(row, share_column), file_shares),
        parameters={} if is_absent else _build_state_parameters(row, values, file_count),
        lifetime=Estimate() if is_absent else _build_lifetime(row),
        note=note,
        state=state,
        phrase=name.phrase,
        misfit=misfit,
        step_share=row["share"],
    )


def _build_state_parameters(row: Row, values: FileValues, file_count: int) -> dict[str, Estimate]:
    """Return the parameters of the state's mode that have a value, and the spread of D if it is wide."""
    parameters = {}
    for name in STATE_PARAMETERS[row["mode"]]:
        if math.isnan(row[name]):
            continue
        file_values = values.get(Quantity(name, state=row["state"]), [])
        notes = ["over one frame"] if (name, row["mode"]) == ("D", "anomalous") else []
        if row["mode"] and not file_values:
            notes.append("poorly determined")
        elif row["mode"] and len(file_values) < file_count:
            notes.append(f"determined in {len(file_values)} of {file_count} files")
        unit = format_unit(name, row["length_unit"], row["time_unit"])
        parameters[name] = build_estimate(Interval.from_columns(row, name), unit, file_values, ", ".join(notes))
    if row["spread"] >= MIN_WIDE_SPREAD:
        parameters["spread"] = Estimate(row["spread"], text=f"{math.exp(row['spread']):.1f}-fold (geometric SD)")
    return parameters


def _build_lifetime(row: Row) -> Estimate:
    """Return a state's lifetime. The only state of a model has neither a value nor a lower bound."""
    if math.isnan(row["lifetime"]):
        return Estimate(note="" if math.isnan(row["lifetime_low"]) else "no clear exchange")
    return build_estimate(Interval.from_columns(row, "lifetime"), row["time_unit"])


def sum_shares(members: Sequence[Population], states: Sequence[Population]) -> Estimate:
    """Return the total share of `members` among all `states`, with an interval where the tables determine one."""
    if len(members) == 1:
        return members[0].share
    member_states = {member.state for member in members}
    others = [each.share for each in states if each.state not in member_states]
    file_totals = np.array([sum(shares) for shares in zip(*(member.share.file_values for member in members))])
    total = Interval(sum(member.share.value for member in members))
    if len(others) == 1:
        total = Interval(1 - others[0].value, 1 - others[0].high, 1 - others[0].low)
    elif others and len(file_totals) > 1:
        total = estimate_ratio(file_totals[:, None], np.ones((len(file_totals), 1)), is_share=True)[0]
    return build_share_estimate(total, file_totals.tolist())


def insert_mode_totals(states: Sequence[Population]) -> list[Population]:
    """Return `states`, with a row for the total share after those of each mode that has several."""
    rows = []
    for mode in dict.fromkeys(state.mode for state in states):
        members = [state for state in states if state.mode == mode]
        rows += members
        if mode and 1 < len(members) < len(states):
            rows.append(Population(f"{mode} in all", "transparent", mode, sum_shares(members, states)))
    return rows


def build_mode_population(
    share_row: Row, rows: Mapping[str, list[Row]], values: FileValues, files: Sequence[FileResult]
) -> Population:
    """Return the mode of one row of shares.csv. `rows` has the condition's rows of the other tables, by name."""
    name = share_row["mode"]
    dwell_row = next((row for row in rows["dwell_times"] if row["mode"] == name), None)
    median_rows = {row["parameter"]: row for row in rows["parameters"] if row["mode"] == name}
    medians = {}
    for parameter in MODES_BY_LABEL[name].parameters:
        if parameter in median_rows:
            medians[parameter] = _build_median(median_rows[parameter], values[Quantity(parameter, name)])
        elif dwell_row:
            segment_count = sum(int(file.tracks[f"n_segments_{name}"].sum()) for file in files)
            medians[parameter] = Estimate(note=f"no value in {format_count(segment_count, 'segment')}")
    file_shares = values.get(Quantity("share_of_all", name)) or values[Quantity("share", name)]
    confidence = share_row["mean_confidence"]
    return Population(
        name=name,
        color=COLOURS[MODES_BY_LABEL[name]],
        mode=name,
        share=build_share_estimate(Interval.from_columns(share_row, "share_of_all"), file_shares),
        parameters=medians,
        lifetime=_build_dwell(dwell_row, values.get(Quantity("mean_dwell", name), [])) if dwell_row else Estimate(),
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
