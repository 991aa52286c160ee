"""The text report of MOSAIC's Particle Tracker: rows of "frame x y z m0 ..." below each "%% Trajectory n"."""

import re
from typing import IO

from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.point_list import PointList
from diffmodes.readers.formats.text_lines import enumerate_lines, read_line_blocks
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb'^"?%(?:%\W{1,3}trajector|\W{1,3}configuration:)'
TRAJECTORY_TITLE = re.compile(r"%%\W+trajectory\W+(\d+)", re.IGNORECASE)


def read_mosaic_report(file: IO[bytes], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read the trajectories of a MOSAIC report."""
    source.format = "MOSAIC report"
    points = PointList(options.decimal_mark)
    track = None
    length_unit = ""
    for index, line in enumerate_lines(read_line_blocks(file)):
        line = line.strip('" \t;,|')
        if title := TRAJECTORY_TITLE.match(line):
            track = title[1]
        elif line.startswith("%"):
            length_unit = "pixel" if "(pixel)" in line.lower() else length_unit
        elif line and track:
            cells = _split_row(line)
            if len(cells) < 4:
                raise RowError(index, f"cannot read {line[:60]!r}; a row is 'frame x y z ...'")
            points.append(index, track, cells[:4])
    return points.build_table(DeclaredUnits(length_unit, z_unit="slice"))


def _split_row(line: str) -> list[str]:
    """Split at the report's spaces, or at the separator of a spreadsheet that saved it again."""
    cells = re.findall(r'[^\s;|"]+', line)
    if len(cells) < 4 or '",' in line:
        cells = re.findall(r'"[^"]*"|[^,"]+', line)
    return [cell.strip('",') for cell in cells]
