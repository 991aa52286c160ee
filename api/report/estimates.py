"""`Estimate`: a headline figure, as numbers for a plot and as text for the summary and the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from diffmodes.features.fitting.intervals import Interval
from diffmodes.report.number_format import format_interval, format_share


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95 % interval. The default is one that does not apply.

    Attributes
    ----------
    value, low, high : NaN where there is none. A lower bound has only `low`.
    text : the figure with its interval and unit, such as "1.08 (0.98–1.19) µm²/s".
    note : what it rests on, such as "120 segments".
    unit : its unit. "%" marks a share, whose numbers are between 0 and 1.
    file_values : its value in each file that has one.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    text: str = ""
    note: str = ""
    unit: str = ""
    file_values: tuple[float, ...] = ()


def build_estimate(interval: Interval, unit: str, file_values: Sequence[float] = (), note: str = "") -> Estimate:
    """Return the `Estimate` of an `interval` in `unit`."""
    numbers = (interval.value, interval.low, interval.high)
    return Estimate(*numbers, format_interval(*numbers, unit), note, unit, tuple(file_values))


def build_share_estimate(interval: Interval, file_values: Sequence[float]) -> Estimate:
    """Return the `Estimate` of a share, whose `interval` is between 0 and 1."""
    numbers = (interval.value, interval.low, interval.high)
    return Estimate(*numbers, format_share(*numbers), "", "%", tuple(file_values))
