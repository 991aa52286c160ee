"""The reader for all tables of delimited text. Their layouts are listed in columns/layouts.py."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, compress, count, repeat
from pathlib import PurePath
from typing import IO, Any

import numpy as np

from diffmodes.readers.cells import Ids, convert_spot_ids
from diffmodes.readers.columns.decimal_marks import NumberParser
from diffmodes.readers.columns.layouts import Role
from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.table_header import TableHeader, find_header, is_comment
from diffmodes.readers.formats.text_lines import LineBlock, read_line_blocks, split_cells
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable, assemble_table
from diffmodes.segment.pipeline.tracks import Provenance

OPEN_QUOTE = re.compile(r'(?<![^\t;,| ])"(?:[^"]|"")*+$')  # an inch sign, as in 5", opens nothing
SUMMARY_ROW = re.compile(r'[\s";,|]*((?:grand )?total|sum|mean|average):?"?[\t;,| ]', re.IGNORECASE)


def read_delimited_table(file: IO[bytes], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read a table whose cells are separated by commas, semicolons, tabs, bars or spaces."""
    blocks = read_line_blocks(file)
    _, lines = next(blocks, (0, []))
    suffix = PurePath(source.file.lower().removesuffix(".gz")).suffix
    header = find_header(lines, options.columns, suffix)
    return parse_rows(header, chain([(header.first_row, lines[header.first_row :])], blocks), options, source)


def parse_rows(
    header: TableHeader, blocks: Iterable[LineBlock], options: ReadingOptions, source: Provenance
) -> PositionTable:
    """Parse the lines below a table's header."""
    source.notes += header.notes
    parser = _RowParser(header, options.decimal_mark)
    parts = [parser.parse(*block) for block in blocks]
    source.count_skipped("rows of totals or means", parser.summary_row_count)

    rows = np.concatenate([part.rows for part in parts])
    columns = {index: np.concatenate([part.columns.pop(index) for part in parts]) for index in list(parts[0].columns)}
    ids = {index: _remove_unused_names(list(codes), columns.pop(index)) for index, codes in parser.id_codes.items()}
    if parser.number_parser.clock_parser:
        header.column_map.set_unit(Role.TIME, "s")
    table = assemble_table(header.column_map, columns, ids, rows, source)
    units = replace(table.units, pixel_size=header.pixel_size)
    if header.dt and table.time is None:
        units = replace(units, interval=header.dt, time_unit="s")
    return replace(table, units=units)


def _remove_unused_names(names: list[str], codes: np.ndarray) -> Ids:
    """Return a column of ids without the names that occurred only in dropped rows."""
    is_used = np.bincount(codes, minlength=len(names)) > 0
    new_codes = np.cumsum(is_used, dtype=np.int32) - 1
    return Ids(list(compress(names, is_used)), new_codes[codes])


