"""Which files a directory or a wildcard stands for."""

import pytest
from track_writers import WRITERS, simulate_experiment

from diffmodes import InputError, read_tracks
from diffmodes.readers.directories import find_inputs


@pytest.fixture
def write_tracks(tmp_path):
    def write(name, seed, layout="trackpy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(WRITERS[layout].write(simulate_experiment(seed, 2, 12)), encoding="utf-8")

    return write


def list_sources(movies):
    return [(movie.source.condition, movie.source.file) for movie in movies]


def test_read_tracks_takes_directories_as_the_command_does(write_tracks, tmp_path):
    write_tracks("control/a.csv", 0)
    write_tracks("control/a.xml", 0, "TrackMate tracks XML")
    write_tracks("drug/b.csv", 1)
    write_tracks("drug/b.csv.bak", 2)
    (tmp_path / "drug" / "notes.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    movies = read_tracks(tmp_path)
    assert list_sources(movies) == [("control", "a.xml"), ("drug", "b.csv")]
    assert [note.split()[0] for note in movies[0].source.notes] == ["b.csv.bak", "notes.xls", "a.csv"]
    assert list_sources(read_tracks(tmp_path / "drug", condition="10 nM")) == [("10 nM", "b.csv")]
    (tmp_path / "drug" / "bad.csv").write_text("frame,x,y\n0,oops,1\n")
    with pytest.raises(InputError, match="bad.csv: line 2"):
        read_tracks(tmp_path)


def test_files_with_an_unknown_suffix_are_found_by_their_content(write_tracks, tmp_path):
    (tmp_path / "README.md").write_text("Cells 1 2 3\n")
    (tmp_path / "movie.tif").write_bytes(b"II*\0" + b"1 2 3\n" * 9)
    with pytest.raises(InputError, match="no track files"):
        read_tracks(tmp_path)
    write_tracks("a.trk2", 0)
    write_tracks("b.trk2", 1, "ISBI XML")
    assert [movie.source.file for movie in read_tracks(tmp_path)] == ["a.trk2", "b.trk2"]


def test_wildcards_are_expanded(write_tracks, tmp_path):
    for name in ("a.csv", "b.csv", "~$a.csv", "c.txt"):
        write_tracks(f"day [1]/{name}", 0)
    inputs, _ = find_inputs([tmp_path / "day [1]" / "*.csv", tmp_path / "*.xml"])
    assert [path.name for path in inputs] == ["a.csv", "b.csv", "*.xml"]
