"""Marks that look the same on every figure: the paper's values, the source of the tracks, changed parameters."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import BLACK, truncate_text

CHARACTERS_PER_INCH = 9  # of a bold 12-point title, with a margin


def mark_paper_values(ax: Axes, x: ArrayLike, y: ArrayLike, label: str | None = "paper") -> None:
    """Draw a star at each (x, y) that the paper states."""
    ax.plot(x, y, "*", ms=14, mfc="white", mec=BLACK, mew=1.2, label=label, zorder=5, clip_on=False)


def mark_track_source(figure: Figure, context: Context) -> None:
    """Say above `figure` whether it shows the user's tracks or a simulated stand-in."""
    if context.tracks is None:
        _prepend_title(figure, "SIMULATED STAND-IN at the paper's stated parameters, not the paper's recording")
    else:
        _prepend_title(figure, f"Tracks from {truncate_text(context.tracks.source.file, 60)}")


def mark_changes(figure: Figure, changes: Sequence[str]) -> None:
    """List above `figure` the parameters that were changed, as `describe_changes` words them."""
    _prepend_title(figure, "VARIED: " + "; ".join(changes))


def mark_size(figure: Figure, context: Context) -> None:
    """Say above `figure` if the run has smaller samples than the papers'."""
    if context.size != "full":
        _prepend_title(figure, f"{context.size.upper()} RUN: add --full for the paper's sample sizes")


def _prepend_title(figure: Figure, text: str) -> None:
    """Add `text` above the figure's title, wrapped to the figure's width."""
    lines = textwrap.wrap(text, int(figure.get_figwidth() * CHARACTERS_PER_INCH))
    lines += figure.get_suptitle().splitlines()
    figure.suptitle("\n".join(lines), fontsize=12, weight="bold")
