"""Numbers as text. The terminal, the page and the plots all round with these functions."""

import math
from collections.abc import Sequence

MIN_P_VALUE = 0.001  # smaller p-values are given as a bound
MAX_INTERVAL_RATIO = 1e6  # of the limits; the digits of a wider interval mean nothing
PLAIN_RANGE = (1e-4, 1e7)  # magnitudes outside it are written with an exponent


def format_number(value: float) -> str:
    """Return `value` to three significant digits, such as "0.0123" or "12,300"; "" for NaN."""
    if math.isnan(value):
        return ""
    rounded = float(f"{value:.3g}")
    if PLAIN_RANGE[0] <= abs(rounded) < PLAIN_RANGE[1]:
        return f"{rounded:,.7g}"
    return f"{rounded:.3g}"


def format_percent(share: float) -> str:
    """Return a share between 0 and 1 as a percentage with one decimal, such as "41.7 %"; "" for NaN."""
    return "" if math.isnan(share) else f"{100 * share:.1f} %"


def format_share(value: float, low: float, high: float) -> str:
    """Return a share and its interval, all between 0 and 1, as in "41.7 % (33.6–49.9)"."""
    if math.isnan(low) or math.isnan(high) or format_percent(low) == format_percent(high):
        return format_percent(value)
    return f"{format_percent(value)} ({100 * low:.1f}–{100 * high:.1f})"


def format_interval(value: float, low: float, high: float, unit: str = "") -> str:
    """Return "1.08 (0.98–1.19) µm²/s"; "> 0.24 s" if only `low` is not NaN; "" if that is NaN too."""
    if unit == "frame":
        unit = "frames"
    if math.isnan(value):
        return "" if math.isnan(low) else f"> {format_number(low)} {unit}".rstrip()
    if math.isnan(low) or math.isnan(high) or low == high:
        return f"{format_number(value)} {unit}".rstrip()
    if low > 0 and high > MAX_INTERVAL_RATIO * low:
        return f"{format_number(value)} {unit}".rstrip() + " (interval unbounded)"
    separator = " to " if low < 0 else "–"
    return f"{format_number(value)} ({format_number(low)}{separator}{format_number(high)}) {unit}".rstrip()


def format_range(quantities: Sequence[tuple[float, str]]) -> str:
    """Return the range of (value, unit) pairs in each unit, as in "0.5 to 0.8 µm or 4 pixel"."""
    ranges = []
    for unit in dict.fromkeys(unit for _, unit in quantities):
        values = [value for value, each_unit in quantities if each_unit == unit]
        limits = dict.fromkeys([format_number(min(values)), format_number(max(values))])
        ranges.append(f"{' to '.join(limits)} {unit}")
    return join_words(ranges, "or")


def format_p_value(p_value: float) -> str:
    """Return "p = 0.012" or "p < 0.001"; "" for NaN."""
    if math.isnan(p_value):
        return ""
    return f"p < {MIN_P_VALUE}" if p_value < MIN_P_VALUE else f"p = {p_value:.2g}"


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 file" or "1,200 tracks"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_scope(count: int, file_count: int) -> str:
    """Return " in 2 of the 6 files", or "" if `count` is all files."""
    return "" if count == file_count else f" in {count:,} of the {file_count:,} files"


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    """Return "a", "a and b" or "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"
