"""The rows of the tables that summarise the modes of one file or one condition."""

from collections.abc import Iterator

import numpy as np

from diffmodes.features.fitting.intervals import Interval
from diffmodes.features.msd_fits import divide_or_default
from diffmodes.sim.modes import MOTION_MODES, Mode
from diffmodes.tables.intervals import MIN_EVENTS, bound_dwell_time, estimate_median, estimate_rate, estimate_ratio
from diffmodes.tables.schema import PERCENTILES
from diffmodes.tables.survival import estimate_survival
from diffmodes.tables.table import Row, Table, take_rows
from diffmodes.tables.totals import CURVE_NAMES, Totals

MAX_SURVIVAL_ROWS = 100  # per curve


def summarize_modes(totals: Totals) -> dict[str, list[Row]]:
    """Return the rows of each table of modes, by the table's name, without the columns that all tables share."""
    rows: dict[str, list[Row]] = {
        "shares": list(_compute_shares(totals)),
        "dwell_times": [],
        "transitions": [],
        "survival": [],
        "parameters": list(_compute_parameter_medians(totals)),
        "msd": list(_compute_ensemble_msd(totals)),
    }
    present_modes = [mode for mode in MOTION_MODES if totals.position_counts[:, mode].any()]
    for mode in present_modes:
        runs = take_rows(totals.runs, totals.runs["mode"] == mode)
        other_modes = [other for other in present_modes if other != mode]
        rows["dwell_times"].append(_compute_dwell_time(mode, runs, totals.are_files))
        rows["transitions"] += _compute_transitions(mode, other_modes, runs)
        rows["survival"] += _compute_survival(mode, runs)
    return rows


def _compute_shares(totals: Totals) -> Iterator[Row]:
    """Yield each mode's share of the classified positions, and of all."""
    counts = totals.position_counts
    motion_counts = counts[:, MOTION_MODES]
    classified_counts = motion_counts.sum(axis=1, keepdims=True)
    shares = list(estimate_ratio(motion_counts, classified_counts, is_share=True))
    shares_of_all = estimate_ratio(counts, counts.sum(axis=1, keepdims=True), is_share=True)
    mode_counts = counts.sum(axis=0)
    confidences = divide_or_default(totals.confidence_sums, mode_counts, np.nan)
    for mode in Mode:
        is_motion = mode in MOTION_MODES
        yield {
            "mode": mode.label,
            "n_positions": mode_counts[mode],
            "n_classified": classified_counts.sum(),
            "n_all": mode_counts.sum(),
            **(shares[mode] if is_motion else Interval()).to_columns("share"),
            **shares_of_all[mode].to_columns("share_of_all"),
            "mean_confidence": confidences[mode] if is_motion else np.nan,
        }


def _estimate_exit_rate(runs: Table, is_exit: np.ndarray) -> Interval:
    """Return the number of runs with `is_exit`, per time spent in all runs."""
    return estimate_rate(np.bincount(runs["replicate"], is_exit), np.bincount(runs["replicate"], runs["dwell"]))


def _compute_dwell_time(mode: Mode, runs: Table, are_files: bool) -> Row:
    """Return the dwell times of one mode's runs.

    Long runs are cut off most often, so the complete ones alone are too short. The time in the mode
    per exit allows for that if dwell times are exponential.
    """
    is_exit = runs["next_mode"] != Mode.UNDETERMINED
    exit_count = np.count_nonzero(is_exit)
    longest_duration = runs["duration"].max()
    if exit_count >= MIN_EVENTS:
        mean_dwell = _estimate_exit_rate(runs, is_exit).invert()
    else:
        mean_dwell = bound_dwell_time(runs["dwell"].sum(), exit_count, longest_duration)
    complete = take_rows(runs, ~runs["at_track_end"])
    complete_count = len(complete["duration"])
    median = Interval()
    if complete_count >= MIN_EVENTS:
        median = estimate_median(complete["duration"], complete["replicate"], are_files=are_files)
    return {
        "mode": mode.label,
        "n_segments": len(is_exit),
        "n_cut_off": len(is_exit) - complete_count,
        **median.to_columns("median_complete"),
        **mean_dwell.to_columns("mean_dwell"),
        "n_exits": exit_count,
        "longest_duration": longest_duration,
    }


def _compute_transitions(mode: Mode, other_modes: list[Mode], runs: Table) -> Iterator[Row]:
    """Yield the count and the rate of the transitions from `mode` to each other mode."""
    for other in other_modes:
        is_transition = runs["next_mode"] == other
        yield {
            "from_mode": mode.label,
            "to_mode": other.label,
            "count": np.count_nonzero(is_transition),
            **_estimate_exit_rate(runs, is_transition).to_columns("rate"),
        }


def _compute_survival(mode: Mode, runs: Table) -> Iterator[Row]:
    """Yield the survival curve of one mode's runs, thinned to MAX_SURVIVAL_ROWS."""
    curve = estimate_survival(runs["dwell"], runs["next_mode"] != Mode.UNDETERMINED, runs["replicate"])
    time_count = len(curve.times)
    for index in np.linspace(0, time_count - 1, min(time_count, MAX_SURVIVAL_ROWS)).round().astype(int):
        yield {
            "mode": mode.label,
            "time": curve.times[index],
            "n_at_risk": curve.at_risk_counts[index],
            **curve.survival[index].to_columns("survival"),
        }


def _compute_parameter_medians(totals: Totals) -> Iterator[Row]:
    """Yield the median and the percentiles of each parameter over the segments of each mode."""
    for mode in Mode:
        segments = take_rows(totals.segments, totals.segments["mode"] == mode)
        for parameter in mode.parameters:
            has_value = ~np.isnan(segments[parameter])
            values = segments[parameter][has_value]
            if not len(values):
                continue
            median = estimate_median(values, segments["replicate"][has_value], are_files=totals.are_files)
            percentiles = np.percentile(values, PERCENTILES)
            yield {
                "mode": mode.label,
                "parameter": parameter,
                "n_segments": len(values),
                **median.to_columns("median"),
                **{f"percentile_{percentage}": value for percentage, value in zip(PERCENTILES, percentiles)},
                "n_missing": len(has_value) - len(values),
            }


def _compute_ensemble_msd(totals: Totals) -> Iterator[Row]:
    """Yield the MSD over all pairs of positions at each lag, for each mode and for whole tracks."""
    for curve, name in enumerate(CURVE_NAMES):
        pair_counts = totals.pair_counts[:, curve]
        if not pair_counts.any():
            continue
        msd_values = estimate_ratio(totals.squared_sums[:, curve], pair_counts)
        for lag_time, pair_count, msd in zip(totals.lag_times, pair_counts.sum(axis=0), msd_values):
            if pair_count:
                yield {"mode": name, "lag_time": lag_time, "n_pairs": pair_count, **msd.to_columns("msd")}
