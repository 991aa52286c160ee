"""The test tracks of Dosset's Figs 2, 4, S1 and S2, and the scores of a labelling of them.

An event is a confined or directed stretch. The paper fixes the events' frames, but states them only for Fig 4.
Each set of tracks has its own random stream, so every figure that uses it sees the same tracks.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from diffmodes.figures.context import Context
from diffmodes.figures.parameters import declare_parameter
from diffmodes.segment.errors import InputError
from diffmodes.sim.dosset import (
    DOSSET_D,
    TEST_DIAMETERS,
    TEST_SPEEDS,
    Bounds,
    simulate_dosset_paths,
    simulate_dosset_tracks,
)
from diffmodes.sim.modes import Mode
from diffmodes.sim.recording import Recording

EVENT_MODES = (Mode.CONFINED, Mode.DIRECTED)  # in the paper's order
PAPER_TRACK_COUNT = 200
PAPER_NOISE = 0.03  # P_n, in µm

FIG_4_STRETCHES = ((Mode.NORMAL, 100), (Mode.CONFINED, 50), (Mode.NORMAL, 150), (Mode.DIRECTED, 50), (Mode.NORMAL, 50))
FIG_4_DIAMETER = 1.0  # µm
FIG_4_SPEED = 1.2  # µm/s
FIG_S1_FRAMES = 300
FIG_S1_EVENT_START = 125
FIG_S1_FAST_SPEED = 4.0  # µm/s
FIG_S2_STRETCHES = ((Mode.NORMAL, 60), (Mode.CONFINED, 50), (Mode.NORMAL, 80), (Mode.DIRECTED, 50), (Mode.NORMAL, 60))

# The per cent detected, as the paper prints them. Fig S1's are by the event's length in frames.
FIG_4_PAPER = {Mode.CONFINED: "99", Mode.DIRECTED: "78"}
FIG_S1_PAPER = {Mode.CONFINED: {40: "99", 30: "74", 20: "27"}, Mode.DIRECTED: {40: "90", 30: "72", 20: "43"}}
FIG_S1_FAST_PAPER = {20: "100", 10: "60"}
FIG_S2_PAPER = {Mode.CONFINED: "75.3", Mode.DIRECTED: "83.1"}


def declare_track_count() -> Any:
    """Return the `Parameters` field for the number of test tracks."""
    return declare_parameter(PAPER_TRACK_COUNT, "test tracks", quick=100, tiny=3, minimum=2)


def declare_diameters() -> Any:
    """Return the `Parameters` field for the range of confinement diameters."""
    return declare_parameter(TEST_DIAMETERS, "range of the diameter L (µm)", minimum=0.01)


def declare_speeds() -> Any:
    """Return the `Parameters` field for the range of speeds."""
    return declare_parameter(TEST_SPEEDS, "range of the speed V (µm/s)")


def simulate_pure_tracks(
    rng: Generator, mode: Mode, sizes: Sequence[float], track_count: int, window: int, D: float = DOSSET_D
) -> np.ndarray:
    """Simulate Fig 2's (sizes, track_count, window, 2) tracks of one mode. `sizes` are diameters or speeds."""
    tracks = simulate_dosset_paths(rng, mode, len(sizes) * track_count, window - 1, np.repeat(sizes, track_count), D)
    return tracks.reshape(len(sizes), track_count, window, 2)


def simulate_fig_4_tracks(
    context: Context,
    track_count: int,
    diameter: float = FIG_4_DIAMETER,
    speed: float = FIG_4_SPEED,
    noise: float = 0.0,
) -> Recording:
    """Simulate tracks of 400 frames that are confined from 10 to 15 s and directed from 30 to 35 s.

    `noise` is P_n in µm, and does not change the underlying paths.
    """
    rng = context.create_rng("dosset-4")
    return simulate_dosset_tracks(rng, track_count, FIG_4_STRETCHES, (diameter, diameter), (speed, speed), noise)


def simulate_fig_s1_tracks(
    context: Context,
    track_count: int,
    mode: Mode,
    length: int,
    diameters: Bounds = TEST_DIAMETERS,
    speeds: Bounds = TEST_SPEEDS,
) -> Recording:
    """Simulate tracks of 300 frames with one event of `length` frames."""
    _validate_ranges(diameters, speeds)
    rng = context.create_rng(f"dosset-s1 {mode.label} {length}")
    remaining_frames = FIG_S1_FRAMES - FIG_S1_EVENT_START - length
    stretches = [(Mode.NORMAL, FIG_S1_EVENT_START), (mode, length), (Mode.NORMAL, remaining_frames)]
    return simulate_dosset_tracks(rng, track_count, stretches, diameters, speeds)


def simulate_fig_s2_tracks(
    context: Context,
    track_count: int,
    diameters: Bounds = TEST_DIAMETERS,
    speeds: Bounds = TEST_SPEEDS,
    noise: float = 0.0,
    stream_name: str = "dosset-s2",
) -> Recording:
    """Simulate tracks of 300 frames with one confined and one directed event of 50 frames.

    `noise` is P_n in µm. Another `stream_name` gives independent tracks.
    """
    _validate_ranges(diameters, speeds)
    rng = context.create_rng(stream_name)
    return simulate_dosset_tracks(rng, track_count, FIG_S2_STRETCHES, diameters, speeds, noise)


def _validate_ranges(diameters: Bounds, speeds: Bounds) -> None:
    """Refuse a range whose ends are in the wrong order."""
    for name, (low, high) in {"diameters": diameters, "speeds": speeds}.items():
        if low > high:
            raise InputError(f"parameter '{name}' must be low,high in that order, but got {low:g},{high:g}")


def reshape_by_track(recording: Recording, values: np.ndarray) -> np.ndarray:
    """Reshape one value per position of equally long tracks: (positions, ...) -> (tracks, frames, ...)."""
    return values.reshape(recording.track[-1] + 1, -1, *values.shape[1:])


def _find_detections(recording: Recording, labels: np.ndarray, mode: Mode) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each (track, frame) is labelled `mode`, and whether each frame is in that event."""
    is_detected = reshape_by_track(recording, labels == mode)
    is_event = reshape_by_track(recording, recording.mode == mode)[0]
    return is_detected, is_event


def score_peak_detection(recording: Recording, labels: np.ndarray, mode: Mode) -> np.ndarray:
    """Score the paper's "decision": the detections at the frame of the event where most tracks are detected.

    Returns 0 or 1 for each track. The mean is the peak of the curve in Fig 4a.
    """
    is_detected, is_event = _find_detections(recording, labels, mode)
    event_detections = is_detected[:, is_event]
    peak_frame = event_detections.sum(axis=0).argmax()
    return event_detections[:, peak_frame].astype(float)


def score_sensitivity(recording: Recording, labels: np.ndarray, mode: Mode) -> np.ndarray:
    """Return, for each track, the fraction of the event's frames that are labelled `mode`."""
    is_detected, is_event = _find_detections(recording, labels, mode)
    return is_detected[:, is_event].mean(axis=1)


def score_specificity(recording: Recording, labels: np.ndarray, mode: Mode, margin: int = 0) -> np.ndarray:
    """Return, for each track, the fraction of frames over `margin` from the event that are not labelled `mode`."""
    is_detected, is_event = _find_detections(recording, labels, mode)
    is_near_event = np.convolve(is_event, np.ones(2 * margin + 1), mode="same") > 0
    return 1 - is_detected[:, ~is_near_event].mean(axis=1)
