"""The numbers behind a figure: named series with their 95 % confidence intervals.

An interval is an array whose last axis holds (value, low, high).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

from diffmodes.features.fitting.intervals import Z_95


@dataclass(frozen=True)
class Series:
    """One curve or one row of bars.

    Attributes
    ----------
    x : (points,) numbers or strings.
    y, low, high : (points,) values and their 95 % interval, which is NaN where nothing was sampled.
    x_name, y_name : the quantities, with their units.
    """

    x: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    x_name: str = ""
    y_name: str = ""

    @property
    def errors(self) -> np.ndarray:
        """The (2, points) lengths of the error bars, as Matplotlib takes them."""
        return np.abs([self.y - self.low, self.high - self.y])

    def get_interval(self, x: Any) -> np.ndarray:
        """Return (value, low, high) at the point `x`."""
        index = self.x.tolist().index(x)
        return np.array([self.y[index], self.low[index], self.high[index]])

    def draw_error_bars(self, ax: Axes, **style: Any) -> None:
        """Draw markers with error bars. `style` goes to `Axes.errorbar`."""
        default_style: dict[str, Any] = {"marker": "o", "ms": 5}
        ax.errorbar(self.x, self.y, self.errors, **(default_style | style))

    def draw_band(self, ax: Axes, color: str, **style: Any) -> None:
        """Draw a line with its interval as a band. `style` goes to `Axes.plot`."""
        ax.plot(self.x, self.y, color=color, **style)
        ax.fill_between(self.x, self.low, self.high, color=color, alpha=0.2, lw=0)


class Numbers(dict[str, Series]):
    """A figure's series by name.

    Attributes
    ----------
    details : whatever else the script's `draw` or `compare` needs, such as an example track. It is not saved.
    """

    details: Any = None

    def add_series(self, name: str, x_name: str, x: ArrayLike, y_name: str, y: ArrayLike) -> Series:
        """Store and return a series. `y` holds (points,) values, or (points, 3) intervals."""
        intervals = np.asarray(y, dtype=float)
        if intervals.ndim == 1:
            intervals = np.column_stack([intervals, np.full((len(intervals), 2), np.nan)])
        values, low, high = intervals.T
        self[name] = Series(np.asarray(x), values, low, high, x_name, y_name)
        return self[name]

    def build_table(self) -> dict[str, np.ndarray]:
        """Return one row per point, with the columns series, x_name, x, y_name, value, low and high."""
        rows = []
        for name, series in self.items():
            for x, value, low, high in zip(series.x, series.y, series.low, series.high):
                x_text = x if isinstance(x, str) else f"{x:.7g}"
                rows.append((name, series.x_name, x_text, series.y_name, value, low, high))
        column_names = ("series", "x_name", "x", "y_name", "value", "low", "high")
        return {name: np.array([row[index] for row in rows]) for index, name in enumerate(column_names)}


def compute_normal_interval(value: ArrayLike, standard_error: ArrayLike) -> np.ndarray:
    """Return value ± 1.96 standard errors: (...) -> (..., 3)."""
    value = np.asarray(value, dtype=float)
    margin = Z_95 * np.asarray(standard_error)
    return np.stack([value, value - margin, value + margin], axis=-1)


def compute_mean_interval(samples: ArrayLike) -> np.ndarray:
    """Return the mean of independent samples and its 95 % interval: (samples, ...) -> (..., 3).

    The interval is NaN with fewer than two samples, and so is the mean with none.
    """
    samples = np.asarray(samples, dtype=float)
    undefined = np.full(samples.shape[1:], np.nan)
    mean = samples.mean(axis=0) if len(samples) > 0 else undefined
    standard_error = samples.std(axis=0, ddof=1) / np.sqrt(len(samples)) if len(samples) > 1 else undefined
    return compute_normal_interval(mean, standard_error)


def compute_percent_interval(fractions: ArrayLike) -> np.ndarray:
    """Return the mean of one fraction per track and its interval, in per cent: (tracks, ...) -> (..., 3)."""
    return 100 * np.clip(compute_mean_interval(fractions), 0, 1)


def compute_wilson_interval(success_count: ArrayLike, trial_count: ArrayLike) -> np.ndarray:
    """Return a proportion of independent trials and Wilson's 95 % interval, in per cent: (...) -> (..., 3)."""
    successes = np.asarray(success_count)
    trials = np.maximum(trial_count, 1)
    proportion = successes / trials
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    margin = Z_95 * np.sqrt(successes * (1 - proportion) + Z_95**2 / 4) / (trials + Z_95**2)
    return 100 * np.stack([proportion, centre - margin, centre + margin], axis=-1)
