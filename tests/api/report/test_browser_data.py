"""The curves and the sample of tracks that the page holds."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import diffmodes
from diffmodes.report import browser_data
from diffmodes.report.segment_curves import compute_segment_curves
from diffmodes.report.track_sample import sample_tracks
from diffmodes.tables.table import select_rows


def compute_literal_msd(frames, coordinates, lag):
    pairs = [(i, j) for i in range(len(frames)) for j in range(len(frames)) if frames[j] - frames[i] == lag]
    return np.mean([np.sum((coordinates[j] - coordinates[i]) ** 2) for i, j in pairs])


@pytest.fixture(scope="module")
def free_file():
    """One free 3D track with D = 0.5, at every second frame and with a gap."""
    rng = np.random.default_rng(1)
    xyz = np.cumsum(rng.normal(0, np.sqrt(2 * 0.5 * 0.2), (400, 3)), axis=0) + rng.normal(0, 0.3, (400, 3))
    rows = np.delete(np.arange(400), [50, 51])
    table = {"frame": 2 * rows, **dict(zip("xyz", xyz[rows].T))}
    tracks = diffmodes.Tracks.from_table(table, dt=0.1, pixel_size=1)
    return diffmodes.analyze(tracks, modes=["normal"], noise=0.3, exposure=0, states="off").files[0]


def test_curves_match_the_definition_and_the_fitted_model(free_file):
    positions = free_file.positions
    curves = compute_segment_curves([free_file])
    xyz = np.column_stack([positions[axis] for axis in "xyz"])
    assert curves.lags.lengths.tolist() == [20]
    for lag in (1, 20):
        assert curves.measured[lag - 1] == approx(compute_literal_msd(positions["frame"], xyz, 2 * lag))
    lag_times = 0.2 * np.arange(1, 21)
    assert curves.fitted == approx(6 * free_file.segments["D"][0] * lag_times + 6 * 0.3**2)


def test_blur_lowers_the_fitted_curve_by_a_third_of_the_exposure(free_file):
    sharp = compute_segment_curves([free_file])
    blurred = compute_segment_curves([replace(free_file, record=replace(free_file.record, exposure_in_frames=0.5))])
    assert sharp.fitted - blurred.fitted == approx(6 * free_file.segments["D"][0] * 0.1 / 3)


def test_curves_leave_out_drift_and_flagged_steps(free_file):
    positions = free_file.positions
    expected = compute_segment_curves([free_file]).measured
    drift = 5.0 * positions["frame"]
    is_flagged = positions["frame"] == 400
    shifted = positions | {"x": positions["x"] + drift + 1000 * np.cumsum(is_flagged), "drift_x": drift}
    curves = compute_segment_curves([replace(free_file, positions=shifted | {"impossible_step": is_flagged})])
    assert curves.measured == approx(expected, rel=0.1)


def test_curves_of_several_files_equal_those_of_each_file(comparison_result, free_file):
    first, second, *_ = comparison_result.files
    files = [first, replace(second, record=first.record), free_file]  # the first two form one batch
    together = compute_segment_curves(files)
    for name in ("measured", "fitted"):
        expected = np.concatenate([getattr(compute_segment_curves([file]), name) for file in files])
        assert getattr(together, name) == approx(expected, nan_ok=True)


def test_sample_keeps_whole_tracks_with_their_segments(comparison_result):
    sample = sample_tracks(comparison_result.files, 2000)
    assert 1900 < sum(len(file.positions["frame"]) for file in sample) <= 2000
    for file in sample:
        for track_id in file.tracks["track"]:
            keys = {"condition": file.record.condition, "file": file.record.file, "track": track_id}
            for name in ("positions", "segments", "tracks"):
                actual = select_rows(getattr(file, name), **keys)
                expected = select_rows(getattr(comparison_result, name), **keys)
                np.testing.assert_equal(actual, expected)


def test_track_that_exceeds_the_limit_is_cut(free_file):
    (file,) = sample_tracks([free_file], 100)
    assert file.tracks["n_positions"].tolist() == [100]
    assert compute_segment_curves([file]).lags.lengths.tolist() == [20]
    assert file.positions["frame"].tolist() == free_file.positions["frame"][:100].tolist()


def test_data_past_the_byte_limit_is_sampled_and_says_so(comparison_result, monkeypatch):
    whole = browser_data.build_browser_data(comparison_result.files, None, comparison_result._overview)
    assert whole.coverage == "Every track is included."
    monkeypatch.setattr(browser_data, "MAX_BYTES", len(whole.json_text) // 2)
    sampled = browser_data.build_browser_data(comparison_result.files, None, comparison_result._overview)
    assert len(sampled.json_text) <= len(whole.json_text) // 2
    track_count = sum(file["track_count"] for file in json.loads(sampled.json_text)["files"])
    assert f"random sample of {track_count} of 48 tracks" in sampled.coverage


def test_500_000_positions_in_the_shortest_tracks_would_fit(rng):
    """Tracks of two positions take the most bytes per position."""
    count = 10_000
    xy = np.repeat(rng.uniform(0, 100, (count // 2, 2)), 2, axis=0) + rng.normal(0, 0.1, (count, 2))
    frames = np.repeat(rng.integers(0, 20_000, count // 2), 2) + np.arange(count) % 2
    table = {"track": np.arange(count) // 2, "frame": frames, "x": xy[:, 0], "y": xy[:, 1]}
    result = diffmodes.analyze(diffmodes.Tracks.from_table(table))
    data = browser_data.build_browser_data(result.files, None, result._overview)
    assert len(data.json_text) / count < browser_data.MAX_BYTES / 500_000
