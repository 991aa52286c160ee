"""What was read from one file and decided about it: its entry in settings.json."""

from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass
class FileRecord:
    """One file's provenance, units, counts and camera. It holds no path, because users share settings.json.

    Attributes
    ----------
    file, condition, sha256, format : identify the input.
    skipped : the number of rows that were left out, by reason.
    notes : what the reader found or decided.
    scale : the length unit per unit of the input's coordinates.
    length_unit, time_unit : "µm" or "pixel"; "s" or "frame".
    length_source, time_source : where the calibration came from.
    dt : the frame interval, in the time unit.
    image_pixel : the length unit per pixel of the movie, if it is known.
    n_tracks, n_branches, n_positions, n_dims : the size of the input.
    frame_stride : frames per analysed step; above 1 if most steps span several frames.
    msd_offset : what noise adds to the MSD per axis, in the length unit squared.
    exposure_in_frames : the exposure that the fits used, in analysed steps.
    noise : the localisation error per axis, in the length unit; None if it cannot be distinguished from blur.
    positions_with_empty_coordinates : their number.
    tracks_with_two_positions_in_a_frame : their ids.
    is_drift_subtracted : whether the positions were corrected for drift before the analysis.
    shared_velocity : the velocity that all tracks share, per axis, if there is a clear one.
    is_drift_rigid : whether that motion moves all tracks alike.
    drift_extent : the diagonal of the bounding box of the subtracted path, in the length unit.
    drift_speed : the mean speed of what was subtracted, rotation included.
    max_jump : the tracker's search radius that the states allow for, in the length unit.
    interpolated_positions : the number of positions that the tracker filled in, and that no fit uses.
    positions_between_strides : the number of positions that version 0.2.0 skipped as off the stride.
    window, resample, delta_h : the settings of the papers' methods; ΔH is given for each resampling rate.
    exposure_source : "given", "estimated" or "undetermined".
    exposure_range : the lowest and highest exposure that the intervals allow for, in analysed steps.
    noise_varies : whether the localisation error was estimated for each track.
    n_states, n_impossible_steps : their numbers, if states were fitted.
    """

    file: str
    condition: str
    sha256: str | None
    format: str
    skipped: dict[str, int]
    notes: list[str]
    scale: float
    length_unit: str
    length_source: str
    dt: float
    time_unit: str
    time_source: str
    image_pixel: float | None
    n_tracks: int
    n_branches: int
    n_positions: int
    n_dims: int
    frame_stride: float
    msd_offset: float
    exposure_in_frames: float
    noise: float | None
    positions_with_empty_coordinates: int
    tracks_with_two_positions_in_a_frame: list[str]
    is_drift_subtracted: bool = False
    shared_velocity: list[float] | None = None
    is_drift_rigid: bool | None = None
    drift_extent: float | None = None
    drift_speed: float | None = None
    max_jump: float | None = None
    interpolated_positions: int | None = None
    positions_between_strides: int | None = None
    window: int | None = None
    delta_h: list[float] | None = None
    resample: int | None = None
    exposure_source: str | None = None
    exposure_range: list[float] | None = None
    noise_varies: bool | None = None
    n_states: int | None = None
    n_impossible_steps: int | None = None

    def to_settings(self) -> dict[str, Any]:
        """Return the entry in settings.json, without the optional fields that do not apply."""
        optional_names = {field.name for field in fields(self) if field.default is None}
        entry = asdict(self)
        return {name: value for name, value in entry.items() if value is not None or name not in optional_names}
