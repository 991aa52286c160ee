"""Files that hold only every n-th frame."""

import numpy as np
import pytest

from diffmodes.features.runs import Runs
from diffmodes.segment.preprocessing.frame_stride import find_frame_grid


def find_grid(*tracks):
    return find_frame_grid(np.concatenate(tracks), Runs([len(track) for track in tracks]))


def test_tracks_with_different_phases_and_missed_frames():
    grid = find_grid(np.arange(0, 200, 20), np.array([7, 27, 67, 87]))
    assert grid.stride == 20
    assert grid.tick.tolist() == [*range(10), 0, 1, 3, 4]
    assert grid.is_usable.all()


@pytest.mark.parametrize("stray_frame", [2, 24, 33, 42, 284])
def test_one_stray_row_is_left_out(stray_frame):
    frame = np.sort([*range(3, 300, 20), stray_frame])
    grid = find_grid(frame)
    assert grid.stride == 20
    assert frame[~grid.is_usable].tolist() == [stray_frame]
    assert grid.tick[grid.is_usable].tolist() == list(range(15))


def test_a_frame_that_is_slightly_late_keeps_its_tick():
    grid = find_grid(np.arange(0, 300, 20) + (np.arange(15) == 6))
    assert grid.tick.tolist() == list(range(15))
    assert grid.is_usable.all()


@pytest.mark.parametrize(
    "frame",
    [np.arange(50), np.arange(0, 100, 20), np.cumsum([1, 19] * 30), np.cumsum([2, 2, 2, 3] * 10), np.arange(1)],
    ids=["consecutive", "too few steps", "pairs", "many odd gaps", "one position"],
)
def test_other_patterns_have_no_stride(frame):
    grid = find_grid(frame)
    assert grid.stride == 1
    assert np.array_equal(grid.tick, frame)
