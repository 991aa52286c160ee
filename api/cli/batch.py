"""Many files in one run, in which refused and duplicate files are skipped."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from diffmodes.analysis import analyze_classified, classify_file, map_files
from diffmodes.readers.directories import InputFile
from diffmodes.readers.duplicates import find_duplicates
from diffmodes.readers.errors import UnrecognizedFileError
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.ordering import LINKING_ADVICE
from diffmodes.readers.track_file import read_movies
from diffmodes.readers.tracks import Tracks
from diffmodes.segment.errors import FileError
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.pipeline.classification import ClassifiedTracks
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION, MovieTracks
from diffmodes.segment.progress import Progress
from diffmodes.tables.contrasts import check_reference
from diffmodes.tables.file_result import FileResult, SkippedInput

BYTES_PER_POSITION = 30  # of a typical track file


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
    worker_count : the number of threads or processes.
    progress : called as the work advances.

    Returns
    -------
    results : one for each movie, so a pooled table has several.
    skipped : files that were refused, and movies that repeat another.
    """
    validated_reading_options = ReadingOptions(**reading_options)

    def classify_input(path: Path, thread_count: int, report: Progress) -> list[ClassifiedTracks] | SkippedInput:
        try:
            movies = read_movies(path, validated_reading_options)
            if not any(map(_has_usable_step, movies)):
                return SkippedInput(path, _describe_unusable(movies))
            for movie in movies:
                if movie.source.condition == DEFAULT_CONDITION:
                    movie.source.condition = inputs[path].condition
            return map_files(
                lambda movie, count, report: classify_file(movie, options, model, report, count),
                movies,
                [len(movie.frame) for movie in movies],
                thread_count,
                report,
            )
        except UnrecognizedFileError as error:
            return SkippedInput(path, error.cause, is_failure=not inputs[path].is_optional)
        except FileError as error:
            return SkippedInput(path, error.cause)
        except MemoryError:
            return SkippedInput(path, "there is not enough memory for this file")

    sizes = [os.path.getsize(path) // BYTES_PER_POSITION if os.path.isfile(path) else 0 for path in inputs]
    outcomes = map_files(classify_input, list(inputs), sizes, worker_count, progress)
    skipped = [outcome for outcome in outcomes if isinstance(outcome, SkippedInput)]
    movies = [movie for outcome in outcomes if isinstance(outcome, list) for movie in outcome]
    if not movies:
        return [], [replace(entry, is_failure=True) for entry in skipped]
    originals = find_duplicates([movie.tracks for movie in movies]) if len(movies) > 1 else {}
    skipped += [_describe_duplicate(movies[index].tracks, original) for index, original in originals.items()]
    movies = [movie for index, movie in enumerate(movies) if index not in originals]
    # A table can name its own conditions, so they are known only now.
    check_reference(options.reference, [movie.tracks.source.condition for movie in movies])
    return analyze_classified(movies, options, worker_count, progress, can_start_processes=True), skipped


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


def _describe_duplicate(movie: MovieTracks, original: MovieTracks) -> SkippedInput:
    """Return the entry of a movie that repeats another of its condition."""
    source = movie.source
    cause = f"{source.file} has the same positions as {original.source.file}; one movie is counted once"
    return SkippedInput(Path(source.path or source.file), cause, is_failure=False)
