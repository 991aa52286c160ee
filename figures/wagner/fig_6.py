"""Wagner Fig 6: classified tracks in cells (darkfield), with the longest directed segments magnified."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from diffmodes.figures.annotations import mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import BLACK, SKY
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.wagner.overlays import add_segment_series, draw_legend, draw_overlay
from diffmodes.figures.wagner.recordings import RecordingParameters, segment_recording, select_recordings
from diffmodes.segment.pipeline.segmentation import Segmentation
from diffmodes.sim.modes import Mode

BOX_LETTERS = "ABCD"


@dataclass(frozen=True)
class Parameters(RecordingParameters):
    """Only those of the forest and the segmentation."""


def find_longest_directed_segments(segmentation: Segmentation) -> np.ndarray:
    """Return the indices of up to one segment per box, the longest first."""
    directed = np.flatnonzero(segmentation.segment_modes == Mode.DIRECTED)
    order = np.argsort(-segmentation.segments.lengths[directed], kind="stable")
    return directed[order[: len(BOX_LETTERS)]]


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Segment the recording, fit its segments, and time the boxed ones."""
    numbers = Numbers()
    (name,) = select_recordings(context, ("darkfield",))
    segmentation = numbers.details = segment_recording(context, parameters, name)
    add_segment_series(numbers, name, segmentation)
    boxed = find_longest_directed_segments(segmentation)
    durations = segmentation.segments.lengths[boxed] * segmentation.tick_time
    numbers.add_series("boxed runs", "box", list(BOX_LETTERS[: len(boxed)]), "duration", durations)
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw all tracks, and beside them each boxed one."""
    figure = Figure(figsize=(13.5, 7), layout="constrained")
    axes = figure.subplot_mosaic("mmAB;mmCD")
    segmentation = numbers.details
    draw_overlay(axes["m"], segmentation, "All tracks", context.image)
    box_color = BLACK if context.image is None else SKY
    time_unit = segmentation.tracks.calibration.time_unit
    boxed = find_longest_directed_segments(segmentation)
    stretch_indices = segmentation.stretches.run_index[segmentation.segments.starts[boxed]]
    for letter, stretch, duration in zip(BOX_LETTERS, stretch_indices, numbers["boxed runs"].y):
        title = f"{letter}  directed for {duration:.3g} {time_unit}"
        draw_overlay(axes[letter], segmentation, title, stretch_indices=np.array([stretch]))
        xy = segmentation.xyz[segmentation.stretches.run_index == stretch, :2]
        left, top = xy.min(axis=0)
        width, height = np.ptp(xy, axis=0)
        axes["m"].add_patch(Rectangle((left, top), width, height, fill=False, ec=box_color))
        axes["m"].text(left, top, letter, va="bottom", weight="bold", color=box_color)
    for letter in BOX_LETTERS[len(boxed) :]:
        axes[letter].set_axis_off()
    draw_legend(figure, segmentation)
    mark_track_source(figure, context)
    return figure


if __name__ == "__main__":
    run_as_program()
