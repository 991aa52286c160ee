"""Analyse tracks: classify each file, choose the states of all, and fit each file."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

from diffmodes.features.parallel import get_default_worker_count, map_in_processes, map_in_threads
from diffmodes.readers.tracks import Tracks
from diffmodes.result import Result, build_result
from diffmodes.segment.errors import FileError, InputError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.classification import ClassifiedTracks, classify_tracks
from diffmodes.segment.pipeline.measurements import measure_segments
from diffmodes.segment.pipeline.methods import DEFAULT_METHOD
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import Membership, segment_file, share_states
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.tables.contrasts import check_reference
from diffmodes.tables.file_result import FileResult, build_file_result

MIN_PARALLEL_POSITIONS = 5000  # the arrays of a smaller file are so short that threads only compete for the interpreter
MIN_PROCESS_FILE_COUNT = 6  # fewer files do not repay the start of worker processes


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
    tracks : from `read_tracks` or `Tracks.from_table`, or a list of them. Files in the same units share their states.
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
    keep_drift : do not subtract drift. By default "deep" subtracts it if it is clear and rigid.
    remove_drift : always subtract the mean step of all tracks.
    states : "auto", "off" or the number of diffusive states; by default "auto" for "deep", and "off" otherwise.
    focal_depth : thickness in µm of the slab in which molecules are detected; corrects the shares of the states.
    max_jump : the tracker's search radius, in the results' length unit; by default it is detected.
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
    classified = map_files(
        lambda file, thread_count, report: classify_file(file, validated_options, model, report, thread_count),
        files,
        [len(file.frame) for file in files],
        worker_count,
        progress,
    )
    return build_result(
        analyze_classified(classified, validated_options, worker_count, progress), validated_options, model
    )


def classify_file(
    tracks: Tracks, options: Options, model: Model, progress: Progress, worker_count: int
) -> ClassifiedTracks:
    """Run `classify_tracks`, and name the file if it is refused."""
    try:
        return classify_tracks(tracks, options, model, progress, worker_count)
    except InputError as error:
        raise FileError(tracks.source.path or tracks.source.file, error) from None


def analyze_classified(
    files: Sequence[ClassifiedTracks],
    options: Options,
    worker_count: int,
    progress: Progress,
    can_start_processes: bool = False,
) -> list[FileResult]:
    """Choose the states of all `files` together. Then fit each file and its segments, and build its tables.

    Only the command sets `can_start_processes`, because a worker process imports the user's script again.
    """
    progress("choosing states", 0, 1)
    tasks = list(zip(files, share_states(files, options)))
    progress("choosing states", 1, 1)
    function = partial(_analyze_file, options)
    if can_start_processes and worker_count > 1 and len(files) >= MIN_PROCESS_FILE_COUNT:
        return _collect_values(map_in_processes(function, tasks, worker_count), len(tasks), progress)
    return map_files(function, tasks, [len(file.rows) for file in files], worker_count, progress)


def _analyze_file(
    options: Options,
    task: tuple[ClassifiedTracks, Membership | None],
    thread_count: int = 1,
    progress: Progress = ignore_progress,
) -> FileResult:
    progress("fitting", 0, 1)
    segmentation = segment_file(*task, options, thread_count)
    measurements = measure_segments(segmentation, thread_count)
    progress("fitting", 1, 1)
    return build_file_result(segmentation, measurements, options)


def map_files[Item, Value](
    function: Callable[[Item, int, Progress], Value],
    items: Sequence[Item],
    sizes: Sequence[int],
    worker_count: int,
    progress: Progress,
) -> list[Value]:
    """Return `function(item, thread_count, progress)` for each file. Several files get one thread each.

    `sizes` are the files' numbers of positions.
    """
    if sum(sizes) < MIN_PARALLEL_POSITIONS * len(items):
        worker_count = 1
    if len(items) == 1:
        return [function(items[0], worker_count, progress)]
    values = map_in_threads(lambda item: function(item, 1, ignore_progress), items, worker_count)
    return _collect_values(values, len(items), progress)


def _collect_values[Value](values: Iterable[Value], file_count: int, progress: Progress) -> list[Value]:
    collected = []
    for value in values:
        collected.append(value)
        progress("files", len(collected), file_count)
    return collected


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
