"""Parse columns of text as numbers, and tell decimal marks from thousands separators.

A cell such as "20,013" is ambiguous by itself. Other cells of the table usually decide it: "0,05" proves
that the comma is the decimal mark, and "1,020.5" or "1,000,000" that it separates thousands.
"""

import re
from collections.abc import Sequence

import numpy as np

from diffmodes.readers.cells import is_missing, is_number, parse_number
from diffmodes.readers.columns.clock_times import ClockParser
from diffmodes.readers.columns.layouts import Role
from diffmodes.readers.errors import RowError
from diffmodes.readers.units import MICROMETRES, get_unit_size

OTHER_MARK = {".": ",", ",": "."}
LEADING_GROUP = r"^ *[-+−]?[1-9]\d{0,2}"
AMBIGUOUS = {mark: re.compile(rf"{LEADING_GROUP}[{mark}]\d{{3}} *$", re.MULTILINE) for mark in OTHER_MARK}
GROUPED = {
    mark: re.compile(rf"{LEADING_GROUP}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)? *$", re.MULTILINE)
    for mark, other in OTHER_MARK.items()
}


class NumberParser:
    """Parses the numeric columns of one table, a block of rows at a time."""

    def __init__(self, decimal_mark: str | None, separator: str, length_unit: str) -> None:
        self.clock_parser: ClockParser | None = None
        self.thousands_mark = OTHER_MARK.get(decimal_mark or "")
        self.proven_decimal_marks = {decimal_mark} if decimal_mark else set()
        # Where nothing proves a mark's meaning, these are still taken as decimal. Coordinates in nm
        # are usually above 1,000, so there "20.013" is doubtful unless commas separate the cells.
        is_in_nanometres = get_unit_size(length_unit, MICROMETRES) == MICROMETRES["nm"]
        self.assumed_decimal_marks = set()
        if separator in ", " or not is_in_nanometres:
            self.assumed_decimal_marks.add(".")
        if not is_in_nanometres and (separator == ";" or (length_unit and separator != ",")):
            self.assumed_decimal_marks.add(",")

    @property
    def is_point_decimal(self) -> bool:
        """Whether cells without commas can be converted by `float` without inspection."""
        if self.clock_parser or self.thousands_mark == ".":
            return False
        return "." in self.proven_decimal_marks | self.assumed_decimal_marks

    def record_plain_numbers(self, columns: Sequence[np.ndarray]) -> None:
        """Take note of `columns` that `float` could convert: any fraction in them proves the decimal point."""
        if "." not in self.proven_decimal_marks and any((np.abs(np.modf(column)[0]) > 0).any() for column in columns):
            self.proven_decimal_marks.add(".")

    def parse_columns(self, columns: dict[str, list[str]], rows: np.ndarray) -> dict[str, np.ndarray]:
        """Convert a block of `rows`. Raise RowError, with the column's name, for text or an ambiguous number."""
        times = self._parse_clock_times(columns, rows)
        columns = {name: cells for name, cells in columns.items() if name not in times}
        if self.thousands_mark is None:
            self._inspect_marks(columns, rows)
        return {name: self._parse_cells(name, cells, rows) for name, cells in columns.items()} | times

    def _parse_clock_times(self, columns: dict[str, list[str]], rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return the time columns in seconds if they hold durations or dates, and otherwise none of them."""
        time_columns = {name: cells for name, cells in columns.items() if name.startswith(Role.TIME)}
        clock_cells = (cell for cells in time_columns.values() for cell in cells if ":" in cell)
        if self.clock_parser is None and (first_cell := next(clock_cells, None)):
            self.clock_parser = ClockParser(first_cell)
        if self.clock_parser is None:
            return {}
        return {name: self.clock_parser.parse_cells(cells, rows) for name, cells in time_columns.items()}

    def _inspect_marks(self, columns: dict[str, list[str]], rows: np.ndarray) -> None:
        """Record what the cells prove about each mark, and refuse a number that remains ambiguous."""
        text = "\n".join("\n".join(cells) for cells in columns.values())
        present_marks = [mark for mark in OTHER_MARK if mark in text]
        for mark in present_marks:
            if mark in self.proven_decimal_marks:
                continue
            unambiguous_text = AMBIGUOUS[mark].sub("", text)
            if GROUPED[mark].search(unambiguous_text):
                self.thousands_mark = mark
                return
            if mark in unambiguous_text:
                self.proven_decimal_marks.add(mark)

        for mark in reversed(present_marks):
            is_other_used = OTHER_MARK[mark] in {*present_marks, *self.proven_decimal_marks}
            if mark in self.proven_decimal_marks:
                continue
            if is_other_used or mark not in self.assumed_decimal_marks or _crosses_one_thousand(columns, mark):
                cell, row = next(
                    (cell, row) for cells in columns.values() for cell, row in zip(cells, rows) if mark in cell
                )
                raise RowError(
                    row,
                    f"'{cell.strip()}' is ambiguous: give `decimal_mark=\"{OTHER_MARK[mark]}\"` if '{mark}' is a "
                    f'thousands separator, or `decimal_mark="{mark}"` if it is not',
                )

    def _parse_cells(self, name: str, cells: list[str], rows: np.ndarray) -> np.ndarray:
        """Convert one column. Plain numbers take a fast path."""
        if mark := self.thousands_mark:
            cells = [cell.replace(mark, "") if GROUPED[mark].match(cell) else cell for cell in cells]
        text = "\0".join(cells).replace(",", ".").replace("_", "?")  # one pass is faster than one per cell
        try:
            return np.array([float(cell or "nan") for cell in text.split("\0")]).reshape(len(cells))
        except ValueError:
            pass
        try:
            return np.array([parse_number(cell) for cell in cells])
        except ValueError:
            cell, row = next(pair for pair in zip(cells, rows) if not (is_number(pair[0]) or is_missing(pair[0])))
            raise RowError(row, f"{name} is {cell[:40]!r}, which is not a number") from None


def _crosses_one_thousand(columns: dict[str, list[str]], mark: str) -> bool:
    """Return whether a column has both cells like "987" and cells like "1,002"."""

    def has_both(cells: Sequence[str]) -> bool:
        text = "\n".join(cells)
        patterns = (r"^ *-?\d{3} *$", rf"^ *-?1[{mark}]\d{{3}} *$")
        return all(re.search(pattern, text, re.MULTILINE) for pattern in patterns)

    return any(map(has_both, columns.values()))
