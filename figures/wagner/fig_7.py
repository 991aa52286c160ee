"""Wagner Fig 7: classified tracks in cells (confocal), and the number of segments in each mode."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_paper_values, mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import WAGNER_COLOURS, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.wagner.overlays import add_segment_series, draw_legend, draw_overlay
from diffmodes.figures.wagner.recordings import RecordingParameters, segment_recording, select_recordings
from diffmodes.figures.wagner.training import MODE_NAMES
from diffmodes.sim.wagner import WAGNER_MODES

PAPER_SEGMENT_COUNTS = {"normal": 37, "directed": 6, "confined": 4, "anomalous": 60}


@dataclass(frozen=True)
class Parameters(RecordingParameters):
    """Only those of the forest and the segmentation."""


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Segment the recording, and fit its segments."""
    numbers = Numbers()
    (name,) = select_recordings(context, ("confocal",))
    numbers.details = segment_recording(context, parameters, name)
    add_segment_series(numbers, name, numbers.details)
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the tracks, and the segment counts beside the paper's."""
    figure, (tracks_ax, counts_ax) = create_panels(1, 2, 5.8, 6, width_ratios=[1.6, 1])
    (name,) = select_recordings(context, ("confocal",))
    draw_overlay(tracks_ax, numbers.details, name, context.image)
    segment_counts = numbers[f"{name}: segments"].y[list(WAGNER_MODES)]
    counts_ax.bar(MODE_NAMES, segment_counts, color=[WAGNER_COLOURS[mode] for mode in WAGNER_MODES])
    paper_counts = [PAPER_SEGMENT_COUNTS[mode_name] for mode_name in MODE_NAMES]
    mark_paper_values(counts_ax, MODE_NAMES, paper_counts, "paper, on its recording")
    counts_ax.set(ylabel="segments", ylim=(0, 1.15 * counts_ax.get_ylim()[1]))
    counts_ax.legend(loc="upper left")
    draw_legend(figure, numbers.details)
    mark_track_source(figure, context)
    return figure


if __name__ == "__main__":
    run_as_program()
