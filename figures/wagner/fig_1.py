"""Wagner Fig 1: the mean MSD of simulated tracks in each mode, beside the models of Eq 2–5."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.features.displacement import msd
from diffmodes.features.msd_fits import predict_confined, predict_directed, predict_power_law
from diffmodes.figures.context import Context
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, BLUE, GREEN, MARKERS, RED, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_mean_interval
from diffmodes.segment.errors import InputError
from diffmodes.sim.free import compute_speed_from_directedness
from diffmodes.sim.modes import Mode
from diffmodes.sim.traps import compute_radius_from_boundedness
from diffmodes.sim.wagner import WAGNER_D, WAGNER_DT, simulate_wagner_tracks

PAPER_COLORS = {Mode.DIRECTED: BLACK, Mode.NORMAL: BLUE, Mode.ANOMALOUS: GREEN, Mode.CONFINED: RED}


@dataclass(frozen=True)
class Parameters:
    """The paper states none of these, so they are ours."""

    directedness: float = declare_parameter(3.0, "R of the directed tracks")
    alpha: float = declare_parameter(0.7, "exponent of the anomalous tracks", minimum=0.05, maximum=1.9)
    boundedness: float = declare_parameter(10.0, "B of the confined tracks", minimum=0.01, maximum=1000)
    step_count: int = declare_parameter(300, "steps per track", tiny=60, minimum=2, maximum=2000)
    max_lag: int = declare_parameter(60, "last lag shown (frames)", minimum=1)
    track_count: int = declare_parameter(500, "tracks per mode", tiny=4, minimum=2, maximum=20_000)

    def __post_init__(self) -> None:
        if self.max_lag > self.step_count:
            raise InputError(f"parameter 'max_lag' must be at most 'step_count', {self.step_count}")


def predict_model_curves(parameters: Parameters, lags: np.ndarray) -> dict[Mode, np.ndarray]:
    """Return Wagner Eq 2–5 in µm², with A1 = A2 = 1, at `lags` in frames."""
    D = np.array([WAGNER_D * WAGNER_DT])  # µm² per frame
    speed = compute_speed_from_directedness(parameters.directedness, D, parameters.step_count)
    radius = compute_radius_from_boundedness(parameters.boundedness, D, parameters.step_count)
    return {
        Mode.NORMAL: predict_directed(lags, D, np.zeros(1))[0],
        Mode.DIRECTED: predict_directed(lags, D, speed)[0],
        Mode.CONFINED: predict_confined(lags, D, radius)[0],
        Mode.ANOMALOUS: predict_power_law(lags, D, np.array([parameters.alpha]))[0],
    }


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Simulate noise-free tracks of each mode, and average their MSD."""
    numbers = Numbers()
    rng = context.create_rng("wagner-1")
    lags = np.arange(parameters.max_lag + 1)
    model_curves = predict_model_curves(parameters, lags)
    snr = np.full(parameters.track_count, np.inf)
    mode_parameters = {
        Mode.DIRECTED: parameters.directedness,
        Mode.NORMAL: 0,
        Mode.ANOMALOUS: parameters.alpha,
        Mode.CONFINED: parameters.boundedness,
    }
    for mode, parameter in mode_parameters.items():
        tracks = simulate_wagner_tracks(rng, mode, parameters.step_count, snr, parameter)
        mean_curve = compute_mean_interval(msd(tracks, parameters.max_lag))
        numbers.add_series(mode.label, "lag (s)", lags * WAGNER_DT, "MSD (µm²)", mean_curve)
        numbers.add_series(f"{mode.label}, model", "lag (s)", lags * WAGNER_DT, "MSD (µm²)", model_curves[mode])
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the simulations as markers and the models as lines."""
    figure, (ax,) = create_panels(width=7.5, height=5)
    labels = {
        Mode.DIRECTED: f"directed, R = {parameters.directedness:g}",
        Mode.NORMAL: "normal",
        Mode.ANOMALOUS: f"anomalous, α = {parameters.alpha:g}",
        Mode.CONFINED: f"confined, B = {parameters.boundedness:g}",
    }
    marker_interval = max(1, parameters.max_lag // 20)
    for (mode, color), marker in zip(PAPER_COLORS.items(), MARKERS):
        simulated = numbers[mode.label]
        simulated.draw_band(ax, color, ls="", marker=marker, ms=5, markevery=marker_interval, label=labels[mode])
        model = numbers[f"{mode.label}, model"]
        ax.plot(model.x, model.y, color=color, lw=1)
    ax.set(title="Simulated (markers) and Eq 2–5 (lines)", xlabel="lag (s)", ylabel="MSD (µm²)")
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.legend()
    return figure


if __name__ == "__main__":
    run_as_program()
