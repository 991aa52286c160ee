"""The headline of a result as HTML: the first screen of the page, and what a notebook displays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from diffmodes.report.chart_conditions import MAX_CONDITIONS, list_chart_conditions
from diffmodes.report.labels import get_file_label
from diffmodes.report.markup import Html, join_html, render_element, render_list
from diffmodes.report.number_format import format_count, format_number, join_words
from diffmodes.report.overview import STATE_DEFINITION, Overview
from diffmodes.report.page_tables import render_contrast_table, render_mode_table, render_state_table
from diffmodes.tables.file_record import FileRecord

MAX_LISTED_CONTRASTS = 500
MAX_HEADLINE_CONTRAST_PANELS = 2  # more would push the populations off the first screen
# A notebook shares its page with other outputs, so these rules apply only inside the headline.
NOTEBOOK_STYLE = """
.diffmodes h2 { margin: 12px 0 4px; font-size: 1.1em; }
.diffmodes table :is(th, td) { text-align: left; }
.diffmodes .swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px; }
.diffmodes .parameter { display: block; }
.diffmodes :is(.muted, .note, small) { opacity: 0.7; }
"""


def render_headline(
    records: Sequence[FileRecord], settings: dict[str, Any], overview: Overview, figures: dict[str, Html]
) -> Html:
    """Return the scope, the limits, the findings and the populations. The figures that it shows leave `figures`."""
    scope = render_element("p", _describe_scope(records, overview, settings), id="scope")
    limits = [*overview.limits, *overview.corrections]
    if len(overview.conditions) > MAX_CONDITIONS:
        limits.append(f"The tables and plots show {MAX_CONDITIONS} of {len(overview.conditions)} conditions.")
    overview, abbreviations = _abbreviate_conditions(overview)
    return join_html(
        [
            scope,
            render_list(abbreviations, id="abbreviations"),
            render_list(limits, id="limits"),
            render_list(overview.bound_sentences, id="bound-fraction"),
            _render_contrasts(overview, figures),
            _render_populations(overview, figures),
        ]
    )


def render_notebook_headline(records: Sequence[FileRecord], settings: dict[str, Any], overview: Overview) -> str:
    """Return the headline with its own style, and without figures, which need the page's scripts."""
    style = render_element("style", Html(NOTEBOOK_STYLE))
    headline = render_headline(records, settings, overview, figures={})
    # MathJax would typeset the text between two $ in users' names.
    return str(render_element("div", style, headline, class_="diffmodes tex2jax_ignore mathjax_ignore"))


def _describe_scope(records: Sequence[FileRecord], overview: Overview, settings: dict[str, Any]) -> str:
    """Return the line below the title: what was analysed, in which units, and how."""
    source = get_file_label(records[0]) if len(records) == 1 else format_count(len(records), "file")
    if len(overview.conditions) > 1:
        source += f" in {len(overview.conditions)} conditions"
    track_count = format_count(sum(record.n_tracks for record in records), "track")
    position_count = format_count(sum(record.n_positions for record in records), "position")
    length_units = join_words(sorted({record.length_unit for record in records}), "or")
    time_units = join_words(sorted({record.time_unit for record in records}), "or")
    units = f"Units: {length_units}, {time_units}"
    if time_units == "s" and len({record.dt for record in records}) == 1:
        units += f"; {format_number(records[0].dt)} s per frame"
    method = f"Method: {settings['options']['method']}, version {settings['version']}"
    return f"{source}: {track_count}, {position_count}. {units}. {method}."


def _abbreviate_conditions(overview: Overview) -> tuple[Overview, list[str]]:
    """Return `overview` with the conditions and the labels that the charts use, and a key to the shortened labels."""
    conditions = list_chart_conditions(overview.conditions)
    labels = {each.overview.title: each.label for each in conditions if each.label != each.overview.title}

    def abbreviate(sentence: str) -> str:
        for title, label in labels.items():
            sentence = sentence.replace(f"'{title}'", f"'{label}'")
        return sentence

    titled_conditions = [replace(each.overview, title=each.label) for each in conditions]
    key = [f"{label} = {title}" for title, label in labels.items() if len(conditions) > 1]
    abbreviated = replace(
        overview,
        conditions=titled_conditions,
        contrast_sentences=list(map(abbreviate, overview.contrast_sentences)),
        bound_sentences=list(map(abbreviate, overview.bound_sentences)),
    )
    return abbreviated, key


def _render_populations(overview: Overview, figures: dict[str, Html]) -> Html:
    """Return the table of the states, or else of the modes. For one condition, the chart of shares is beside it."""
    conditions = overview.conditions
    replicates = join_words(sorted({"files" if each.file_count > 1 else "tracks" for each in conditions}), "or")
    note = f"In parentheses: 95 % intervals over {replicates}."
    if overview.has_state_modes:
        note = f"{STATE_DEFINITION} {note}"
    tables = []
    if not overview.has_state_modes:
        tables.append(render_element("div", render_mode_table(conditions), id="modes"))
    if any(condition.states for condition in conditions):
        tables.append(render_element("div", render_state_table(conditions, overview.share_basis), id="states"))
    heading = render_element("h2", "Populations")
    section = render_element("section", heading, *tables, render_element("p", note, class_="note"))
    chart = figures.pop("states" if overview.has_state_modes else "shares", "") if len(conditions) == 1 else ""
    return render_element("div", section, chart, class_="columns")


def _render_contrasts(overview: Overview, figures: dict[str, Html]) -> Html:
    """Return the sentences on differences between conditions. If their chart is small, it joins them from `figures`."""
    if not overview.contrast_sentences:
        return Html()
    summary = render_element("summary", "All comparisons, with their intervals")
    details = render_element("details", summary, render_contrast_table(overview.contrasts))
    clear_count = sum(each.is_clear and each.is_headline for each in overview.contrasts)
    chart = figures.pop("contrasts", "") if clear_count <= MAX_HEADLINE_CONTRAST_PANELS else ""
    return render_element(
        "section",
        render_element("h2", "Differences between conditions"),
        render_element("div", render_list(overview.contrast_sentences), chart, class_="findings"),
        details if 0 < len(overview.contrasts) <= MAX_LISTED_CONTRASTS else "",
        id="contrasts",
    )
