"""Estimates with 95 % confidence intervals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Z_95 = 1.959964  # the 97.5 % quantile of the standard normal distribution


@dataclass(frozen=True)
class Interval:
    """An estimate and the limits of its 95 % interval: floats, or arrays of one shape. NaN means undetermined."""

    value: Any = math.nan
    low: Any = math.nan
    high: Any = math.nan

    @classmethod
    def from_standard_error(cls, value: np.ndarray, error: np.ndarray) -> Interval:
        """Return `value` with the symmetric interval of a normal distribution, ±1.96 `error`."""
        return cls(value, value - Z_95 * error, value + Z_95 * error)

    @classmethod
    def from_columns(cls, row: dict[str, Any], name: str) -> Interval:
        """Return the interval in the columns `name`, `name_low` and `name_high` of a row or table."""
        return cls(row[name], row[f"{name}_low"], row[f"{name}_high"])

    @classmethod
    def create_empty(cls, count: int) -> Interval:
        """Return `count` estimates that are all NaN."""
        return cls(*np.full((3, count), np.nan))

    @classmethod
    def combine_intervals(cls, estimates: Sequence[Interval]) -> Interval:
        """Return the values of the first of `estimates`, with intervals that contain those of all."""
        values = estimates[0].value
        low = np.fmin.reduce([estimate.low for estimate in estimates])
        high = np.fmax.reduce([estimate.high for estimate in estimates])
        return cls(values, low, high).keep_where(~np.isnan(values))

    def to_columns(self, name: str) -> dict[str, Any]:
        """Return the columns `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def scale(self, factor: ArrayLike) -> Interval:
        """Return the estimates times a positive `factor`, as for a change of unit."""
        return Interval(self.value * factor, self.low * factor, self.high * factor)

    def invert(self) -> Interval:
        """Return the interval of the reciprocal of a float: a mean time from a rate. 1 / 0 becomes NaN."""
        return Interval(*(1 / rate if rate else math.nan for rate in (self.value, self.high, self.low)))

    def clip(self, minimum: float, maximum: float = np.inf) -> Interval:
        """Return the estimates limited to the parameter's valid range."""
        return Interval(*np.clip([self.value, self.low, self.high], minimum, maximum))

    def keep_where(self, is_valid: np.ndarray) -> Interval:
        """Return the estimates with NaN wherever `is_valid` is false."""
        return Interval(*np.where(is_valid, [self.value, self.low, self.high], np.nan))

    def assign(self, indices: np.ndarray, source: Interval) -> None:
        """Overwrite the entries at `indices` with those of `source`."""
        self.value[indices] = source.value
        self.low[indices] = source.low
        self.high[indices] = source.high

    def __getitem__(self, index: Any) -> Interval:
        return Interval(self.value[index], self.low[index], self.high[index])

    def __iter__(self) -> Iterator[Interval]:
        return map(Interval, self.value, self.low, self.high, strict=True)
