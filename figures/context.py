"""What the figure scripts of one run share: its size, its seed, the user's recording and the trained models."""

import hashlib
import os
import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, Concatenate

import numpy as np
from numpy.random import Generator

from diffmodes.figures.parameters import SIZES, Size
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.tracks import MovieTracks
lazy from diffmodes.figures.plots.track_plots import BackgroundImage

TRAINING_COUNTS = {"full": 5, "quick": 2, "tiny": 2}


@dataclass(frozen=True)
class Context:
    """The settings of one run of figure scripts.

    Attributes
    ----------
    size : "full" for the papers' sample sizes, "quick" for smaller ones, "tiny" for a smoke test.
    seed : determines every random number of the run.
    tracks, image : the user's recording, which replaces the simulated stand-ins.
    cache_directory : a private directory through which worker processes share the results of `cache_per_run`.
    """

    size: Size = "quick"
    seed: int = 0
    tracks: MovieTracks | None = None
    image: BackgroundImage | None = None
    cache_directory: Path | None = None
    cache: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise InputError(f"`size` must be one of {', '.join(SIZES)}, but got '{self.size}'")
        if self.seed < 0:
            raise InputError(f"`seed` must not be negative, but got {self.seed}")
        if self.image is not None and self.tracks is None:
            raise InputError("`image` needs `tracks`: simulated tracks are not drawn on a recorded image")

    @property
    def training_seeds(self) -> range:
        """One seed per independent training. A figure draws the first, and its verdicts use all."""
        first_seed = self.seed * TRAINING_COUNTS["full"]
        return range(first_seed, first_seed + TRAINING_COUNTS[self.size])

    def select_by_size[T](self, full: T, quick: T, tiny: T) -> T:
        """Return the argument named like this run's size, for a count that is not a declared parameter."""
        return {"full": full, "quick": quick, "tiny": tiny}[self.size]

    def create_rng(self, stream_name: str) -> Generator:
        """Return a random stream that depends only on `seed` and `stream_name`, not on the other figures of the run."""
        return np.random.default_rng([self.seed, zlib.crc32(stream_name.encode())])


def cache_per_run[**P, T](function: Callable[Concatenate[Context, P], T]) -> Callable[Concatenate[Context, P], T]:
    """Decorate `function(context, ...)` so that the figures of a run share its result, such as a trained model.

    The function must be deterministic, and its result picklable and never modified. Its other arguments are
    identified by their `repr`, so they must be numbers, strings, tuples or dataclasses of these.
    """

    @wraps(function)
    def get_result(context: Context, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = signature(function).bind(None, *args, **kwargs)
        call.apply_defaults()
        key = f"{function.__module__}.{function.__qualname__}{call.arguments!r}"
        if key not in context.cache:
            context.cache[key] = _load_or_compute(context, key, lambda: function(context, *args, **kwargs))
        return context.cache[key]

    return get_result


def _load_or_compute[T](context: Context, key: str, compute: Callable[[], T]) -> T:
    """Read the result that another worker has stored under `key`, or else compute and store it."""
    if context.cache_directory is None:
        return compute()
    path = context.cache_directory / hashlib.sha256(key.encode()).hexdigest()
    if path.exists():
        return pickle.loads(path.read_bytes())
    result = compute()
    # The rename is atomic, so no worker reads a partial file. Two workers may compute the same result.
    temporary_path = path.with_suffix(f".{os.getpid()}")
    temporary_path.write_bytes(pickle.dumps(result))
    temporary_path.replace(path)
    return result
