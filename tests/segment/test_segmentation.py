"""The steps between `Tracks` and segments, through `analyze`."""

import numpy as np
import pytest
from pytest import approx
from samples import experiment

from diffmodes import InputError, Tracks, analyze


def simulate_free_table(track_count=10):
    return experiment(modes="normal", tracks=track_count, frames=100, D=1.0, noise=0.0)


def test_an_outlier_is_flagged_and_kept_out_of_the_fit():
    table = simulate_free_table()
    expected = analyze(Tracks.from_table(table)).segments["D"]
    table["x"][250] += 50
    result = analyze(Tracks.from_table(table))
    assert np.flatnonzero(result.positions["impossible_step"]).tolist() == [250, 251]
    assert result.positions["x"] == approx(table["x"])
    assert result.segments["D"] == approx(expected, rel=0.05)


def test_a_one_way_jump_ends_a_segment():
    table = simulate_free_table()
    table["x"][250:300] += 50
    segments = analyze(Tracks.from_table(table), states="off").segments
    assert segments["start_frame"][segments["track"] == 2].tolist() == [0, 50]
    assert segments["D"].max() < 1.7


@pytest.mark.parametrize("method", ["dosset", "wagner"])
def test_states_do_not_change_the_modes_of_the_papers_methods(method):
    tracks = Tracks.from_table(experiment(tracks=4, modes="normal,directed,confined"))
    default = analyze(tracks, method).positions
    with_states = analyze(tracks, method, states=2).positions
    assert "state" not in default
    assert set(with_states["state"]) == {0, 1}
    assert np.array_equal(with_states["mode"], default["mode"])


def test_results_do_not_depend_on_the_number_of_workers():
    tracks = Tracks.from_table(experiment(tracks=160))
    serial = analyze(tracks, jobs=1)
    parallel = analyze(tracks, jobs=3)
    np.testing.assert_equal(parallel.positions, serial.positions)
    np.testing.assert_equal(parallel.segments, serial.segments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": 0}, "`states` must be"),
        ({"states": "many"}, "`states` must be"),
        ({"states": "off", "focal_depth": 0.7}, "`focal_depth` corrects"),
        ({"focal_depth": 0.7}, "give `pixel_size`"),
        ({"exposure": 0.01}, "give `dt`"),
        ({"keep_drift": True, "remove_drift": True}, "contradict"),
        ({"jobs": 0}, "`jobs` must be"),
        ({"window": 31}, "`window` is for the method dosset or wagner"),
        ({"method": "wagner", "resample": 3}, "`window=90`"),
        ({"method": "wagner", "resample": 1000}, "the highest rate is 16"),
    ],
)
def test_errors_name_the_parameter(options, message):
    tracks = Tracks.from_table({"frame": [0, 1, 2], "x": [0, 1, 0], "y": [0, 1, 2]})
    with pytest.raises(InputError, match=message):
        analyze(tracks, **options)


def test_uneven_time_stamps_do_not_invent_states(rng):
    durations = rng.uniform(0.2, 1.8, (20, 300))
    xy = np.cumsum(rng.normal(size=(20, 300, 2)) * np.sqrt(2 * durations)[..., None], axis=1).reshape(-1, 2)
    table = {"track": np.repeat(np.arange(20), 300), "time [s]": durations.cumsum(axis=1).ravel()}
    result = analyze(Tracks.from_table(table | {"x": xy[:, 0], "y": xy[:, 1]}))
    assert set(result.positions["state"].tolist()) == {0}
    assert result.comparisons["states"]["D"] == approx(1, rel=0.08)
