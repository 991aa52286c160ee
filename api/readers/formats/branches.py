"""Cut tracks that split or merge into branches."""

import numpy as np

from diffmodes.features.runs import Runs


def split_into_branches(edges: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Assign each spot to a track and to one of its branches.

    A link is kept only if it is the only one from its earlier spot and the only one to its later spot.
    So a split ends a branch, a merge begins one, and every spot is in exactly one branch.

    Each row of `edges` holds the indices of a track and of two spots. Returns each spot's track index, which is -1
    without a link, and its branch, numbered from 0 within the track in order of first frame.
    """
    edge_track, source, target = edges.T
    track = np.full(len(frame), -1)
    track[source] = edge_track
    track[target] = edge_track

    links = np.stack([source, target], axis=1)
    is_backward = frame[source] > frame[target]
    links[is_backward] = np.fliplr(links[is_backward])
    earlier, later = np.unique(links, axis=0).T
    is_only_successor = np.bincount(earlier)[earlier] == 1
    is_only_predecessor = np.bincount(later)[later] == 1
    is_kept = is_only_successor & is_only_predecessor & (frame[earlier] < frame[later])

    # Pointer jumping: each round doubles how far back a spot points, until it reaches its branch's first spot.
    spot_index = np.arange(len(frame))
    first_spot = spot_index.copy()
    first_spot[later[is_kept]] = earlier[is_kept]
    for _ in range(len(frame).bit_length()):
        first_spot = first_spot[first_spot]

    first_spots = np.flatnonzero(first_spot == spot_index)
    first_spots = first_spots[np.lexsort((frame[first_spots], track[first_spots]))]
    branch = np.zeros(len(frame), dtype=int)
    branch[first_spots] = Runs.from_equal_values(track[first_spots]).index_in_run
    return track, branch[first_spot]
