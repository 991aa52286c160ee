"""Charts of the overview's estimates, each with its interval and one dot per file."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from diffmodes.figures.plots.chart import (
    Axis,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Rectangles,
    make_category_axis,
)
from diffmodes.figures.plots.names import wrap_name
from diffmodes.figures.plots.style import BLACK
from diffmodes.report.chart_conditions import ChartCondition
from diffmodes.report.contrast_text import Contrast
from diffmodes.report.estimates import Estimate
from diffmodes.report.labels import append_unit, get_parameter_name
from diffmodes.report.number_format import format_p_value
from diffmodes.report.populations import Population

GROUP_HEIGHT = 0.8  # the bars of one category, as a fraction of the distance between categories
BAR_OPACITY = 0.75
MAX_INTERVAL_FACTOR = 4  # an axis ends at this multiple of its largest estimate
AXIS_HEIGHT = 48  # pixels for the tick labels and the axis label
MAX_CONTRAST_PANELS = 24
MAX_UNCLEAR_CONTRAST_PANELS = 2
LABEL_LINE_LENGTH = 18  # characters
FILE_LEGEND = LegendEntry("file", BLACK, "circle", fill="white")
LOWER_BOUND_LEGEND = LegendEntry("lower bound", BLACK, "arrow")


type Bars = list[tuple[Population, Estimate]]  # one condition's states or modes, each with the estimate to draw


def build_share_chart(conditions: Sequence[ChartCondition]) -> Chart:
    """Return each mode's share of all positions, with `undetermined` as a category of its own."""
    bars = [[(mode, mode.share) for mode in condition.overview.modes] for condition in conditions]
    panels = [_build_bar_panel(conditions, bars, "% of all positions", scale=100)]
    caption = "Of all positions, with 95 % intervals."
    return _assemble_bar_chart("shares", "Labels of the positions", caption, panels, conditions)


def build_state_chart(conditions: Sequence[ChartCondition], share_basis: str) -> Chart:
    """Return each state's share, as in the table of populations."""
    bars = [[(state, state.share) for state in condition.overview.states] for condition in conditions]
    panels = [_build_bar_panel(conditions, bars, f"% of {share_basis}", scale=100)]
    return _assemble_bar_chart("states", "Shares of the states", "Lines are 95 % intervals.", panels, conditions)


def build_dwell_chart(conditions: Sequence[ChartCondition]) -> Chart:
    """Return each mode's mean dwell time or its lower bound, in one panel for each time unit."""
    panels = []
    for unit in dict.fromkeys(condition.time_unit for condition in conditions):
        members = [condition for condition in conditions if condition.time_unit == unit]
        bars = [[(mode, mode.lifetime) for mode in each.overview.modes if mode.lifetime.text] for each in members]
        panels.append(_build_bar_panel(members, bars, f"mean dwell time ({unit})"))
    caption = (
        "All the time in a mode over its number of exits, with 95 % intervals. "
        "A mode with too few exits has only a lower bound."
    )
    return _assemble_bar_chart("dwell_times", "Dwell times", caption, panels, conditions)


def _build_bar_panel(
    conditions: Sequence[ChartCondition], bars: Sequence[Bars], axis_label: str, scale: float = 1
) -> Panel:
    """Return horizontal bars: a group for each category, and in it a bar for each condition."""
    labels = list(dict.fromkeys(population.name for each in bars for population, _ in each))
    height = GROUP_HEIGHT / len(conditions)
    marks: list[Mark] = []
    for index, condition in enumerate(conditions):
        offset = height * (index - (len(conditions) - 1) / 2)
        for population, estimate in bars[index]:
            y = labels.index(population.name) + offset
            color = condition.color if condition.is_compared else population.color
            marks += _build_bar_marks(estimate, y, height, color, scale)
    return build_estimate_panel("", axis_label, make_category_axis(labels), marks)


def build_estimate_panel(title: str, axis_label: str, y_axis: Axis, marks: list[Mark]) -> Panel:
    """Return a panel of horizontal estimates from 0. An interval that would dwarf them runs off its right edge."""
    values = [np.max(mark.right) for mark in marks if isinstance(mark, Rectangles)]
    values += [np.max(mark.x) for mark in marks if isinstance(mark, Points)]
    limit = MAX_INTERVAL_FACTOR * max(values, default=0)
    is_cut = limit > 0 and any(isinstance(mark, Line) and mark.x[-1] > limit for mark in marks)
    if is_cut:
        marks = [replace(mark, x=np.minimum(mark.x, limit)) if isinstance(mark, Line) else mark for mark in marks]
    x_axis = Axis(axis_label, minimum=0, maximum=limit if is_cut else None)
    return Panel(title, x_axis, y_axis, marks, "" if marks else "no estimates")


