"""MTrack2's results: one row per frame, and the columns X, Y and Flag for each track.

The header names at most 75 tracks. Further tracks follow in blocks that reuse those columns, each below a
line such as "Tracks 76 to 150". A table of track lengths may end the file.
"""

import re
from typing import IO

from diffmodes.readers.cells import is_missing, is_number
from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.point_list import PointList
from diffmodes.readers.formats.text_lines import enumerate_lines, read_line_blocks, split_cells
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb'^[ "]*frame[ "]*([\t;,|])[ "]*x1[ "]*\1[ "]*y1[ "]*\1[ "]*flag1'
HEADER = re.compile(SIGNATURE.decode(), re.IGNORECASE)
BLOCK_TITLE = re.compile(r"tracks (\d{1,9}) to \d+", re.IGNORECASE)
CELLS_PER_TRACK = 3


def read_mtrack2(file: IO[bytes], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read the results of ImageJ's MTrack2."""
    source.format = "MTrack2"
    points = PointList(options.decimal_mark)
    separator = None
    first_track = 1
    is_in_summary = False
    for index, line in enumerate_lines(read_line_blocks(file)):
        if header := HEADER.match(line):
            if separator:
                raise RowError(index, "a second header starts here; save each movie in a file of its own")
            separator = header[1]
            continue
        cells = split_cells(line, separator) if separator else []
        if not any(cells) or is_in_summary:
            continue
        frame, *groups = cells
        if title := BLOCK_TITLE.match(frame):
            first_track = int(title[1])
        elif frame.lower() == "track":
            is_in_summary = True
        else:
            _append_row(points, index, frame, groups, first_track)
    return points.build_table(DeclaredUnits())


def _append_row(points: PointList, index: int, frame: str, cells: list[str], first_track: int) -> None:
    """Add the tracks that are present in one frame."""
    if not is_number(frame):
        raise RowError(index, f"frame is {frame[:40]!r}, which is not a number")
    for track, start in enumerate(range(0, len(cells), CELLS_PER_TRACK), start=first_track):
        x, y, flag = (cells[start : start + CELLS_PER_TRACK] + ["", ""])[:CELLS_PER_TRACK]
        if flag and is_number(flag):
            raise RowError(index, f"the flag of track {track} is a number, so the cells have shifted")
        if not (is_missing(x) and is_missing(y)):
            points.append(index, str(track), (frame, x, y, ""))
