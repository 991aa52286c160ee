"""What is particular to the XML and MTrackJ readers, and the limits."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from track_writers import WRITERS, simulate_experiment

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
LAP_SETTINGS = """TRACKER_NAME="SPARSE_LAP_TRACKER"><Linking LINKING_MAX_DISTANCE="500.0"/>
<GapClosing ALLOW_GAP_CLOSING="{allow}" GAP_CLOSING_MAX_DISTANCE="800.0"/>"""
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


@pytest.mark.parametrize("layout", ["plain", "ISBI XML", "TrackMate session XML"])
def test_too_many_positions_are_refused_before_parsing(read_text, monkeypatch, layout):
    monkeypatch.setattr("diffmodes.readers.limits.MAX_POSITIONS", 4)
    with pytest.raises(InputError, match="over 4 positions"):
        read_text("<Tracks>&damaged;" * ("XML" in layout) + WRITERS[layout].write(simulate_experiment(0, 20)))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", None),
        ('TRACKER_NAME="NEAREST_NEIGHBOR_TRACKER" LINKING_MAX_DISTANCE="500.0">', 0.5),
        ('TRACKER_NAME="KALMAN_TRACKER" LINKING_MAX_DISTANCE="500.0" KALMAN_SEARCH_RADIUS="200.0">', None),
        (LAP_SETTINGS.format(allow="false"), 0.5),
        (LAP_SETTINGS.format(allow="true"), 0.8),
    ],
)
def test_the_search_radius_of_a_session_is_calibrated(read_text, settings, expected):
    experiment = replace(simulate_experiment(0), length_unit=("nm", 1e-3))
    element = f"<TrackerSettings {settings or '>'}</TrackerSettings>"
    text = WRITERS["TrackMate session XML"].write(experiment).replace("</Settings>", element + "</Settings>")
    assert read_text(text).max_jump == expected


@pytest.mark.parametrize(("module", "content"), [("openpyxl", b"PK\3\4"), ("scipy.io", b"MATLAB 5.0 MAT-file")])
def test_a_missing_package_names_the_extra(read_text, monkeypatch, module, content):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"diffmodes\[formats\]"):
        read_text(content)
