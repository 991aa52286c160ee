"""The `tracksFinal` struct array of u-track: one element per compound track, in pixels and frames.

Each row of `tracksCoordAmpCG` is one segment, with eight numbers per frame (x, y, z, amplitude and their
errors), or NaN where it does not exist. The first column of `seqOfEvents` holds the frames at which
segments start and end. By default (`isoCoord`), u-track3D scales z to the pixels of x and y.
"""

import numpy as np

from diffmodes.readers.cells import Ids
from diffmodes.readers.position_table import PositionTable

FIELDS = ("tracksCoordAmpCG", "seqOfEvents")
VALUES_PER_FRAME = 8


def convert_tracks(structs: np.ndarray) -> PositionTable:
    """Return the positions of a struct array. Each segment of a track that splits or merges is a branch."""
    parts = [np.empty((0, 6))]
    for index, struct in enumerate(structs):
        values = struct["tracksCoordAmpCG"].astype(float, casting="same_kind")
        if values.size == 0:
            continue
        xyz = values.reshape(len(values), -1, VALUES_PER_FRAME)[..., :3]
        branch, frame_offset = np.nonzero(~np.isnan(xyz[..., 0]))
        frame = frame_offset + float(struct["seqOfEvents"][:, 0].min())
        parts.append(np.column_stack([np.full(len(frame), index), branch, frame, xyz[branch, frame_offset]]))
    track_index, branch, frame, x, y, z = np.concatenate(parts).T
    track = Ids(np.arange(1, len(structs) + 1), track_index.astype(int))
    return PositionTable(np.arange(len(x)), x, y, z, frame, track=track, branch=branch.astype(int))
