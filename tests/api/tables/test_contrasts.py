import numpy as np
import pytest
from labelled_files import get_row, get_rows, make_file, make_result, simulate_cell
from pytest import approx

from diffmodes import InputError
from diffmodes.report.overview import build_overview
from diffmodes.tables.contrasts import check_reference


def make_cell(condition, D, immobile_count=2, **record_fields):
    tracks = [[("immobile", 10)]] * immobile_count + [[("normal", 10)]] * (20 - immobile_count)
    return make_file(tracks, condition, parameters={"D": [D] * 20}, **record_fields)


CONTROL = [make_cell("control", D, count) for D, count in ((0.9, 1), (1.0, 2), (1 / 0.9, 3))]
TREATED = [make_cell("treated", D, count) for D, count in ((0.225, 2), (0.25, 3), (0.25 / 0.9, 4))]


def test_contrasts_are_ratios_for_D_and_differences_for_shares():
    result = make_result(CONTROL + TREATED)
    ratio = get_row(result, "contrasts", quantity="D")
    factor = np.exp(2.776 * -np.log(0.9) * (2 / 3) ** 0.5)
    assert [ratio[f"estimate{end}"] for end in ("", "_low", "_high")] == approx(0.25 * factor ** np.r_[0, -1, 1], 1e-3)
    assert (ratio["condition"], ratio["reference"], ratio["n_files"]) == ("treated", "control", 3)
    assert ratio["p_value"] == approx(2 * ratio["p_value_unadjusted"])  # the two shares are one test
    assert get_row(result, "contrasts", quantity="share", mode="immobile")["estimate"] == approx(0.05)
    sentence = "The D of normal segments in 'treated' is 0.25 (0.197–0.317) times that in 'control' (adjusted p < 0.001"
    assert sentence in repr(result) and "The share of" not in repr(result)


def test_a_lower_share_is_stated_in_percentage_points():
    bound = [make_cell("bound", 1.0, count) for count in (15, 16, 17)]
    expected = "immobile positions is 70 (58.7–81.3) percentage points lower in 'control' than in 'bound'"
    assert expected in repr(make_result(bound + CONTROL))


def test_reference_can_be_chosen_and_must_exist():
    row = get_row(make_result(CONTROL + TREATED, reference="treated"), "contrasts", quantity="D")
    assert (row["condition"], row["estimate"]) == ("control", approx(4))
    with pytest.raises(InputError, match="`reference` is 'mock'.*'control', 'treated'"):
        check_reference("mock", ["control", "control", "treated"])
    assert "no file of the reference 'mock'" in repr(make_result(CONTROL, reference="mock"))


def test_one_file_per_condition_gives_no_p_value_and_says_why():
    result = make_result([CONTROL[1], TREATED[1]])
    row = get_row(result, "contrasts", quantity="D")
    assert row["estimate"] == approx(0.25) and np.isnan([row["p_value"], row["estimate_low"]]).all()
    assert "one file" in row["note"] and "no p-values" in repr(result)


def test_copies_of_one_file_give_no_p_value():
    row = get_row(make_result([CONTROL[0]] * 3 + [TREATED[0]] * 3), "contrasts", quantity="D")
    assert np.isnan(row["p_value"]) and "do not vary" in row["note"]


def test_conditions_in_different_units_are_not_compared():
    result = make_result([*CONTROL, make_cell("treated", 50.0, length_unit="pixel")])
    assert not get_rows(result, "contrasts") and "their units differ" in repr(result)


def test_dwell_times_are_compared_only_if_every_file_has_one():
    rng = np.random.default_rng(0)
    files = [simulate_cell(rng, condition) for condition in "aaabbb"]
    assert len(get_rows(make_result(files), "contrasts", quantity="mean_dwell")) == 2
    without_exits = make_file([[("confined", 500)]] * 5, "b")
    assert not get_rows(make_result([*files, without_exits]), "contrasts", quantity="mean_dwell")


def test_overview_has_one_value_per_file_and_reports_no_difference_between_equal_conditions():
    rng = np.random.default_rng(1)
    result = make_result([simulate_cell(rng, condition) for condition in "aaabbbb"])
    overview = build_overview(result.files, result.settings, result.comparisons)
    contrast = next(each for each in overview.contrasts if each.label == "D of normal segments")
    rows = get_rows(result, "parameters", level="file", mode="normal")
    assert contrast.reference_file_values + contrast.file_values == tuple(row["median"] for row in rows)
    assert overview.contrast_sentences[0].startswith("No clear difference between 'b' and 'a' in 7 comparisons")


def test_the_speed_of_subtracted_drift_is_compared_and_is_0_without_any():
    assert not get_rows(make_result(CONTROL + TREATED), "contrasts", quantity="drift_speed")
    flowing = [make_cell("flowing", 1.0, drift_speed=speed) for speed in (0.45, 0.5, 0.55)]
    row = get_row(make_result(CONTROL + flowing), "contrasts", quantity="drift_speed")
    assert (row["measure"], row["estimate"]) == ("difference", approx(0.5))
    assert row["p_value"] < 0.05


def test_parameters_of_a_mode_that_hardly_occurs_are_not_compared():
    def make_rare_cell(condition, D):
        return make_file([[("normal", 2000)], [("confined", 10)]], condition, parameters={"D": [D, D]})

    result = make_result([make_rare_cell(condition, D) for condition, D in zip("aabb", (1, 2, 3, 4))])
    assert {row["mode"] for row in get_rows(result, "contrasts")} == {"normal"}
