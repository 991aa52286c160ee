"""Read a text file in blocks of lines, within limits."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import IO

from diffmodes.readers.errors import RowError
from diffmodes.readers.tracks import MAX_POSITIONS
from diffmodes.segment.errors import InputError

MAX_LINE_LENGTH = 1_000_000  # characters
MAX_LINES = MAX_POSITIONS + 1000
MAX_BYTES = 8 << 30  # after decompression
BLOCK_SIZE = 1 << 20

type LineBlock = tuple[int, list[str]]  # the index of the first line in the file, from 0, and the lines


def read_line_blocks(file: IO[bytes]) -> Iterator[LineBlock]:
    """Yield the lines of a UTF-8 file, about BLOCK_SIZE characters at a time."""
    first_index = 0
    # Bytes that are not UTF-8 become escapes such as \xb5, so different ids stay different.
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="backslashreplace") as text:
        while block := text.read(BLOCK_SIZE):
            end_of_line = text.readline(MAX_LINE_LENGTH)
            lines = (block + end_of_line).removesuffix("\n").split("\n")
            if "\0" in block:
                index = first_index + block.count("\n", 0, block.index("\0"))
                raise RowError(index, "this is not UTF-8 text (an image, or UTF-16?); save it as 'CSV UTF-8'")
            if len(end_of_line) == MAX_LINE_LENGTH:
                index = first_index + len(lines) - 1
                raise RowError(index, f"it is over {MAX_LINE_LENGTH:,} characters long, which is the limit")
            if first_index + len(lines) > MAX_LINES or file.tell() > MAX_BYTES:
                raise InputError(f"it has over {MAX_POSITIONS:,} lines or {MAX_BYTES >> 30} GiB, which is the limit")
            yield first_index, lines
            first_index += len(lines)


def enumerate_lines(blocks: Iterable[LineBlock]) -> Iterator[tuple[int, str]]:
    """Yield each line of `blocks` with its index in the file."""
    for first_index, lines in blocks:
        yield from enumerate(lines, start=first_index)


def split_cells(line: str, separator: str) -> list[str]:
    """Split one line into cells without quotes. The separator " " stands for any run of spaces and tabs."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"a line cannot be split into cells ({error})") from None
    return [cell.strip() for cell in cells]
