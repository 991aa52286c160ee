"""The summary plots as Matplotlib figures: each chart, and each file's map of tracks."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from matplotlib.figure import Figure

from diffmodes.features.runs import Runs
from diffmodes.figures.plots.chart import Chart
from diffmodes.figures.plots.chart_figure import draw_chart
from diffmodes.figures.plots.style import apply_style, truncate_text
from diffmodes.figures.plots.track_plots import BackgroundImage, draw_mode_legend, draw_paths
from diffmodes.report.labels import encode_modes, get_file_label
from diffmodes.segment.errors import InputError
from diffmodes.tables.file_result import FileResult

type Plots = dict[str, Callable[[Figure], None]]  # by name, the function that draws a plot in an empty figure

PLOT_DPI = 200


def list_plots(files: Sequence[FileResult], charts: Sequence[Chart], image: BackgroundImage | None = None) -> Plots:
    """Return the plots of a result, without drawing any."""
    plots: Plots = {chart.name: partial(draw_chart, chart) for chart in charts}
    for number, file in enumerate(files, start=1):
        plots[f"tracks-{number}"] = partial(_draw_track_map, file, image)
    return plots


def draw_plot(plots: Plots, name: str) -> Figure:
    """Draw the plot `name` in a new pyplot figure."""
    if name not in plots:
        raise InputError(f"there is no plot '{name}' of this result; see result.plot_names")
    with apply_style():
        figure = plt.figure(layout="constrained")
        plots[name](figure)
    return figure


def save_plots(plots: Plots, directory: Path, extension: str) -> None:
    """Save each plot as `<name>.<extension>`."""
    with apply_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the font lacks some scripts; SVG and the page have them
        for name, draw in plots.items():
            figure = Figure(layout="constrained")
            draw(figure)
            # A tight bounding box includes any long label that the layout could not fit.
            figure.savefig(directory / f"{name}.{extension}", dpi=PLOT_DPI, bbox_inches="tight")


def _draw_track_map(file: FileResult, image: BackgroundImage | None, figure: Figure) -> None:
    """Draw all tracks of one file in the colors of their modes."""
    figure.set_size_inches(8.5, 7)
    ax = figure.subplots()
    xy = np.column_stack([file.positions["x"], file.positions["y"]])
    modes = encode_modes(file.positions["mode"])
    draw_paths(ax, xy, modes, Runs(file.tracks["n_positions"]), file.record.length_unit, image=image, width=0.7)
    ax.set_title(truncate_text(get_file_label(file.record), 70))
    draw_mode_legend(figure, modes, loc="outside right upper")
