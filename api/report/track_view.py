"""`Result.plot`: the three panels of one track, which are its path, its labels over time and its MSD curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes
lazy from matplotlib.lines import Line2D

from diffmodes.features.runs import Runs
from diffmodes.figures.plots.style import BLACK, COLOURS, GREY, MODE_DASHES, format_log_axes, truncate_text
from diffmodes.figures.plots.track_plots import draw_mode_bar, draw_paths
from diffmodes.report.labels import MODES_BY_LABEL, encode_modes, get_state_label
from diffmodes.report.segment_curves import MAX_CURVES, compute_segment_curves
from diffmodes.sim.modes import MOTION_MODES, Mode
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.table import Table, take_rows

MIN_MSD_AXIS_RATIO = 4  # a narrower axis would make a close fit look poor
MODE_BAR_LEVEL = 1.1
STATE_BAR_LEVEL = 1.2
BAR_MARGIN = 0.06
FLAGGED_STEP_STYLE: dict[str, Any] = {"ls": "", "marker": "x", "color": BLACK, "mew": 1.8, "label": "flagged step"}


def plot_track(file: FileResult, track_row: int, state_colors: Mapping[int, str], ax: Any = None) -> Axes:
    """Draw the track in row `track_row` of `file.tracks`. `Result.plot` documents `ax`."""
    track = replace(
        file,
        positions=_take_track_rows(file.positions, file.tracks["n_positions"], track_row),
        segments=_take_track_rows(file.segments, file.tracks["n_segments"], track_row),
        tracks=take_rows(file.tracks, slice(track_row, track_row + 1)),
    )
    if ax is None:
        _, ax = plt.subplots(1, 3, figsize=(13, 4.2), layout="constrained")
    axes = np.ravel(ax)
    _draw_path(axes[0], track)
    if len(axes) > 1:
        _draw_labels_over_time(axes[1], track, state_colors)
    if len(axes) > 2:
        _draw_msd_curves(axes[2], track)
    return axes[0]


def _take_track_rows(table: Table, row_counts: np.ndarray, track_row: int) -> Table:
    """Return one track's rows of `table`, in which track i has row_counts[i] rows."""
    runs = Runs(row_counts)
    return take_rows(table, slice(runs.starts[track_row], runs.stops[track_row]))


def _draw_path(ax: Axes, track: FileResult) -> None:
    record = track.record
    positions = track.positions
    xy = np.column_stack([positions[axis] - np.nan_to_num(positions.get(f"drift_{axis}", 0)) for axis in "xy"])
    modes = encode_modes(positions["mode"])
    draw_paths(ax, xy, modes, Runs([len(xy)]), record.length_unit, width=1.3)
    handles = [Line2D([], [], color=COLOURS[mode], lw=3, label=Mode(mode).label) for mode in np.unique(modes)]
    start = xy[~np.isnan(xy).any(axis=1)][:1]
    handles += ax.plot(*start.T, "o", color=BLACK, mfc="white", label="start")
    if np.any(positions.get("impossible_step")):
        handles += ax.plot(*xy[positions["impossible_step"]].T, **FLAGGED_STEP_STYLE)
    ax.legend(handles=handles, frameon=True, fontsize="small")

    name = f"{record.file}, track {track.tracks['track'][0]}"
    if record.n_branches > record.n_tracks:
        name += f", branch {track.tracks['branch'][0]}"
    if record.is_drift_subtracted:
        name += ", less drift"
    ax.set_title(truncate_text(name, 44), parse_math=False)


def _draw_labels_over_time(ax: Axes, track: FileResult, state_colors: Mapping[int, str]) -> None:
    """Draw the modes' probabilities, below bars that show each observed position's mode and state."""
    positions = track.positions
    for mode in MOTION_MODES:
        values = positions.get(f"p_{mode.label}", np.nan)
        if not np.isnan(values).all():
            dashes = MODE_DASHES.get(mode.label, ())
            ax.plot(positions["t"], values, color=COLOURS[mode], dashes=dashes, label=mode.label)

    observed = take_rows(positions, ~np.isnan(positions["x"] + positions["y"]))
    t = observed["t"]
    lag_time = track.record.dt * track.record.frame_stride
    draw_mode_bar(ax, t, encode_modes(observed["mode"]), MODE_BAR_LEVEL, step_time=lag_time)
    ticks = {0: "0", 0.5: "0.5", 1: "1", MODE_BAR_LEVEL: "mode"}
    if "state" in observed:
        states, state_indices = np.unique(observed["state"], return_inverse=True)
        draw_mode_bar(
            ax, t, state_indices, STATE_BAR_LEVEL, [state_colors.get(state, GREY) for state in states], lag_time
        )
        ticks[STATE_BAR_LEVEL] = "state"
        for state in states[states >= 0]:
            ax.plot([], [], color=state_colors[state], lw=6, solid_capstyle="butt", label=get_state_label(state))
    top = max(ticks) + BAR_MARGIN
    is_boundary = np.isin(observed["frame"], track.segments["start_frame"][1:])
    ax.vlines(t[is_boundary] - lag_time / 2, MODE_BAR_LEVEL - BAR_MARGIN, top, BLACK, lw=0.7)
    if np.any(observed.get("impossible_step")):
        flagged_times = t[observed["impossible_step"]]
        ax.plot(flagged_times, np.full(len(flagged_times), MODE_BAR_LEVEL), **FLAGGED_STEP_STYLE)

    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set(xlabel=f"time ({track.record.time_unit})", ylabel="probability", ylim=(-0.02, top))
    ax.locator_params(axis="x", nbins=5)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize="small", columnspacing=1
        )


def _draw_msd_curves(ax: Axes, track: FileResult) -> None:
    """Draw the measured MSD of the MAX_CURVES longest segments as points, and their fits as lines."""
    record = track.record
    curves = compute_segment_curves([track])
    by_length = np.argsort(-track.segments["n_positions"], kind="stable")
    for index in np.sort(by_length[:MAX_CURVES]):
        rows = slice(curves.lags.starts[index], curves.lags.stops[index])
        lag_times = record.dt * record.frame_stride * (curves.lags.index_in_run[rows] + 1)
        color = COLOURS[MODES_BY_LABEL[track.segments["mode"][index]]]
        ax.plot(lag_times, curves.measured[rows], "o", color=color, ms=3.5)
        marker = "_" if len(lag_times) == 1 else ""  # a line through one point is invisible
        ax.plot(lag_times, curves.fitted[rows], color=color, lw=1, marker=marker, ms=12)
    title = "MSD and fit of each segment"
    if len(by_length) > MAX_CURVES:
        title = f"MSD and fit of the {MAX_CURVES} longest of {len(by_length)} segments"
    ax.set(xlabel=f"lag ({record.time_unit})", ylabel=f"MSD ({record.length_unit}²)", title=title)
    if not (curves.measured > 0).any():
        ax.set(xticks=[], yticks=[])
        ax.text(0.5, 0.5, "no displacement", transform=ax.transAxes, ha="center")
        return
    ax.set_xscale("log")
    ax.set_yscale("log", nonpositive="mask")
    low, high = ax.get_ylim()
    padding = max(1, np.sqrt(MIN_MSD_AXIS_RATIO * low / high))
    ax.set_ylim(low / padding, high * padding)
    format_log_axes(ax.xaxis, ax.yaxis)
