"""The packages of the extra `formats`, which only the readers of binary files need."""

import importlib

from diffmodes.readers.errors import UnrecognizedContentError


def require_package(name: str, file_kind: str) -> None:
    """Raise InputError, which names the extra, unless a package can be imported."""
    try:
        importlib.import_module(name)
    except ImportError:
        command = 'pip install "diffmodes[formats]"'  # cmd.exe accepts no single quotes
        raise UnrecognizedContentError(
            f"reading {file_kind} needs {name}, from the extra 'formats': {command}"
        ) from None
