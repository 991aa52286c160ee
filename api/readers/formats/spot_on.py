"""The `trackedPar` struct array of Spot-On and SlimFast: one element per track, in µm and s."""

import numpy as np

from diffmodes.readers.cells import Ids
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits

FIELDS = ("xy", "Frame")
UNITS = DeclaredUnits(length_unit="µm", time_unit="s", is_length_implied=True, is_time_implied=True)


def convert_tracks(structs: np.ndarray) -> PositionTable:
    """Return the positions of a struct array. Raise ValueError if its fields do not fit each other."""
    has_times = "TimeStamp" in (structs.dtype.names or ())
    parts = [np.empty((0, 5))]
    for index, struct in enumerate(structs):
        frame = np.ravel(struct["Frame"])
        if len(frame) == 0 and np.size(struct["xy"]) == 0:
            continue
        if struct["xy"].shape != (len(frame), 2):
            raise ValueError(f"track {index + 1} has {len(frame)} frames, but xy of shape {struct['xy'].shape}")
        time = np.ravel(struct["TimeStamp"]) if has_times else np.full(len(frame), np.nan)
        parts.append(
            np.column_stack([np.full(len(frame), index), frame, time, struct["xy"]]).astype(float, casting="same_kind")
        )
    track_index, frame, time, x, y = np.concatenate(parts).T
    track = Ids(np.arange(1, len(structs) + 1), track_index.astype(int))
    return PositionTable(np.arange(len(x)), x, y, frame=frame, time=time, track=track, units=UNITS)
