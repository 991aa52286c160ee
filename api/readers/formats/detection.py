"""Choose a file's reader by its content."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO

from diffmodes.readers.errors import UnrecognizedContentError
from diffmodes.readers.formats import matlab_file, mosaic_report, mtrack2, mtrackj, workbook, xml_file
from diffmodes.readers.formats.delimited_table import read_delimited_table
from diffmodes.readers.formats.table_header import has_number_rows
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

# A reader returns one table or, for a container such as a workbook, several by name.
type Reader = Callable[[IO[bytes], ReadingOptions, Provenance], PositionTable | dict[str, PositionTable]]

SIGNATURE_BYTES = 4096
PREVIEW_BYTES = 1 << 16
# Each signature is a regular expression for the start of the file. Any other file is a delimited table.
READERS: dict[bytes, Reader] = {
    xml_file.SIGNATURE: xml_file.read_xml,
    workbook.SIGNATURE: workbook.read_workbook,
    matlab_file.SIGNATURE: matlab_file.read_matlab_file,
    mtrackj.SIGNATURE: mtrackj.read_mtrackj,
    mtrack2.SIGNATURE: mtrack2.read_mtrack2,
    mosaic_report.SIGNATURE: mosaic_report.read_mosaic_report,
}
UNSUPPORTED_FORMATS = {
    b"MATLAB 7.3": "it is a MATLAB 7.3 file; save it again in MATLAB with the option '-v7'",
    b"\x89HDF": "it is an HDF5 file; export its table as CSV (for Picasso: picasso hdf2csv)",
    b"\xd0\xcf\x11\xe0": "it is an Excel 97-2003 workbook; save it as .xlsx or as 'CSV UTF-8'",
}


def select_reader(file: IO[bytes]) -> Reader:
    """Return the reader whose signature matches, and rewind the file."""
    start = file.read(SIGNATURE_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")  # after any byte-order mark
    if not start and not file.read(1):
        raise InputError("the file is empty")
    file.seek(0)
    for signature, cause in UNSUPPORTED_FORMATS.items():
        if start.startswith(signature):
            raise UnrecognizedContentError(cause)
    start = start.replace(b"\r", b"\n")
    for signature, reader in READERS.items():
        if re.search(signature, start, re.IGNORECASE | re.MULTILINE):
            return reader
    return read_delimited_table


def may_hold_tracks(path: Path) -> bool:
    """Return whether a file starts with rows of numbers, or with the XML of a known tracker."""
    try:
        with path.open("rb") as file:
            text = file.read(PREVIEW_BYTES).decode("utf-8", "backslashreplace").lower()
    except OSError:
        return False
    has_known_tag = any(f"<{tag}" in text for tag in xml_file.READERS_BY_TAG)
    return "\0" not in text and (has_known_tag or has_number_rows(text.splitlines()))
