"""Directed segments end where their motion reverses."""

import numpy as np
import pytest
from pytest import approx

import diffmodes
from diffmodes import sim
from diffmodes.features.runs import Runs
from diffmodes.segment.pipeline.reversals import split_at_reversals
from diffmodes.sim.modes import Mode

RUN_STEPS = [30, 12, 45, 20]


def simulate_bidirectional(rng, speeds, noise=0.1, dims=2):
    steps = np.repeat(speeds, RUN_STEPS)
    xyz = rng.normal(0, noise, (len(steps) + 1, dims))
    xyz[1:, 0] += np.cumsum(steps)
    return xyz


def split(xyz, frame=None):
    frame = np.arange(len(xyz)) if frame is None else frame
    return split_at_reversals(frame, xyz, Runs([len(xyz)]), np.array([True]))


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("speeds", [[1, -1, 1, -1], [0.5, -3, 0.5, -3]])
def test_each_turning_point_ends_a_segment(rng, speeds, dims):
    segments = split(simulate_bidirectional(rng, speeds, dims=dims))
    assert np.array_equal(segments.stops - 1, np.cumsum(RUN_STEPS))


def test_shift_rotation_scale_and_missed_frames_change_nothing(rng):
    xyz = simulate_bidirectional(rng, [1, -1, 1, -1])
    frame = np.delete(np.arange(len(xyz)), [5, 6, 7, 26, 50, 90])
    rotation = np.linalg.qr(rng.normal(size=(2, 2)))[0]
    segments = split(xyz[frame] @ rotation * 1e-4 + 7, frame + 100)
    assert np.array_equal(frame[segments.stops - 1], np.cumsum(RUN_STEPS))


def test_only_directed_segments_are_split_and_their_boundaries_stay(rng):
    xyz = np.tile(simulate_bidirectional(rng, [1, -1, 1, -1]), (3, 1))
    segments = split_at_reversals(np.tile(np.arange(108), 3), xyz, Runs([108] * 3), np.array([True, False, True]))
    assert segments.lengths.tolist() == [31, 12, 45, 20, 108, 31, 12, 45, 20]


def test_an_outlier_or_a_constant_position_is_no_reversal(rng):
    xyz = simulate_bidirectional(rng, [1, 1, 1, 1])
    xyz[[20, 70], 0] += [40, -40]
    assert len(split(xyz)) == 1
    assert len(split(np.zeros((100, 2)))) == 1


@pytest.mark.parametrize("parameters", [{"speed": 0.5}, {"speed": 3, "turn": 0.1}, {"speed": 2, "paused": 0.3}])
def test_runs_without_a_reversal_are_rarely_split(rng, parameters):
    stretches = sim.plan(range(200), Mode.DIRECTED, 150, **parameters)
    recording = sim.simulate(rng, stretches, sim.Camera(0.3, exposure=1, missed=0.05))
    tracks = Runs.from_equal_values(recording.track)
    segments = split_at_reversals(recording.frame, recording.xyz, tracks, np.ones(200, dtype=bool))
    assert len(segments) <= 210


@pytest.mark.parametrize("states", ["auto", "off"])
def test_bidirectional_transport_gets_its_speed_and_D(rng, states):
    stretches = sim.plan(range(20), Mode.DIRECTED, 300, D=0.1, speed=0.8, reversal_rate=1 / 40)
    recording = sim.simulate(rng, stretches, sim.Camera(0.2))
    x, y = recording.xyz.T
    tracks = diffmodes.Tracks.from_table({"track": recording.track, "frame": recording.frame, "x": x, "y": y})
    segments = diffmodes.analyze(tracks, states=states).segments
    assert np.all(segments["mode"] == "directed")
    assert np.nanmedian(segments["speed"]) == approx(0.8, rel=0.1)
    assert np.nanmedian(segments["D"]) == approx(0.1, rel=0.3)  # unsplit reversals would hide the noise
