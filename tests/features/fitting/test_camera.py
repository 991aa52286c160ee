"""The noise and blur estimate against the simulated truth."""

import numpy as np
import pytest
from pytest import approx
from simulated_segments import compute_coverage, concatenate_segments, estimate_camera, make_segments, simulate_segments

from diffmodes import Tracks, analyze, sim
from diffmodes.features.fitting.estimators import estimate_parameters


def simulate_fractional_segments(rng, mode, K, alpha, noise, count=60):
    return make_segments(sim.add_noise(rng, sim.fractional(rng, count, 99, K=K, alpha=alpha), noise), mode)


def fit_segments(segments):
    """Return the estimated camera, and the segments' parameters under it."""
    camera = estimate_camera(segments)
    return camera, estimate_parameters(segments, camera).parameters


def analyze_segments(segments, **options):
    """Return the result without states, for the segments as tracks in µm and s."""
    table = {"track": segments.runs.run_index, "frame": segments.frame, **dict(zip("xyz", segments.xyz.T))}
    return analyze(Tracks.from_table(table, dt=1, pixel_size=1), states="off", **options)


def test_one_d_determines_only_the_sum_of_noise_and_blur(rng):
    segments = simulate_segments(rng, "normal", sim.Camera(0.3, exposure=1))
    (unknown,) = analyze_segments(segments).settings["inputs"]
    assert unknown["msd_offset"] - 2 * unknown["exposure_in_frames"] / 3 == approx(2 * 0.3**2 - 2 / 3, abs=0.06)
    assert unknown["noise"] is None

    with_exposure = analyze_segments(segments, exposure=1)
    assert with_exposure.settings["inputs"][0]["exposure_source"] == "given"
    assert with_exposure.segments["noise"] == approx(0.3, rel=0.1)
    assert with_exposure.segments["noise_low"].max() < 0.3 < with_exposure.segments["noise_high"].min()

    with_noise = analyze_segments(segments, noise=0.3)
    assert with_noise.settings["inputs"][0]["exposure_source"] == "estimated"
    assert with_noise.settings["inputs"][0]["exposure_in_frames"] == approx(1, abs=0.12)
    assert np.r_[with_noise.segments["noise_low"], with_noise.segments["noise_high"]] == approx(0.3)


@pytest.mark.parametrize("exposure", [0, 0.6, 1])
def test_segments_of_different_d_separate_noise_from_blur(rng, exposure):
    segments = simulate_segments(rng, "normal", sim.Camera(0.3, exposure), 300, D=np.geomspace(0.01, 3, 300))
    camera = estimate_camera(segments)
    assert camera.noise.value == approx(0.3, rel=0.05)
    assert camera.exposure == approx(exposure, abs=0.2 if exposure else 0)
    assert camera.exposure_range[0] <= exposure <= camera.exposure_range[1]
    assert not camera.noise_varies


def test_mislabelled_segments_are_no_proof_of_blur(rng):
    camera = sim.Camera(0.2)
    segments = concatenate_segments(
        simulate_segments(rng, "anomalous", camera, 150),
        simulate_segments(rng, "confined", camera, 50, label="anomalous"),
        simulate_segments(rng, "normal", camera, 200),
    )
    estimated, parameters = fit_segments(segments)
    assert estimated.exposure_range[0] == 0
    assert parameters["D"].value[200:].mean() == approx(1, abs=0.05)
    assert np.mean(parameters["alpha"].high[:150] > 0.5) > 0.9


def test_weak_superdiffusion_does_not_pass_for_blur(rng):
    parts = [simulate_fractional_segments(rng, "normal", K, 1.3, 0.1) for K in (0.05, 0.3, 2)]
    assert analyze_segments(concatenate_segments(*parts)).settings["inputs"][0]["exposure_in_frames"] == 0


def test_more_correlation_than_a_full_exposure_gives_leaves_d_right(rng):
    """A video filter averages successive images."""
    tracks = sim.normal(rng, 100, 100, 1)
    _, parameters = fit_segments(make_segments(0.7 * tracks[:, 1:] + 0.3 * tracks[:, :-1], "normal"))
    assert parameters["D"].value.mean() == approx(1, rel=0.08)


@pytest.mark.parametrize("exposure", [0, 1])
def test_dim_and_bright_tracks_each_get_their_noise(rng, exposure):
    noise = np.tile([0.1, 1.5], 40)
    camera, parameters = fit_segments(simulate_segments(rng, "normal", sim.Camera(noise, exposure), 80))
    D = parameters["D"]
    assert camera.noise_varies
    assert (D.value[::2].mean(), D.value[1::2].mean()) == approx((1, 1), abs=0.13)
    assert compute_coverage(D, 1) >= 0.88
    assert np.nanmedian(camera.track_noise.value[1::2]) == approx(1.5, rel=0.1)


def test_the_segments_of_a_track_share_its_noise(rng):
    segments = simulate_segments(rng, "normal", sim.Camera(np.tile([0.1, 1.5], 15)), 30, 155)
    segments.frame[segments.runs.index_in_run > 150] += 20  # a long gap leaves a last segment of 4 positions
    offsets = analyze_segments(segments, exposure=0, modes="normal").segments["msd_offset"].reshape(30, 2)
    assert np.sqrt(offsets[:, 1] / 2) == approx([0.1, 1.5] * 15, abs=0.35)


def test_many_short_tracks_of_one_high_noise_share_it(rng):
    assert not estimate_camera(simulate_segments(rng, "normal", sim.Camera(1), 600, 20)).noise_varies


def test_a_spread_of_alpha_does_not_pass_for_a_spread_of_noise(rng):
    parts = [simulate_fractional_segments(rng, "anomalous", 1, alpha, 0.1, 30) for alpha in (0.2, 0.5, 0.8)]
    assert not estimate_camera(concatenate_segments(*parts)).noise_varies


def test_states_separate_noise_from_blur_in_short_tracks(rng):
    camera = sim.Camera(0.2, exposure=1)
    parts = [simulate_segments(rng, mode, camera, 2000, 4, label="undetermined") for mode in ("immobile", "normal")]
    segments = concatenate_segments(*parts)
    estimated = estimate_camera(segments)
    assert estimated.noise.value == approx(0.2, rel=0.05)
    assert estimated.exposure > 0.75


def test_z_may_be_noisier(rng):
    segments = simulate_segments(rng, "normal", sim.Camera(0.5, z_noise=2), dimension_count=3, D=0.2)
    camera = estimate_camera(segments, exposure=0)
    assert camera.offset == approx(2 * np.mean(np.square([0.5, 0.5, 1])), rel=0.1)


def test_without_evidence_no_noise_or_blur_is_claimed(rng):
    camera = estimate_camera(make_segments(sim.normal(rng, 50, 1, 1), "undetermined"))
    assert camera.exposure == 0
    assert camera.exposure_range == approx((0, 1), abs=0.05)
    assert np.isnan(camera.noise.value) or camera.noise.low == 0
