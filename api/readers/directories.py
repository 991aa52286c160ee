"""Expand the paths that the user names into track files, and name each file's condition after its directory."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from diffmodes.output.output_directory import RESULTS, read_manifest
from diffmodes.readers.formats.detection import may_hold_tracks
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION
from diffmodes.tables.file_result import SkippedInput

TRACK_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xml", ".mdf", ".trc", ".trxyt", ".gz")
GENERAL_SUFFIXES = (".xls", ".xlsx", ".mat")  # such files often hold other data than tracks
HIDDEN_PREFIXES = (".", "~$")  # the second marks Excel's lock files


@dataclass(frozen=True)
class InputFile:
    """How a file came to be an input."""

    condition: str  # applies unless the file has a `condition` column
    is_optional: bool  # True for a file in a directory whose suffix is not among TRACK_SUFFIXES. It may hold no tracks


def find_inputs(paths: Sequence[Path]) -> tuple[dict[Path, InputFile], list[SkippedInput]]:
    """Expand wildcards and directories into track files. Also return the directories' other entries.

    A file's condition is its directory's name, unless all files were named singly from one directory.
    """
    paths = [match for path in paths for match in _expand_wildcards(path)]
    files: dict[Path, Path] = {}  # by resolved path, so that no file counts twice
    skipped: list[SkippedInput] = []
    for path in paths:
        for file in _list_track_files(path, skipped) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    directories = {file: file.absolute().parent.resolve() for file in files.values()}
    distinct_directories = set(directories.values())
    has_conditions = len(distinct_directories) > 1 or any(path.is_dir() for path in paths)
    depth = 1  # day1/control and day2/control are different conditions
    while len({directory.parts[-depth:] for directory in distinct_directories}) < len(distinct_directories):
        depth += 1
    named_paths = set(paths)
    inputs = {}
    for file, directory in directories.items():
        condition = "/".join(directory.parts[-depth:]) if has_conditions else DEFAULT_CONDITION
        inputs[file] = InputFile(condition, file not in named_paths and file.suffix.lower() not in TRACK_SUFFIXES)
    return inputs, skipped


def _expand_wildcards(path: Path) -> list[Path]:
    """Expand * and ?, which Windows shells pass on as they are. A pattern without a match stays, and is refused."""
    if path.exists():
        return [path]
    pattern = str(path).replace("[", "[[]")  # brackets are common in names, and no wildcard on Windows
    matches = [match for match in map(Path, sorted(glob.glob(pattern))) if not match.name.startswith(HIDDEN_PREFIXES)]
    return matches or [path]


def _list_track_files(directory: Path, skipped: list[SkippedInput], is_top_level: bool = True) -> list[Path]:
    """Return a directory's track files, except earlier results. One without any stands for its subdirectories."""
    result_names = read_manifest(directory).get(RESULTS, {})
    entries = [path for path in sorted(directory.iterdir()) if not path.name.startswith(HIDDEN_PREFIXES)]
    entries = [path for path in entries if path.name not in result_names]
    files = [path for path in entries if path.is_file() and path.suffix.lower() in TRACK_SUFFIXES + GENERAL_SUFFIXES]
    subdirectories = []
    nested_files = []
    if not any(path.suffix.lower() in TRACK_SUFFIXES for path in files):
        subdirectories = [path for path in entries if is_top_level and path.is_dir()]
        for subdirectory in subdirectories:
            nested_files += _list_track_files(subdirectory, skipped, is_top_level=False)
        # Beside known track files, others are likely backups or logs, so the content decides only without them.
        if not nested_files:
            files = [path for path in entries if path in files or (path.is_file() and may_hold_tracks(path))]
    for path in sorted(set(entries) - {*files, *subdirectories}):
        skipped.append(SkippedInput(path, "not a track file, by its name", is_failure=False))
    files += nested_files
    if is_top_level and not files:
        suffixes = ", ".join(TRACK_SUFFIXES + GENERAL_SUFFIXES)
        skipped.append(SkippedInput(directory, f"it holds no track files ({suffixes})"))
    return files
