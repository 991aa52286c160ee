"""The outcome for one input: its tables and its record, or the reason why it was skipped."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from diffmodes.features.fitting.camera import CameraEstimate
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import Segmentation
from diffmodes.tables.builders import build_positions_table, build_segments_table, build_tracks_table
from diffmodes.tables.file_record import FileRecord
from diffmodes.tables.file_states import FileStates, build_file_states
from diffmodes.tables.table import Table
from diffmodes.tables.totals import Totals, UsablePositions, compute_totals

MAX_EXPOSURE_RANGE = 0.5  # frames; with a wider interval the exposure counts as undetermined


@dataclass
class FileResult:
    """The result of one file.

    Attributes
    ----------
    record : its entry in settings.json.
    positions, segments, tracks : its tables.
    totals, states : what the comparisons of modes and of states are computed from. A loaded result has its
        comparisons already, and needs neither.
    path : protects the input from being overwritten. It is never saved.
    """

    record: FileRecord
    positions: Table
    segments: Table
    tracks: Table
    totals: Totals | None = None
    states: FileStates | None = None
    path: str | None = None


@dataclass(frozen=True)
class SkippedInput:
    """An input that was not analysed. `is_failure` is False for a file that was never meant as an input."""

    path: Path
    cause: str
    is_failure: bool = True

    def to_settings(self) -> dict[str, Any]:
        """Return its entry in settings.json, which names the file but not its directory."""
        name = self.path.absolute().name
        return {"file": name, "why": f"{name}: {self.cause}", "failed": self.is_failure}


def build_file_result(segmentation: Segmentation, measurements: Table, options: Options) -> FileResult:
    """Return the record and the tables of one analysed file. `measurements` has one row per segment."""
    positions = build_positions_table(segmentation, options.allowed)
    segments = build_segments_table(segmentation, measurements)
    tracks = build_tracks_table(segmentation)
    tick_time = segmentation.tick_time
    usable = UsablePositions(segmentation.tick, segmentation.xyz, segmentation.stretches, tick_time)
    return FileResult(
        record=_build_record(segmentation, options),
        positions=positions,
        segments=segments,
        tracks=tracks,
        totals=compute_totals(usable, segments, tracks),
        states=build_file_states(segmentation.states, segments, tick_time) if segmentation.states else None,
        path=segmentation.tracks.source.path,
    )


def _build_record(segmentation: Segmentation, options: Options) -> FileRecord:
    """Return the file's entry in settings.json."""
    tracks = segmentation.tracks
    source = tracks.source
    is_impossible_step = segmentation.is_impossible_step
    camera = segmentation.camera
    drift = segmentation.drift
    tick_time = segmentation.tick_time
    noise = float(camera.noise.value)
    return FileRecord(
        file=source.file,
        condition=source.condition,
        sha256=source.sha256,
        format=source.format,
        skipped=dict(source.skipped),
        notes=list(source.notes),
        **tracks.calibration._asdict(),
        n_tracks=len(set(tracks.ids.tolist())),
        n_branches=len(tracks),
        n_positions=len(tracks.frame),
        n_dims=tracks.xyz.shape[1],
        frame_stride=segmentation.stride,
        msd_offset=float(camera.offset),
        exposure_in_frames=float(camera.exposure),
        exposure_source=_name_exposure_source(camera, options),
        exposure_range=[float(limit) for limit in camera.exposure_range],
        noise=None if math.isnan(noise) else noise,
        noise_varies=bool(camera.noise_varies),
        positions_with_empty_coordinates=segmentation.empty_position_count,
        tracks_with_two_positions_in_a_frame=segmentation.duplicate_frame_track_ids,
        is_drift_subtracted=segmentation.is_drift_subtracted,
        shared_velocity=None if drift.velocity is None else (drift.velocity / tick_time).tolist(),
        is_drift_rigid=None if drift.velocity is None else drift.is_rigid,
        drift_extent=None if drift.path is None else float(np.linalg.norm(np.ptp(drift.path, axis=0))),
        drift_speed=None if drift.path is None else drift.speed / tick_time,
        max_jump=segmentation.max_jump,
        interpolated_positions=segmentation.interpolated_position_count or None,
        window=segmentation.method_settings.window,
        delta_h=segmentation.method_settings.delta_h,
        resample=segmentation.method_settings.resample,
        n_states=len(segmentation.states.estimates.modes) if segmentation.states else None,
        n_impossible_steps=None if is_impossible_step is None else int(is_impossible_step.sum()),
    )


def _name_exposure_source(camera: CameraEstimate, options: Options) -> str:
    """Return the value of `FileRecord.exposure_source`."""
    if options.exposure is not None:
        return "given"
    return "estimated" if 0 < np.ptp(camera.exposure_range) <= MAX_EXPOSURE_RANGE else "undetermined"
