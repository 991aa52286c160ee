"""Time each feature through the API and the command, beside its peer, and print Markdown tables.

    python tests/benchmarks/speed.py [--baseline PYTHON] [WORD...]

docs/performance.md says how to install the peers. Only rows whose name holds one of the words are run. --baseline names
the interpreter of an environment with another release, whose command is timed too. Each measurement has its own
process, and the best time counts. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from markdown_table import print_heading, print_row
lazy import cases

HERE = Path(__file__).resolve().parent
MIN_TOTAL_SECONDS = 1.0  # a faster call is repeated until this much time has passed
MAX_IMPORT_SECONDS = 3.0  # a faster call is measured again, because the first may have imported modules
ROUND_COUNT = 2  # we and the peer alternate, so that a burst of load on the machine does not affect only one
SEGMENT = "segment {} -o out --no-report"


@dataclass(frozen=True)
class ApiCase:
    name: str  # cases.py has prepare_<name>
    peer: str | None
    size_unit: str
    sizes: tuple[int, ...]
    max_peer_size: int | None = None  # a slow peer is timed on this size, and scaled up


@dataclass(frozen=True)
class CommandCase:
    name: str
    track_lengths: str | None  # the arguments of cases.write_track_file, as Python source
    arguments: str = SEGMENT
    new_arguments: str = ""  # flags that the baseline does not have


@dataclass(frozen=True, order=True)
class Measurement:
    seconds: float
    megabytes: float


API_CASES = [
    ApiCase("forest_fit", "scikit-learn", "rows", (1000, 20_000)),
    ApiCase("forest_fit_on_two_cores", "scikit-learn", "rows", (20_000,)),
    ApiCase("importance", "scikit-learn", "rows", (1000, 20_000)),
    ApiCase("forest_prediction", "scikit-learn", "rows", (100, 100_000)),
    ApiCase("msd", "tidynamics", "tracks", (10, 10_000)),
    ApiCase("msd_with_gaps", "trackpy", "tracks", (10, 10_000), 1000),
    ApiCase("simulation", "andi-datasets", "tracks", (10, 10_000), 1000),
    ApiCase("window_features", "the literal loop", "windows", (100, 100_000), 1000),
    ApiCase("classification", "wagner", "positions", (250, 250_000)),
    ApiCase("reading", "pandas", "rows", (1000, 1_000_000)),
    ApiCase("writing", "pandas", "positions", (1000, 1_000_000)),
    ApiCase("analysis", None, "positions", (100, 1_000_000)),
]
COMMAND_CASES = [
    CommandCase("one track of 100", "[100]"),
    CommandCase("one track of 100, with the report", "[100]", "segment {} -o out"),
    CommandCase("100,000 positions", "[250] * 400"),
    CommandCase("100,000 positions, dosset", "[250] * 400", SEGMENT + " --method dosset"),
    CommandCase("100,000 positions, wagner", "[250] * 400", SEGMENT + " --method wagner"),
    # A file without any step is refused, so one track has steps.
    CommandCase("100,000 tracks of one position", "[100] + [1] * 100_000"),
    CommandCase("40 files of 6,000 positions", "[100] * 2400, 40"),
    CommandCase("1,000 movies of 300 positions in one table", "[100] * 3000, 1000, True"),
    CommandCase("1,000,000 positions", "[250] * 4000"),
    CommandCase("1,000,000 positions, `--states off`", "[250] * 4000", new_arguments="--states off"),
    CommandCase("1,000,000 positions, `--jobs 1`", "[250] * 4000", SEGMENT + " --jobs 1"),
    CommandCase("1,000,000 positions, with the report", "[250] * 4000", "segment {} -o out"),
    CommandCase("1,000,000 as one track", "[1_000_000]"),
    CommandCase("1,000,000 as tracks of 10", "[10] * 100_000"),
    CommandCase("10,000,000 positions", "[250] * 40_000"),
    CommandCase("simulate 1,000,000 positions", None, "simulate -o simulated.csv --tracks 4000 --frames 250"),
    CommandCase("demo", None, "demo -o out"),
]


def measure_best_time(call):
    times = []
    while sum(times) < MIN_TOTAL_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def run_python(*arguments, interpreter=sys.executable):
    """Return the last line that the process printed, and its peak memory in MB."""
    process = subprocess.Popen([interpreter, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(output)
    units_per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    return output.strip().rpartition("\n")[2], usage.ru_maxrss / units_per_megabyte


def print_case_time(name, implementation, size):
    """Time one API call. This runs in the measured process."""
    call = getattr(cases, f"prepare_{name}")(implementation, size)
    seconds = measure_best_time(call)
    print(min(seconds, measure_best_time(call)) if seconds < MAX_IMPORT_SECONDS else seconds)


def measure_api(name, implementation, size):
    seconds, megabytes = run_python("-c", f"import speed; speed.print_case_time({name!r}, {implementation!r}, {size})")
    return Measurement(float(seconds), megabytes)


def measure_command(arguments, interpreter=sys.executable):
    peaks = []
    seconds = measure_best_time(lambda: peaks.append(run_python(*arguments, interpreter=interpreter)[1]))
    return Measurement(seconds, max(peaks))


def format_measurement(measurement):
    return [f"{measurement.seconds:.3g}", f"{measurement.megabytes:.0f}"]


def build_api_row(case, size):
    peer_size = min(size, case.max_peer_size or size)
    ours = []
    theirs = []
    for _ in range(ROUND_COUNT):
        ours.append(measure_api(case.name, "ours", size))
        if case.peer:
            theirs.append(measure_api(case.name, case.peer, peer_size))
    cells = [case.name.replace("_", " "), f"{size:,} {case.size_unit}", *format_measurement(min(ours))]
    if not case.peer:
        return [*cells, "", "", "", ""]
    peer = Measurement(min(theirs).seconds * size / peer_size, min(theirs).megabytes)
    peer_name = f"{case.peer} *" if peer_size < size else case.peer
    return [*cells, peer_name, *format_measurement(peer), f"{peer.seconds / min(ours).seconds:.1f}"]


def build_command_row(case, baseline_interpreter):
    path = None
    if case.track_lengths:
        path, _ = run_python("-c", f"import cases; print(cases.write_track_file({case.track_lengths}))")
    arguments = ["-m", "diffmodes", *case.arguments.format(path).split()]
    ours = measure_command([*arguments, *case.new_arguments.split()])
    cells = [case.name, *format_measurement(ours)]
    if not baseline_interpreter:
        return cells
    baseline = measure_command(arguments, baseline_interpreter)
    return [*cells, *format_measurement(baseline), f"{baseline.seconds / ours.seconds:.2f}"]


def select_cases(all_cases, words):
    return [case for case in all_cases if not words or any(word in case.name for word in words)]


def print_tables(words, baseline_interpreter):
    print_heading("API", "size", "s", "MB", "peer", "its s", "its MB", "times faster")
    for case in select_cases(API_CASES, words):
        for size in case.sizes:
            print_row(*build_api_row(case, size))
    print("\n\\* Timed on a part of the input, and scaled up.\n")
    baseline_headings = ["baseline s", "baseline MB", "times faster"] if baseline_interpreter else []
    print_heading("command", "s", "MB", *baseline_headings)
    for case in select_cases(COMMAND_CASES, words):
        print_row(*build_command_row(case, baseline_interpreter))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--baseline")
    args = parser.parse_args()
    os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), str(HERE.parent / "helpers")])
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        print_tables(args.words, args.baseline)
