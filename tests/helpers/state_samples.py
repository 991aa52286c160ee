"""Simulated tracks with known diffusive states. Written independently of the model that is fitted to them."""

from dataclasses import dataclass, replace

import numpy as np

import diffmodes
from diffmodes.features.runs import Runs
from diffmodes.tables.table import list_rows, select_rows


@dataclass
class Sample:
    """Positions stored track after track, with the true state of the step into each."""

    tick: np.ndarray
    xyz: np.ndarray
    tracks: Runs
    state: np.ndarray

    def select(self, is_kept):
        tracks = Runs.from_equal_values(self.tracks.run_index[is_kept])
        return Sample(self.tick[is_kept], self.xyz[is_kept], tracks, self.state[is_kept])

    def to_tracks(self, condition="all", **calibration):
        table = {"track": self.tracks.run_index, "frame": self.tick, **dict(zip("xyz", self.xyz.T))}
        return diffmodes.Tracks.from_table(table, condition=condition, **calibration)

    def analyze(self, **options):
        """Return the result in µm and s, with one frame as 1 s."""
        return diffmodes.analyze(self.to_tracks(dt=1, pixel_size=1), jobs=1, **options)


def list_states(result, level="condition"):
    return list_rows(select_rows(result.states, level=level))


def covers(row, name, expected):
    return row[f"{name}_low"] <= expected <= row[f"{name}_high"]


def join_samples(*samples):
    """Return the tracks of all samples. Each sample's index becomes the state of its positions."""
    return Sample(
        np.concatenate([sample.tick for sample in samples]),
        np.concatenate([sample.xyz for sample in samples]),
        Runs(np.concatenate([sample.tracks.lengths for sample in samples])),
        Runs([len(sample.tick) for sample in samples]).run_index,
    )


def record_paths(rng, paths, noise):
    """Return (tracks, positions, dims) paths, scattered over the field of view, as a sample with noise."""
    tracks = Runs(np.full(len(paths), paths.shape[1]))
    xyz = (paths + rng.uniform(0, 1000, paths[:, :1].shape) + noise * rng.normal(size=paths.shape)).reshape(
        -1, paths.shape[2]
    )
    return Sample(tracks.index_in_run, xyz, tracks, np.zeros(len(xyz), dtype=int))


def simulate_free(rng, track_count, length, D, noise=0.3, dims=2):
    return record_paths(
        rng, np.sqrt(2 * np.reshape(D, (-1, 1, 1))) * rng.normal(size=(track_count, length, dims)).cumsum(axis=1), noise
    )


