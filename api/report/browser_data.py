"""The tracks, segments and positions that the page's track browser holds. scripts/dataset.js reads them."""

import base64
import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from PIL import Image

from diffmodes.features.fitting.estimators import EmptyReason
from diffmodes.features.runs import Runs
from diffmodes.figures.plots.names import abbreviate_names
from diffmodes.figures.plots.style import COLOURS, MODE_DASHES
from diffmodes.figures.plots.track_plots import BackgroundImage
from diffmodes.report.encoding import EncodedColumn, encode_decimals, encode_integers, encode_strings
from diffmodes.report.labels import encode_modes, get_column_label, get_file_label, get_state_label
from diffmodes.report.number_format import format_count
from diffmodes.report.overview import Overview
from diffmodes.report.segment_curves import MAX_CURVES, compute_segment_curves, concatenate_columns
from diffmodes.report.track_sample import sample_tracks
from diffmodes.sim.modes import MODES, Mode
from diffmodes.tables.file_result import FileResult
from diffmodes.tables.schema import INTERVAL_SUFFIXES, PARAMETERS, format_unit, get_column
from diffmodes.tables.table import NO_INDEX, Table

MAX_POSITIONS = 1_000_000  # bounds the time to write and to open the page
MAX_BYTES = 13_000_000  # leaves room for the rest of a page of 15 MB
UNITS_PER_STEP = 200  # a coordinate is stored to this fraction of its file's median step
UNITS_PER_FRAME = 10  # times are stored too, since frame numbers do not include pauses
MAX_COORDINATE = 2**50  # in multiples of that resolution; JavaScript's integers are exact up to 2^53
STATE_PARAMETERS = ("K_mean", "alpha_mean")
COORDINATE_COLUMNS = ("x", "y", "drift_x", "drift_y")
PROBABILITY_COLUMNS = tuple(f"p_{label}" for label in MODES)
DELTA_COLUMNS = ("frame", "t", *COORDINATE_COLUMNS, "start_frame", "end_frame")
REASONS = ("", *EmptyReason)


@dataclass(frozen=True)
class BrowserData:
    """The browser's data as JSON text, and a sentence that says which tracks it holds."""

    json_text: str
    coverage: str


def build_browser_data(files: Sequence[FileResult], image: BackgroundImage | None, overview: Overview) -> BrowserData:
    """Encode every track, or a random sample if they exceed MAX_POSITIONS or MAX_BYTES."""
    position_count = sum(file.record.n_positions for file in files)
    position_limit = min(position_count, MAX_POSITIONS)
    fixed_data: dict[str, Any] = {
        "color_column": "state" if overview.has_short_tracks else "mode",
        "states": [
            {"name": get_state_label(state), "color": color} for state, color in sorted(overview.state_colors.items())
        ],
        "image": _encode_image(image) if image else None,
    }
    while True:
        sample = sample_tracks(files, position_limit)
        data = _encode_files(sample) | fixed_data
        # The id tells the page whether a history entry was made by this report or by an earlier one at its path.
        data["report_id"] = zlib.crc32(json.dumps([data["files"], data["tables"]["tracks"]]).encode())
        json_text = json.dumps(data, separators=(",", ":"))
        if len(json_text) <= MAX_BYTES or position_limit == 1:
            return BrowserData(json_text, _describe_coverage(files, sample))
        position_limit = max(1, int(0.95 * position_limit * MAX_BYTES / len(json_text)))


def _describe_coverage(files: Sequence[FileResult], sample: Sequence[FileResult]) -> str:
    """Return a sentence that says how much of `files` is in `sample`."""
    track_count, sample_track_count = (sum(len(file.tracks["kind"]) for file in each) for each in (files, sample))
    count, sample_count = (sum(len(file.positions["frame"]) for file in each) for each in (files, sample))
    if sample_count == count:
        return "Every track is included."
    return (
        f"To limit its size, this page holds {sample_count:,} of the {count:,} positions, in a random sample of "
        f"{sample_track_count:,} of {format_count(track_count, 'track')}; a very long track may be cut short. "
        "The results above and the CSV files use all."
    )


def _encode_image(image: BackgroundImage) -> dict[str, Any]:
    """Return the image as a data URL, with its extent."""
    pixels = (np.ascontiguousarray(image.pixels) * 255).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=90)
    return {"url": f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}", "extent": image.extent}


def _encode_files(files: Sequence[FileResult]) -> dict[str, Any]:
    """Return the tables of all `files` end to end, and what the page needs to label them."""
    state_parameters = [name for name in STATE_PARAMETERS if any(name in file.segments for file in files)]
    parameters = [*PARAMETERS, *state_parameters]
    resolutions = [_choose_resolution(file) for file in files]
    curves = compute_segment_curves(files)
    tables = {
        "tracks": _build_track_columns(files),
        "segments": _build_segment_columns(files, parameters) | {"lag_count": curves.lags.lengths},
        "positions": _build_position_columns(files, resolutions),
        "curves": {"measured": curves.measured, "fitted": curves.fitted},
    }
    columns = dict.fromkeys(["duration", "confidence", *parameters], "segments") | {"D_1_4": "tracks", "kind": "tracks"}
    short_names = abbreviate_names([get_file_label(file.record) for file in files], 28)
    return {
        "tables": {name: _encode_table(table) for name, table in tables.items()},
        "files": [_describe_file(*arguments, list(columns)) for arguments in zip(files, short_names, resolutions)],
        "modes": [_describe_mode(mode, state_parameters) for mode in Mode],
        "parameters": parameters,
        "columns": {name: _describe_column(table_name, name) for name, table_name in columns.items()},
        "reasons": ["", *(reason.description for reason in EmptyReason)],
        "max_curve_count": MAX_CURVES,
    }


