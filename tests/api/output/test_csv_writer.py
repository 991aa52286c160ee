"""The vectorised writer against Python's own formatting and the csv module."""

import csv

import numpy as np
import pytest

from diffmodes.output import csv_writer
from diffmodes.output.csv_writer import write_csv


def write_and_read(table, path):
    write_csv(table, path)
    with path.open(newline="", encoding="utf-8-sig") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, map(list, zip(*rows))))


def make_difficult_floats(rng):
    powers = 10.0 ** np.arange(-30, 30)
    return np.concatenate(
        [
            rng.normal(size=5000) * 10.0 ** rng.integers(-120, 20, 5000),
            rng.normal(size=5000) * 100,
            rng.random(2000).astype(np.float32),
            np.round(rng.random(2000) * 50, 3),
            (rng.integers(10**6, 10**7, 2000) + 0.5) / 10.0 ** rng.integers(0, 30, 2000),
            *(powers * factor for factor in (1, 1 - 1e-16, 1 - 4e-16, 1 - 2e-15, 1 - 4e-8, 1 - 6e-8, 1 + 3e-16)),
            [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 1.7e308, 9999999.5, 9999998.9, 0.5, 2.5],
        ]
    )


def test_floats_equal_percent_g(rng, tmp_path):
    values = make_difficult_floats(rng)
    written = write_and_read({"x": values, "D": values}, tmp_path / "table.csv")
    for name, digit_count in (("x", 15), ("D", 7)):
        assert written[name] == ["" if np.isnan(value) else f"{value:.{digit_count}g}" for value in values]


@pytest.mark.parametrize("value", [0.0, -0.0, 1.0, np.inf, 1e300, -1.234567e-100, 1e-5])
@pytest.mark.parametrize("row_count", [2, 200])
def test_a_constant_float_column(tmp_path, value, row_count):
    table = {"D": np.broadcast_to(value, row_count), "empty": np.full(row_count, np.nan)}
    written = write_and_read(table, tmp_path / "table.csv")
    assert written == {"D": [f"{value:.7g}"] * row_count, "empty": [""] * row_count}


def test_integers_equal_percent_d(tmp_path):
    values = np.array([0, 7, -1, 9999, 10_000, 100_000_001, -(2**63), 2**63 - 1])
    small = np.arange(-128, -120, dtype=np.int8)
    written = write_and_read({"frame": values, "segment": values, "branch": small}, tmp_path / "table.csv")
    assert written["frame"] == [str(value) for value in values]
    assert written["segment"] == [str(value) if value >= 0 else "" for value in values]
    assert written["branch"] == [str(value) for value in small]


def test_text_is_quoted_and_never_a_formula(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_writer, "MAX_BLOCK_TEXT_BYTES", 1000)
    texts = ["µm", "", 'a "b", c', "two\nlines", "=1+1", "-7", "x" * 5000, "µm"]
    written = write_and_read({"file": np.array(texts, dtype=object), "track": np.arange(8.0)}, tmp_path / "table.csv")
    assert written["file"] == [text.replace("=", "'=") for text in texts]
    assert written["track"][:2] == ["0.0", "1.0"]


def test_bytes_do_not_depend_on_blocks_or_worker_count(rng, tmp_path, monkeypatch):
    table = {"mode": rng.choice(["normal", "confined"], 500), "x": rng.normal(size=500)}
    write_csv(table, tmp_path / "serial.csv")
    monkeypatch.setattr(csv_writer, "BLOCK_CELL_COUNT", 74)
    write_csv(table, tmp_path / "parallel.csv", worker_count=2)
    assert (tmp_path / "serial.csv").read_bytes() == (tmp_path / "parallel.csv").read_bytes()


def test_a_byte_order_mark_tells_excel_the_encoding(tmp_path):
    write_csv({"unit": np.array(["µm"])}, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes() == "unit\nµm\n".encode("utf-8-sig")
