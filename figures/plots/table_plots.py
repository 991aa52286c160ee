"""Two ways to show a small table: as text, and as groups of bars."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from diffmodes.figures.plots.style import BLACK
from diffmodes.figures.series import Series

HATCHES = ("", "//", "..", "xx", "\\\\")  # so that bars differ in more than color
CHARACTER_WIDTH = 0.0105  # as a fraction of the width of all columns
GROUP_WIDTH = 0.8  # as a fraction of the distance between groups


def draw_table(ax: Axes, headings: Sequence[str], rows: Mapping[str, Sequence[str]], title: str) -> None:
    """Draw a table as text, with the row names on the left and a rule under the headings."""
    column_centers = np.arange(len(headings)) + 0.5
    name_width = CHARACTER_WIDTH * max(map(len, rows)) * len(headings)
    for x, heading in zip(column_centers, headings):
        ax.text(x, -0.1, heading, ha="center", va="bottom", weight="bold", size=11)
    for row_index, (name, cells) in enumerate(rows.items()):
        y = row_index + 0.55
        ax.text(-name_width, y, name, va="center", weight="bold")
        for x, cell in zip(column_centers, cells):
            ax.text(x, y, cell, ha="center", va="center")
    ax.axhline(0, color=BLACK, lw=1)
    heading_line_count = max(heading.count("\n") + 1 for heading in headings)
    top = -0.4 - 0.55 * heading_line_count
    ax.set(title=title, xlim=(-name_width, len(headings)), ylim=(len(rows), top))
    ax.set_axis_off()


def draw_grouped_bars(ax: Axes, series: Mapping[str, Series], colors: Sequence[str]) -> np.ndarray:
    """Draw a group of bars for each x value that all `series` share. Return the (series, groups) bar centers."""
    group_labels = next(iter(series.values())).x
    group_centers = np.arange(len(group_labels))
    bar_width = GROUP_WIDTH / len(series)
    bar_offsets = bar_width * (np.arange(len(series)) - (len(series) - 1) / 2)
    bar_centers = group_centers + bar_offsets[:, None]
    for (name, values), x, color, hatch in zip(series.items(), bar_centers, colors, HATCHES):
        ax.bar(x, values.y, bar_width, yerr=values.errors, color=color, hatch=hatch, edgecolor="white", label=name)
    ax.set_xticks(group_centers, group_labels)
    return bar_centers
