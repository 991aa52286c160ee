"""Rigid drift is found and subtracted, and transport is not."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import sim
from diffmodes.features.runs import Runs
from diffmodes.segment.preprocessing.drift import estimate_drift
from diffmodes.sim.modes import MOTION_MODES, Mode

DRIFTS = {
    "constant": lambda frame: 0.5 * frame,
    "oscillating": lambda frame: 20 * np.sin(frame / 30),
    "jump": lambda frame: 20.0 * (frame > 100),
}


def simulate_tracks(rng, modes=(Mode.NORMAL,), n_tracks=60, dims=2, **camera):
    stretches = sim.random_plan(rng, n_tracks, 200, modes, 80, speed=1.5, radius=3)
    track, frame, xyz, _ = sim.simulate(rng, stretches, sim.Camera(0.3, **camera), dims=dims)
    return track, frame, xyz, Runs.from_equal_values(track)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("name", DRIFTS)
def test_rigid_drift_is_recovered_among_all_modes(rng, name, dims):
    _, frame, xyz, tracks = simulate_tracks(rng, MOTION_MODES, dims=dims, z_noise=3)
    expected = np.outer(DRIFTS[name](frame), np.eye(dims)[0])
    drift = estimate_drift(frame, xyz + expected, tracks)
    assert np.abs(drift.path - expected).max() < 3
    assert drift.velocity == approx(expected[-1] / 199, abs=0.015)
    assert drift.extent == approx(np.ptp(expected), abs=3)


def test_drift_is_recovered_across_missed_frames_and_late_starts(rng):
    track, frame, xyz, tracks = simulate_tracks(rng, [Mode.IMMOBILE], missed=0.2)
    frame = frame + 10**9 + 5 * track
    expected = np.outer(frame - frame.min(), [0.1, -0.2])
    assert np.abs(estimate_drift(frame, xyz + expected, tracks).path - expected).max() < 0.5


@pytest.mark.parametrize("modes", [[Mode.NORMAL], [Mode.DIRECTED], MOTION_MODES])
def test_independent_tracks_share_no_motion(rng, modes):
    _, frame, xyz, tracks = simulate_tracks(rng, modes)
    drift = estimate_drift(frame, xyz, tracks)
    assert drift.path is None and drift.velocity is None


@pytest.mark.parametrize(
    "speeds",
    [np.arange(60) < 20, np.arange(60) < 40, 3 * (np.arange(60) < 57), np.linspace(0.7, 1.3, 60)],
    ids=["minority", "majority", "nearly all", "different speeds"],
)
def test_transport_in_one_direction_is_not_drift(rng, speeds):
    track, frame, xyz, tracks = simulate_tracks(rng)
    assert estimate_drift(frame, xyz + np.outer(speeds[track] * frame, [0.6, 0.8]), tracks).path is None


def test_a_few_tracks_need_remove_drift_and_keep_drift_only_reports(rng):
    _, frame, xyz, tracks = simulate_tracks(rng, [Mode.IMMOBILE], n_tracks=4)
    expected = np.outer(frame, [1, 0])
    assert estimate_drift(frame, xyz + expected, tracks).path is None
    assert estimate_drift(frame, xyz + expected, tracks, remove_drift=True).path == approx(expected, abs=1)

    _, frame, xyz, tracks = simulate_tracks(rng)
    kept = estimate_drift(frame, xyz + np.outer(frame, [1, 0]), tracks, keep_drift=True)
    assert kept.path is None and kept.is_rigid
    assert kept.velocity == approx([1, 0], abs=0.05)


def test_drift_follows_rotation_and_scale(rng):
    _, frame, xyz, tracks = simulate_tracks(rng, MOTION_MODES)
    xyz = xyz + np.outer(DRIFTS["oscillating"](frame), [1, 0])
    transform = 1e-6 * np.linalg.qr(rng.normal(size=(2, 2)))[0]
    expected = estimate_drift(frame, xyz, tracks).path @ transform
    assert estimate_drift(frame, xyz @ transform + 3, tracks).path == approx(expected, abs=1e-10)


@pytest.mark.parametrize("speed", [0, 1])
def test_noise_free_tracks(speed):
    frame = np.tile(np.arange(20), 10)
    xyz = np.outer(frame, [speed, 0.0])
    path = estimate_drift(frame, xyz, Runs(np.full(10, 20))).path
    assert path == (approx(xyz) if speed else None)
