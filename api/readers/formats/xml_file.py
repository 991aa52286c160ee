"""XML files. The first known tag shows which program wrote one."""

from typing import IO

from diffmodes.readers.formats.detection_xml import read_detections
from diffmodes.readers.formats.trackmate_session import read_trackmate_session
from diffmodes.readers.formats.xml_elements import iterate_elements
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb"\A<"
READERS_BY_TAG = {
    "trackmate": ("TrackMate session XML", read_trackmate_session),
    "tracks": ("TrackMate tracks XML", read_detections),
    "trackcontestisbi2012": ("ISBI XML", read_detections),
    "trackgroup": ("Icy XML", read_detections),
}


def read_xml(file: IO[bytes], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read the XML of TrackMate, the ISBI challenge or Icy."""
    elements = iterate_elements(file)
    for element in elements:
        if element.tag in READERS_BY_TAG:
            source.format, read_elements = READERS_BY_TAG[element.tag]
            return read_elements(element, elements, source)
    raise InputError("this XML is not from TrackMate, the ISBI challenge or Icy")
