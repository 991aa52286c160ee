"""The contrasts between conditions, in sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from diffmodes.features.fitting.intervals import Interval
from diffmodes.report.estimates import Estimate, build_estimate
from diffmodes.report.labels import get_parameter_name
from diffmodes.report.number_format import format_count, format_interval, format_p_value, join_words
from diffmodes.report.state_names import StateNames
from diffmodes.tables.conditions import Condition
from diffmodes.tables.contrasts import SEGMENT_NOTE, SHARE_QUANTITIES, FileValues, Quantity
from diffmodes.tables.distributions import SIGNIFICANCE_LEVEL
from diffmodes.tables.schema import format_unit
from diffmodes.tables.table import Row, Table, list_rows


@dataclass(frozen=True)
class Contrast:
    """One row of contrasts.csv, with the values behind it and its text.

    Attributes
    ----------
    condition, reference, quantity, mode, state, p_value : as in the table.
    label, owner : the quantity in words, such as "D of the normal state"; and its state or mode alone, as "normal".
    is_headline : False if it is a detail of the segments, or repeats another row.
    is_ratio : whether `estimate` is a ratio. Otherwise it is a difference.
    estimate : the ratio or the difference.
    is_clear : whether the adjusted p-value is below 0.05.
    sentence : states the estimate and the p-value.
    unit : the unit of the files' values. "%" marks shares, which are between 0 and 1.
    file_values, reference_file_values : the value in each file that was compared; empty if they are unknown.
    """

    condition: str
    reference: str
    quantity: str
    mode: str
    state: int
    label: str
    owner: str
    is_headline: bool
    is_ratio: bool
    estimate: Estimate
    p_value: float
    is_clear: bool
    sentence: str
    unit: str
    file_values: tuple[float, ...]
    reference_file_values: tuple[float, ...]


def build_contrasts(
    table: Table, file_values: Mapping[Condition, FileValues], state_names: Mapping[Condition, StateNames]
) -> list[Contrast]:
    """Return a `Contrast` for each row of the contrasts `table`."""
    has_corrected_shares = "share_corrected" in table["quantity"]
    contrasts = []
    for row in list_rows(table):
        condition = Condition.from_row(row)
        reference = replace(condition, name=row["reference"])
        quantity = Quantity(row["quantity"], row["mode"], row["state"])
        interval = Interval.from_columns(row, "estimate")
        unit = format_unit(quantity.name.removeprefix("drift_"), condition.length_unit, condition.time_unit)
        estimate = build_estimate(interval, "", note=row["note"])
        if quantity.name in SHARE_QUANTITIES:
            unit = "%"
        if not quantity.is_ratio:
            estimate = replace(estimate, text=_format_difference(interval, unit))
        names = state_names[condition]
        label = _name_quantity(quantity, names)
        # A mode's share repeats that of its only state, which has the mode's name.
        is_repeated = any(name.label == quantity.mode for name in names.values())
        is_superseded = has_corrected_shares and quantity.name == "share" and _is_state_quantity(quantity, names)
        values = file_values[condition].get(quantity, [])
        reference_values = file_values[reference].get(quantity, [])
        if (len(values), len(reference_values)) != (row["n_files"], row["n_reference_files"]):
            values = reference_values = []  # an earlier version selected the files by another rule
        contrasts.append(
            Contrast(
                condition=condition.name,
                reference=reference.name,
                quantity=quantity.name,
                mode=quantity.mode,
                state=quantity.state,
                label=label,
                owner=quantity.mode or (names[quantity.state].label if quantity.state in names else ""),
                is_headline=not (is_repeated or is_superseded or row["note"] == SEGMENT_NOTE),
                is_ratio=quantity.is_ratio,
                estimate=estimate,
                p_value=row["p_value"],
                is_clear=row["p_value"] < SIGNIFICANCE_LEVEL,
                sentence=_describe_contrast(row, quantity, label, unit),
                unit=unit,
                file_values=tuple(values),
                reference_file_values=tuple(reference_values),
            )
        )
    return contrasts


def describe_contrasts(
    contrasts: Sequence[Contrast], conditions: Sequence[Condition], reference: str | None
) -> list[str]:
    """Return, for each condition, its clear differences from `reference` and what was compared without one."""
    reference = conditions[0].name if reference is None else reference
    names = dict.fromkeys(condition.name for condition in conditions)
    if reference not in names:
        return [f"Nothing is compared, because no file of the reference '{reference}' could be analysed."]
    del names[reference]
    sentences = []
    for name in names:
        selected = [each for each in contrasts if each.condition == name]
        sentences += _describe_condition(selected, name, reference)
    return sentences


def _describe_condition(contrasts: Sequence[Contrast], name: str, reference: str) -> list[str]:
    """Return the sentences on how the condition `name` differs from `reference`."""
    if not contrasts:
        return [f"'{name}' is not compared with '{reference}', because their units differ."]
    contrasts = [each for each in contrasts if each.is_headline] or contrasts
    tested = [each for each in contrasts if not math.isnan(each.p_value)]
    if not tested:
        return [f"'{name}' against '{reference}' has no p-values: {contrasts[0].estimate.note}."]
    sentences = [each.sentence for each in sorted(tested, key=lambda each: each.p_value) if each.is_clear]
    unclear = [each for each in tested if not each.is_clear]
    if not unclear:
        return sentences
    count = format_count(len(unclear), "other comparison" if sentences else "comparison")
    sentence = (
        f"No clear difference between '{name}' and '{reference}' in {count}: {_list_quantities(unclear)}. "
        "That does not show that they are equal: the intervals give the differences that remain possible."
    )
    suggestive = [
        f"the {each.label}" for each in unclear if not each.estimate.low <= float(each.is_ratio) <= each.estimate.high
    ]
    if suggestive:
        sentence += f" Only before the adjustment for multiple tests is p below 0.05 for {join_words(suggestive)}."
    return [*sentences, sentence]


def _list_quantities(contrasts: Sequence[Contrast]) -> str:
    """Return each quantity with the states or modes in which it was compared, as in "D (normal; confined)"."""
    entries = []
    for quantity in dict.fromkeys(each.quantity for each in contrasts):
        owners = "; ".join(each.owner for each in contrasts if each.quantity == quantity)
        entries.append(f"{get_parameter_name(quantity)} ({owners})" if owners else get_parameter_name(quantity))
    return join_words(entries)


def _is_state_quantity(quantity: Quantity, names: StateNames) -> bool:
    """Return whether a share is that of a state, or a sum over the states of a mode."""
    return quantity.state in names or any(name.mode == quantity.mode for name in names.values())


def _name_quantity(quantity: Quantity, names: StateNames) -> str:
    """Return the quantity in words."""
    name = get_parameter_name(quantity.name)
    if quantity.name == "drift_speed":
        return "speed of the subtracted drift"
    if not quantity.mode:
        return f"{name} of {names[quantity.state].phrase}"
    if quantity.name in SHARE_QUANTITIES:
        is_sum = _is_state_quantity(quantity, names)
        return f"{name} of all {quantity.mode} states" if is_sum else f"share of {quantity.mode} positions"
    if quantity.name == "mean_dwell":
        return f"dwell time in {quantity.mode} motion"
    return f"{name} of {quantity.mode} segments"


def _format_difference(difference: Interval, unit: str) -> str:
    """Return a difference with its interval; for a share, in percentage points."""
    numbers = (difference.value, difference.low, difference.high)
    if unit == "%":
        value, low, high = (round(100 * number, 1) for number in numbers)
        return format_interval(value, low, high, "percentage points")
    return format_interval(*numbers, unit)


def _describe_contrast(row: Row, quantity: Quantity, label: str, unit: str) -> str:
    """Return one row of the contrasts table as a sentence."""
    estimate = Interval.from_columns(row, "estimate")
    subject = f"The {label}"
    condition = f"'{row['condition']}'"
    reference = f"'{row['reference']}'"
    if math.isnan(estimate.value):
        return f"{subject} in {condition} against {reference} has {row['note']}."
    if quantity.is_ratio:
        ratio = format_interval(estimate.value, estimate.low, estimate.high)
        statement = f"in {condition} is {ratio} times that in {reference}"
    elif estimate.value < 0:
        decrease = Interval(-estimate.value, -estimate.high, -estimate.low)
        statement = f"is {_format_difference(decrease, unit)} lower in {condition} than in {reference}"
    else:
        statement = f"is {_format_difference(estimate, unit)} higher in {condition} than in {reference}"
    evidence = "no p-value" if math.isnan(row["p_value"]) else f"adjusted {format_p_value(row['p_value'])}"
    file_counts = f"{format_count(row['n_files'], 'file')} against {row['n_reference_files']}"
    return f"{subject} {statement} ({evidence}; {file_counts})."
