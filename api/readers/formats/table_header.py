"""Find a table's header among its first lines, and with it the separator, the columns and the units."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from diffmodes.readers.cells import is_number, parse_number
from diffmodes.readers.columns.column_map import COLUMNS_HELP, ColumnMap, has_coordinates, map_columns
from diffmodes.readers.columns.layouts import KNOWN_LAYOUTS, PLAIN_TABLE, parse_heading
from diffmodes.readers.errors import RowError, UnrecognizedContentError
from diffmodes.readers.formats.text_lines import split_cells
from diffmodes.readers.units import MICROMETRES, SECONDS, get_unit_size, is_unit
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.limits import MAX_MAGNITUDE, MIN_MAGNITUDE

SEPARATORS = ("\t", ";", ",", "|", " ")  # in order of priority: a comma may be a decimal mark
MAX_HEADER_LINES = 200
MAX_PREAMBLE_NUMBER_LINES = 3  # more lines of numbers than this are the table itself
TRACKMATE_COLUMNS = "_,spot_id,track,_,x,y,z,time,frame"  # how its spot tables begin


@dataclass
class TableHeader:
    """How the rows of a table are to be read."""

    separator: str  # of the rows' cells
    column_count: int  # cells per row
    column_map: ColumnMap  # the roles and units of the columns
    first_row: int  # index of the first line of data
    has_named_axes: bool = False  # whether a heading names x and y
    notes: list[str] = field(default_factory=list)  # what was guessed
    pixel_size: float | None = None  # µm per pixel, if the lines above the header state it
    dt: float | None = None  # seconds per frame, likewise


def is_comment(line: str) -> bool:
    """Return whether `line` is a comment. A row whose id is "#1" is not."""
    return line.startswith(("# ", "##")) or line == "#"


def find_header(lines: list[str], columns: str | None, suffix: str) -> TableHeader:
    """Locate and interpret a table's header. Titles may precede it, and rows of units may follow it."""
    lines = lines[:MAX_HEADER_LINES]
    candidates: list[tuple[int, str]] = []  # the line index and separator of possible headers
    number_lines: list[tuple[int, str]] = []
    for index, line in enumerate(lines):
        if any(sum(map(is_number, split_cells(line, separator))) >= 2 for _, separator in candidates):
            break
        for separator in SEPARATORS:
            cells = _split_headings(line, separator)
            if _is_mostly_numbers(cells) and not is_comment(line):
                number_lines.append((index, separator))
                break
            if _is_header(cells, separator, columns):
                candidates.append((index, separator))
                break
        if len(number_lines) > MAX_PREAMBLE_NUMBER_LINES:
            break
    if candidates:
        index, separator = min(candidates, key=lambda candidate: SEPARATORS.index(candidate[1]))
        return replace(_read_header(lines, index, separator, columns), has_named_axes=True)
    if number_lines:
        return _infer_header(lines, *number_lines[0], columns, suffix)
    raise UnrecognizedContentError(
        f"found no table with a frame, x and y in its first {MAX_HEADER_LINES} lines (1D tracks cannot be analysed)"
    )


def has_number_rows(lines: list[str]) -> bool:
    """Return whether the first lines of a file hold more rows of numbers than a preamble does."""
    rows = (split_cells(line, separator) for line in lines[:MAX_HEADER_LINES] for separator in SEPARATORS)
    return sum(map(_is_mostly_numbers, rows)) > MAX_PREAMBLE_NUMBER_LINES


def _split_headings(line: str, separator: str) -> list[str]:
    """Split a line that may be a commented header. "x (µm)" is one heading even where spaces separate."""
    line = line.removeprefix("#").lstrip(" ")
    if separator == " ":
        line = re.sub(r"(?<! ) +(?=[(\[])", "", line)
    return split_cells(line, separator)


def _is_header(cells: list[str], separator: str, columns: str | None) -> bool:
    """Return whether the cells name x and y. Words of a title such as "x y positions" must name every role."""
    if len(cells) < 3 or not (has_coordinates(cells) or _has_named_columns(cells, columns)):
        return False
    try:
        map_columns(cells, columns)
    except InputError:
        return separator != " "
    return True


def _has_named_columns(cells: list[str], columns: str | None) -> bool:
    """Return whether the cells include every heading that `columns` names."""
    headings = {cell.lower() for cell in cells}
    values = [pair.partition("=")[2].strip().lower() for pair in (columns or "").split(",")]
    parts = [part.strip() for value in values for part in ([value] if value in headings else value.split("+"))]
    names = {part for part in parts if part not in ("", "_") and not part.isdecimal()}
    return bool(names) and names <= headings


def _is_mostly_numbers(cells: list[str]) -> bool:
    """Return whether at least three cells, and most of those that are not empty, are numbers."""
    number_count = sum(map(is_number, cells))
    return number_count >= 3 and 2 * number_count > sum(map(bool, cells))


