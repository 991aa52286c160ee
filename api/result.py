"""`Result`: the tables of an analysis, and the ways to save and draw them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from diffmodes.features.parallel import get_default_worker_count
from diffmodes.output.csv_writer import write_csv
from diffmodes.output.output_directory import RESULTS, stage_outputs
from diffmodes.readers.cells import is_number, parse_number
from diffmodes.report.overview import Overview, build_overview
from diffmodes.report.summary import format_summary
from diffmodes.segment.errors import InputError
from diffmodes.segment.models.model_file import Model, compute_model_checksum
from diffmodes.segment.pipeline.options import Options
from diffmodes.tables.comparisons import build_comparison_tables
from diffmodes.tables.conditions import build_table
from diffmodes.tables.file_result import FileResult, SkippedInput
from diffmodes.tables.table import Table, concatenate_tables, make_constant_column
from diffmodes.tables.track_msd import build_track_msd_table
from diffmodes.version import __version__
lazy from diffmodes.report.headline import render_notebook_headline
lazy from diffmodes.report.plots import Plots, draw_plot, list_plots
lazy from diffmodes.report.track_view import plot_track
lazy from diffmodes.report.writer import build_charts, write_report

RESULTS_FORMAT = 3


class Result:
    """The outcome of `analyze` or `load_result`. Printing it gives the summary, and a notebook displays its headline.

    A table is a dict of equally long arrays, which pandas.DataFrame takes as it is.

    Attributes
    ----------
    files : the record and the tables of each analysed file.
    settings : what was read and used, as in settings.json.
    """

    def __init__(self, files: list[FileResult], settings: dict[str, Any]) -> None:
        self.files = files
        self.settings = settings

    @cached_property
    def positions(self) -> Table:
        """One row per input position."""
        return concatenate_tables([file.positions for file in self.files])

    @cached_property
    def segments(self) -> Table:
        """One row per segment."""
        return concatenate_tables([file.segments for file in self.files])

    @cached_property
    def tracks(self) -> Table:
        """One row per track, or per branch of a track that splits."""
        return concatenate_tables([file.tracks for file in self.files])

    @cached_property
    def track_msd(self) -> Table:
        """Each track's MSD curve: one row per track and lag."""
        tables = [build_track_msd_table(file.record, file.positions, file.tracks) for file in self.files]
        return concatenate_tables(tables)

    @cached_property
    def comparisons(self) -> dict[str, Table]:
        """The tables by file and condition, by the stem of their file name, such as "shares" or "contrasts"."""
        return build_comparison_tables(self.files, self.settings["options"].get("reference"))

    @property
    def states(self) -> Table:
        """One row per state of each file and of each condition; `level` says which. No rows without states."""
        return self.comparisons.get("states") or build_table("states", [])

    @property
    def contrasts(self) -> Table:
        """One row per quantity that is compared between a condition and the reference. No rows for one condition."""
        return self.comparisons["contrasts"]

    @property
    def plot_names(self) -> list[str]:
        """The names that `plot_summary` takes for this result."""
        return list(self._plots)

    @cached_property
    def _overview(self) -> Overview:
        return build_overview(self.files, self.settings, self.comparisons)

    @cached_property
    def _plots(self) -> Plots:
        return list_plots(self.files, build_charts(self.files, self.comparisons, self._overview))

    def __repr__(self) -> str:
        return format_summary([file.record for file in self.files], self.settings, self._overview)

    def _repr_html_(self) -> str:
        return render_notebook_headline([file.record for file in self.files], self.settings, self._overview)

    def save(
        self,
        output_directory: str | Path,
        *,
        report: bool = True,
        plots: str | None = None,
        image: str | Path | None = None,
        image_pixel_size: float | None = None,
        track_msd: bool = False,
        jobs: int | None = None,
    ) -> None:
        """Write the tables, settings.json and report.html. Earlier results are replaced whole or not at all.

        Parameters
        ----------
        output_directory : created if it does not exist.
        report : whether to write report.html.
        plots : "png", "svg" or "pdf" also saves each plot as a file.
        image : a PNG or TIFF to draw the tracks on.
        image_pixel_size : the image's µm per pixel, if neither it nor the track file gives one.
        track_msd : whether to write track_msd.csv, which is about as long as positions.csv.
        jobs : the number of threads that format the tables; by default one per core, up to 4.
        """
        tables = {"positions": self.positions, "segments": self.segments, "tracks": self.tracks} | self.comparisons
        if track_msd:
            tables["track_msd"] = self.track_msd
        input_paths = [Path(path) for path in (image, *(file.path for file in self.files)) if path]
        thread_count = jobs or get_default_worker_count()
        with stage_outputs(Path(output_directory), RESULTS, input_paths) as staging:
            if report or plots:
                write_report(
                    self.files, self.settings, self.comparisons, staging, report, plots, image, image_pixel_size
                )
            for name, table in tables.items():
                write_csv(table, staging / f"{name}.csv", thread_count)
            settings_text = json.dumps(self.settings, indent=2, default=_convert_to_json_type)
            (staging / "settings.json").write_text(settings_text, encoding="utf-8")

    def plot_summary(self, name: str) -> Figure:
        """Draw one of the report's plots in a new pyplot figure.

        Parameters
        ----------
        name : one of `plot_names`, such as "shares", "msd" or "tracks-1".

        Returns
        -------
        The Figure, which can be edited and saved.
        """
        return draw_plot(self._plots, name)

    def plot(self, track_id: Any, ax: Any = None, *, file: str | None = None, branch: int | None = None) -> Axes:
        """Draw a track: its path, its probabilities over time, and each segment's MSD with its fit.

        Parameters
        ----------
        track_id : a value of the column `track`.
        ax : one Axes for the path alone, or three for the whole view. By default, a new figure.
        file : the file's name, or "condition/name", if several files have this track id.
        branch : which branch of a track that splits; by default, the first.

        Returns
        -------
        The Axes of the path.
        """
        matches = []
        for each in self.files:
            record = each.record
            if file in (None, record.file, f"{record.condition}/{record.file}"):
                is_match = _match_id(each.tracks["track"], track_id) & (each.tracks["branch"] == (branch or 0))
                matches += [(each, row) for row in np.flatnonzero(is_match).tolist()]
        if not matches:
            raise InputError(f"there is no track {track_id}; see result.tracks['track']")
        if len(matches) > 1:
            raise InputError(f"several files have a track {track_id}; choose one with `file`")
        file_result, track_row = matches[0]
        return plot_track(file_result, track_row, self._overview.state_colors, ax)


