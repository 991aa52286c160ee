"""`diffmodes demo`: simulate a labelled experiment, analyse it, and score the result."""

import argparse
from pathlib import Path

import numpy as np

from diffmodes.cli.arguments import parse_positive_integer
from diffmodes.cli.scenario import Scenario
from diffmodes.cli.terminal import ProgressLine, replace_parameter_names
from diffmodes.segment.pipeline.methods import DEFAULT_METHOD, METHODS
lazy from diffmodes.analysis import analyze
lazy from diffmodes.cli.simulation import simulate_table
lazy from diffmodes.output.csv_writer import write_csv
lazy from diffmodes.output.output_directory import stage_outputs
lazy from diffmodes.readers.tracks import Tracks, require_single_movie

DEFAULT_OUTPUT = Path("diffmodes-demo")
TRACKS_FILE = "simulated.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the subcommand's flags to `parser`."""
    add = parser.add_argument
    add("-o", "--output", type=Path, default=DEFAULT_OUTPUT, metavar="DIR", help=f"default: {DEFAULT_OUTPUT}")
    add("--method", choices=METHODS, default=DEFAULT_METHOD, help=f"default: {DEFAULT_METHOD}")
    add("--no-report", action="store_true", help="do not write report.html")
    add("--jobs", type=parse_positive_integer, metavar="N", help="cores to use; default: up to 4")


def run_command(args: argparse.Namespace) -> None:
    """Run the demo, with the modes that the chosen method knows."""
    modes = ",".join(mode.label for mode in METHODS[args.method].modes)
    table = simulate_table(Scenario(modes=modes, exposure=0.025, missed=0.03), args.seed)
    tracks = require_single_movie(Tracks.from_table(table))
    tracks.source.file = TRACKS_FILE
    result = analyze(tracks, args.method, jobs=args.jobs, progress=ProgressLine())
    result.save(args.output, report=not args.no_report, jobs=args.jobs)
    with stage_outputs(args.output, f"simulated {TRACKS_FILE}") as staging_directory:
        write_csv(table, staging_directory / TRACKS_FILE)

    print(replace_parameter_names(str(result), vars(args)))
    is_correct = result.positions["mode"] == table["truth"]
    error_rate = 1 - is_correct.mean()
    print(f"Against the simulated truth: {100 * error_rate:.1f} % of {len(is_correct):,} positions are wrong")
    recalls = [f"{mode} {100 * is_correct[table['truth'] == mode].mean():.1f} %" for mode in np.unique(table["truth"])]
    print(f"  found: {', '.join(recalls)}")
    hint = "" if args.no_report else f"; open {args.output / 'report.html'}"
    print(f"Written to {args.output}{hint}")
