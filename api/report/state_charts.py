"""Charts that check the diffusive states against the data."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from diffmodes.figures.plots.chart import Axis, Chart, LegendEntry, Line, Mark, Panel, Points, Rectangles, Tick
from diffmodes.figures.plots.style import BLACK, GREY
from diffmodes.report.chart_conditions import ChartCondition
from diffmodes.report.labels import append_unit
from diffmodes.report.number_format import format_number
from diffmodes.tables.table import Table, count_rows, select_rows, take_rows

MAX_JUMP_PANELS = 12
HISTOGRAM_OPACITY = 0.6
MIN_BIN_SHARE = 5e-4  # lower bars are invisible, and would only widen the axis
MAX_DECADE_TICKS = 6
OBSERVED_LEGEND = LegendEntry("observed", GREY, "box")
MODEL_LEGEND = LegendEntry("model", BLACK)


def build_diffusivity_chart(conditions: Sequence[ChartCondition], distribution: Table) -> Chart:
    """Return the segments' own apparent D under the model's prediction of it, in one panel for each condition."""
    is_visible = np.fmax(distribution["observed_share"], distribution["share"]) > MIN_BIN_SHARE
    visible_bins = take_rows(distribution, is_visible & (distribution["D_start"] > 0))
    has_observations = not np.isnan(distribution["observed_share"]).all()
    panels = [_build_diffusivity_panel(each, distribution, visible_bins, has_observations) for each in conditions]
    legend = [OBSERVED_LEGEND, MODEL_LEGEND]
    caption = (
        "Each segment's mean squared jump divided by 4 Δt, weighted by its length. Noise, blur and transport "
        "are left in, so a peak need not lie at its state's D."
    )
    if not has_observations:
        legend = [MODEL_LEGEND]
        caption = "Drawn from the fitted states, without those with D = 0. It shows no data, and cannot confirm them."
    return Chart("D_distribution", "Distribution of D", caption, panels, legend, panel_height=200, has_shared_axes=True)


def _build_diffusivity_panel(
    condition: ChartCondition, distribution: Table, visible_bins: Table, has_observations: bool
) -> Panel:
    """Return one condition's histogram, on an axis that spans the visible bins of all conditions in its units."""
    if count_rows(condition.select_rows(visible_bins)) == 0:
        return Panel(condition.panel_title, Axis(), Axis(), [], "no steps")
    key = condition.overview.condition
    ticks = _list_decade_ticks(select_rows(visible_bins, length_unit=key.length_unit, time_unit=key.time_unit))
    rows = condition.select_rows(distribution)
    centers = np.sqrt(rows["D_start"] * rows["D_end"])
    is_inside = (ticks[0].value < centers) & (centers < ticks[-1].value)
    rows = take_rows(rows, is_inside)
    marks: list[Mark] = [Line(centers[is_inside], 100 * rows["share"], BLACK)]
    if has_observations:
        marks.insert(0, build_histogram(rows["D_start"], rows["D_end"], 100 * rows["observed_share"]))
    label = append_unit("apparent D" if has_observations else "fitted D", condition.format_unit("D"))
    x_axis = Axis(label, minimum=ticks[0].value, maximum=ticks[-1].value * 1.1, is_log=True, ticks=ticks)
    return Panel(condition.panel_title, x_axis, Axis("% of steps", minimum=0), marks)


def build_histogram(starts: np.ndarray, ends: np.ndarray, heights: np.ndarray) -> Rectangles:
    """Return bars in the grey that marks observed data."""
    return Rectangles(starts, ends, np.zeros(len(starts)), heights, GREY, HISTOGRAM_OPACITY)


def _list_decade_ticks(rows: Table) -> list[Tick]:
    """Return at most MAX_DECADE_TICKS powers of ten that enclose the bins."""
    first = math.floor(math.log10(rows["D_start"].min()))
    last = math.ceil(math.log10(rows["D_end"].max()))
    stride = math.ceil((last - first) / (MAX_DECADE_TICKS - 1))
    return [Tick(10.0**exponent, format_number(10.0**exponent)) for exponent in range(first, last + stride, stride)]


def build_jump_length_chart(conditions: Sequence[ChartCondition], jump_lengths: Table) -> Chart:
    """Return the jump lengths with the fitted model, in one panel for each condition and frame interval."""
    max_lag_count = max(1, MAX_JUMP_PANELS // len(conditions))
    panels = []
    for condition in conditions:
        rows = condition.select_rows(jump_lengths)
        for lag_time in np.unique(rows["lag_time"])[:max_lag_count]:
            panels.append(_build_jump_length_panel(condition, select_rows(rows, lag_time=lag_time), lag_time))
    if not panels:
        panels.append(Panel("", Axis(), Axis(), [], "no steps"))
    legend = [OBSERVED_LEGEND, MODEL_LEGEND]
    caption = "Where the curve misses the histogram, the states do not describe the data."
    if any(condition.overview.has_state_modes for condition in conditions):
        caption += " Whole-pixel coordinates are spread over their pixel."
    return Chart("jump_lengths", "Jump lengths", caption, panels, legend, panel_height=200, has_shared_axes=True)


def _build_jump_length_panel(condition: ChartCondition, rows: Table, lag_time: float) -> Panel:
    """Return the histogram and the fitted density at one lag."""
    starts = rows["length_start"]
    ends = rows["length_end"]
    marks: list[Mark] = [
        build_histogram(starts, ends, rows["density"]),
        Line((starts + ends) / 2, rows["fitted_density"], BLACK),
    ]
    label = f"jump length in {format_number(lag_time)} {condition.time_unit}"
    x_axis = Axis(append_unit(label, condition.format_unit("length_start")), minimum=0)
    y_axis = Axis(append_unit("density", condition.format_unit("density")), minimum=0)
    return Panel(condition.panel_title, x_axis, y_axis, marks)


def build_state_msd_chart(conditions: Sequence[ChartCondition], state_msd: Table) -> Chart:
    """Return the observed and the predicted MSD, in one panel for each state and set of units."""
    marks_by_panel: dict[tuple[str, str, str], list[Mark]] = defaultdict(list)
    for condition in conditions:
        condition_rows = condition.select_rows(state_msd)
        for state in condition.overview.states:
            rows = select_rows(condition_rows, state=state.state)
            if count_rows(rows) == 0:
                continue
            rows = take_rows(rows, np.argsort(rows["lag_time"]))
            color = condition.color if condition.is_compared else BLACK
            marks_by_panel[state.name, condition.time_unit, condition.format_unit("msd")] += [
                Line(rows["lag_time"], rows["fitted_msd"], color),
                Points(rows["lag_time"], rows["msd"], color, fill="white"),
            ]
    panels = [
        Panel(name, Axis(f"lag ({time_unit})", minimum=0), Axis(append_unit("MSD", msd_unit), minimum=0), marks)
        for (name, time_unit, msd_unit), marks in marks_by_panel.items()
    ]
    panels = panels or [Panel("", Axis(), Axis(), [], "no displacements")]
    legend = [LegendEntry("observed", BLACK, "circle", fill="white"), MODEL_LEGEND]
    legend += [LegendEntry(each.label, each.color, "box") for each in conditions if each.is_compared]
    caption = "Over pairs of positions within one visit to the state, with noise left in. Long lags have few pairs."
    return Chart("state_msd", "MSD of each state", caption, panels, legend, panel_height=180, min_panel_width=230)
