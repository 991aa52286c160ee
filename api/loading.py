"""Reopen a saved result, of the current format or an earlier one."""

import hashlib
import json
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import fields
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from diffmodes.output.checksum import compute_checksum
from diffmodes.output.output_directory import MANIFEST_NAME, RESULTS, read_manifest
from diffmodes.result import RESULTS_FORMAT, Result
from diffmodes.segment.errors import FileError
from diffmodes.tables.conditions import build_table
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.schema import COMPARISON_TABLES, STATE_TABLE_NAMES
from diffmodes.tables.table import Table, concatenate_tables, count_rows, take_rows
from diffmodes.tables.table_reader import read_table, restore_ids
from diffmodes.tables.totals import compute_totals
from diffmodes.tables.track_msd import extract_usable_positions

FORMAT_1_COMPARISONS = ("shares", "dwell_times", "transitions", "parameters", "msd")
ID_COLUMNS = ("track", "branch", "spot_id")
TEXT_OPTIONS = ("method", "modes", "model", "reference")
TEXT_FIELDS = [field.name for field in fields(FileRecord) if field.type in (str, str | None)]
REQUIRED_SETTINGS = {"version": str, "model": dict, "options": dict, "inputs": list, "skipped_inputs": list}
# The columns that every format has, and without which a result cannot be summarised or drawn.
REQUIRED_COLUMNS = {
    "positions": ("track", "branch", "frame", "t", "x", "y", "mode", "segment"),
    "segments": ("track", "branch", "segment", "mode", "n_positions"),
    "tracks": ("track", "branch", "n_positions", "n_segments"),
}


