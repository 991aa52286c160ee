"""The distributions of the run length and the speed of the directed segments."""

from collections.abc import Sequence

import numpy as np

from diffmodes.figures.plots.chart import Axis, Chart, LegendEntry, Line, Mark, Panel, Rectangles
from diffmodes.figures.plots.style import BLACK, GREY, SKY
from diffmodes.report.chart_conditions import ChartCondition
from diffmodes.report.labels import append_unit, get_parameter_name
from diffmodes.report.segment_curves import concatenate_columns
from diffmodes.report.state_charts import HISTOGRAM_OPACITY, build_histogram
from diffmodes.tables.conditions import group_by_condition
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.table import take_rows

BIN_COUNT_RANGE = (8, 30)  # between them, twice the square root of the number of segments
MODEL_DASHES = (3, 1.5)


def build_transport_chart(conditions: Sequence[ChartCondition], files: Sequence[FileResult]) -> Chart:
    """Return two histograms for each condition that has directed segments with a speed."""
    groups = group_by_condition(files)
    panels = []
    for condition in conditions:
        tables = [file.segments for file in groups[condition.overview.condition]]
        segments = concatenate_columns(tables, ("mode", "speed", "duration", "at_track_end"))
        runs = take_rows(segments, (segments["mode"] == "directed") & (segments["speed"] > 0))
        if len(runs["speed"]):
            panels.append(_build_panel(condition, "run_length", runs["speed"] * runs["duration"], runs["at_track_end"]))
            panels.append(_build_panel(condition, "speed", runs["speed"], runs["at_track_end"]))
    legend = [LegendEntry("whole run", GREY, "box"), LegendEntry("cut off", SKY, "box")]
    if any(isinstance(mark, Line) for panel in panels for mark in panel.marks):
        legend.append(LegendEntry("model's mean", BLACK, "line", MODEL_DASHES))
    caption = (
        "Each directed segment's own speed, and that speed times its duration. A run that is cut off by an end of "
        "its track or a gap was longer than shown, and very short runs are missed."
    )
    return Chart("transport", "Runs", caption, panels, legend, panel_height=190, has_shared_axes=True)


def _build_panel(condition: ChartCondition, parameter: str, values: np.ndarray, is_cut_off: np.ndarray) -> Panel:
    """Return a stacked histogram of `values`, with a line at each directed state's `parameter`."""
    bin_count = int(np.clip(2 * np.sqrt(len(values)), *BIN_COUNT_RANGE))
    counts, edges = np.histogram(values, bin_count, range=(0, values.max()))
    whole_counts, _ = np.histogram(values[~is_cut_off], edges)
    marks: list[Mark] = [
        build_histogram(edges[:-1], edges[1:], whole_counts),
        Rectangles(edges[:-1], edges[1:], whole_counts, counts, SKY, HISTOGRAM_OPACITY),
    ]
    for state in condition.overview.states:
        if mean := state.parameters.get(parameter):
            marks.append(Line([mean.value, mean.value], [0, counts.max()], BLACK, dashes=MODEL_DASHES))
    label = append_unit(get_parameter_name(parameter), condition.format_unit(parameter))
    return Panel(condition.panel_title, Axis(label, minimum=0), Axis("segments", minimum=0), marks)
