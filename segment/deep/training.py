"""Train the `deep` network on a stream of simulated experiments, each of which it sees once."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.random import Generator

from diffmodes.bpnn.deep.autodiff import backpropagate, compute_cross_entropy
from diffmodes.bpnn.deep.data_parallel import WORKER_COUNT, Arrays, DataParallelTrainer
from diffmodes.bpnn.deep.muon import clip_gradient
from diffmodes.bpnn.deep.unet import UNet
from diffmodes.features.deep.network_inputs import compute_network_inputs
from diffmodes.features.gaps import interpolate_gaps, split_at_gaps
from diffmodes.features.parallel import initialize_worker
from diffmodes.features.runs import Runs
from diffmodes.segment.deep.classification import MIN_STRETCH_POSITIONS
from diffmodes.segment.deep.weights import initialise_weights
from diffmodes.segment.errors import InputError
from diffmodes.segment.models.model_file import Model, load_model, save_model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.sim.experiments.simulation import ExperimentRanges, simulate_experiments
from diffmodes.sim.modes import MODES
from diffmodes.sim.recording import Recording

ROUNDS = 320
EXPERIMENTS_PER_ROUND = {2: 275, 3: 45}  # by number of dimensions: about 1.5 million positions in all
POSITIONS_PER_UPDATE = 40_000
INITIAL_SCALE = 0.3  # experiments and mini-batches grow from this fraction of their size: small ones teach faster
PEAK_LEARNING_RATE = 0.004
WARM_UP_FRACTION = 0.005  # of the run
MAX_GRADIENT_NORM = 120.0  # of one example, over the square root of its position count
MERGED_FRACTION = 0.15  # of examples: two unrelated experiments in one file
INDEPENDENT_FRACTION = 0.1  # of examples: each stretch is classified alone
VELOCITY_PREFIX = "velocity/"  # marks the optimiser's arrays in a checkpoint


class _Example(NamedTuple):
    """One training file, and whether its stretches are classified without each other's context."""

    recording: Recording
    independent: bool


def train_deep(
    seed: int = 0,
    ranges: ExperimentRanges | None = None,
    rounds: int = ROUNDS,
    checkpoint: Path | None = None,
    progress: Progress = ignore_progress,
) -> Model:
    """Train the network from random weights, in two processes. The defaults give the shipped model.

    Parameters
    ----------
    seed : determines the initial weights and all training data.
    ranges : the bounds of the simulated experiments.
    rounds : the number of rounds, each of about 1.5 million new positions.
    checkpoint : a file that is written after each round, and resumed from if it exists. Each round has
        its own seed, so a resumed run gives the same weights.
    progress : called after each round.

    Returns
    -------
    Model, whose `about` holds the seed, the ranges and each round's mean loss in nats per position.
    """
    ranges = ranges or ExperimentRanges()
    range_lists = {name: list(bounds) for name, bounds in asdict(ranges).items()}
    settings = {"seed": seed, "ranges": range_lists, "rounds": rounds}
    if checkpoint is not None and checkpoint.exists():
        weights, velocity, losses = _load_checkpoint(checkpoint, settings)
    else:
        weights = initialise_weights(seed)
        velocity = {}
        losses = []
    with DataParallelTrainer(weights, velocity, initialize_worker) as trainer:
        for round_index in range(len(losses), rounds):
            losses.append(_train_round(trainer, seed, ranges, round_index, rounds))
            if checkpoint is not None:
                state = trainer.weights | {VELOCITY_PREFIX + name: array for name, array in trainer.velocity.items()}
                save_model(Model("checkpoint", settings | {"losses": losses}, state), checkpoint)
            progress(f"training deep, loss {losses[-1]:.4f}", round_index + 1, rounds)
    return Model("deep", settings | {"losses": losses}, trainer.weights)


def _load_checkpoint(checkpoint: Path, settings: dict[str, Any]) -> tuple[Arrays, Arrays, list[float]]:
    """Return the saved weights, velocity and losses, if they come from a run with the same settings."""
    saved = load_model(checkpoint, "checkpoint")
    if any(saved.about.get(key) != value for key, value in settings.items()):
        raise InputError(f"{checkpoint} is from a run with other settings; delete it to start again")
    weights = {name: array for name, array in saved.arrays.items() if not name.startswith(VELOCITY_PREFIX)}
    velocity = {name: saved.arrays[VELOCITY_PREFIX + name] for name in weights}
    return weights, velocity, saved.about["losses"]


