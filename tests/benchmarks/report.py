"""Time the writing of report.html, beside another release, and print a Markdown table.

    python tests/benchmarks/report.py BASELINE_PYTHON

BASELINE_PYTHON is the interpreter of an environment with that release. It analyses and saves each input once, and both
releases write the report of that result. A time is CPU time, the best of several new processes, with the imports.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from markdown_table import print_heading, print_row

ROUND_COUNT = 3
CASES = {  # the numbers of files, of tracks in a file, and of positions in a track
    "one track of 100 positions": (1, 1, 100),
    "1,000,000 positions in tracks of 200": (1, 5000, 200),
    "500,000 positions in tracks of 2": (1, 250_000, 2),
    "1,000 movies of 200 positions": (1000, 5, 40),
}
SAVE_RESULT = """
import sys, numpy as np, diffmodes
file_count, track_count, length = map(int, sys.argv[1:])
rng = np.random.default_rng(0)
track, frame = np.indices((track_count, length)).reshape(2, -1)
files = []
for _ in range(file_count):
    paths = rng.uniform(0, 50, (2, track_count, 1)) + rng.normal(0, 0.1, (2, track_count, length)).cumsum(axis=2)
    x, y = paths.reshape(2, -1)
    files.append(diffmodes.Tracks.from_table({"track": track, "frame": frame, "x": x, "y": y}))
diffmodes.analyze(files, jobs=1).save("result", report=False)
"""
WRITE_REPORT = """
import pathlib, time, diffmodes
result = diffmodes.load_result("result")
start = time.process_time()
from diffmodes.report.writer import write_report
write_report(result.files, result.settings, result.comparisons, pathlib.Path(), True, None, None, None)
print(time.process_time() - start)
"""


def run_script(python, script, directory, *arguments):
    return subprocess.check_output([python, "-c", script, *map(str, arguments)], cwd=directory, text=True)


def main(baseline):
    print_heading("input", "page", "time", "baseline", "ratio")
    for name, sizes in CASES.items():
        with tempfile.TemporaryDirectory() as directory:
            run_script(baseline, SAVE_RESULT, directory, *sizes)
            times = {baseline: [], sys.executable: []}
            for python in [*times] * ROUND_COUNT:
                times[python].append(float(run_script(python, WRITE_REPORT, directory)))
            megabytes = Path(directory, "report.html").stat().st_size / 1e6
        old, new = min(times[baseline]), min(times[sys.executable])
        print_row(name, f"{megabytes:.1f} MB", f"{new:.2g} s", f"{old:.2g} s", f"{old / new:.1f}x")


if __name__ == "__main__":
    main(sys.argv[1])
