import csv
import errno
import io
import json
import subprocess
import sys

import pytest
from pytest import approx
from samples import experiment, write_table

from diffmodes.analysis import MIN_PROCESS_FILE_COUNT
from diffmodes.cli.main import main
from diffmodes.output import csv_writer
from diffmodes.segment.models.model_file import load_shipped_model, save_model

pd = pytest.importorskip("pandas")


@pytest.fixture
def input_path(tmp_path):
    return write_table(tmp_path / "tracks.csv", experiment(tracks=3))


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_segment_writes_every_position_as_it_was(run, input_path, tmp_path):
    status, out, _ = run("segment", input_path, "-o", tmp_path / "out", "--no-report")
    given, written = pd.read_csv(input_path), pd.read_csv(tmp_path / "out" / "positions.csv")
    assert status == 0 and "lengths in pixel" in out
    assert written[given.columns].to_numpy() == approx(given.to_numpy(), rel=1e-14)
    assert set(written.length_unit + written.time_unit) == {"pixelframe"}
    assert len(json.loads((tmp_path / "out" / "settings.json").read_text())["inputs"][0]["sha256"]) == 64


def test_demo_prints_the_true_score(run, tmp_path):
    status, out, _ = run("demo", "-o", tmp_path, "--jobs", 1, "--no-report")
    is_wrong = pd.read_csv(tmp_path / "positions.csv")["mode"] != pd.read_csv(tmp_path / "simulated.csv").truth
    assert status == 0 and f"{100 * is_wrong.mean():.1f} % of" in out
    assert not (tmp_path / "report.html").exists() and "report.html" not in out
    assert len(out.splitlines()) <= 25 and max(map(len, out.splitlines()[:-1])) <= 120  # one screen


@pytest.mark.parametrize("encoding", ["ascii", "cp437", "cp932"])
def test_help_is_printed_on_a_console_that_is_not_utf_8(monkeypatch, encoding):
    console = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    with pytest.raises(SystemExit, match="0"):
        main(["simulate", "--help"])
    assert b"--radius" in console.buffer.getvalue()


def test_simulated_tracks_are_read_with_their_units(run, tmp_path):
    assert run("simulate", "-o", tmp_path / "s.csv", "--tracks", 2, "--dims", 3, "--dt", 0.2)[0] == 0
    _, out, _ = run("segment", tmp_path / "s.csv", "-o", tmp_path / "out", "--no-report")
    assert "600 positions, 3D" in out and "0.2 s per frame" in out and "lengths in µm" in out


@pytest.mark.parametrize(("method", "bounds"), [("dosset", "speed=1,2"), ("wagner", "steps=30,60")])
def test_a_trained_model_can_be_used(run, input_path, tmp_path, method, bounds):
    assert run("train", method, "-o", tmp_path / "m.npz", "--per-mode", 20, "--range", bounds)[0] == 0
    options = "--method", method, "--model", tmp_path / "m.npz", "--no-report"
    assert run("segment", input_path, "-o", tmp_path / "out", *options)[0] == 0
    ranges = json.loads((tmp_path / "out" / "settings.json").read_text())["model"]["ranges"]
    name = bounds.split("=")[0]
    assert "{}={:g},{:g}".format(name, *ranges[name]) == bounds


def test_directories_are_conditions_and_a_bad_file_stops_no_other(run, tmp_path):
    for seed, name in enumerate(["control/a", "control/b", "drug/a"]):
        write_table(tmp_path / f"{name}.csv", experiment(seed, tracks=2))
    (tmp_path / "drug" / "bad.csv").write_text("track,frame,x,y\n0,0,oops,1\n")
    for jobs in (1, 2):
        directories = tmp_path / "control", tmp_path / "drug"
        status, _, err = run("segment", *directories, "-o", tmp_path / f"out{jobs}", "--jobs", jobs, "--no-report")
        assert status == 2 and "bad.csv: line 2" in err
    assert read_directory(tmp_path / "out1") == read_directory(tmp_path / "out2")
    tracks = pd.read_csv(tmp_path / "out1" / "tracks.csv")
    assert set(tracks.condition + "/" + tracks.file) == {"control/a.csv", "control/b.csv", "drug/a.csv"}


def test_worker_processes_give_the_same_results_as_one_thread(run, tmp_path):
    for seed in range(MIN_PROCESS_FILE_COUNT):
        write_table(tmp_path / "cells" / f"{seed}.csv", experiment(seed, tracks=1))
    for jobs in (1, 2):
        assert run("segment", tmp_path / "cells", "-o", tmp_path / f"out{jobs}", "--jobs", jobs, "--no-report")[0] == 0
    assert read_directory(tmp_path / "out1") == read_directory(tmp_path / "out2")


