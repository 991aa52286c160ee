import numpy as np
import pytest
from plugin_results import PLUGIN_DT, read_plugin_results
from pytest import approx

from diffmodes import sim
from diffmodes.features import FEATURE_NAMES, msd, plugin_fits, wagner_features
from diffmodes.sim.modes import Mode

FEATURE_COLUMNS = {
    "alpha": "(FIT) ALPHA",
    "asymmetry": "Asymmetry",
    "efficiency": "EFFICENCY",
    "fractal_dimension": "FRACT. DIM.",
    "gaussianity": "GAUSSIANITY",
    "kurtosis": "KURTOSIS",
    "msd_ratio": "MSDRatio",
    "straightness": "STRAIGHTNESS",
    "trappedness": "TRAPPEDNESS",
}
PRINTED_ERROR = 6e-4  # the plugin prints three decimals, and D with four digits


def repeat_points_per_pair(xy, dt, max_lag):
    """Return the points that the plugin fits: each lag's non-overlapping MSD, once per pair."""
    points = []
    for lag in range(1, max_lag + 1):
        squares = np.sum(np.diff(xy[::lag], axis=0) ** 2, axis=1)
        points += [(lag * dt, squares.mean())] * len(squares)
    return np.transpose(points)


def test_fits_equal_least_squares_on_the_repeated_points(rng):
    (xy,) = sim.directed(rng, 1, 89, D=1, speed=3, dt=0.1)
    t, values = repeat_points_per_pair(xy, 0.1, 30)
    assert approx(np.polyfit(t, values, 1)[0] / 4) == plugin_fits.fit_plugin_normal(xy, 0.1).D
    anomalous = plugin_fits.fit_plugin_anomalous(xy, 0.1)
    assert [anomalous.alpha, np.log(4 * anomalous.D)] == approx(np.polyfit(np.log(t), np.log(values), 1))
    t, values = repeat_points_per_pair(xy, 0.1, 29)
    directed = plugin_fits.fit_plugin_directed(xy, 0.1)
    assert [directed.D, directed.speed**2] == approx(np.linalg.lstsq(np.column_stack([4 * t, t**2]), values)[0])


def test_confined_fit_recovers_the_trap(rng):
    fits = [plugin_fits.fit_plugin_confined(xy, 0.01) for xy in sim.confined(rng, 5, 999, 1, 0.5, 0.01)]
    assert np.mean([fit.radius for fit in fits]) == approx(0.5, rel=0.06)
    assert np.mean([fit.A1 for fit in fits]) == approx(1, abs=0.1)
    # A disc relaxes at the rate 3.39 D / r², which Eq 5 writes as 4 A2 D / r².
    assert np.mean([fit.A2 * fit.D for fit in fits]) == approx(3.39 / 4, rel=0.2)


@pytest.fixture
def segments(shared):
    return read_plugin_results(shared / "tracks")[1]


@pytest.mark.parametrize(
    ("mode", "fit_segment", "expected_count"),
    [
        (Mode.NORMAL, plugin_fits.fit_plugin_normal, 145),
        (Mode.DIRECTED, plugin_fits.fit_plugin_directed, 65),
        (Mode.ANOMALOUS, plugin_fits.fit_plugin_anomalous, 102),
    ],
)
def test_fits_equal_a_real_run_of_the_plugin(segments, mode, fit_segment, expected_count):
    segments = [segment for segment in segments if segment.mode == mode]
    assert len(segments) == expected_count
    for segment in segments:
        fit = fit_segment(segment.xy, PLUGIN_DT)
        assert float(segment.printed["(FIT) D"]) == approx(fit.D, rel=PRINTED_ERROR, abs=1e-8)
        assert float(segment.printed["Fit Goodness"]) == approx(fit.goodness, abs=PRINTED_ERROR)
        if mode == Mode.DIRECTED:
            assert float(segment.printed["(FIT) Velocity"]) == approx(fit.speed, abs=PRINTED_ERROR)


def test_features_equal_a_real_run_of_the_plugin(segments):
    """Two segments have an MSD of 0 at some lag, where the plugin prints an infinite ratio or an α of 5e153."""
    segments = [segment for segment in segments if msd(segment.xy, 5, overlapping=False)[[1, 2, 3, 5]].all()]
    assert len(segments) == 321
    for segment in segments:
        expected = [float(segment.printed[FEATURE_COLUMNS[name]]) for name in FEATURE_NAMES]
        assert wagner_features(segment.xy) == approx(expected, abs=PRINTED_ERROR)
