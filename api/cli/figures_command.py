"""`diffmodes figures`: run the figure scripts, and write each one's picture and numbers, and the verdicts."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
lazy from contextlib import closing

from diffmodes.cli.arguments import parse_positive_integer
from diffmodes.cli.reading_options import add_reading_arguments, get_reading_options
from diffmodes.output.plot_formats import PLOT_FORMATS
lazy from diffmodes.cli.terminal import ProgressLine
lazy from diffmodes.figures.batch import list_figures, plan_figures, render_figures
lazy from diffmodes.figures.context import Context
lazy from diffmodes.figures.parameters import describe_changes, parse_assignments
lazy from diffmodes.figures.verdicts import Comparison, build_verdict_table, summarize_verdicts
lazy from diffmodes.output.csv_writer import write_csv
lazy from diffmodes.output.output_directory import check_writable, stage_outputs
lazy from diffmodes.readers.image import read_image
lazy from diffmodes.readers.track_file import read_tracks
lazy from diffmodes.readers.tracks import require_single_movie
lazy from diffmodes.segment.errors import InputError

VERDICT_FILE = "replication.csv"
READINGS_FILE = "replication-readings.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to its parser."""
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="such as dosset-2 or wagner-table-1; default: all")
    add("-o", "--output", type=Path, default="diffmodes-figures", metavar="DIR", help="default: diffmodes-figures")
    add("--list", action="store_true", help="show the figures and their parameters, and draw nothing")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="vary a parameter, such as windows=15,31,61")
    add_size = parser.add_mutually_exclusive_group().add_argument
    add_size(
        "--full", dest="size", action="store_const", const="full", default="quick", help="the papers' sample sizes"
    )
    add_size("--tiny", dest="size", action="store_const", const="tiny", help="a smoke test: tiny samples")
    add("--format", choices=PLOT_FORMATS, default="png", help="default: png")
    add(
        "--jobs",
        type=parse_positive_integer,
        metavar="N",
        help="draw N figures at a time; default: 2, or 1 on one core",
    )
    add("--tracks", type=Path, metavar="FILE", help="your recording, for the figures that the papers drew from theirs")
    add_reading_arguments(parser)


def run_command(args: argparse.Namespace) -> None:
    """List or draw the figures that `args` names, and print a summary."""
    if args.list:
        print(list_figures(args.names))
        return
    parameters_by_name = plan_figures(args.names, args.size, parse_assignments(args.set))
    names = list(parameters_by_name)
    is_varied = any(describe_changes(parameters, args.size) for parameters in parameters_by_name.values())
    context = _create_context(args)
    inputs = [path for path in (args.tracks, args.image) if path]
    file_names = [f"{name}.{suffix}" for name in names for suffix in ("csv", args.format)]
    if not is_varied:
        file_names += [VERDICT_FILE, READINGS_FILE]
    check_writable(args.output, file_names, inputs)

    # More workers would repeat the trainings that figures share, so two is the default even with more cores.
    job_count = args.jobs or min(2, os.process_cpu_count() or 1)
    progress = ProgressLine()
    progress("drawing figures", 0, len(names))
    comparisons = {}
    with closing(render_figures(parameters_by_name, context, args.format, not is_varied, job_count)) as figures:
        for figure in figures:
            with stage_outputs(args.output, f"{figure.name}.{args.format}", inputs) as staging_directory:
                write_csv(figure.table, staging_directory / f"{figure.name}.csv")
                (staging_directory / f"{figure.name}.{args.format}").write_bytes(figure.image)
            comparisons[figure.name] = figure.comparisons
            progress("drawing figures", len(comparisons), len(names))

    print(f"{len(names)} {'figure' if len(names) == 1 else 'figures'} written to {args.output}.")
    if is_varied:
        print("Parameters were varied, so there are no verdicts.")
        return
    rows = [(name, comparison) for name in names for comparison in comparisons[name]]
    _write_verdicts(rows, args.output, inputs)
    _print_verdict_counts(rows, args.size)


def _create_context(args: argparse.Namespace) -> Context:
    """Read the user's recording, if there is one."""
    if args.tracks is None:
        if args.image:
            raise InputError("--image needs --tracks: simulated tracks are not drawn on a recorded image")
        return Context(args.size, args.seed)
    tracks = require_single_movie(read_tracks(args.tracks, **get_reading_options(args)))
    image = read_image(args.image, tracks.calibration._asdict(), args.image_pixel_size) if args.image else None
    return Context(args.size, args.seed, tracks, image)


def _write_verdicts(rows: Sequence[tuple[str, Comparison]], directory: Path, inputs: Sequence[Path]) -> None:
    """Write the comparisons under the declared readings, and those under other readings."""
    declared_rows = [(name, comparison) for name, comparison in rows if not comparison.reading]
    other_rows = [(name, comparison) for name, comparison in rows if comparison.reading]
    with stage_outputs(directory, "replication", inputs) as staging_directory:
        write_csv(build_verdict_table(declared_rows, has_reading_column=False), staging_directory / VERDICT_FILE)
        write_csv(build_verdict_table(other_rows, has_reading_column=True), staging_directory / READINGS_FILE)


def _print_verdict_counts(rows: Sequence[tuple[str, Comparison]], size: str) -> None:
    """Summarise the comparisons under the declared readings, if there are any."""
    declared = [comparison for _, comparison in rows if not comparison.reading]
    if declared:
        print(f"Values that the papers state: {summarize_verdicts(declared)}; see {VERDICT_FILE}.")
    if declared and size != "full":
        print("These verdicts rest on smaller samples than the papers'; --full gives the definitive ones.")
