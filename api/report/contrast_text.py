"""The contrasts between conditions, in sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from diffmodes.features.fitting.intervals import Interval
from diffmodes.report.estimates import Estimate, build_estimate
from diffmodes.report.number_format import format_count, format_interval, format_p_value, join_words
from diffmodes.tables.conditions import Condition
from diffmodes.tables.contrasts import SHARE_QUANTITIES, FileValues, Quantity
from diffmodes.tables.distributions import SIGNIFICANCE_LEVEL
from diffmodes.tables.schema import format_unit
from diffmodes.tables.table import Row, Table, list_rows


@dataclass(frozen=True)
class Contrast:
    """One row of contrasts.csv, with the values behind it and its text.

    Attributes
    ----------
    condition, reference, quantity, mode, state, p_value : as in the table.
    label : the quantity in words, such as "D of normal segments".
    is_ratio : whether `estimate` is a ratio. Otherwise it is a difference.
    estimate : the ratio or the difference.
    is_clear : whether the adjusted p-value is below 0.05.
    sentence : states the estimate and the p-value.
    unit : the unit of the files' values. "%" marks shares, which are between 0 and 1.
    file_values, reference_file_values : the value in each file that has one.
    """

    condition: str
    reference: str
    quantity: str
    mode: str
    state: int
    label: str
    is_ratio: bool
    estimate: Estimate
    p_value: float
    is_clear: bool
    sentence: str
    unit: str
    file_values: tuple[float, ...]
    reference_file_values: tuple[float, ...]


def build_contrasts(table: Table, file_values: Mapping[Condition, FileValues]) -> list[Contrast]:
    """Return a `Contrast` for each row of the contrasts `table`, given the `file_values` of each condition."""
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
            estimate = replace(estimate, text=_format_difference(interval, quantity))
        contrasts.append(
            Contrast(
                condition=condition.name,
                reference=reference.name,
                quantity=quantity.name,
                mode=quantity.mode,
                state=quantity.state,
                label=_name_quantity(quantity),
                is_ratio=quantity.is_ratio,
                estimate=estimate,
                p_value=row["p_value"],
                is_clear=row["p_value"] < SIGNIFICANCE_LEVEL,
                sentence=_describe_contrast(row, quantity),
                unit=unit,
                file_values=tuple(file_values[condition][quantity]),
                reference_file_values=tuple(file_values[reference][quantity]),
            )
        )
    return contrasts


def describe_contrasts(
    contrasts: Sequence[Contrast], conditions: Sequence[Condition], reference: str | None
) -> list[str]:
    """Return a sentence for each clear difference, and for each condition that has none.

    Parameters
    ----------
    contrasts : all contrasts of the result.
    conditions : all its conditions.
    reference : the name of the reference; by default, that of the first condition.

    Returns
    -------
    list of str; empty if there is one condition.
    """
    reference = conditions[0].name if reference is None else reference
    names = dict.fromkeys(condition.name for condition in conditions)
    if reference not in names:
        return [f"Nothing is compared, because no file of the reference '{reference}' could be analysed."]
    del names[reference]
    sentences = []
    for name in names:
        sentences += _describe_condition([each for each in contrasts if each.condition == name], name, reference)
    return sentences


def _describe_condition(contrasts: Sequence[Contrast], name: str, reference: str) -> list[str]:
    """Return the sentences on how the condition `name` differs from `reference`."""
    if not contrasts:
        return [f"'{name}' is not compared with '{reference}', because their units differ."]
    tested = sorted((each for each in contrasts if not math.isnan(each.p_value)), key=lambda each: each.p_value)
    if not tested:
        return [f"'{name}' against '{reference}' has no p-values: {contrasts[0].estimate.note}."]
    if tested[0].is_clear:
        return [each.sentence for each in tested if each.is_clear]
    sentence = (
        f"No clear difference between '{name}' and '{reference}' in {format_count(len(tested), 'comparison')}. "
        "That does not show that they are equal: the intervals give the differences that remain possible."
    )
    suggestive = [each.label for each in tested if not each.estimate.low <= float(each.is_ratio) <= each.estimate.high]
    if suggestive:
        sentence += f" Only before the adjustment for that number is p below 0.05 for the {join_words(suggestive)}."
    return [sentence]


def _name_quantity(quantity: Quantity) -> str:
    """Return the quantity in words."""
    if quantity.name == "drift_speed":
        return "speed of the subtracted drift"
    if not quantity.mode:
        name = "corrected share" if quantity.name == "share_corrected" else quantity.name
        return f"{name} of state {quantity.state}"
    if quantity.name == "share":
        return f"share of {quantity.mode} positions"
    if quantity.name == "mean_dwell":
        return f"dwell time in {quantity.mode} motion"
    return f"{quantity.name} of {quantity.mode} segments"


def _format_difference(difference: Interval, quantity: Quantity) -> str:
    """Return a difference with its interval; for a share, in percentage points."""
    numbers = (difference.value, difference.low, difference.high)
    if quantity.name in SHARE_QUANTITIES:
        value, low, high = (round(100 * number, 1) for number in numbers)
        return format_interval(value, low, high, "percentage points")
    return format_interval(*numbers)


def _describe_contrast(row: Row, quantity: Quantity) -> str:
    """Return one row of the contrasts table as a sentence."""
    estimate = Interval.from_columns(row, "estimate")
    subject = f"The {_name_quantity(quantity)}"
    condition = f"'{row['condition']}'"
    reference = f"'{row['reference']}'"
    if math.isnan(estimate.value):
        return f"{subject} in {condition} against {reference} has {row['note']}."
    if quantity.is_ratio:
        ratio = format_interval(estimate.value, estimate.low, estimate.high)
        statement = f"in {condition} is {ratio} times that in {reference}"
    elif estimate.value < 0:
        decrease = Interval(-estimate.value, -estimate.high, -estimate.low)
        statement = f"is {_format_difference(decrease, quantity)} lower in {condition} than in {reference}"
    else:
        statement = f"is {_format_difference(estimate, quantity)} higher in {condition} than in {reference}"
    evidence = "no p-value" if math.isnan(row["p_value"]) else f"adjusted {format_p_value(row['p_value'])}"
    file_counts = f"{format_count(row['n_files'], 'file')} against {row['n_reference_files']}"
    return f"{subject} {statement} ({evidence}; {file_counts})."
