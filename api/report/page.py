"""report.html: one file that needs no network, assembled from the template, the style sheet and the scripts."""

import json
import math
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from diffmodes.figures.plots.chart import Chart
from diffmodes.figures.plots.track_plots import BackgroundImage
from diffmodes.report.browser_data import build_browser_data
from diffmodes.report.chart_conditions import list_chart_conditions
from diffmodes.report.corrections import describe_corrections
from diffmodes.report.headline import render_headline
from diffmodes.report.labels import get_file_label
from diffmodes.report.markup import Html, join_html, render_element, render_list
from diffmodes.report.methods_text import CITATIONS, build_methods_paragraph
from diffmodes.report.overview import Overview
from diffmodes.report.page_tables import render_mode_table
from diffmodes.report.summary import describe_input
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.schema import get_column

# Each script may use the declarations of those before it.
SCRIPT_NAMES = (
    *("dom", "formatting", "decoding", "dataset"),
    *("axes", "marks", "chart", "track_charts", "time_chart", "track_details", "track_map", "hit_test", "map_controls"),
    *("paged_table", "table_columns", "table_filters", "track_browser", "main"),
)
MAX_LISTED_INPUTS = 200
MAX_EXPANDED_INPUTS = 3
MAX_LINE_LENGTH = 600  # characters in one line about an input
HALF_PAGE_WIDTH = 580  # pixels
CHART_DIGITS = 6
SEGMENT_CHART_NAMES = ("shares", "parameters", "msd", "survival", "dwell_times", "transitions")
SEGMENT_DETAILS_NOTE = (
    "These figures count labelled positions and summarise single segments. They change with track length and noise, "
    "so quote the populations at the top of the page instead."
)


def render_page(
    files: Sequence[FileResult],
    settings: dict[str, Any],
    overview: Overview,
    charts: Sequence[Chart],
    image: BackgroundImage | None,
) -> str:
    """Return the text of report.html, without the `charts` that are empty."""
    records = [file.record for file in files]
    charts = [chart for chart in charts if not chart.is_empty]
    figures = {chart.name: _render_figure(chart) for chart in charts}
    browser_data = build_browser_data(files, image, overview)
    headline = render_headline(records, settings, overview, figures)  # the figures that it leaves follow it
    segment_details = _render_segment_details(overview, figures) if overview.has_state_modes else ""
    fields = {
        "headline": headline,
        "figures": join_html(figures.values()),
        "segment_details": segment_details,
        "coverage": browser_data.coverage,
        "kind_description": get_column("tracks", "kind").description.replace("`", ""),
        "D_1_4_description": get_column("tracks", "D_1_4").description,
        "inputs": _render_inputs(records, settings),
        "methods": build_methods_paragraph(records, settings, overview),
        "citations": render_list(CITATIONS),
        "style": Html(_read_resource("report.css")),
        "script": Html("\n".join(_read_resource(f"scripts/{name}.js") for name in SCRIPT_NAMES)),
        "chart_data": _embed_json(json.dumps(_convert_to_json_types(charts), separators=(",", ":"))),
        "track_data": _embed_json(browser_data.json_text),
    }
    escaped_fields = {name: join_html([value]) for name, value in fields.items()}
    return Template(_read_resource("report.html")).substitute(escaped_fields)


def _read_resource(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


def _embed_json(text: str) -> Html:
    """Escape every "<" in JSON text, so that no id or name can close its script element."""
    return Html(text.replace("<", "\\u003c"))


def _convert_to_json_types(value: Any) -> Any:
    """Return a chart or a part of one as JSON types. A dataclass names its type; a float is rounded, or None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return float(f"{value:.{CHART_DIGITS}g}") if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_convert_to_json_types(item) for item in value]
    if is_dataclass(value):
        attributes = {name: _convert_to_json_types(item) for name, item in vars(value).items()}
        return attributes | {"type": type(value).__name__.lower()}
    return value


def _render_figure(chart: Chart) -> Html:
    """Return the element in which the page's script draws `chart`."""
    save_button = render_element(
        "button", "Save SVG", type="button", class_="save", aria_label=f"Save SVG: {chart.title}"
    )
    is_wide = len(chart.panels) * chart.min_panel_width > HALF_PAGE_WIDTH
    return render_element(
        "figure",
        render_element("header", render_element("h3", chart.title), save_button),
        render_element("div", class_="chart"),
        render_element("figcaption", chart.caption),
        id=f"chart-{chart.name}",
        class_="wide" if is_wide else None,
    )


def _render_segment_details(overview: Overview, figures: dict[str, Html]) -> Html:
    """Return the section on the segments, for a result that leads with its states. Its figures leave `figures`."""
    conditions = [replace(each.overview, title=each.label) for each in list_chart_conditions(overview.conditions)]
    return render_element(
        "section",
        render_element("h2", "Details of the segments"),
        render_element("p", SEGMENT_DETAILS_NOTE, class_="note"),
        render_mode_table(conditions),
        render_element("div", *(figures.pop(name, "") for name in SEGMENT_CHART_NAMES), class_="figures"),
        id="estimates",
    )


def _render_inputs(records: Sequence[FileRecord], settings: dict[str, Any]) -> Html:
    """Return what was read from each file, and which inputs were not analysed."""
    parts = []
    for record in records[:MAX_LISTED_INPUTS]:
        facts = [*describe_input(record, settings["options"]), *describe_corrections([record], settings["options"])]
        lines = [fact[:MAX_LINE_LENGTH] for fact in facts]
        parts += [render_element("h3", get_file_label(record)), render_list(lines)]
    if len(records) > MAX_LISTED_INPUTS:
        parts.append(render_element("p", f"settings.json describes the other {len(records) - MAX_LISTED_INPUTS:,}."))
    if len(records) > MAX_EXPANDED_INPUTS:
        summary = render_element("summary", f"Details of the {len(records):,} files")
        parts = [render_element("details", summary, *parts)]
    if skipped_inputs := settings["skipped_inputs"][:MAX_LISTED_INPUTS]:
        reasons = [each["why"][:MAX_LINE_LENGTH] for each in skipped_inputs]
        parts += [render_element("h3", "Not analysed"), render_list(reasons)]
    return join_html(parts)
