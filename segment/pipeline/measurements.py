"""Everything that is measured on segments and tracks, in the file's physical units."""

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.features.fitting.estimators import SegmentEstimates, estimate_parameters
from diffmodes.features.fitting.frame_grid import compute_run_sums
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.gaps import MAX_INTERPOLATED_GAP, interpolate_gaps
from diffmodes.features.msd_fits import SHORT_LAG_COUNT, divide_or_default, fit_d_1_4
from diffmodes.features.parallel import map_in_threads
from diffmodes.features.runs import Runs
from diffmodes.features.wagner import FEATURE_NAMES, MIN_POSITIONS, compute_run_features
from diffmodes.segment.pipeline.paper_fits import PAPER_PARAMETERS, Columns, find_max_step, fit_paper_models
from diffmodes.segment.pipeline.segmentation import Segmentation

BATCH_POSITIONS = 125_000
RATE_COLUMNS = ("msd_D", "msd_D_1_4", "msd_speed", "mean_speed")  # of the descriptive columns, those per unit of time


def measure_segments(segmentation: Segmentation, worker_count: int = 1) -> Columns:
    """Return the measured columns of segments.csv: the main estimates, the papers' fits and features, and centres."""
    tick_time = segmentation.tick_time
    segments = segmentation.for_fitting()
    batches = _partition_into_batches(segments.runs)
    descriptions = map_in_threads(lambda indices: _describe_segments(segments.select(indices)), batches, worker_count)
    estimates = estimate_parameters(segments, segmentation.camera, worker_count)
    columns = _build_estimate_columns(estimates, segments, segmentation.camera, tick_time)

    names = [f"msd_{name}" for name in PAPER_PARAMETERS] + [f"feature_{name}" for name in FEATURE_NAMES]
    columns |= {name: np.full(len(segments.runs), np.nan) for name in names}
    columns |= {f"centre_{axis}": segments.runs.mean(values) for axis, values in zip("xyz", segments.xyz.T)}
    columns["mean_speed"] = np.full(len(segments.runs), np.nan)
    for indices, description in zip(batches, descriptions):
        for name, values in description.items():
            columns[name][indices] = values
    for name in RATE_COLUMNS:
        columns[name] /= tick_time
    columns["msd_K_alpha"] /= tick_time ** np.nan_to_num(columns["msd_alpha"])
    return columns


def compute_apparent_diffusion(segmentation: Segmentation) -> np.ndarray:
    """Return Dosset's D_1-4 of each whole track, whatever its modes.

    Parameters
    ----------
    segmentation : one file's segments.

    Returns
    -------
    (tracks,) array, in the file's length² per time. NaN for a track without a pair of positions.
    """
    apparent_diffusion = np.full(len(segmentation.tracks), np.nan)
    stretches, rows = segmentation.stretches.select(segmentation.stretches.lengths > 1)
    if len(stretches) == 0:
        return apparent_diffusion
    ticks = segmentation.tick[rows]
    max_lag = min(SHORT_LAG_COUNT * find_max_step(ticks, stretches), MAX_INTERPOLATED_GAP + 1)
    stretch_totals = compute_run_sums(ticks, segmentation.xyz.take(rows, axis=0)[:, :2], stretches, max_lag + 1)

    first_rows = segmentation.rows[rows[stretches.starts]]
    track_indices = np.searchsorted(segmentation.tracks.runs.stops, first_rows, side="right")
    tracks = Runs.from_equal_values(track_indices)
    sums, pair_counts = (tracks.sum(totals) for totals in stretch_totals)
    apparent_diffusion[track_indices[tracks.starts]] = fit_d_1_4(divide_or_default(sums, pair_counts), pair_counts)
    return apparent_diffusion / segmentation.tick_time


def _partition_into_batches(runs: Runs) -> list[np.ndarray]:
    """Return the indices of the segments that have a step, in batches of similar length."""
    order = np.argsort(runs.lengths, kind="stable")
    order = order[runs.lengths[order] > 1]
    batches = Runs.from_equal_values(Runs(runs.lengths[order]).starts // BATCH_POSITIONS)
    return [order[start:stop] for start, stop in zip(batches.starts, batches.stops)]


def _build_estimate_columns(
    estimates: SegmentEstimates, segments: Segments, camera: CameraEstimate, tick_time: float
) -> Columns:
    """Return the main estimates and their intervals, converted from ticks to the file's time unit."""
    parameters = dict(estimates.parameters)
    parameters["D"] = parameters["D"].scale(1 / tick_time)
    parameters["speed"] = parameters["speed"].scale(1 / tick_time)
    parameters["K_alpha"] = parameters["K_alpha"].scale(tick_time ** -np.nan_to_num(parameters["alpha"].value))
    parameters["noise"] = camera.track_noise[segments.tracks]
    columns: Columns = {}
    for name, estimate in parameters.items():
        columns |= estimate.to_columns(name)
    return columns | {"msd_offset": camera.track_offsets[segments.tracks], "empty_reason": estimates.empty_reasons}


def _describe_segments(segments: Segments) -> Columns:
    """Return the columns that need no noise estimate, with time in ticks."""
    return fit_paper_models(segments) | _compute_features(segments) | {"mean_speed": _compute_mean_speeds(segments)}


def _compute_features(segments: Segments) -> Columns:
    """Return Wagner's features in x and y; NaN for a segment that is too short or does not move."""
    runs = segments.runs
    xy = segments.xyz[:, :2]
    interpolated = interpolate_gaps(segments.frame, xy, runs)
    table = compute_run_features(interpolated.xyz, interpolated.stretches)
    is_moving = (np.maximum.reduceat(xy, runs.starts) > np.minimum.reduceat(xy, runs.starts)).any(axis=1)
    table[~is_moving | (runs.lengths < MIN_POSITIONS)] = np.nan
    return {f"feature_{name}": column for name, column in zip(FEATURE_NAMES, table.T)}


def _compute_mean_speeds(segments: Segments) -> np.ndarray:
    """Return each segment's path length over its duration."""
    squared_steps = np.zeros(segments.runs.row_count)
    for coordinate in segments.xyz.T:
        squared_steps[1:] += np.diff(coordinate) ** 2
    squared_steps[segments.runs.starts] = 0
    return divide_or_default(segments.runs.sum(np.sqrt(squared_steps)), segments.durations, np.nan)
