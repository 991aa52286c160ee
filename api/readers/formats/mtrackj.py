"""MTrackJ's data files (.mdf): lines of `Cluster n`, `Track n` and `Point id x y z t channel`."""

from dataclasses import replace
from typing import IO

import numpy as np

from diffmodes.readers.cells import Ids, parse_number
from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.point_list import PointList
from diffmodes.readers.formats.text_lines import enumerate_lines, read_line_blocks
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import Provenance

SIGNATURE = rb"\Amtrackj \S+ data file"


def read_mtrackj(file: IO[bytes], options: ReadingOptions, source: Provenance) -> PositionTable:
    """Read an MTrackJ data file. As in MTrackJ, its `Offset x y z t` line is added to every point.

    With several clusters, a track's id is "cluster_track".
    """
    source.format = "MTrackJ"
    points = PointList(options.decimal_mark)
    offset_x = offset_y = offset_z = offset_frame = 0.0
    cluster = "1"
    track = None
    is_complete = False
    for index, line in enumerate_lines(read_line_blocks(file)):
        match line.lower().split():
            case []:
                continue
            case ["offset", *values]:
                offset_x, offset_y, offset_z, offset_frame = _parse_offset(index, values)
            case ["cluster", cluster, *_]:
                track = None
            case ["track", number, *_]:
                track = f"{cluster}_{number}"
            case ["point", _, x, y, z, frame, *_] if track:
                points.append(index, track, (frame, x, y, z))
            case ["cluster" | "track" | "point", *_]:
                raise RowError(index, f"cannot read {line[:60]!r}; a point is 'Point id x y z t', inside a Track")
        is_complete = line.lower().split()[0] == "end"
    if not is_complete:
        raise InputError("its last line is not 'End of MTrackJ Data File', so it was cut short")

    table = points.build_table(DeclaredUnits(z_unit="slice"))
    assert table.track is not None and table.z is not None
    return replace(
        table,
        x=table.x + offset_x,
        y=table.y + offset_y,
        z=table.z + offset_z,
        frame=table.clock + np.rint(offset_frame),
        track=_remove_common_cluster(table.track),
    )


def _parse_offset(index: int, values: list[str]) -> list[float]:
    """Return the offsets of x, y, z and the frame."""
    try:
        offsets = [parse_number(value) for value in values[:4]]
    except ValueError:
        offsets = []
    if len(offsets) < 4 or not np.isfinite(offsets).all():
        raise RowError(index, "an Offset line must hold numbers for x, y, z and t")
    return offsets


def _remove_common_cluster(track: Ids) -> Ids:
    """Shorten "cluster_track" to the track's number if there is only one cluster."""
    parts = [str(name).partition("_") for name in track.names]
    if len({cluster for cluster, _, _ in parts}) > 1:
        return track
    return Ids([number for _, _, number in parts], track.codes)
