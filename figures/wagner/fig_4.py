"""Wagner Fig 4: the share of each mode in each kind of recording."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator

from diffmodes.features.msd_fits import divide_or_default
from diffmodes.figures.annotations import mark_paper_values, mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import WAGNER_COLOURS, create_panels
from diffmodes.figures.plots.table_plots import draw_grouped_bars
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.verdicts import Comparison, ReplicationEstimate, estimate_from_samples
from diffmodes.figures.wagner.overlays import fit_segments
from diffmodes.figures.wagner.recordings import STAND_INS, RecordingParameters, segment_recording, select_recordings
from diffmodes.segment.pipeline.segmentation import Segmentation
from diffmodes.sim.modes import Mode
from diffmodes.sim.wagner import WAGNER_MODES

BOOTSTRAP_COUNT = 200
PAPER_SHARES: dict[str, dict[Mode, float]] = {  # per cent of positions, where the paper's text gives them
    "NTA": {Mode.NORMAL: 98},
    "darkfield": {Mode.NORMAL: 10.9, Mode.DIRECTED: 7.3, Mode.CONFINED: 3.4, Mode.ANOMALOUS: 78.4},
    "confocal": {Mode.NORMAL: 30},
    "fluorescence": {Mode.NORMAL: 0.75, Mode.CONFINED: 70, Mode.ANOMALOUS: 30},
}


@dataclass(frozen=True)
class Parameters(RecordingParameters):
    """Only those of the forest and the segmentation."""


def resample_shares(rng: Generator, segmentation: Segmentation) -> tuple[np.ndarray, np.ndarray]:
    """Return the (modes,) per cent of the classified positions, and (resamples, modes) of it over resampled tracks."""
    counts = np.zeros((len(segmentation.tracks), len(Mode)))
    np.add.at(counts, (segmentation.segment_tracks, segmentation.segment_modes), segmentation.segments.lengths)
    counts = counts[:, WAGNER_MODES]
    resampled = [counts[rng.integers(len(counts), size=len(counts))] for _ in range(BOOTSTRAP_COUNT)]
    totals = np.array([sample.sum(axis=0) for sample in [counts, *resampled]])
    shares = 100 * divide_or_default(totals, totals.sum(axis=1, keepdims=True), np.nan)
    return shares[0], shares[1:]


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Tabulate the shares, with bootstrap intervals over the tracks."""
    numbers = Numbers()
    rng = context.create_rng("wagner-4")
    names = select_recordings(context, tuple(STAND_INS))
    intervals = []
    for name in names:
        shares, resampled_shares = resample_shares(rng, segment_recording(context, parameters, name))
        intervals.append(np.column_stack([shares, *np.percentile(resampled_shares, [2.5, 97.5], axis=0)]))
    for index, mode in enumerate(WAGNER_MODES):
        mode_intervals = [recording_intervals[index] for recording_intervals in intervals]
        numbers.add_series(mode.label, "recording", names, "% of classified positions", mode_intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """List the values of the paper's free beads beside ours. The tracks are not the paper's, so there is no verdict."""
    (name,) = select_recordings(context, ("NTA",))
    segmentation = segment_recording(context, parameters, name)
    shares, resampled_shares = resample_shares(context.create_rng("wagner-4"), segmentation)
    is_classified = segmentation.segment_modes != Mode.UNDETERMINED
    _, segment_counts = np.unique(segmentation.segment_tracks[is_classified], return_counts=True)
    D_values = [fit.D for fit in fit_segments(segmentation, Mode.NORMAL)]
    statements = [
        (
            "normal positions (%)",
            "98",
            ReplicationEstimate(shares[Mode.NORMAL], resampled_shares[:, Mode.NORMAL].std()),
        ),
        ("segments per track", "1.14", _estimate_mean(segment_counts)),
        ("mean D (µm²/s)", "3.87", _estimate_mean(np.array(D_values))),
    ]
    return [
        Comparison(f"free beads: {quantity}", paper_value, estimate, is_comparable=False)
        for quantity, paper_value, estimate in statements
    ]


def _estimate_mean(values: np.ndarray) -> ReplicationEstimate:
    """Return the mean of independent values; NaN if there are none."""
    return estimate_from_samples(values, len(values)) if len(values) > 0 else ReplicationEstimate(np.nan)


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw a group of bars per recording."""
    figure, (ax,) = create_panels(width=10, height=5.2)
    bar_centers = draw_grouped_bars(ax, numbers, [WAGNER_COLOURS[mode] for mode in WAGNER_MODES])
    if context.tracks is None:
        paper_shares = [PAPER_SHARES[name].get(mode, np.nan) for mode in WAGNER_MODES for name in STAND_INS]
        mark_paper_values(ax, bar_centers.ravel(), paper_shares, "paper, on its recordings")
    ax.set(ylabel="% of classified positions", ylim=(0, 103))
    figure.legend(loc="outside lower center", ncols=5)
    mark_track_source(figure, context)
    return figure


if __name__ == "__main__":
    run_as_program()
