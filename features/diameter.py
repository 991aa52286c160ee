"""The largest distance between two positions of a track, without comparing all N² pairs.

Points are complex numbers x + iy here, which keeps the geometry short.
"""

import numpy as np

from diffmodes.features.runs import Runs, batch_by_size

MAX_DIRECT_POSITIONS = 32  # up to this length, comparing all pairs is faster than the convex hull
TRACK_ANGLE_SPACING = 16.0  # more than 4π, so that the tracks' angles stay apart in one sorted array


def compute_diameter(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the exact largest distance between two positions of each track, from (tracks, N) coordinates."""
    if x.shape[1] <= MAX_DIRECT_POSITIONS:
        return _compare_all_pairs(x.T.copy(), y.T.copy())

    # Two moves to the farthest point give a pair (a, b) that is nearly the longest. The ends of a longer
    # pair have distances from this pair's midpoint that add up to more, and few points are that far out.
    a, _ = _find_farthest(x, y, x.mean(axis=1) + 1j * y.mean(axis=1))
    b, _ = _find_farthest(x, y, a)
    midpoint = (a + b) / 2
    outermost, squared_distances = _find_farthest(x, y, midpoint)
    min_distance = np.maximum(np.abs(a - b) - np.abs(outermost - midpoint), 0) * (1 - 1e-9)
    candidates = np.flatnonzero(squared_distances >= min_distance[:, None] ** 2)
    points = x.take(candidates) + 1j * y.take(candidates)
    return _measure_hull_diameter(*_build_hull(a, b, points, candidates // x.shape[1]))


def compute_run_diameters(xy: np.ndarray, runs: Runs) -> np.ndarray:
    """Return `compute_diameter` for tracks of unequal length."""
    diameters = np.empty(len(runs))
    for indices in batch_by_size(runs.lengths):
        # A shorter track is padded with copies of its last position, which leaves its diameter unchanged.
        starts = runs.starts[indices, None]
        rows = np.minimum(starts + np.arange(runs.lengths[indices].max()), runs.stops[indices, None] - 1)
        x, y = (coordinate[rows] - coordinate[starts] for coordinate in xy.T)
        diameters[indices] = compute_diameter(x, y)
    return diameters


def _compare_all_pairs(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the diameter from its definition, for coordinates of shape (N, tracks)."""
    max_square = np.zeros(x.shape[1])
    for lag in range(1, len(x)):
        squares = (x[lag:] - x[:-lag]) ** 2 + (y[lag:] - y[:-lag]) ** 2
        max_square = np.maximum(max_square, squares.max(axis=0))
    return np.sqrt(max_square)


def _find_farthest(x: np.ndarray, y: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each track's farthest point from its `origin`, and the squared distances of all its points."""
    squared_distances = (x - origin.real[:, None]) ** 2 + (y - origin.imag[:, None]) ** 2
    farthest = np.arange(len(x)), squared_distances.argmax(axis=1)
    return x[farthest] + 1j * y[farthest], squared_distances


def _compute_height(start: np.ndarray, end: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return how far each point lies to the right of its edge, times the edge's length."""
    edge = end - start
    relative = points - start
    return edge.imag * relative.real - edge.real * relative.imag


def _build_hull(a: np.ndarray, b: np.ndarray, points: np.ndarray, point_track: np.ndarray) -> list[np.ndarray]:
    """Run Quickhull on all tracks at once, and return the start, end and track of each anticlockwise edge."""
    track_count = len(a)
    tolerance = 1e-14 * np.abs(a - b) ** 2  # a smaller height is a rounding error
    # The hull starts as the edges a -> b and b -> a. Each point is assigned to the edge that it is outside of.
    start = np.append(a, b)
    end = np.append(b, a)
    edge_track = np.tile(np.arange(track_count), 2)
    is_left = _compute_height(a[point_track], b[point_track], points) <= 0
    point_edge = point_track + track_count * is_left

    hull_edges = []
    while len(start):
        height = _compute_height(start[point_edge], end[point_edge], points)
        is_outside = height > tolerance[edge_track[point_edge]]
        points = points[is_outside]
        point_edge = point_edge[is_outside]
        height = height[is_outside]

        max_height = np.zeros(len(start))
        np.maximum.at(max_height, point_edge, height)
        is_apex = height == max_height[point_edge]
        apex = np.zeros_like(start)
        apex[point_edge[is_apex]] = points[is_apex]

        # An edge with no point outside it is final. Any other is split in two at its outermost point.
        is_split = max_height > 0
        hull_edges.append((start[~is_split], end[~is_split], edge_track[~is_split]))
        in_second_half = _compute_height(start[point_edge], apex[point_edge], points) <= 0
        point_edge = (np.cumsum(is_split) - 1)[point_edge] + is_split.sum() * in_second_half
        start = np.append(start[is_split], apex[is_split])
        end = np.append(apex[is_split], end[is_split])
        edge_track = np.tile(edge_track[is_split], 2)
    return [np.concatenate(column) for column in zip(*hull_edges)]


def _measure_hull_diameter(start: np.ndarray, end: np.ndarray, edge_track: np.ndarray) -> np.ndarray:
    """Apply rotating calipers: the vertex opposite an edge is where the hull has turned by another π."""
    angle = np.angle(end - start) + edge_track * TRACK_ANGLE_SPACING
    two_turns = np.append(angle, angle + 2 * np.pi)
    order = np.argsort(two_turns)
    opposite_edge = order[np.searchsorted(two_turns[order], angle + np.pi)] % len(start)
    opposite = start[opposite_edge]
    diameter = np.zeros(edge_track.max() + 1)
    np.maximum.at(diameter, edge_track, np.maximum(np.abs(opposite - start), np.abs(opposite - end)))
    return diameter
