"""Classified tracks over their image, and the fits of their segments: what Wagner's Figs 4–7 have in common."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diffmodes.features.plugin_fits import (
    MIN_POSITIONS,
    PluginFit,
    fit_plugin_anomalous,
    fit_plugin_confined,
    fit_plugin_directed,
    fit_plugin_normal,
)
from diffmodes.figures.plots.style import WAGNER_COLOURS
from diffmodes.figures.plots.track_plots import BackgroundImage, draw_mode_legend, draw_paths
from diffmodes.figures.series import Numbers, compute_mean_interval
from diffmodes.segment.pipeline.segmentation import Segmentation
from diffmodes.sim.modes import LABEL_NAMES, Mode

PLUGIN_FITS = {
    Mode.NORMAL: fit_plugin_normal,
    Mode.DIRECTED: fit_plugin_directed,
    Mode.CONFINED: fit_plugin_confined,
    Mode.ANOMALOUS: fit_plugin_anomalous,
}
REPORTED_PARAMETERS = {
    Mode.NORMAL: ("D",),
    Mode.DIRECTED: ("D", "speed"),
    Mode.CONFINED: ("D", "radius", "A1", "A2"),
    Mode.ANOMALOUS: ("D", "alpha"),
}


def fit_segments(segmentation: Segmentation, mode: Mode) -> list[PluginFit]:
    """Fit each segment of `mode` that has enough positions as the plugin does, which closes up any gaps."""
    segments = segmentation.segments
    is_fitted = (segmentation.segment_modes == mode) & (segments.lengths >= MIN_POSITIONS)
    bounds = zip(segments.starts[is_fitted], segments.stops[is_fitted])
    return [PLUGIN_FITS[mode](segmentation.xyz[start:stop, :2], segmentation.tick_time) for start, stop in bounds]


def add_segment_series(numbers: Numbers, name: str, segmentation: Segmentation) -> None:
    """Add the number of segments in each mode, and the means of their fits, as the paper reports them."""
    segment_counts = np.bincount(segmentation.segment_modes, minlength=len(Mode))
    numbers.add_series(f"{name}: segments", "mode", LABEL_NAMES, "count", segment_counts)
    for mode, parameter_names in REPORTED_PARAMETERS.items():
        fits = fit_segments(segmentation, mode)
        means = []
        for parameter_name in parameter_names:
            values = np.array([getattr(fit, parameter_name) for fit in fits])
            means.append(compute_mean_interval(values[~np.isnan(values)]))
        numbers.add_series(f"{name}: {mode.label}", "fitted parameter", parameter_names, "mean", means)


def draw_overlay(
    ax: Axes,
    segmentation: Segmentation,
    title: str,
    image: BackgroundImage | None = None,
    stretch_indices: np.ndarray | None = None,
) -> None:
    """Draw tracks in the colors of their modes."""
    if stretch_indices is None:
        stretch_indices = np.arange(len(segmentation.stretches))
    runs, rows = segmentation.stretches.select(stretch_indices)
    unit = segmentation.tracks.calibration.length_unit
    draw_paths(ax, segmentation.xyz[rows, :2], segmentation.labels.mode[rows], runs, unit, WAGNER_COLOURS, image)
    ax.set_title(title)


def draw_legend(figure: Figure, *segmentations: Segmentation) -> None:
    """Add a legend of the modes that occur in `segmentations` below `figure`."""
    modes = np.concatenate([segmentation.segment_modes for segmentation in segmentations])
    draw_mode_legend(figure, modes, WAGNER_COLOURS, loc="outside lower center", ncols=5)
