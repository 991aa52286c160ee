"""Colors, line styles and Matplotlib settings that all plots share.

The colors are Okabe and Ito's, which readers with a color vision deficiency can distinguish. The papers' figures use
the nearest of them to each paper's own hue, and differ in marker or line style as well.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import matplotlib
lazy from matplotlib.axis import Axis
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from diffmodes.sim.modes import Mode

BLACK = "#000000"
BLUE = "#0072B2"
GREEN = "#009E73"
GREY = "#999999"
MAGENTA = "#CC79A7"
ORANGE = "#E69F00"
RED = "#D55E00"
SKY = "#56B4E9"
YELLOW = "#DDBB00"


def _list_mode_colors(**colors: str) -> tuple[str, ...]:
    """Return a palette that a Mode indexes, from colors by mode label. Modes without one are grey."""
    return tuple(colors.get(mode.label, GREY) for mode in Mode)


COLOURS = _list_mode_colors(normal=BLUE, directed=RED, confined=GREEN, anomalous=YELLOW, immobile=MAGENTA)
DOSSET_COLOURS = _list_mode_colors(normal=BLACK, directed=BLUE, confined=RED)
WAGNER_COLOURS = _list_mode_colors(normal=RED, directed=MAGENTA, confined=YELLOW, anomalous=GREEN)
LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), "-")
MARKERS = ("o", "s", "^", "D", "v", "x")
# Dash and gap lengths by mode label, in line widths, so that curves differ in more than color. Others are solid.
MODE_DASHES = {"directed": (4, 1.6), "confined": (5, 1.5, 1, 1.5), "anomalous": (1, 1.4), "immobile": (2.4, 1.4)}
# States without a mode, and conditions, have their own palettes, so that they are not mistaken for modes.
STATE_COLORS = ("#2B1A57", "#9B72D9", "#35B8C9", "#A6761D", "#F2A65A", "#7F1D1D", "#5C8001", "#555555")
CONDITION_COLORS = (
    *("#55606E", "#B5332E", "#2A9D8F", "#332288", "#999933", "#AA4499"),
    *("#6699CC", "#CC6677", "#117733", "#C9A227", "#661100", "#000000"),
)

RC_PARAMS: Any = {
    "font.size": 12,
    "axes.titlesize": 13,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 11,
    "errorbar.capsize": 2.5,
    "savefig.dpi": 110,
    "svg.hashsalt": "diffmodes",
    "svg.fonttype": "none",  # text stays editable
    "pdf.fonttype": 42,  # TrueType, which journals require
    "text.parse_math": False,  # a $ in a user's file name is a literal $
    "axes.formatter.use_mathtext": False,
}


def get_state_color(state: int) -> str:
    """Return the color of the diffusive state with the number `state`, where it has no mode's color."""
    return STATE_COLORS[state % len(STATE_COLORS)]


def shade_color(color: str, amount: float) -> str:
    """Return a "#RRGGBB" color mixed with white by `amount` from 0 to 1, or with black by `amount` from 0 to -1."""
    channels = np.array(list(bytes.fromhex(color[1:])))
    target = 255 if amount > 0 else 0
    mixed = channels + abs(amount) * (target - channels)
    return "#" + bytes(mixed.round().astype(np.uint8)).hex().upper()


@contextmanager
def apply_style() -> Iterator[None]:
    """Apply `RC_PARAMS` to the figures that are drawn and saved in the block, and restore the user's afterwards."""
    with matplotlib.rc_context(RC_PARAMS):
        yield


def create_panels(
    rows: int = 1, columns: int = 1, width: float = 5.2, height: float = 4.0, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure that pyplot does not manage, and its flat array of Axes of `width` by `height` inches each."""
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    return figure, np.ravel(axes)


def format_log_axes(*axes: Axis) -> None:
    """Label logarithmic axes with plain numbers, at least two on each. Call it after the data are drawn."""
    for axis in axes:
        low, high = sorted(axis.get_view_interval())
        if high <= 6.25 * low:  # a narrower range may hold only one of 1, 2, 5, 10, ...
            axis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
        elif high < 300 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        else:
            axis.set_major_locator(LogLocator())
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def truncate_text(text: str, length: int = 24) -> str:
    """Return `text` with its middle elided to fit `length` characters, and with "?" for each control character."""
    text = "".join(character if character.isprintable() else "?" for character in text)
    if len(text) <= length:
        return text
    head = text[: length // 2]
    tail = text[1 - length // 2 :]
    return f"{head}…{tail}"
