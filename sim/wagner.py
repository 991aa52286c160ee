"""The simulations of Wagner 2017: its training set and its test tracks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from numpy.random import Generator

from diffmodes.sim.free import compute_speed_from_directedness, directed
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording, add_noise
from diffmodes.sim.subdiffusion import weierstrass
from diffmodes.sim.traps import WAGNER_SUBSTEPS, compute_radius_from_boundedness, confined

type Bounds = tuple[float, float]

WAGNER_D = 9.02  # µm²/s: a 50 nm particle in water (Wagner, "Classification model training")
WAGNER_DT = 1 / 30  # s
WAGNER_TURN = np.pi / 4  # rad/s: the heading of directed motion turns at this rate, with a random sign at each step
WAGNER_MODES = (Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED, Mode.ANOMALOUS)
# Until 22 August 2016 (commit 350fbdb), TraJ's Eq 7 had 4.051 N - 79.751 in place of 4 N.
EARLY_AREA_SLOPE = 4.051
EARLY_AREA_INTERCEPT = -79.751
MAX_BATCH_TRACKS = 1500


@dataclass(frozen=True)
class WagnerRanges:
    """The uniform ranges of the training set, as (low, high). The defaults are those printed in the paper.

    Attributes
    ----------
    steps : per track.
    boundedness : B of confined tracks (Eq 9).
    directedness : R of directed tracks (Eq 11).
    alpha : the exponent of anomalous tracks.
    snr : the signal-to-noise ratio (Eq 22–23).
    """

    steps: Bounds = (30, 600)
    boundedness: Bounds = (1, 6)
    directedness: Bounds = (1, 17)
    alpha: Bounds = (0.3, 0.7)
    snr: Bounds = (1, 9)


# The ranges in GenerateTrainingSet.java of the authors' ij-trajectory-classifier, as released.
WAGNER_RELEASED = WagnerRanges(steps=(30, 630), boundedness=(1, 21), directedness=(2, 18))


def compute_noise_from_snr(snr: ArrayLike, D: ArrayLike, dt: float, speed: ArrayLike = 0.0) -> np.ndarray:
    """Return the localisation error σ that gives Wagner's SNR = √(D dt + v² dt²) / σ (Eq 22–23)."""
    return np.sqrt(np.multiply(D, dt) + np.multiply(speed, dt) ** 2) / snr


def convert_early_boundedness(boundedness: ArrayLike, step_count: ArrayLike) -> np.ndarray:
    """Return the B of Eq 9 whose radius equals that of `boundedness` under TraJ's early form of Eq 7.

    The early form gives short tracks a smaller radius: B is 2.9 times larger at 30 steps, and 1.5 times at 60.
    """
    early_area = EARLY_AREA_SLOPE * np.asarray(step_count) + EARLY_AREA_INTERCEPT
    if np.any(early_area <= 0):
        raise ValueError("`step_count` must be at least 20, or the early area formula is negative")
    return np.multiply(boundedness, 4 * np.asarray(step_count)) / early_area


def simulate_wagner_tracks(
    rng: Generator,
    mode: Mode,
    step_count: int,
    snr: np.ndarray,
    parameter: ArrayLike = 0,
    reference_step_count: ArrayLike | None = None,
) -> np.ndarray:
    """Simulate (tracks, step_count + 1, 2) positions of one mode as TraJ does, with one track for each `snr`.

    `parameter` is R if directed, B if confined, and α if anomalous. R and B are defined over `reference_step_count`
    steps, by default all. Each is one number, or one per track.
    """
    track_count = len(snr)
    duration = WAGNER_DT * np.asarray(step_count if reference_step_count is None else reference_step_count)
    speed = np.zeros(1)
    if mode == Mode.CONFINED:
        radius = compute_radius_from_boundedness(parameter, WAGNER_D, duration)
        paths = confined(
            rng, track_count, step_count, WAGNER_D, radius, WAGNER_DT, substeps=WAGNER_SUBSTEPS, redraw=True
        )
    elif mode == Mode.ANOMALOUS:
        K_alpha = WAGNER_D * WAGNER_DT ** np.subtract(1, parameter)  # so that MSD(dt) = 4 D dt
        paths = weierstrass(rng, track_count, step_count, K_alpha, parameter, WAGNER_DT)
    else:
        if mode == Mode.DIRECTED:
            speed = compute_speed_from_directedness(parameter, WAGNER_D, duration)
        paths = directed(rng, track_count, step_count, WAGNER_D, speed, WAGNER_DT, turn=WAGNER_TURN)
    return add_noise(rng, paths, compute_noise_from_snr(snr, WAGNER_D, WAGNER_DT, speed))


def simulate_wagner_training_set(
    rng: Generator, per_mode: int = 5000, ranges: WagnerRanges | None = None, uses_early_area: bool = False
) -> Recording:
    """Simulate single-mode tracks of many lengths, for each of WAGNER_MODES.

    With `uses_early_area`, B is converted to a radius by TraJ's early form of Eq 7.
    """
    ranges = ranges or WagnerRanges()
    parameter_bounds = {
        Mode.NORMAL: (0, 0),
        Mode.DIRECTED: ranges.directedness,
        Mode.CONFINED: ranges.boundedness,
        Mode.ANOMALOUS: ranges.alpha,
    }
    min_steps, max_steps = map(int, ranges.steps)
    position_counts = []
    positions = []
    for mode, bounds in parameter_bounds.items():
        # A batch is simulated at its longest length and then truncated, so sorting by length saves steps.
        all_step_counts = np.sort(rng.integers(min_steps, max_steps + 1, per_mode))
        for step_counts in np.array_split(all_step_counts, 1 + per_mode // MAX_BATCH_TRACKS):
            snr = rng.uniform(*ranges.snr, len(step_counts))
            parameter = rng.uniform(*bounds, len(step_counts))
            if mode == Mode.CONFINED and uses_early_area:
                parameter = convert_early_boundedness(parameter, step_counts)
            tracks = simulate_wagner_tracks(rng, mode, step_counts.max(), snr, parameter, step_counts)
            is_kept = np.arange(tracks.shape[1]) <= step_counts[:, None]
            positions.append(tracks[is_kept])
            position_counts.append(step_counts + 1)

    lengths = np.concatenate(position_counts)
    track = np.repeat(np.arange(len(lengths)), lengths)
    first_rows = np.cumsum(lengths) - lengths
    frame = np.arange(len(track)) - first_rows[track]
    track_modes = np.repeat(list(parameter_bounds), per_mode)
    return Recording(track, frame, np.concatenate(positions), track_modes[track])