def _ends_with_summary(lines: list[str]) -> bool:
    """Return whether the last row sums the others. A track or movie with such a name has more than one row."""
    return len(lines) > 2 and bool(SUMMARY_ROW.match(lines[-1])) and not SUMMARY_ROW.match(lines[-2])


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
        self.used_columns = column_map.used_columns
        self.spot_id_columns = column_map.indices.get(Role.SPOT_ID, [])
        self.number_parser = NumberParser(decimal_mark, header.separator, column_map.get_unit(Role.X))

    def parse(self, first_index: int, lines: list[str]) -> _ParsedBlock:
        """Parse one block. Rows without any number are dropped."""
        rows = np.arange(first_index, first_index + len(lines), dtype=np.int32)
        columns = self._parse_plain_numbers(lines, is_validated=False)
        if columns is None:
            rows, lines = self._select_rows(rows, lines)
            columns = self._parse_plain_numbers(lines, is_validated=True) or self._parse_text_numbers(lines, rows)
        for index in self.spot_id_columns:
            columns[index] = convert_spot_ids(columns[index].tolist())
        is_blank = np.all([np.isnan(columns[index]) for index in self.numeric_columns], axis=0)
        return _ParsedBlock(rows[~is_blank], {index: column[~is_blank] for index, column in columns.items()})

    def _parse_plain_numbers(self, lines: list[str], is_validated: bool) -> dict[int, np.ndarray] | None:
        """The fast path. Return None if a cell is empty, has a comma or is no number, or a line is no regular row."""
        if not self.number_parser.is_point_decimal:
            return None
        if not is_validated and (not lines or not all(lines) or "#" in "".join(lines) or _ends_with_summary(lines)):
            return None
        try:
            columns = self._load_columns(lines, float, is_validated)
        except ValueError:
            return None
        self.number_parser.record_plain_numbers([columns[index] for index in self.numeric_columns])
        return columns

    def _parse_text_numbers(self, lines: list[str], rows: np.ndarray) -> dict[int, np.ndarray]:
        """The general path, which inspects the cells as text."""
        try:
            columns = self._load_columns(lines, object, is_validated=True)
        except ValueError as error:
            raise RowError(rows[0], f"a row from here on cannot be split into cells ({error})") from None
        texts = {name: columns[index].tolist() for index, name in self.numeric_columns.items()}
        numbers = self.number_parser.parse_columns(texts, rows)
        return columns | {index: numbers[name] for index, name in self.numeric_columns.items()}

    def _load_columns(self, lines: list[str], number_type: type, is_validated: bool) -> dict[int, np.ndarray]:
        """Split the lines with NumPy's parser. It checks the number of cells only if it reads all columns."""
        types: dict[int, Any] = {} if is_validated else dict.fromkeys(range(self.header.column_count), "U0")
        types |= dict.fromkeys(self.numeric_columns, number_type)
        types |= dict.fromkeys(self.id_codes, np.int32)
        types |= dict.fromkeys(self.spot_id_columns, object)
        dtype = np.dtype([(str(index), column_type) for index, column_type in types.items()])
        records = np.empty(0, dtype)
        if lines:
            records = np.loadtxt(
                lines,
                dtype,
                comments=None,
                delimiter=self.header.separator.strip(" ") or None,
                converters={index: code_by_id.__getitem__ for index, code_by_id in self.id_codes.items()},
                usecols=list(types) if is_validated else None,
                ndmin=1,
                quotechar='"',
            )
        if len(records) != len(lines):
            raise ValueError("a quotation mark is not closed")
        return {index: records[str(index)] for index in self.used_columns}

    def _select_rows(self, rows: np.ndarray, lines: list[str]) -> tuple[np.ndarray, list[str]]:
        """Drop blank lines, comments and a last row of totals. Return the remaining `rows` and `lines`."""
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
            is_kept[index] = bool(lines[index]) and self._validate_row(rows[index], lines[index])
        rows = rows[is_kept]
        lines = list(compress(lines, is_kept.tolist()))
        if _ends_with_summary(lines):
            self.summary_row_count += 1
            return rows[:-1], lines[:-1]
        return rows, lines

    def _validate_row(self, index: int, line: str) -> bool:
        """Return whether a line holds data. Refuse one whose cells may have shifted into other columns."""
        separator = self.header.separator
        column_count = self.header.column_count
        cells = split_cells(line, separator)
        if not any(cells) or is_comment(line):
            return False
        if line.count('"') % 2 and OPEN_QUOTE.search(line):
            raise RowError(index, "a quotation mark is not closed")
        min_cell_count = column_count if separator == " " else max(self.used_columns) + 1
        if any(cells[column_count:]) or len(cells) < min_cell_count:
            cause = f"it has {len(cells)} cells, but the table has {column_count} columns"
            if separator == "," and len(cells) > column_count:
                cause += "; decimal commas and thousands separators need quotes or another separator"
            raise RowError(index, cause)
        return True