def _read_header(lines: list[str], index: int, separator: str, columns: str | None) -> TableHeader:
    """Interpret lines[index]. Rows without a number right below it hold more names (as in TrackMate 7) or units."""
    headings = _split_headings(lines[index], separator)
    try:
        column_map = map_columns(headings, columns)
    except UnrecognizedContentError as error:
        raise UnrecognizedContentError(f"line {index + 1}: {error}") from None
    except InputError as error:
        raise RowError(index, str(error)) from None
    header = TableHeader(separator, len(headings), column_map, first_row=index + 1)
    _read_calibration_rows(lines[:index], header)
    used_columns = column_map.used_columns
    for line in lines[index + 1 :]:
        cells = dict(enumerate(split_cells(line, separator)))
        if any(is_number(cells.get(column, "")) for column in used_columns) and not is_comment(line):
            break
        # numpy.savetxt writes the header as it is given, whatever separates the numbers.
        if len(cells) == 1 and (row_separator := _find_row_separator(line, len(headings))):
            header.separator = row_separator
            break
        column_map.units |= {column: cells[column] for column in used_columns if is_unit(cells.get(column, ""))}
        header.first_row += 1
    return header


def _find_row_separator(line: str, column_count: int) -> str | None:
    """Return the separator that splits a line into `column_count` numbers, if there is one."""
    for separator in SEPARATORS:
        cells = split_cells(line, separator)
        if len(cells) == column_count and _is_mostly_numbers(cells) and not is_comment(line):
            return separator
    return None


def _read_calibration_rows(lines: list[str], header: TableHeader) -> None:
    """Read PALMTracer's two lines above the header: names such as "Pixel_Size(um)", then their values."""
    rows = [cells for line in lines if any(cells := split_cells(line, header.separator))]
    for text, cell in zip(*rows[-2:]) if len(rows) >= 2 else ():
        if not (is_number(cell) and MIN_MAGNITUDE <= parse_number(cell) <= MAX_MAGNITUDE):
            continue
        heading = parse_heading(text)
        if heading.name == "pixelsize" and (unit_size := get_unit_size(heading.unit, MICROMETRES)):
            header.pixel_size = parse_number(cell) * unit_size
        if heading.name == "frameduration" and (unit_size := get_unit_size(heading.unit, SECONDS)):
            header.dt = parse_number(cell) * unit_size


def _infer_header(lines: list[str], index: int, separator: str, columns: str | None, suffix: str) -> TableHeader:
    """Handle a table that starts at lines[index] and whose header, if it has one, does not name x and y."""
    rows = [cells for line in lines[index:] if any(cells := split_cells(line, separator))]
    column_count = len(rows[0])
    preceding = [earlier for earlier in range(index) if lines[earlier].strip(f" {separator}")]
    layout = next((layout for layout in KNOWN_LAYOUTS if layout.suffix and layout.suffix == suffix), PLAIN_TABLE)
    if preceding and layout is PLAIN_TABLE:
        headings = _split_headings(lines[preceding[-1]], separator)
        if len(headings) == column_count and all(headings[1:-1]) and 2 * sum(map(is_number, headings)) < column_count:
            return _read_header(lines, preceding[-1], separator, columns)

    guessed_columns = None if columns else layout.order or _guess_columns(rows)
    if not (columns or guessed_columns):
        raise UnrecognizedContentError(
            f"line {index + 1}: no header says what its {column_count} columns are; {COLUMNS_HELP}"
        )
    column_numbers = [str(number) for number in range(1, column_count + 1)]
    column_map = map_columns(column_numbers, columns or guessed_columns, layout)
    notes = [f'no header: read as `columns="{guessed_columns}"`'] if guessed_columns else []
    # Preceding rows whose coordinates are empty are data too.
    for earlier in preceding:
        cells = split_cells(lines[earlier], separator)
        if len(cells) == column_count and any(map(is_number, cells)):
            return TableHeader(separator, column_count, column_map, earlier, notes=notes)
    return TableHeader(separator, column_count, column_map, index, notes=notes)


def _guess_columns(rows: list[list[str]]) -> str | None:
    """Recognise the two tables that are unambiguous without a header: TrackMate's, and one track as frame, x, y."""
    for offset in (0, 1):  # a column of row numbers may come first
        if all(len(row) > offset + 8 and row[offset].upper() == f"ID{row[offset + 1]}" for row in rows[:5]):
            return "_," * offset + TRACKMATE_COLUMNS
    if len(rows) < 3 or not all(len(row) >= 3 and not any(row[3:]) and is_number(row[0]) for row in rows):
        return None
    first_column = np.array([parse_number(row[0]) for row in rows])
    if not np.isfinite(first_column).all() or (first_column != np.rint(first_column)).any():
        return None
    steps = np.diff(first_column)
    return "frame,x,y" if steps.min() >= 1 and np.median(steps) == 1 else None
