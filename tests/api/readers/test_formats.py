"""What is particular to the XML, MTrackJ, Excel and MATLAB readers."""

import io
import sys

import numpy as np
import pytest
from track_writers import WRITERS, save_struct_array, simulate_experiment

from diffmodes import InputError

MTRACKJ = """MTrackJ 1.2.0 Data File
Offset 100 50 0 10 0
Cluster 1 FF0000
Track 1 FF0000
Point 1 1 2 1.0 1.0 1.0
Cluster 2 FF0000
Track 1 FF0000
Point 1 3 4 1.0 2.0 1.0
End of MTrackJ Data File
"""
ISBI = '<root><TrackContestISBI2012><particle><detection t="0" x="1" y="2"/></particle></TrackContestISBI2012></root>'


def test_splits_are_cut_and_what_is_left_out_is_counted(read_text):
    frames_and_x = [(0, 0), (1, 1), (2, 2), (2, 9), (3, 10), (0, 5), (1, 5), (0, 7)]
    text = "<TrackMate>"
    for index, (frame, x) in enumerate(frames_and_x):
        text += f'<Spot ID="{index}" FRAME="{frame}" POSITION_T="{frame}" POSITION_X="{x}" POSITION_Y="0"/>'
    for track, links in {4: [(0, 1), (2, 1), (1, 3), (3, 4)], 6: [(5, 6)]}.items():
        edges = "".join(f'<Edge SPOT_SOURCE_ID="{source}" SPOT_TARGET_ID="{target}"/>' for source, target in links)
        text += f'<Track TRACK_ID="{track}">{edges}</Track>'
    text += '<FilteredTracks><TrackID TRACK_ID="4"/></FilteredTracks><Model timeunits="ms"/>'
    tracks = read_text(text + '<ImageData timeinterval="20"/></TrackMate>')
    assert [part.tolist() for part in np.split(tracks.xyz[:, 0], tracks.runs.starts[1:])] == [[0, 1], [2], [9, 10]]
    assert (tracks.ids.tolist(), tracks.branch.tolist()) == ([4, 4, 4], [0, 1, 2])
    assert sorted(tracks.source.skipped.values()) == [1, 1, 2]
    assert tracks.calibration.dt == 0.02  # POSITION_T merely repeats the frame


def test_icys_interpolated_detections_are_missed_frames(read_text):
    detections = "".join(f'<detection t="{t}" x="{t}" y="0" type="{kind}"/>' for t, kind in enumerate([1, 2, 1]))
    tracks = read_text(f'<root><trackgroup><track id="-1">{detections}</track></trackgroup></root>')
    assert (tracks.ids.tolist(), tracks.frame.tolist()) == ([-1], [0, 2])
    assert tracks.source.skipped == {"detections that Icy interpolated": 1}


def test_isbi_xml_names_no_unit(read_text):
    assert "names no unit" in read_text(ISBI).calibration.length_source


def test_mtrackj_offsets_and_clusters(read_text):
    tracks = read_text(MTRACKJ)
    assert tracks.ids.tolist() == ["1_1", "2_1"]
    assert (tracks.frame.tolist(), tracks.xyz.tolist()) == ([11, 12], [[101, 52], [103, 54]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ISBI[:-20], "line 1: .*cut short"),
        (MTRACKJ[:-26], "cut short"),
        (MTRACKJ.replace(" 3 4 1.0", ""), "line 8: cannot read"),
        ("<html></html>", "not from TrackMate"),
        ("<Tracks>" + "<a>" * 10_000, "nested over"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><Tracks/>', "entities"),
    ],
    ids=range(6),
)
def test_bad_files_name_the_file_and_the_cause(read_text, text, message):
    with pytest.raises(InputError, match=f"tracks.txt: .*{message}"):
        read_text(text)


@pytest.mark.parametrize(("module", "layout"), [("xml_elements", "ISBI XML"), ("point_list", "MTrack2")])
def test_too_many_positions_are_refused(read_text, monkeypatch, module, layout):
    monkeypatch.setattr(f"diffmodes.readers.formats.{module}.MAX_POSITIONS", 4)
    with pytest.raises(InputError, match="limit"):
        read_text(WRITERS[layout].write(simulate_experiment(0)))


@pytest.mark.parametrize(("module", "content"), [("openpyxl", b"PK\3\4"), ("scipy.io", b"MATLAB 5.0 MAT-file")])
def test_a_missing_package_names_the_extra(read_text, monkeypatch, module, content):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"diffmodes\[formats\]"):
        read_text(content)


def test_a_crash_of_the_matlab_parser_is_a_refusal(read_text, monkeypatch):
    pytest.importorskip("scipy")
    monkeypatch.setattr("diffmodes.readers.formats.matlab_file.LOADER_SCRIPT", "import os; os._exit(139)")
    with pytest.raises(InputError, match="damaged MATLAB file"):
        read_text(b"MATLAB 5.0 MAT-file")


def test_each_sheet_of_a_workbook_is_a_movie(read_text):
    workbook = pytest.importorskip("openpyxl").Workbook()
    for title, x in (("cell 1", 1.5), ("cell 2", 2.5)):
        sheet = workbook.create_sheet(title)
        sheet.append(["frame", "x", "y"])
        sheet.append([0, x, 3])
    buffer = io.BytesIO()
    workbook.save(buffer)
    movies = read_text(buffer.getvalue(), "a.xlsx")
    assert {movie.source.file: movie.xyz[0, 0] for movie in movies} == {"a.xlsx: cell 1": 1.5, "a.xlsx: cell 2": 2.5}


def test_each_segment_of_a_u_track_compound_track_is_a_branch(read_text):
    values = np.zeros((2, 3, 8))
    values[..., 0] = [[1, 2, 3], [np.nan, 7, 8]]
    events = np.array([[5, 1, 1, np.nan], [6, 1, 2, 1], [7, 2, 1, np.nan], [7, 2, 2, np.nan]])
    content = save_struct_array("tracksFinal", ("tracksCoordAmpCG", "seqOfEvents"), [(values.reshape(2, -1), events)])
    tracks = read_text(content)
    assert (tracks.ids.tolist(), tracks.branch.tolist()) == ([1, 1], [0, 1])
    assert (tracks.frame.tolist(), tracks.xyz[:, 0].tolist()) == ([5, 6, 7, 6, 7], [1, 2, 3, 7, 8])
