"""Wrong links, wrong centres and the search radius."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from recordings import add_errors, add_hops, cut_long_steps, record_walks

from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import build_simulated_tracks
from diffmodes.segment.preprocessing.outliers import find_search_radius
from diffmodes.segment.preprocessing.preparation import prepare_tracks


@pytest.mark.parametrize("dims", [2, 3])
def test_a_wrong_link_cuts_its_track_and_a_wrong_centre_becomes_a_missed_frame(rng, dims):
    recording = record_walks(rng, dims, 10, 100)
    recording.xyz[130:200, 0] += 15
    recording.xyz[450, 1] += 15
    prepared = recording.prepare()
    assert np.flatnonzero(prepared.is_impossible_step).tolist() == [130, 450, 451]
    assert np.setdiff1d(np.arange(1000), prepared.rows).tolist() == [450]
    assert prepared.stretches.lengths.tolist() == [100, 30, 70, 100, 100, 99, *[100] * 5]


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("is_link", [True, False])
@pytest.mark.parametrize(("share", "min_found"), [(0.02, 0.9), (0.15, 0.8)])
def test_frequent_errors_are_found(rng, dims, is_link, share, min_found):
    recording = add_errors(rng, record_walks(rng, dims, 60), share, is_link)
    is_flagged = recording.prepare().is_impossible_step
    assert is_flagged[recording.truth].mean() > min_found
    assert is_flagged[~(recording.truth | np.roll(recording.truth, 1))].mean() < 0.002


@pytest.mark.parametrize("dims", [2, 3])
def test_rare_hops_and_a_rare_fast_track_are_not_flagged(rng, dims):
    hopping = add_hops(rng, record_walks(rng, dims, step=0), 3)
    assert not hopping.prepare().is_impossible_step.any()
    one_fast = record_walks(rng, dims, 200, 30, step=np.repeat([10.0, *[1] * 199], 30))
    assert not one_fast.prepare().is_impossible_step.any()


def test_errors_in_every_window_are_found(rng):
    recording = record_walks(rng, 2, 1, 100)
    recording.xyz[:, 0] += 100 * (recording.frame // 3)
    assert recording.prepare().stretches.lengths.tolist() == [3] * 33 + [1]


def test_fast_molecules_with_very_short_tracks_are_not_flagged(rng):
    recording = record_walks(rng, 2, 100, 30, step=np.repeat([0.0, 5.0], 1500))
    recording = recording.select((recording.track < 50) | (recording.frame < 3))
    assert not recording.prepare().is_impossible_step.any()


def test_a_step_across_missed_frames_may_be_longer(rng):
    recording = record_walks(rng, 2, 30, 100)
    assert not recording.select(recording.frame % 50 < 41).prepare().is_impossible_step.any()


@pytest.mark.parametrize("dims", [2, 3])
def test_a_sharp_end_of_the_steps_is_the_search_radius(rng, dims):
    assert cut_long_steps(record_walks(rng, dims, 100, 30), 2.5).prepare().max_jump == approx(2.5, rel=0.01)


def test_an_exponential_tail_rarely_passes_for_a_search_radius(rng):
    radii = [find_search_radius(rng.rayleigh(size=500)) for _ in range(3000)]
    assert sum(radius is not None for radius in radii) <= 9  # 3 are expected


def test_a_stated_radius_is_used_only_if_the_steps_obey_it(rng):
    recording = record_walks(rng, 2)
    assert recording.prepare(max_jump=6).max_jump == 6
    with pytest.raises(InputError, match="`max_jump` is 2 µm, but .* steps of one frame are longer"):
        recording.prepare(max_jump=2)
    tracks = build_simulated_tracks(recording.track, recording.frame, recording.xyz, 1.0)
    assert prepare_tracks(replace(tracks, max_jump=6), Options()).max_jump == 6
    assert prepare_tracks(replace(tracks, max_jump=2), Options()).max_jump is None