def _train_round(
    trainer: DataParallelTrainer, seed: int, ranges: ExperimentRanges, round_index: int, rounds: int
) -> float:
    """Simulate one round's examples, train on them, and return their mean loss per position."""
    scale = INITIAL_SCALE + (1 - INITIAL_SCALE) * round_index / rounds
    rngs = [np.random.default_rng([seed, round_index, worker]) for worker in range(WORKER_COUNT)]
    simulate = partial(_simulate_examples, ranges=ranges, scale=scale, counts=EXPERIMENTS_PER_ROUND)
    examples = list(chain.from_iterable(trainer.map(simulate, rngs)))
    batches = list(_partition_into_batches(examples, round(scale * POSITIONS_PER_UPDATE)))
    total_loss = 0.0
    for batch_index, batch in enumerate(batches):
        learning_rate = _compute_learning_rate((round_index + batch_index / len(batches)) / rounds)
        total_loss += trainer.update_weights(_compute_gradient, batch, _count_positions(batch), learning_rate)
    return total_loss / sum(_count_positions(examples))


def _compute_learning_rate(fraction_done: float) -> float:
    """Return the rate after a fraction of the run: a brief warm-up, then a linear decay to zero."""
    warm_up = 0.05 + fraction_done / WARM_UP_FRACTION
    decay = 1 - fraction_done
    return PEAK_LEARNING_RATE * min(warm_up, decay)


def _simulate_examples(
    rng: Generator, ranges: ExperimentRanges, scale: float, counts: dict[int, int]
) -> list[_Example]:
    """Simulate one worker's part of a round. A smaller `scale` gives more experiments of fewer positions."""
    min_positions, max_positions = ranges.positions
    ranges = replace(ranges, positions=(scale * min_positions, scale * max_positions))
    examples = []
    for dims, count in counts.items():
        recordings = simulate_experiments(rng, round(count / scale / WORKER_COUNT), dims, ranges)
        while recordings:
            recording = recordings.pop()
            if recordings and rng.random() < MERGED_FRACTION:
                recording = _merge_recordings(rng, recording, recordings.pop())
            recording = _drop_short_stretches(recording)
            independent = rng.random() < INDEPENDENT_FRACTION
            if len(recording.mode):
                examples.append(_Example(recording, independent))
    return [examples[index] for index in rng.permutation(len(examples))]


def _merge_recordings(rng: Generator, first: Recording, second: Recording) -> Recording:
    """Concatenate two recordings, with the lengths of the second multiplied by a random factor."""
    length_factor = np.exp(rng.normal(0, 1.2))
    second = second._replace(track=second.track + first.track[-1] + 1, xyz=second.xyz * length_factor)
    return Recording(*(np.concatenate(columns) for columns in zip(first, second)))


def _drop_short_stretches(recording: Recording) -> Recording:
    """Remove the stretches that inference never passes to the network."""
    stretches = split_at_gaps(recording.frame, Runs.from_equal_values(recording.track))
    _, rows = stretches.select(stretches.lengths >= MIN_STRETCH_POSITIONS)
    return Recording(*(column[rows] for column in recording))


def _count_positions(examples: list[_Example]) -> list[int]:
    """Return the number of positions in each example."""
    return [len(example.recording.mode) for example in examples]


def _partition_into_batches(examples: list[_Example], batch_positions: int) -> Iterator[list[_Example]]:
    """Yield successive examples in mini-batches of about `batch_positions` positions."""
    stops = np.cumsum(_count_positions(examples))
    total_positions = stops[-1]
    batch_count = max(1, total_positions // batch_positions)
    batches = Runs.from_equal_values((stops - 1) * batch_count // total_positions)
    for start, stop in zip(batches.starts, batches.stops):
        yield examples[start:stop]


def _compute_gradient(weights: Arrays, example: _Example) -> tuple[float, Arrays]:
    """Return one example's cross-entropy, and its clipped gradient with respect to `weights`."""
    track, frame, xyz, mode = example.recording
    stretches = split_at_gaps(frame, Runs.from_equal_values(track))
    tracks = interpolate_gaps(frame, xyz, stretches)
    groups = Runs(np.ones(len(stretches)) if example.independent else np.array([len(stretches)]))

    network = UNet(len(MODES), weights, requires_grad=True)
    inputs = compute_network_inputs(tracks, groups)
    logits = network.compute_logits(*inputs, tracks.stretches.lengths, groups.lengths)
    loss, observed_gradient = compute_cross_entropy(logits.value[tracks.seen], mode)
    logit_gradient = np.zeros_like(logits.value)  # interpolated frames have no label
    logit_gradient[tracks.seen] = observed_gradient
    gradients = backpropagate(logits, logit_gradient)
    gradient = {name: gradients[node] for name, node in network.nodes.items()}
    # A file's positions share their context, so they err together: a few files would dominate each update.
    return loss, clip_gradient(gradient, MAX_GRADIENT_NORM * len(mode) ** 0.5)
