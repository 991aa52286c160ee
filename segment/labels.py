"""What every method returns, and the restriction of its (positions, modes) probabilities to the user's modes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from diffmodes.sim.modes import MOTION_MODES, Mode

PROBABILITY_FLOOR = np.float32(1e-20)  # keeps a row's sum positive when all of its probability was excluded


@dataclass
class Labels:
    """A method's result, with one row per position.

    Attributes
    ----------
    mode : (N,) int8 values of `Mode`.
    probabilities : (N, len(MOTION_MODES)); NaN where the method gives none.
    confidence : (N,) probability of the chosen mode; NaN where undetermined.
    """

    mode: np.ndarray
    probabilities: np.ndarray
    confidence: np.ndarray

    @classmethod
    def undetermined(cls, count: int) -> Self:
        """Return `count` rows without a mode."""
        return cls(
            mode=np.full(count, Mode.UNDETERMINED, dtype=np.int8),
            probabilities=np.full((count, len(MOTION_MODES)), np.nan, dtype=np.float32),
            confidence=np.full(count, np.nan, dtype=np.float32),
        )

    @classmethod
    def of(cls, mode: np.ndarray, probabilities: np.ndarray) -> Self:
        """Return labels whose confidence is the probability of the chosen `mode`."""
        confidence = probabilities[np.arange(len(mode)), mode]
        return cls(mode.astype(np.int8), probabilities, confidence)

    def select(self, rows: np.ndarray) -> Labels:
        """Return the labels of `rows`, given as indices or as a mask."""
        return Labels(self.mode[rows], self.probabilities[rows], self.confidence[rows])

    def fill(self, rows: np.ndarray, labels: Labels) -> None:
        """Overwrite `rows` with `labels`."""
        self.mode[rows] = labels.mode
        self.probabilities[rows] = labels.probabilities
        self.confidence[rows] = labels.confidence


def restrict_modes(probabilities: np.ndarray, allowed: Sequence[int]) -> np.ndarray:
    """Return probabilities over the allowed modes only.

    An excluded mode passes its probability to its first allowed fallback, so that a trapped particle stays trapped.
    """
    mode_count = len(MOTION_MODES)
    if len(allowed) == mode_count:
        return probabilities
    transfer = np.zeros((mode_count, mode_count), dtype=probabilities.dtype)
    for mode in MOTION_MODES:
        receivers = [candidate for candidate in (mode, *mode.fallbacks) if candidate in allowed]
        transfer[mode, receivers[:1]] = 1
    is_allowed = transfer.any(axis=0)
    restricted = probabilities @ transfer + PROBABILITY_FLOOR * is_allowed
    return restricted / restricted.sum(axis=1, keepdims=True)
