"""The readers' errors: a faulty row, and a file that holds no tracks."""

from typing import SupportsInt

from diffmodes.segment.errors import FileError, InputError


class RowError(InputError):
    """An error in one row of a table. A file reader converts the row index to a line number."""

    def __init__(self, row: SupportsInt, cause: str) -> None:
        super().__init__(f"row {int(row) + 1}: {cause}")
        self.row = int(row)
        self.cause = cause


class UnrecognizedContentError(InputError):
    """A reader found nothing that it can identify as tracks."""


class UnrecognizedFileError(FileError):
    """The file that an UnrecognizedContentError refers to."""
