"""Format whole columns of numbers at once, with the same characters as "%d" and "%.7g".

A formatted column is a list of words. A word is an array with four bytes of text per row, looked up
in a table of the 10,000 groups of four digits. Unused bytes hold PADDING, which the caller deletes:

    value      sign    integer part    point    fraction         exponent
    -12.5      -___    __12            .___     5___ ____        ____
    3.25e-07   ____    ___3            .___     25__ ____        e-07
"""

from collections.abc import Sequence

import numpy as np

type Words = list[np.ndarray]

WORD_SIZE = 4
PADDING = b"\xff"  # never occurs in UTF-8
GROUP_BASE = 10**WORD_SIZE
MIN_VECTORISED_COUNT = 100  # fewer floats are faster to format one by one
MIN_FIXED_EXPONENT = -4  # "%g" switches to an exponent below 1e-4
MAX_EXPONENT = 99  # numbers with a longer exponent are formatted one by one
MAX_EXACT_POWER = 22  # 10**22 is the largest power of ten that a float holds exactly
INTEGER_POWERS = 10 ** np.arange(19, dtype=np.int64)
FLOAT_POWERS = np.array([float(10**power) for power in range(2 * MAX_EXPONENT)])


def encode_texts(texts: Sequence[bytes]) -> Words:
    """Return N texts as (N,) words, enough for the longest."""
    word_count = -(-max(map(len, texts)) // WORD_SIZE)
    padded = b"".join(text.ljust(word_count * WORD_SIZE, PADDING) for text in texts)
    return list(np.frombuffer(padded, dtype=np.uint32).reshape(len(texts), word_count).T)


def _build_group_table(is_kept: np.ndarray) -> np.ndarray:
    """Return the words 0000 to 9999 with only the kept digits, followed by the same words in full."""
    characters = (_DIGITS + ord("0")).astype(np.uint8)
    stripped = np.where(is_kept, characters, np.uint8(PADDING[0]))
    return np.concatenate([stripped, characters]).view(np.uint32).ravel()


_DIGITS = np.arange(GROUP_BASE)[:, None] // INTEGER_POWERS[WORD_SIZE - 1 :: -1] % 10
WITHOUT_LEADING_ZEROS = _build_group_table(np.cumsum(_DIGITS, axis=1) > 0)
WITHOUT_TRAILING_ZEROS = _build_group_table(np.cumsum(_DIGITS[:, ::-1], axis=1)[:, ::-1] > 0)
EXPONENTS = encode_texts([b"e%+03d" % exponent for exponent in range(-MAX_EXPONENT, MAX_EXPONENT + 1)])[0]
EMPTY, MINUS, POINT, ZERO = encode_texts([b"", b"-", b".", b"0"])[0]


def format_integers(values: np.ndarray, is_negative_empty: bool = False) -> Words:
    """Format integers as "%d" does. With `is_negative_empty`, a negative value is an empty cell."""
    is_negative = values < 0
    if values.dtype != np.uint64:
        values = np.abs(values.astype(np.int64)).view(np.uint64)
    words = _format_integer_part(values)
    if is_negative_empty:
        return [np.where(is_negative, EMPTY, word) for word in words]
    return _format_sign(is_negative) + words


def format_floats(values: np.ndarray, digit_count: int) -> Words:
    """Format floats as "%.{digit_count}g" does, but NaN as an empty cell. `digit_count` is at most 15."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) == 0:
        return []
    if len(rows) < len(values):
        words = np.array(format_floats(values[rows], digit_count))
        expanded = np.full((len(words), len(values)), EMPTY)
        expanded[:, rows] = words
        return list(expanded)

    if len(values) < MIN_VECTORISED_COUNT:
        return encode_texts(_format_each(values, digit_count))
    values = values.astype(np.float64)
    significand, exponent, is_uncertain = _round_to_digits(np.abs(values), digit_count)
    words = _format_sign(np.signbit(values)) + _format_decimal(significand, exponent, digit_count)
    if is_uncertain.any():
        texts = _format_each(values[is_uncertain], digit_count)
        texts = [text.ljust(len(words) * WORD_SIZE, PADDING) for text in texts]
        replacements = encode_texts(texts)
        words += [np.full(len(values), EMPTY) for _ in replacements[len(words) :]]
        for word, replacement in zip(words, replacements):
            word[is_uncertain] = replacement
    return words


def _format_each(values: np.ndarray, digit_count: int) -> list[bytes]:
    """Format floats one by one, with Python's own formatting."""
    return [b"%.*g" % (digit_count, value) for value in values.tolist()]


def _round_to_digits(magnitude: np.ndarray, digit_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the significant digits as an integer, the decimal exponent, and where float arithmetic cannot decide."""
    is_zero = magnitude == 0
    is_in_range = (magnitude > 10.0 ** (1 - MAX_EXPONENT)) & (magnitude < FLOAT_POWERS[digit_count] - 1)
    magnitude = np.where(is_in_range, magnitude, 1.0)
    exponent = np.minimum(np.floor(np.log10(magnitude)).astype(np.int64), digit_count - 1)
    shift = digit_count - 1 - exponent
    scaled = magnitude * FLOAT_POWERS[shift]
    rounded = np.rint(scaled)

    # With an exact power of ten the product is rounded once, so only an apparent tie can be wrong.
    tolerance = (shift > MAX_EXACT_POWER) * (4 * np.finfo(float).eps * FLOAT_POWERS[digit_count])
    is_near_tie = np.abs(scaled - rounded) >= 0.5 - tolerance
    is_exponent_wrong = (scaled < FLOAT_POWERS[digit_count - 1]) | (rounded > FLOAT_POWERS[digit_count])
    is_uncertain = (is_near_tie | is_exponent_wrong | ~is_in_range) & ~is_zero

    is_carried = rounded >= FLOAT_POWERS[digit_count]  # 9.9999999 becomes 10
    rounded[is_carried] = FLOAT_POWERS[digit_count - 1]
    rounded[is_zero] = 0
    return rounded.astype(np.int64), exponent + is_carried, is_uncertain


def _format_decimal(significand: np.ndarray, exponent: np.ndarray, digit_count: int) -> Words:
    """Return the integer part, the point, the fraction and the exponent."""
    is_scientific = exponent < MIN_FIXED_EXPONENT
    decimal_count = digit_count - 1 - np.where(is_scientific, 0, exponent)
    divisor = INTEGER_POWERS[decimal_count]
    integer_part = significand // divisor
    fraction = significand - integer_part * divisor
    words = _format_integer_part(integer_part)
    if fraction.any():
        words.append(np.where(fraction > 0, POINT, EMPTY))
        max_decimal_count = int(decimal_count.max())
        words += _format_fraction(fraction * INTEGER_POWERS[max_decimal_count - decimal_count], max_decimal_count)
    if is_scientific.any():
        words.append(np.where(is_scientific, EXPONENTS[exponent + MAX_EXPONENT], EMPTY))
    return words


def _format_sign(is_negative: np.ndarray) -> Words:
    """Return a word of minus signs, unless no row needs one."""
    return [np.where(is_negative, MINUS, EMPTY)] if is_negative.any() else []


def _format_integer_part(values: np.ndarray) -> Words:
    """Return groups of four digits, most significant first, without leading zeros."""
    words: Words = []
    remaining = values
    while not words or remaining.any():
        higher_digits = remaining // GROUP_BASE
        group = (remaining - higher_digits * GROUP_BASE).astype(np.intp)
        words.insert(0, WITHOUT_LEADING_ZEROS[group + GROUP_BASE * (higher_digits > 0)])
        remaining = higher_digits
    words[-1][values == 0] = ZERO
    return words


def _format_fraction(fraction: np.ndarray, decimal_count: int) -> Words:
    """Return the decimals of fraction / 10**decimal_count in groups of four, without trailing zeros."""
    words: Words = []
    while fraction.any():
        if decimal_count < WORD_SIZE:
            fraction = fraction * 10 ** (WORD_SIZE - decimal_count)
            decimal_count = WORD_SIZE
        decimal_count -= WORD_SIZE
        group = fraction // 10**decimal_count
        fraction = fraction - group * 10**decimal_count
        words.append(WITHOUT_TRAILING_ZEROS[group + GROUP_BASE * (fraction > 0)])
    return words