def load_result(directory: str | Path) -> Result:
    """Reopen the result that `Result.save` or `diffmodes segment` wrote, without a new analysis.

    A result of an earlier format keeps every saved value, and gains the columns and tables that it lacks.

    Parameters
    ----------
    directory : the output directory. Nothing in it is changed, and the track files are not needed.

    Returns
    -------
    Result, whose numbers have the precision of the CSV files.

    Raises
    ------
    InputError : names a file that is missing, cut short or changed.
    """
    directory = Path(directory)
    settings_path = directory / "settings.json"
    settings = _read_settings(settings_path)
    table_names = [*REQUIRED_COLUMNS, *COMPARISON_TABLES]
    _verify_checksums(directory, [settings_path.name, *(f"{name}.csv" for name in table_names)])
    saved_format = settings["format"]
    try:
        if saved_format < RESULTS_FORMAT:
            settings = _migrate_settings(settings)
        records = [FileRecord(**entry) for entry in settings["inputs"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise FileError(settings_path, f"an entry is missing or damaged ({error})") from None
    try:
        result = Result(_read_files(directory, records), settings)
        if saved_format == 1:
            _restore_format_1_comparisons(result, directory)
        else:
            has_states = any(record.n_states for record in records)
            names = [name for name in COMPARISON_TABLES if has_states or name not in STATE_TABLE_NAMES]
            read = read_table if saved_format == RESULTS_FORMAT else _read_format_2_table
            result.comparisons = {name: read(directory, name) for name in names}
    except (KeyError, TypeError, IndexError) as error:
        raise FileError(settings_path, f"it does not match the tables beside it ({error})") from None
    return result


def _read_settings(path: Path) -> dict[str, Any]:
    """Return the contents of settings.json, if this version can open its format."""
    try:
        settings = json.loads(path.read_bytes())
    except OSError as error:
        raise FileError(path, f"{error.strerror}; `directory` must hold a result that diffmodes saved") from None
    except ValueError as error:
        raise FileError(path, f"it is not valid JSON: {error}") from None
    saved_format = settings.get("format") if isinstance(settings, dict) else None
    if saved_format not in range(1, RESULTS_FORMAT + 1):
        raise FileError(path, f"its format is {saved_format}, but this version opens formats 1 to {RESULTS_FORMAT}")
    for name, expected_type in REQUIRED_SETTINGS.items():
        if not isinstance(settings.get(name), expected_type):
            raise FileError(path, f"its entry {name!r} is missing or damaged")
    return settings


def _verify_checksums(directory: Path, file_names: list[str]) -> None:
    """Refuse a file that differs from what was saved. A directory that was copied without its manifest passes."""
    checksums = read_manifest(directory).get(RESULTS, {})
    for name in file_names:
        path = directory / name
        if not checksums.get(name) or not path.exists():
            continue
        saved_checksum = checksums[name][0]
        if compute_checksum(path) != saved_checksum and _compute_checksum_with_lf(path) != saved_checksum:
            cause = f"it was cut short or changed after it was saved; to open it as it is, delete {MANIFEST_NAME}"
            raise FileError(path, cause)


def _compute_checksum_with_lf(path: Path) -> str:
    """Return the checksum that a file had before its line endings became CRLF, as in Git on Windows."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for line in file:
            digest.update(line.replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _migrate_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of an earlier format in the current one."""
    options = _restore_scalars(settings["options"], TEXT_OPTIONS)
    if str(options.get("modes")).startswith("["):  # a list, or the text of a NumPy array
        options["modes"] = re.findall(r"\w+", str(options["modes"]))
    inputs = [_restore_scalars(entry, TEXT_FIELDS) for entry in settings["inputs"]]
    migrated = settings | {"format": RESULTS_FORMAT, "options": options, "inputs": inputs}
    migrated.setdefault("migrated_from_format", settings["format"])
    return _migrate_format_1_settings(migrated) if settings["format"] == 1 else migrated


def _restore_scalars(entries: dict[str, Any], text_names: Container[str]) -> dict[str, Any]:
    """Return `entries` with the NumPy scalars that were saved as text, such as "False", as numbers or bools."""
    restored = dict(entries)
    for name, value in entries.items():
        if isinstance(value, str) and name not in text_names:
            with suppress(ValueError):  # "auto" and "off" are valid as text
                restored[name] = json.loads(value.lower())
    return restored


def _migrate_format_1_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings without the full paths that format 1 held, which must not be saved again."""

    def get_file_name(path: str) -> str:
        return PureWindowsPath(path).name  # it splits at both kinds of separator

    options = settings["options"]
    inputs = [entry | {"is_drift_subtracted": options["remove_drift"]} for entry in settings["inputs"]]
    for entry in inputs:
        entry.pop("path", None)
    skipped_inputs = []
    for entry in settings["skipped_inputs"]:
        name = get_file_name(entry["path"])
        cause = entry["why"].replace(entry["path"], name)
        skipped_inputs.append({"file": name, "why": cause, "failed": entry["failed"]})
    return settings | {
        "options": options | {"model": options["model"] and get_file_name(options["model"])},
        "inputs": inputs,
        "skipped_inputs": skipped_inputs,
    }


def _restore_format_1_comparisons(result: Result, directory: Path) -> None:
    """Compute the comparison tables from the file tables, then put back every column that was saved."""
    for file in result.files:
        usable, _ = extract_usable_positions(file.record, file.positions, file.tracks)
        file.totals = compute_totals(usable, file.segments, file.tracks)
    for name in FORMAT_1_COMPARISONS:
        saved = read_table(directory, name)
        if count_rows(saved) != count_rows(result.comparisons[name]):
            raise FileError(directory / f"{name}.csv", "its rows do not match positions.csv")
        result.comparisons[name] |= saved


def _read_format_2_table(directory: Path, table_name: str) -> Table:
    """Return a comparison table of format 2, with empty cells in the columns that it lacks. Its states have no mode."""
    empty_table = build_table(table_name, [])
    if table_name == "state_msd":
        return empty_table
    return concatenate_tables([empty_table, read_table(directory, table_name)])


def _read_files(directory: Path, records: list[FileRecord]) -> list[FileResult]:
    """Return the tables of each file in `records`."""
    tracks = _read_by_file(directory, "tracks", [record.n_branches for record in records])
    segments = _read_by_file(directory, "segments", [int(table["n_segments"].sum()) for table in tracks])
    positions = _read_by_file(directory, "positions", [record.n_positions for record in records])
    files = []
    for record, file_positions, file_segments, file_tracks in zip(records, positions, segments, tracks):
        _check_row_order(directory / "positions.csv", file_positions, file_tracks, "n_positions", "t")
        _check_row_order(directory / "segments.csv", file_segments, file_tracks, "n_segments", "segment")
        _remove_absent_columns(record, file_positions, file_segments)
        # Format 1 saved one offset for the whole file.
        file_segments.setdefault("msd_offset", np.full(count_rows(file_segments), record.msd_offset))
        files.append(FileResult(record, file_positions, file_segments, file_tracks))
    return files


def _read_by_file(directory: Path, table_name: str, row_counts: list[int]) -> list[Table]:
    """Return a saved table in parts of `row_counts` rows, one for each file."""
    table = read_table(directory, table_name)
    if missing_names := [name for name in REQUIRED_COLUMNS[table_name] if name not in table]:
        raise FileError(directory / f"{table_name}.csv", f"it has no column {missing_names[0]!r}")
    row_count = len(table["track"])
    if row_count != sum(row_counts):
        cause = f"it has {row_count:,} rows, but {sum(row_counts):,} were saved"
        raise FileError(directory / f"{table_name}.csv", cause)
    stops = np.cumsum(row_counts)
    parts = [take_rows(table, slice(stop - count, stop)) for stop, count in zip(stops, row_counts)]
    return [part | {name: restore_ids(part[name]) for name in ID_COLUMNS if name in part} for part in parts]


def _check_row_order(path: Path, table: Table, tracks: Table, count_column: str, order_column: str) -> None:
    """Refuse a table that was sorted in a spreadsheet: its rows are matched to `tracks` by their order."""
    if tracks[count_column].min(initial=0) < 0:
        raise FileError(path.with_name("tracks.csv"), f"a cell of {count_column!r} is empty or negative")
    track_index = np.repeat(np.arange(count_rows(tracks)), tracks[count_column])
    has_same_tracks = np.array_equal(table["track"].astype(str), tracks["track"].astype(str)[track_index])
    if not has_same_tracks or np.any((np.diff(table[order_column]) < 0) & (np.diff(track_index) == 0)):
        raise FileError(path, "its rows, or those of tracks.csv, are not in the order in which they were saved")


def _remove_absent_columns(record: FileRecord, positions: Table, segments: Table) -> None:
    """Remove the columns that are in the saved tables only because another file has them."""
    absent_names = []
    if record.n_dims == 2:
        absent_names += ["z", "drift_z", "centre_z"]
    if not record.is_drift_subtracted:
        absent_names += ["drift_x", "drift_y", "drift_z"]
    if not record.n_states:
        absent_names += ["state", "K_mean", "alpha_mean"]
    if "spot_id" in positions and np.all(positions["spot_id"] == ""):
        absent_names.append("spot_id")
    for name in absent_names:
        positions.pop(name, None)
        segments.pop(name, None)
