"""Analyse tracks: each file by itself, then all files side by side."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from diffmodes.features.parallel import get_default_worker_count
from diffmodes.readers.tracks import Tracks
from diffmodes.result import Result, build_result
from diffmodes.segment.errors import FileError, InputError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.measurements import measure_segments
from diffmodes.segment.pipeline.methods import DEFAULT_METHOD
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import segment_tracks
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.tables.contrasts import check_reference
from diffmodes.tables.file_result import FileResult, build_file_result

MIN_PARALLEL_POSITIONS = 5000  # the arrays of a smaller file are so short that threads only compete for the interpreter


def analyze(
    tracks: Tracks | Iterable[Tracks | list[Tracks]],
    method: str = DEFAULT_METHOD,
    *,
    jobs: int | None = None,
    progress: Progress = ignore_progress,
    **options: Any,
) -> Result:
    """Give every position a mode, and every segment its parameters.

    Parameters
    ----------
    tracks : from `read_tracks` or `Tracks.from_table`, or a list of them. Files never affect each other's labels.
    method : "deep", "dosset" or "wagner".
    jobs : the number of threads; by default one per core, up to 4. The result does not depend on it.
    progress : called with a task's name, its completed count and its total count.
    modes : the modes to choose from, as a list or as "normal,confined"; by default, all that the method knows.
    window : frames per window, for "dosset" (31) and "wagner" (60).
    resample : for "wagner", use every n-th position of a window, or "auto".
    model : path of a model from `diffmodes train`.
    independent : classify each track without the context of its file, as the papers' methods always do.
    exposure : exposure time in s; by default it is estimated.
    noise : localisation error per axis, in the results' length unit; by default it is estimated.
    keep_drift : do not subtract drift. By default it is subtracted if it is clear and moves all tracks rigidly.
    remove_drift : always subtract the mean step of all tracks.
    states : "auto", "off" or the number of diffusive states; by default "auto" for "deep", and "off" otherwise.
    focal_depth : thickness in µm of the slab in which molecules are detected; corrects the shares of the states.
    reference : the condition that the others are compared with; by default the first.

    Returns
    -------
    Result

    Raises
    ------
    InputError : if an option is refused.
    """
    files = _flatten_inputs(tracks)
    validated_options = Options(method, **options)
    check_reference(validated_options.reference, [file.source.condition for file in files])
    model = validated_options.select_model(progress)
    worker_count = get_worker_count(jobs)
    file_results = [analyze_file(file, validated_options, model, progress, worker_count) for file in files]
    return build_result(file_results, validated_options, model)


def analyze_file(
    tracks: Tracks, options: Options, model: Model, progress: Progress = ignore_progress, worker_count: int = 1
) -> FileResult:
    """Segment one file, fit its segments and build its tables.

    Parameters
    ----------
    tracks : the positions of one file.
    options : the method and its settings.
    model : the method's trained model.
    progress : called as the work advances.
    worker_count : the number of threads; the result does not depend on it.

    Returns
    -------
    FileResult
    """
    if len(tracks.frame) < MIN_PARALLEL_POSITIONS:
        worker_count = 1
    try:
        segmentation = segment_tracks(tracks, options, model, progress, worker_count)
        progress("fitting", 0, 1)
        measurements = measure_segments(segmentation, options, worker_count)
        progress("fitting", 1, 1)
    except InputError as error:
        raise FileError(tracks.source.path or tracks.source.file, error) from None
    return build_file_result(segmentation, measurements, options, worker_count)


def get_worker_count(jobs: int | None) -> int:
    """Return the number of workers: `jobs`, validated, or else the default."""
    if jobs is None:
        return get_default_worker_count()
    if not isinstance(jobs, Integral) or jobs < 1:
        raise InputError(f"`jobs` must be an integer from 1, not {jobs!r}")
    return int(jobs)


def _flatten_inputs(tracks: Any) -> list[Tracks]:
    """Return a flat list of files. A table that pools movies is read as a list, so lists can be nested."""
    entries = [tracks] if isinstance(tracks, Tracks) else list(tracks)
    files = [file for entry in entries for file in (entry if isinstance(entry, list) else [entry])]
    if not files or not all(isinstance(file, Tracks) for file in files):
        raise InputError("analyze takes Tracks, from diffmodes.read_tracks(path) or diffmodes.Tracks.from_table(table)")
    return files
