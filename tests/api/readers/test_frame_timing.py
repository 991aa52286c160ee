"""Frames and the interval, against the clock that produced the stamps."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import InputError, Tracks


def make_table(rng, times, heading="time (s)"):
    """Return free diffusion with D = 1, sampled at one array of times per track."""
    steps = [rng.normal(size=(2, len(time))) * np.sqrt(2 * np.diff(time, prepend=time[0])) for time in times]
    x, y = np.concatenate([np.cumsum(track_steps, axis=1) for track_steps in steps], axis=1)
    track = np.repeat(np.arange(len(times)), [len(time) for time in times])
    return {"track": track, heading: np.concatenate(times), "x": x, "y": y}


def draw_frames(rng, track_count, frame_count, missed_share):
    return [np.flatnonzero(rng.random(frame_count) >= missed_share) for _ in range(track_count)]


def list_frame_steps(tracks):
    return [np.diff(frame).tolist() for frame in np.split(tracks.frame, tracks.runs.starts[1:])]


@pytest.mark.parametrize("has_own_clocks", [False, True])
@pytest.mark.parametrize(
    ("interval", "decimals"), [(1 / 30, 2), (1 / 45, 2), (1 / 60, 2), (1 / 70, 2), (1 / 80, 2), (0.0015, 3), (0.1, 1)]
)
def test_rounding_invents_no_gap_and_hides_none(rng, interval, decimals, has_own_clocks):
    frames = draw_frames(rng, 8, 70, 0.1)
    table = make_table(rng, [frame * interval + has_own_clocks * 50 * rng.random() for frame in frames])
    table["time (s)"] = table["time (s)"].round(decimals)
    expected = np.concatenate([np.diff(frame) for frame in frames])
    for dt in (None, interval):
        tracks = Tracks.from_table(table, dt)
        assert np.mean(np.concatenate(list_frame_steps(tracks)) != expected) <= 0.02 * has_own_clocks
        assert tracks.calibration.dt == approx(interval, rel=0.005)


@pytest.mark.parametrize("rate", [90, 120])
def test_one_track_with_about_one_tick_per_frame(rng, rate):
    tracks = Tracks.from_table(make_table(rng, [np.round(np.arange(100) / rate, 2)]))
    assert tracks.frame.tolist() == list(range(100))
    assert tracks.calibration.dt == approx(1 / rate, rel=0.005)


def test_stamps_too_coarse_to_show_the_gaps_are_refused(rng):
    with pytest.raises(InputError, match="more digits"):
        Tracks.from_table(make_table(rng, [np.round(frame / 150, 2) for frame in draw_frames(rng, 5, 200, 0.2)]))


@pytest.mark.parametrize("error", [-0.7, 0.4, 0.55, 0.9])
@pytest.mark.parametrize("has_frames", [False, True])
def test_one_wrong_stamp_changes_no_frame(rng, error, has_frames):
    time = np.arange(40.0)
    time[20] += error
    table = make_table(rng, [time / 2]) | ({"frame": np.arange(40)} if has_frames else {})
    tracks = Tracks.from_table(table)
    assert tracks.frame.tolist() == list(range(40))
    assert tracks.calibration.dt == approx(0.5, rel=0.02)


@pytest.mark.parametrize("pause_frame_count", [1, 3, 600])
def test_a_pause_is_a_gap_in_every_track(rng, pause_frame_count):
    frames = [np.arange(60), np.arange(20, 50), np.arange(40, 70)]
    true_frames = [frame + pause_frame_count * (frame >= 30) for frame in frames]
    table = make_table(rng, [np.round(frame / 60, 4) for frame in true_frames]) | {"frame": np.concatenate(frames)}
    tracks = Tracks.from_table(table)
    assert tracks.calibration.dt == approx(1 / 60, rel=1e-3)
    assert tracks.frame.tolist() == np.concatenate(true_frames).tolist()
    assert tracks.input_frame.tolist() == table["frame"].tolist()


@pytest.mark.parametrize("intervals", [(0.02, 0.1), (0.02, 0.03), (0.1, 0.2), (0.01, 0.02, 0.05)])
@pytest.mark.parametrize("has_frames", [False, True])
def test_frame_rates_are_separated(rng, intervals, has_frames):
    frames = draw_frames(rng, 4 * len(intervals), 40, 0.05) + [np.arange(3)]
    track_intervals = [*intervals * 4, intervals[-1]]
    table = make_table(rng, [frame * interval for frame, interval in zip(frames, track_intervals)])
    table |= {"frame": np.concatenate(frames)} if has_frames else {}
    for dt in (None, intervals[0]):
        movies = Tracks.from_table(table, dt)
        actual = {track: movie.calibration.dt for movie in movies for track in movie.ids.tolist()}
        assert actual == approx(dict(enumerate(track_intervals)))
    with pytest.raises(InputError, match="different frame intervals"):
        Tracks.from_table(table, dt=7)


def test_a_few_missed_frames_in_a_row_establish_no_frame_rate(rng):
    times = [0.037 * np.delete(np.arange(24), [3, 9, 15, 20])] * 50
    assert isinstance(Tracks.from_table(make_table(rng, [*times, 0.074 * np.arange(5)])), Tracks)
    assert len(Tracks.from_table(make_table(rng, [*times, 0.074 * np.arange(20)]))) == 2


@pytest.mark.parametrize("interval", [0.1, 0.037])
def test_short_blinking_tracks_are_one_frame_rate(rng, interval):
    frames = [frame + rng.integers(500) for frame in draw_frames(rng, 500, 14, 0.4) if len(frame)]
    tracks = Tracks.from_table(make_table(rng, [frame * interval for frame in frames]))
    assert list_frame_steps(tracks) == [np.diff(frame).tolist() for frame in frames]


@pytest.mark.parametrize(
    "draw_steps",
    [
        lambda rng, size: 0.15 + 0.1 * rng.geometric(0.6, size),
        lambda rng, size: rng.exponential(1, size),
        lambda rng, size: rng.lognormal(0, 0.8, size),
        lambda rng, size: rng.uniform(1, 3, size),
    ],
)
def test_uneven_stamps_preserve_the_time_of_each_lag(rng, draw_steps):
    table = make_table(rng, [np.cumsum(draw_steps(rng, 400)) * 1e-3 for _ in range(10)])
    tracks = Tracks.from_table(table)
    is_step = np.diff(table["track"]) == 0
    true_steps = np.diff(table["time (s)"])[is_step]
    counts = np.diff(tracks.frame)[is_step]
    assert counts.min() == 1
    assert true_steps[counts == 1].mean() == approx(tracks.calibration.dt, rel=1e-6)
    assert true_steps.sum() == approx(counts.sum() * tracks.calibration.dt, rel=0.015)


def test_a_time_without_a_unit_may_count_frames(rng):
    table = make_table(rng, [np.arange(0, 100, 5)], heading="t")
    with pytest.raises(InputError, match="`dt` is ambiguous"):
        Tracks.from_table(table, dt=0.02)
    assert Tracks.from_table(table, dt=0.02, columns="frame=t").frame[1] == 5
    assert Tracks.from_table(table, dt=0.02, columns="time=t").frame[1] == 1
    assert Tracks.from_table(table, dt=0.005).frame[1] == 1  # milliseconds
    assert Tracks.from_table(make_table(rng, [np.array([3, 4, 5, 9])], heading="Time")).frame.tolist() == [3, 4, 5, 9]
