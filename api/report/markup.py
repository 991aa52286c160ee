"""HTML building blocks. A plain str is always escaped, so users' text stays text."""

import re
from collections.abc import Iterable
from html import escape

from diffmodes.report.summary import escape_control_characters


class Html(str):
    """Markup that is inserted as it is."""


def join_html(parts: Iterable[str]) -> Html:
    """Concatenate `parts`, escaping each that is not Html."""
    return Html("".join(part if isinstance(part, Html) else escape(escape_control_characters(part)) for part in parts))


def render_element(tag: str, *children: str, **attributes: str | int | None) -> Html:
    """Return an element. An attribute of None is omitted; `class_` is "class", and `aria_label` is "aria-label"."""
    opening_tag = tag
    for name, value in attributes.items():
        if value is not None:
            opening_tag += f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
    return Html(f"<{opening_tag}>{join_html(children)}</{tag}>")


def render_message(text: str) -> Html:
    """Return `text`, with each parameter name in `backticks` as a code element."""
    parts = re.split(r"`([^`]+)`", text)
    return join_html(render_element("code", part) if index % 2 else part for index, part in enumerate(parts))


def render_list(items: Iterable[str], **attributes: str) -> Html:
    """Return an unordered list of plain-text messages, or nothing if there are none."""
    elements = [render_element("li", render_message(item)) for item in items]
    return render_element("ul", *elements, **attributes) if elements else Html()


def render_table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    """Return a table whose first column names its rows, in a container that scrolls sideways on a narrow screen."""
    header = render_element("tr", *(render_element("th", heading, scope="col") for heading in headings))
    body_rows = []
    for name, *cells in rows:
        data_cells = [render_element("td", cell) for cell in cells]
        body_rows.append(render_element("tr", render_element("th", name, scope="row"), *data_cells))
    table = render_element("table", render_element("thead", header), render_element("tbody", *body_rows))
    return render_element("div", table, class_="scroller")
