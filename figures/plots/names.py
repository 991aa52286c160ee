"""Shorten users' names for labels, without making two of them equal."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from diffmodes.figures.plots.style import truncate_text

SEPARATORS = " _/,-"
MIN_ELIDED_LENGTH = 6  # characters; an ellipsis saves too little on a shorter part


def abbreviate_names(names: Sequence[str], max_length: int) -> list[str]:
    """Return distinct labels of at most about `max_length` characters.

    A long name loses the words that it shares with the most other names, since the rest identifies it.
    Labels that would still be equal get their number in `names` as a suffix.
    """
    name_counts = Counter(word for name in names for word in set(_split_words(name)))
    labels = [truncate_text(_elide_shared_words(name, name_counts, max_length), max_length) for name in names]
    label_counts = Counter(labels)
    return [f"{label} #{number}" if label_counts[label] > 1 else label for number, label in enumerate(labels, start=1)]


def wrap_name(name: str, line_length: int) -> str:
    """Return `name` in lines of at most `line_length` characters, broken after separators where possible."""
    lines = [""]
    for word in _split_words(name):
        for part in textwrap.wrap(word, line_length, drop_whitespace=False):
            if len(lines[-1] + part.rstrip()) > line_length:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.strip() for line in lines if line.strip())


def _split_words(name: str) -> list[str]:
    """Split `name` after each separator, so that the parts concatenate to it."""
    return re.split(f"(?<=[{SEPARATORS}])", name)


def _elide_shared_words(name: str, name_counts: Counter[str], max_length: int) -> str:
    """Replace ever rarer words with ellipses until `name` fits. `name_counts` counts the names that have each word."""
    words = _split_words(name)
    counts = [name_counts[word] for word in words]
    label = name
    for threshold in sorted(set(counts), reverse=True)[:-1]:  # the rarest words always remain
        if len(label) <= max_length:
            break
        parts = []
        is_shared_by_word = [count >= threshold for count in counts]
        for is_shared, group in groupby(zip(words, is_shared_by_word), key=itemgetter(1)):
            text = "".join(word for word, _ in group)
            parts.append("…" if is_shared and len(text) >= MIN_ELIDED_LENGTH else text)
        label = re.sub(f"[{SEPARATORS}]+…", "…", "".join(parts))
    return label
