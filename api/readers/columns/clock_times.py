"""Times as spreadsheets and pandas print them: durations such as 0:01:02.5, and dates such as 2024-05-01 13:00:02."""

import math
import re
from datetime import datetime

import numpy as np

from diffmodes.readers.cells import is_missing
from diffmodes.readers.errors import RowError

# Without hours a fraction is required, because 01:02 may be minutes and seconds, or hours and minutes.
DURATION = re.compile(r"(?:(\d+) days?\.? )?(?:(\d+):|(?=\d+:\d+\.))(\d+):(\d+(?:\.\d*)?)")
SECONDS_PER_PART = (24 * 3600, 3600, 60, 1)
MIN_HOUR_GAP = 6  # stamps just before 24:00 and after 0:00, with this many hours missing between, are times of day


class ClockParser:
    """Converts the time stamps of one table to seconds. They are all durations, or all dates."""

    def __init__(self, first_cell: str) -> None:
        self.has_dates = "-" in first_cell
        self._first_date: datetime | None = None
        self._hours: set[int] = set()

    def parse_cells(self, cells: list[str], rows: np.ndarray) -> np.ndarray:
        """Return the seconds in each cell, or NaN if it is missing. Dates count from the table's first."""
        seconds_by_cell = {}
        for cell in dict.fromkeys(cells):
            try:
                seconds_by_cell[cell] = self._parse_cell(cell.strip().replace(",", "."))
            except ValueError, TypeError:
                cause = "write all times as numbers, all as in 0:01:02.5, or all as in 2024-05-01 13:00:02.5"
                raise RowError(rows[cells.index(cell)], f"the time is {cell[:40]!r}; {cause}") from None
        seconds = np.array([seconds_by_cell[cell] for cell in cells])
        if not self.has_dates:
            self._refuse_midnight(seconds, rows)
        return seconds

    def _refuse_midnight(self, seconds: np.ndarray, rows: np.ndarray) -> None:
        """Raise RowError for times of day that pass midnight. As durations they would be out of order."""
        self._hours.update(np.unique(seconds[~np.isnan(seconds)] // 3600).astype(int).tolist())
        hours = sorted(self._hours)
        if hours and (hours[0], hours[-1]) == (0, 23) and np.diff(hours).max() > MIN_HOUR_GAP:
            cause = "the times of day pass midnight; add the dates, as in 2024-05-01 23:59:02, or write elapsed times"
            raise RowError(rows[np.nanargmin(seconds)], cause)

    def _parse_cell(self, text: str) -> float:
        if is_missing(text) or text == "NaT":
            return math.nan
        if self.has_dates:
            date = datetime.fromisoformat(text)
            self._first_date = self._first_date or date
            return (date - self._first_date).total_seconds()
        if duration := DURATION.fullmatch(text):
            return sum(float(part or 0) * seconds for part, seconds in zip(duration.groups(), SECONDS_PER_PART))
        raise ValueError(text)
