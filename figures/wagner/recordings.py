"""The tracks of Wagner's Figs 4–7 and Table 3: the user's, or simulated stand-ins for the paper's recordings.

A stand-in has the parameters that the paper states. The rest (noise, the lengths of tracks and stretches, the D in the
pores) is our guess, so its results replicate nothing.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator

from diffmodes.figures.context import Context, cache_per_run
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import truncate_text
from diffmodes.figures.wagner.training import TrainingParameters, get_training
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.segmentation import Segmentation, segment_tracks
from diffmodes.segment.pipeline.tracks import MovieTracks, build_simulated_tracks
from diffmodes.sim.camera import Camera, simulate
from diffmodes.sim.modes import Mode
from diffmodes.sim.switching import plan
from diffmodes.sim.wagner import WAGNER_TURN


@dataclass(frozen=True)
class StandIn:
    """A simulated recording. Each stretch of a track draws its own mode.

    Attributes
    ----------
    track_count, stretch_count, stretch_length : tracks, stretches per track, and frames per stretch.
    dt : in seconds.
    noise, field_width : the localisation error per axis, and the width of the field of view, in µm.
    shares : the relative frequency of each mode.
    D : of each mode, in µm²/s; in µm²/s^α if anomalous.
    alpha, speed, radius : of the anomalous, directed and confined stretches; in µm/s and µm.
    """

    track_count: int
    stretch_count: int
    stretch_length: int
    dt: float
    noise: float
    field_width: float
    shares: dict[Mode, float]
    D: dict[Mode, float]
    alpha: float = 1.0
    speed: float = 0.0
    radius: float = 1.0


STAND_INS = {
    "NTA": StandIn(
        track_count=334, stretch_count=1, stretch_length=370, dt=1 / 30, noise=0.181, field_width=100,
        shares={Mode.NORMAL: 1}, D={Mode.NORMAL: 4.51},
    ),
    "darkfield": StandIn(
        track_count=90, stretch_count=3, stretch_length=250, dt=1 / 30, noise=0.03, field_width=45,
        shares={Mode.NORMAL: 10.9, Mode.DIRECTED: 7.3, Mode.CONFINED: 3.4, Mode.ANOMALOUS: 78.4},
        D={Mode.NORMAL: 0.05, Mode.DIRECTED: 0.077, Mode.CONFINED: 0.436, Mode.ANOMALOUS: 0.013},
        alpha=0.22, speed=0.511, radius=0.366,
    ),
    "confocal": StandIn(
        track_count=41, stretch_count=3, stretch_length=250, dt=0.1, noise=0.015, field_width=20,
        shares={Mode.NORMAL: 37, Mode.DIRECTED: 6, Mode.CONFINED: 4, Mode.ANOMALOUS: 60},
        D={Mode.NORMAL: 0.005, Mode.DIRECTED: 0.006, Mode.CONFINED: 0.005, Mode.ANOMALOUS: 0.003},
        alpha=0.29, speed=0.119, radius=0.117,
    ),
    "fluorescence": StandIn(
        track_count=28, stretch_count=1, stretch_length=1000, dt=1 / 50, noise=0.04, field_width=12,
        shares={Mode.CONFINED: 1}, D={Mode.CONFINED: 0.3}, radius=0.389,
    ),
}  # fmt: skip


@dataclass(frozen=True)
class StandInParameters(TrainingParameters):
    """The forest, and the size of the stand-ins."""

    max_track_count: int = declare_parameter(334, "most tracks in a stand-in", quick=60, tiny=2, minimum=1)


@dataclass(frozen=True)
class RecordingParameters(StandInParameters):
    """Those, and the settings of the segmentation."""

    window: int = declare_parameter(90, "window (frames)", minimum=30, maximum=500)
    resample: str = declare_parameter("auto", "resampling rate", choices=("auto", "1", "2", "3", "4"))


def simulate_stand_in(rng: Generator, stand_in: StandIn, track_count: int) -> MovieTracks:
    """Return `track_count` tracks of a stand-in, in µm and seconds."""
    modes = np.array(list(stand_in.shares))
    shares = np.array(list(stand_in.shares.values()))
    D = np.array([stand_in.D[mode] for mode in stand_in.shares])
    D[modes == Mode.ANOMALOUS] *= stand_in.dt ** (stand_in.alpha - 1)  # `plan` takes the D of one step
    choices = rng.choice(len(modes), (track_count, stand_in.stretch_count), p=shares / shares.sum())
    stretches = plan(
        np.arange(track_count)[:, None],
        modes[choices],
        stand_in.stretch_length,
        D=D[choices],
        alpha=stand_in.alpha,
        speed=stand_in.speed,
        radius=stand_in.radius,
        turn=WAGNER_TURN,
    )
    recording = simulate(rng, stretches, Camera(stand_in.noise), stand_in.dt)
    origins = rng.uniform(0, stand_in.field_width, (track_count, 2))
    xy = recording.xyz + origins[recording.track]
    return build_simulated_tracks(recording.track, recording.frame, xy, stand_in.dt)


def select_recordings(context: Context, stand_in_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the names of a figure's recordings. The user's file replaces all of its stand-ins."""
    return stand_in_names if context.tracks is None else (truncate_text(context.tracks.source.file),)


def segment_recording(context: Context, parameters: StandInParameters, name: str) -> Segmentation:
    """Return the segmentation of one of `select_recordings`. It is computed once, and shared between figures."""
    # Keep only the parameters that matter here, so that all figures have the same cache key.
    field_names = {field.name for field in fields(RecordingParameters)}
    values = {key: value for key, value in vars(parameters).items() if key in field_names}
    return _run_segmentation(context, RecordingParameters(**values), name)


@cache_per_run
def _run_segmentation(context: Context, parameters: RecordingParameters, name: str) -> Segmentation:
    """Follow Wagner's procedure: choose the resampling rate, then classify."""
    tracks = context.tracks
    if tracks is None:
        track_count = min(STAND_INS[name].track_count, parameters.max_track_count)
        tracks = simulate_stand_in(context.create_rng(name), STAND_INS[name], track_count)
    options = Options("wagner", window=parameters.window, resample=parameters.resample)
    return segment_tracks(tracks, options, get_training(context, parameters).model)
