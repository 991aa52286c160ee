"""The entry point of the command: it selects a subcommand, and converts errors to messages and exit statuses."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
lazy from concurrent.futures import BrokenExecutor

from diffmodes.cli.arguments import parse_non_negative_integer
from diffmodes.segment.errors import InputError
from diffmodes.version import __version__

# Lazy, because the BLAS thread count must be set before NumPy loads.
lazy from diffmodes.cli import demo_command, figures_command, segment_command, simulate_command, train_command
lazy from diffmodes.cli.terminal import print_error, replace_parameter_names

EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130
ALLOCATOR_THRESHOLD = 31 << 20  # bytes; just under the largest that glibc adopts
COLLECTION_THRESHOLD = 100_000  # new objects between garbage collections


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command on `arguments`, by default those of this process, and return the exit status."""
    _configure_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack µ
    args = build_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up after `kill` as after Ctrl-C
    try:
        has_failed = args.run_command(args) is False
    except KeyboardInterrupt:
        print_error("interrupted")
        return EXIT_INTERRUPTED
    except InputError as error:
        print_error(replace_parameter_names(str(error), vars(args)))
    except OSError as error:
        print_error(f"{error.filename or args.output}: {error.strerror or error}")
    except BrokenExecutor:
        print_error("a worker process was killed, perhaps for lack of memory; try --jobs 1")
    except MemoryError:
        print_error("there is not enough memory")
    else:
        return EXIT_REFUSED if has_failed else 0
    return EXIT_REFUSED


def _configure_process() -> None:
    """Tune BLAS, the allocator and the garbage collector. The command owns its process; the library changes none."""
    # The matrices are too small for threaded BLAS to gain; --jobs parallelises whole batches instead.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # glibc returns a freed array to the system at once, so the next one costs page faults. Freeing one large
    # block raises its threshold for that.
    bytes(ALLOCATOR_THRESHOLD)
    # Nearly all objects are imported code, which is never garbage. Scanning them takes a tenth of a short run.
    gc.set_threshold(COLLECTION_THRESHOLD)
    atexit.register(gc.freeze)


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all subcommands. Each module has `add_arguments` and `run_command`."""
    parser = argparse.ArgumentParser(
        "diffmodes", description="Find the diffusion mode of every position in single-particle tracks."
    )
    parser.add_argument("--version", action="version", version=f"diffmodes {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, module, purpose in (
        ("segment", segment_command, "analyse track files"),
        ("demo", demo_command, "simulate a labelled experiment, segment it, print the score and write the report"),
        ("simulate", simulate_command, "write labelled tracks as CSV"),
        ("train", train_command, "train a model, also on your own parameter ranges"),
        ("figures", figures_command, "redraw the papers' figures and tables, and say what reproduced"),
    ):
        subparser = subparsers.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        module.add_arguments(subparser)
        subparser.set_defaults(run_command=module.run_command)
        if name != "segment":
            subparser.add_argument(
                "--seed", type=parse_non_negative_integer, default=0, help="the same seed gives the same numbers"
            )
    return parser
