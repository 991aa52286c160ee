"""The papers' fits to each segment's 2D MSD: the msd_* columns."""

import numpy as np

from diffmodes.features import msd_fits
from diffmodes.features.displacement import compute_pair_sums
from diffmodes.features.fitting.frame_grid import batch_on_frame_grid
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.msd_fits import divide_or_default
from diffmodes.features.runs import Runs

type Columns = dict[str, np.ndarray]
PAPER_PARAMETERS = (
    *("D", "D_1_4", "speed", "radius", "L", "shaped_radius", "A1", "A2"),
    *("alpha", "K_alpha", "r_squared", "alpha_r_squared"),
)
BATCH_FRAMES = 120_000  # large, because each batch is split again by mode
MIN_LAG_COUNTS = {"normal": 1, "directed": 3, "confined": 3, "anomalous": 3, "immobile": 3}


def fit_paper_models(segments: Segments) -> Columns:
    """Fit each segment with the papers' model of its mode, in x and y.

    Parameters
    ----------
    segments : the segments, in any length unit.

    Returns
    -------
    The msd_* columns as (segments,) arrays with time in frames, NaN where a parameter does not apply.
    """
    columns = {f"msd_{name}": np.full(len(segments.runs), np.nan) for name in PAPER_PARAMETERS}
    frame_counts = segments.durations + 1
    max_short_lag = msd_fits.SHORT_LAG_COUNT * find_max_step(segments.frame, segments.runs)
    mode_masks = {mode: segments.find_mode(mode) for mode in MIN_LAG_COUNTS}
    for indices, batch in batch_on_frame_grid(segments.frame, segments.xyz[:, :2], segments.runs, BATCH_FRAMES):
        frame_count = batch.shape[1]
        max_lag = min(max(frame_count // 3, max_short_lag), msd_fits.MAX_LAG, frame_count - 1)
        sums, pair_counts = compute_pair_sums(batch, max_lag + 1)
        curves = divide_or_default(sums, pair_counts)
        weights = msd_fits.compute_fit_weights(pair_counts, frame_counts[indices])
        lag_counts = np.count_nonzero(weights[:, 1:], axis=1)
        for mode, min_lag_count in MIN_LAG_COUNTS.items():
            rows = np.flatnonzero(mode_masks[mode][indices] & (lag_counts >= min_lag_count))
            if len(rows):
                for name, values in _fit_mode(mode, curves[rows], weights[rows]).items():
                    columns[f"msd_{name}"][indices[rows]] = values
    return columns


def find_max_step(frame: np.ndarray, runs: Runs) -> int:
    """Return the most frames between successive positions of a run.

    Parameters
    ----------
    frame : (positions,) integer array.
    runs : the rows of each run.

    Returns
    -------
    1 if no frame was missed. The first four lags that have a pair are at most four times this.
    """
    steps = np.diff(frame)
    steps[runs.starts[1:] - 1] = 1
    return int(steps.max(initial=1))


def _fit_mode(mode: str, curves: np.ndarray, weights: np.ndarray) -> Columns:
    """Fit the papers' model of `mode` to 2D curves of shape (segments, lags), and a power law in any case."""
    lags = np.arange(curves.shape[1])
    K, alpha = msd_fits.fit_power_law(curves, weights)
    fitted = msd_fits.predict_power_law(lags, K, alpha)
    fits = {
        "D_1_4": msd_fits.fit_d_1_4(curves, weights),
        "alpha_r_squared": msd_fits.compute_r_squared(curves, weights, fitted),
    }
    match mode:
        case "anomalous":
            return fits | {"alpha": alpha, "K_alpha": K, "r_squared": fits["alpha_r_squared"]}
        case "normal":
            fits["D"] = msd_fits.fit_normal(curves, weights)
            fitted = msd_fits.predict_directed(lags, fits["D"], speed=np.zeros(len(curves)))
        case "directed":
            fits["D"], fits["speed"] = msd_fits.fit_directed(curves, weights)
            fitted = msd_fits.predict_directed(lags, fits["D"], fits["speed"])
        case "confined":
            simple = msd_fits.fit_confined(curves, weights)
            shaped = msd_fits.fit_confined(curves, weights, shaped=True)
            fits |= {"D": simple.D, "radius": simple.radius, "L": np.sqrt(3) * simple.radius}
            fits |= {"shaped_radius": shaped.radius, "A1": shaped.A1, "A2": shaped.A2}
            fitted = msd_fits.predict_confined(lags, simple.D, simple.radius)
        case _:
            return fits
    return fits | {"r_squared": msd_fits.compute_r_squared(curves, weights, fitted)}
