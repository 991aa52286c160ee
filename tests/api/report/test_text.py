import math

import pytest
from labelled_files import make_file, make_result

from diffmodes.report.methods_text import build_methods_paragraph
from diffmodes.report.number_format import format_interval, format_number, format_p_value
from diffmodes.report.overview import build_overview

TRACKS = [[("normal", 30)], [("undetermined", 10)]]


def write_methods(options=None, **record_fields):
    result = make_result([make_file(TRACKS, parameters={"D": [1, 2]}, **record_fields)], **options or {})
    overview = build_overview(result.files, result.settings, result.comparisons)
    return build_methods_paragraph([file.record for file in result.files], result.settings, overview)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0, "0"), (0.012345, "0.0123"), (999.6, "1,000"), (-12345, "-12,300"), (1.234e-7, "1.23e-07"), (math.nan, "")],
)
def test_numbers_have_three_significant_digits(value, expected):
    assert format_number(value) == expected


def test_intervals_bounds_and_p_values_are_readable():
    assert format_interval(-0.1, -0.3, 0.1) == "-0.1 (-0.3 to 0.1)"
    assert format_interval(math.nan, 8, math.nan, "frame") == "> 8 frames"
    assert format_interval(42.2, 1e-42, 1e45, "s") == "42.2 s (interval unbounded)"
    assert [format_p_value(0.01234), format_p_value(1e-5)] == ["p = 0.012", "p < 0.001"]


def test_methods_give_the_calibration_counts_and_undetermined_share():
    text = write_methods(image_pixel=0.16)
    for expected in ("2 tracks (40 positions) from 1 file", "was 0.1 s", "was 0.16 µm", "25.0 % remained undetermined"):
        assert expected in text
    assert "pixel size" not in write_methods(image_pixel=1.0)
    uncalibrated = write_methods(length_unit="pixel", time_unit="frame", image_pixel=1.0)
    assert "in pixels" in uncalibrated and "in frames" in uncalibrated and "µm" not in uncalibrated


def test_methods_claim_only_what_the_run_did():
    text = write_methods()
    for claim in ("estimated", "drift", "Markov", "Holm", "Speeds", "radii", "exponents", "exposure"):
        assert claim not in text
    assert "error was estimated" in write_methods(noise=0.02)
    assert "error was set to 0.03 µm" in write_methods({"noise": 0.03}, noise=0.03)
    assert "drift" in write_methods(is_drift_subtracted=True)


def test_methods_of_a_result_with_states_describe_the_model_before_the_segments(comparison_result):
    records = [file.record for file in comparison_result.files]
    text = build_methods_paragraph(records, comparison_result.settings, comparison_result._overview)
    for expected in ("up to 64 earlier steps", "all files together", "shares of the steps", "Student's t", "Holm"):
        assert text.index("hidden Markov model") < text.index(expected) < text.index("least-squares")
    for claim in ("matched", "expectation maximisation", "information matrix", "pixel size", "shares are of all"):
        assert claim not in text


@pytest.mark.parametrize(
    ("record_fields", "expected"),
    [
        ({"is_drift_subtracted": True, "drift_speed": 0.25, "drift_extent": 3.0}, "drift (0.25 µm/s; 3 µm in all)"),
        ({"max_jump": 0.8, "n_states": 1}, "search radius of 0.8 µm"),
        ({"interpolated_positions": 4}, "4 positions (10 %) that the tracker had interpolated"),
        ({"n_impossible_steps": 19}, "19 impossible steps (50 %)"),
        ({"frame_stride": 9.8}, "every 9.8 frames"),
    ],
)
def test_summary_and_methods_state_each_correction_with_its_size(record_fields, expected):
    assert expected in write_methods(**record_fields)
    assert expected in repr(make_result([make_file(TRACKS, **record_fields)]))
    assert "Corrections" not in repr(make_result([make_file(TRACKS)]))


def test_comparison_says_what_differs_and_what_does_not_and_each_share_once(comparison_result):
    difference, *_, remainder = comparison_result._overview.contrast_sentences
    assert difference.startswith("The D of the normal state in '<b>treated' is ")
    assert "other comparisons: share (immobile; normal)" in remainder and "dwell" not in remainder


def test_summary_states_mixed_frame_intervals_and_impossible_steps():
    summary = repr(make_result([make_file(TRACKS, n_impossible_steps=3), make_file(TRACKS, dt=0.2)]))
    assert "range from 0.1 to 0.2 s" in summary and "3 impossible steps" in summary


def test_summary_escapes_control_characters():
    assert "a\\x1b[2J.csv" in repr(make_result([make_file(TRACKS, name="a\x1b[2J.csv")]))
