"""Compare each condition with the reference. The replicate is the file: each contributes one value per quantity."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.intervals import Interval
from diffmodes.segment.errors import InputError
from diffmodes.sim.modes import Mode
from diffmodes.tables.conditions import Condition, build_table, group_by_condition
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.intervals import MAX_LOG_MARGIN
from diffmodes.tables.significance import adjust_p_values, compare_means
from diffmodes.tables.state_statistics import is_determined
from diffmodes.tables.table import NO_INDEX, Row, Table, list_rows, select_rows

# Every further test costs the others power, so modes and states that hardly occur are not compared.
MIN_SHARE = 0.01
SHARE_QUANTITIES = ("share", "share_corrected")
DIFFERENCE_QUANTITIES = (*SHARE_QUANTITIES, "alpha", "drift_speed")  # the rest are compared as ratios
CENSORED_QUANTITIES = ("mean_dwell", "lifetime", "run_length", "persistence_time", "D_long")
STATE_QUANTITIES = (*SHARE_QUANTITIES, "D", "alpha", "speed", "radius", *CENSORED_QUANTITIES[1:])
SEGMENT_NOTE = "not tested, because labels and segments change with track length, noise and the mix of populations"


@dataclass(frozen=True)
class Quantity:
    """Something that has one value per file, such as the D of the mode "normal" or the share of state 0."""

    name: str
    mode: str = ""
    state: int = NO_INDEX

    @property
    def is_ratio(self) -> bool:
        """Whether conditions are compared by their ratio. Otherwise it is their difference."""
        return self.name not in DIFFERENCE_QUANTITIES


type FileValues = dict[Quantity, list[float]]


def check_reference(reference: str | None, condition_names: Iterable[str]) -> None:
    """Raise InputError unless `reference` is None or one of `condition_names`."""
    names = list(dict.fromkeys(condition_names))
    if reference is not None and reference not in names:
        listed = ", ".join(f"'{name}'" for name in names)
        raise InputError(f"`reference` is '{reference}', which is not a condition; the conditions are {listed}")


def collect_file_values(tables: Mapping[str, Table], files: Sequence[FileResult]) -> dict[Condition, FileValues]:
    """Return, for each condition and quantity, the values of the `files` that have one in the comparison `tables`."""
    values: dict[Condition, FileValues] = {}

    def list_file_rows(table_name: str) -> list[Row]:
        return list_rows(select_rows(tables[table_name], level="file")) if table_name in tables else []

    def add_value(condition: Condition, quantity: Quantity, value: float) -> None:
        if not math.isnan(value):
            values.setdefault(condition, {}).setdefault(quantity, []).append(value)

    state_rows = list_file_rows("states")
    mode_shares: dict[tuple[Condition, str, Quantity], float] = defaultdict(float)
    for row in state_rows:
        for name in SHARE_QUANTITIES if row["mode"] else ():
            mode_shares[Condition.from_row(row), row["file"], Quantity(name, row["mode"])] += row[name]
    for row in list_file_rows("shares"):
        is_replaced = mode_shares and row["mode"] != Mode.UNDETERMINED.label
        name = "share_of_all" if is_replaced else "share"
        add_value(Condition.from_row(row), Quantity(name, row["mode"]), row["share_of_all"])
    for (condition, _, quantity), share in mode_shares.items():
        add_value(condition, quantity, share)
    for row in list_file_rows("parameters"):
        add_value(Condition.from_row(row), Quantity(row["parameter"], row["mode"]), row["median"])
    for row in list_file_rows("dwell_times"):
        add_value(Condition.from_row(row), Quantity("mean_dwell", row["mode"]), row["mean_dwell"])
    for row in state_rows:
        for name in STATE_QUANTITIES:
            if name in SHARE_QUANTITIES or is_determined(name, Interval.from_columns(row, name)):
                add_value(Condition.from_row(row), Quantity(name, state=row["state"]), row[name])
    for condition, members in group_by_condition(files).items():
        for file in members:
            add_value(condition, Quantity("drift_speed"), file.record.drift_speed or 0.0)
    return values


def build_contrasts_table(values: Mapping[Condition, FileValues], reference: str | None = None) -> Table:
    """Return the table of contrasts. It has no rows if there is only one condition.

    Parameters
    ----------
    values : from `collect_file_values`.
    reference : the name of the condition that the others are compared with; by default, the first.
        A condition is compared only with reference files in the same units.
    """
    reference_name = next(iter(values)).name if reference is None else reference
    rows = []
    for condition, condition_values in values.items():
        reference_values = values.get(Condition(reference_name, condition.length_unit, condition.time_unit))
        if condition.name == reference_name or reference_values is None:
            continue
        shared_columns = condition.to_columns("condition", "files") | {"reference": reference_name}
        has_states = any(quantity.state != NO_INDEX for quantity in condition_values)
        for quantity in _select_quantities(condition_values, reference_values):
            row = shared_columns | _compare(quantity, condition_values[quantity], reference_values[quantity])
            is_state_share = quantity.name in SHARE_QUANTITIES and quantity.mode != Mode.UNDETERMINED.label
            if has_states and quantity.mode and not is_state_share:
                row |= {"p_value_unadjusted": math.nan, "note": SEGMENT_NOTE}
            rows.append(row)
    table = build_table("contrasts", rows)
    # The share of a mode with one state, or of the second of two states, repeats another row's test.
    p_values, test_index = np.unique(table["p_value_unadjusted"].astype(np.float32), return_inverse=True)
    table["p_value"] = np.maximum(adjust_p_values(p_values.astype(float))[test_index], table["p_value_unadjusted"])
    return table


def _select_quantities(values: FileValues, reference_values: FileValues) -> Iterator[Quantity]:
    """Yield the quantities that can be compared."""
    for quantity in values:
        # The unit of K_alpha depends on alpha, so two values of it have no ratio.
        if quantity not in reference_values or quantity.name in ("K_alpha", "share_of_all"):
            continue
        all_values = values[quantity] + reference_values[quantity]
        if quantity.name == "drift_speed":
            if any(all_values):
                yield quantity
            continue
        share = Quantity("share", quantity.mode, quantity.state)
        shares = (values.get(share, [0.0]), reference_values.get(share, [0.0]))
        if quantity.name in SHARE_QUANTITIES:
            is_comparable = max(map(np.mean, shares)) >= MIN_SHARE
        else:
            # A value that is fixed, as D = 0 or alpha = 1 for a state, is not an estimate.
            is_comparable = min(map(np.mean, shares)) >= MIN_SHARE and min(all_values) < max(all_values)
        if quantity.name in CENSORED_QUANTITIES:
            # Files with the longest times or the least leakage have no value, so the rest are a biased sample.
            is_comparable &= len(all_values) == sum(map(len, shares))
        if is_comparable:
            yield quantity


def _compare(quantity: Quantity, values: list[float], reference_values: list[float]) -> Row:
    """Return the row of one contrast. A ratio is tested as a difference of logarithms."""
    note = ""
    if not quantity.is_ratio:
        estimate, p_value = compare_means(np.array(values), np.array(reference_values))
    elif min(values + reference_values) > 0:
        difference, p_value = compare_means(np.log(values), np.log(reference_values))
        estimate = Interval(*np.exp(np.minimum([difference.value, difference.low, difference.high], MAX_LOG_MARGIN)))
    else:
        estimate = Interval()
        p_value = math.nan
        note = "no ratio, because the value is 0 in some files"
    if math.isnan(p_value) and not note:
        if min(len(values), len(reference_values)) == 1:
            note = "one of the two has only one file with a value, so the variation between files is unknown"
        else:
            note = "the values do not vary between files"
    return {
        "quantity": quantity.name,
        "mode": quantity.mode,
        "state": quantity.state,
        "measure": "ratio" if quantity.is_ratio else "difference",
        **estimate.to_columns("estimate"),
        "p_value": math.nan,  # adjusted once all rows exist
        "p_value_unadjusted": p_value,
        "n_files": len(values),
        "n_reference_files": len(reference_values),
        "note": note,
    }
