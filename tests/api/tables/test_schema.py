import numpy as np
import pytest
from outputs_page import MARKED_TABLE, PAGE, SECTIONS, update_page
from pytest import approx
from samples import experiment

import diffmodes
from diffmodes.tables.schema import COMPARISON_TABLES, FILE_TABLES, convert_time_unit, format_unit, get_columns
from diffmodes.tables.table import concatenate_tables


def test_outputs_page_is_current():
    text = PAGE.read_text("utf-8")
    assert sorted(MARKED_TABLE.findall(text)) == sorted(SECTIONS)
    assert update_page(text) == text, "run python tests/helpers/outputs_page.py"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("D", "µm²/s"), ("speed_low", "µm/s"), ("K_alpha", "µm²/s^α"), ("alpha", ""), ("rate", "1/s"), ("msd", "µm²")],
)
def test_units_follow_from_dimensions(name, expected):
    assert format_unit(name, "µm", "s") == expected


def test_columns_that_share_a_name_share_their_powers():
    powers = {}
    for table_name in (*FILE_TABLES, *COMPARISON_TABLES):
        for name, column in get_columns(table_name).items():
            own_powers = (column.dimensions.length, column.dimensions.time)
            assert powers.setdefault(name, own_powers) == own_powers, name


def test_time_conversion_uses_each_rows_exponent():
    columns = {"D": np.ones(2), "K": np.ones(2), "alpha": np.array([0.5, np.nan]), "lifetime": np.ones(2)}
    converted = convert_time_unit("states", columns, 0.01)
    assert np.array(list(converted.values())) == approx(
        np.array([[100, 100], [10, np.nan], [0.5, np.nan], [0.01, 0.01]]), nan_ok=True
    )


def test_every_column_scales_with_the_calibration_as_its_dimensions_declare():
    table = {name: values for name, values in experiment(tracks=10).items() if name in ("track", "frame", "x", "y")}

    def list_tables(dt, pixel_size):
        result = diffmodes.analyze(diffmodes.Tracks.from_table(table, dt, pixel_size))
        return {name: getattr(result, name) for name in FILE_TABLES} | result.comparisons

    original = list_tables(dt=1, pixel_size=1)
    scaled = list_tables(dt=0.5, pixel_size=4)
    for table_name in original.keys() - {"parameters", "D_distribution"}:  # units by row; bins at fixed values
        for name, values in original[table_name].items():
            dimensions = get_columns(table_name)[name].dimensions
            # The limits of a state's K include the uncertainty of alpha, whose effect depends on the time unit.
            if values.dtype.kind == "f" and not name.startswith(("feature_", "K_low", "K_high")):
                exponent = original[table_name].get(dimensions.time_exponent_column, 1)
                expected = values * 4.0**dimensions.length * 0.5 ** (dimensions.time * exponent)
                np.testing.assert_allclose(scaled[table_name][name], expected, rtol=0.02, atol=1e-6, err_msg=name)


def test_concatenation_leaves_absent_columns_empty():
    plain = {"x": np.array([1.0]), "y": np.array([2.0])}
    rich = {"x": np.array([3.0]), "z": np.array([4.0]), "state": np.array([0]), "spot_id": np.array([7])} | plain
    table = concatenate_tables([plain, rich])
    assert list(table) == ["x", "z", "state", "spot_id", "y"]
    np.testing.assert_equal(
        [table[name].tolist() for name in ("z", "state", "spot_id")], [[np.nan, 4], [-1, 0], ["", 7]]
    )
