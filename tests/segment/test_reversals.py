"""Directed segments end where their motion reverses, because a new visit to the state begins there."""

import numpy as np
import pytest
from pytest import approx
from samples import as_table

from diffmodes import Tracks, analyze, sim
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode

RUN_STEPS = [30, 12, 45, 20]


def analyze_segments(recording):
    return analyze(Tracks.from_table(as_table(recording))).segments


@pytest.mark.parametrize(("dims", "missed_frames"), [(2, []), (3, []), (2, [5, 6, 7, 26, 50, 90])])
def test_each_turning_point_ends_a_segment(rng, dims, missed_frames):
    frames = np.delete(np.arange(sum(RUN_STEPS) + 1), missed_frames)
    distances = np.cumulative_sum(np.repeat([1, -1, 1, -1], RUN_STEPS), include_initial=True)[frames]
    directions = rng.normal(size=(6, 1, dims))
    xyz = distances[:, None] * directions / np.linalg.norm(directions, axis=2, keepdims=True)
    xyz = rng.normal(xyz, 0.1).reshape(-1, dims)
    segments = analyze_segments(sim.Recording(Runs([len(frames)] * 6).run_index, np.tile(frames, 6), xyz, None))
    assert segments["end_frame"].tolist() == approx(np.tile(np.cumsum(RUN_STEPS), 6), abs=1)


@pytest.mark.parametrize("parameters", [{"speed": 0.5}, {"speed": 3, "turn": 0.1}])
def test_runs_without_a_reversal_are_rarely_split(rng, parameters):
    plan = sim.plan(range(40), Mode.DIRECTED, 150, **parameters)
    assert len(analyze_segments(sim.simulate(rng, plan, sim.Camera(0.3, exposure=1, missed=0.05)))["mode"]) <= 42


def test_bidirectional_transport_gets_its_speed_and_D(rng):
    plan = sim.plan(range(20), Mode.DIRECTED, 300, D=0.1, speed=0.8, reversal_rate=1 / 40)
    segments = analyze_segments(sim.simulate(rng, plan, sim.Camera(0.2)))
    assert np.all(segments["mode"] == "directed")
    assert np.nanmedian(segments["speed"]) == approx(0.8, rel=0.1)
    assert np.nanmedian(segments["D"]) == approx(0.1, rel=0.3)  # unsplit reversals would hide the noise
