"""Run a figure script: by name from Python, or as a program of its own.

A script is a module that defines

    Parameters                               a frozen dataclass, with the paper's values as defaults
    compute(context, parameters)             -> Numbers
    draw(numbers, context, parameters)       -> matplotlib.figure.Figure
    compare(numbers, context, parameters)    -> list[Comparison]; optional, and skipped in a varied run
"""

import argparse
import csv
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_changes, mark_size
from diffmodes.figures.catalog import FIGURE_MODULES
from diffmodes.figures.context import Context
from diffmodes.figures.parameters import (
    Size,
    build_parameters,
    describe_changes,
    describe_parameters,
    parse_assignments,
)
from diffmodes.figures.plots.style import apply_style
from diffmodes.figures.plots.track_plots import BackgroundImage
from diffmodes.figures.series import Numbers
from diffmodes.figures.verdicts import Comparison
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import MovieTracks


@dataclass(frozen=True)
class FigureResult:
    """What a figure script produced.

    Attributes
    ----------
    numbers : the plotted series by name, each with `x`, `y`, `low` and `high`.
    figure : the Matplotlib figure.
    comparisons : our values beside the paper's, each with its `verdict`; empty in a varied run.
    """

    numbers: Numbers
    figure: Figure
    comparisons: list[Comparison]


def make_figure(
    name: str,
    *,
    size: Size = "quick",
    seed: int = 0,
    tracks: MovieTracks | None = None,
    image: BackgroundImage | None = None,
    **overrides: Any,
) -> FigureResult:
    """Compute and draw one figure, without writing a file.

    Parameters
    ----------
    name : such as "dosset-2". `diffmodes figures --list` shows the names and each figure's parameters.
    size : "full" for the papers' sample sizes, "quick" for smaller ones, "tiny" for a smoke test.
    seed : the same seed gives the same numbers.
    tracks, image : a recording, for the figures that the papers drew from theirs.
    **overrides : parameters to vary, such as `windows=(15, 31, 61)`.

    Returns
    -------
    FigureResult, with `numbers`, `figure` and `comparisons`.
    """
    script = import_script(name)
    context = Context(size, seed, tracks, image)
    return run_script(script, context, build_parameters(script.Parameters, size, overrides))


def import_script(name: str) -> ModuleType:
    """Return the module that draws the figure `name`."""
    if name not in FIGURE_MODULES:
        raise InputError(f"there is no figure '{name}'; the figures are {', '.join(FIGURE_MODULES)}")
    return import_module(f"diffmodes.figures.{FIGURE_MODULES[name]}")


def run_script(script: ModuleType, context: Context, parameters: Any, give_verdicts: bool = True) -> FigureResult:
    """Compute and draw a script's figure, and compare it with the paper unless a parameter was changed."""
    changes = describe_changes(parameters, context.size)
    numbers = script.compute(context, parameters)
    comparisons = []
    if give_verdicts and not changes and hasattr(script, "compare"):
        comparisons = script.compare(numbers, context, parameters)
    with apply_style():
        figure = script.draw(numbers, context, parameters)
        if changes:
            mark_changes(figure, changes)
        mark_size(figure, context)
    return FigureResult(numbers, figure, comparisons)


def run_as_program(arguments: Sequence[str] | None = None) -> None:
    """Run the script that Python was started with, and write NAME.png and NAME.csv to the working directory.

    NAME is the script's file name. There are no verdicts, because a copy of a script may have been edited.
    """
    script = sys.modules["__main__"]
    parser = argparse.ArgumentParser(
        description=script.__doc__,
        epilog="parameters:\n  " + "\n  ".join(describe_parameters(script.Parameters)),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="vary a parameter")
    parser.add_argument("--full", dest="size", action="store_const", const="full", help="the papers' sample sizes")
    parser.add_argument("--tiny", dest="size", action="store_const", const="tiny", help="a smoke test")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same numbers")
    options = parser.parse_args(arguments)
    try:
        context = Context(options.size or "quick", options.seed)
        parameters = build_parameters(script.Parameters, context.size, parse_assignments(options.set))
        result = run_script(script, context, parameters, give_verdicts=False)
    except InputError as error:
        parser.error(str(error))

    stem = Path(sys.argv[0]).stem
    with apply_style():
        result.figure.savefig(f"{stem}.png")
    table = result.numbers.build_table()
    with open(f"{stem}.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values())])
    print(f"Wrote {stem}.png and {stem}.csv")
