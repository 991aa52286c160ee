"""How the command turns files into movies and conditions."""

import csv

import pytest
from track_writers import WRITERS, simulate_experiment


@pytest.fixture
def segment(run, tmp_path):
    """Run the command. Return its exit status, its output, and each (condition, file) of the results."""

    def run_segment(*paths):
        status, stdout, stderr = run("segment", *paths, "-o", tmp_path / "out", "--no-report")
        table = tmp_path / "out" / "tracks.csv"
        rows = csv.DictReader(table.read_text("utf-8-sig").splitlines()) if table.exists() else []
        return status, stdout + stderr, {(row["condition"], row["file"]) for row in rows}

    return run_segment


def test_a_pooled_table_becomes_files_and_conditions_without_its_directories(segment, tmp_path):
    lines = ["condition,file,track,frame,x,y"]
    for seed, prefix in enumerate(["control,/home/someone/a.tif", "control,C:\\someone\\b.tif", "drug,c.tif"]):
        text = WRITERS["plain"].write(simulate_experiment(seed, 1, 12))
        lines += [f"{prefix},{line}" for line in text.splitlines()[1:]]
    (tmp_path / "all.csv").write_text("\n".join(lines))
    status, _, files = segment(tmp_path / "all.csv")
    assert status == 0
    assert files == {("control", "all.csv: a.tif"), ("control", "all.csv: b.tif"), ("drug", "all.csv: c.tif")}
    assert not any(b"someone" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_one_movie_in_two_formats_counts_once_in_its_calibrated_form(segment, tmp_path):
    directory = tmp_path / "cells"
    directory.mkdir()
    for name, layout, seed in [("a.csv", "trackpy", 0), ("a.xml", "TrackMate tracks XML", 0), ("b.csv", "trackpy", 1)]:
        (directory / name).write_text(WRITERS[layout].write(simulate_experiment(seed, 2, 12)), encoding="utf-8")
    (directory / "notes.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    status, output, files = segment(directory)
    assert status == 0
    assert files == {("cells", "a.xml"), ("cells", "b.csv")}
    assert "a.csv has the same positions as a.xml" in output


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0,1,1\n1,0,2,2\n", "link"),
        ("0,0,1,1\n0,0,2,2\n", "two positions in one frame"),
        ("0,0,,1\n0,1,3,2\n", "coordinates"),
    ],
)
def test_a_run_that_can_use_nothing_is_refused(segment, tmp_path, rows, message):
    (tmp_path / "a.csv").write_text("track,frame,x,y\n" + rows)
    status, output, files = segment(tmp_path / "a.csv")
    assert (status, files) == (2, set())
    assert message in output
