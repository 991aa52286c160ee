"""The table of populations and the sentences around it, from states whose values are given."""

import math

import pytest
from labelled_files import make_file, make_result

from diffmodes.tables.conditions import Condition, build_table
from diffmodes.tables.schema import get_columns

LONG_TRACKS = [[("normal", 30)], [("undetermined", 30)]]
SHORT_TRACKS = [[("undetermined", 3)]] * 5


def make_state(mode, share, misfit="", **values):
    """Return a row of states.csv, in which each value has an interval of ± 10 %."""
    row = dict.fromkeys(get_columns("states"), math.nan) | {"mode": mode, "misfit": misfit, "n_positions": 10}
    for name, value in (values | {"share": share}).items():
        row |= {name: value, f"{name}_low": 0.9 * value, f"{name}_high": 1.1 * value}
    return row


def make_state_result(states, tracks=LONG_TRACKS, **options):
    result = make_result([make_file(tracks)], **options)
    rows = [
        row | Condition("all", "µm", "s").to_columns(level, "tracks") | {"state": state}
        for level in ("file", "condition")
        for state, row in enumerate(states)
    ]
    result.comparisons["states"] = build_table("states", rows)
    return result


def summarize(*arguments, **options):
    """Return the summary with single spaces."""
    return " ".join(repr(make_state_result(*arguments, **options)).split())


def test_states_are_grouped_by_mode_and_named_by_their_own_parameter():
    states = [
        make_state("normal", 0.1, D=0.1),
        make_state("directed", 0.2, D=0.2, speed=5),
        make_state("directed", 0.2, D=0.3, speed=1),
        make_state("confined", 0.2, D=0.4, radius=0.2),
        make_state("normal", 0.3, D=2),
    ]
    (condition,) = make_state_result(states)._overview.conditions
    expected = {0: "normal, slow", 4: "normal, fast", 2: "directed, slow", 1: "directed, fast", 3: "confined"}
    assert [(state.state, state.name) for state in condition.states] == list(expected.items())
    assert len({state.color for state in condition.states}) == 5
    assert "normal in all 40.0 % 2 directed, slow" in summarize(states)


def test_summary_has_the_states_shares_and_parameters_and_not_the_labels():
    summary = summarize([make_state("immobile", 0.2, D=0, alpha=0), make_state("normal", 0.8, D=2, alpha=1)])
    assert "0 immobile 20.0 % (18.0–22.0) 1 normal 80.0 % (72.0–88.0) D: 2 (1.8–2.2) µm²/s A mode is" in summary
    for absent in ("50.0 %", "alpha", "lifetime", "medians", "bound fraction", "does not describe"):
        assert absent not in summary


@pytest.mark.parametrize(("spread", "is_shown"), [(0.2, False), (math.log(3), True)])
def test_only_a_wide_spread_is_shown(spread, is_shown):
    summary = summarize([make_state("normal", 0.9, D=2, spread=spread)])
    assert ("spread of D: 3.0-fold" in summary) == ("spread" in summary) == is_shown


def test_a_state_without_exchange_has_no_lifetime():
    summary = summarize([make_state("immobile", 0.2) | {"lifetime_low": 7.0}, make_state("normal", 0.8, lifetime=3)])
    assert "no clear exchange" in summary and "3 (2.7–3.3) s" in summary and "> 7" not in summary


def test_a_misfit_is_the_first_limit():
    states = [make_state("normal", 0.5, "jump lengths", D=1), make_state("normal", 0.5, D=9)]
    assert "Limits The model does not describe the jump lengths of the slow normal state," in summarize(states)


def test_short_tracks_give_the_bound_fraction_and_warn_without_a_focal_depth():
    summary = summarize([make_state("immobile", 0.4), make_state("normal", 0.6, D=10)], SHORT_TRACKS)
    assert "The bound fraction is 40.0 % (36.0–44.0), and the free D is 10 (9–11) µm²/s." in summary
    assert "is too high" in summary
    assert "bound" not in summarize([make_state("normal", 0.9, D=10)], SHORT_TRACKS)


def test_a_focal_depth_makes_the_corrected_shares_the_answer():
    states = [
        make_state("immobile", 0.3, share_corrected=0.2),
        make_state("normal", 0.2, share_corrected=0.1, D=0.05),
        make_state("normal", 0.5, share_corrected=0.7, D=10),
    ]
    summary = summarize(states, focal_depth=0.7)
    assert "share of molecules parameters 0 immobile 20.0 %" in summary
    assert "The bound fraction is 30.0 % (23.0–37.0), and the free D is 10 (9–11) µm²/s." in summary
    assert "Bound means the immobile state and the slow normal state." in summary
    assert "the fraction was 50.0 %" in summary and "0.7 µm, by up to 20.0 percentage points" in summary
    assert "too high" not in summary
