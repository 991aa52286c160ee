"""What makes a track, a movie and a dimension."""

import numpy as np
import pytest
from pytest import approx

from diffmodes import InputError, Tracks


@pytest.fixture
def table(rng):
    """Four isotropic 3D tracks of 30 positions."""
    xyz = rng.uniform(0, 200, (4, 1, 3)) + np.cumsum(rng.normal(size=(4, 30, 3)), axis=1)
    return {
        "track": np.repeat(np.arange(4), 30),
        "frame": np.tile(np.arange(30), 4),
        **dict(zip("xyz", xyz.reshape(-1, 3).T)),
    }


def rename(table, **headings):
    return {headings.get(name, name): column for name, column in table.items()}


def test_a_dataframe_in_any_row_order_equals_a_dict(table):
    frame = pytest.importorskip("pandas").DataFrame(table).sample(frac=1, random_state=0).set_index("frame", drop=False)
    assert Tracks.from_table(frame).xyz.tolist() == Tracks.from_table(table).xyz.tolist()


@pytest.mark.parametrize("heading", ["movie", "File name", "FOV", "cell_id", "replicate", "dish"])
@pytest.mark.parametrize("frame_offset", [0, 30])
def test_pooled_movies_are_never_joined(table, heading, frame_offset):
    movie = table["track"] // 2
    table |= {"track": table["track"] % 2, heading: movie, "frame": table["frame"] + frame_offset * movie}
    movies = Tracks.from_table(table, columns="movie=dish" if heading == "dish" else None)
    assert [(movie.source.file, movie.runs.lengths.tolist()) for movie in movies] == [("0", [30, 30]), ("1", [30, 30])]


def test_conditions_split_movies_of_the_same_name(table):
    table |= {"condition": np.where(table["track"] < 2, "+/+", "drug"), "cell": table["track"] % 2}
    sources = [(movie.source.condition, movie.source.file) for movie in Tracks.from_table(table)]
    assert sources == [("+/+", "0"), ("+/+", "1"), ("drug", "0"), ("drug", "1")]


def test_columns_that_vary_along_a_track_are_no_movies(table):
    table |= {"file": [f"t{frame}.tif" for frame in table["frame"]], "roi": table["frame"] // 10}
    assert Tracks.from_table(table).runs.lengths.tolist() == [30] * 4
    del table["file"]
    assert len(Tracks.from_table(table | {"cell": (table["track"] + table["frame"] // 3) % 5})) == 4


def test_an_id_of_two_columns(table):
    table |= {"a": table["track"] // 2, "b": table.pop("track") % 2}
    assert Tracks.from_table(table, columns="track=a+b").ids.tolist() == ["0_0", "0_1", "1_0", "1_1"]


def test_an_id_that_restarts_in_each_frame_is_unlinked(table, rng):
    assert len(Tracks.from_table(rename(table, track="id"))) == 4
    shuffled = rng.permuted(table["track"].reshape(4, 30), axis=0).ravel()
    with pytest.raises(InputError, match="link"):
        Tracks.from_table(rename(table | {"track": shuffled}, track="id"))


@pytest.mark.parametrize(
    "headings",
    [
        "x y x.1 y.1",
        "X1 Y1 X2 Y2",
        "x_um y_um x_um.1 y_um.1",
        "bead1_x bead1_y bead2_x bead2_y",
        "x_1(um) y_1(um) x_2(um) y_2(um)",
        "xA yA xB yB",
        "x y x2 y2",
    ],
)
def test_a_wide_table_keeps_every_track(headings):
    columns = [[1, 2, np.nan], [3, 5, np.nan], [np.nan, 6, 7], [np.nan, 9, 8]]
    tracks = Tracks.from_table(
        {"frame": [0, 1, 2], **dict(zip(headings.split(), columns)), "vx": [0] * 3, "vy": [0] * 3}
    )
    assert (tracks.runs.lengths.tolist(), tracks.frame.tolist()) == ([2, 2], [0, 1, 1, 2])
    assert tracks.xyz.tolist() == [[1, 3], [2, 5], [6, 9], [7, 8]]


@pytest.mark.parametrize(
    ("headings", "transform_z"),
    [
        ({}, lambda z: z * 160),
        ({}, lambda z: z * 0.16),
        ({}, np.round),
        ({"x": "x (um)", "y": "y (um)"}, np.copy),
        ({"x": "x (pixel)", "y": "y (pixel)", "z": "z (pixel)"}, np.copy),
    ],
)
def test_z_in_another_unit_needs_z_size(table, headings, transform_z):
    z = transform_z(table["z"])
    table = rename(table | {"z": z}, **headings)
    tracks = Tracks.from_table(table, pixel_size=0.1, recalibrate=True)
    assert tracks.xyz.shape[1] == 2
    assert "`z_size`" in tracks.source.notes[0]
    assert Tracks.from_table(table, pixel_size=0.1, z_size=0.3, recalibrate=True).xyz[:, 2] == approx(0.3 * z)


def test_z_in_a_known_unit_is_converted(table):
    assert Tracks.from_table(table, pixel_size=0.1).xyz[:, 2] == approx(0.1 * table["z"])
    for headings, options in [({}, {"pixel_size": 0.1}), ({"x": "x_mm", "y": "y_mm"}, {})]:
        tracks = Tracks.from_table(rename(table, z="z (nm)", **headings), **options)
        assert tracks.xyz[:, 2] == approx(table["z"] / 1000)
    assert Tracks.from_table(rename(table, z="z (nm)")).xyz.shape[1] == 2
    with pytest.raises(InputError, match="`pixel_size`"):
        Tracks.from_table(table, z_size=0.3)


def test_z_that_is_constant_within_tracks_is_2d(table):
    assert Tracks.from_table(table | {"z": table["track"] * 0.7}).xyz.shape[1] == 2


def test_diffusion_on_a_line_is_refused_but_directed_motion_is_not(table):
    for y in (table["track"] * 3.0, 0.5 * table["x"]):
        with pytest.raises(InputError, match="1D"):
            Tracks.from_table(table | {"y": y})
    assert len(Tracks.from_table(table | {"x": table["x"] + 20 * table["frame"], "y": table["track"]})) == 4


def test_an_infinite_coordinate_is_a_missed_frame(table):
    table["x"][5] = np.inf
    table["z"][7] = -np.inf
    assert np.argwhere(np.isnan(Tracks.from_table(table).xyz)).tolist() == [[5, 0], [7, 2]]
