"""XML in which each track holds <detection t x y z> elements: TrackMate's tracks, the ISBI challenge's, and Icy's."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diffmodes.readers.cells import Ids
from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.xml_elements import Element, ElementPoints
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits
from diffmodes.segment.pipeline.tracks import Provenance

ICY_TAG = "trackgroup"
ICY_VIRTUAL_TYPE = "2"  # Detection.DETECTIONTYPE_VIRTUAL_DETECTION: predicted, not measured


def read_detections(container: Element, elements: Iterator[Element], source: Provenance) -> PositionTable:
    """Read tracks of detections. A track without an id is numbered by its index, from 0."""
    is_icy = container.tag == ICY_TAG
    points = ElementPoints("t", "x", "y", "z")
    track_codes = array("q")
    track_names: list[str] = []
    use_counts: Counter[str] = Counter()
    for element in elements:
        if element.tag in ("particle", "track"):
            name = element.attributes.get("id", str(len(track_names)))
            use_counts[name] += 1
            track_names.append(name if use_counts[name] == 1 else f"{name}_{use_counts[name]}")
        elif element.tag == "detection":
            if not track_names:
                raise RowError(element.row, "a detection is outside any track")
            if is_icy and element.attributes.get("type", "").strip() == ICY_VIRTUAL_TYPE:
                source.count_skipped("detections that Icy interpolated", 1)
                continue
            points.append(element)
            track_codes.append(len(track_names) - 1)
    source.count_skipped("tracks without positions", len(track_names) - len(set(track_codes)))

    # ISBI XML names no unit. The challenge used pixels, but TrackMate exports calibrated positions to it.
    length_unit = container.attributes.get("spaceunits", "")
    units = DeclaredUnits(
        length_unit=length_unit,
        z_unit="slice" if is_icy else length_unit,
        time_unit=container.attributes.get("timeunits", ""),
        interval=container.get_positive_number("frameinterval"),
    )
    return replace(points.build_table(), track=Ids(track_names, np.array(track_codes)), units=units)
