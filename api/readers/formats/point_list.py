"""Collects positions one at a time, for the text formats that are not plain tables."""

from array import array
from collections.abc import Sequence

import numpy as np

from diffmodes.readers.cells import Ids
from diffmodes.readers.columns.decimal_marks import NumberParser
from diffmodes.readers.errors import RowError
from diffmodes.readers.limits import MAX_POSITIONS
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.units import DeclaredUnits

COLUMN_NAMES = ("frame", "x", "y", "z")
BATCH_SIZE = 50_000  # points that are held as text


class PointList:
    """Positions as they occur in a file."""

    def __init__(self, decimal_mark: str | None) -> None:
        # These formats are in pixels and have no thousands separators, but a spreadsheet may add decimal commas.
        self._number_parser = NumberParser(decimal_mark, ";", "")
        self._code_by_track: dict[str, int] = {}
        self._track_codes = array("q")
        self._rows = array("q")
        self._pending: list[Sequence[str]] = []
        self._batches = [np.empty((len(COLUMN_NAMES), 0))]

    def append(self, row: int, track: str, cells: Sequence[str]) -> None:
        """Add the point in line `row` to the track named `track`. `cells` are its frame, x, y and z as text."""
        if len(self._rows) >= MAX_POSITIONS:
            raise RowError(row, f"there are over {MAX_POSITIONS:,} positions, which is the limit")
        self._track_codes.append(self._code_by_track.setdefault(track, len(self._code_by_track)))
        self._rows.append(row)
        self._pending.append(cells)
        if len(self._pending) >= BATCH_SIZE:
            self._parse_pending()

    def build_table(self, units: DeclaredUnits) -> PositionTable:
        """Return all points, in the given `units`."""
        self._parse_pending()
        frame, x, y, z = np.concatenate(self._batches, axis=1)
        track = Ids(list(self._code_by_track), np.array(self._track_codes))
        return PositionTable(np.array(self._rows), x, y, z, frame, track=track, units=units)

    def _parse_pending(self) -> None:
        """Convert the points that are held as text."""
        if self._pending:
            texts = dict(zip(COLUMN_NAMES, map(list, zip(*self._pending))))
            numbers = self._number_parser.parse_columns(texts, np.array(self._rows[-len(self._pending) :]))
            self._batches.append(np.array(list(numbers.values())))
            self._pending.clear()
