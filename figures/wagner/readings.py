"""Which training set gives Wagner's errors: from the printed ranges to the authors' generators, a change at a time."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import BLACK, GREEN, GREY, MAGENTA, ORANGE, SKY, create_panels
from diffmodes.figures.plots.table_plots import draw_grouped_bars
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.wagner.table_1 import PAPER_ERRORS, count_errors
from diffmodes.figures.wagner.training import (
    WAGNER_AUGUST_2016,
    WAGNER_GENERATORS,
    ForestParameters,
    WagnerGenerator,
    get_training_with_generator,
)
from diffmodes.sim.wagner import WagnerRanges

WIDER_BOUNDEDNESS = WagnerRanges(boundedness=WAGNER_AUGUST_2016.boundedness)
GENERATORS = {
    "printed ranges": WAGNER_GENERATORS["printed"],
    "with B 1–7": WagnerGenerator(WIDER_BOUNDEDNESS),
    "and the early area formula": WagnerGenerator(WIDER_BOUNDEDNESS, uses_early_area=True),
    "and R 2–18, 30–630 steps: August 2016": WAGNER_GENERATORS["august-2016"],
    "released (B 1–21)": WAGNER_GENERATORS["released"],
}


@dataclass(frozen=True)
class Parameters(ForestParameters):
    """Only those of the forest."""


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Train one forest per generator. They share a seed, so their random draws are largely the same."""
    numbers = Numbers()
    for name, generator in GENERATORS.items():
        training = get_training_with_generator(context, parameters, generator, context.training_seeds[0])
        errors = compute_wilson_interval(*count_errors(training.oob_confusion))
        numbers.add_series(name, "mode", list(PAPER_ERRORS), "OOB error (%)", errors)
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw a group of bars per mode, with the paper's error as a line."""
    figure, (ax,) = create_panels(width=11.5, height=5)
    bar_centers = draw_grouped_bars(ax, numbers, (GREY, GREEN, MAGENTA, SKY, ORANGE))
    paper_errors = [float(value) for value in PAPER_ERRORS.values()]
    ax.hlines(paper_errors, bar_centers[0] - 0.1, bar_centers[-1] + 0.1, color=BLACK, ls=":", lw=1)
    mark_paper_values(ax, bar_centers[-1] + 0.15, paper_errors)
    ax.set(ylabel="out-of-bag error (%)")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


if __name__ == "__main__":
    run_as_program()
