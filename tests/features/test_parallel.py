"""Worker processes keep the order of their items, and do not outlive their parent."""

import subprocess
import sys

from diffmodes.features.parallel import map_in_processes

# The workers inherit the output pipe, so it closes only when they have all ended.
PARENT_SCRIPT = """
import time
from diffmodes.features.parallel import start_processes

with start_processes(2) as executor:
    executor.submit(int).result()
    futures = [executor.submit(time.sleep, 100) for _ in range(2)]
    print("started", flush=True)
    futures[0].result()
"""


def test_values_are_in_the_order_of_the_items():
    assert list(map_in_processes(abs, range(0, -30, -1), 2)) == list(range(30))


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-P", "-c", PARENT_SCRIPT], stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "started\n"
        parent.kill()
        assert parent.communicate(timeout=30)[0] == ""
