"""Read a track file, or a directory of them."""

import gzip
import zlib
from pathlib import Path
from typing import IO, cast

from diffmodes.output.checksum import compute_checksum
from diffmodes.readers.errors import RowError, UnrecognizedContentError, UnrecognizedFileError
from diffmodes.readers.formats.detection import select_reader
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.tracks import Tracks, build_movies
from diffmodes.segment.errors import FileError, InputError
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION, Provenance
lazy from diffmodes.readers.directories import find_inputs
lazy from diffmodes.readers.duplicates import find_duplicates


def read_tracks(
    path: str | Path,
    dt: float | None = None,
    pixel_size: float | None = None,
    *,
    z_size: float | None = None,
    columns: str | None = None,
    decimal_mark: str | None = None,
    recalibrate: bool = False,
    condition: str = DEFAULT_CONDITION,
) -> Tracks | list[Tracks]:
    """Read a tracker's file, a plain table, or a directory of them. docs/files.md lists the formats.

    Parameters
    ----------
    path : the file, which may be gzipped. A directory is read as the command reads it: its name is the condition, or
        those of its subdirectories if it has no track files, and a movie that two files hold counts once.
    dt : seconds per frame, in place of the file's.
    pixel_size : µm per unit of x and y.
    z_size : µm per unit of z, if that is not the unit of x and y.
    columns : the roles of a table's columns, as in "track,frame,_,x,y" or "x=PosX,y=4,movie=dish".
    decimal_mark : "." or ",", for a table in which a number such as "20,013" is ambiguous.
    recalibrate : whether `pixel_size` and `z_size` may override a physical unit that the file names.
    condition : the experimental condition, in place of a table's `condition` column and the directory's name.

    Returns
    -------
    The tracks, or a list with one entry per movie for a directory, and for a file that pools movies, conditions or
    frame rates. `analyze` accepts either.

    Raises
    ------
    InputError : names the file, the line and the cause.
    """
    options = ReadingOptions(dt, pixel_size, z_size, columns, decimal_mark, recalibrate)
    if Path(path).is_dir():
        return _read_directory(Path(path), options, str(condition))
    movies = read_movies(Path(path), options, str(condition))
    return movies[0] if len(movies) == 1 else movies


def _read_directory(directory: Path, options: ReadingOptions, condition: str) -> list[Tracks]:
    """Read the track files of a directory. The first movie's notes name the entries that were not read."""
    inputs, skipped = find_inputs([directory])
    if not inputs:
        raise FileError(directory, skipped[-1].cause)
    notes = [f"{entry.path.name} was not read: {entry.cause}" for entry in skipped]
    movies = []
    for path, input_file in inputs.items():
        try:
            file_movies = read_movies(path, options, condition)
        except UnrecognizedFileError as error:
            if not input_file.is_optional:
                raise
            notes.append(f"{path.name} was not read: {error.cause}")
            continue
        for movie in file_movies:
            if movie.source.condition == DEFAULT_CONDITION:
                movie.source.condition = input_file.condition
        movies += file_movies
    if not movies:
        raise FileError(directory, f"it holds no tracks; {notes[-1]}")

    duplicates = find_duplicates(movies)
    for index, original in duplicates.items():
        notes.append(f"{movies[index].source.file} was not read: it has the same positions as {original.source.file}")
    movies = [movie for index, movie in enumerate(movies) if index not in duplicates]
    movies[0].source.notes += notes
    return movies


def read_movies(path: Path, options: ReadingOptions, condition: str = DEFAULT_CONDITION) -> list[Tracks]:
    """Return the tracks of each movie and frame rate in a file. Raise FileError if it is refused."""
    source = Provenance(file=path.name, condition=condition, path=str(path))
    try:
        tables = _parse_file(path, options, source)
        source.sha256 = compute_checksum(path)
        if isinstance(tables, PositionTable):
            return build_movies(tables, options, source)
        return _build_named_tables(tables, options, source)
    except RowError as error:
        raise FileError(path, f"line {error.row + 1}: {error.cause}") from None
    except UnrecognizedContentError as error:
        raise UnrecognizedFileError(path, error) from None
    except InputError as error:
        raise FileError(path, error) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, f"the compressed file is damaged ({error})") from None
    except OSError as error:
        raise FileError(path, error.strerror or type(error).__name__) from None


def _parse_file(path: Path, options: ReadingOptions, source: Provenance) -> PositionTable | dict[str, PositionTable]:
    if path.exists() and not path.is_file():
        raise InputError("it is not a regular file")
    with cast(IO[bytes], gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")) as file:
        return select_reader(file)(file, options, source)


def _build_named_tables(tables: dict[str, PositionTable], options: ReadingOptions, source: Provenance) -> list[Tracks]:
    """Treat each sheet or variable of a container as a file of its own."""
    movies = []
    for name, table in tables.items():
        try:
            movies += build_movies(table, options, source.copy_for_part(name if len(tables) > 1 else ""))
        except InputError as error:
            raise InputError(f"{name!r}: {error}") from None
    return movies
