"""Excel workbooks (.xlsx). Each sheet is converted to CSV lines and read like any other table."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import IO, Any
lazy import zipfile

import numpy as np
lazy import openpyxl

from diffmodes.readers.errors import RowError, UnrecognizedContentError
from diffmodes.readers.formats.delimited_table import parse_rows
from diffmodes.readers.formats.optional_packages import require_package
from diffmodes.readers.formats.table_header import MAX_HEADER_LINES, TableHeader, find_header
from diffmodes.readers.formats.text_lines import LineBlock
from diffmodes.readers.limits import MAX_BYTES
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb"\APK\x03\x04"
MAX_ROW_COUNT = 1 << 20  # Excel's own limit
SHARED_PARTS = ("sharedstrings.xml", "styles.xml", "workbook.xml")  # openpyxl holds these in memory
MAX_SHARED_BYTES = 128 << 20
BLOCK_ROW_COUNT = 10_000


def read_workbook(file: IO[bytes], options: ReadingOptions, source: Provenance) -> dict[str, PositionTable]:
    """Return the table of every visible sheet that holds tracks, by its name. Requires the extra `formats`."""
    require_package("openpyxl", "an Excel workbook")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl does not know
            return _read_sheets(_Workbook(file), options, source)
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl raises many types
        raise InputError(f"it is a damaged workbook, or another kind of zip archive ({error})") from None


def _read_sheets(workbook: _Workbook, options: ReadingOptions, source: Provenance) -> dict[str, PositionTable]:
    """Parse the sheets of positions. Others, such as notes and results, are named in a note."""
    tables = {}
    for title, header in _find_headers(workbook, options).items():
        header.column_count = max(header.column_map.used_columns) + 1  # cells further right are never read
        try:
            tables[title] = parse_rows(header, workbook.iterate_blocks(title, header), options, source)
        except InputError as error:
            raise InputError(f"sheet {title!r}: {error}") from None
    tables = {title: table for title, table in tables.items() if _has_steps(table)} or tables
    if other_titles := [title for title in workbook.values.sheetnames if title not in tables]:
        source.notes.append(f"sheets that are hidden or hold no tracks were not read: {', '.join(other_titles)[:200]}")
    source.notes[:] = dict.fromkeys(source.notes)
    source.format += " in a workbook"
    return tables


def _find_headers(workbook: _Workbook, options: ReadingOptions) -> dict[str, TableHeader]:
    """Return the header of each visible table. Bare numbers count only if no sheet has headings for x and y."""
    headers = {}
    errors = []
    for sheet in workbook.values.worksheets:
        if sheet.sheet_state != "visible":
            continue
        first_rows = [_trim_row(row) for row in islice(sheet.iter_rows(values_only=True), MAX_HEADER_LINES)]
        column_count = max(map(len, first_rows), default=0)
        lines = _convert_to_lines(row + [None] * (column_count - len(row)) for row in first_rows)
        try:
            headers[sheet.title] = find_header(lines, options.columns, suffix="")
        except UnrecognizedContentError as error:
            errors.append(f"sheet {sheet.title!r}: {error}")
        except InputError as error:
            raise InputError(f"sheet {sheet.title!r}: {error}") from None
    if not headers:
        raise UnrecognizedContentError("; ".join(errors[:3]) or "it has no visible sheet")
    return {title: header for title, header in headers.items() if header.has_named_axes} or headers


def _has_steps(table: PositionTable) -> bool:
    """Return False for an empty table, and for results with one row per track."""
    return len(table) > (1 if table.track is None else len(np.unique(table.track.codes)))


def _trim_row(row: Sequence[Any]) -> list[Any]:
    """Return a row without the empty cells at its end, which a sheet lists if they are formatted."""
    values = list(row)
    while values and values[-1] is None:
        values.pop()
    return values


def _convert_to_lines(rows: Iterable[Sequence[Any]]) -> list[str]:
    """Return one line of CSV for each row. Durations and dates become text, as in a CSV file."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in rows:
        writer.writerow([" ".join(value.split()) if isinstance(value, str) else value for value in row])
    return buffer.getvalue().removesuffix("\n").split("\n")


class _Workbook:
    """A workbook that is open twice, because openpyxl gives either a cell's formula or its stored value."""

    def __init__(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file) as archive:
            _check_unpacked_size(archive)
            settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
        # XlsxWriter stores 0 as the value of each formula, and asks Excel to compute them on opening.
        self.uncomputed_values = (None, 0) if b'fullCalcOnLoad="1"' in settings else (None,)
        self.values = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        self.formulas = openpyxl.load_workbook(file, read_only=True, keep_links=False)
        for sheet in (*self.values.worksheets, *self.formulas.worksheets):
            sheet.reset_dimensions()  # some writers state a wrong size, at which openpyxl would stop

    def iterate_blocks(self, title: str, header: TableHeader) -> Iterator[LineBlock]:
        """Yield the rows below the header as CSV, with only the columns that are used."""
        first_index = header.first_row
        rows = islice(self._iterate_rows(title, header), first_index, None)
        yield first_index, []  # a table has at least one block, even without rows
        for batch in batched(rows, BLOCK_ROW_COUNT, strict=False):
            yield first_index, _convert_to_lines(batch)
            first_index += len(batch)

    def _iterate_rows(self, title: str, header: TableHeader) -> Iterator[list[Any]]:
        """Yield the values of each row. The stored values are read only as far as a formula needs them."""
        used_columns = header.column_map.used_columns
        column_count = header.column_count
        stored_rows = enumerate(self.values[title].iter_rows(max_col=column_count))
        previous_row = None
        for index, row in enumerate(self.formulas[title].iter_rows(max_col=column_count)):
            if index >= MAX_ROW_COUNT:
                raise InputError(f"it has over {MAX_ROW_COUNT:,} rows, which is the limit")
            if row is previous_row:  # openpyxl repeats one object for the rows that a sheet does not list
                yield []
                continue
            previous_row = row
            if formula_columns := [column for column in used_columns if row[column].data_type == "f"]:
                row = next(stored_row for stored_index, stored_row in stored_rows if stored_index == index)
                self._require_values(index, [row[column] for column in formula_columns])
            values = [None] * column_count
            for column in used_columns:
                values[column] = row[column].value
            yield values

    def _require_values(self, row_index: int, formula_cells: list[Any]) -> None:
        """Refuse a formula that no spreadsheet program has computed. An empty text is a computed value."""
        for cell in formula_cells:
            if cell.data_type == "n" and cell.value in self.uncomputed_values:
                cause = f"{cell.coordinate} is a formula without a stored value; open the workbook in Excel and save it"
                raise RowError(row_index, cause)


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that is past the limits. Embedded pictures are never read, so they do not count."""
    parts = [member for member in archive.infolist() if member.filename.endswith(".xml")]
    shared_size = sum(part.file_size for part in parts if part.filename.lower().endswith(SHARED_PARTS))
    if shared_size > MAX_SHARED_BYTES or sum(part.file_size for part in parts) > MAX_BYTES:
        limits = f"{MAX_BYTES >> 30} GiB, or to over {MAX_SHARED_BYTES >> 20} MiB of texts and styles"
        raise InputError(f"it unpacks to over {limits}, which is the limit; save the tracks as 'CSV UTF-8'")
