"""Read a table that diffmodes wrote back into arrays, with the types that the schema declares."""

import csv
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path

import numpy as np

from diffmodes.output.csv_writer import FORMULA_PREFIXES
from diffmodes.segment.errors import FileError
from diffmodes.tables.schema import get_columns
from diffmodes.tables.table import NO_INDEX, Table

BATCH_ROW_COUNT = 2000  # bounds the memory that the cells take as Python strings


def read_table(directory: Path, table_name: str) -> Table:
    """Return the saved table `<table_name>.csv`, or raise FileError if it is damaged.

    Ids, and columns that the schema does not declare, are text; see `restore_ids`.
    """
    path = directory / f"{table_name}.csv"
    declared = get_columns(table_name)
    try:
        _check_ending(path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, strict=True)
            dtypes = {name: declared[name].dtype if name in declared else str for name in next(reader, [])}
            if not dtypes or any(name[:1].isdigit() for name in dtypes):
                raise ValueError("its first line is no header")
            parts = {name: [_parse_cells((), dtype)] for name, dtype in dtypes.items()}
            for rows in batched(reader, BATCH_ROW_COUNT, strict=False):
                if any(len(row) != len(dtypes) for row in rows):
                    raise ValueError(f"a row up to line {reader.line_num} does not have {len(dtypes)} cells")
                for name, cells in zip(dtypes, zip(*rows)):
                    parts[name].append(_parse_cells(cells, dtypes[name]))
    except OSError as error:
        raise FileError(path, error.strerror or type(error).__name__) from None
    except (ValueError, OverflowError, csv.Error) as error:
        raise FileError(path, f"it is not as diffmodes wrote it: {error}") from None
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


def _check_ending(path: Path) -> None:
    """Raise ValueError unless the file ends with a line break. A number that is cut short would still parse."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read() != b"\n":
            raise ValueError("it is cut short" if size else "it is empty")


def _parse_cells(cells: Sequence[str], dtype: type) -> np.ndarray:
    """Return the cells of one column as an array. An empty number becomes NaN, or NO_INDEX."""
    if dtype is float:
        return np.array([cell or "nan" for cell in cells], dtype=float)
    if dtype is int:
        return np.array([cell or NO_INDEX for cell in cells], dtype=int)
    if dtype is bool:
        return np.array([cell.lower() == "true" for cell in cells], dtype=bool)
    texts = {cell: _remove_formula_guard(cell) for cell in set(cells)}  # equal cells share one string
    return np.array([texts[cell] for cell in cells], dtype=object)


def _remove_formula_guard(cell: str) -> str:
    """Remove the apostrophe that `write_csv` puts before text that looks like a formula."""
    is_guarded = cell.startswith("'") and cell[1:].lstrip(" ").startswith(FORMULA_PREFIXES)
    return cell[1:] if is_guarded else cell


def restore_ids(texts: np.ndarray) -> np.ndarray:
    """Return the (N,) `texts` as integers or floats if all of them print the same that way; otherwise unchanged."""
    distinct = set(texts.tolist())
    for number_type in (int, float):
        with suppress(ValueError, OverflowError):
            if all(str(number_type(text)) == text for text in distinct):
                return texts.astype(number_type)
    return texts
