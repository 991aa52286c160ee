"""The input of the pipeline: the tracks of one movie, with their units and provenance."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from diffmodes.features.runs import Runs

DEFAULT_FILE = "table"
DEFAULT_CONDITION = "all"


class Calibration(NamedTuple):
    """The units of the results, and where they came from.

    Attributes
    ----------
    scale : `length_unit` per unit of x and y in the file.
    length_unit : "µm" or "pixel".
    length_source : the origin of `scale`, in words.
    dt : time between frames, in `time_unit`.
    time_unit : "s" or "frame".
    time_source : the origin of `dt`, in words.
    image_pixel : `length_unit` per pixel of the movie, if known.
    """

    scale: float
    length_unit: str
    length_source: str
    dt: float
    time_unit: str
    time_source: str
    image_pixel: float | None


@dataclass
class Provenance:
    """Where tracks came from, and what the user should know about them.

    Attributes
    ----------
    file : the name in the outputs, without a directory.
    condition : the experimental condition.
    path : protects the input from being overwritten; it is never saved.
    sha256 : checksum of the file.
    format : the program that wrote it, or "table".
    skipped : counts of what was left out, by description.
    notes : decisions that were made in reading it.
    """

    file: str = DEFAULT_FILE
    condition: str = DEFAULT_CONDITION
    path: str | None = None
    sha256: str | None = None
    format: str = "table"
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def count_skipped(self, description: str, count: int) -> None:
        """Add `count` items to those left out under `description`. A count of zero is not recorded."""
        if count:
            self.skipped[description] = self.skipped.get(description, 0) + int(count)

    def add_skipped(self, other: Provenance) -> None:
        """Add the counts of what was left out of `other` to this source."""
        for description, count in other.skipped.items():
            self.count_skipped(description, count)

    def copy_for_part(self, name: str) -> Provenance:
        """Return an independent source for the part `name` of this file, such as one movie of a pooled table."""
        file = name if self.file == DEFAULT_FILE else f"{self.file}: {name}"
        return replace(self, file=file if name else self.file, skipped={}, notes=list(self.notes))


@dataclass
class MovieTracks:
    """The N positions of one movie, in order of track, branch and frame. They form K unbranched tracks."""

    ids: np.ndarray  # (K,) as the input has them
    branch: np.ndarray  # (K,) 0, unless the track splits or merges
    runs: Runs  # the rows of each unbranched track
    frame: np.ndarray  # (N,) integers; time is `frame * calibration.dt`
    xyz: np.ndarray  # (N, 2 or 3) in `calibration.length_unit`; NaN for an empty coordinate
    spot_id: np.ndarray | None  # (N,)
    calibration: Calibration
    source: Provenance
    pause_frames: np.ndarray | None = None  # (N,) frames added to the input's numbers to represent pauses
    exact_frame: np.ndarray | None = None  # (N,) uneven time stamps in frames, which `frame` only approximates
    max_jump: float | None = None  # the tracker's search radius, in `calibration.length_unit`

    @property
    def input_frame(self) -> np.ndarray:
        """(N,) frame numbers as the input has them. They differ from `frame` only after a pause."""
        return self.frame if self.pause_frames is None else self.frame - self.pause_frames

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        units = self.calibration
        return (
            f"<Tracks: {len(self)} tracks, {len(self.frame)} positions, {self.xyz.shape[1]}D, "
            f"in {units.length_unit}, {units.dt:g} {units.time_unit} per frame>"
        )


def build_simulated_tracks(track: np.ndarray, frame: np.ndarray, xyz: np.ndarray, dt: float) -> MovieTracks:
    """Wrap simulated positions, which are in µm and already in order of `track` and `frame`. `dt` is in s."""
    runs = Runs.from_equal_values(track)
    calibration = Calibration(1.0, "µm", "simulated", dt, "s", "simulated", image_pixel=1.0)
    branch = np.zeros(len(runs), dtype=np.int8)
    return MovieTracks(track[runs.starts], branch, runs, frame, xyz, None, calibration, Provenance())