def draw_directions(rng, *shape):
    directions = rng.normal(size=shape)
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def simulate_runs(rng, track_count, length, speed, D, noise, dims=2, reversal_interval=None):
    """Return straight runs in random directions, which reverse at regular intervals if these are given."""
    signs = np.ones(length) if reversal_interval is None else (-1.0) ** (np.arange(length) // reversal_interval)
    transport = speed * draw_directions(rng, track_count, 1, dims) * signs[:, None]
    return record_paths(rng, np.cumsum(transport + np.sqrt(2 * D) * rng.normal(size=transport.shape), axis=1), noise)


def simulate_traps(rng, track_count, length, radius, D, noise, dims=2, substep_count=20):
    """Return diffusion in a disc or ball with a reflecting wall."""
    position = radius * draw_directions(rng, track_count, dims) * rng.random((track_count, 1)) ** (1 / dims)
    path = []
    for _ in range(length * substep_count):
        position = position + np.sqrt(2 * D / substep_count) * rng.normal(size=position.shape)
        distance = np.linalg.norm(position, axis=1, keepdims=True)
        position = position * np.minimum(2 * radius / distance - 1, 1)
        path.append(position)
    return record_paths(rng, np.stack(path[::substep_count], axis=1), noise)


def simulate_chain(rng, track_count, length, D, transition, noise):
    """Return Brownian tracks whose state follows the (states, states) `transition` matrix per frame."""
    thresholds = np.cumsum(transition, axis=1)
    state = np.empty((track_count, length), dtype=int)
    current = rng.integers(len(D), size=track_count)
    for time in range(length):
        state[:, time] = current = np.sum(rng.random((track_count, 1)) > thresholds[current], axis=1)
    steps = rng.normal(size=(track_count, length, 2)) * np.sqrt(2 * np.array(D)[state])[..., None]
    return replace(record_paths(rng, steps.cumsum(axis=1), noise), state=state.ravel())


def simulate_switching(rng, lengths, D, lifetimes, noise, *, dims=2, substep_count=1, is_blurred=False):
    """Return Brownian tracks that switch between states, with time in frames.

    A visit ends with equal probability in any other state. With `substep_count` above 1 the state
    can change within a frame, and `is_blurred` averages the position over the whole frame.
    """
    D = np.asarray(D, dtype=float)
    lifetimes = np.asarray(lifetimes, dtype=float)
    tracks = Runs(lengths)
    shape = (len(tracks), tracks.lengths.max(), substep_count)
    state = np.empty((shape[0], shape[1] * substep_count), dtype=int)
    current = rng.choice(len(D), len(tracks), p=lifetimes / lifetimes.sum())
    for time in range(state.shape[1]):
        leaves = rng.random(len(tracks)) < -np.expm1(-1 / (lifetimes[current] * substep_count))
        current = (current + leaves * rng.integers(1, max(len(D), 2), len(tracks))) % len(D)
        state[:, time] = current
    steps = rng.normal(size=(*state.shape, dims)) * np.sqrt(2 * D[state] / substep_count)[..., None]
    path = steps.cumsum(axis=1).reshape(*shape, dims)
    positions = path.mean(axis=2) if is_blurred else path[:, :, -1]
    index = (tracks.run_index, tracks.index_in_run)
    xyz = positions[index] + noise * rng.normal(size=(tracks.row_count, dims))
    return Sample(tracks.index_in_run, xyz, tracks, state.reshape(shape)[:, :, -1][index])


def simulate_slab(rng, molecule_count, bound_fraction, D, noise, focal_depth, mean_frame_count=12, frame_count=60):
    """Return the tracks of bound and free molecules, seen only within a slab, with time in frames.

    Molecules start anywhere in a periodic column of 4 focal depths, and bleach at a constant rate. One that
    returns to the slab starts a new track.
    """
    is_free = rng.random(molecule_count) >= bound_fraction
    steps = rng.normal(size=(molecule_count, frame_count, 3)) * np.sqrt(2 * D * is_free)[:, None, None]
    path = steps.cumsum(axis=1)
    height = (path[..., 2] / focal_depth + rng.uniform(0, 4, (molecule_count, 1))) % 4
    is_bright = np.arange(frame_count) < rng.geometric(1 / mean_frame_count, (molecule_count, 1))
    molecule, tick = np.nonzero((height < 1) & is_bright)
    tracks = Runs.from_equal_values(molecule, tick - np.arange(len(tick)))
    xyz = path[molecule, tick, :2] + noise * rng.normal(size=(len(tick), 2))
    return Sample(tick, xyz, tracks, is_free[molecule].astype(int))


def simulate_fractional(rng, track_count, length, K, alpha, noise, dims=2):
    """Return tracks of fractional Brownian motion with the MSD 2 K t^alpha per axis, from its exact covariance."""
    time = np.arange(1, length + 1)
    covariance = K * (time[:, None] ** alpha + time**alpha - np.abs(time[:, None] - time) ** alpha)
    xyz = (np.linalg.cholesky(covariance) @ rng.normal(size=(track_count, length, dims))).reshape(-1, dims)
    tracks = Runs(np.full(track_count, length))
    return Sample(tracks.index_in_run, xyz + noise * rng.normal(size=xyz.shape), tracks, np.zeros(len(xyz), dtype=int))
