"""The states' tables, pooled over files whose own estimates are given."""

import numpy as np
from labelled_files import DT, get_row, get_rows, make_file, make_result
from pytest import approx

from diffmodes.features.fitting.intervals import Interval
from diffmodes.segment.states.distributions import StateCheck
from diffmodes.segment.states.parameters import PARAMETERS, StateEstimates
from diffmodes.sim.modes import Mode
from diffmodes.tables.file_states import FileStates, JumpHistogram


def make_state_file(D, shares, exit_count=20.0, condition="all", bin_width=1.0, pair_count=10, misfit=""):
    """Return a file of 100 s with normal states, each left `exit_count` times. An absent state's D is undetermined."""
    D, shares = np.array(D), np.array(shares)
    state_count = len(D)
    factors = np.where(shares > 0, 1.1, 10)
    parameters = {name: Interval.create_empty(state_count) for name in (*PARAMETERS, "share_corrected")}
    parameters |= {"D": Interval(D, D / factors, D * factors), "share": Interval(shares, 0.9 * shares, 1.1 * shares)}
    times = 100 * shares + 1e-9
    exit_counts = (1 - np.eye(state_count)) * exit_count * shares.all()
    event_counts = exit_counts + np.diag(exit_counts.sum(axis=1))
    rates, errors = event_counts / times[:, None], np.sqrt(np.maximum(event_counts, 1)) / times[:, None]
    estimates = StateEstimates((Mode.NORMAL,) * state_count, parameters, rates, errors, exit_counts, times)
    check = StateCheck(
        lag_times=np.full((1, state_count), DT),
        pair_counts=np.full((1, state_count), pair_count),
        observed_msd=D[None],
        fitted_msd=2 * D[None],
        jump_lengths=np.zeros(0),
        length_grid=np.zeros(0),
        fitted_cdf=np.zeros(0),
        D_bins=np.array([0, 10 * int(bin_width)]),
        observed_D_shares=np.array([0.3, 0.7]),
        fitted_D_shares=np.array([0.2, 0.8]),
        misfits=[misfit] * state_count,
    )
    jumps = JumpHistogram(bin_width, np.array([1, 2, 3, 4]), np.full(4, 2.5), 10)
    file = make_file([[("normal", 20)]], condition, parameters={"D": [D[-1]]})
    file.states = FileStates(estimates, check, np.rint(10 * times), np.full(state_count, 2.0), jumps, DT)
    return file


def test_a_condition_averages_its_files_and_takes_no_parameter_from_one_that_lacks_the_state():
    files = [([0.01, 1.0], [0.2, 0.8]), ([0.04, 4.0], [0.4, 0.6]), ([0.5, 2.0], [0, 1])]
    result = make_result([make_state_file(*file) for file in files])
    assert [row["share"] for row in get_rows(result, "states", level="file", state=0)] == [0.2, 0.4, 0]
    slow, fast = get_rows(result, "states")
    assert (slow["share"], slow["D"], slow["lifetime"]) == approx((0.2, 0.02, 60 / 40))
    assert (fast["share"], fast["D"], fast["lifetime"]) == approx((0.8, 2, 240 / 40))
    assert fast["mode"] == "normal"
    assert fast["D_high"] == approx(2 * 2 ** (4.303 / 3**0.5), rel=1e-3)
    assert get_row(result, "state_transitions", from_state=1)["rate"] == approx(40 / 240)


def test_a_lifetime_with_few_exits_is_a_bound():
    result = make_result([make_state_file([0.1, 1.0], [0.5, 0.5], exit_count=3)])
    row = get_row(result, "states", state=0)
    assert np.isnan(row["lifetime"]) and row["lifetime_low"] == 2
    assert np.isnan(get_row(result, "state_transitions", from_state=0)["rate"])


def test_histograms_are_pooled_on_the_wider_bins():
    result = make_result([make_state_file([1.0], [1], bin_width=width) for width in (1.0, 2.0)])
    rows = get_rows(result, "jump_lengths")
    assert [(row["length_end"], row["n_jumps"]) for row in rows] == [(2, 4), (4, 9), (6, 3), (8, 4)]
    assert sum(2 * row["density"] for row in rows) == approx(sum(2 * row["fitted_density"] for row in rows)) == 1
    bins = [
        [row[name] for name in ("D_start", "observed_share", "share")] for row in get_rows(result, "D_distribution")
    ]
    assert np.array(bins) == approx(np.array([[1, 0.3, 0.2], [10, 0.35, 0.4], [100, 0.35, 0.4]]))


def test_the_msd_of_a_state_is_weighted_by_the_files_pairs():
    result = make_result([make_state_file([1.0], [1], pair_count=30), make_state_file([5.0], [1], pair_count=10)])
    row = get_row(result, "state_msd")
    assert [row[name] for name in ("lag_time", "n_pairs", "msd", "fitted_msd")] == approx([DT, 40, 2, 4])


def test_a_condition_has_a_misfit_if_half_of_its_files_do():
    good, bad = (make_state_file([1.0], [1], misfit=misfit) for misfit in ("", "MSD"))
    assert get_row(make_result([good, bad]), "states")["misfit"] == "MSD"
    assert get_row(make_result([good, good, bad]), "states")["misfit"] == ""


def test_states_are_tested_between_conditions_and_the_medians_of_segments_are_not():
    result = make_result(
        [
            make_state_file([0.01, D * factor], [share * factor, 1 - share * factor], condition=condition)
            for condition, D, share in (("control", 1.0, 0.2), ("treated", 3.0, 0.5))
            for factor in (0.95, 1, 1.05)
        ]
    )
    rows = {(row["quantity"], row["state"]): row for row in get_rows(result, "contrasts", mode="")}
    assert rows.keys() == {("share", 0), ("share", 1), ("lifetime", 0), ("lifetime", 1), ("D", 1)}
    assert [rows[key]["estimate"] for key in (("share", 0), ("D", 1), ("lifetime", 0))] == approx([0.3, 3, 2.5])
    assert all(row["p_value"] < 0.01 for row in rows.values())
    median = get_row(result, "contrasts", quantity="D", mode="normal")
    assert median["estimate"] == approx(3) and np.isnan(median["p_value"]) and "not tested" in median["note"]
