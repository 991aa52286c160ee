"""Draw a `Chart` with Matplotlib."""

import math
import textwrap

import numpy as np
lazy import matplotlib.axis
lazy from matplotlib.artist import Artist
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.patches import Patch, Polygon

from diffmodes.figures.plots.chart import Axis, Band, Chart, Labels, LegendEntry, Line, Mark, Panel, Points, Rectangles
from diffmodes.figures.plots.style import format_log_axes

INCHES_PER_PIXEL = 1 / 72  # one pixel becomes one point, so the page's 12 px font is the figures' 12 pt
CHARACTER_WIDTH = 7.5  # pixels, on average
MAX_FIGURE_WIDTH = 1200  # pixels
MIN_FIGURE_WIDTH = 480
MARKERS = {"circle": "o", "diamond": "D", "cross": "x", "arrow": ">"}


def draw_chart(chart: Chart, figure: Figure) -> None:
    """Draw `chart` in the empty `figure`, and resize the figure to fit."""
    max_column_count = MAX_FIGURE_WIDTH // chart.min_panel_width
    row_count = math.ceil(len(chart.panels) / max_column_count)
    column_count = math.ceil(len(chart.panels) / row_count)
    panel_width = max(1.15 * chart.min_panel_width, MIN_FIGURE_WIDTH / column_count)
    figure_width = column_count * panel_width

    titles = [textwrap.fill(panel.title, int(panel_width / CHARACTER_WIDTH) - 10) for panel in chart.panels]
    title_height = 16 * max(len(title.splitlines()) for title in titles)
    panel_height = chart.panel_height + title_height + 10
    axes = figure.subplots(row_count, column_count, squeeze=False).ravel()
    for ax, panel, title in zip(axes, chart.panels, titles):
        _draw_panel(ax, panel)
        ax.set_title(title, size=12)
    if chart.has_shared_axes:
        _share_limits([ax for ax, panel in zip(axes, chart.panels) if panel.marks])
    for ax, panel in zip(axes, chart.panels):
        _format_axis(ax.xaxis, panel.x_axis)
        _format_axis(ax.yaxis, panel.y_axis)
    for ax in axes[len(chart.panels) :]:
        ax.set_axis_off()
    figure.suptitle(chart.title, x=0.01, ha="left", size=13, weight="bold")
    legend_height = _draw_legend(figure, chart, figure_width)
    figure_height = row_count * panel_height + legend_height + 30
    figure.set_size_inches(figure_width * INCHES_PER_PIXEL, figure_height * INCHES_PER_PIXEL)


def _draw_legend(figure: Figure, chart: Chart, figure_width: float) -> float:
    """Add the legend below the panels, and return its approximate height in pixels."""
    if not chart.legend:
        return 0
    labels = [entry.label for entry in chart.legend]
    entry_width = 45 + CHARACTER_WIDTH * max(map(len, labels))
    column_count = max(1, int(figure_width // entry_width))
    handles = [_make_legend_handle(entry) for entry in chart.legend]
    figure.legend(handles, labels, loc="outside lower center", ncols=column_count, columnspacing=1.2)
    return 10 + 17 * math.ceil(len(labels) / column_count)


def _make_legend_handle(entry: LegendEntry) -> Artist:
    if entry.symbol == "box":
        return Patch(color=entry.color)
    if entry.symbol == "line":
        return Line2D([], [], color=entry.color, lw=2, dashes=entry.dashes)
    return Line2D([], [], ls="", marker=MARKERS[entry.symbol], color=entry.color, mfc=entry.fill)


def _draw_panel(ax: Axes, panel: Panel) -> None:
    ax.use_sticky_edges = False
    if panel.x_axis.is_log and panel.marks:
        ax.set_xscale("log", nonpositive="mask")
    if panel.y_axis.is_log and panel.marks:
        ax.set_yscale("log", nonpositive="mask")
    for order, mark in enumerate(panel.marks):
        _draw_mark(ax, mark, zorder=3 + order)
    ax.text(0.5, 0.5, panel.note, transform=ax.transAxes, ha="center", color="0.35")
    ax.set_xlim(panel.x_axis.minimum, panel.x_axis.maximum)
    ax.set_ylim(panel.y_axis.minimum, panel.y_axis.maximum)
    ax.set(xlabel=panel.x_axis.label, ylabel=panel.y_axis.label)


def _share_limits(axes: list[Axes]) -> None:
    """Widen each axis to the limits of all those with the same label."""
    for ax in axes:
        x_limits = [other.get_xlim() for other in axes if other.get_xlabel() == ax.get_xlabel()]
        y_limits = [other.get_ylim() for other in axes if other.get_ylabel() == ax.get_ylabel()]
        ax.set_xlim(np.min(x_limits), np.max(x_limits))
        ax.set_ylim(np.min(y_limits), np.max(y_limits))


def _format_axis(target: matplotlib.axis.Axis, axis: Axis) -> None:
    if axis.ticks is not None:
        target.set_ticks([tick.value for tick in axis.ticks], [tick.label for tick in axis.ticks])
        target.minorticks_off()
    elif target.get_scale() == "log":
        format_log_axes(target)
    target.set_inverted(axis.is_inverted)


def _draw_mark(ax: Axes, mark: Mark, zorder: int) -> None:
    match mark:
        case Line(x, y, color, width, dashes):
            ax.plot(x, y, color=color, lw=width, dashes=dashes, solid_capstyle="butt", zorder=zorder)
        case Points(x, y, color, size, marker, fill):
            ax.plot(x, y, MARKERS[marker], color=color, mfc=fill, ms=size, clip_on=False, zorder=zorder)
        case Rectangles(left, right, bottom, top, color, opacity):
            widths = np.subtract(right, left)
            heights = np.subtract(top, bottom)
            ax.bar(left, heights, widths, bottom, align="edge", color=color, alpha=opacity, lw=0, zorder=zorder)
        case Band(x, low, high, color, opacity):
            outline = np.concatenate([np.column_stack([x, low]), np.column_stack([x, high])[::-1]])
            outline = outline[np.isfinite(outline).all(axis=1)]
            ax.add_artist(Polygon(outline, color=color, alpha=opacity, lw=0, zorder=zorder))
        case Labels(x, y, texts):
            for x_value, y_value, text in zip(x, y, texts):
                ax.text(x_value, y_value, text, ha="center", va="center", zorder=zorder)
