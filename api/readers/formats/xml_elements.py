"""An XML file as a stream of start tags, in constant memory and within limits."""

import math
from array import array
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
lazy from xml.parsers import expat

import numpy as np

from diffmodes.readers.cells import parse_number
from diffmodes.readers.errors import RowError
from diffmodes.readers.limits import BLOCK_SIZE, check_file_size
from diffmodes.readers.position_table import PositionTable

POSITION_TAGS = (b"<detection ", b"<Spot ")
MAX_DEPTH = 100  # of nested elements
MAX_TAG_BYTES = 8 * BLOCK_SIZE


class Element(NamedTuple):
    """A start tag."""

    tag: str  # in lower case, without a namespace prefix
    attributes: dict[str, str]  # values by lower-case name
    row: int  # index of its line, from 0

    def get_text(self, name: str) -> str:
        """Return the attribute `name`, or raise RowError if it is absent."""
        if name not in self.attributes:
            raise RowError(self.row, f"<{self.tag}> has no attribute '{name}'")
        return self.attributes[name].strip()

    def get_number(self, name: str, is_required: bool = True) -> float:
        """Return the attribute `name` as a number: NaN if it is empty, or absent and not `is_required`."""
        text = self.get_text(name) if is_required else self.attributes.get(name, "")
        try:
            return parse_number(text)
        except ValueError:
            raise RowError(self.row, f"{name} is {text[:40]!r}, which is not a number") from None

    def get_positive_number(self, name: str) -> float | None:
        """Return the attribute `name` if it is a positive, finite number."""
        value = self.get_number(name, is_required=False)
        return value if 0 < value < math.inf else None


class ElementPoints:
    """Positions in the named attributes of successive elements. z may be absent."""

    def __init__(self, frame: str, x: str, y: str, z: str) -> None:
        self._names = (frame, x, y, z)
        self._values = array("d")
        self._rows = array("q")

    def append(self, element: Element) -> None:
        """Add the position in `element`."""
        frame, x, y, z = self._names
        texts = element.attributes
        try:  # the fast path, for plain numbers
            values = [float(texts[frame]), float(texts[x]), float(texts[y]), float(texts[z])]
        except KeyError, ValueError:
            values = [element.get_number(name, is_required=name != z) for name in self._names]
        self._values.fromlist(values)
        self._rows.append(element.row)

    def build_table(self) -> PositionTable:
        """Return all positions, without tracks or units."""
        frame, x, y, z = np.array(self._values).reshape(-1, 4).T
        return PositionTable(np.array(self._rows), x, y, z, frame)


def iterate_elements(file: IO[bytes]) -> Iterator[Element]:
    """Yield the start tags of an XML file. Raise RowError if it is damaged, over a limit, or declares entities."""
    check_file_size(file, POSITION_TAGS)
    parser = expat.ParserCreate()
    pending: list[Element] = []
    depth = 0

    def make_error(cause: str) -> RowError:
        return RowError(parser.CurrentLineNumber - 1, cause)

    def handle_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise make_error(f"elements are nested over {MAX_DEPTH} deep, which is the limit")
        lowercase_attributes = {name.lower(): value for name, value in attributes.items()}
        pending.append(Element(tag.rpartition(":")[2].lower(), lowercase_attributes, parser.CurrentLineNumber - 1))

    def handle_end(tag: str) -> None:
        nonlocal depth
        depth -= 1

    def reject_entity(*_: Any) -> None:
        raise make_error("it declares XML entities, which no tracker writes")

    parser.StartElementHandler = handle_start
    parser.EndElementHandler = handle_end
    parser.EntityDeclHandler = reject_entity
    is_final = False
    while not is_final:
        block = file.read(BLOCK_SIZE)
        is_final = not block
        try:
            parser.Parse(block, is_final)
        except RowError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
            raise make_error(f"the XML is damaged or cut short ({str(error).split(':')[0]})") from None
        if file.tell() - parser.CurrentByteIndex > MAX_TAG_BYTES:
            raise make_error(f"a tag is over {MAX_TAG_BYTES >> 20} MiB long, which is the limit")
        yield from pending
        pending.clear()
