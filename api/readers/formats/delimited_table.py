"""The reader for all tables of delimited text. Their layouts are listed in columns/layouts.py."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, compress, count, repeat
from pathlib import PurePath
from typing import IO, Any

import numpy as np

from diffmodes.readers.cells import Ids
from diffmodes.readers.columns.decimal_marks import NumberParser
from diffmodes.readers.columns.layouts import Role
from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.table_header import TableHeader, find_header, is_comment
from diffmodes.readers.formats.text_lines import LineBlock, read_line_blocks, split_cells
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable, assemble_table
from diffmodes.segment.pipeline.tracks import Provenance

SUMMARY_ROW = re.compile(r'[\s";,|]*((?:grand )?total|sum|mean|average):?"?[\t;,| ]', re.IGNORECASE)


def read_delimited_table(file: IO[bytes], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read a table whose cells are separated by commas, semicolons, tabs, bars or spaces."""
    return parse_table(read_line_blocks(file), options, source)


def parse_table(blocks: Iterator[LineBlock], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Parse the lines of a table."""
    _, lines = next(blocks, (0, []))
    suffix = PurePath(source.file.lower().removesuffix(".gz")).suffix
    header = find_header(lines, options.columns, suffix)
    source.notes += header.notes
    parser = _RowParser(header, options.decimal_mark)
    parts = [parser.parse(*block) for block in chain([(header.first_row, lines[header.first_row :])], blocks)]
    source.count_skipped("rows of totals or means", parser.summary_row_count)

    rows = np.concatenate([part.rows for part in parts])
    columns = {index: np.concatenate([part.columns.pop(index) for part in parts]) for index in list(parts[0].columns)}
    ids = {index: Ids(list(code_by_id), columns.pop(index)) for index, code_by_id in parser.id_codes.items()}
    table = assemble_table(header.column_map, columns, ids, rows, source)
    units = replace(table.units, pixel_size=header.pixel_size)
    if header.dt and table.time is None:
        units = replace(units, interval=header.dt, time_unit="s")
    return replace(table, units=units)


@dataclass(frozen=True)
class _ParsedBlock:
    """The line index of each row, and its numbers and id codes by column index."""

    rows: np.ndarray
    columns: dict[int, np.ndarray]


class _RowParser:
    """Converts blocks of lines to columns. Ids are encoded as integers, in order of first appearance."""

    def __init__(self, header: TableHeader, decimal_mark: str | None) -> None:
        column_map = header.column_map
        self.header = header
        self.summary_row_count = 0
        self.numeric_columns = column_map.numeric_columns
        self.id_codes: dict[int, dict[str, int]] = {
            index: defaultdict(count().__next__) for index in column_map.id_columns
        }
        self.used_columns = [*self.numeric_columns, *self.id_codes]
        self.number_parser = NumberParser(decimal_mark, header.separator, column_map.get_unit(Role.X))

    def parse(self, first_index: int, lines: list[str]) -> _ParsedBlock:
        """Parse one block. Rows without any number are dropped."""
        rows, lines = self._select_rows(first_index, lines)
        # A spreadsheet's last row may sum the others. A track or movie with such a name has more than one row.
        if len(lines) > 2 and SUMMARY_ROW.match(lines[-1]) and not SUMMARY_ROW.match(lines[-2]):
            self.summary_row_count += 1
            rows = rows[:-1]
            lines = lines[:-1]
        columns = self._parse_plain_numbers(lines) or self._parse_text_numbers(lines, rows)
        is_blank = np.all([np.isnan(columns[index]) for index in self.numeric_columns], axis=0)
        return _ParsedBlock(rows[~is_blank], {index: column[~is_blank] for index, column in columns.items()})

    def _parse_plain_numbers(self, lines: list[str]) -> dict[int, np.ndarray] | None:
        """The fast path. Return None if a cell is empty, has a comma, or is no number."""
        if not self.number_parser.is_point_decimal:
            return None
        try:
            columns = self._load_columns(lines, float)
        except ValueError:
            return None
        self.number_parser.record_plain_numbers([columns[index] for index in self.numeric_columns])
        return columns

    def _parse_text_numbers(self, lines: list[str], rows: np.ndarray) -> dict[int, np.ndarray]:
        """The general path, which inspects the cells as text."""
        try:
            columns = self._load_columns(lines, object)
        except ValueError as error:
            raise RowError(rows[0], f"a row from here on cannot be split into cells ({error})") from None
        texts = {name: columns[index].tolist() for index, name in self.numeric_columns.items()}
        numbers = self.number_parser.parse_columns(texts, rows)
        return columns | {index: numbers[name] for index, name in self.numeric_columns.items()}

    def _load_columns(self, lines: list[str], number_type: type) -> dict[int, np.ndarray]:
        """Split the lines with NumPy's parser."""
        dtype = np.dtype(
            [(str(index), np.int32 if index in self.id_codes else number_type) for index in self.used_columns]
        )
        records = np.empty(0, dtype)
        if lines:
            converters: Any = {index: code_by_id.__getitem__ for index, code_by_id in self.id_codes.items()}
            delimiter = self.header.separator.strip(" ") or None
            records = np.loadtxt(
                lines,
                dtype,
                comments=None,
                delimiter=delimiter,
                converters=converters,
                usecols=self.used_columns,
                ndmin=1,
                quotechar='"',
            )
        return {index: records[str(index)] for index in self.used_columns}

    def _select_rows(self, first_index: int, lines: list[str]) -> tuple[np.ndarray, list[str]]:
        """Drop blank lines and comments. Return the indices of the other lines, and those lines."""
        separator = self.header.separator
        if separator == " ":
            cell_counts = np.fromiter(map(len, map(str.split, lines)), int, len(lines))
        else:
            cell_counts = np.fromiter(map(str.count, lines, repeat(separator)), int, len(lines)) + 1
        needs_inspection = cell_counts != self.header.column_count
        text = "".join(lines)
        if '"' in text or "#" in text:
            needs_inspection |= [line.startswith("#") or '"' in line for line in lines]
        is_kept = ~needs_inspection
        for index in np.flatnonzero(needs_inspection).tolist():
            is_kept[index] = bool(lines[index]) and self._validate_row(first_index + index, lines[index])
        rows = first_index + np.flatnonzero(is_kept).astype(np.int32)
        return rows, lines if is_kept.all() else list(compress(lines, is_kept))

    def _validate_row(self, index: int, line: str) -> bool:
        """Return whether a line holds data. Refuse one whose cells may have shifted into other columns."""
        separator = self.header.separator
        column_count = self.header.column_count
        cells = split_cells(line, separator)
        if not any(cells) or is_comment(line):
            return False
        if line.count('"') % 2:
            raise RowError(index, "a quotation mark is not closed")
        min_cell_count = column_count if separator == " " else max(self.used_columns) + 1
        if any(cells[column_count:]) or len(cells) < min_cell_count:
            cause = f"it has {len(cells)} cells, but the table has {column_count} columns"
            if separator == "," and len(cells) > column_count:
                cause += "; decimal commas and thousands separators need quotes or another separator"
            raise RowError(index, cause)
        return True
