"""The closed-form models against numerical integration and simulation."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from simulated_segments import TRUTH, make_segments, simulate_segments

from diffmodes import sim
from diffmodes.features import msd
from diffmodes.features.fitting.motion_models import (
    compute_blurred_confinement,
    compute_blurred_power_law,
    predict_msd,
    tabulate_shapes,
)
from diffmodes.features.fitting.segment_curves import compute_segment_curves
from diffmodes.features.fitting.weighted_fit import NOISE_SPECTRUM, compute_msd_covariance


def blur_numerically(true_msd, lag, exposure):
    """Average MSD(|k + s - t|) - MSD(|s - t|) over two interleaved grids of moments s and t of the exposure."""
    differences = np.subtract.outer(np.arange(150) + 0.5, (np.arange(149) + 0.5) * 150 / 149).ravel() * exposure / 150
    return np.mean(true_msd(np.abs(lag + differences)) - true_msd(np.abs(differences)))


@pytest.mark.parametrize("exposure", [0, 0.005, 0.4, 1])
@pytest.mark.parametrize("alpha", [0.3, 1, 1.8])
def test_the_blurred_power_law_equals_its_integral(alpha, exposure):
    lags = np.array([1, 2, 10])
    expected = [blur_numerically(lambda time: time**alpha, lag, exposure) for lag in lags]
    assert compute_blurred_power_law(lags, alpha, exposure) == approx(expected, rel=1e-3)


@pytest.mark.parametrize("dimension_count", [2, 3])
def test_the_confined_msd_starts_free_and_levels_off(dimension_count):
    curve = compute_blurred_confinement(np.array([1e-6, 50]), 1, dimension_count, 0)
    assert curve == approx([2e-6, 2 / (dimension_count + 2)], rel=0.005)


def test_the_blurred_confined_msd_equals_its_integral():
    def compute_sharp_msd(times):
        return compute_blurred_confinement(times, 4, 2, 0)

    expected = [blur_numerically(compute_sharp_msd, lag, 0.8) for lag in (1, 3)]
    assert compute_blurred_confinement(np.array([1.0, 3]), 4, 2, 0.8) == approx(expected, rel=1e-3)


@pytest.mark.parametrize("dimension_count", [2, 3])
@pytest.mark.parametrize("mode", ["normal", "directed", "confined", "immobile"])
def test_the_predicted_msd_matches_simulation(rng, mode, dimension_count):
    segments = simulate_segments(rng, mode, sim.Camera(exposure=1), 100, 100, dimension_count)
    lags = np.array([1, 2, 4])
    measured = msd(segments.xyz.reshape(100, 100, -1)).mean(axis=0)[lags] / dimension_count
    parameters = {name: np.array([value]) for name, value in TRUTH.items()}
    assert predict_msd(mode, parameters, lags, dimension_count, 1)[0] == approx(measured, rel=0.06)


def test_the_predicted_covariance_of_the_msd_matches_simulation(rng):
    tracks = sim.add_noise(rng, sim.normal(rng, 1500, 199, 1), 1)
    curves = compute_segment_curves(make_segments(tracks, "normal"))
    spectrum = tabulate_shapes("normal", 2, 0.0).spectra + 2 * NOISE_SPECTRUM
    predicted = compute_msd_covariance(curves.select(np.arange(1), "normal"), spectrum)[0]
    deviations = curves.msd.std(axis=0)
    assert predicted / np.outer(deviations, deviations) == approx(np.corrcoef(curves.msd.T), abs=0.12)


def test_missed_frames_add_to_the_predicted_variance(rng):
    frames = np.flatnonzero(rng.random(200) < 0.4)
    tracks = sim.normal(rng, 1000, 199, 1)[:, frames]
    curves = compute_segment_curves(replace(make_segments(tracks, "normal"), frame=np.tile(frames, 1000)))
    predicted = compute_msd_covariance(curves.select(np.arange(1), "normal"), tabulate_shapes("normal", 2, 0.0).spectra)
    assert np.diagonal(predicted[0])[:2] == approx(curves.msd.var(axis=0)[:2], rel=0.25)


def test_transport_is_subtracted_from_directed_segments_only():
    line = np.outer(np.arange(30), [3, 4])[None]
    assert compute_segment_curves(make_segments(line, "normal")).msd[0, :2] == approx([25 / 2, 100 / 2])
    assert compute_segment_curves(make_segments(line, "directed")).msd == approx(np.zeros((1, 9)))
