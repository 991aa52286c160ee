"""List the variables of a MATLAB file from their headers, and load only the chosen ones.

SciPy can list variables too, but without their unpacked size or their fields, which decide what to load. After a
header of 128 bytes, the file is a sequence of elements: a type, a byte count and the bytes. A variable is one element,
usually compressed, that holds further ones: its class, its shape, its name, and then its fields or cells.
"""

import struct
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any
lazy import pickle
lazy import subprocess

from diffmodes.segment.errors import InputError

FILE_HEADER_SIZE = 128
TAG_SIZE = 8
PREVIEW_SIZE = 1 << 16  # bytes of a variable that hold its header
COMPRESSED_TYPE = 15
OPAQUE_CLASS = 17  # of a table or a string, whose header has no shape
CLASS_NAMES = {1: "cell array", 2: "struct", 4: "text", 5: "sparse matrix"} | dict.fromkeys(range(6, 16), "matrix")
MAX_LOADED_BYTES = 2 << 30
LOADER_SCRIPT = """
import io, pickle, sys
from scipy.io import loadmat
pickle.dump(loadmat(io.BytesIO(sys.stdin.buffer.read())), sys.stdout.buffer)
"""


@dataclass(frozen=True)
class Variable:
    """What the header of a variable says."""

    name: str
    kind: str  # one of CLASS_NAMES, or "object"
    shape: tuple[int, ...] = ()
    fields: tuple[str, ...] = ()  # of a struct
    column_count: int = 0  # of a 2D matrix, or of the first one in a cell array
    offset: int = 0  # of its element in the file
    packed_size: int = 0
    unpacked_size: int = 0

    def __str__(self) -> str:
        description = f"{'×'.join(map(str, self.shape))} {self.kind}".strip()
        fields = f" with {', '.join(self.fields[:8])}" if self.fields else ""
        return f"{self.name} ({description}{fields})"


def list_variables(file: IO[bytes]) -> list[Variable]:
    """Read the header of each variable, and skip its data."""
    byte_order = ">" if file.read(FILE_HEADER_SIZE).endswith(b"MI") else "<"
    variables = []
    offset = FILE_HEADER_SIZE
    try:
        while tag := file.read(TAG_SIZE):
            element_type, size = struct.unpack(f"{byte_order}II", tag)
            preview = file.read(min(size, PREVIEW_SIZE))
            if element_type == COMPRESSED_TYPE:
                preview = zlib.decompressobj().decompress(preview, PREVIEW_SIZE)
                tag, preview = preview[:TAG_SIZE], preview[TAG_SIZE:]
            _, unpacked_size = struct.unpack(f"{byte_order}II", tag)
            variable = _parse_header(preview, byte_order)
            variables.append(replace(variable, offset=offset, packed_size=TAG_SIZE + size, unpacked_size=unpacked_size))
            offset = file.seek(offset + TAG_SIZE + size)
    except (struct.error, zlib.error, StopIteration, ValueError) as error:
        raise InputError(f"it is a damaged MATLAB file ({str(error) or 'cut short'})") from None
    return [variable for variable in variables if variable.name]


def _parse_header(content: bytes, byte_order: str, is_in_cell: bool = False) -> Variable:
    """Interpret the first elements of a variable or of a cell."""
    elements = _iterate_elements(content, byte_order)
    flags, *_ = struct.unpack_from(f"{byte_order}I", next(elements))
    kind = CLASS_NAMES.get(flags & 0xFF, "object")
    if flags & 0xFF == OPAQUE_CLASS:
        return Variable(next(elements).decode("latin-1"), kind)
    shape = tuple(length for (length,) in struct.iter_unpack(f"{byte_order}i", next(elements)))
    variable = Variable(next(elements).decode("latin-1"), kind, shape)
    if kind == "struct":
        next(elements)  # the length to which the field names are padded
        return replace(variable, fields=tuple(filter(None, next(elements, b"").decode("latin-1").split("\0"))))
    if kind == "matrix" and len(shape) == 2:
        return replace(variable, column_count=shape[1])
    if kind == "cell array" and not is_in_cell:
        for element in filter(None, elements):
            cell = _parse_header(element, byte_order, is_in_cell=True)
            if all(cell.shape):
                return replace(variable, column_count=cell.column_count)
    return variable


def _iterate_elements(content: bytes, byte_order: str) -> Iterator[bytes]:
    """Yield the bytes of successive elements. The last may be cut short by the end of the preview."""
    offset = 0
    while offset + TAG_SIZE <= len(content):
        type_word, size = struct.unpack_from(f"{byte_order}II", content, offset)
        if small_size := type_word >> 16:  # up to four bytes are stored in the tag itself
            yield content[offset + 4 : offset + 4 + small_size]
            size = 0
        else:
            yield content[offset + TAG_SIZE : offset + TAG_SIZE + size]
        offset += TAG_SIZE + size + -size % TAG_SIZE


def load_variables(file: IO[bytes], variables: list[Variable]) -> dict[str, Any]:
    """Run SciPy's parser in a child process, because some damaged files end it with a segmentation fault."""
    if sum(variable.unpacked_size for variable in variables) > MAX_LOADED_BYTES:
        raise InputError(f"its tracks unpack to over {MAX_LOADED_BYTES >> 30} GiB, which is the limit")
    file.seek(0)
    content = bytearray(file.read(FILE_HEADER_SIZE))
    for variable in variables:
        file.seek(variable.offset)
        content += file.read(variable.packed_size)
    process = subprocess.run([sys.executable, "-P", "-c", LOADER_SCRIPT], input=content, capture_output=True)
    if process.returncode != 0:
        messages = process.stderr.decode(errors="replace").splitlines() if process.returncode == 1 else []
        raise InputError(f"it is a damaged MATLAB file ({messages[-1][:200] if messages else 'its parser crashed'})")
    return pickle.loads(process.stdout)
