"""The errors that users are meant to see."""

from pathlib import Path


class InputError(ValueError):
    """A refused file or option. The message names the cause and, if there is one, the remedy.

    A parameter is named in backticks, which the command line replaces by its flag.
    """


class FileError(InputError):
    """A refused input file.

    Parameters
    ----------
    path : the file, as the user gave it.
    cause : what is wrong with it. It holds no path, so that it can go into outputs that users share.
    """

    def __init__(self, path: str | Path, cause: object) -> None:
        super().__init__(path, str(cause))
        self.path = Path(path)
        self.cause = str(cause)

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
