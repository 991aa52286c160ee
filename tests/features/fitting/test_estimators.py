"""The estimators against the simulated truth. tests/benchmarks/estimators.py has the whole table."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from simulated_segments import (
    TRUTH,
    compute_coverage,
    concatenate_segments,
    estimate_camera,
    make_segments,
    simulate_segments,
)

from diffmodes import sim
from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.features.fitting.estimators import EmptyReason, estimate_parameters
from diffmodes.features.fitting.intervals import Interval
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.runs import Runs

CAMERAS = {"sharp": sim.Camera(0.4), "blurred, with gaps": sim.Camera(0.4, exposure=1, missed=0.1)}
MAIN_PARAMETERS = {"normal": "D", "directed": "speed", "confined": "radius", "anomalous": "alpha"}


def estimate_with_known_camera(segments, exposure, noise):
    return estimate_parameters(segments, CameraEstimate.from_known(noise, exposure, len(segments.runs)))


@pytest.mark.parametrize(("camera_name", "dimension_count"), [("sharp", 2), ("blurred, with gaps", 2), ("sharp", 3)])
@pytest.mark.parametrize(("mode", "name"), MAIN_PARAMETERS.items())
def test_estimates_are_unbiased_and_intervals_cover(rng, mode, name, camera_name, dimension_count):
    camera = CAMERAS[camera_name]
    segments = simulate_segments(rng, mode, camera, 200, 150, dimension_count)
    estimate = estimate_with_known_camera(segments, camera.exposure, camera.noise).parameters[name]
    assert np.mean(estimate.value) == approx(TRUTH[name], rel=0.06)
    assert 0.89 <= compute_coverage(estimate, TRUTH[name]) <= 0.995


def test_the_interval_of_d_has_the_width_of_the_exact_likelihood(rng):
    """Without noise and blur, D from n steps in 2D has the relative standard deviation 1/√n."""
    D = estimate_with_known_camera(simulate_segments(rng, "normal", sim.Camera(), 5, 401), 0, 0).parameters["D"]
    assert np.log(D.high / D.low) == approx(2 * 1.96 / 20, rel=0.02)


def test_diffusion_does_not_add_to_the_speed_of_a_weak_run(rng):
    segments = simulate_segments(rng, "directed", sim.Camera(), 1000, 31, dimension_count=3, speed=0.8)
    assert estimate_with_known_camera(segments, 0, 0).parameters["speed"].value.mean() == approx(0.8, rel=0.04)


def test_the_interval_of_a_single_track_includes_the_uncertainty_of_its_noise(rng):
    segments = simulate_segments(rng, "normal", sim.Camera(0.3), 1, 400)
    estimated = estimate_camera(segments, exposure=0)
    widths = []
    for camera in (estimated, CameraEstimate.from_known(estimated.noise.value, 0, 1)):
        D = estimate_parameters(segments, camera).parameters["D"]
        widths.append(D.high - D.low)
    assert widths[0] > 1.3 * widths[1]


def test_combined_intervals_contain_each_interval():
    first = Interval(*np.array([[2, np.nan], [1, np.nan], [3, np.nan]]))
    second = Interval(*np.array([[1.0, 5], [0, 4], [2, 6]]))
    combined = Interval.combine_intervals([first, second])
    np.testing.assert_equal([combined.value, combined.low, combined.high], [[2, np.nan], [0, np.nan], [3, np.nan]])


def test_the_radius_is_corrected_for_noise_blur_and_a_short_visit(rng):
    for length, radius, exposure in ((25, 2.5, 0), (100, 2, 1)):
        segments = simulate_segments(rng, "confined", sim.Camera(0.5, exposure), 200, length, radius=radius)
        estimate = estimate_with_known_camera(segments, exposure, 0.5).parameters["radius"]
        assert np.nanmedian(estimate.value) == approx(radius, rel=0.06)


@pytest.mark.parametrize("mode", MAIN_PARAMETERS)
def test_estimates_follow_shift_rotation_scale_and_order(rng, mode):
    segments = simulate_segments(rng, mode, sim.Camera(0.3, missed=0.1), 20, 60)
    moved = replace(segments, frame=segments.frame + 7, xyz=1e-3 * segments.xyz @ [[0.6, 0.8], [-0.8, 0.6]] + 5)
    order = rng.permutation(20)
    expected = estimate_with_known_camera(segments, 0.5, 0.3).parameters
    actual = estimate_with_known_camera(moved.select(order), 0.5, 0.3e-3).parameters
    for name, length_power in {"D": 2, "speed": 1, "radius": 1, "alpha": 0, "K_alpha": 2}.items():
        scaled = expected[name][order].scale(1e-3**length_power)
        np.testing.assert_allclose([actual[name].value, actual[name].high], [scaled.value, scaled.high], rtol=1e-4)


def test_intervals_widen_if_the_exposure_is_undetermined(rng):
    segments = concatenate_segments(*(simulate_segments(rng, mode, sim.Camera(0.5), 30) for mode in MAIN_PARAMETERS))
    sharp = CameraEstimate.from_known(0.5, 0, len(segments.runs))
    undetermined = replace(sharp, exposure_range=(0, 1), offset_shifts=(0, 0.6))
    for name in ("D", "radius", "alpha", "K_alpha"):
        wide, narrow = (estimate_parameters(segments, camera).parameters[name] for camera in (undetermined, sharp))
        np.testing.assert_equal(wide.value, narrow.value)
        assert np.nanmean(wide.high - wide.low) > 1.1 * np.nanmean(narrow.high - narrow.low)


@pytest.mark.parametrize("gap", [1, 5, 11])
def test_pairs_of_positions_give_the_right_mean_d(rng, gap):
    tracks = sim.normal(rng, 4000, gap, 0.7)[:, [0, -1]]
    segments = replace(make_segments(tracks, "undetermined"), frame=np.tile([0, gap], 4000))
    assert estimate_with_known_camera(segments, 0, 0).parameters["D"].value.mean() == approx(0.7, rel=0.05)


def test_a_directed_segment_without_short_lags_has_a_speed(rng):
    """Its one usable lag cannot separate diffusion from transport, which the interval of D must show."""
    frames = np.cumsum([5, 7] * 6)
    tracks = sim.directed(rng, 200, 72, 1, 0.5)[:, frames]
    segments = replace(make_segments(tracks, "directed"), frame=np.tile(frames, 200))
    parameters = estimate_with_known_camera(segments, 0, 0).parameters
    assert parameters["speed"].value.mean() == approx(0.5, rel=0.15)
    assert compute_coverage(parameters["D"], 1) > 0.95


def test_short_fast_tracks_beside_long_slow_ones_do_not_mimic_noise(rng):
    camera = sim.Camera(0.2)
    fast = simulate_segments(rng, "normal", camera, 3000, 3, label="undetermined")
    slow = simulate_segments(rng, "normal", camera, 500, 12, label="undetermined", D=0.1)
    segments = concatenate_segments(fast, slow)
    D = estimate_parameters(segments, estimate_camera(segments)).parameters["D"].value
    assert (D[:3000].mean(), D[3000:].mean()) == approx((1, 0.1), abs=0.04)


def test_d_is_never_negative(rng):
    segments = simulate_segments(rng, "immobile", sim.Camera(1), length=12, label="normal")
    D = estimate_with_known_camera(segments, 0, 1).parameters["D"]
    assert (D.value.min(), D.low.min()) == (0, 0)


def test_every_empty_estimate_has_its_reason():
    line = np.outer(np.arange(8.0), [1, 0])
    jitter = 0.01 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]] * 5)
    cases = [
        ("undetermined", line[:1], EmptyReason.TOO_FEW_POSITIONS),
        ("confined", line[:7], EmptyReason.TOO_FEW_POSITIONS),
        ("confined", jitter, EmptyReason.TRAP_BELOW_NOISE),
        ("confined", 0.1 * line**2, EmptyReason.TRAP_NOT_EXPLORED),
        ("anomalous", jitter, EmptyReason.NO_MOTION),
        ("anomalous", 0.03 * line, EmptyReason.ALPHA_UNDETERMINED),
        ("immobile", line[:1], ""),
        ("normal", line[:2], ""),
    ]
    modes, tracks, reasons = zip(*cases)
    runs = Runs([len(track) for track in tracks])
    fits = estimate_with_known_camera(Segments(runs.index_in_run, np.vstack(tracks), runs, np.array(modes)), 0, 0.1)
    assert fits.empty_reasons.tolist() == list(reasons)
    for index, mode in enumerate(modes[:6]):
        assert np.isnan(fits.parameters[MAIN_PARAMETERS.get(mode, "D")].value[index])
    assert len({reason.description for reason in EmptyReason}) == len(EmptyReason)


@pytest.mark.parametrize("mode", [*MAIN_PARAMETERS, "immobile"])
def test_positions_that_never_change_give_no_motion_and_no_warning(mode):
    fits = estimate_with_known_camera(make_segments(np.ones((6, 40, 2)), mode), 0, 0)
    assert all(not np.nan_to_num(estimate.value).any() for estimate in fits.parameters.values())
