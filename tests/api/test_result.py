"""What a Result offers in Python: its tables, its figures and its headline."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from pytest import approx
from samples import experiment

import diffmodes
from diffmodes.loading import load_result
from diffmodes.tables.table import count_rows, select_rows


def make_tracks(seed=0, condition="all"):
    tracks = diffmodes.Tracks.from_table(experiment(seed, tracks=4, frames=80, modes="normal"))
    tracks.source.condition = condition
    return tracks


@pytest.fixture(scope="module")
def result():
    return diffmodes.analyze([make_tracks(seed, name) for seed, name in enumerate(["control", "<b>$x^$"] * 2)])


def test_states_and_contrasts_are_the_saved_tables(result, tmp_path):
    result.save(tmp_path, report=False)
    loaded = load_result(tmp_path)
    assert select_rows(result.states, level="condition", condition="control")["D"] == approx([0.2], rel=0.3)
    assert loaded.states["D"] == approx(result.states["D"], rel=1e-4)
    assert set(result.contrasts["condition"]) == {"<b>$x^$"}
    assert loaded.contrasts["estimate"] == approx(result.contrasts["estimate"], rel=1e-4, nan_ok=True)


def test_tables_that_do_not_apply_have_columns_and_no_rows():
    result = diffmodes.analyze(make_tracks(), "dosset")
    assert count_rows(result.states) == count_rows(result.contrasts) == 0
    assert "D" in result.states and "p_value" in result.contrasts
    with pytest.raises(diffmodes.InputError, match="no plot 'states'"):
        result.plot_summary("states")


def test_every_summary_plot_is_a_pyplot_figure(result):
    assert {"shares", "states", "msd", "tracks-4"} <= set(result.plot_names)
    for name in result.plot_names:
        figure = result.plot_summary(name)
        assert figure is plt.gcf() and figure.axes
        plt.close(figure)


def test_summary_plot_keeps_names_as_text_under_the_users_settings(result):
    figure = result.plot_summary("shares")
    figure.draw_without_rendering()  # "$x^$" is not valid mathtext
    assert "<b>$x^$" in [text.get_text() for text in figure.findobj(plt.Text)]
    plt.close(figure)


def test_notebook_displays_the_headline_without_scripts(result):
    html = result._repr_html_()
    assert "4 files in 2 conditions" in html and "<table>" in html
    assert "&lt;b&gt;$x^$" in html and "<b>$" not in html
    assert "<script" not in html


def test_numpy_options_are_saved_as_numbers(tmp_path):
    options = {"window": np.int64(31), "noise": np.float32(0.03125), "remove_drift": np.False_}
    result = diffmodes.analyze(make_tracks(), "dosset", modes=np.array(["normal", "confined"]), **options)
    result.save(tmp_path, report=False)
    saved = json.loads((tmp_path / "settings.json").read_bytes())["options"]
    assert [saved[name] for name in (*options, "modes")] == [31, 0.03125, False, ["normal", "confined"]]
    assert repr(load_result(tmp_path)) == repr(result)
