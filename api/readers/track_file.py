"""Open a track file, and choose its reader by its content."""

import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, cast

from diffmodes.output.checksum import compute_checksum
from diffmodes.readers.errors import RowError, UnrecognizedContentError, UnrecognizedFileError
from diffmodes.readers.formats import matlab_file, mosaic_report, mtrack2, mtrackj, workbook, xml_file
from diffmodes.readers.formats.delimited_table import read_delimited_table
from diffmodes.readers.options import ReadingOptions
from diffmodes.readers.position_table import PositionTable
from diffmodes.readers.tracks import Tracks, build_movies
from diffmodes.segment.errors import FileError, InputError
from diffmodes.segment.pipeline.tracks import DEFAULT_CONDITION, Provenance

# A reader returns one table or, for a container such as a workbook, several by name.
type Reader = Callable[[IO[bytes], ReadingOptions, Provenance], PositionTable | dict[str, PositionTable]]

SIGNATURE_BYTES = 4096
# Each signature is a regular expression for the start of the file. Any other file is a delimited table.
READERS: dict[bytes, Reader] = {
    xml_file.SIGNATURE: xml_file.read_xml,
    workbook.SIGNATURE: workbook.read_workbook,
    matlab_file.SIGNATURE: matlab_file.read_matlab_file,
    mtrackj.SIGNATURE: mtrackj.read_mtrackj,
    mtrack2.SIGNATURE: mtrack2.read_mtrack2,
    mosaic_report.SIGNATURE: mosaic_report.read_mosaic_report,
}
UNSUPPORTED_FORMATS = {
    b"MATLAB 7.3": "it is a MATLAB 7.3 file; save it again in MATLAB with the option '-v7'",
    b"\x89HDF": "it is an HDF5 file; export its table as CSV (for Picasso: picasso hdf2csv)",
    b"\xd0\xcf\x11\xe0": "it is an Excel 97-2003 workbook; save it as .xlsx or as 'CSV UTF-8'",
}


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
    """Read a tracker's file or a plain table. docs/files.md lists the formats.

    Parameters
    ----------
    path : the file, which may be gzipped.
    dt : seconds per frame, in place of the file's.
    pixel_size : µm per unit of x and y.
    z_size : µm per unit of z, if that is not the unit of x and y.
    columns : the roles of a table's columns, as in "track,frame,_,x,y" or "x=PosX,y=4,movie=dish".
    decimal_mark : "." or ",", for a table in which a number such as "20,013" is ambiguous.
    recalibrate : whether `pixel_size` and `z_size` may override a physical unit that the file names.
    condition : the experimental condition, in place of a table's `condition` column.

    Returns
    -------
    The tracks, or a list with one entry per movie if the file pools movies, conditions or frame rates.
    `analyze` accepts either.

    Raises
    ------
    InputError : names the file, the line and the cause.
    """
    options = ReadingOptions(dt, pixel_size, z_size, columns, decimal_mark, recalibrate)
    movies = read_movies(Path(path), options, condition)
    return movies[0] if len(movies) == 1 else movies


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
    """Run the reader whose signature matches."""
    if path.exists() and not path.is_file():
        raise InputError("it is not a regular file")
    with cast(IO[bytes], gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")) as file:
        start = file.read(SIGNATURE_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")  # after any byte-order mark
        if not start and not file.read(1):
            raise InputError("the file is empty")
        file.seek(0)
        for signature, cause in UNSUPPORTED_FORMATS.items():
            if start.startswith(signature):
                raise UnrecognizedContentError(cause)
        start = start.replace(b"\r", b"\n")
        readers = (
            reader for signature, reader in READERS.items() if re.search(signature, start, re.IGNORECASE | re.MULTILINE)
        )
        return next(readers, read_delimited_table)(file, options, source)


def _build_named_tables(tables: dict[str, PositionTable], options: ReadingOptions, source: Provenance) -> list[Tracks]:
    """Treat each sheet or variable of a container as a file of its own."""
    movies = []
    for name, table in tables.items():
        try:
            movies += build_movies(table, options, source.copy_for_part(name if len(tables) > 1 else ""))
        except InputError as error:
            raise InputError(f"{name!r}: {error}") from None
    return movies
