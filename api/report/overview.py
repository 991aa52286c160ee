"""The headline figures of a result. The summary, the page and the plots all take them from here, so they agree."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from diffmodes.report.bound_fraction import describe_bound_fractions
from diffmodes.report.contrast_text import Contrast, build_contrasts, describe_contrasts
from diffmodes.report.corrections import describe_corrections, describe_focal_correction
from diffmodes.report.limits import describe_label_limits, describe_limits, describe_misfits
from diffmodes.report.populations import Population, build_mode_population, build_state_population
from diffmodes.report.state_names import StateNames, choose_state_colors, name_states
from diffmodes.sim.modes import Mode
from diffmodes.tables.conditions import Condition, group_by_condition
from diffmodes.tables.contrasts import FileValues, collect_file_values
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.table import Row, Table, list_rows, select_rows

MAX_SHORT_TRACK_LENGTH = 10  # positions, on average
STATE_DEFINITION = "A mode is a kind of motion; a state is a population of one mode, with its own parameters."


@dataclass(frozen=True)
class ConditionOverview:
    """One condition.

    Attributes
    ----------
    condition : its name and units.
    title : its name, followed by the units if other files of that name have other units.
    file_count, track_count : its size.
    modes : every mode that the method could choose, then undetermined.
    states : grouped by mode; empty if no states were fitted.
    """

    condition: Condition
    title: str
    file_count: int
    track_count: int
    modes: list[Population]
    states: list[Population]

    @property
    def has_state_modes(self) -> bool:
        """Whether its states have modes. They are then the whole answer, and the segments are details."""
        return any(state.mode for state in self.states)


@dataclass(frozen=True)
class Overview:
    """What a reader needs first.

    Attributes
    ----------
    conditions : in the order in which they were given.
    contrasts : one per row of contrasts.csv.
    contrast_sentences : each clear difference, and what does not differ clearly. Empty for one condition.
    bound_sentences : the bound fraction and the free D, for short tracks.
    corrections, limits : sentences on what was corrected, and on what limits the figures.
    has_short_tracks : whether most tracks are too short to be classified one by one.
    share_basis : what the states' shares count: "steps", or "molecules" if the focal depth is known.
    state_colors : by state number.
    """

    conditions: list[ConditionOverview]
    contrasts: list[Contrast]
    contrast_sentences: list[str]
    bound_sentences: list[str]
    corrections: list[str]
    limits: list[str]
    has_short_tracks: bool
    share_basis: str
    state_colors: dict[int, str]

    @property
    def has_state_modes(self) -> bool:
        """Whether any condition has states with modes."""
        return any(condition.has_state_modes for condition in self.conditions)


def build_overview(files: Sequence[FileResult], settings: dict[str, Any], comparisons: Mapping[str, Table]) -> Overview:
    """Return the headline figures and sentences of the `Result` that has these attributes."""
    groups = group_by_condition(files)
    file_values = collect_file_values(comparisons, files)
    rows = _group_condition_rows(comparisons)
    state_names = {each: name_states(comparisons["states"], each) if rows[each]["states"] else {} for each in groups}
    state_colors = choose_state_colors(state_names)
    name_counts = Counter(condition.name for condition in groups)
    conditions = []
    for condition, members in groups.items():
        title = condition.name
        if name_counts[condition.name] > 1:
            title += f" ({condition.length_unit}, {condition.time_unit})"
        values = file_values[condition]
        track_count = sum(file.record.n_tracks for file in members)
        modes = _build_modes(rows[condition], values, members)
        states = _build_states(rows[condition]["states"], state_names[condition], state_colors, values, len(members))
        conditions.append(ConditionOverview(condition, title, len(members), track_count, modes, states))

    records = [file.record for file in files]
    options = settings["options"]
    focal_depth = options.get("focal_depth")
    states_by_title = {each.title: each.states for each in conditions}
    modes_by_title = {each.title: each.modes for each in conditions if not each.has_state_modes}
    mean_track_length = sum(record.n_positions for record in records) / sum(record.n_tracks for record in records)
    has_short_tracks = any(states_by_title.values()) and mean_track_length < MAX_SHORT_TRACK_LENGTH
    reports_bound_fraction = has_short_tracks or focal_depth
    contrasts = build_contrasts(comparisons["contrasts"], file_values, state_names)
    return Overview(
        conditions=conditions,
        contrasts=contrasts,
        contrast_sentences=describe_contrasts(contrasts, list(groups), options.get("reference")),
        bound_sentences=describe_bound_fractions(states_by_title, bool(focal_depth)) if reports_bound_fraction else [],
        corrections=[
            *describe_corrections(records, options),
            *describe_focal_correction(states_by_title, focal_depth),
        ],
        limits=[
            *describe_misfits(states_by_title),
            *describe_label_limits(modes_by_title, len(conditions) > 1),
            *describe_limits(records, settings),
        ],
        has_short_tracks=has_short_tracks,
        share_basis="molecules" if focal_depth else "steps",
        state_colors=state_colors,
    )


def _group_condition_rows(comparisons: Mapping[str, Table]) -> dict[Condition, dict[str, list[Row]]]:
    """Return the rows that summarise each condition, by table name."""
    rows: dict[Condition, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for table_name in comparisons.keys() & {"shares", "dwell_times", "parameters", "states"}:
        for row in list_rows(select_rows(comparisons[table_name], level="condition")):
            rows[Condition.from_row(row)][table_name].append(row)
    return rows


def _build_modes(rows: Mapping[str, list[Row]], values: FileValues, files: Sequence[FileResult]) -> list[Population]:
    """Return the modes that the method and the options allowed, then undetermined."""
    return [
        build_mode_population(row, rows, values, files)
        for row in rows["shares"]
        if row["mode"] == Mode.UNDETERMINED.label or f"p_{row['mode']}" in files[0].positions
    ]


def _build_states(
    rows: list[Row], names: StateNames, colors: Mapping[int, str], values: FileValues, file_count: int
) -> list[Population]:
    """Return the states in the order of their `names`."""
    rows_by_state = {row["state"]: row for row in rows}
    return [
        build_state_population(rows_by_state[state], name, colors[state], values, file_count)
        for state, name in names.items()
        if state in rows_by_state
    ]
