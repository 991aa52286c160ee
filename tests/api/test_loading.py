import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from samples import experiment

import diffmodes
from diffmodes import InputError, Tracks
from diffmodes.loading import load_result

FORMAT_1_DIRECTORY = Path(__file__).parent / "format-1-result"  # written by diffmodes 0.1.0
FORMAT_2_DIRECTORY = Path(__file__).parent / "format-2-result"  # by 0.2.0, with NumPy scalars as options


def list_tables(result):
    return {name: getattr(result, name) for name in ("positions", "segments", "tracks")} | result.comparisons


def test_a_saved_result_loads_with_equal_tables_and_saves_to_equal_bytes(tmp_path):
    flat = experiment(tracks=4, frames=60)
    flat["track"] = np.array(["=1+1", "a,b", "007", "'x"], dtype=object)[flat["track"]]
    flat["x"][5] = np.nan
    files = [Tracks.from_table(flat), Tracks.from_table(experiment(tracks=3, frames=60, dims=3))]
    files[1].source.condition = "-treated"
    result = diffmodes.analyze(files)
    result.save(tmp_path / "first", report=False)
    loaded = load_result(tmp_path / "first")

    assert list(loaded.comparisons) == list(result.comparisons)
    for table_name, table in list_tables(result).items():
        for name, expected in table.items():
            actual = list_tables(loaded)[table_name][name]
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=1e-6, err_msg=name)
            else:
                assert actual.tolist() == expected.tolist(), name
    assert [list(file.positions) for file in loaded.files] == [list(file.positions) for file in result.files]
    assert loaded.track_msd["msd"] == approx(result.track_msd["msd"])
    loaded.save(tmp_path / "second", report=False)
    for path in (tmp_path / "first").glob("[!.]*"):
        assert (tmp_path / "second" / path.name).read_bytes() == path.read_bytes(), path.name


@pytest.mark.parametrize(("directory", "table_count"), [(FORMAT_1_DIRECTORY, 8), (FORMAT_2_DIRECTORY, 14)])
def test_an_earlier_format_keeps_every_saved_value_and_gains_the_new_tables(directory, table_count):
    tables = list_tables(load_result(directory))
    paths = list(directory.glob("*.csv"))
    assert len(paths) == table_count
    for path in paths:
        for index, row in enumerate(csv.DictReader(path.read_text("utf-8").splitlines())):
            for name, cell in row.items():
                actual = tables[path.stem][name][index]
                if isinstance(actual, float):
                    np.testing.assert_equal(actual, float(cell or "nan"))
                elif not cell and name == "state":
                    assert actual == -1
                else:
                    assert str(actual) == cell.removeprefix("'"), (path.name, name)
    assert set(tables["contrasts"]["reference"]) == {"control"}
    assert tables["survival"]["survival"][0] == 1
    assert np.isfinite(tables["segments"]["msd_offset"]).any()


def test_format_2_options_that_were_saved_as_text_are_restored():
    result = load_result(FORMAT_2_DIRECTORY)
    names = ("remove_drift", "independent", "noise", "focal_depth", "states", "modes")
    expected = [False, False, 0.015625, 0.75, 2, ["normal", "immobile"]]
    assert [result.settings["options"][name] for name in names] == expected
    assert result.files[0].record.dt == 0.0625


def test_format_2_is_reported_as_the_model_that_made_it_also_after_saving(tmp_path):
    load_result(FORMAT_2_DIRECTORY).save(tmp_path / "first", report=False)
    result = load_result(tmp_path / "first")
    summary = repr(result)
    assert summary == repr(load_result(FORMAT_2_DIRECTORY))
    assert "medians over segments" in summary and "state 1" in summary and "population of one mode" not in summary
    result.save(tmp_path / "second")
    page = (tmp_path / "second" / "report.html").read_text("utf-8")
    for expected in ("expectation maximisation", "shared context", "focal depth of 0.75 µm", "It shows no data"):
        assert expected in page
    for claim in ("information criterion", "subtracted as drift", 'id="chart-state_msd"'):
        assert claim not in page
    assert result.plot(1, file="cell1.csv").figure.axes[2].has_data()


def test_format_1_can_be_plotted_printed_and_saved_without_its_directories(tmp_path):
    result = load_result(FORMAT_1_DIRECTORY)
    assert result.plot("=1+1").get_xlabel() == "x (µm)"
    assert result.plot(1).figure.axes[2].has_data()
    dwell_lines = [line for line in repr(result).splitlines() if "1 exit" in line]
    assert dwell_lines and all("  > " in line for line in dwell_lines)
    result.save(tmp_path, report=False)
    settings_text = (tmp_path / "settings.json").read_text("utf-8")
    assert "notes.md: not a track file" in settings_text and "treated/" not in settings_text
    assert repr(load_result(tmp_path)) == repr(result)


@pytest.mark.parametrize(
    ("file_name", "edit", "message"),
    [
        ("positions.csv", lambda lines: lines[:-1], "positions.csv: it has 191 rows, but 192 were saved"),
        ("positions.csv", lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "positions.csv: .* order"),
        ("segments.csv", lambda lines: [*lines[:-1], lines[-1][:30]], "segments.csv: .* does not have"),
        ("tracks.csv", lambda lines: [], "tracks.csv: .* empty"),
        ("msd.csv", lambda lines: lines[1:], "msd.csv: .* header"),
        ("positions.csv", lambda lines: [lines[0].replace(",x,", ",u,"), *lines[1:]], "positions.csv: .* column 'x'"),
        ("settings.json", lambda lines: [json.dumps({"format": 2})], "settings.json: .*'version' is missing"),
        ("settings.json", lambda lines: lines[:5], "not valid JSON"),
        ("settings.json", lambda lines: [json.dumps({"format": 99})], "its format is 99"),
    ],
)
def test_an_edited_result_is_refused_with_the_cause(tmp_path, file_name, edit, message):
    directory = shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "result")
    lines = (directory / file_name).read_text("utf-8").splitlines()
    (directory / file_name).write_text("".join(line + "\n" for line in edit(lines)), "utf-8")
    with pytest.raises(InputError, match=message):
        load_result(directory)


def test_a_directory_without_a_result_is_refused(tmp_path):
    with pytest.raises(InputError, match="`directory` must hold a result"):
        load_result(tmp_path)


def test_a_truncated_file_is_refused_by_its_name(tmp_path):
    diffmodes.analyze(Tracks.from_table(experiment(tracks=3, frames=60))).save(tmp_path, report=False)
    paths = list(tmp_path.glob("*.csv"))
    assert len(paths) > 5
    for path in paths:
        content = path.read_bytes()
        without_last_row = b"".join(content.splitlines(keepends=True)[:-1])
        for truncated in (b"", content[:-2], without_last_row):
            path.write_bytes(truncated)
            with pytest.raises(InputError, match=path.name):
                load_result(tmp_path)
        path.write_bytes(content.replace(b"\n", b"\r\n"))  # no damage

    (tmp_path / ".diffmodes.json").unlink()
    path = tmp_path / "msd.csv"
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match="msd.csv: .* cut short"):
        load_result(tmp_path)
