"""Which sheets and cells of an Excel workbook are read."""

import io
import zipfile
from datetime import datetime, time, timedelta

import pytest

from diffmodes import InputError

openpyxl = pytest.importorskip("openpyxl")

ROWS = [["track", "frame", "x", "y"], [1, 0, 1.5, 3], [1, 1, 2.5, 2], [1, 2, 2, 5]]


def build_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return workbook


def save_workbook(workbook, old=b"", new=b""):
    """Return the file's bytes, with `old` replaced by `new` in its XML."""
    saved, edited = io.BytesIO(), io.BytesIO()
    workbook.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return edited.getvalue()


def test_each_visible_sheet_of_tracks_is_a_movie(read_text):
    workbook = build_workbook(
        a=ROWS,
        msd=[["lag", "msd", "sem"], [1, 0.4, 0.1], [2, 0.8, 0.1]],
        means=[["track", "x", "y"], [1, 2.0, 3.3]],
        starts=[ROWS[0], [1, 0, 1.5, 3], [2, 0, 7, 7]],
        numbers=[row[1:] for row in ROWS[1:]],
        old=ROWS,
        b=ROWS,
    )
    workbook["old"].sheet_state = "hidden"
    movies = read_text(save_workbook(workbook), "a.xlsx")
    assert [movie.source.file for movie in movies] == ["a.xlsx: a", "a.xlsx: b"]
    assert movies[0].source.notes[0].endswith("msd, means, starts, numbers, old")


def test_bare_numbers_are_read_if_there_is_nothing_else(read_text):
    content = save_workbook(build_workbook(a=ROWS[1:]))
    assert read_text(content, columns="track,frame,x,y").xyz[:, 0].tolist() == [1.5, 2.5, 2]


def test_a_formula_needs_a_stored_value_only_in_a_column_that_is_used(read_text):
    workbook = build_workbook(a=ROWS)
    workbook["a"]["E2"] = "=1+1"
    assert len(read_text(save_workbook(workbook)).frame) == 3
    workbook["a"]["C3"] = "=C2+2"
    assert read_text(save_workbook(workbook, b"+2</f><v />", b"+2</f><v>3.5</v>")).xyz[1, 0] == 3.5
    for stored_value in (b"<v />", b"<v>0</v>"):
        with pytest.raises(InputError, match="C3 is a formula without a stored value"):
            read_text(save_workbook(workbook, b"<v />", stored_value))


@pytest.mark.parametrize(
    "make_stamp",
    [lambda s: timedelta(days=1, seconds=s), lambda s: time(0, 0, s), lambda s: datetime(2024, 5, 1, 9, 0, s)],
)
def test_cells_formatted_as_times_are_seconds(read_text, make_stamp):
    rows = [["time", "x", "y"], *([make_stamp(2 * frame), x, y] for _, frame, x, y in ROWS[1:])]
    calibration = read_text(save_workbook(build_workbook(a=rows))).calibration
    assert (calibration.dt, calibration.time_unit) == (2, "s")


def test_distant_formatted_cells_are_not_expanded_to_a_rectangle(read_text):
    workbook = build_workbook(a=ROWS)
    for coordinate in ("XFD1", "A100000"):  # the rectangle has 1.6 billion cells
        workbook["a"][coordinate].number_format = "0.00"
    assert len(read_text(save_workbook(workbook)).frame) == 3
