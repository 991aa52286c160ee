"""The limits on the size of a track file. They are checked before it is parsed, so a refusal is quick."""

from typing import IO

from diffmodes.segment.errors import InputError

MAX_POSITIONS = 20_000_000  # in one file
MAX_BYTES = 8 << 30  # after decompression
BLOCK_SIZE = 1 << 20  # bytes or characters that are read at a time


def check_file_size(file: IO[bytes], markers: tuple[bytes, ...], extra_count: int = 0) -> None:
    """Scan a text file, and rewind it. It has one of `markers` per position, and up to `extra_count` more."""
    marker_count = 0
    while (block := file.read(BLOCK_SIZE)) and b"\0" not in block:  # a binary file is refused for that cause
        marker_count += next(filter(None, map(block.count, markers)), 0)
        if marker_count > MAX_POSITIONS + extra_count or file.tell() > MAX_BYTES:
            raise InputError(f"it has over {MAX_POSITIONS:,} positions or {MAX_BYTES >> 30} GiB, which is the limit")
    file.seek(0)
