"""The MSD against its literal definition, and the papers' fits against exact curves."""

import literal
import numpy as np
import pytest
from pytest import approx

from diffmodes import sim
from diffmodes.features import compute_normalised_msd, msd, msd_fits
from diffmodes.features.displacement import MAX_DIRECT_LAGS
from diffmodes.features.fitting.frame_grid import compute_run_sums
from diffmodes.features.runs import Runs

LAGS = np.arange(40.0)
WEIGHTS = np.ones((1, 40))


@pytest.mark.parametrize("overlapping", [True, False])
@pytest.mark.parametrize("position_count", [12, MAX_DIRECT_LAGS + 5], ids=["loop", "fft"])
@pytest.mark.parametrize(("missed_fraction", "dimension_count"), [(0, 2), (0.3, 2), (0.6, 3)])
def test_msd_equals_the_literal_loop(rng, overlapping, position_count, missed_fraction, dimension_count):
    tracks = sim.normal(rng, 3, position_count - 1, 1, dims=dimension_count) + 1e6
    tracks[rng.random((3, position_count)) < missed_fraction] = np.nan
    max_lag = position_count + 2
    expected = [[literal.msd(track.tolist(), lag, overlapping) for lag in range(1, max_lag + 1)] for track in tracks]
    np.testing.assert_allclose(msd(tracks, max_lag, overlapping=overlapping)[:, 1:], expected, rtol=1e-8)


def test_a_lag_is_elapsed_time_across_gaps():
    frames = np.array([3, 4, 7, 8, 10])
    assert msd(np.outer(frames, [3, 4]), frames=frames)[[1, 2, 3, 7]] == approx([25, 100, 225, 1225])


@pytest.mark.parametrize(
    ("arguments", "name"), [({"xy": np.zeros(5)}, "xy"), ({"max_lag": -1}, "max_lag"), ({"frames": [0, 1]}, "frames")]
)
def test_an_invalid_argument_is_named(arguments, name):
    with pytest.raises(ValueError, match=f"`{name}`"):
        msd(**{"xy": np.zeros((5, 2))} | arguments)


def test_tracks_of_mixed_lengths_are_summed_separately(rng):
    runs = Runs([1, 30, 2, 33, 400])
    xy = rng.normal(size=(runs.row_count, 2))
    sums, pair_counts = compute_run_sums(runs.index_in_run, xy, runs, 4)
    for index, track in enumerate(np.split(xy, runs.starts[1:])):
        assert pair_counts[index, 3] == max(len(track) - 3, 0)
        assert sums[index, 3] == approx(np.sum((track[3:] - track[:-3]) ** 2))


def test_the_network_input_is_free_of_scale():
    """Dosset Eq 7 and 8: four times D, with twice the speed or diameter, gives the same input."""
    for simulator in (sim.directed, sim.confined):
        slow = simulator(np.random.default_rng(1), 5, 30, 1, 1.5)
        fast = simulator(np.random.default_rng(1), 5, 30, 4, 3)
        assert compute_normalised_msd(slow) == approx(compute_normalised_msd(fast))
    assert compute_normalised_msd(np.zeros((31, 2))).tolist() == [1] * 30


def test_fits_recover_exact_curves():
    free = 4 * 0.3 * LAGS[None]
    power_law = 4 * 0.3 * LAGS[None] ** 0.6
    directed = free + (0.5 * LAGS) ** 2
    assert msd_fits.fit_normal(free, WEIGHTS) == approx([0.3])
    assert msd_fits.fit_d_1_4(free + 5, WEIGHTS) == approx([0.3])
    assert np.ravel(msd_fits.fit_power_law(power_law, WEIGHTS)) == approx([0.3, 0.6])
    assert np.ravel(msd_fits.fit_directed(directed, WEIGHTS)) == approx([0.3, 0.5])
    assert msd_fits.predict_power_law(LAGS, np.array([0.3]), np.array([0.6])) == approx(power_law)
    assert msd_fits.predict_directed(LAGS, np.array([0.3]), np.array([0.5])) == approx(directed)


def test_fits_of_a_noisy_curve_equal_least_squares(rng):
    curve = msd(sim.directed(rng, 1, 59, 0.3, 0.5), 39)
    pair_counts = 60 - LAGS[None]
    weights = msd_fits.compute_fit_weights(pair_counts, np.array([60]))
    t, y = LAGS[1:21], curve[0, 1:21]
    assert msd_fits.fit_normal(curve, weights) == approx(np.linalg.lstsq(4 * t[:4, None], y[:4])[0])
    assert msd_fits.fit_d_1_4(curve, weights) == approx(np.polyfit(t[:4], y[:4], 1)[:1] / 4)
    alpha, intercept = np.polyfit(np.log(t), np.log(y), 1, w=np.sqrt(60 - t))
    assert np.ravel(msd_fits.fit_power_law(curve, weights)) == approx([np.exp(intercept) / 4, alpha])
    D, squared_speed = np.linalg.lstsq(np.column_stack([4 * t, t**2]), y)[0]
    assert np.ravel(msd_fits.fit_directed(curve, weights)) == approx([D, np.sqrt(squared_speed)])
    fitted = 4 * D * LAGS + squared_speed * LAGS**2
    expected = 1 - np.sum((y - fitted[1:21]) ** 2) / np.sum((y - y.mean()) ** 2)
    assert msd_fits.compute_r_squared(curve, weights, fitted[None]) == approx([expected])


def test_confined_fits_recover_exact_curves():
    simple_curve = 9 * (1 - np.exp(-4 * 0.4 * LAGS[None] / 9))
    simple = msd_fits.fit_confined(simple_curve, WEIGHTS)
    assert np.ravel([simple.radius, simple.D]) == approx([3, 0.4], rel=0.01)
    assert msd_fits.predict_confined(LAGS, np.array([0.4]), np.array([3.0])) == approx(simple_curve)
    shaped = msd_fits.fit_confined(9 * (1 - 0.8 * np.exp(-4 * 0.34 * LAGS[None] / 9)), WEIGHTS, shaped=True)
    assert np.ravel([shaped.radius, shaped.A1, shaped.A2 * shaped.D]) == approx([3, 0.8, 0.34], rel=0.015)


def test_no_fit_is_negative():
    falling = 50 - LAGS[None]
    _, alpha = msd_fits.fit_power_law(falling, WEIGHTS)
    assert np.min([msd_fits.fit_d_1_4(falling, WEIGHTS), *msd_fits.fit_directed(falling, WEIGHTS), alpha]) == 0
