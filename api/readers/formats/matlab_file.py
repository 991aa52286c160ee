"""MATLAB files (.mat). The fields of a struct array show which program wrote it."""

import io
import sys
from typing import IO, Any
lazy import pickle
lazy import subprocess

import numpy as np

from diffmodes.readers.errors import UnrecognizedContentError
from diffmodes.readers.formats import spot_on, u_track
from diffmodes.readers.formats.optional_packages import require_package
from diffmodes.readers.formats.text_lines import BLOCK_SIZE
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb"\AMATLAB 5\.0 MAT-file"
MAX_FILE_BYTES = 2 << 30
STRUCT_READERS = (
    ("Spot-On/SlimFast", spot_on.FIELDS, spot_on.convert_tracks),
    ("u-track", u_track.FIELDS, u_track.convert_tracks),
)
LOADER_SCRIPT = """
import io, pickle, sys
from scipy.io import loadmat
pickle.dump(loadmat(io.BytesIO(sys.stdin.buffer.read())), sys.stdout.buffer)
"""


def read_matlab_file(file: IO[bytes], options: ReadingOptions, source: Provenance) -> dict[str, PositionTable]:
    """Read every variable that holds tracks. Requires the extra `formats`."""
    require_package("scipy.io", "a MATLAB file")
    tables = {}
    for name, value in _load_variables(file).items():
        field_names = set(value.dtype.names or ()) if isinstance(value, np.ndarray) else set()
        for format_name, required_fields, convert_tracks in STRUCT_READERS:
            if field_names >= set(required_fields):
                source.format = format_name
                try:
                    tables[name] = convert_tracks(value.ravel())
                except (ValueError, TypeError, IndexError, AttributeError) as error:
                    raise InputError(f"{name} is not laid out as {format_name} writes it ({error})") from None
    if not tables:
        expected = " nor ".join(f"{name}'s ({', '.join(fields)})" for name, fields, _ in STRUCT_READERS)
        raise UnrecognizedContentError(f"it has no struct array of tracks, with neither the fields of {expected}")
    return tables


def _load_variables(file: IO[bytes]) -> dict[str, Any]:
    """Run SciPy's parser in a child process, because some damaged files end it with a segmentation fault."""
    content = io.BytesIO()
    while block := file.read(BLOCK_SIZE):
        content.write(block)
        if content.tell() > MAX_FILE_BYTES:
            raise InputError(f"it has over {MAX_FILE_BYTES >> 30} GiB, which is the limit for a MATLAB file")
    process = subprocess.run([sys.executable, "-P", "-c", LOADER_SCRIPT], input=content.getvalue(), capture_output=True)
    if process.returncode != 0:
        messages = process.stderr.decode(errors="replace").splitlines() if process.returncode == 1 else []
        raise InputError(f"it is a damaged MATLAB file ({messages[-1][:200] if messages else 'its parser crashed'})")
    return pickle.loads(process.stdout)
