"""Rigid drift is found and subtracted, and transport is not."""

import numpy as np
import pytest
from pytest import approx
from recordings import Recording, add_drift, add_rotation, add_transport, record_modes, record_walks

from diffmodes.segment.errors import InputError
from diffmodes.sim.modes import MOTION_MODES, Mode

PATHS = {
    "constant": lambda frame: 0.5 * frame,
    "oscillating": lambda frame: 20j * np.sin(frame / 30),
    "jump": lambda frame: 20.0 * (frame > 100),
}


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("name", PATHS)
def test_rigid_drift_is_recovered_among_all_modes(rng, name, dims):
    recording = add_drift(record_modes(rng, dims, MOTION_MODES, 60, 200), PATHS[name])
    prepared = recording.prepare()
    assert not prepared.is_impossible_step.any()
    assert np.abs(prepared.drift.path - recording.truth).max() < 3
    assert prepared.drift.velocity == approx(recording.truth[-1] / 199, abs=0.015)
    assert prepared.xyz == approx(recording.xyz - prepared.drift.path)


@pytest.mark.parametrize("dims", [2, 3])
def test_three_fixed_beads_keep_their_noise_and_nothing_else(rng, dims):
    prepared = add_drift(record_walks(rng, dims, 3, 300, step=0), PATHS["oscillating"]).prepare()
    assert prepared.xyz.reshape(3, 300, dims).std(axis=1) == approx(0.2, rel=0.35)


@pytest.mark.parametrize("dims", [2, 3])
def test_rotation_is_subtracted_together_with_translation(rng, dims):
    still = record_walks(rng, dims, 20, 200, step=0)
    prepared = add_drift(add_rotation(still, 0.2), PATHS["constant"]).prepare()
    assert np.abs(prepared.xyz - still.xyz).max() < 3  # of up to 170


def test_subtraction_keeps_the_size_of_the_own_steps_of_few_tracks(rng):
    still = record_walks(rng, 2, 5, 2000)
    shaken = add_drift(still, lambda frame: np.cumsum(rng.normal(0, 5, 2000))[frame])
    prepared = shaken.prepare()
    assert prepared.stretches.diff(prepared.xyz).var() == approx(still.runs.diff(still.xyz).var(), rel=0.08)


def test_drift_is_recovered_across_missed_frames_and_late_starts(rng):
    recording = record_walks(rng, 2, 60, 200, step=0, duration=100)
    recording = recording.select(rng.random(len(recording.frame)) > 0.2)
    recording = Recording(recording.track, recording.frame + 10**9, recording.xyz)
    recording = add_drift(recording, lambda frame: (frame - frame.min()) * (0.1 - 0.2j))
    error = recording.prepare().drift.path - recording.truth
    # The first and last frames hold fewer than three tracks, and are not corrected.
    assert np.percentile(np.abs(error - np.median(error, axis=0)), 99) < 0.5


@pytest.mark.parametrize("modes", [[Mode.NORMAL], [Mode.DIRECTED], MOTION_MODES])
def test_independent_tracks_share_no_motion(rng, modes):
    drift = record_modes(rng, 2, modes).prepare().drift
    assert drift.path is None and drift.velocity is None


@pytest.mark.parametrize(
    "speeds",
    [np.arange(60) < 20, np.arange(60) < 40, 3 * (np.arange(60) < 57), np.linspace(0.7, 1.3, 60)],
    ids=["minority", "majority", "nearly all", "different speeds"],
)
def test_transport_in_one_direction_is_not_drift(rng, speeds):
    assert not add_transport(rng, record_walks(rng, 2, 60), 1.0 * speeds).prepare().is_drift_subtracted


def test_motion_that_is_not_shown_to_be_rigid_is_kept_unless_it_is_weak(rng):
    strong = add_transport(rng, record_walks(rng, 2, 60, 15), np.full(60, 0.8))
    assert strong.prepare().drift.velocity is not None
    assert not strong.prepare().is_drift_subtracted
    assert strong.prepare(remove_drift=True).drift.speed == approx(0.8, rel=0.15)
    weak = add_transport(rng, record_walks(rng, 2, 600, 15), np.full(600, 0.2))
    assert weak.prepare().is_drift_subtracted


def test_keep_drift_only_reports(rng):
    recording = add_drift(record_walks(rng, 2), np.positive)
    prepared = recording.prepare(keep_drift=True)
    assert prepared.drift.path is None and prepared.drift.is_rigid
    assert prepared.drift.velocity == approx([1, 0], abs=0.05)
    assert np.array_equal(prepared.xyz, recording.xyz)


def test_remove_drift_is_not_extrapolated_to_frames_with_one_track(rng):
    recording = record_walks(rng, 2, 6, 200, step=0)
    recording = recording.select((recording.track == 0) | (recording.frame < 100))
    path = add_drift(recording, lambda frame: np.minimum(frame, 99)).prepare(remove_drift=True).drift.path[:200]
    assert path[99] == approx([99, 0], abs=1)
    assert np.ptp(path[99:], axis=0) == approx([0, 0])


def test_remove_drift_is_refused_without_three_tracks_at_a_time(rng):
    recording = record_walks(rng, 2, 5, 100)
    successive = Recording(recording.track, np.arange(500), recording.xyz)
    with pytest.raises(InputError, match="at least 3 tracks"):
        successive.prepare(remove_drift=True)


@pytest.mark.parametrize("speed", [0, 1])
def test_noise_free_tracks(rng, speed):
    recording = add_drift(record_walks(rng, 2, 10, 20, step=0, noise=0), lambda frame: speed * frame)
    assert recording.prepare().drift.path == (approx(recording.truth, abs=1e-9) if speed else None)
