"""The checksum that identifies an input or an output file."""

import hashlib
from pathlib import Path


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 of a file, as hexadecimal digits."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
