"""The `Table` type, a dict of equally long arrays, and the operations on whole tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

type Table = dict[str, np.ndarray]
type Row = dict[str, Any]

NO_INDEX = -1  # in an integer column such as `segment` or `state`; an empty cell in a CSV file
EMPTY_VALUES = {"f": np.nan, "i": NO_INDEX, "b": False}  # by dtype kind; "" for any other kind


def make_constant_column(value: Any, row_count: int) -> np.ndarray:
    """Return a read-only column that repeats `value` and takes no memory per row.

    Parameters
    ----------
    value : text, number or bool.
    row_count : int

    Returns
    -------
    (row_count,) array; of dtype object for text.
    """
    dtype = object if isinstance(value, str) else None
    return np.broadcast_to(np.array(value, dtype=dtype), row_count)


def count_rows(table: Table) -> int:
    """Return the number of rows of `table`."""
    return len(next(iter(table.values())))


def take_rows(table: Table, rows: np.ndarray | slice) -> Table:
    """Return the rows of `table` that the indices, mask or slice `rows` selects."""
    return {name: column[rows] for name, column in table.items()}


def select_rows(table: Table, **values: Any) -> Table:
    """Return the rows in which each named column equals the given value.

    Parameters
    ----------
    table : Table
    **values : the required value of each column, as in `level="file"`.

    Returns
    -------
    Table
    """
    is_selected = np.ones(count_rows(table), dtype=bool)
    for name, value in values.items():
        is_selected &= table[name] == value
    return take_rows(table, is_selected)


def list_rows(table: Table) -> list[Row]:
    """Return each row of `table` as a dict of Python values."""
    columns = [column.tolist() for column in table.values()]
    return [dict(zip(table, values)) for values in zip(*columns)]


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Return the rows of all `tables` in one table.

    Parameters
    ----------
    tables : sequence of Table
        A column that some lack, such as `z`, is empty in their rows.

    Returns
    -------
    Table
    """
    if len(tables) == 1:
        return tables[0]
    return {name: _concatenate_column(tables, name) for name in _merge_column_names(tables)}


def _merge_column_names(tables: Sequence[Table]) -> list[str]:
    """Return all column names, each placed after the column that precedes it in its own table."""
    names: list[str] = []
    for table in tables:
        insertion_index = 0
        for name in table:
            if name not in names:
                names.insert(insertion_index, name)
            insertion_index = names.index(name) + 1
    return names


def _concatenate_column(tables: Sequence[Table], name: str) -> np.ndarray:
    """Return one column of the concatenated table. Mixed kinds, such as text and numeric ids, become objects."""
    kinds = {table[name].dtype.kind for table in tables if name in table}
    empty_value = EMPTY_VALUES.get(min(kinds), "")
    if len(kinds) > 1 or name == "spot_id":  # -1 can be a valid id
        empty_value = ""
    parts = [table[name] if name in table else make_constant_column(empty_value, count_rows(table)) for table in tables]
    is_uniform = len({part.dtype.kind for part in parts}) == 1
    return np.concatenate(parts, dtype=None if is_uniform else object)
