"""Write a result's report, its plots as files of their own, or both."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from diffmodes.figures.plots.chart import Chart
from diffmodes.output.plot_formats import PLOT_FORMATS
from diffmodes.report.chart_conditions import list_chart_conditions
from diffmodes.report.drift_chart import build_drift_chart
from diffmodes.report.estimate_charts import (
    build_contrast_chart,
    build_dwell_chart,
    build_share_chart,
    build_state_chart,
)
from diffmodes.report.mode_charts import (
    build_msd_chart,
    build_parameter_chart,
    build_survival_chart,
    build_transition_chart,
)
from diffmodes.report.overview import Overview, build_overview
from diffmodes.report.page import render_page
from diffmodes.report.plots import list_plots, save_plots
from diffmodes.report.state_charts import build_diffusivity_chart, build_jump_length_chart, build_state_msd_chart
from diffmodes.report.transport_chart import build_transport_chart
from diffmodes.segment.errors import InputError
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.table import Table
lazy from diffmodes.readers.image import read_image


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
    """Write report.html and the plot files into `directory`. `Result.save` documents the options."""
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
        save_plots(list_plots(files, charts, background), directory, plots)


def build_charts(files: Sequence[FileResult], comparisons: Mapping[str, Table], overview: Overview) -> list[Chart]:
    """Return every chart that applies to a result, in the order in which the page shows them."""
    conditions = list_chart_conditions(overview.conditions)
    charts = []
    if "states" in comparisons:
        charts += [
            build_state_chart(conditions, overview.share_basis),
            build_diffusivity_chart(conditions, comparisons["D_distribution"]),
            build_jump_length_chart(conditions, comparisons["jump_lengths"]),
            build_state_msd_chart(conditions, comparisons["state_msd"]),
        ]
    transport_chart = build_transport_chart(conditions, files)
    if not transport_chart.is_empty:
        charts.append(transport_chart)
    charts += [
        build_share_chart(conditions),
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