def _build_bar_marks(estimate: Estimate, y: float, height: float, color: str, scale: float) -> list[Mark]:
    """Return one bar with its interval and its files' dots, or an arrow for a lower bound."""
    value, low, high = scale * np.array([estimate.value, estimate.low, estimate.high])
    if math.isnan(value):
        return [] if math.isnan(low) else [Points([low], [y], color, size=8, marker="arrow")]
    half_height = 0.45 * height
    marks: list[Mark] = [
        Rectangles([0], [value], [y - half_height], [y + half_height], color, BAR_OPACITY),
        Line([low, high], [y, y], BLACK, width=1.2),
    ]
    file_values = scale * np.array(estimate.file_values)
    if len(file_values) > 1 and file_values.any():
        marks.append(Points(file_values, y + _spread_evenly(len(file_values), half_height), BLACK, 4, fill="white"))
    return marks


def _spread_evenly(count: int, width: float) -> np.ndarray:
    """Return `count` offsets within a span of `width` around 0, so that equal values do not hide each other."""
    return width * ((np.arange(count) + 0.5) / count - 0.5)


def _assemble_bar_chart(
    name: str, title: str, caption: str, panels: list[Panel], conditions: Sequence[ChartCondition]
) -> Chart:
    """Return the chart of `panels`, with a height that suits their bars and a legend of what they contain."""
    legend = [LegendEntry(each.label, each.color, "box") for each in conditions if each.is_compared]
    markers = {mark.marker for panel in panels for mark in panel.marks if isinstance(mark, Points)}
    legend += [entry for entry in (FILE_LEGEND, LOWER_BOUND_LEGEND) if entry.symbol in markers]
    category_count = max(3, *(len(panel.y_axis.ticks or ()) for panel in panels))
    category_height = max(25, 16 * len(conditions))
    return Chart(name, title, caption, panels, legend, panel_height=AXIS_HEIGHT + category_count * category_height)


def build_contrast_chart(conditions: Sequence[ChartCondition], contrasts: Sequence[Contrast]) -> Chart:
    """Return each file's value of the quantities that clearly differ, or else of those nearest to differing."""
    plottable = [
        each for each in contrasts if each.is_headline and each.file_values and not math.isnan(each.estimate.value)
    ]
    by_evidence = sorted(plottable, key=lambda each: np.nan_to_num(each.p_value, nan=1))
    clear = [each for each in by_evidence if each.is_clear][:MAX_CONTRAST_PANELS]
    selected = clear or by_evidence[:MAX_UNCLEAR_CONTRAST_PANELS]
    styles = {condition.overview.condition.name: condition for condition in conditions}
    panels = [
        _build_contrast_panel(each, styles[each.reference], styles[each.condition])
        for each in selected
        if {each.reference, each.condition} <= styles.keys()
    ]
    caption = "Each dot is one file, and the bar is their mean (geometric for a ratio). The p-values are adjusted."
    clear_count = sum(each.is_clear and each.is_headline for each in contrasts)
    if not clear_count:
        caption += " No difference is clear; contrasts.csv has every comparison."
    elif clear_count > len(clear):
        caption += f" These are {len(clear)} of the {clear_count} clear differences."
    line_count = max((tick.label.count("\n") + 1 for panel in panels for tick in panel.y_axis.ticks or ()), default=1)
    height = AXIS_HEIGHT + 2 * max(30, 15 * line_count)
    width = 250 if line_count == 1 else 300
    return Chart("contrasts", "Differences by file", caption, panels, panel_height=height, min_panel_width=width)


def _build_contrast_panel(contrast: Contrast, reference: ChartCondition, condition: ChartCondition) -> Panel:
    """Return the files' values of one quantity in the reference and in one condition."""
    scale = 100 if contrast.unit == "%" else 1
    rows = [(reference, contrast.reference_file_values), (condition, contrast.file_values)]
    marks: list[Mark] = []
    for y, (style, file_values) in enumerate(rows):
        values = scale * np.array(file_values)
        values = values[values > 0] if contrast.is_ratio else values[~np.isnan(values)]
        mean = np.exp(np.log(values).mean()) if contrast.is_ratio else values.mean()
        marks.append(Line([mean, mean], [y - 0.38, y + 0.38], BLACK))
        marks.append(Points(values, y + _spread_evenly(len(values), 0.6), style.color, size=6))
    p_value_text = format_p_value(contrast.p_value).replace(" ", "\N{NO-BREAK SPACE}")
    title = ", ".join(filter(None, [contrast.label, p_value_text]))
    x_axis = Axis(append_unit(get_parameter_name(contrast.quantity), contrast.unit), is_log=contrast.is_ratio)
    y_axis = make_category_axis([wrap_name(style.label, LABEL_LINE_LENGTH) for style, _ in rows])
    return Panel(title, x_axis, y_axis, marks)
