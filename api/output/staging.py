"""Hidden staging directories, and the removal of those that a killed run left behind.

A run holds an advisory lock on its staging directory. The operating system releases the lock when
the process ends, however it ends, so a directory that can be locked belongs to no running process.
"""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import fcntl

STAGING_NAME = re.compile(r"\.diffmodes-[0-9a-f]{6,}")
MAX_UNLOCKED_AGE_SECONDS = 24 * 3600  # where locks are unsupported, an older directory is abandoned


@contextmanager
def create_staging_directory(output_directory: Path) -> Iterator[Path]:
    """Yield an empty hidden directory, and remove it afterwards. Abandoned ones are removed first."""
    output_directory.mkdir(parents=True, exist_ok=True)
    staging_directory = output_directory / f".diffmodes-{os.urandom(6).hex()}"
    with ExitStack() as cleanup:
        # The parent's lock keeps other runs from seeing the new directory before it is locked.
        with _lock_directory(output_directory, is_blocking=True):
            _remove_abandoned_directories(output_directory)
            cleanup.callback(shutil.rmtree, staging_directory, ignore_errors=True)
            staging_directory.mkdir()
            cleanup.enter_context(_lock_directory(staging_directory, is_blocking=True))
        yield staging_directory


def _remove_abandoned_directories(output_directory: Path) -> None:
    """Remove every staging directory that no process has locked."""
    for path in output_directory.iterdir():
        if not STAGING_NAME.fullmatch(path.name) or not path.is_dir(follow_symlinks=False):
            continue
        # BlockingIOError: its run is still going. FileNotFoundError: its run has just ended.
        with suppress(BlockingIOError, FileNotFoundError), _lock_directory(path, is_blocking=False) as is_locked:
            if is_locked or time.time() - path.stat().st_mtime > MAX_UNLOCKED_AGE_SECONDS:
                shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _lock_directory(directory: Path, is_blocking: bool) -> Iterator[bool]:
    """Hold an exclusive lock. Yield False where directories cannot be locked: on Windows and some network drives."""
    with ExitStack() as cleanup:
        is_locked = False
        if sys.platform != "win32":
            try:
                descriptor = os.open(directory, os.O_RDONLY)
                cleanup.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX if is_blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_locked = True
            except BlockingIOError:
                raise
            except OSError:
                pass
        yield is_locked
