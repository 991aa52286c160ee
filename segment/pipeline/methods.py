"""The registry of methods. To add one, write its functions and add an entry to METHODS.

The imports are lazy, so that the command loads only the method that it runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from diffmodes.features.runs import Runs
from diffmodes.segment.errors import InputError
from diffmodes.segment.labels import Labels
from diffmodes.segment.models.model_file import Model, load_model, load_shipped_model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.sim.modes import Mode
lazy from diffmodes.segment import dosset, wagner
lazy from diffmodes.segment.deep import classification as deep
lazy from diffmodes.segment.deep.training import train_deep
lazy from diffmodes.segment.dosset_training import train_dosset
lazy from diffmodes.segment.models.validation import is_valid_deep_model, is_valid_dosset_model, is_valid_forest_model
lazy from diffmodes.segment.wagner_training import train_wagner
lazy from diffmodes.sim.dosset import DossetRanges
lazy from diffmodes.sim.experiments.simulation import ExperimentRanges
lazy from diffmodes.sim.wagner import WAGNER_RELEASED, WagnerRanges

MIN_WINDOW = 6  # frames
MAX_WINDOW = 500

type RangeOverrides = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class ClassificationTask:
    """What every method is given.

    Attributes
    ----------
    frame : (N,) frame numbers.
    xyz : (N, dims) coordinates, in any length unit.
    tracks : the rows of each track.
    model : the trained model.
    allowed : the modes to choose from.
    progress : called as the work advances.
    worker_count : the number of threads that the method may use.
    """

    frame: np.ndarray
    xyz: np.ndarray
    tracks: Runs
    model: Model
    allowed: Sequence[Mode]
    progress: Progress = ignore_progress
    worker_count: int = 1


@dataclass(frozen=True)
class MethodSettings:
    """The settings that a method used on one file; None where it has no such setting."""

    window: int | None = None
    resample: int | None = None
    delta_h: list[float] | None = None


@dataclass(frozen=True)
class Method:
    """One way to give positions their modes.

    Attributes
    ----------
    name : as in `method=`, and the name of the shipped model file.
    modes : the modes that it can give.
    classify : (task, **options) -> labels, and the settings that it used.
    is_valid_model : whether a user's model file holds usable arrays.
    train : (seed, ranges, progress, **training options) -> a new model.
    get_training_ranges : returns the dataclass of its default training ranges.
    options : the fields of `Options` that `classify` takes, and that other methods refuse.
    training_options : the keywords that `train` takes.
    follows_paper : keep exactly a paper's labels and segments, and fit no diffusive states by default.
    adapt_model : (model, is_shipped, progress, **options) -> the model to use with these options.
    """

    name: str
    modes: tuple[Mode, ...]
    classify: Callable[..., tuple[Labels, MethodSettings]]
    is_valid_model: Callable[[Model], bool]
    train: Callable[..., Model]
    get_training_ranges: Callable[[], Any]
    options: tuple[str, ...] = ()
    training_options: tuple[str, ...] = ()
    follows_paper: bool = False
    adapt_model: Callable[..., Model] = lambda model, *arguments, **options: model

    def load_model(self, path: str | Path | None = None) -> Model:
        """Return the validated model at `path`, or the shipped one."""
        if path is None:
            return load_shipped_model(self.name)
        model = load_model(path, self.name)
        if not self.is_valid_model(model):
            raise InputError(f"{path} is damaged: its arrays do not form a {self.name} model")
        return model


def _classify_deep(task: ClassificationTask, independent: bool) -> tuple[Labels, MethodSettings]:
    """Run the U-Net."""
    labels = deep.classify_positions(
        task.frame, task.xyz, task.tracks, task.model, task.allowed, independent, task.progress, task.worker_count
    )
    return labels, MethodSettings()


def _train_deep(seed: int, ranges: RangeOverrides, progress: Progress, **options: Any) -> Model:
    """Train the U-Net on the default ranges with these overrides."""
    return train_deep(seed, replace(ExperimentRanges(), **ranges), progress=progress, **options)


def _adapt_dosset_model(model: Model, is_shipped: bool, progress: Progress, window: int | None) -> Model:
    """Train Dosset's network anew if another window is requested, since its inputs depend on the window."""
    if window in (None, dosset.get_window(model)):
        return model
    if not is_shipped:
        raise InputError(f"`model` was trained for a window of {dosset.get_window(model)}, not {window}; omit `window`")
    return train_dosset(window=int(window), progress=progress)


