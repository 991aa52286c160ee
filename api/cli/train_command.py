"""`diffmodes train`: train a method's model, and write it."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diffmodes.cli.arguments import parse_positive_integer
from diffmodes.cli.terminal import ProgressLine
from diffmodes.segment.errors import InputError
from diffmodes.segment.models.model_file import save_model
from diffmodes.segment.pipeline.methods import METHODS, Method, RangeOverrides
from diffmodes.segment.pipeline.options import Options
lazy from diffmodes.output.output_directory import check_writable, stage_outputs

DEFAULT_RANGE_LIMITS = (0.01, 1000)
RANGE_LIMITS = {
    "alpha": (0.05, 1.9),
    "steps": (10, 5000),
    "noise": (0, 1),
    "positions": (100, 100_000),
    "track_length": (2, 2000),
}
MIN_PER_MODE = 10
MAX_PER_MODE = 100_000
# The flag of each keyword that a method may declare in `training_options`.
TRAINING_FLAGS = {
    "window": "--window",
    "lag_count": "--lags",
    "released": "--released",
    "per_mode": "--per-mode",
    "rounds": "--rounds",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the subcommand's flags to `parser`."""
    add = parser.add_argument
    add("method", choices=METHODS)
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the .npz to write")
    add("--range", action="append", default=[], metavar="NAME=LOW,HIGH", help="see docs/training.md for the ranges")
    add("--window", type=parse_positive_integer, metavar="N", help="dosset: frames per window")
    add("--lags", dest="lag_count", type=parse_positive_integer, metavar="N", help="dosset: MSD lags used as inputs")
    add("--released", action="store_true", help="wagner: start from the ranges of the authors' program")
    add("--per-mode", type=parse_positive_integer, metavar="N", help="dosset and wagner: training tracks per mode")
    add("--rounds", type=parse_positive_integer, metavar="N", help="deep: training rounds; it resumes if interrupted")


def run_command(args: argparse.Namespace) -> None:
    """Train the model that `args` describes, and write it."""
    method = METHODS[args.method]
    training_options = _get_training_options(args, method)
    default_ranges = asdict(method.get_training_ranges())
    ranges = dict(_parse_range(text, default_ranges) for text in args.range)

    output: Path = args.output
    check_writable(output.parent, [output.name])
    output.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if "checkpoint" in method.training_options:
        training_options["checkpoint"] = checkpoint
    model = method.train(args.seed, ranges, ProgressLine(), **training_options)
    with stage_outputs(output.parent, f"model {output.name}") as staging_directory:
        save_model(model, staging_directory / output.name)
    if "checkpoint" in method.training_options:
        checkpoint.unlink()
    print(f"Written to {output}; use it with: diffmodes segment --method {method.name} --model {output} ...")


def _get_training_options(args: argparse.Namespace, method: Method) -> dict[str, Any]:
    """Return the validated training flags that are set, as keywords of `method.train`."""
    training_options = {name: value for name in TRAINING_FLAGS if (value := getattr(args, name))}
    if unsupported := set(training_options) - set(method.training_options):
        raise InputError(f"{TRAINING_FLAGS[min(unsupported)]} does not apply to training {method.name}")
    Options(method.name, window=args.window)  # validates the window
    if args.per_mode and not MIN_PER_MODE <= args.per_mode <= MAX_PER_MODE:
        raise InputError(f"--per-mode must be from {MIN_PER_MODE} to {MAX_PER_MODE:,}")
    return training_options


def _parse_range(text: str, default_ranges: RangeOverrides) -> tuple[str, tuple[float, float]]:
    """Return the name and the validated bounds of one --range."""
    name, _, bounds = text.partition("=")
    defaults = " ".join(f"{key}={low:g},{high:g}" for key, (low, high) in default_ranges.items())
    usage_error = InputError(f"cannot use --range {text}; the ranges and their defaults are: {defaults}")
    if name not in default_ranges:
        raise usage_error
    try:
        low, high = map(float, bounds.split(","))
    except ValueError:
        raise usage_error from None
    minimum, maximum = RANGE_LIMITS.get(name, DEFAULT_RANGE_LIMITS)
    if not minimum <= low <= high <= maximum:
        raise InputError(f"--range {name} needs {minimum:g} <= LOW <= HIGH <= {maximum:g}")
    return name, (low, high)
