"""Excel workbooks (.xlsx). Each sheet is converted to CSV lines and read like any other table."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import batched
from typing import IO, Any

lazy import openpyxl

from diffmodes.readers.errors import UnrecognizedContentError
from diffmodes.readers.formats.delimited_table import parse_table
from diffmodes.readers.formats.optional_packages import require_package
from diffmodes.readers.formats.text_lines import MAX_BYTES, MAX_LINES, LineBlock
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb"\APK\x03\x04"
BLOCK_ROW_COUNT = 10_000


def read_workbook(file: IO[bytes], options: ReadingOptions, source: Provenance) -> dict[str, PositionTable]:
    """Read every sheet that holds tracks. Requires the extra `formats`."""
    require_package("openpyxl", "an Excel workbook")
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to over {MAX_BYTES >> 30} GiB, which is the limit")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl does not know
            return _read_sheets(openpyxl.load_workbook(file, read_only=True, data_only=True), options, source)
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl raises many types
        raise InputError(f"it is a damaged workbook, or another kind of zip archive ({error})") from None


def _read_sheets(workbook: Any, options: ReadingOptions, source: Provenance) -> dict[str, PositionTable]:
    """Parse each sheet. One without a table of positions is an error only if no sheet has one."""
    tables = {}
    errors = {}
    for sheet in workbook.worksheets:
        try:
            tables[sheet.title] = parse_table(_convert_to_lines(sheet), options, source)
        except UnrecognizedContentError as error:
            errors[sheet.title] = error
        except InputError as error:
            raise InputError(f"sheet {sheet.title!r}: {error}") from None
    if not tables:
        raise UnrecognizedContentError(
            "; ".join(f"sheet {title!r}: {error}" for title, error in list(errors.items())[:3])
        )
    if errors:
        source.notes.append(f"sheets without a header for x and y were not read: {', '.join(errors)[:200]}")
    source.notes[:] = dict.fromkeys(source.notes)
    source.format += " in a workbook"
    return tables


def _convert_to_lines(sheet: Any) -> Iterator[LineBlock]:
    """Yield the rows of a sheet as CSV, one line per row."""
    sheet.reset_dimensions()  # some writers state a wrong size, at which openpyxl would stop
    column_count = 0
    for block_index, rows in enumerate(batched(sheet.iter_rows(values_only=True), BLOCK_ROW_COUNT, strict=False)):
        if block_index * BLOCK_ROW_COUNT > MAX_LINES:
            raise InputError(f"it has over {MAX_LINES:,} rows, which is the limit")
        column_count = column_count or max(map(len, rows))
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        for row in rows:
            cells = [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]
            writer.writerow(cells + [None] * (column_count - len(cells)))
        yield block_index * BLOCK_ROW_COUNT, buffer.getvalue().removesuffix("\n").split("\n")
