"""The values of a table's cells: numbers, missing values and ids."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

MISSING = {"", "nan", "na", "n/a", "#n/a", "<na>", "none", "null", "-"}
MISSING_IDS = MISSING | {"ø"}  # TrackMate writes ø
# Non-ASCII characters as any encoding leaves them: as themselves, as other such characters, escaped, or as "?".
NON_ASCII = re.compile(r"(?:[^\x00-\x7f]|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\?)+")
DIGIT_GROUP_SPACE = re.compile(r"(?<=\d)[ '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}](?=\d{3}(?!\d))")


@dataclass(frozen=True)
class Ids:
    """A column of ids: row i has the id names[codes[i]]."""

    names: Sequence[str] | np.ndarray  # (K,) strings, or a numeric array
    codes: np.ndarray  # (N,) integer array

    def __getitem__(self, rows: np.ndarray | slice) -> Ids:
        return Ids(self.names, self.codes[rows])


def is_missing(cell: Any) -> bool:
    """Return whether a cell is empty or spells a missing value, such as "NaN"."""
    return str(cell).strip().lower() in MISSING


def parse_number(cell: Any) -> float:
    """Return the value of a cell with a decimal point or comma: NaN if it is missing. Other text raises ValueError."""
    text = str(cell).strip()
    if text.lower() in MISSING:
        return math.nan
    # `float` would accept "1_0", which is an id and no number.
    text = text.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?")
    try:
        return float(text)
    except ValueError:
        return float(DIGIT_GROUP_SPACE.sub("", text).replace("∞", "inf"))


def is_number(cell: Any) -> bool:
    """Return whether a cell holds a number other than NaN."""
    try:
        return not math.isnan(parse_number(cell))
    except ValueError:
        return False


def encode_ids(column: Any) -> Ids:
    """Return a column of numbers or strings as `Ids`."""
    column = np.asarray(column)
    if column.dtype.kind in "iuf":
        return Ids(*np.unique(column, return_inverse=True))
    code_by_name: dict[str, int] = {}
    codes = [code_by_name.setdefault(str(cell), len(code_by_name)) for cell in column.tolist()]
    return Ids(list(code_by_name), np.array(codes, dtype=int))


def sort_ids(ids: Ids) -> tuple[np.ndarray, np.ndarray]:
    """Put ids in their natural order. They stay as written: only plain integers, which print the same, are converted.

    Returns the (K,) distinct ids, and each row's index among them, which is -1 if its id is missing.
    """
    if isinstance(ids.names, np.ndarray):
        return ids.names, np.where(np.isnan(ids.names)[ids.codes], -1, ids.codes)
    texts = [name.strip() for name in ids.names]
    distinct = [text for text in dict.fromkeys(texts) if text.lower() not in MISSING_IDS]
    if (integers := _parse_integers(distinct)) is not None:
        names = np.sort(integers)
        distinct = list(map(str, names.tolist()))
    else:
        distinct.sort()
        if all(map(is_number, distinct)):
            distinct.sort(key=parse_number)
        names = np.array(distinct, dtype=object)
    index_by_text = {text: index for index, text in enumerate(distinct)}
    sorted_codes = np.array([index_by_text.get(text, -1) for text in texts], dtype=int)
    return names, sorted_codes[ids.codes]


def convert_spot_ids(cells: list[str]) -> np.ndarray:
    """Return ids that are too many to encode as `Ids`: as integers if possible, else as text, "" if missing."""
    if (integers := _parse_integers(cells)) is not None:
        return integers
    texts = ["" if is_missing(cell) else cell.strip() for cell in cells]
    integers = _parse_integers(texts)
    return np.array(texts, dtype=object) if integers is None else integers


def _parse_integers(texts: list[str]) -> np.ndarray | None:
    """Return the texts as integers, or None unless each prints the same that way."""
    with suppress(ValueError, OverflowError):
        integers = list(map(int, texts))
        if list(map(str, integers)) == texts:
            return np.array(integers, dtype=np.int64)
    return None


def combine_ids(columns: Sequence[Ids], separator: str) -> Ids:
    """Return one id for each combination of the ids in several columns."""
    combined, *others = columns
    for column in others:
        name_count = max(len(column.names), 1)
        pairs, codes = np.unique(combined.codes.astype(np.int64) * name_count + column.codes, return_inverse=True)
        names = [
            f"{str(combined.names[first]).strip()}{separator}{str(column.names[second]).strip()}"
            for first, second in zip(*np.divmod(pairs, name_count))
        ]
        combined = Ids(names, codes)
    return combined


def fill_down_ids(ids: Ids) -> Ids:
    """Fill in a column that names each group in its first row only, as hand-made spreadsheets do.

    It is unchanged unless the first row is named, most rows are empty and no name occurs twice.
    """
    if len(ids.names) == 0 or 2 * (len(ids.names) - 1) > len(ids.codes):
        return ids
    is_empty = np.array([str(name).strip() in ("", "nan") for name in ids.names])
    if not is_empty.any():
        return ids
    is_named = ~is_empty[ids.codes]
    named_codes = ids.codes[is_named]
    if not is_named[0] or len(np.unique(named_codes)) < len(named_codes):
        return ids
    return Ids(ids.names, named_codes[np.cumsum(is_named) - 1])
