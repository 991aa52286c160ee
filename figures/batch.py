"""Run many figure scripts, in worker processes that share their trained models."""

import io
import tempfile
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from diffmodes.features.parallel import start_processes
from diffmodes.figures.catalog import FIGURE_MODULES, START_ORDER
from diffmodes.figures.context import Context
from diffmodes.figures.parameters import Size, build_parameters, describe_parameters
from diffmodes.figures.plots.style import apply_style
from diffmodes.figures.scripts import import_script, run_script
from diffmodes.figures.verdicts import Comparison
from diffmodes.segment.errors import InputError


@dataclass(frozen=True)
class RenderedFigure:
    """One figure, ready to be written.

    Attributes
    ----------
    name : such as "dosset-2".
    image : the contents of the picture file.
    table : its numbers, as columns.
    comparisons : our values beside the paper's.
    """

    name: str
    image: bytes
    table: dict[str, np.ndarray]
    comparisons: list[Comparison]


def list_figures(names: Sequence[str]) -> str:
    """Describe the figures `names`, or all if there are none, each with its parameters and their defaults."""
    lines = []
    for name in names or FIGURE_MODULES:
        script = import_script(name)
        summary = (script.__doc__ or "").partition("\n")[0]
        lines.append(f"{name}: {summary}")
        lines += [f"    {line}" for line in describe_parameters(script.Parameters)]
    return "\n".join(lines)


def plan_figures(names: Sequence[str], size: Size, overrides: Mapping[str, str]) -> dict[str, Any]:
    """Return each figure's checked `Parameters`, by figure name.

    Without `names`, these are all figures, or with `overrides` all that have such a parameter.
    """
    parameters_by_name = {}
    known_names: dict[str, None] = {}
    for name in names or FIGURE_MODULES:
        parameter_class = import_script(name).Parameters
        own_names = dict.fromkeys(declaration.name for declaration in fields(parameter_class))
        known_names |= own_names
        own_overrides = {key: value for key, value in overrides.items() if key in own_names}
        if names or own_overrides or not overrides:
            try:
                parameters_by_name[name] = build_parameters(parameter_class, size, own_overrides)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
    for key in overrides:
        if key not in known_names:
            raise InputError(f"unknown parameter '{key}'; the parameters are: {', '.join(known_names) or 'none'}")
    return parameters_by_name


def render_figures(
    parameters_by_name: Mapping[str, Any], context: Context, image_format: str, give_verdicts: bool, job_count: int
) -> Generator[RenderedFigure]:
    """Yield each figure as soon as it is finished. The results do not depend on `job_count`."""
    names = [name for name in dict.fromkeys([*START_ORDER, *FIGURE_MODULES]) if name in parameters_by_name]
    if min(job_count, len(names)) == 1:
        for name in names:
            yield _render_figure(name, parameters_by_name[name], context, image_format, give_verdicts)
        return

    with (
        tempfile.TemporaryDirectory(prefix="diffmodes-") as cache_directory,
        start_processes(min(job_count, len(names))) as executor,
    ):
        context = replace(context, cache_directory=Path(cache_directory))
        futures = [
            executor.submit(_render_figure, name, parameters_by_name[name], context, image_format, give_verdicts)
            for name in names
        ]
        for future in as_completed(futures):
            yield future.result()


def _render_figure(
    name: str, parameters: Any, context: Context, image_format: str, give_verdicts: bool
) -> RenderedFigure:
    """Run one script, and encode its picture."""
    result = run_script(import_script(name), context, parameters, give_verdicts)
    image = io.BytesIO()
    with apply_style():
        result.figure.savefig(image, format=image_format)
    return RenderedFigure(name, image.getvalue(), result.numbers.build_table(), result.comparisons)
