"""The out-of-bag error against the number of trees, on which Wagner's choice of 500 rests."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import BLUE, create_panels, format_log_axes
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.wagner.training import TrainingParameters, get_training


@dataclass(frozen=True)
class Parameters(TrainingParameters):
    """Only those of the forest."""


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Tabulate the error after each tree."""
    numbers = Numbers()
    training = get_training(context, parameters)
    errors = compute_wilson_interval(training.oob_curve * training.oob_track_counts, training.oob_track_counts)
    numbers.add_series("OOB error", "trees", np.arange(parameters.tree_count) + 1, "OOB error (%)", errors)
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the curve on a logarithmic axis, with the paper's error at 500 trees."""
    figure, (ax,) = create_panels(width=7.5, height=4.6)
    numbers["OOB error"].draw_band(ax, BLUE, label=f"{parameters.generator} generator")
    mark_paper_values(ax, [500], [7.2])
    ax.set(xlabel="trees", ylabel="out-of-bag error (%)", xscale="log", ylim=(0, None))
    format_log_axes(ax.xaxis)
    ax.legend()
    return figure


if __name__ == "__main__":
    run_as_program()
