"""Trained models on disk: one `.npz` of plain arrays with a JSON header, and never a pickle."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from diffmodes.segment.errors import InputError
lazy from diffmodes.segment.models.migration import migrate_deep_arrays, migrate_dosset_arrays

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 1 << 30
SHIPPED = Path(__file__).parent
# What a damaged or unrelated archive raises in zipfile, NumPy and json.
READ_ERRORS = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, MemoryError),
    *(zipfile.BadZipFile, zlib.error),
)


@dataclass(frozen=True)
class Model:
    """A trained model of any method.

    Attributes
    ----------
    method : the name of its method.
    about : the seed, the training ranges and the training's results, as JSON values.
    arrays : its weights or node table, by name.
    """

    method: str
    about: dict[str, Any]
    arrays: dict[str, np.ndarray]


def save_model(model: Model, path: Path) -> None:
    """Write a model atomically, so that an interruption leaves any earlier file intact."""
    header = json.dumps({"format": FORMAT_VERSION, "method": model.method, **model.about})
    arrays: dict[str, Any] = {"header": np.frombuffer(header.encode(), np.uint8), **model.arrays}
    # Node tables compress well. Weights do not, and load faster uncompressed.
    save = np.savez_compressed if model.method == "wagner" else np.savez
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        with temporary_path.open("wb") as file:
            save(file, **arrays)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def load_model(path: Path | str, method: str | None = None) -> Model:
    """Read a model, and migrate it if its format is older.

    Raises InputError if the file is damaged, is no model, has an unknown format, or is not for `method`.
    """
    try:
        arrays = _read_arrays(path)
        about = json.loads(arrays.pop("header").tobytes())
        version = about.pop("format")
        actual_method = about.pop("method")
    except FileNotFoundError:
        raise InputError(f"{path}: no such model file") from None
    except READ_ERRORS as error:
        raise InputError(f"{path} is damaged, or is not a diffmodes model ({error})") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has model format {version}; this diffmodes reads formats up to {FORMAT_VERSION}")
    if method not in (None, actual_method):
        raise InputError(f"{path} is a model for the method {actual_method}, not for {method}")
    if version == 1 and actual_method == "deep":
        arrays = migrate_deep_arrays(arrays, load_shipped_model("deep").arrays)
    if actual_method == "dosset":
        arrays = migrate_dosset_arrays(arrays)
    return Model(actual_method, about, arrays)


@cache
def load_shipped_model(method: str) -> Model:
    """Return the model that is installed for `method`."""
    return load_model(SHIPPED / f"{method}.npz", method)


def compute_model_checksum(model: Model) -> str:
    """Return the SHA-256 of a model's arrays, which identifies a training run."""
    digest = hashlib.sha256()
    for name in sorted(model.arrays):
        digest.update(np.ascontiguousarray(model.arrays[name]).data)
    return digest.hexdigest()


def _read_arrays(path: Path | str) -> dict[str, np.ndarray]:
    """Return the arrays of an archive, or raise one of READ_ERRORS."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to over 1 GiB")
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    return arrays
