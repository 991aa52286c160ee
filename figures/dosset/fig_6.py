"""Dosset Fig 6: many tracks (in the paper, of CD9) sorted into Brownian, confined and mixed."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.random import Generator

from diffmodes.features.fitting.intervals import Z_95
from diffmodes.figures.annotations import mark_paper_values, mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.dosset.models import ThresholdParameters
from diffmodes.figures.dosset.recordings import scatter_tracks, segment_recording
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLUE, GREEN, MARKERS, RED, create_panels, format_log_axes
from diffmodes.figures.plots.track_plots import draw_paths
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, ReplicationEstimate, estimate_from_samples
from diffmodes.segment import dosset
from diffmodes.segment.pipeline.measurements import compute_apparent_diffusion
from diffmodes.segment.pipeline.paper_fits import fit_paper_models
from diffmodes.sim.camera import Camera, simulate
from diffmodes.sim.dosset import DOSSET_DT
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording
from diffmodes.sim.switching import plan

COLOURS = {"Brownian": GREEN, "confined": RED, "mixed": BLUE}
PAPER_PERCENTAGES = {"Brownian": 45.6, "confined": 15.9, "mixed": 38.5}
PAPER_D = 0.23  # µm²/s
PAPER_DIAMETERS = {"confined": 0.215, "mixed": 0.273}  # µm
PAPER_DIAMETER_DEVIATIONS = {"confined": 0.068, "mixed": 0.089}  # µm
STAND_IN_MODES = {
    "Brownian": (Mode.NORMAL, Mode.NORMAL),
    "confined": (Mode.CONFINED, Mode.CONFINED),
    "mixed": (Mode.NORMAL, Mode.CONFINED),
}
MIN_DIAMETER = 0.08  # µm
FIELD_WIDTH = 40  # µm
MAX_DRAWN_TRACKS = 60


@dataclass(frozen=True)
class Parameters(ThresholdParameters):
    """What a run can vary."""

    track_count: int = declare_parameter(1000, "the stand-in's tracks", quick=300, tiny=3, minimum=1)
    frame_count: int = declare_parameter(100, "frames per stand-in track; our guess", minimum=2)
    noise: float = declare_parameter(0.02, "the stand-in's noise per axis (µm); our guess")


def _simulate_stand_in(context: Context, parameters: Parameters) -> Recording:
    """Return tracks of the three kinds, in the paper's proportions and with its diameters."""
    rng = context.create_rng("CD9")
    track_count = parameters.track_count
    kinds = rng.choice(list(PAPER_PERCENTAGES), track_count, p=np.array(list(PAPER_PERCENTAGES.values())) / 100)
    modes = np.array([STAND_IN_MODES[kind] for kind in kinds])
    diameters = np.full((track_count, 1), MIN_DIAMETER)
    for kind, mean in PAPER_DIAMETERS.items():
        samples = rng.normal(mean, PAPER_DIAMETER_DEVIATIONS[kind], np.sum(kinds == kind))
        diameters[kinds == kind, 0] = np.maximum(samples, MIN_DIAMETER)
    D = PAPER_D * rng.lognormal(0, 0.3, (track_count, 1))
    track_ids = np.arange(track_count)[:, np.newaxis]
    stretches = plan(track_ids, modes, parameters.frame_count // 2, D=D, radius=diameters / 2)
    return scatter_tracks(rng, simulate(rng, stretches, Camera(parameters.noise), DOSSET_DT), FIELD_WIDTH)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the kind and the apparent D of each track, and the diameter of each confined segment."""
    numbers = Numbers()
    segmentation = segment_recording(context, parameters, _simulate_stand_in(context, parameters))
    has_mode = np.zeros((len(segmentation.tracks), len(Mode)), dtype=bool)
    has_mode[segmentation.segment_tracks, segmentation.segment_modes] = True
    mode_counts = has_mode[:, dosset.OUTPUTS].sum(axis=1)
    conditions = [mode_counts > 1, has_mode[:, Mode.NORMAL], has_mode[:, Mode.CONFINED]]
    kinds = np.select(conditions, ["mixed", "Brownian", "confined"], "other")

    apparent_D = compute_apparent_diffusion(segmentation)
    diameters = fit_paper_models(segmentation.for_fitting())["msd_L"]
    units = segmentation.tracks.calibration
    for kind in COLOURS:
        tracks = np.flatnonzero(kinds == kind)
        D_name = f"D1-4 ({units.length_unit}²/{units.time_unit})"
        numbers.add_series(f"D, {kind}", "track", tracks, D_name, apparent_D[tracks])
        segments = np.flatnonzero((kinds[segmentation.segment_tracks] == kind) & ~np.isnan(diameters))
        numbers.add_series(f"L, {kind}", "segment", segments, f"L ({units.length_unit})", diameters[segments])
    intervals = compute_wilson_interval([np.sum(kinds == kind) for kind in COLOURS], np.sum(mode_counts > 0))
    numbers.add_series("kinds", "kind", list(COLOURS), "% of classified tracks", intervals)
    numbers.details = segmentation
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """List the paper's values beside the stand-in's. They are not comparable, and a user's tracks get no rows."""
    if context.tracks is not None:
        return []

    def estimate_mean(samples: np.ndarray) -> ReplicationEstimate:
        return estimate_from_samples(samples, len(samples)) if len(samples) else ReplicationEstimate(np.nan)

    apparent_D = np.concatenate([numbers[f"D, {kind}"].y for kind in COLOURS])
    rows = [("mean D1-4 (µm²/s)", PAPER_D, estimate_mean(apparent_D))]
    for kind, paper in PAPER_PERCENTAGES.items():
        value, low, high = numbers["kinds"].get_interval(kind)
        rows.append((f"{kind} tracks (%)", paper, ReplicationEstimate(value, (high - low) / (2 * Z_95))))
    for kind, paper in PAPER_DIAMETERS.items():
        rows.append((f"mean L, {kind} tracks (µm)", paper, estimate_mean(numbers[f"L, {kind}"].y)))
    return [Comparison(f"CD9: {name}", str(paper), estimate, is_comparable=False) for name, paper, estimate in rows]


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw some of the tracks, their apparent D, and the confinement diameters."""
    figure, (tracks_ax, D_ax, diameters_ax) = create_panels(1, 3, 5.2, 5.2, width_ratios=[1.1, 1.3, 0.8])
    segmentation = numbers.details
    units = segmentation.tracks.calibration
    longest_stretches = np.argsort(-segmentation.stretches.lengths, kind="stable")[:MAX_DRAWN_TRACKS]
    stretches, rows = segmentation.stretches.select(np.sort(longest_stretches))
    colour_indices = np.zeros(len(rows), dtype=int)
    xy = segmentation.xyz[rows, :2]
    draw_paths(tracks_ax, xy, colour_indices, stretches, units.length_unit, [RED], context.image, 0.7)
    tracks_ax.set_title("a  Some of the tracks")

    rng = context.create_rng("dosset-6 jitter")
    _draw_apparent_diffusion(D_ax, numbers, rng)
    D_ax.set_xlabel(f"D₁₋₄ ({units.length_unit}²/{units.time_unit})")
    _draw_diameters(diameters_ax, numbers, rng)
    diameters_ax.set_ylabel(f"L ({units.length_unit})")
    if (units.length_unit, units.time_unit) == ("µm", "s"):
        mark_paper_values(D_ax, [PAPER_D], [0], "the paper's mean")
        mark_paper_values(diameters_ax, [0, 1], list(PAPER_DIAMETERS.values()), None)
        figure.legend(loc="outside lower center")
    format_log_axes(D_ax.xaxis)
    mark_track_source(figure, context)
    return figure


def _draw_apparent_diffusion(ax: Axes, numbers: Numbers, rng: Generator) -> None:
    """Draw one point per track, in a row for all tracks and in the row of its kind."""
    highest_D = max(np.max(numbers[f"D, {kind}"].y, initial=1e-9) for kind in COLOURS)
    row_labels = ["all"]
    for row, (kind, marker, percentage) in enumerate(zip(COLOURS, MARKERS, numbers["kinds"].y), start=1):
        D = np.maximum(numbers[f"D, {kind}"].y, 1e-4 * highest_D)  # a logarithmic axis has no 0
        for y in (0, row):
            ax.plot(D, y + rng.uniform(-0.3, 0.3, len(D)), marker, color=COLOURS[kind], ms=3, alpha=0.6)
        row_labels.append(f"{kind}\n{percentage:.1f} % (paper {PAPER_PERCENTAGES[kind]})")
    ax.set(title="b  Apparent D (zeros at the left edge)", xscale="log")
    ax.set(yticks=range(len(row_labels)), yticklabels=row_labels, ylim=(3.5, -0.5))


def _draw_diameters(ax: Axes, numbers: Numbers, rng: Generator) -> None:
    """Draw one point per confined segment, in the column of its track's kind."""
    for x, (kind, marker) in enumerate(zip(PAPER_DIAMETERS, MARKERS[1:])):
        diameters = numbers[f"L, {kind}"].y
        ax.plot(x + rng.uniform(-0.3, 0.3, len(diameters)), diameters, marker, color=COLOURS[kind], ms=3, alpha=0.6)
    ax.set(title="c  Confinement size", xticks=[0, 1], xticklabels=list(PAPER_DIAMETERS), xlim=(-0.5, 1.5))
    if any(np.any(numbers[f"L, {kind}"].y > 0) for kind in PAPER_DIAMETERS):
        ax.set_yscale("log")
        format_log_axes(ax.yaxis)


if __name__ == "__main__":
    run_as_program()