def _describe_file(file: FileResult, short_name: str, resolution: float, column_names: list[str]) -> dict[str, Any]:
    record = file.record
    return {
        "name": get_file_label(record),
        "short_name": short_name,
        "track_count": len(file.tracks["kind"]),
        "has_branches": record.n_branches > record.n_tracks,
        "resolution": resolution,
        "time_resolution": record.dt / UNITS_PER_FRAME,
        "lag_time": record.dt * record.frame_stride,
        "length_unit": record.length_unit,
        "time_unit": record.time_unit,
        "units": {name: format_unit(name, record.length_unit, record.time_unit) for name in column_names},
    }


def _describe_mode(mode: Mode, state_parameters: list[str]) -> dict[str, Any]:
    return {
        "name": mode.label,
        "color": COLOURS[mode],
        "dashes": MODE_DASHES.get(mode.label, ()),
        "parameters": [*mode.parameters, *state_parameters],
    }


def _describe_column(table_name: str, name: str) -> dict[str, str]:
    return {"label": get_column_label(name), "description": get_column(table_name, name).description.replace("`", "")}


def _choose_resolution(file: FileResult) -> float:
    """Return the length to which a file's coordinates are rounded: far below its steps, and so its noise."""
    coordinates = np.array([file.positions["x"], file.positions["y"]])
    magnitude = np.fmax.reduce(np.abs(coordinates), axis=None, initial=0) or 1.0  # fmax skips NaN
    steps = np.abs(np.diff(coordinates)).max(axis=0)
    steps[np.cumsum(file.tracks["n_positions"])[:-1] - 1] = 0  # these lead from one track to the next
    steps = steps[steps > 0]
    middle = len(steps) // 2
    median_step = np.partition(steps, middle)[middle] if len(steps) else magnitude / 1000
    return float(max(median_step / UNITS_PER_STEP, magnitude / MAX_COORDINATE))


def _build_position_columns(files: Sequence[FileResult], resolutions: list[float]) -> Table:
    """Return the page's columns of positions, all as integers. A probability is in percent, or -1 for none."""
    names = ("frame", "t", "mode", "state", "impossible_step", *COORDINATE_COLUMNS, *PROBABILITY_COLUMNS)
    positions = concatenate_columns([file.positions for file in files], names)
    file_rows = Runs([len(file.positions["frame"]) for file in files])
    time_resolutions = file_rows.repeat([file.record.dt / UNITS_PER_FRAME for file in files])
    columns = {
        "frame": positions["frame"],
        "t": _round_to_integers(positions["t"] / time_resolutions),
        "is_missing": np.isnan(positions["x"] + positions["y"]),
        "is_flagged": positions.get("impossible_step", np.zeros(file_rows.row_count, dtype=bool)),
        "mode": encode_modes(positions["mode"]),
        "state": positions.get("state", np.full(file_rows.row_count, NO_INDEX)),
    }
    length_resolutions = file_rows.repeat(resolutions)
    for name, values in positions.items():
        if name in COORDINATE_COLUMNS:
            columns[name] = _round_to_integers(values / length_resolutions)
        elif name in PROBABILITY_COLUMNS:
            columns[name] = _round_to_integers(100 * values, nan_value=NO_INDEX)
    return columns


def _round_to_integers(values: np.ndarray, nan_value: int = 0) -> np.ndarray:
    rounded = np.rint(values)
    rounded[np.isnan(rounded)] = nan_value
    return rounded.astype(np.int64)


def _build_segment_columns(files: Sequence[FileResult], parameters: list[str]) -> Table:
    names = ["start_frame", "end_frame", "n_positions", "duration", "confidence", "mode", "state", "empty_reason"]
    names += [parameter + suffix for parameter in parameters for suffix in INTERVAL_SUFFIXES]
    segments = concatenate_columns([file.segments for file in files], names)
    row_count = len(segments["mode"])
    reasons = segments.pop("empty_reason", np.full(row_count, ""))
    return segments | {
        "mode": encode_modes(segments["mode"]),
        "state": segments.get("state", np.full(row_count, NO_INDEX)),
        "reason": np.fromiter(map(REASONS.index, reasons), np.int8, row_count),
    }


def _build_track_columns(files: Sequence[FileResult]) -> Table:
    names = ("branch", "n_positions", "n_segments", "D_1_4", "kind")
    tracks = concatenate_columns([file.tracks for file in files], names)
    ids = [str(track_id) for file in files for track_id in file.tracks["track"].tolist()]
    return tracks | {"id": np.array(ids, dtype=object), "kind": encode_modes(tracks["kind"])}


def _encode_table(table: Table) -> dict[str, EncodedColumn]:
    encoded = {}
    for name, column in table.items():
        if column.dtype.kind == "O":
            encoded[name] = encode_strings(column.tolist())
        elif column.dtype.kind == "f":
            encoded[name] = encode_decimals(column)
        else:
            encoded[name] = encode_integers(column, is_delta=name in DELTA_COLUMNS)
    return encoded
