"""TrackMate's session XML: spots, and tracks that are graphs of edges between them."""

from array import array
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diffmodes.readers.cells import Ids, convert_spot_ids
from diffmodes.readers.errors import RowError
from diffmodes.readers.formats.branches import split_into_branches
from diffmodes.readers.formats.xml_elements import Element, ElementPoints
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits
from diffmodes.segment.pipeline.tracks import Provenance


def read_trackmate_session(root: Element, elements: Iterator[Element], source: Provenance) -> PositionTable:
    """Read the tracks that the user kept, cut at splits and merges."""
    session = _Session()
    for element in elements:
        session.add_element(element)
    table = session.points.build_table()
    track_codes, branch = split_into_branches(np.array(session.edges).reshape(-1, 3), table.clock)

    kept_names = session.kept_track_names
    is_track_kept = np.array([kept_names is None or name in kept_names for name in session.track_names], dtype=bool)
    is_linked = track_codes >= 0
    is_kept = is_linked.copy()
    is_kept[is_linked] = is_track_kept[track_codes[is_linked]]
    source.count_skipped("spots in no track", np.count_nonzero(~is_linked))
    source.count_skipped("tracks filtered out in TrackMate", np.count_nonzero(~is_track_kept))
    source.count_skipped("spots in those tracks", np.count_nonzero(is_linked & ~is_kept))
    table = replace(
        table,
        time=np.array(session.times),
        track=Ids(session.track_names, track_codes),
        branch=branch,
        spot_id=convert_spot_ids(list(session.index_by_spot_id)),
        units=replace(session.units, max_jump=session.find_max_jump()),
    )
    return table[is_kept]


class _Session:
    """What the elements so far have said."""

    def __init__(self) -> None:
        self.points = ElementPoints("frame", "position_x", "position_y", "position_z")
        self.times = array("d")
        self.index_by_spot_id: dict[str, int] = {}
        self.track_names: list[str] = []
        self.edges = array("q")  # triples of track index, source spot index and target spot index
        self.kept_track_names: set[str] | None = None
        self.units = DeclaredUnits()
        self.tracker_name = ""
        self.linking_distance: float | None = None
        self.gap_closing_distance: float | None = None

    def add_element(self, element: Element) -> None:
        """Record one element."""
        match element.tag:
            case "spot":
                self._add_spot(element)
            case "track":
                self.track_names.append(element.get_text("track_id"))
            case "edge":
                self._add_edge(element)
            case "filteredtracks":
                self.kept_track_names = set()
            case "trackid" if self.kept_track_names is not None:
                self.kept_track_names.add(element.get_text("track_id"))
            case "model":
                length_unit = element.attributes.get("spatialunits", "")
                time_unit = element.attributes.get("timeunits", "")
                self.units = replace(self.units, length_unit=length_unit, z_unit=length_unit, time_unit=time_unit)
            case "imagedata":
                has_image = element.attributes.get("width") != "0"  # without one, the values are placeholders
                image_pixel = element.get_positive_number("pixelwidth") if has_image else None
                interval = element.get_positive_number("timeinterval")
                self.units = replace(self.units, interval=interval, image_pixel=image_pixel)
            case "trackersettings" | "linking":
                self.tracker_name = element.attributes.get("tracker_name", self.tracker_name)
                self.linking_distance = element.get_positive_number("linking_max_distance")
            case "gapclosing" if element.attributes.get("allow_gap_closing") == "true":
                self.gap_closing_distance = element.get_positive_number("gap_closing_max_distance")

    def find_max_jump(self) -> float | None:
        """Return the longest step that the tracker could have made between successive frames."""
        # A Kalman tracker searches around a predicted position, so its radius does not bound the step.
        if self.linking_distance is None or "KALMAN" in self.tracker_name:
            return None
        # Gap closing also joins segments in successive frames.
        return max(self.linking_distance, self.gap_closing_distance or 0)

    def _add_spot(self, element: Element) -> None:
        """Record a spot's id, position and time."""
        spot_id = element.get_text("id")
        if spot_id in self.index_by_spot_id:
            raise RowError(element.row, f"two spots have the id {spot_id}")
        self.index_by_spot_id[spot_id] = len(self.times)
        self.points.append(element)
        self.times.append(element.get_number("position_t", is_required=False))

    def _add_edge(self, element: Element) -> None:
        """Record a link of the current track."""
        spot_ids = (element.get_text("spot_source_id"), element.get_text("spot_target_id"))
        if not self.track_names or not all(spot_id in self.index_by_spot_id for spot_id in spot_ids):
            raise RowError(element.row, "this edge has no track, or joins a spot that the file does not hold")
        self.edges.append(len(self.track_names) - 1)
        self.edges.extend(self.index_by_spot_id[spot_id] for spot_id in spot_ids)
