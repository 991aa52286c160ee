"""Small recordings with a known artefact. Lengths are in units of a free particle's step per axis; times in frames."""

from dataclasses import dataclass, replace

import numpy as np

from diffmodes import sim
from diffmodes.features.runs import Runs
from diffmodes.segment.pipeline.options import Options
from diffmodes.segment.pipeline.tracks import build_simulated_tracks
from diffmodes.segment.preprocessing.preparation import prepare_tracks

FIELD_SIZE = 200


@dataclass(frozen=True)
class Recording:
    """Positions in order of track and frame. `truth` is the added drift, or the mask of the rows that were altered."""

    track: np.ndarray
    frame: np.ndarray
    xyz: np.ndarray
    truth: np.ndarray | None = None

    @property
    def runs(self):
        return Runs.from_equal_values(self.track)

    def select(self, rows):
        return Recording(self.track[rows], self.frame[rows], self.xyz[rows])

    def prepare(self, **options):
        return prepare_tracks(build_simulated_tracks(self.track, self.frame, self.xyz, 1.0), Options(**options))


def draw_directions(rng, count, dims):
    vectors = rng.normal(size=(count, dims))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def record_walks(rng, dims, track_count=30, length=100, step=1.0, noise=0.2, duration=0):
    """Free particles. `step` is one value, or one per position. Tracks begin at random within `duration` frames."""
    track = np.repeat(np.arange(track_count), length)
    runs = Runs.from_equal_values(track)
    frame = runs.index_in_run + rng.integers(duration + 1, size=track_count)[track]
    steps = np.reshape(step, (-1, 1)) * rng.normal(size=(len(track), dims))
    xyz = accumulate_steps(steps, runs) + rng.uniform(0, FIELD_SIZE, (track_count, dims))[track]
    return Recording(track, frame, xyz + rng.normal(0, noise, xyz.shape))


def record_modes(rng, dims, modes, track_count=30, length=100):
    """Particles that switch between `modes` about every 50 frames. Their z is three times as noisy as x and y."""
    plan = sim.random_plan(rng, track_count, length, modes, 50, D=0.5, speed=1.5, radius=3)
    track, frame, xyz, _ = sim.simulate(rng, plan, sim.Camera(0.2), dims=dims)
    xyz[:, 2:] += rng.normal(0, 0.57, xyz[:, 2:].shape)
    return Recording(track, frame, xyz + rng.uniform(0, FIELD_SIZE, (track_count, dims))[track])


def accumulate_steps(steps, runs):
    totals = np.cumsum(steps, axis=0)
    return totals - runs.repeat(totals[runs.starts])


def add_drift(recording, compute_path):
    """Add `compute_path(frame)`, a complex number for x and y. In 3D, z drifts by half of x."""
    path = compute_path(recording.frame) + 0j
    drift = np.c_[path.real, path.imag, path.real / 2][:, : recording.xyz.shape[1]]
    return replace(recording, xyz=recording.xyz + drift, truth=drift)


def add_rotation(recording, degrees_per_frame):
    """Rotate about the z axis through the centre of the field."""
    offsets = (recording.xyz[:, :2] - FIELD_SIZE / 2) @ [1, 1j]
    shifts = offsets * (np.exp(1j * np.radians(degrees_per_frame) * recording.frame) - 1)
    drift = np.c_[shifts.real, shifts.imag, 0 * shifts.real][:, : recording.xyz.shape[1]]
    return replace(recording, xyz=recording.xyz + drift, truth=drift)


def add_transport(rng, recording, speeds):
    """Move each track at its own speed, all in one direction."""
    distances = speeds[recording.track] * recording.runs.index_in_run
    return replace(recording, xyz=recording.xyz + distances[:, None] * draw_directions(rng, 1, recording.xyz.shape[1]))


def add_errors(rng, recording, share, is_link):
    """Displace a `share` of the positions by 8 to 25: with the rest of their track if `is_link`, or else alone."""
    count, dims = recording.xyz.shape
    is_wrong = (rng.random(count) < share) & (recording.runs.index_in_run > 0)
    errors = (is_wrong * rng.uniform(8, 25, count))[:, None] * draw_directions(rng, count, dims)
    shifts = accumulate_steps(errors, recording.runs) if is_link else errors
    return replace(recording, xyz=recording.xyz + shifts, truth=is_wrong)


def add_hops(rng, recording, hop_count, step_count=3, distance=7.0):
    """Let the first `hop_count` tracks move by `distance` within `step_count` steps."""
    progress = np.clip(recording.runs.index_in_run - 20, 0, step_count) / step_count * (recording.track < hop_count)
    directions = draw_directions(rng, len(recording.runs), recording.xyz.shape[1])[recording.track]
    return replace(recording, xyz=recording.xyz + distance * progress[:, None] * directions)


def interpolate_positions(rng, recording, share):
    """Replace a `share` of the positions by linear interpolation, as a tracker that fills gaps does."""
    runs = recording.runs
    is_filled = rng.random(runs.row_count) < share
    is_filled[runs.starts] = is_filled[runs.stops - 1] = False
    rows = np.arange(runs.row_count)
    xyz = np.transpose([np.interp(rows, rows[~is_filled], axis[~is_filled]) for axis in recording.xyz.T])
    return replace(recording, xyz=xyz, truth=is_filled)


def round_coordinates(recording, resolution):
    return replace(recording, xyz=np.rint(recording.xyz / resolution) * resolution)


def cut_long_steps(recording, radius):
    """Begin a new track at every step that is longer than `radius`."""
    is_long = np.linalg.norm(recording.runs.diff(recording.xyz), axis=1) > radius
    return replace(recording, track=np.cumsum(is_long | (recording.runs.index_in_run == 0)))


def record_filaments(rng, dims, track_count=30, length=100, step=1.0, speed=0.0, run_length=np.inf):
    """Motion along one line per track. Transport at `speed` pauses or reverses after about `run_length` steps."""
    recording = record_walks(rng, dims, track_count, length, step=0)
    count = len(recording.track)
    visits = np.cumsum(rng.random(count) < 1 / run_length)
    velocities = speed * (rng.choice([-1, 0, 1], count)[visits] if np.isfinite(run_length) else 1)
    distances = accumulate_steps(velocities + step * rng.normal(size=count), recording.runs)
    directions = draw_directions(rng, track_count, dims)[recording.track]
    return replace(recording, xyz=recording.xyz + distances[:, None] * directions)
