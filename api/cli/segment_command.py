"""`diffmodes segment`: analyse track files, and write the tables and the report."""

import argparse
from dataclasses import fields
from pathlib import Path

from diffmodes.cli.arguments import parse_positive_integer
from diffmodes.cli.reading_options import add_reading_arguments, get_reading_options
from diffmodes.cli.terminal import ProgressLine, print_error, replace_parameter_names
from diffmodes.output.plot_formats import PLOT_FORMATS
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.methods import DEFAULT_METHOD, METHODS
from diffmodes.segment.pipeline.options import Options
from diffmodes.sim.modes import MODES
lazy from diffmodes.analysis import get_worker_count
lazy from diffmodes.cli.batch import analyze_files
lazy from diffmodes.output.output_directory import check_writable
lazy from diffmodes.readers.directories import find_inputs
lazy from diffmodes.result import build_result

MAIN_OUTPUTS = ("positions.csv", "segments.csv", "tracks.csv", "settings.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the subcommand's flags to `parser`."""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="track files, or directories as conditions")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="directory for the results")
    add_reading_arguments(parser)

    add = parser.add_argument_group("finding modes").add_argument
    add("--method", choices=METHODS, default=DEFAULT_METHOD, help=f"default: {DEFAULT_METHOD}")
    add("--modes", metavar="A,B,C", help=f"choose only from these: {', '.join(MODES)}")
    add("--independent", action="store_true", help="classify each track without the context of its file")
    add("--window", type=int, metavar="N", help="frames per window, for dosset (31) and wagner (60)")
    add("--resample", metavar="N|auto", help="wagner: use every N-th position of a window")
    add("--model", type=Path, metavar="FILE", help="a model from 'diffmodes train'")

    add = parser.add_argument_group("drift (by default, subtracted if it is clear and rigid)").add_argument
    add("--keep-drift", action="store_true", help="subtract nothing")
    add("--remove-drift", action="store_true", help="always subtract the mean step of all tracks")

    add = parser.add_argument_group("finding diffusive states").add_argument
    add("--states", metavar="auto|N|off", help="the number of states; default: auto for deep, off otherwise")
    add("--focal-depth", type=float, metavar="UM", help="correct the states' shares for molecules that leave this slab")
    add("--max-jump", type=float, metavar="UM", help="the tracker's search radius; by default it is detected")

    add = parser.add_argument_group("fitting parameters").add_argument
    add("--exposure", type=float, metavar="S", help="exposure time; by default it is estimated")
    add("--noise", type=float, metavar="UM", help="localisation error per axis; by default it is estimated")

    add = parser.add_argument_group("output").add_argument
    add("--reference", metavar="CONDITION", help="compare the other conditions with this one; default: the first")
    add("--track-msd", action="store_true", help="also write each track's MSD curve")
    add("--no-report", action="store_true", help="do not write report.html")
    add("--plots", choices=PLOT_FORMATS, help="also save each of the report's plots as a file")
    parser.add_argument("--jobs", type=parse_positive_integer, metavar="N", help="cores to use; default: up to 4")


def run_command(args: argparse.Namespace) -> bool:
    """Analyse the files that `args` names. Return False if any of them was refused."""
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    reading_options = get_reading_options(args)
    progress = ProgressLine()
    inputs, skipped = find_inputs(args.files)
    check_writable(args.output, MAIN_OUTPUTS, list(inputs))  # fail before the analysis, not after it
    if args.image and not args.image.is_file():
        raise InputError(f"{args.image}: no such image")

    worker_count = get_worker_count(args.jobs)
    model = options.select_model(progress)
    file_results, refused = analyze_files(inputs, reading_options, options, model, worker_count, progress)
    skipped += refused
    failures = [entry for entry in skipped if entry.is_failure]
    for failure in failures:
        print_error(f"{failure.path}: {replace_parameter_names(failure.cause, vars(args))}")
    if not file_results:
        return False

    result = build_result(file_results, options, model, skipped)
    progress("writing", 0, 1)
    result.save(
        args.output,
        report=not args.no_report,
        plots=args.plots,
        jobs=worker_count,
        track_msd=args.track_msd,
        image=args.image,
        image_pixel_size=args.image_pixel_size,
    )
    progress("writing", 1, 1)
    print(replace_parameter_names(str(result), vars(args)))
    hint = "" if args.no_report else f"; open {args.output / 'report.html'}"
    print(f"Written to {args.output}{hint}")
    return not failures
