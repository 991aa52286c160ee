"""Files that hold only every n-th frame, and positions that a tracker interpolated."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from recordings import Recording, interpolate_positions, record_walks, round_coordinates


def prepare_frames(rng, *tracks):
    frame = np.concatenate(tracks)
    track = np.repeat(np.arange(len(tracks)), [len(each) for each in tracks])
    return Recording(track, frame, rng.normal(size=(len(frame), 2))).prepare()


def test_tracks_with_different_phases_and_missed_frames(rng):
    prepared = prepare_frames(rng, np.arange(0, 200, 20), np.array([7, 27, 67, 87]))
    assert prepared.stride == 20
    assert prepared.tick.tolist() == [*range(10), 0, 1, 3, 4]


def test_uneven_intervals_are_one_tick_each_and_keep_their_exact_times(rng):
    frame = np.cumsum(rng.integers(9, 12, 100))
    prepared = prepare_frames(rng, frame)
    assert prepared.stride == approx(np.diff(frame).mean(), abs=0.05)
    assert prepared.tick.tolist() == list(range(100))
    assert np.array_equal(prepared.time, frame)


def test_one_stray_row_keeps_the_stride_and_is_not_dropped(rng):
    prepared = prepare_frames(rng, np.sort([*range(3, 300, 20), 24]))
    assert prepared.stride == approx(20, rel=0.01)
    assert len(prepared.rows) == 16 and len(prepared.stretches) == 1


@pytest.mark.parametrize(
    "frame",
    [np.arange(50), np.arange(0, 100, 20), np.cumsum([1, 19] * 30), np.cumsum([1, 2, 3] * 10), np.arange(1)],
    ids=["consecutive", "too few steps", "pairs", "many missed frames", "one position"],
)
def test_other_patterns_have_no_stride(rng, frame):
    prepared = prepare_frames(rng, frame)
    assert prepared.stride == 1
    assert np.array_equal(prepared.tick, frame)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    ("resolution", "min_found", "max_false"), [(1e-9, 1, 0), (0.01, 0.99, 0.002), (0.1, 0.85, 0.03)]
)
def test_interpolated_positions_are_left_out(rng, dims, resolution, min_found, max_false):
    recording = round_coordinates(interpolate_positions(rng, record_walks(rng, dims), 0.3), resolution)
    prepared = recording.prepare()
    is_left_out = ~np.isin(np.arange(len(recording.frame)), prepared.rows)
    assert is_left_out[recording.truth].mean() >= min_found
    assert is_left_out[~recording.truth].mean() <= max_false
    assert prepared.interpolated_position_count == is_left_out.sum()


def test_interpolation_between_key_frames_gives_their_stride(rng):
    keys = record_walks(rng, 2, 1, 60)
    frame = np.arange(296)
    xyz = np.transpose([np.interp(frame, 5 * keys.frame, axis) for axis in keys.xyz.T])
    prepared = Recording(np.zeros(296, dtype=int), frame, xyz).prepare()
    assert prepared.stride == 5
    assert prepared.xyz == approx(keys.xyz)


def test_straight_motion_without_noise_is_not_interpolation(rng):
    recording = record_walks(rng, 2, 1, 100, step=0, noise=0)
    assert replace(recording, xyz=np.outer(recording.frame, [0.37, 0.11])).prepare().interpolated_position_count == 0