def test_a_directory_yields_its_tracks_but_not_our_results(run, tmp_path):
    status, _, err = run("segment", tmp_path, "-o", tmp_path, "--jobs", 2)
    assert status == 2 and "no track files" in err
    run("simulate", "-o", tmp_path / "s.csv", "--tracks", 1)
    for _ in range(2):
        assert run("segment", tmp_path, "-o", tmp_path, "--no-report")[0] == 0
        assert pd.read_csv(tmp_path / "tracks.csv").file.tolist() == ["s.csv"]


@pytest.mark.parametrize("name", ["tracks.csv", "segments.csv", "msd.csv"])
def test_inputs_and_other_peoples_files_are_never_replaced(run, tmp_path, name):
    own_path, other_path = (
        write_table(tmp_path / "out" / name, experiment(tracks=1)),
        write_table(tmp_path / "a.csv", experiment()),
    )
    before = read_directory(own_path.parent)
    for input_path in (own_path, other_path):
        status, _, err = run("segment", input_path, "-o", own_path.parent, "--no-report")
        assert status == 2 and name in err and read_directory(own_path.parent) == before


def test_our_own_results_are_replaced_unless_edited(run, input_path, tmp_path):
    command = "segment", input_path, "-o", tmp_path / "out", "--no-report"
    assert run(*command)[0] == run(*command, "--dt", 2)[0] == 0
    assert set(pd.read_csv(tmp_path / "out" / "tracks.csv").time_unit) == {"s"}
    (tmp_path / "out" / "segments.csv").write_text("my notes")
    assert run(*command)[0] == 2


@pytest.mark.parametrize(("error", "status"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)])
def test_a_failed_run_leaves_earlier_results_whole(run, input_path, tmp_path, monkeypatch, error, status):
    def write_then_fail(table, path, worker_count):
        csv_writer.write_csv(table, path)
        if path.name == "tracks.csv":
            raise error

    run("segment", input_path, "-o", tmp_path / "out", "--no-report")
    before = read_directory(tmp_path / "out")
    assert run("segment", tmp_path / "missing.csv", "-o", tmp_path / "out")[0] == 2
    monkeypatch.setattr("diffmodes.result.write_csv", write_then_fail)
    assert run("segment", input_path, "-o", tmp_path / "out", "--no-report", "--dt", 2)[0] == status
    assert read_directory(tmp_path / "out") == before


def test_ids_stay_text_in_a_spreadsheet(run, tmp_path):
    ids = ["=1+1", "@SUM(A1)", "-2+3", "a;=b", "-7"]
    input_path = write_table(
        tmp_path / "=cmd.csv", {"track": ids * 2, "frame": [0] * 5 + [1] * 5, "x": range(10), "y": [1, 2] * 5}
    )
    run("segment", input_path, "-o", tmp_path / "out", "--no-report")
    text = (tmp_path / "out" / "tracks.csv").read_text("utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert {row["track"] for row in rows} == {"'=1+1", "'@SUM(A1)", "'-2+3", "a;=b", "-7"}
    assert rows[0]["file"] == "'=cmd.csv" and '"a;=b"' in text


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_huge_frame_numbers_fit_under_a_memory_cap(tmp_path):
    table = experiment(tracks=2)
    table["frame"] = table["frame"] + (table["frame"] > 100) * 10**12
    write_table(tmp_path / "far.csv", table)
    command = f'ulimit -v 1000000; "{sys.executable}" -m diffmodes segment far.csv -o out'
    subprocess.run(["sh", "-c", command], cwd=tmp_path, check=True, timeout=120)
    assert pd.read_csv(tmp_path / "out" / "positions.csv").frame.tolist() == table["frame"].tolist()


def test_no_output_names_a_directory_of_the_inputs(run, tmp_path):
    directory = tmp_path / "private-project" / "control"
    write_table(directory / "good.csv", experiment(tracks=2))
    (directory / "bad.csv").write_text("track,frame,x,y\n0,0,oops,1\n")
    (directory / "notes.docx").touch()
    (directory.parent / "empty").mkdir()
    model_path = directory.parent / "mine.npz"
    save_model(load_shipped_model("dosset"), model_path)
    inputs = directory, directory.parent / "empty", directory / "missing.csv"
    status, summary, errors = run(
        "segment", *inputs, "-o", tmp_path / "out", "--method", "dosset", "--model", model_path
    )
    outputs = read_directory(tmp_path / "out")
    assert status == 2 and str(directory / "bad.csv") in errors
    assert b"bad.csv: line 2" in outputs["report.html"] and b"mine.npz" in outputs["settings.json"]
    assert "private-project" not in summary
    assert [name for name, content in outputs.items() if b"private-project" in content] == []
