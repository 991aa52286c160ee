"""Read a text file in blocks of lines, within limits."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO

from diffmodes.readers.errors import RowError
from diffmodes.readers.limits import BLOCK_SIZE, check_file_size

MAX_LINE_LENGTH = 1_000_000  # characters
MAX_EXTRA_LINES = 1000  # beyond one per position
QUOTED_CELL = re.compile(r'(?<![^\n\t;,| ])"[^"]*+(?:""[^"]*+)*+"(?![^\n\t;,| ])')

type LineBlock = tuple[int, list[str]]  # the index of the first line in the file, from 0, and the lines


def read_line_blocks(file: IO[bytes]) -> Iterator[LineBlock]:
    """Yield the lines of a UTF-8 file without their endings, about BLOCK_SIZE characters at a time."""
    check_file_size(file, (b"\n", b"\r"), MAX_EXTRA_LINES)
    first_index = 0
    # Bytes that are not UTF-8 become escapes such as \xb5, so different ids stay different.
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="backslashreplace") as text:
        while block := _read_whole_rows(text):
            if "\0" in block:
                index = first_index + block.count("\n", 0, block.index("\0"))
                raise RowError(index, "this is not UTF-8 text (an image, or UTF-16?); save it as 'CSV UTF-8'")
            lines = _split_lines(block.removesuffix("\n"))
            longest_line = max(lines, key=len)
            if len(longest_line) > MAX_LINE_LENGTH:
                index = first_index + lines.index(longest_line)
                raise RowError(index, f"it is over {MAX_LINE_LENGTH:,} characters long, which is the limit")
            yield first_index, lines
            first_index += len(lines)


def _read_whole_rows(text: IO[str]) -> str:
    """Read a block up to the end of a line that is outside quotation marks."""
    parts = [text.read(BLOCK_SIZE), text.readline(MAX_LINE_LENGTH + 1)]
    quote_count = sum(part.count('"') for part in parts)
    added_length = 0
    while quote_count % 2 and added_length < MAX_LINE_LENGTH and (line := text.readline(MAX_LINE_LENGTH + 1)):
        parts.append(line)
        quote_count += line.count('"')
        added_length += len(line)
    return "".join(parts)


def _split_lines(block: str) -> list[str]:
    """Split at line breaks. One inside a quoted cell becomes a space, and a blank line keeps the line count."""
    lines = block.split("\n")
    if '"' not in block or not any(line.count('"') % 2 for line in lines):
        return lines
    marked_block = QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\0"), block)
    lines = []
    for line in marked_block.split("\n"):
        lines += [line.replace("\0", " "), *[""] * line.count("\0")]
    return lines


def enumerate_lines(blocks: Iterable[LineBlock]) -> Iterator[tuple[int, str]]:
    """Yield each line of `blocks` with its index in the file."""
    for first_index, lines in blocks:
        yield from enumerate(lines, start=first_index)


def split_cells(line: str, separator: str) -> list[str]:
    """Split one line into cells without quotes. The separator " " stands for any run of spaces and tabs."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    if csv.field_size_limit() < MAX_LINE_LENGTH:
        csv.field_size_limit(MAX_LINE_LENGTH)  # with the wrong separator, a whole line is one field
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
