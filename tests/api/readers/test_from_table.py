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


def test_another_spelling_of_a_condition_does_not_cut_a_track(table):
    assert len(Tracks.from_table(table | {"condition": ["Drug"] * 40 + ["drug."] * 80})) == 4
    movies = Tracks.from_table(table | {"condition": ["Aa"] * 60 + ["aa"] * 60})
    assert [movie.source.condition for movie in movies] == ["Aa", "aa"]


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


@pytest.mark.parametrize("placeholder", [9999, -1, 0, 3.4e38])
def test_a_placeholder_is_a_missed_frame(table, placeholder):
    table["x"][[5, 40, 41]] = table["y"][[5, 40, 41]] = placeholder
    tracks = Tracks.from_table(table)
    assert np.flatnonzero(np.isnan(tracks.xyz[:, :2]).all(axis=1)).tolist() == [5, 40, 41]
    assert "placeholder" in tracks.source.notes[0]


@pytest.mark.parametrize("origin", [0, 999])
def test_tracks_that_start_at_one_point_keep_it(table, origin):
    for axis in "xyz":
        table[axis] = np.round(table[axis] - np.repeat(table[axis][::30], 30)) + origin
    assert not np.isnan(Tracks.from_table(table).xyz).any()


def test_the_condition_overrides_the_tables(table):
    assert Tracks.from_table(table, condition="drug").source.condition == "drug"


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame.set_index("frame"),
        lambda frame: frame.set_index(["track", "frame"]),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.to_records(index=False),
        lambda frame: frame.pivot(index="frame", columns="track"),
        lambda frame: frame.pivot(index="frame", columns="track").reset_index(),
        lambda frame: frame.pivot(index="frame", columns="track").swaplevel(axis=1),
        lambda frame: frame.rename(columns=lambda name: ("position" if name in "xyz" else "id", name)),
        lambda frame: frame.rename(columns=lambda name: (name, "µm" if name in "xyz" else "")),
    ],
    ids=range(9),
)
def test_the_shapes_of_pandas_give_the_same_tracks(table, reshape):
    table = {name: np.delete(column, [0, 50]) for name, column in table.items()}
    tracks = Tracks.from_table(reshape(pytest.importorskip("pandas").DataFrame(table)))
    assert (tracks.ids.tolist(), tracks.frame.tolist()) == ([0, 1, 2, 3], table["frame"].tolist())
    assert tracks.xyz[:, 0].tolist() == table["x"].tolist()


@pytest.mark.parametrize("is_index", [False, True])
@pytest.mark.parametrize("start", [None, "2024-05-01 12:00", "2024-05-01 12:00+02:00"])
def test_timedeltas_and_datetimes_are_seconds(table, start, is_index):
    pd = pytest.importorskip("pandas")
    time = pd.to_timedelta(table.pop("frame") * 50, "ms")
    time = time + pd.Timestamp(start) if start else time
    tracks = Tracks.from_table(pd.DataFrame(table, index=time) if is_index else pd.DataFrame(table | {"time": time}))
    assert (tracks.calibration.dt, tracks.calibration.time_unit) == (0.05, "s")
    assert tracks.frame.tolist() == list(range(30)) * 4


def test_masked_cells_are_missing(table):
    table["x"] = np.ma.masked_where(np.arange(120) == 3, table["x"])
    table["track"] = np.ma.masked_where(np.arange(120) == 9, table["track"])
    tracks = Tracks.from_table(table)
    assert np.argwhere(np.isnan(tracks.xyz)).tolist() == [[3, 0]]
    assert (tracks.ids.tolist(), tracks.source.skipped) == ([0, 1, 2, 3], {"spots in no track": 1})


@pytest.mark.parametrize("indicators", [{"lpx": 0.08, "lpy": 0.08}, {"lpx": 0.004, "sx": 1.1}])
def test_picassos_nanometres_are_told_from_its_pixels(table, indicators):
    del table["z"]
    in_pixels = table | {name: np.full(120, value) for name, value in indicators.items()}
    in_nanometres = in_pixels | {name: 130 * in_pixels[name] for name in ("x", "y", *indicators)}
    assert Tracks.from_table(in_nanometres).xyz == approx(Tracks.from_table(in_pixels, pixel_size=0.13).xyz)
    with pytest.raises(InputError, match="already in nm"):
        Tracks.from_table(in_nanometres, pixel_size=0.13)


@pytest.mark.parametrize(("z_size", "dimension_count"), [(1e-5, 2), (1, 3)])
def test_a_rounding_residue_in_z_is_2d(table, z_size, dimension_count):
    table = rename(table | {"z": z_size * table["z"]}, x="x_nm", y="y_nm", z="z_nm")
    assert Tracks.from_table(table).xyz.shape[1] == dimension_count


def test_manual_trackings_z_counts_slices(table):
    table = {name: np.round(column) for name, column in table.items()}
    tracks = Tracks.from_table(rename(table, track="Track n°", frame="Timepoint (sec)"))
    assert tracks.xyz.shape[1] == 2 and "slices" in tracks.source.notes[0]


def test_doms_track_0_is_unlinked(table):
    table = rename(table, track="Track_ID") | {"Particle_ID": table["frame"], "Track_Length": np.full(120, 30)}
    tracks = Tracks.from_table(table)
    assert (tracks.ids.tolist(), tracks.source.skipped) == ([1, 2, 3], {"spots in no track": 30})


@pytest.mark.parametrize("heading", ["Metadata_Movie", "Image_Metadata_Well", "Metadata_Embryo", "FileName_GFP"])
def test_cellprofilers_metadata_split_movies_but_not_frames(table, heading):
    movie = table["track"] // 2
    image_number = table["frame"] + 30 * movie + 1
    movies = Tracks.from_table(
        {
            "ImageNumber": image_number,
            "Metadata_T": table["frame"],
            "Metadata_FileLocation": [f"t{number}.tif" for number in image_number],
            heading: movie,
            "Location_Center_X": table["x"],
            "Location_Center_Y": table["y"],
            "TrackObjects_Label_50": table["track"] % 2 + 1,
        }
    )
    assert [(movie.source.file, movie.runs.lengths.tolist()) for movie in movies] == [("0", [30, 30]), ("1", [30, 30])]
