"""A plot as plain data, so that each is declared once and has two renderers.

`chart_figure.py` draws a Chart with Matplotlib. The report's page receives it as JSON and draws it as SVG at the
reader's screen width, so writing a report needs no Matplotlib. Coordinates are in data units, and sizes in
CSS pixels (1/96 inch).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

type Values = Sequence[float] | np.ndarray
type Marker = Literal["circle", "diamond", "cross", "arrow"]


@dataclass(frozen=True)
class Line:
    """A polyline, broken at each NaN. `dashes` alternates dash and gap lengths, in multiples of `width`."""

    x: Values
    y: Values
    color: str
    width: float = 1.5
    dashes: Sequence[float] = ()


@dataclass(frozen=True)
class Points:
    """Markers with a diameter of `size`, outlined in `color` and filled with `fill` (by default, `color`)."""

    x: Values
    y: Values
    color: str
    size: float = 5
    marker: Marker = "circle"
    fill: str | None = None


@dataclass(frozen=True)
class Rectangles:
    """Filled rectangles, given by their four edges."""

    left: Values
    right: Values
    bottom: Values
    top: Values
    color: str
    opacity: float = 1


@dataclass(frozen=True)
class Band:
    """The filled area between the curves `low` and `high`. It does not widen the axes, which may cut it off."""

    x: Values
    low: Values
    high: Values
    color: str
    opacity: float = 0.18


@dataclass(frozen=True)
class Labels:
    """Texts, each centered on a point."""

    x: Values
    y: Values
    texts: Sequence[str]


type Mark = Line | Points | Rectangles | Band | Labels


@dataclass(frozen=True)
class Tick:
    """A tick mark with its own label, which may have several lines."""

    value: float
    label: str


@dataclass(frozen=True)
class Axis:
    """One axis of a panel. A limit that is None follows the data, and so do the `ticks`."""

    label: str = ""
    minimum: float | None = None
    maximum: float | None = None
    is_log: bool = False
    is_inverted: bool = False
    ticks: Sequence[Tick] | None = None


@dataclass(frozen=True)
class Panel:
    """A pair of axes with their marks, drawn in order. A `note` is shown at its center."""

    title: str
    x_axis: Axis
    y_axis: Axis
    marks: Sequence[Mark]
    note: str = ""


@dataclass(frozen=True)
class LegendEntry:
    """One label of the legend, with its symbol."""

    label: str
    color: str
    symbol: Literal["line", "box"] | Marker = "line"
    dashes: Sequence[float] = ()
    fill: str | None = None


@dataclass(frozen=True)
class Chart:
    """A grid of panels with one legend.

    Attributes
    ----------
    name : the stem of its file name.
    title, caption : what it shows, and how to read it.
    panels : as many share a row as fit at `min_panel_width`.
    legend : may be empty.
    panel_height, min_panel_width : in pixels, including the axis labels.
    has_shared_axes : whether axes with the same label, and so the same unit, have the same limits in all panels.
    """

    name: str
    title: str
    caption: str
    panels: Sequence[Panel]
    legend: Sequence[LegendEntry] = field(default_factory=list)
    panel_height: int = 220
    min_panel_width: int = 280
    has_shared_axes: bool = False

    @property
    def is_empty(self) -> bool:
        """Whether no panel has a mark."""
        return not any(panel.marks for panel in self.panels)


def make_category_axis(labels: Sequence[str], label: str = "", is_inverted: bool = True) -> Axis:
    """Return an axis with category i at the coordinate i. `is_inverted` puts the first at the top of a y axis."""
    ticks = [Tick(index, text) for index, text in enumerate(labels)]
    return Axis(label, -0.5, max(len(labels), 1) - 0.5, is_inverted=is_inverted, ticks=ticks)
