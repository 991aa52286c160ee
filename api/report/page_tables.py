"""The page's tables of results. Their numbers and notes are the overview's, as in the terminal."""

from collections import defaultdict
from collections.abc import Sequence

from diffmodes.report.contrast_text import Contrast
from diffmodes.report.estimates import Estimate
from diffmodes.report.labels import get_column_label, get_parameter_name
from diffmodes.report.markup import Html, join_html, render_element, render_table
from diffmodes.report.number_format import format_p_value
from diffmodes.report.overview import ConditionOverview
from diffmodes.report.populations import Population, insert_mode_totals
from diffmodes.report.summary import MODE_HEADINGS


def _render_estimate(estimate: Estimate, note: str = "", prefix: str = "") -> Html:
    """Return an estimate with its interval in a lighter color, followed by its note."""
    value, parenthesis, remainder = estimate.text.partition("(")
    interval, closing_parenthesis, unit = remainder.partition(")")
    interval_element = render_element("span", parenthesis + interval + closing_parenthesis, class_="muted")
    text = render_element("span", prefix, value, interval_element, unit, class_="estimate")
    parts: list[str] = [text] if prefix or value else []
    if note := note or estimate.note:
        parts += [" ", render_element("small", note), " "]
    return join_html(parts)


def render_state_table(conditions: Sequence[ConditionOverview], share_basis: str) -> Html:
    """Return each state's share, parameters and lifetime in each condition."""
    headings = ("state", f"share of {share_basis}", "parameters", "lifetime")
    return _render_population_table(headings, {each.title: insert_mode_totals(each.states) for each in conditions})


def render_mode_table(conditions: Sequence[ConditionOverview]) -> Html:
    """Return each mode's share, median parameters and dwell time in each condition."""
    return _render_population_table(MODE_HEADINGS, {each.title: each.modes for each in conditions})


def _render_population_table(headings: Sequence[str], populations_by_title: dict[str, list[Population]]) -> Html:
    """Return a table in which the conditions of one population are adjacent, without the columns that are empty."""
    entries_by_name = defaultdict(list)
    for title, populations in populations_by_title.items():
        for population in populations:
            entries_by_name[population.name, population.state].append((title, population))
    rows = [[headings[0], "condition", *headings[1:]]]
    for entries in entries_by_name.values():
        for index, (title, population) in enumerate(entries):
            name = _render_name(population, is_repeated=index > 0)
            rows.append([name, title if len(populations_by_title) > 1 else "", *_render_cells(population)])
    columns = [column for column in zip(*rows) if any(column[1:])]
    header, *body = zip(*columns)
    return render_table(header, body)


def _render_name(population: Population, is_repeated: bool) -> Html:
    """Return the name after its color. A state also shows its number, which the tracks' table and the files use."""
    swatch = render_element("span", class_="swatch", style=f"background:{population.color}")
    number = render_element("small", f" state {population.state}") if population.mode and population.phrase else ""
    return render_element("span", swatch, population.name, number, class_="repeated" if is_repeated else None)


def _render_cells(population: Population) -> list[str]:
    """Return the share, the parameters and the lifetime."""
    parameters = [
        _render_estimate(estimate, prefix=f"{get_parameter_name(get_column_label(name))} ")
        for name, estimate in population.parameters.items()
    ]
    return [
        _render_estimate(population.share, population.note),
        join_html(render_element("span", each, class_="parameter") for each in parameters),
        _render_estimate(population.lifetime),
    ]


def render_contrast_table(contrasts: Sequence[Contrast]) -> Html:
    """Return every contrast, with the clear ones in bold."""
    rows = [
        [
            render_element("b", each.label) if each.is_clear else each.label,
            f"{each.condition} {'/' if each.is_ratio else '−'} {each.reference}",
            _render_estimate(each.estimate),
            format_p_value(each.p_value) or "–",
        ]
        for each in contrasts
    ]
    return render_table(["quantity", "ratio or difference", "estimate", "adjusted p-value"], rows)
