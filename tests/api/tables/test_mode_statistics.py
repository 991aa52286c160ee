import numpy as np
from labelled_files import DT, get_row, get_rows, make_file, make_result, simulate_cell
from pytest import approx

SWITCHING_TRACK = [("normal", 5), ("confined", 11), ("normal", 4)]


def test_mean_dwell_is_the_time_in_the_mode_per_exit():
    result = make_result([make_file([SWITCHING_TRACK] * 10 + [[("confined", 7)]] * 5)])
    confined = get_row(result, "dwell_times", mode="confined")
    assert confined["mean_dwell"] == approx((10 * 11 + 5 * 6) * DT / 10)
    assert confined["mean_dwell_low"] < confined["mean_dwell"] < confined["mean_dwell_high"]
    assert (confined["n_segments"], confined["n_cut_off"], confined["n_exits"]) == (15, 5, 10)
    assert (confined["median_complete"], confined["longest_duration"]) == approx((10 * DT, 10 * DT))
    assert get_row(result, "dwell_times", mode="normal")["mean_dwell"] == approx((5 + 3) * DT)
    transition = get_row(result, "transitions", from_mode="confined")
    assert (transition["count"], transition["rate"]) == approx((10, 1 / confined["mean_dwell"]))


def test_one_exit_gives_a_bound_that_no_run_contradicts():
    result = make_result([make_file([[("immobile", 9)]] * 300 + [[("immobile", 5), ("normal", 5)]])])
    row = get_row(result, "dwell_times", mode="immobile")
    assert np.isnan([row["mean_dwell"], row["mean_dwell_high"], row["median_complete"]]).all()
    assert row["mean_dwell_low"] == approx(8 * DT)
    assert np.isnan(get_row(result, "transitions", from_mode="immobile")["rate"])
    assert "> 0.8 s; 1 exit, too few for an estimate" in repr(result)


def test_bound_is_the_poisson_limit_if_runs_are_longer():
    result = make_result([make_file([[("immobile", 100), ("normal", 5)]])])
    assert get_row(result, "dwell_times", mode="immobile")["mean_dwell_low"] == approx(100 * DT / 5.572, rel=1e-3)


def test_a_change_of_state_does_not_end_a_run():
    split = [("normal", 2), ("normal", 3), ("confined", 4), ("confined", 7), ("normal", 4)]
    actual, expected = (make_result([make_file([track] * 12)]).comparisons for track in (split, SWITCHING_TRACK))
    for name in ("dwell_times", "transitions", "survival", "msd"):
        np.testing.assert_equal(actual[name], expected[name])


def test_a_change_to_undetermined_is_not_an_exit():
    result = make_result([make_file([[("normal", 20), ("undetermined", 3)]] * 12)])
    assert get_row(result, "dwell_times", mode="normal")["n_exits"] == 0


def test_survival_equals_a_worked_kaplan_meier_example():
    exits = [[("confined", length), ("normal", 5)] for length in (2, 4, 4, 7)]
    cut_off = [[("confined", step_count + 1)] for step_count in (3, 4, 9)]
    rows = get_rows(make_result([make_file(exits + cut_off)]), "survival", mode="confined")
    assert [row["time"] for row in rows] == approx(DT * np.array([0, 2, 4, 7, 9]))
    assert [row["n_at_risk"] for row in rows] == [7, 7, 5, 2, 1]
    assert [row["survival"] for row in rows] == approx(np.cumprod([1, 6 / 7, 3 / 5, 1 / 2, 1]))


def test_dwell_time_and_survival_recover_a_geometric_distribution():
    result = make_result([simulate_cell(np.random.default_rng(0), variation=0, track_count=1000)])
    assert get_row(result, "dwell_times", mode="confined")["mean_dwell"] == approx(30 * DT, rel=0.06)
    for row in get_rows(result, "survival", mode="confined")[1:60]:
        assert row["survival"] == approx((29 / 30) ** (row["time"] / DT), abs=0.03)
        assert 0 < row["survival_high"] - row["survival_low"] < 0.07


def test_parameter_rows_equal_numpy_percentiles_and_count_missing_values():
    values = np.random.default_rng(0).lognormal(size=40)
    values[:3] = np.nan
    tracks = [[("confined", 10)]] * 30 + [[("normal", 10)]] * 10
    result = make_result([make_file(tracks, parameters={"D": values})])
    row = get_row(result, "parameters", mode="confined")
    actual = [row[name] for name in ("percentile_5", "percentile_25", "median", "percentile_75", "percentile_95")]
    assert actual == approx(np.percentile(values[3:30], [5, 25, 50, 75, 95]))
    assert (row["parameter"], row["n_segments"], row["n_missing"]) == ("D", 27, 3)
    assert "27 segments, and 3 without a value" in repr(result)
    assert "radius: no value in 30 segments" in repr(result)


def test_shares_name_their_denominator_and_the_summary_uses_all_positions():
    tracks = [[("immobile", 10)]] * 11 + [[("normal", 10)]] * 3 + [[("undetermined", 10)]] * 86
    result = make_result([make_file(tracks)])
    row = get_row(result, "shares", mode="immobile")
    assert (row["share"], row["share_of_all"]) == approx((11 / 14, 0.11))
    assert (row["share_of_all_low"], row["share_of_all_high"]) == approx((0.06, 0.19), abs=0.005)
    assert "immobile       11.0 % (6.1–18.9)" in repr(result)
    assert "78.6" not in repr(result) and "directed        0.0 %" in repr(result)
    assert "86.0 % of the positions have no mode" in repr(result)


def test_ensemble_msd_counts_pairs_within_runs_and_within_tracks():
    tracks = [SWITCHING_TRACK, [("normal", 6)], [("undetermined", 4)], [("normal", 3), ("undetermined", 1)]]
    result = make_result([make_file(tracks), make_file([[("normal", 3)]])])
    rows = get_rows(result, "msd", lag_time=0.2)
    assert {row["mode"]: row["n_pairs"] for row in rows} == {"normal": 11, "confined": 9, "all": 27}
    assert [row["msd"] for row in rows] == approx([4, 4, 4])


def test_low_confidence_is_weighted_by_positions_and_stated():
    tracks = [[("normal", 30)], [("normal", 10)], [("confined", 10)]]
    result = make_result([make_file(tracks, confidence=np.array([0.5, 0.9, 0.95]))])
    assert repr(result).count("low confidence (mean 0.60)") == 1
    assert "Confidence is low for normal:" in repr(result)


def test_the_branches_of_one_track_are_one_replicate():
    file = make_file([[("normal", 10)], [("confined", 10)], [("normal", 10)]], track_ids=[7, 7, 8])
    assert file.totals.position_counts.sum(axis=1).tolist() == [20, 10]
