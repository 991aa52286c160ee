"""Write a result's report, its plots as files of their own, or both."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from diffmodes.features.runs import Runs
from diffmodes.figures.plots.chart import Chart
from diffmodes.figures.plots.chart_figure import draw_chart
from diffmodes.figures.plots.style import apply_style, create_panels, truncate_text
from diffmodes.figures.plots.track_plots import BackgroundImage, draw_mode_legend, draw_paths
from diffmodes.output.plot_formats import PLOT_FORMATS
from diffmodes.report.chart_conditions import list_chart_conditions
from diffmodes.report.drift_chart import build_drift_chart
from diffmodes.report.estimate_charts import (
    build_contrast_chart,
    build_dwell_chart,
    build_share_chart,
    build_state_chart,
)
from diffmodes.report.labels import encode_modes, get_file_label
from diffmodes.report.mode_charts import (
    build_msd_chart,
    build_parameter_chart,
    build_survival_chart,
    build_transition_chart,
)
from diffmodes.report.overview import Overview, build_overview
from diffmodes.report.page import render_page
from diffmodes.report.state_charts import build_diffusivity_chart, build_jump_length_chart
from diffmodes.segment.errors import InputError
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.table import Table
lazy from diffmodes.readers.image import read_image

PLOT_DPI = 200


def write_report(
    files: Sequence[FileResult],
    settings: dict[str, Any],
    comparisons: Mapping[str, Table],
    directory: Path,
    report: bool,
    plots: str | None,
    image: str | Path | None,
    image_pixel_size: float | None,
) -> None:
    """Write report.html and the plot files into `directory`.

    Parameters
    ----------
    files, settings, comparisons : the attributes of a `Result` that have these names.
    directory : an existing directory.
    report, plots, image, image_pixel_size : as in `Result.save`.

    Raises
    ------
    InputError : if `plots` is no known format, or `image` cannot be used.
    """
    if plots not in (None, *PLOT_FORMATS):
        raise InputError(f"`plots` must be png, svg or pdf, not '{plots}'")
    if image and len(files) > 1:
        raise InputError(f"`image` shows one movie, so it needs a run with one track file, not {len(files)}")
    background = read_image(image, files[0].record.to_settings(), image_pixel_size) if image else None
    overview = build_overview(files, settings, comparisons)
    charts = build_charts(files, comparisons, overview)
    if report:
        page = render_page(files, settings, overview, charts, background)
        (directory / "report.html").write_text(page, "utf-8", "backslashreplace")
    if plots:
        _save_plots(files, charts, background, directory, plots)


def build_charts(files: Sequence[FileResult], comparisons: Mapping[str, Table], overview: Overview) -> list[Chart]:
    """Return every chart that applies to a result, in the order in which the page shows them.

    Parameters
    ----------
    files, comparisons : the attributes of a `Result` that have these names.
    overview : its headline figures.
    """
    conditions = list_chart_conditions(overview.conditions)
    charts = [build_share_chart(conditions)]
    if "states" in comparisons:
        state_charts = [
            build_state_chart(conditions),
            build_diffusivity_chart(conditions, comparisons["D_distribution"]),
            build_jump_length_chart(conditions, comparisons["jump_lengths"]),
        ]
        charts = state_charts + charts if overview.leads_with_states else charts + state_charts
    charts += [
        build_parameter_chart(conditions, comparisons["parameters"]),
        build_msd_chart(conditions, comparisons["msd"]),
        build_survival_chart(conditions, comparisons["survival"]),
        build_dwell_chart(conditions),
        build_transition_chart(conditions, comparisons["transitions"]),
    ]
    contrast_chart = build_contrast_chart(conditions, overview.contrasts)
    if not contrast_chart.is_empty:
        charts.insert(0, contrast_chart)
    if drifting_files := [file for file in files if "drift_x" in file.positions]:
        charts.append(build_drift_chart(drifting_files))
    return charts


def _save_plots(
    files: Sequence[FileResult], charts: list[Chart], image: BackgroundImage | None, directory: Path, extension: str
) -> None:
    """Save each chart, and each file's map of tracks."""
    with apply_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the font lacks some scripts; SVG and the page have them
        # A tight bounding box includes any long label that the layout could not fit.
        for chart in charts:
            draw_chart(chart).savefig(directory / f"{chart.name}.{extension}", dpi=PLOT_DPI, bbox_inches="tight")
        for number, file in enumerate(files, start=1):
            figure = _draw_track_map(file, image)
            figure.savefig(directory / f"tracks-{number}.{extension}", dpi=PLOT_DPI, bbox_inches="tight")


def _draw_track_map(file: FileResult, image: BackgroundImage | None) -> Figure:
    """Draw all tracks of one file in the colors of their modes."""
    figure, (ax,) = create_panels(width=8.5, height=7)
    xy = np.column_stack([file.positions["x"], file.positions["y"]])
    modes = encode_modes(file.positions["mode"])
    draw_paths(ax, xy, modes, Runs(file.tracks["n_positions"]), file.record.length_unit, image=image, width=0.7)
    ax.set_title(truncate_text(get_file_label(file.record), 70))
    draw_mode_legend(figure, modes, loc="outside right upper")
    return figure
