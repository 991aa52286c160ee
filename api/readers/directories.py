"""Expand the paths that the user names into track files, and name each file's condition after its directory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from diffmodes.output.output_directory import RESULTS, read_manifest
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION
from diffmodes.tables.file_result import SkippedInput

TRACK_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xml", ".mdf", ".trc", ".trxyt", ".gz")
GENERAL_SUFFIXES = (".xls", ".xlsx", ".mat")  # such files often hold other data than tracks


@dataclass(frozen=True)
class InputFile:
    """How a file came to be an input.

    Attributes
    ----------
    condition : applies unless the file has a `condition` column.
    is_optional : True for a workbook or MATLAB file in a directory, which may well hold no tracks.
    """

    condition: str
    is_optional: bool


def find_inputs(paths: Sequence[Path]) -> tuple[dict[Path, InputFile], list[SkippedInput]]:
    """Expand directories into their track files."""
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
        inputs[file] = InputFile(condition, file not in named_paths and file.suffix.lower() in GENERAL_SUFFIXES)
    return inputs, skipped


def _list_track_files(directory: Path, skipped: list[SkippedInput], is_top_level: bool = True) -> list[Path]:
    """Return a directory's track files, except earlier results. One without any stands for its subdirectories."""
    result_names = read_manifest(directory).get(RESULTS, {})
    entries = [path for path in sorted(directory.iterdir()) if not path.name.startswith((".", "~$"))]
    entries = [path for path in entries if path.name not in result_names]
    files = [path for path in entries if path.is_file() and path.suffix.lower() in TRACK_SUFFIXES + GENERAL_SUFFIXES]
    subdirectories = []
    if is_top_level and not any(path.suffix.lower() in TRACK_SUFFIXES for path in files):
        subdirectories = [path for path in entries if path.is_dir()]
    for path in sorted(set(entries) - {*files, *subdirectories}):
        skipped.append(SkippedInput(path, "not a track file, by its name", is_failure=False))
    for subdirectory in subdirectories:
        files += _list_track_files(subdirectory, skipped, is_top_level=False)
    if is_top_level and not files:
        suffixes = ", ".join(TRACK_SUFFIXES + GENERAL_SUFFIXES)
        skipped.append(SkippedInput(directory, f"it holds no track files ({suffixes})"))
    return files
