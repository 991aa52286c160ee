"""Delimited tables: separators, headers, numbers, units and ids."""

import re

import pytest
from pytest import approx

from diffmodes import InputError

POINTS = [(0, 1, 1.5, 2.25), (0, 2, 1.75, 2.5), (0, 4, 2.5, 3.5), (1, 2, 10.5, 20.0), (1, 3, 11.0, 19.25)]
BODY = "".join(",".join(map(str, point)) + "\n" for point in POINTS)
PLAIN = "track,frame,x,y\n" + BODY


def list_points(tracks):
    ids = tracks.runs.repeat(tracks.ids)
    return [(float(track), frame, *xy) for track, frame, xy in zip(ids, tracks.frame, tracks.xyz.tolist())]


@pytest.mark.parametrize(
    "text",
    [
        *(PLAIN.replace(",", separator) for separator in (";", "\t", " ", "   ", ", ", "|")),
        PLAIN.replace(",", ";").replace(".", ","),
        "Tracks of cell 3, 2026\n\n" + PLAIN,
        "# track frame x y\n" + BODY,
        "track,frame,x,y\n# 1 2 3 4\n" + BODY,
        PLAIN.replace("\n", "\n\n,,,\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",\n"),
        "".join('"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in PLAIN.splitlines()),
        re.sub(r"\n(0,2|0,4|1,3)", lambda match: "\n" + match[1][1:], PLAIN),  # ids only in each track's first row
        PLAIN.replace("track,frame", "Track n°,Slice n°").encode("latin-1"),
        PLAIN.replace("frame", "t（frames）"),
        PLAIN.replace("\n", ',5" dish\n'),
        PLAIN + "Total,12,27.25,47.5\n",
    ],
    ids=range(19),
)
def test_tables_as_people_save_them(read_text, text):
    assert list_points(read_text(text)) == POINTS


def test_columns_describe_a_table_without_known_headings(read_text):
    with pytest.raises(InputError, match='columns="track,frame,x,y"'):
        read_text(BODY)
    assert list_points(read_text(BODY, columns="track,frame,x,y")) == POINTS
    assert list_points(read_text("who,frame,east,north\n" + BODY, columns="track=who,x=east,y=4")) == POINTS


@pytest.mark.parametrize("ending", ["\n", ",\n", "\n,,\n"])
def test_one_track_needs_no_header(read_text, ending):
    tracks = read_text(ending.join(["4,NaN,2", "5,1.5,2", "6,2.5,3", "7,3,3.5", ""]))
    assert (tracks.frame.tolist(), tracks.xyz[-1].tolist()) == ([4, 5, 6, 7], [3, 3.5])


def test_one_message_names_every_ambiguity_and_its_solution(read_text):
    text = "track,particle,frame,x,Pos X,y,Pos Y\n" + "".join(f"{k},9,{f},{x},0,{y},0\n" for k, f, x, y in POINTS)
    with pytest.raises(InputError, match="'particle'.*'Pos X'.*'Pos Y'") as error:
        read_text(text)
    suggestion = re.search(r'columns="(.*)"', str(error.value))[1]
    assert list_points(read_text(text, columns=suggestion)) == POINTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("track,frame,x,y\n", "no tracks"),
        ("hello\nworld\n", "no table"),
        (PLAIN.replace("1.75", "oops"), "line 3: x is 'oops'"),
        (PLAIN.replace("0,4,", "0,4.5,"), "line 4: the frame is 4.5"),
        (PLAIN.replace("1.75", "1,75"), "line 3: it has 5 cells"),
        (PLAIN.replace("1.75", "1e300"), "line 3: .* limit"),
        (PLAIN.replace("track", "x"), "could both be x"),
        (PLAIN.replace("track", "thing"), "no column is the track: link"),
        (PLAIN.replace("x,y", "x (nm),y (um)"), "different units"),
        ("frame;x;y\n0;1,234;2.5\n", "line 2: '1,234' is ambiguous"),
        ("id,frame,x,y\n1,1,5,6\n2,1,7,3\n3,2,5,7\n", "link the localisations"),
        ("track,frame,x,y\n-1,1,5,6\n-1,2,7,3\n", "only 2 spots in no track; link"),
        ("frame,x1,y1,x2\n0,1,2,3\n", "'x2' is alone"),
        ("frame,x,y\n0,1,\n1,2,\n", "1D"),
        (PLAIN.replace("1.75", '"1.75'), "line 3: a quotation mark is not closed"),
        ("time,x,y\n01:02,1,2\n", "line 2: the time is '01:02'"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        (PLAIN + "9" * 3_000_000, "line 7: .* limit"),
        (b"MATLAB 7.3 MAT-file\0", "-v7"),
        (b"\x89HDF\r\n", "CSV"),
    ],
    ids=range(21),
)
def test_bad_files_name_the_file_and_the_cause(read_text, content, message):
    with pytest.raises(InputError, match=f"tracks.txt: .*{message}"):
        read_text(content)


def test_a_line_may_have_a_million_characters(read_text):
    rows = BODY.replace("\n", ",\n").replace(",\n", ',"' + "a" * 900_000 + '"\n', 1)
    assert list_points(read_text("track,frame,x,y,note\n" + rows)) == POINTS


@pytest.mark.parametrize("block_size", [60, 1 << 20])
def test_line_breaks_in_quoted_cells_keep_rows_and_line_numbers(read_text, monkeypatch, block_size):
    monkeypatch.setattr("diffmodes.readers.formats.text_lines.BLOCK_SIZE", block_size)
    text = 'track,frame,"x\n(px)",y,note\n' + BODY.replace("\n", ',"a ""b"",\n\n1,2"\n')
    assert list_points(read_text(text)) == POINTS
    with pytest.raises(InputError, match="line 15: x is 'oops'"):
        read_text(text.replace("11.0", "oops"))


@pytest.mark.parametrize(
    "stamps",
    [
        "0:00:59.5|0:01:00|0:01:00.5",
        "00:59,5|01:00,0|01:00,5",
        "23:59:59.5|1 day, 0:00:00|1 days 00:00:00.500000",
        "2024-05-01 23:59:59.5|2024-05-02T00:00:00|2024-05-02 00:00:00.500",
    ],
)
@pytest.mark.parametrize("heading", ["time", "Time (hh:mm:ss)", "t (min)"])
def test_durations_and_dates_are_seconds(read_text, heading, stamps):
    rows = "".join(f"{stamp};{x};{x * x}\n" for x, stamp in enumerate(stamps.split("|")))
    tracks = read_text(f"{heading};x;y\n{rows}")
    assert (tracks.calibration.dt, tracks.xyz[:, 0].tolist()) == (0.5, [0, 1, 2])


def test_times_of_day_across_midnight_are_refused_but_a_day_of_durations_is_read(read_text):
    with pytest.raises(InputError, match="line 4: .*pass midnight"):
        read_text("time,x,y\n23:59:58,0,0\n23:59:59,1,1\n00:00:00,2,4\n00:00:01,3,9\n")
    rows = "".join(f"{hour}:00:00,{hour},{7 * hour % 24}\n" for hour in range(24))
    assert read_text(f"time,x,y\n{rows}").calibration.dt == 3600


@pytest.mark.parametrize("index", [0, 3, 7])
def test_an_empty_time_stamp_is_interpolated(read_text, index):
    rows = [f"{'' if frame == index else frame / 20},{frame},{frame**2}\n" for frame in range(8)]
    tracks = read_text("t (s),x,y\n" + "".join(rows))
    assert tracks.frame.tolist() == tracks.xyz[:, 0].tolist() == list(range(8))
    assert tracks.calibration.dt == 0.05 and "empty times (1)" in tracks.source.notes[0]
    with pytest.raises(InputError, match="the time is empty"):
        read_text("t (s),x,y\n" + "".join(reversed(rows)))


@pytest.mark.parametrize(
    ("text", "decimal_mark"),
    [
        ('frame,x,y\n0,"20,013","1,500"\n', "."),
        ("frame\tx\ty\n0\t20,013\t1,500\n", "."),
        ("frame;x (nm);y (nm)\n0;20,013;1,500\n", "."),
        ("frame;x (nm);y (nm)\n0;20.013;1.500\n", ","),
        ("frame;x;y\n0;20,013;1,500\n1;20,020;987\n", "."),
    ],
)
def test_a_possible_thousands_separator_needs_the_decimal_mark(read_text, text, decimal_mark):
    with pytest.raises(InputError, match="line 2: .*thousands separator"):
        read_text(text)
    tracks = read_text(text, decimal_mark=decimal_mark)
    assert tracks.xyz[0] / tracks.calibration.scale == approx([20013, 1500])


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("0;20,013;1,500", [20.013, 1.5]),
        ("0;20,013;1,500.5", [20013, 1500.5]),
        ("0;20.013;1.500,5", [20013, 1500.5]),
        ("0;20.013;1.500.000", [20013, 1.5e6]),
        ("0;20\N{NO-BREAK SPACE}013;1'500.5", [20013, 1500.5]),
    ],
)
def test_other_cells_decide_what_a_mark_means(read_text, row, expected):
    assert read_text(f"frame;x;y\n{row}\n").xyz[0] == approx(expected)


