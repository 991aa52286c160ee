"""Run independent batches on several cores. Threads suffice, because NumPy releases the interpreter lock."""

import os
from collections.abc import Callable, Iterable, Iterator
lazy from concurrent.futures import ThreadPoolExecutor

MAX_DEFAULT_WORKERS = 4  # each worker holds a file or a batch in memory


def get_default_worker_count() -> int:
    """Return one worker per available core, up to MAX_DEFAULT_WORKERS."""
    return min(os.process_cpu_count() or 1, MAX_DEFAULT_WORKERS)


def map_in_threads[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], worker_count: int
) -> Iterator[Value]:
    """Yield `function(item)` for each item, in order, so that the result does not depend on `worker_count`.

    `function` must not write to anything that another call reads.
    """
    items = list(items)
    if min(worker_count, len(items)) <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(worker_count) as executor:
        # The bounded buffer limits memory, and lets Ctrl-C take effect after a few batches.
        yield from executor.map(function, items, buffersize=2 * worker_count)