def _classify_dosset(task: ClassificationTask, window: int | None) -> tuple[Labels, MethodSettings]:
    """Run Dosset's network. Its model already has the requested `window`."""
    labels = dosset.classify_positions(task.frame, task.xyz, task.tracks, task.model, task.allowed, task.progress)
    return labels, MethodSettings(window=dosset.get_window(task.model))


def _train_dosset(seed: int, ranges: RangeOverrides, progress: Progress, **options: Any) -> Model:
    """Train Dosset's network on the paper's ranges with these overrides."""
    return train_dosset(seed, replace(DossetRanges(), **ranges), progress=progress, **options)


def _classify_wagner(
    task: ClassificationTask, window: int | None, resample: int | str | None
) -> tuple[Labels, MethodSettings]:
    """Run Wagner's forest, at the given resampling rate or at the one with the smallest ΔH (Wagner Eq 24)."""
    forest = wagner.load_forest(task.model)
    window = int(window or wagner.WINDOW)
    max_rate = wagner.get_max_rate(window)
    distances = None
    if resample == "auto":
        distances = wagner.compute_rate_distances(
            task.frame, task.xyz, task.tracks, forest, max_rate, task.progress, task.worker_count
        )
        rate = int(np.argmin(distances or [0])) + 1
    else:
        rate = int(resample or 1)
    if rate > max_rate:
        raise InputError(_describe_excessive_rate(rate, window))
    labels = wagner.classify_positions(
        task.frame, task.xyz, task.tracks, forest, window, rate, task.allowed, task.progress, task.worker_count
    )
    return labels, MethodSettings(window, rate, distances)


def _describe_excessive_rate(rate: int, window: int) -> str:
    """Return the error message for a rate that leaves too few positions, with a remedy within the limits."""
    cause = f"`resample={rate}` leaves under {wagner.MIN_POSITIONS} positions in a window of {window}"
    required_window = rate * wagner.MIN_POSITIONS
    if required_window <= MAX_WINDOW:
        return f"{cause}; use `window={required_window}` or more"
    return f"{cause}; the highest rate is {wagner.get_max_rate(MAX_WINDOW)}, with `window={MAX_WINDOW}`"


def _train_wagner(
    seed: int, ranges: RangeOverrides, progress: Progress, released: bool = False, **options: Any
) -> Model:
    """Train the forest on the paper's ranges, or on the `released` program's, with these overrides."""
    defaults = WAGNER_RELEASED if released else WagnerRanges()
    return train_wagner(seed, replace(defaults, **ranges), progress=progress, **options)


METHODS = {
    method.name: method
    for method in (
        Method(
            name="deep",
            modes=(Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED, Mode.ANOMALOUS, Mode.IMMOBILE),
            classify=_classify_deep,
            is_valid_model=lambda model: is_valid_deep_model(model),
            train=_train_deep,
            get_training_ranges=lambda: ExperimentRanges(),
            options=("independent",),
            training_options=("rounds", "checkpoint"),
        ),
        Method(
            name="dosset",
            follows_paper=True,
            modes=(Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED),
            classify=_classify_dosset,
            is_valid_model=lambda model: is_valid_dosset_model(model),
            train=_train_dosset,
            get_training_ranges=lambda: DossetRanges(),
            options=("window",),
            training_options=("window", "per_mode", "lag_count"),
            adapt_model=_adapt_dosset_model,
        ),
        Method(
            name="wagner",
            follows_paper=True,
            modes=(Mode.NORMAL, Mode.DIRECTED, Mode.CONFINED, Mode.ANOMALOUS),
            classify=_classify_wagner,
            is_valid_model=lambda model: is_valid_forest_model(model),
            train=_train_wagner,
            get_training_ranges=lambda: WagnerRanges(),
            options=("window", "resample"),
            training_options=("released", "per_mode"),
        ),
    )
}
DEFAULT_METHOD = "deep"