@pytest.mark.parametrize("unit", ["µm".encode(), b"\xb5m", "Âµm".encode(), "ΜM".encode(), b"?m", b"Microns"])
def test_micrometres_in_any_encoding(read_text, unit):
    assert read_text(b"frame,x (%s),y_%s\n0,1,2\n" % (unit, unit)).calibration.length_unit == "µm"


def test_units_are_converted_once_and_quoted_as_written(read_text):
    in_nanometres = PLAIN.replace("x,y", "x [nm],y [nm]")
    assert read_text(in_nanometres).xyz[0] == approx([0.0015, 0.00225])
    assert read_text(PLAIN, pixel_size=2).xyz[0] == approx([3, 4.5])
    with pytest.raises(InputError, match="`recalibrate`"):
        read_text(in_nanometres, pixel_size=2)
    assert read_text(in_nanometres, pixel_size=2, recalibrate=True).xyz[0] == approx([3, 4.5])
    in_inches = read_text("track,frame,x,y\n,,(inch),(inch)\n" + BODY).calibration
    assert (in_inches.scale, in_inches.length_unit) == (1, "pixel")
    assert "says 'inch'" in in_inches.length_source


def test_ids_stay_as_written(read_text):
    assert read_text("track,frame,x,y\n01,0,0,0\n1,0,0,0\n1.0,0,0,0\n").ids.tolist() == ["01", "1", "1.0"]
    assert read_text("track,frame,x,y\n-1,0,0,0\n-2,0,0,0\n").ids.tolist() == [-2, -1]
    assert read_text("track,frame,x,y\nα,0,0,0\nβ,0,0,0\n1,0,0,0\n").ids.tolist() == ["1", "α", "β"]
    assert read_text("track,frame,x,y\n甲,0,0,0\n").ids.tolist() == ["甲"]


@pytest.mark.parametrize(
    "unlinked_id", [b"-1", b"-1.0", b"None", b"", "ø".encode(), b"\xf8", b"?", "Ã¸".encode(), "√∏".encode()]
)
def test_unlinked_and_filtered_spots_are_counted(read_text, unlinked_id):
    rows = b"0,1,0,1,1\n0,1,1,2,3\n1,0,0,5,5\n%s,0,0,7,7\n%s,0,1,9,9\n" % (unlinked_id, unlinked_id)
    tracks = read_text(b"TRACK_ID,TRACK_VISIBLE,FRAME,POSITION_X,POSITION_Y\n" + rows)
    assert tracks.xyz.tolist() == [[1, 1], [2, 3]]
    assert tracks.source.skipped == {"spots in no track": 2, "spots that the tracker filtered out": 1}
