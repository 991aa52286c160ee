"""Write into a directory without losing what is there.

New files are written to a hidden staging directory inside it, and renamed only when all are complete.
A hidden manifest of checksums records which files diffmodes wrote; no other file is ever replaced.
"""

import json
import os
import shutil
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from diffmodes.output.checksum import compute_checksum
from diffmodes.output.staging import create_staging_directory
from diffmodes.segment.errors import InputError

MANIFEST_NAME = ".diffmodes.json"
RESULTS = "results"  # the kind of output that an analysis writes

type Manifest = dict[str, dict[str, list[str]]]  # kind of output -> file name -> checksums, the newest first


def read_manifest(directory: Path) -> Manifest:
    """Return the record of the files that diffmodes wrote; empty if it is damaged, so that none may be replaced."""
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_bytes())
        return {
            kind: {Path(name).name: list(checksums) for name, checksums in files.items()}
            for kind, files in manifest.items()
        }
    except OSError, ValueError, AttributeError, TypeError:
        return {}


def check_writable(directory: Path, names: Iterable[str], inputs: Sequence[Path] = ()) -> None:
    """Raise InputError if writing would replace an input, a locked file, or one that is no unchanged output."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, but the output must be a directory")
    manifest = read_manifest(directory)
    for name in names:
        path = directory / name
        if _is_input(path, inputs):
            raise InputError(f"{path} is an input, and would be overwritten; choose another output")
        if not os.path.lexists(path):
            continue
        if path.is_file():
            with _report_locked_file(path):
                path.open("r+b").close()
        if not _is_unchanged_output(path, manifest):
            raise InputError(
                f"{path} was not written by diffmodes, or was changed since; move it, or choose another output"
            )


@contextmanager
def stage_outputs(directory: Path, kind: str, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a staging directory. On success, its files replace all earlier outputs of `kind`, but never `inputs`."""
    check_writable(directory, [])
    with create_staging_directory(directory) as staging_directory:
        yield staging_directory
        _commit_outputs(staging_directory, directory, kind, inputs)


def _commit_outputs(staging_directory: Path, directory: Path, kind: str, inputs: Sequence[Path]) -> None:
    """Rename the staged files into the directory, and remove the outputs that they supersede."""
    new_checksums = {path.name: compute_checksum(path) for path in sorted(staging_directory.iterdir())}
    check_writable(directory, new_checksums, inputs)
    manifest = read_manifest(directory)
    entries = manifest.setdefault(kind, {})
    superseded = [directory / name for name in entries if name not in new_checksums]
    superseded = [path for path in superseded if _is_unchanged_output(path, manifest) and not _is_input(path, inputs)]

    # The manifest lists both versions, so that it is valid after a crash at any point.
    for name, checksum in new_checksums.items():
        entries[name] = [checksum, *entries.get(name, [])[:1]]
    (staging_directory / MANIFEST_NAME).write_text(json.dumps(manifest, indent=1))
    replaced = [directory / name for name in new_checksums if (directory / name).exists()]
    with _block_signals():
        _exchange_files(staging_directory, list(new_checksums), replaced + superseded)


def _exchange_files(staging_directory: Path, new_names: list[str], old_paths: list[Path]) -> None:
    """Move `old_paths` out of the output directory and the staged files in. After an error, undo every step."""
    directory = staging_directory.parent
    manifest_path = directory / MANIFEST_NAME
    # No later run removes this directory, so the old files survive a crash and a failed rollback.
    backup_directory = staging_directory.with_name(f"{staging_directory.name}-previous")
    with ExitStack() as rollback:
        backup_directory.mkdir()
        rollback.callback(_remove_if_empty, backup_directory)
        for path in old_paths:
            with _report_locked_file(path):
                backup_path = path.replace(backup_directory / path.name)
            rollback.callback(backup_path.replace, path)
        if manifest_path.exists():
            rollback.callback(manifest_path.write_bytes, manifest_path.read_bytes())
        (staging_directory / MANIFEST_NAME).replace(manifest_path)
        for name in new_names:
            with _report_locked_file(directory / name):
                path = (staging_directory / name).replace(directory / name)
            rollback.callback(path.unlink)
        rollback.pop_all()
    shutil.rmtree(backup_directory, ignore_errors=True)


def _remove_if_empty(directory: Path) -> None:
    if not any(directory.iterdir()):
        directory.rmdir()


@contextmanager
def _report_locked_file(path: Path) -> Iterator[None]:
    """Name `path` in the error that Windows raises for a file that another program has open."""
    try:
        yield
    except PermissionError:
        raise InputError(
            f"{path} is open in another program, such as Excel, or is read-only; close it, or choose another output"
        ) from None


def _is_unchanged_output(path: Path, manifest: Manifest) -> bool:
    """Return whether the manifest lists the file with its present checksum."""
    checksums = [checksum for files in manifest.values() for checksum in files.get(path.name, [])]
    return bool(checksums) and path.is_file(follow_symlinks=False) and compute_checksum(path) in checksums


def _is_input(path: Path, inputs: Sequence[Path]) -> bool:
    """Return whether the path is one of the inputs, under any name."""
    return path.exists() and any(source.exists() and path.samefile(source) for source in inputs)


@contextmanager
def _block_signals() -> Iterator[None]:
    """Defer SIGINT, SIGTERM and SIGHUP during the renames. Windows has no signal mask."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
