"""MATLAB files (.mat): the struct arrays of known programs, or plain matrices whose columns the user names."""

from dataclasses import replace
from typing import IO

import numpy as np

from diffmodes.readers.cells import Ids
from diffmodes.readers.columns.column_map import map_columns
from diffmodes.readers.columns.in_memory import convert_table
from diffmodes.readers.errors import UnrecognizedContentError
from diffmodes.readers.formats import spot_on, u_track
from diffmodes.readers.formats.optional_packages import require_package
from diffmodes.readers.limits import MAX_POSITIONS
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance
lazy from diffmodes.readers.formats.matlab_variables import Variable, list_variables, load_variables

SIGNATURE = rb"\AMATLAB 5\.0 MAT-file"
STRUCT_READERS = {"Spot-On/SlimFast": spot_on, "u-track": u_track}
MAX_COLUMN_COUNT = 100  # a wider matrix is an image, or has one column per frame
MAX_LISTED_COUNT = 20  # variables in a message


def read_matlab_file(file: IO[bytes], options: ReadingOptions, source: Provenance) -> dict[str, PositionTable]:
    """Return the table of every variable that holds tracks, by its name. Requires the extra `formats`."""
    require_package("scipy.io", "a MATLAB file")
    variables = list_variables(file)
    formats = {
        variable: format_name
        for variable in variables
        for format_name, reader in STRUCT_READERS.items()
        if set(variable.fields) >= set(reader.FIELDS)
    }
    formats = formats or {_select_matrix(variables, options.columns): "MATLAB matrix"}
    values = load_variables(file, list(formats))
    tables = {}
    for variable, format_name in formats.items():
        try:
            if format_name in STRUCT_READERS:
                tables[variable.name] = STRUCT_READERS[format_name].convert_tracks(values[variable.name].ravel())
            else:
                tables[variable.name] = _convert_matrices(values[variable.name], options, source)
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(f"{variable.name} cannot be read as {format_name} ({error})") from None
        source.format = format_name
    return tables


def _select_matrix(variables: list[Variable], columns: str | None) -> Variable:
    """Return the one matrix, or cell array of matrices, that has the columns that the user names."""
    candidates = []
    if columns:
        column_map = map_columns([str(number) for number in range(1, MAX_COLUMN_COUNT + 1)], columns)
        min_column_count = max(column_map.used_columns) + 1
        candidates = [each for each in variables if min_column_count <= each.column_count <= MAX_COLUMN_COUNT]
        candidates = [each for each in candidates if each.kind != "matrix" or each.shape[0] > 1]
        exact_count = None if "=" in columns else len(columns.split(","))
        candidates = [each for each in candidates if each.column_count == exact_count] or candidates
    if not candidates:
        raise UnrecognizedContentError(
            f"it has no tracks of {' or '.join(STRUCT_READERS)}, only {_describe_variables(variables)}. For a matrix "
            'with one row per position, or a cell array of them, name the columns as in `columns="track,frame,x,y"`; '
            "export anything else as CSV, with MATLAB's writetable"
        )
    if len(candidates) > 1:
        raise InputError(
            f"`columns` fits each of {_describe_variables(candidates)}; name every column of the one with the tracks "
            "(_ skips one), or save it in a file of its own"
        )
    if candidates[0].shape[0] > MAX_POSITIONS:
        raise InputError(f"{candidates[0]} has over {MAX_POSITIONS:,} positions, which is the limit")
    return candidates[0]


def _describe_variables(variables: list[Variable]) -> str:
    return "; ".join(map(str, variables[:MAX_LISTED_COUNT])) or "no variable"


def _convert_matrices(value: np.ndarray, options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read a matrix, or a cell array of them. Without a track column, each cell is a track, numbered from 1."""
    matrices = list(value.ravel(order="F")) if value.dtype == object else [value]
    rows = np.concatenate([matrix for matrix in matrices if matrix.size]).astype(float, casting="same_kind")
    columns = {}
    for number, column in enumerate(rows.T, start=1):
        is_whole = (np.abs(column) < 2**53).all() and (column == np.rint(column)).all()
        columns[str(number)] = column.astype(np.int64) if is_whole else column  # so that an id is 1, not 1.0
    table = convert_table(columns, options, source)
    if value.dtype != object:
        return table
    row_counts = [len(matrix) if matrix.size else 0 for matrix in matrices]
    cell_numbers = Ids(np.arange(1, len(matrices) + 1), np.repeat(np.arange(len(matrices)), row_counts))
    if table.track is None:
        return replace(table, track=cell_numbers)
    return replace(table, subset=(*table.subset, cell_numbers))  # the ids may start again in each cell
