"""Wagner Fig 5: classified tracks of free beads (NTA) and of beads in pores (fluorescence)."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.wagner.overlays import add_segment_series, draw_legend, draw_overlay
from diffmodes.figures.wagner.recordings import RecordingParameters, segment_recording, select_recordings


@dataclass(frozen=True)
class Parameters(RecordingParameters):
    """The defaults are the paper's."""

    free_track_count: int = declare_parameter(6, "tracks shown of the NTA stand-in", minimum=1)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Segment the recordings, and fit their segments."""
    numbers = Numbers()
    names = select_recordings(context, ("NTA", "fluorescence"))
    numbers.details = {name: segment_recording(context, parameters, name) for name in names}
    for name, segmentation in numbers.details.items():
        add_segment_series(numbers, name, segmentation)
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one panel per recording."""
    figure, axes = create_panels(1, len(numbers.details), 6 if context.tracks is None else 8, 6)
    for ax, letter, (name, segmentation) in zip(axes, "AB", numbers.details.items()):
        shown = np.arange(len(segmentation.stretches))
        if name == "NTA":
            shown = shown[: parameters.free_track_count]
        draw_overlay(ax, segmentation, f"{letter}  {name}", context.image, shown)
    draw_legend(figure, *numbers.details.values())
    mark_track_source(figure, context)
    return figure


if __name__ == "__main__":
    run_as_program()
