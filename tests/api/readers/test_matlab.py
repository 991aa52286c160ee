"""Which variables of a MATLAB file are loaded, and how plain matrices are read."""

import io

import numpy as np
import pytest
from track_writers import save_struct_array

from diffmodes import InputError
from diffmodes.readers.formats import matlab_variables

scipy_io = pytest.importorskip("scipy.io")

MATRIX = np.array([[1, 0, 1.5, 3], [1, 1, 2.5, 2], [2, 0, 7, 5], [2, 1, 8, 7]])
MOVIE = np.zeros((100, 100, 20))


def save_variables(do_compression=True, **variables):
    buffer = io.BytesIO()
    scipy_io.savemat(buffer, variables, do_compression=do_compression)
    return buffer.getvalue()


def test_u_tracks_segments_are_branches_and_its_z_is_in_pixels(read_text):
    values = np.zeros((2, 3, 8))
    values[..., 0] = [[1, 2, 3], [np.nan, 7, 8]]
    values[..., 1:3] = np.random.default_rng(0).normal(size=(2, 3, 2))
    events = np.array([[5, 1, 1, np.nan], [6, 1, 2, 1], [7, 2, 1, np.nan], [7, 2, 2, np.nan]])
    content = save_struct_array("tracksFinal", ("tracksCoordAmpCG", "seqOfEvents"), [(values.reshape(2, -1), events)])
    tracks = read_text(content, pixel_size=2)
    assert (tracks.ids.tolist(), tracks.branch.tolist()) == ([1, 1], [0, 1])
    assert (tracks.frame.tolist(), tracks.xyz[:, 0].tolist()) == ([5, 6, 7, 6, 7], [2, 4, 6, 14, 16])
    assert tracks.xyz[0, 2] == 2 * values[0, 0, 2]


@pytest.mark.parametrize("do_compression", [False, True])
def test_an_unknown_layout_lists_its_variables(read_text, do_compression):
    content = save_variables(do_compression, spots=MATRIX, movie=MOVIE, info={"dt": 0.1})
    expected = r"spots \(4×4 matrix\); movie \(100×100×20 matrix\); info \(1×1 struct with dt\).*`columns="
    with pytest.raises(InputError, match=expected):
        read_text(content)


def test_only_the_matrix_of_tracks_is_loaded(read_text, monkeypatch):
    monkeypatch.setattr(matlab_variables, "MAX_LOADED_BYTES", 10_000)
    tracks = read_text(save_variables(movie=MOVIE, spots=MATRIX, other=np.ones((3, 9))), columns="track,frame,x,y")
    assert (tracks.ids.tolist(), tracks.xyz.tolist()) == ([1, 2], MATRIX[:, 2:].tolist())
    with pytest.raises(InputError, match="unpack to over"):
        read_text(save_variables(spots=np.zeros((1000, 4))), columns="track,frame,x,y")
    with pytest.raises(InputError, match="fits each of a .*; b "):
        read_text(save_variables(a=MATRIX, b=MATRIX), columns="track,frame,x,y")


def test_each_matrix_of_a_cell_array_is_a_track(read_text):
    cells = np.array([np.empty((0, 0)), MATRIX[:2, 1:], MATRIX[2:, 1:]], dtype=object)
    names = np.array(["first", "second"], dtype=object)
    tracks = read_text(save_variables(names=names, cells=cells), columns="frame,x,y")
    assert (tracks.ids.tolist(), tracks.xyz.tolist()) == ([2, 3], MATRIX[:, 2:].tolist())


def test_a_crash_of_the_parser_is_a_refusal(read_text, monkeypatch):
    monkeypatch.setattr(matlab_variables, "LOADER_SCRIPT", "import os; os._exit(139)")
    with pytest.raises(InputError, match="damaged MATLAB file"):
        read_text(save_variables(spots=MATRIX), columns="track,frame,x,y")
