"""Run independent work on several cores: large arrays in threads, since NumPy releases the interpreter lock."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
lazy import multiprocessing
lazy import signal
lazy import threading
lazy from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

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


def map_in_processes[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], worker_count: int
) -> Iterator[Value]:
    """Like `map_in_threads`, for work on small arrays. `function`, the items and the values are pickled."""
    with start_processes(worker_count) as executor:
        yield from executor.map(function, items, buffersize=4 * worker_count)


@contextmanager
def start_processes(worker_count: int) -> Generator[ProcessPoolExecutor]:
    """Return a pool whose workers end with the context, or with this process if it is killed."""
    with ProcessPoolExecutor(worker_count, initializer=initialize_worker) as executor:
        try:
            yield executor
        except BaseException:
            executor.terminate_workers()  # do not wait for results that are no longer needed
            raise


def initialize_worker() -> None:
    """Leave Ctrl-C to the parent, and exit when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
