"""Paths of tracks and bars over time, colored by the label of each position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.colors import to_rgba_array
lazy from matplotlib.lines import Line2D

from diffmodes.features.runs import Runs
from diffmodes.figures.plots.style import COLOURS
from diffmodes.sim.modes import LABEL_NAMES

MAX_VECTOR_POSITIONS = 50_000  # larger maps are rasterized, so that SVG and PDF files stay small
MIN_GAP_STEPS = 1.5  # a longer time between two positions holds a missed frame


@dataclass(frozen=True)
class BackgroundImage:
    """A microscope image. The center of its first original pixel is at (0, 0), and y points down.

    Attributes
    ----------
    pixels : (rows, columns, 3) array, from 0 to 1.
    pixel_size : the width of an original pixel, in the tracks' length unit.
    binning : the number of original pixels along the side of each element of `pixels`.
    aspect_ratio : a pixel's height over its width.
    """

    pixels: np.ndarray
    pixel_size: float
    binning: int = 1
    aspect_ratio: float = 1.0

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The left, right, bottom and top edges, in the tracks' length unit."""
        row_count, column_count = self.pixels.shape[:2]
        pixel_height = self.pixel_size * self.aspect_ratio
        right = (column_count * self.binning - 0.5) * self.pixel_size
        bottom = (row_count * self.binning - 0.5) * pixel_height
        return -0.5 * self.pixel_size, right, bottom, -0.5 * pixel_height


def draw_paths(
    ax: Axes,
    xy: np.ndarray,
    labels: np.ndarray,
    tracks: Runs,
    unit: str,
    colors: Sequence[str] = COLOURS,
    image: BackgroundImage | None = None,
    width: float = 1.0,
) -> None:
    """Draw tracks, with y pointing down as in the movie. A step takes the color of the position that it leads to.

    `xy` is (N, 2), and its rows with NaN are skipped. `labels` indexes `colors`. An `image` sets the axis limits.
    """
    is_observed = ~np.isnan(xy).any(axis=1)
    xy = xy[is_observed]
    labels = labels[is_observed]
    track_index = tracks.run_index[is_observed]

    runs = Runs.from_equal_values(track_index, labels)
    run_colors = to_rgba_array(list(colors))[labels[runs.starts]]
    continues_track = np.diff(track_index, prepend=-1)[runs.starts] == 0
    line_starts = runs.starts - continues_track  # includes the step from the previous run
    lines = [xy[start:stop] for start, stop in zip(line_starts, runs.stops)]
    is_large = len(xy) > MAX_VECTOR_POSITIONS
    ax.add_collection(LineCollection(lines, colors=run_colors, linewidths=width, rasterized=is_large))

    is_single_point = runs.stops - line_starts == 1
    points = xy[line_starts[is_single_point]]
    ax.scatter(points[:, 0], points[:, 1], s=3, c=run_colors[is_single_point], linewidths=0, rasterized=is_large)

    if image is None:
        ax.set_aspect("equal", adjustable="datalim")
        ax.autoscale_view()
        ax.yaxis.set_inverted(True)
    else:
        ax.imshow(image.pixels, extent=image.extent, interpolation="nearest")
    ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")


def draw_mode_legend(target: Any, modes: Any, colors: Sequence[str] = COLOURS, **options: Any) -> None:
    """Add a legend to the Axes or Figure `target`, with one entry for each distinct value in `modes`."""
    handles = [Line2D([], [], color=colors[mode], lw=3, label=LABEL_NAMES[mode]) for mode in np.unique(modes)]
    target.legend(handles=handles, **options)


def draw_mode_bar(
    ax: Axes, t: np.ndarray, labels: np.ndarray, level: float, colors: Sequence[str] = COLOURS, step_time: float = 1
) -> None:
    """Draw a bar at y = `level` in the colors of `labels`. A position covers `step_time`, so gaps stay empty."""
    gap_counts = np.cumsum(np.diff(t, prepend=t[:1]) > MIN_GAP_STEPS * step_time)
    runs = Runs.from_equal_values(labels, gap_counts)
    start_times = t[runs.starts] - step_time / 2
    end_times = t[runs.stops - 1] + step_time / 2
    run_colors = [colors[label] for label in labels[runs.starts]]
    ax.hlines(np.full(len(runs), level), start_times, end_times, run_colors, lw=9)
