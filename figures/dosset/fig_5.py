"""Dosset Fig 5: one track that passes through all three modes (in the paper, a virus in a cell)."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.features.runs import Runs
from diffmodes.figures.annotations import mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.dosset.drawing import draw_confinement_inset, draw_outputs
from diffmodes.figures.dosset.models import ThresholdParameters
from diffmodes.figures.dosset.recordings import segment_recording
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import DOSSET_COLOURS, create_panels
from diffmodes.figures.plots.track_plots import draw_mode_legend, draw_paths
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.verdicts import Comparison, ReplicationEstimate
from diffmodes.segment import dosset
from diffmodes.segment.labels import Labels
from diffmodes.segment.pipeline.paper_fits import fit_paper_models
from diffmodes.sim.camera import Camera, simulate
from diffmodes.sim.dosset import DOSSET_DT
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording
from diffmodes.sim.switching import plan

# The paper's values for each event, in s, µm and µm/s.
PAPER = {
    Mode.CONFINED: {"duration": "6.1", "L": "0.17", "D": "0.01"},
    Mode.DIRECTED: {"duration": "4", "speed": "0.38", "D": "0.012"},
}
UNITS = {"duration": "{time}", "L": "{length}", "speed": "{length}/{time}", "D": "{length}²/{time}"}


@dataclass(frozen=True)
class Parameters(ThresholdParameters):
    """What a run can vary."""

    diameter: float = declare_parameter(0.17, "the stand-in's diameter L (µm)", minimum=0.01)
    speed: float = declare_parameter(0.38, "the stand-in's speed V (µm/s)")
    noise: float = declare_parameter(0.01, "the stand-in's noise per axis (µm); our guess")


@dataclass(frozen=True)
class Example:
    """The track that is shown."""

    time: np.ndarray
    xy: np.ndarray
    labels: Labels
    length_unit: str
    time_unit: str


def _simulate_stand_in(context: Context, parameters: Parameters) -> Recording:
    """Return one track with the paper's two events between Brownian stretches."""
    modes = [Mode.NORMAL, Mode.CONFINED, Mode.NORMAL, Mode.DIRECTED, Mode.NORMAL]
    lengths = [70, 61, 60, 40, 60]
    D = [0.012, 0.01, 0.012, 0.012, 0.012]
    stretches = plan(0, modes, lengths, D=D, radius=parameters.diameter / 2, speed=parameters.speed)
    return simulate(context.create_rng("virus"), stretches, Camera(parameters.noise), DOSSET_DT)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the outputs along the longest of the tracks with the most modes, and the fits of its longest events."""
    numbers = Numbers()
    segmentation = segment_recording(context, parameters, _simulate_stand_in(context, parameters))
    stretches = segmentation.stretches
    mode_counts = np.sum([stretches.sum(segmentation.labels.mode == mode) > 0 for mode in dosset.OUTPUTS], axis=0)
    chosen_stretch = np.lexsort((stretches.lengths, mode_counts))[-1]
    rows = stretches.run_index == chosen_stretch

    tick_time = segmentation.tick_time
    units = segmentation.tracks.calibration
    time = segmentation.tick[rows] * tick_time
    labels = segmentation.labels.select(rows)
    for mode in dosset.OUTPUTS:
        numbers.add_series(mode.label, f"time ({units.time_unit})", time, "output", labels.probabilities[:, mode])
    numbers.details = Example(time, segmentation.xyz[rows, :2], labels, units.length_unit, units.time_unit)

    segments = segmentation.segments
    fits = fit_paper_models(segmentation.for_fitting())
    measurements = {
        "duration": (segmentation.tick[segments.stops - 1] - segmentation.tick[segments.starts] + 1) * tick_time,
        "L": fits["msd_L"],
        "speed": fits["msd_speed"] / tick_time,
        "D": fits["msd_D"] / tick_time,
    }
    for mode, quantities in PAPER.items():
        candidates = np.flatnonzero((segmentation.segment_modes == mode) & rows[segments.starts])
        values = np.full(len(quantities), np.nan)
        if candidates.size:
            longest = candidates[segments.lengths[candidates].argmax()]
            values[:] = [measurements[quantity][longest] for quantity in quantities]
        numbers.add_series(f"longest {mode.label} segment", "quantity", list(quantities), "value", values)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """List the paper's values beside the stand-in's. They are not comparable, and a user's tracks get no rows."""
    if context.tracks is not None:
        return []
    comparisons = []
    for mode, stated_values in PAPER.items():
        for (name, paper), value in zip(stated_values.items(), numbers[f"longest {mode.label} segment"].y):
            quantity = f"virus, {mode.label}: {name} ({UNITS[name].format(length='µm', time='s')})"
            comparisons.append(Comparison(quantity, paper, ReplicationEstimate(value), is_comparable=False))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the track in its detected modes beside its outputs."""
    example = numbers.details
    modes = example.labels.mode
    figure, (path_ax, outputs_ax) = create_panels(1, 2, 6.4, 5.4)
    draw_paths(path_ax, example.xy, modes, Runs(np.array([len(modes)])), example.length_unit, DOSSET_COLOURS)
    segments = Runs.from_equal_values(modes)
    confined_lengths = np.where(modes[segments.starts] == Mode.CONFINED, segments.lengths, 0)
    if confined_lengths.any():
        confined_xy = example.xy[segments.run_index == confined_lengths.argmax()]
        draw_confinement_inset(path_ax, confined_xy, example.length_unit)
    draw_mode_legend(path_ax, modes, DOSSET_COLOURS, loc="lower right")
    path_ax.set_title("a  The track, in its detected modes")
    draw_outputs(outputs_ax, example.time, example.labels, example.time_unit)
    outputs_ax.set_title("b  Outputs, bold where detected")

    lines = []
    for mode, stated_values in PAPER.items():
        values = numbers[f"longest {mode.label} segment"].y
        ours = {name: f"{value:.2g}" for name, value in zip(stated_values, values) if np.isfinite(value)}
        our_text = _format_values(ours, example.length_unit, example.time_unit) or "not found"
        lines.append(f"{mode.label}: {our_text}  (paper: {_format_values(stated_values, 'µm', 's')})")
    figure.supxlabel("\n".join(lines), size=11)
    mark_track_source(figure, context)
    return figure


def _format_values(values: dict[str, str], length_unit: str, time_unit: str) -> str:
    """Return text such as "duration 6.1 s, L 0.17 µm"."""
    return ", ".join(
        f"{name} {value} {UNITS[name].format(length=length_unit, time=time_unit)}" for name, value in values.items()
    )


if __name__ == "__main__":
    run_as_program()
