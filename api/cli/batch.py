"""Many files in one run: refused and duplicate files skipped, and several processes."""

import signal
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import numpy as np

from diffmodes.analysis import analyze_file
from diffmodes.readers.directories import InputFile
from diffmodes.readers.duplicates import MovieSignature, compute_signature
from diffmodes.readers.errors import UnrecognizedFileError
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.ordering import LINKING_ADVICE
from diffmodes.readers.track_file import read_movies
from diffmodes.readers.tracks import Tracks
from diffmodes.segment.errors import FileError, InputError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.tables.file_result import FileResult, SkippedInput


@dataclass(frozen=True)
class _MovieOutcome:
    """One analysed movie. It has a signature if the run has other movies."""

    path: Path
    result: FileResult
    signature: MovieSignature | None


type _FileOutcome = list[_MovieOutcome] | SkippedInput


def analyze_files(
    inputs: dict[Path, InputFile],
    reading_options: dict[str, Any],
    options: Options,
    model: Model,
    worker_count: int,
    progress: Progress,
) -> tuple[list[FileResult], list[SkippedInput]]:
    """Read and analyse each file. A refused file stops no other.

    Parameters
    ----------
    inputs : from `find_inputs`.
    reading_options : keyword arguments of `ReadingOptions`.
    options : the method and its settings.
    model : the method's trained model.
    worker_count : processes for several files, or threads for a single one.
    progress : called as the work advances.

    Returns
    -------
    results : one for each movie, so a pooled table has several.
    skipped : files that were refused, and movies that repeat another.
    """
    is_single = len(inputs) == 1
    analyze_input = partial(
        _analyze_input,
        reading_options=ReadingOptions(**reading_options),
        options=options,
        model=model,
        progress=progress if is_single else ignore_progress,
        thread_count=worker_count if is_single else 1,
        is_only_input=is_single,
    )
    movies: list[_MovieOutcome] = []
    skipped: list[SkippedInput] = []
    for count, outcome in enumerate(_map_inputs(analyze_input, inputs, worker_count), start=1):
        if isinstance(outcome, SkippedInput):
            skipped.append(outcome)
        else:
            movies += outcome
        if not is_single:
            progress("files", count, len(inputs))
    if not movies:
        return [], [replace(entry, is_failure=True) for entry in skipped]
    results, duplicates = _remove_duplicates(movies)
    return results, skipped + duplicates


def _map_inputs(
    analyze_input: partial[_FileOutcome], inputs: dict[Path, InputFile], worker_count: int
) -> Iterator[_FileOutcome]:
    """Yield the outcomes in the order of the inputs."""
    process_count = min(worker_count, len(inputs))
    if process_count <= 1:
        yield from map(analyze_input, inputs, inputs.values(), strict=True)
        return
    # On Ctrl-C the workers exit without a traceback, and this process reports it.
    executor = ProcessPoolExecutor(process_count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL))
    try:
        yield from executor.map(analyze_input, inputs, inputs.values())
    except BrokenExecutor:
        raise InputError("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        executor.shutdown(cancel_futures=True)


def _analyze_input(
    path: Path,
    input_file: InputFile,
    *,
    reading_options: ReadingOptions,
    options: Options,
    model: Model,
    progress: Progress,
    thread_count: int,
    is_only_input: bool,
) -> _FileOutcome:
    """Analyse each movie in one file."""
    try:
        movies = read_movies(path, reading_options)
        if not any(map(_has_usable_step, movies)):
            return SkippedInput(path, _describe_unusable(movies))
        outcomes = []
        for movie in movies:
            if movie.source.condition == DEFAULT_CONDITION:
                movie.source.condition = input_file.condition
            signature = None if is_only_input and len(movies) == 1 else compute_signature(movie)
            outcomes.append(_MovieOutcome(path, analyze_file(movie, options, model, progress, thread_count), signature))
        return outcomes
    except UnrecognizedFileError as error:
        return SkippedInput(path, error.cause, is_failure=not input_file.is_optional)
    except FileError as error:
        return SkippedInput(path, error.cause)
    except MemoryError:
        return SkippedInput(path, "there is not enough memory for this file")


def _has_usable_step(tracks: Tracks) -> bool:
    """Return whether any track has two complete positions, and never two in one frame."""
    is_complete = ~np.isnan(tracks.xyz @ np.ones(tracks.xyz.shape[1]))
    track_index = tracks.runs.run_index[is_complete]
    is_step = np.diff(track_index) == 0
    is_repeat = is_step & (np.diff(tracks.frame[is_complete]) == 0)
    return not np.isin(track_index[1:][is_step], track_index[1:][is_repeat]).all()


def _describe_unusable(movies: list[Tracks]) -> str:
    """Return the reason why no track of a file can be analysed."""
    if all(movie.runs.lengths.max() == 1 for movie in movies):
        return f"every track has only one position; {LINKING_ADVICE}"
    return (
        "every track has two positions in one frame, or fewer than two with coordinates; "
        'if the table pools movies, name that column as in `columns="movie=1"`'
    )


def _remove_duplicates(movies: list[_MovieOutcome]) -> tuple[list[FileResult], list[SkippedInput]]:
    """Keep one copy of each movie within a condition: the first of those with the most known units."""

    def count_unknown_units(index: int) -> int:
        record = movies[index].result.record
        return len({record.length_unit, record.time_unit} & {"pixel", "frame"})

    originals: dict[tuple[str, int], list[tuple[MovieSignature, str]]] = defaultdict(list)
    duplicates: dict[int, SkippedInput] = {}
    for index in sorted(range(len(movies)), key=count_unknown_units):
        movie = movies[index]
        if movie.signature is None:
            continue
        record = movie.result.record
        candidates = originals[record.condition, movie.signature.position_count]
        original = next((name for signature, name in candidates if signature.matches(movie.signature)), None)
        if original is None:
            candidates.append((movie.signature, record.file))
        else:
            cause = f"{record.file} has the same positions as {original}; one movie is counted once"
            duplicates[index] = SkippedInput(movie.path, cause, is_failure=False)
    results = [movie.result for index, movie in enumerate(movies) if index not in duplicates]
    return results, list(duplicates.values())
