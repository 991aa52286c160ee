"""Compact encodings of table columns for the report's page. scripts/decoding.js reverses them."""

import base64
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

type EncodedColumn = dict[str, Any]  # a JSON object

SIGNIFICANT_DIGITS = 3  # as in `format_number`
MISSING_EXPONENT = 1000  # marks NaN
INFINITE_EXPONENT = 999  # 10^999 overflows to infinity in JavaScript
MIN_MAGNITUDE = 1e-290  # smaller values are stored as 0


def encode_integers(values: np.ndarray, is_delta: bool = False) -> EncodedColumn:
    """Encode integers below 2^51 exactly, or with `is_delta` their differences, in as few bytes as they need.

    Zigzag coding (0, -1, 1, -2, ... become 0, 1, 2, 3, ...) makes the high bytes of small values zero. The lowest
    bytes of all values come first, then their second bytes, and so on, so that those zeros compress well.
    """
    values = np.asarray(values, dtype=np.int64)
    if is_delta:
        values = np.diff(values, prepend=0)
    # The narrowest type that holds twice the magnitude makes the passes below several times faster.
    magnitude = max(-int(values.min(initial=0)), int(values.max(initial=0)))
    values = values.astype(np.min_scalar_type(-2 * magnitude - 1))
    zigzag = (values << 1) ^ (values >> (8 * values.itemsize - 1))
    byte_count = (int(zigzag.max(initial=0)).bit_length() + 7) // 8
    planes = b"".join((zigzag >> (8 * index)).astype(np.uint8).tobytes() for index in range(byte_count))
    # These bytes repeat only in runs, for which Z_RLE is both faster and smaller than a search for matches.
    data = _compress(planes, zlib.Z_RLE)
    return {"encoding": "integers", "length": len(values), "is_delta": is_delta, "data": data}


def encode_decimals(values: np.ndarray) -> EncodedColumn:
    """Encode floats, including NaN and infinities, to SIGNIFICANT_DIGITS digits, as mantissa · 10^exponent."""
    mantissas = np.zeros(len(values), dtype=np.int64)
    exponents = np.zeros(len(values), dtype=np.int64)
    is_regular = np.isfinite(values) & (np.abs(values) > MIN_MAGNITUDE)
    regular_values = values[is_regular].astype(float)
    regular_exponents = np.floor(np.log10(np.abs(regular_values))) - (SIGNIFICANT_DIGITS - 1)
    mantissas[is_regular] = np.rint(regular_values / 10.0**regular_exponents)
    exponents[is_regular] = regular_exponents

    is_infinite = np.isinf(values)
    mantissas[is_infinite] = np.sign(values[is_infinite])
    exponents[is_infinite] = INFINITE_EXPONENT
    exponents[np.isnan(values)] = MISSING_EXPONENT
    return {"encoding": "decimals", "mantissas": encode_integers(mantissas), "exponents": encode_integers(exponents)}


def encode_strings(values: Sequence[str]) -> EncodedColumn:
    """Encode a list of strings exactly."""
    return {"encoding": "strings", "data": _compress(json.dumps(values, separators=(",", ":")).encode())}


def _compress(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """Return the zlib stream of `data` in base64. Level 1 is several times faster than the default."""
    compressor = zlib.compressobj(level=1, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()
