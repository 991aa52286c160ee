"""The measured columns, in physical units, against values computed by hand."""

import literal
import numpy as np
import pytest
from pytest import approx
from samples import experiment

import diffmodes
from diffmodes import sim
from diffmodes.features.fitting import estimators
from diffmodes.features.fitting.motion_models import predict_msd
from diffmodes.segment.pipeline import measurements
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import segment_tracks

DT = 0.05


def analyze_track(xy, mode, frames=None, **options):
    """Return the result for one track in µm, with every position forced into `mode`."""
    frames = np.arange(len(xy)) if frames is None else frames
    table = {"track": np.zeros(len(xy), dtype=int), "frame": frames, "x": xy[:, 0], "y": xy[:, 1]}
    tracks = diffmodes.Tracks.from_table(table, dt=DT, pixel_size=1)
    result = diffmodes.analyze(tracks, "dosset" if mode == "normal" else "wagner", modes=[mode], **options)
    assert result.segments["mode"].tolist() == [mode]
    return result


@pytest.fixture
def free_track(rng):
    return sim.normal(rng, 1, 119, 0.3, DT)[0]


def test_d_1_4_is_a_quarter_of_the_slope_over_four_lags(free_track):
    lags = np.arange(1, 5)
    slope = np.polyfit(lags * DT, [literal.msd(free_track, lag) for lag in lags], 1)[0]
    result = analyze_track(free_track, "normal")
    assert result.tracks["D_1_4"] == approx([slope / 4])
    assert result.segments["msd_D_1_4"] == approx([slope / 4])


def test_msd_d_and_r_squared_come_from_a_line_through_the_origin(free_track):
    times = np.arange(1, 41) * DT
    curve = np.array([literal.msd(free_track, lag) for lag in range(1, 41)])
    slope = curve[:4] @ times[:4] / (times[:4] @ times[:4])
    segments = analyze_track(free_track, "normal").segments
    assert segments["msd_D"] == approx([slope / 4])
    assert segments["msd_r_squared"] == approx([1 - np.mean((curve - slope * times) ** 2) / np.var(curve)])


def test_mean_speed_is_path_length_over_elapsed_time():
    frames = np.delete(np.arange(60), [10, 11, 30])
    xy = np.outer(np.arange(57), [0.3, 0.4])  # 56 steps of 0.5 µm in 59 frames
    segments = analyze_track(xy, "normal", frames).segments
    assert segments["mean_speed"] == approx([56 * 0.5 / (59 * DT)])
    assert (segments["centre_x"][0], segments["centre_y"][0]) == approx((28 * 0.3, 28 * 0.4))


def test_msd_k_alpha_is_per_second_to_the_alpha(rng):
    xy = sim.fractional(rng, 1, 119, K=0.2, alpha=0.5, dt=DT)[0]
    lags = np.arange(1, 41)
    log_msd = np.log([literal.msd(xy, lag) for lag in lags])
    alpha, intercept = np.polyfit(np.log(lags * DT), log_msd, 1, w=np.sqrt(len(xy) - lags))
    segments = analyze_track(xy, "anomalous").segments
    assert segments["msd_alpha"] == approx([alpha])
    assert segments["msd_K_alpha"] == approx([np.exp(intercept) / 4])


def test_the_papers_confined_fit_gives_the_radius_and_dossets_side_length(rng):
    segments = analyze_track(sim.confined(rng, 1, 299, 0.3, radius=0.25, dt=DT)[0], "confined").segments
    assert segments["msd_radius"] == approx([0.25], rel=0.1)
    assert segments["msd_L"] ** 2 / 3 == approx(segments["msd_radius"] ** 2)  # the two papers' plateaus


def test_the_main_estimates_are_in_physical_units(rng):
    xy = sim.fractional(rng, 1, 1999, K=0.2, alpha=0.5, dt=DT)[0]
    segments = analyze_track(xy, "anomalous", exposure=0, noise=0).segments
    assert segments["alpha"] == approx([0.5], abs=0.06)
    assert segments["K_alpha"] == approx([0.2], rel=0.15)
    assert segments["K_alpha_low"] < 0.2 < segments["K_alpha_high"]


def test_the_result_does_not_depend_on_the_worker_count(rng, monkeypatch):
    monkeypatch.setattr(measurements, "BATCH_POSITIONS", 300)
    monkeypatch.setattr(estimators, "BATCH_SIZE", 4)
    options = Options(states="off")
    segmentation = segment_tracks(diffmodes.Tracks.from_table(experiment()), options, options.select_model())
    serial, parallel = (measurements.measure_segments(segmentation, count) for count in (1, 3))
    assert len(serial["D"]) > 8
    np.testing.assert_equal(parallel, serial)


def test_the_fitted_curve_of_a_blurred_normal_segment_follows_its_msd(rng):
    blurred = sim.normal(rng, 1, 30_000 - 1, 0.3, DT / 10)[0].reshape(-1, 10, 2).mean(axis=1)
    result = analyze_track(blurred, "normal")
    segments, exposure = result.segments, result.settings["inputs"][0]["exposure_in_frames"] * DT
    fitted = 2 * (predict_msd("normal", segments, np.array([1, 2]) * DT, 2, exposure) + segments["msd_offset"])
    assert segments["D"] == approx([0.3], rel=0.1)
    assert fitted[0] == approx([literal.msd(blurred.tolist(), lag) for lag in (1, 2)], rel=0.04)