def build_result(
    files: list[FileResult], options: Options, model: Model, skipped: Sequence[SkippedInput] = ()
) -> Result:
    """Combine analysed files into one result.

    Parameters
    ----------
    files : the analysed files. Their names are made distinct, in place.
    options, model : what they were analysed with.
    skipped : the inputs that were not analysed.

    Returns
    -------
    Result
    """
    _deduplicate_file_names(files)
    recipe = {key: value for key, value in model.about.items() if key != "losses"}
    settings = {
        "format": RESULTS_FORMAT,
        "version": __version__,
        "model": {"method": model.method, "sha256": compute_model_checksum(model)} | recipe,
        "options": asdict(options) | {"model": Path(options.model).name if options.model else None},
        "inputs": [file.record.to_settings() for file in files],
        "skipped_inputs": [each.to_settings() for each in skipped],
    }
    return Result(files, settings)


def _convert_to_json_type(value: Any) -> Any:
    """Return a NumPy scalar or array as a Python number, bool or list, and any other object as text."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _match_id(ids: np.ndarray, track_id: Any) -> np.ndarray:
    """Return which `ids` equal `track_id` as text or, if none does, as a number: 3 finds the track "3.0"."""
    is_same_text = ids.astype(str) == str(track_id)
    if is_same_text.any() or not is_number(track_id):
        return is_same_text
    return np.array([is_number(each) and parse_number(each) == parse_number(track_id) for each in ids])


def _deduplicate_file_names(files: list[FileResult]) -> None:
    """Number the files that would share a name within a condition."""
    name_counts: Counter[tuple[str, str]] = Counter()
    for file in files:
        key = (file.record.condition, file.record.file)
        name_counts[key] += 1
        if name_counts[key] > 1:
            file.record.file += f" ({name_counts[key]})"
            for table in (file.positions, file.segments, file.tracks):
                table["file"] = make_constant_column(file.record.file, len(table["file"]))
