"""The states' names in words, such as "immobile" or "normal, fast", and their colors."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from diffmodes.figures.plots.style import COLOURS, get_state_color, shade_color
from diffmodes.report.labels import MODES_BY_LABEL, get_state_label
from diffmodes.tables.conditions import Condition
from diffmodes.tables.table import Row, Table, list_rows, select_rows

# For each mode: the parameter that ranks its states, and the adjectives in ascending order.
SPEED_ADJECTIVES = ("slowest", "slow", "medium", "fast", "fastest")
RANKINGS = {
    "normal": ("D", SPEED_ADJECTIVES),
    "anomalous": ("D", SPEED_ADJECTIVES),
    "directed": ("speed", SPEED_ADJECTIVES),
    "confined": ("radius", ("tightest", "tight", "medium", "wide", "widest")),
}
ADJECTIVE_INDICES = {2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 3, 4), 5: (0, 1, 2, 3, 4)}  # by the number of states
MAX_SHADE = 0.45  # how far the colors of a mode's first and last state are from the mode's


@dataclass(frozen=True)
class StateName:
    """A state's name in a table, as in "normal, fast", and in a sentence, as in "the fast normal state"."""

    mode: str
    label: str
    phrase: str


type StateNames = dict[int, StateName]


def name_states(states: Table, condition: Condition) -> StateNames:
    """Return each state's name. All conditions in the same units have the same states, and so the same names."""
    rows = select_rows(states, level="condition", length_unit=condition.length_unit, time_unit=condition.time_unit)
    rows_by_mode: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in list_rows(rows):
        rows_by_mode[row["mode"]][row["state"]].append(row)
    names: StateNames = {}
    for mode, rows_by_state in rows_by_mode.items():
        names |= _name_mode_states(mode, rows_by_state)
    return names


def _name_mode_states(mode: str, rows_by_state: dict[int, list[Row]]) -> StateNames:
    """Return the names of one mode's states, in the order of their rank."""
    if not mode:
        return {
            state: StateName(mode, get_state_label(state), get_state_label(state)) for state in sorted(rows_by_state)
        }
    if len(rows_by_state) == 1:
        return dict.fromkeys(rows_by_state, StateName(mode, mode, f"the {mode} state"))
    if mode not in RANKINGS or len(rows_by_state) not in ADJECTIVE_INDICES:
        return {state: StateName(mode, f"{mode} {state}", f"{mode} state {state}") for state in rows_by_state}
    parameter, adjectives = RANKINGS[mode]
    means = {state: np.mean([row[parameter] for row in rows]) for state, rows in rows_by_state.items()}
    names = {}
    for state, index in zip(sorted(means, key=means.__getitem__), ADJECTIVE_INDICES[len(means)]):
        names[state] = StateName(mode, f"{mode}, {adjectives[index]}", f"the {adjectives[index]} {mode} state")
    return names


def choose_state_colors(names_by_condition: Mapping[Condition, StateNames]) -> dict[int, str]:
    """Return each state's color: a shade of its mode's, unless its number has no single mode in this result."""
    name_sets = [names for names in names_by_condition.values() if names]
    colors = {state: get_state_color(state) for names in name_sets for state in names}
    if not name_sets or any(names != name_sets[0] for names in name_sets):
        return colors
    for label, mode in MODES_BY_LABEL.items():
        states = [state for state, name in name_sets[0].items() if name.mode == label]
        shades = np.linspace(-MAX_SHADE, MAX_SHADE, len(states)) if len(states) > 1 else [0]
        colors |= {state: shade_color(COLOURS[mode], shade) for state, shade in zip(states, shades)}
    return colors
