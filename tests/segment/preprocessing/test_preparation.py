"""The stage as a whole: clean data, filaments, invariances and real files."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from recordings import (
    Recording,
    add_drift,
    add_errors,
    add_rotation,
    interpolate_positions,
    record_filaments,
    record_modes,
    record_walks,
    round_coordinates,
)

import diffmodes
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.preprocessing.preparation import prepare_tracks
from diffmodes.sim.modes import MOTION_MODES


def is_unchanged(recording):
    prepared = recording.prepare()
    is_uncut = len(prepared.stretches) == len(recording.runs)
    return is_uncut and prepared.max_jump is None and np.array_equal(prepared.xyz, recording.xyz)


@pytest.mark.parametrize("dims", [2, 3])
def test_clean_files_are_rarely_corrected(rng, dims):
    recordings = [record_modes(rng, dims, [mode], 15) for mode in MOTION_MODES for _ in range(4)]
    recordings += [record_walks(rng, dims, 300, 5, duration=300) for _ in range(10)]
    recordings += [round_coordinates(record_modes(rng, dims, MOTION_MODES, 15), 1) for _ in range(10)]
    assert np.mean([is_unchanged(recording) for recording in recordings]) >= 0.95


@pytest.mark.parametrize("dims", [2, 3])
def test_diffusion_along_filaments_is_refused_and_transport_is_not(rng, dims):
    with pytest.raises(InputError, match="along a line"):
        record_filaments(rng, dims).prepare()
    assert is_unchanged(record_filaments(rng, dims, step=0.3, speed=1))
    assert is_unchanged(record_filaments(rng, dims, step=0, speed=1, run_length=15))


@pytest.mark.parametrize("dims", [2, 3])
def test_results_follow_the_order_shift_rotation_and_scale_of_the_tracks(rng, dims):
    recording = add_drift(add_rotation(record_walks(rng, dims, 40), 0.5), lambda frame: 20 * np.sin(frame / 10))
    recording = interpolate_positions(rng, add_errors(rng, recording, 0.01, False), 0.1)
    expected = recording.prepare()
    assert expected.is_drift_subtracted and expected.is_impossible_step.any() and expected.interpolated_position_count

    transform = np.eye(dims)
    transform[:2, :2] = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    order = np.arange(4000).reshape(40, 100)[rng.permutation(40)].ravel()
    actual = Recording(recording.track, recording.frame, 1e-6 * recording.xyz[order] @ transform + 1e-3).prepare()
    assert np.array_equal(actual.is_impossible_step, expected.is_impossible_step[order])
    assert np.array_equal(np.sort(order[actual.rows]), expected.rows)
    restored = (actual.xyz[np.argsort(order[actual.rows])] - 1e-3) @ transform.T * 1e6
    assert restored == approx(expected.xyz, abs=1e-3)


def test_a_method_of_the_papers_corrects_nothing(rng):
    recording = add_errors(rng, add_drift(record_walks(rng, 2), np.positive), 0.02, True)
    prepared = recording.prepare(method="dosset")
    assert np.array_equal(prepared.xyz, recording.xyz) and prepared.is_impossible_step is None


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(("track_count", "length"), [(1, 1), (1, 2), (5, 1), (3, 2), (300, 1), (30, 4), (1, 300)])
@pytest.mark.parametrize("step", [0, 1])
def test_tiny_and_constant_files_pass_unchanged(rng, dims, track_count, length, step):
    assert is_unchanged(record_walks(rng, dims, track_count, length, step, noise=0))


def test_empty_coordinates_and_duplicate_frames_are_counted(rng):
    recording = record_walks(rng, 2, 3, 10)
    recording.xyz[4, 1] = np.nan
    recording.frame[15] = recording.frame[14]
    prepared = recording.prepare()
    assert prepared.rows.tolist() == [0, 1, 2, 3, *range(5, 10), *range(20, 30)]
    assert (prepared.empty_position_count, prepared.duplicate_frame_track_ids) == (1, ["1"])
    assert len(replace(recording, xyz=recording.xyz * np.nan).prepare().rows) == 0


def test_of_the_real_controls_only_those_in_a_flow_have_drift_and_none_is_cut_up(shared):
    paths = sorted((shared / "tracks" / "controls").glob("*.csv"))
    files = {path.stem: prepare_tracks(diffmodes.read_tracks(path), Options()) for path in paths}
    drifting = {name for name, file in files.items() if file.is_drift_subtracted}
    assert drifting == {"free_bulk_water_raw", "free_nta_100nm"}
    for name, file in files.items():
        assert len(file.rows) > 0.98 * len(file.tracks.frame), name
        assert len(file.stretches) - len(file.tracks) < 0.02 * len(file.rows), name
