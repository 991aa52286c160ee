"""The figure framework and its command."""

import csv
import runpy
import shutil
import sys

import numpy as np
import pytest
from matplotlib.image import imread, imsave
from samples import ROOT, experiment, write_table

from diffmodes import InputError
from diffmodes.figures import NAMES, make_figure
from diffmodes.figures.context import Context, cache_per_run


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_every_figure_is_drawn_and_each_stated_value_has_one_verdict(run, tmp_path):
    assert run("figures", "--tiny", "--jobs", 1, "-o", tmp_path)[0] == 0
    for name in NAMES:
        assert imread(tmp_path / f"{name}.png").std() > 0.02, name
        assert any(row["value"] for row in read_rows(tmp_path / f"{name}.csv")), name
    verdicts = read_rows(tmp_path / "replication.csv")
    assert {row["agrees"] for row in verdicts} == {"yes", "no", "not comparable"}
    assert len({(row["figure"], row["quantity"]) for row in verdicts}) == len(verdicts)
    assert all(row["reading"] for row in read_rows(tmp_path / "replication-readings.csv"))


def test_results_depend_on_the_seed_but_not_on_the_number_of_jobs(run, tmp_path):
    def draw_figures(*options):
        run("figures", "wagner-trees", "wagner-noise", "--tiny", "-o", tmp_path, *options)
        return [(tmp_path / name).read_bytes() for name in ("wagner-trees.csv", "wagner-noise.png", "replication.csv")]

    expected = draw_figures("--jobs", 1)
    assert draw_figures("--jobs", 2) == expected
    assert draw_figures("--jobs", 1, "--seed", 1)[0] != expected[0]


def test_workers_share_cached_results_through_the_directory(tmp_path):
    calls = []

    @cache_per_run
    def compute_square(context, number=3):
        calls.append(number)
        return number**2

    assert compute_square(Context(cache_directory=tmp_path)) == 9
    assert compute_square(Context(cache_directory=tmp_path), number=3) == 9
    assert compute_square(Context(cache_directory=tmp_path), 4) == 16
    assert calls == [3, 4]


def test_varied_run_names_the_change_and_gives_no_verdicts(run, tmp_path):
    status, out, _ = run("figures", "--tiny", "--set", "position_count=24", "--format", "svg", "-o", tmp_path)
    assert status == 0 and "no verdicts" in out
    assert "VARIED: position_count = 24 (default 60)" in (tmp_path / "wagner-noise.svg").read_text("utf-8")
    assert not (tmp_path / "replication.csv").exists()


def test_make_figure_returns_the_numbers_and_the_figure():
    varied = make_figure("wagner-3", size="tiny", snrs=[2], directedness=np.array([3, 9]))
    assert varied.numbers["directed, SNR 2"].x.tolist() == [3, 9]
    assert "snrs = 2 (default 1,2,5)" in varied.figure.get_suptitle()
    assert varied.comparisons == []
    restated = make_figure("wagner-noise", size="tiny", position_count="60")
    assert restated.figure.get_suptitle() == "TINY RUN: add --full for the paper's sample sizes"
    assert make_figure("wagner-noise", size="full", track_count=20_000).figure.get_suptitle() == ""
    assert len(restated.comparisons) == 2


def test_copy_of_a_script_runs_by_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "figures" / "wagner" / "fig_1.py", "mine.py")
    monkeypatch.setattr(sys, "argv", ["mine.py", "--tiny", "--set", "max_lag=9"])
    runpy.run_path("mine.py", run_name="__main__")
    assert len([row for row in read_rows(tmp_path / "mine.csv") if row["series"] == "normal"]) == 10
    assert imread("mine.png").std() > 0.02


def test_list_shows_parameters_with_their_defaults(run):
    status, out, _ = run("figures", "--list")
    assert status == 0
    assert all(f"{name}: " in out for name in NAMES)
    assert "normal_windows=30,60,90,120,150,180" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wagner-9"], "wagner-7"),
        (["wagner-1", "--set", "windows=15"], "unknown parameter 'windows'; the parameters are: directedness"),
        (["wagner-1", "--set", "alpha"], "NAME=VALUE"),
        (["wagner-1", "--set", "alpha=3"], "at most 1.9"),
        (["wagner-1", "--set", "alpha=nan"], "a number"),
        (["wagner-1", "--set", "track_count=2.5"], "an integer"),
        (["wagner-1", "--set", "max_lag=301"], "step_count"),
        (["wagner-2", "--set", "generator=mine"], "one of august-2016"),
        (["wagner-3", "--set", "snrs=1,1"], "repeats a value"),
        (["wagner-3", "--set", "snrs=0"], "at least 0.01"),
    ],
)
def test_invalid_names_and_values_are_refused_before_any_work(run, tmp_path, arguments, message):
    status, _, err = run("figures", *arguments, "-o", tmp_path / "out")
    assert status == 2 and message in err
    assert not (tmp_path / "out").exists()


def test_make_figure_refuses_an_unknown_parameter():
    with pytest.raises(InputError, match="unknown parameter 'window'"):
        make_figure("wagner-1", window=3)


def test_stand_in_is_marked_and_is_replaced_by_the_users_tracks(run, tmp_path):
    assert "SIMULATED STAND-IN" in make_figure("wagner-7", size="tiny").figure.get_suptitle()
    imsave(tmp_path / "cell.png", np.eye(20))
    recording = ["--tracks", write_table(tmp_path / "mine.csv", experiment(tracks=3)), "--image", tmp_path / "cell.png"]
    names = ["dosset-5", "dosset-6", "wagner-4", "wagner-5", "wagner-6", "wagner-7", "wagner-table-3"]
    assert run("figures", *names, "--tiny", "--jobs", 1, "--format", "svg", "-o", tmp_path / "out", *recording)[0] == 0
    for name in names:
        text = (tmp_path / "out" / f"{name}.svg").read_text("utf-8")
        assert "Tracks from mine.csv" in text and "STAND-IN" not in text
    assert {row["agrees"] for row in read_rows(tmp_path / "out" / "replication.csv")} == {"not comparable"}


def test_pdf_format(run, tmp_path):
    run("figures", "wagner-noise", "--tiny", "--format", "pdf", "-o", tmp_path)
    assert (tmp_path / "wagner-noise.pdf").read_bytes().startswith(b"%PDF")
