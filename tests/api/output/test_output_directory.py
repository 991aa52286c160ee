import os
import subprocess
import sys
from pathlib import Path

import pytest

from diffmodes import InputError
from diffmodes.output.output_directory import stage_outputs

KILLED_RUN = """
import os, pathlib, sys
from diffmodes.output.output_directory import stage_outputs
with stage_outputs(pathlib.Path(sys.argv[1]), "results") as staging_directory:
    (staging_directory / "partial.csv").write_text("x")
    os._exit(9)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot lock a directory")
def test_only_the_staging_directory_of_a_killed_run_is_removed(tmp_path):
    (tmp_path / ".diffmodes-notes").mkdir()
    with stage_outputs(tmp_path, "running") as running_directory:
        (running_directory / "a.csv").write_text("a")
        subprocess.run([sys.executable, "-c", KILLED_RUN, tmp_path], timeout=120)
        assert len(list(tmp_path.glob(".diffmodes-*/*.csv"))) == 2
        with stage_outputs(tmp_path, "results") as staging_directory:
            (staging_directory / "b.csv").write_text("b")
        assert list(tmp_path.glob(".diffmodes-*/*.csv")) == [running_directory / "a.csv"]
    assert {path.name for path in tmp_path.iterdir()} == {".diffmodes-notes", ".diffmodes.json", "a.csv", "b.csv"}


def test_superseded_outputs_are_removed_unless_edited(tmp_path):
    with stage_outputs(tmp_path, "results") as staging_directory:
        for name in ("kept.csv", "edited.csv", "superseded.csv"):
            (staging_directory / name).write_text("old")
    (tmp_path / "edited.csv").write_text("notes")
    with stage_outputs(tmp_path, "results") as staging_directory:
        (staging_directory / "kept.csv").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.glob("*.csv")} == {
        "kept.csv": "new",
        "edited.csv": "notes",
    }


@pytest.mark.parametrize("locked_name", ["a.csv", "b.csv", "superseded.csv", "new.csv"])
def test_a_locked_file_is_named_and_the_earlier_results_stay_whole(tmp_path, monkeypatch, locked_name):
    def write_outputs(names, text):
        with stage_outputs(tmp_path, "results") as staging_directory:
            for name in names:
                (staging_directory / name).write_text(text)

    def replace_like_windows(source, target, replace=os.replace):
        if tmp_path / locked_name in (Path(source), Path(target)):
            raise PermissionError(13, "Access is denied", str(source))
        replace(source, target)

    write_outputs(["a.csv", "b.csv", "superseded.csv"], "old")
    expected = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "replace", replace_like_windows)
    with pytest.raises(InputError, match="open in another program") as error:
        write_outputs(["a.csv", "b.csv", "new.csv"], "new")
    assert str(error.value).startswith(str(tmp_path / locked_name))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == expected
