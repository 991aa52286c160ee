"""Write tables as CSV that a spreadsheet cannot mistake for formulas."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from diffmodes.features.parallel import map_in_threads
from diffmodes.output.number_format import PADDING, WORD_SIZE, Words, encode_texts, format_floats, format_integers

BLOCK_CELL_COUNT = 450_000  # the columns of a smaller block are so short that threads compete for the interpreter
MAX_BLOCK_TEXT_BYTES = 32 << 20
EXACT_COLUMNS = ("t", "time_s", "x", "y", "z")
EXACT_DIGIT_COUNT = 15  # significant digits of EXACT_COLUMNS
ESTIMATE_DIGIT_COUNT = 7  # significant digits of every other float column
OPTIONAL_INDEX_COLUMNS = ("segment", "state")  # a negative value means "none"
PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]*)?")
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class _TextColumn:
    """Row i holds cells[codes[i]]."""

    cells: list[bytes]
    codes: np.ndarray


def write_csv(table: dict[str, np.ndarray], path: Path, worker_count: int = 1) -> None:
    """Write a table as UTF-8 CSV. The bytes do not depend on `worker_count`.

    NaN, and a negative `segment` or `state`, become empty cells. Text that a spreadsheet would
    evaluate as a formula gets a leading apostrophe.
    """
    row_count = len(next(iter(table.values())))
    block_row_count = BLOCK_CELL_COUNT // len(table)
    blocks = [slice(start, start + block_row_count) for start in range(0, row_count, block_row_count)]
    format_block = partial(_format_rows, table)
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel shows "µm" as "Âµm"
        file.write(b",".join(map(_escape_text, table)) + b"\n")
        file.writelines(map_in_threads(format_block, blocks, worker_count))


def _format_rows(table: dict[str, np.ndarray], rows: slice) -> bytes:
    """Lay the cells out side by side at a fixed width, then delete the padding."""
    block = {name: column[rows] for name, column in table.items()}
    row_count = len(next(iter(block.values())))
    texts = {name: _encode_text_column(column) for name, column in block.items() if _is_text(name, column)}
    text_width = sum(max(map(len, column.cells)) for column in texts.values())
    if row_count > 1 and row_count * text_width > MAX_BLOCK_TEXT_BYTES:
        # One very long id would widen every row of the block.
        halves = (slice(None, row_count // 2), slice(row_count // 2, None))
        return b"".join(_format_rows(block, half) for half in halves)

    words: Words = []
    for index, (name, column) in enumerate(block.items(), start=1):
        separator = b"," if index < len(block) else b"\n"
        if name in texts:
            cells = [cell + separator for cell in texts[name].cells]
            words += [word[texts[name].codes] for word in encode_texts(cells)]
            continue
        if column.dtype.kind == "f":
            words += format_floats(column, EXACT_DIGIT_COUNT if name in EXACT_COLUMNS else ESTIMATE_DIGIT_COUNT)
        else:
            words += format_integers(column, is_negative_empty=name in OPTIONAL_INDEX_COLUMNS)
        words += encode_texts([separator])

    matrix = np.empty((len(words), row_count), dtype=f"u{WORD_SIZE}")
    for matrix_row, word in zip(matrix, words):
        matrix_row[:] = word
    return np.ascontiguousarray(matrix.T).tobytes().translate(None, PADDING)


def _is_text(name: str, column: np.ndarray) -> bool:
    """Return whether the column is written with `str`, as track ids such as 1.0 are."""
    return column.dtype.kind not in "iuf" or (name == "track" and column.dtype.kind == "f")


def _encode_text_column(column: np.ndarray) -> _TextColumn:
    """Escape each distinct value once. Values come in long runs, so only the first of each run is looked up."""
    is_run_start = np.ones(len(column), dtype=bool)
    is_constant = column.strides == (0,)
    is_run_start[1:] = False if is_constant else column[1:] != column[:-1]
    code_by_text: dict[str, int] = {}
    run_codes = [code_by_text.setdefault(str(value), len(code_by_text)) for value in column[is_run_start].tolist()]
    cells = [_escape_text(text) for text in code_by_text]
    if len(cells) == 1:
        return _TextColumn(cells, np.zeros(1, dtype=int))
    return _TextColumn(cells, np.array(run_codes)[np.cumsum(is_run_start) - 1])


def _escape_text(text: str) -> bytes:
    """Quote a cell. A leading apostrophe tells spreadsheets that what follows is text."""
    if text.lstrip(" ").startswith(FORMULA_PREFIXES) and not PLAIN_NUMBER.fullmatch(text):
        text = "'" + text
    if text and not text.isalnum():
        # Semicolons and tabs are quoted too: some spreadsheets would split there, and expose a formula.
        has_other_separator = ";" in text or "\t" in text
        buffer = io.StringIO()
        csv.writer(buffer, quoting=csv.QUOTE_ALL if has_other_separator else csv.QUOTE_MINIMAL).writerow([text])
        text = buffer.getvalue().removesuffix("\r\n")
    return text.encode("utf-8", "backslashreplace")
