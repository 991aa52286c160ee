"""The parameters of a figure: how a script declares them, and how a caller overrides them."""

from collections.abc import Mapping, Sequence
from dataclasses import Field, field, fields
from math import inf, isfinite
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from diffmodes.segment.errors import InputError

type Size = Literal["full", "quick", "tiny"]
SIZES = ("full", "quick", "tiny")


def declare_parameter(
    default: Any,
    description: str,
    *,
    quick: Any = None,
    tiny: Any = None,
    minimum: float = 0,
    maximum: float = inf,
    choices: Sequence[str] = (),
) -> Any:
    """Declare one field of a figure script's `Parameters` dataclass.

    The field's type is int, float, str or a tuple of one of them: `tuple[int, ...]` or `tuple[float, float]`.

    Parameters
    ----------
    default : the paper's value, which a run of size "full" uses.
    description : one line for `diffmodes figures --list`, with the unit.
    quick, tiny : smaller defaults for those sizes. `tiny` defaults to `quick`, and `quick` to `default`.
    minimum, maximum : the inclusive range of each number.
    choices : the allowed values of each string.

    Returns
    -------
    A dataclass field.
    """
    quick = default if quick is None else quick
    tiny = quick if tiny is None else tiny
    metadata = {
        "description": description,
        "defaults": {"full": default, "quick": quick, "tiny": tiny},
        "minimum": minimum,
        "maximum": maximum,
        "choices": tuple(choices),
    }
    return field(default=default, metadata=metadata)


def build_parameters(parameter_class: type, size: Size, overrides: Mapping[str, Any]) -> Any:
    """Return a script's `Parameters` with the defaults of `size`, except for `overrides`."""
    declarations = {declaration.name: declaration for declaration in fields(parameter_class)}
    annotations = get_type_hints(parameter_class)
    values = {name: declaration.metadata["defaults"][size] for name, declaration in declarations.items()}
    for name, value in overrides.items():
        if name not in declarations:
            raise InputError(f"unknown parameter '{name}'; the parameters are: {', '.join(declarations) or 'none'}")
        values[name] = _convert_value(value, annotations[name], declarations[name])
    return parameter_class(**values)


def describe_changes(parameters: Any, size: Size) -> list[str]:
    """Return "name = value" for each parameter that has neither the paper's value nor the default of `size`."""
    changes = []
    for declaration in fields(parameters):
        value = getattr(parameters, declaration.name)
        if value not in (declaration.default, declaration.metadata["defaults"][size]):
            changes.append(f"{declaration.name} = {format_value(value)} (default {format_value(declaration.default)})")
    return changes


def describe_parameters(parameter_class: type) -> list[str]:
    """Return one line per parameter, with its default in the syntax of `--set` and its description."""
    lines = []
    for declaration in fields(parameter_class):
        assignment = f"{declaration.name}={format_value(declaration.default)}"
        line = f"{assignment:<38} {declaration.metadata['description']}"
        if choices := declaration.metadata["choices"]:
            line += f" [{', '.join(choices)}]"
        quick_default = declaration.metadata["defaults"]["quick"]
        if quick_default != declaration.default:
            line += f" ({format_value(quick_default)} without --full)"
        lines.append(line)
    return lines


def parse_assignments(assignments: Sequence[str]) -> dict[str, str]:
    """Convert the arguments of `--set`, such as ["windows=15,31"], to {"windows": "15,31"}."""
    overrides = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise InputError(f"expected NAME=VALUE, such as windows=15,31,61, but got '{assignment}'")
        overrides[name.strip()] = value
    return overrides


def format_value(value: Any) -> str:
    """Return a parameter's value in the syntax of `--set`."""
    if isinstance(value, tuple):
        return ",".join(map(format_value, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _convert_value(value: Any, annotation: Any, declaration: Field) -> Any:
    """Convert text, a scalar or a sequence to the type `annotation`."""
    if get_origin(annotation) is not tuple:
        return _convert_scalar(value, annotation, declaration)
    items = value.split(",") if isinstance(value, str) else np.ravel(value).tolist()
    item_types = get_args(annotation)
    is_variable_length = item_types[-1] is Ellipsis
    if not items or not (is_variable_length or len(items) == len(item_types)):
        expected_count = "one or more" if is_variable_length else len(item_types)
        raise InputError(f"parameter '{declaration.name}' takes {expected_count} values, but got {len(items)}")
    converted = tuple(_convert_scalar(item, item_types[0], declaration) for item in items)
    if is_variable_length and len(set(converted)) < len(converted):
        raise InputError(f"parameter '{declaration.name}' repeats a value: {format_value(converted)}")
    return converted


def _convert_scalar(value: Any, scalar_type: type, declaration: Field) -> Any:
    """Convert one value to int, float or str, and check it against the declared range or choices."""
    requirement = f"parameter '{declaration.name}' must be"
    if scalar_type is str:
        text = str(value).strip()
        choices = declaration.metadata["choices"]
        if choices and text not in choices:
            raise InputError(f"{requirement} one of {', '.join(choices)}, but got '{text}'")
        return text

    try:
        number = float(value)
    except TypeError, ValueError:
        number = np.nan
    if not isfinite(number) or scalar_type(number) != number:
        raise InputError(f"{requirement} {'an integer' if scalar_type is int else 'a number'}, but got '{value}'")
    if number < declaration.metadata["minimum"]:
        raise InputError(f"{requirement} at least {declaration.metadata['minimum']:g}, but got {number:g}")
    if number > declaration.metadata["maximum"]:
        raise InputError(f"{requirement} at most {declaration.metadata['maximum']:g}, but got {number:g}")
    return scalar_type(number)
