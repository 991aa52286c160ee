"""A U-Net that classifies every row of many sequences, which share context within groups.

It processes single rows, then cells of 4 and of 16 rows, and then upsamples again. Coarse cells give a
wide receptive field at little cost. Between convolutions it pools: statistics of a hidden layer over
each sequence, and over each group of sequences, are added to every row.
"""

from dataclasses import dataclass, replace

import numpy as np
lazy from numpy.random import Generator

from diffmodes.bpnn.deep.autodiff import Node, add, concatenate_columns, dense, log, multiply, normalise_rows, relu
from diffmodes.bpnn.deep.sequences import (
    Sequences,
    average_rows,
    broadcast_rows,
    pack_cells,
    stack_neighbours,
    unpack_cells,
)

DOWNSAMPLING_FACTOR = 4  # rows per cell, from one level to the next
POOL = "pool"
SUMMARY_WIDTH = 48  # units in the embedding of a sequence's own inputs
HISTOGRAM_BINS = 32
TYPICAL_ROW_COUNT = 300
MAX_ROW_COUNT = 12_000  # larger counts are clipped to this: training saw few larger groups


@dataclass(frozen=True)
class Level:
    """One resolution of the U-Net.

    Attributes
    ----------
    width : the number of units.
    down, up : the residual blocks before and after the next coarser level. Each is POOL, or the dilation of a
        convolution, where 0 means a kernel of size 1.
    """

    width: int
    down: tuple[int | str, ...]
    up: tuple[int | str, ...] = ()


LEVELS = (
    Level(40, down=(0,), up=(1,)),
    Level(64, down=(1, POOL, 2, 4), up=(1, POOL, 2, 4, POOL, 1, 2)),
    Level(96, down=(1, POOL, 2, 4, POOL, 8, 1, POOL, 2)),
)


@dataclass(frozen=True)
class _Context:
    """What the blocks of one level need besides their input."""

    depth: int
    sequences: Sequences  # partitions this level's rows
    groups: Sequences  # partitions the sequences
    summary: Node  # (n_sequences, SUMMARY_WIDTH)


class UNet:
    """The network of the `deep` method.

    Parameters
    ----------
    n_outputs : the number of classes.
    weights : arrays by layer name.
    rng : if given, layers that `weights` lacks are initialised on first use.
    levels : the architecture, from fine to coarse.
    requires_grad : record the computation graph, for `backpropagate`.
    """

    def __init__(
        self,
        n_outputs: int,
        weights: dict[str, np.ndarray],
        rng: Generator | None = None,
        levels: tuple[Level, ...] = LEVELS,
        requires_grad: bool = False,
    ) -> None:
        self.n_outputs = n_outputs
        self.rng = rng
        self.levels = levels
        self.nodes = {name: Node(value, requires_grad=requires_grad) for name, value in weights.items()}

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """The arrays, by layer name."""
        return {name: node.value for name, node in self.nodes.items()}

    def compute_logits(
        self, row_inputs: np.ndarray, sequence_inputs: np.ndarray, lengths: np.ndarray, group_sizes: np.ndarray
    ) -> Node:
        """Run the network on (rows, m) and (sequences, n) inputs, and return the (rows, n_outputs) logits.

        `lengths` counts the rows of each sequence, and `group_sizes` the successive sequences of each group.
        """
        width = self.levels[0].width
        x = self._apply_dense("input", Node(row_inputs), width)
        summary = relu(self._apply_dense("summary", Node(sequence_inputs), SUMMARY_WIDTH))
        context = _Context(0, Sequences(lengths), Sequences(group_sizes), summary)
        sequence_bias = self._apply_dense("summary.input", summary, width, gain=0.3, has_bias=False)
        x = add(x, broadcast_rows(sequence_bias, context.sequences))
        x = self._apply_level(x, context)
        return self._apply_dense("output", normalise_rows(x), self.n_outputs, gain=0.1)

    def _apply_level(self, x: Node, context: _Context) -> Node:
        """Apply one level's residual blocks, with the coarser levels between `down` and `up`."""
        level = self.levels[context.depth]
        for index, block in enumerate(level.down + level.up):
            if index == len(level.down):
                x = add(x, self._apply_coarser_level(x, context))
            name = f"{context.depth}.{index}"
            if block == POOL:
                residual = self._apply_pooling(name, normalise_rows(x), context)
            else:
                residual = self._apply_gated_convolution(name, normalise_rows(x), context.sequences, int(block))
            x = add(x, residual)
        return x

    def _apply_coarser_level(self, x: Node, context: _Context) -> Node:
        """Downsample, apply the next level, and upsample."""
        depth = context.depth
        cells, padded_index = context.sequences.downsample(DOWNSAMPLING_FACTOR)
        packed = pack_cells(x, padded_index, DOWNSAMPLING_FACTOR)
        coarse = self._apply_dense(f"{depth}.pack", packed, self.levels[depth + 1].width)
        coarse = self._apply_level(coarse, replace(context, depth=depth + 1, sequences=cells))
        packed = self._apply_dense(f"{depth}.unpack", normalise_rows(coarse), packed.value.shape[1])
        return unpack_cells(packed, padded_index, DOWNSAMPLING_FACTOR)

    def _apply_gated_convolution(self, name: str, x: Node, sequences: Sequences, dilation: int) -> Node:
        """Multiply two convolutions, one of them rectified (a gated linear unit), and mix the products."""
        width = x.value.shape[1]
        if dilation:
            x = stack_neighbours(x, sequences, dilation)
        gate = relu(self._apply_dense(f"{name}.gate", x, width))
        value = self._apply_dense(f"{name}.value", x, width, has_bias=False)
        return self._apply_dense(f"{name}.mix", multiply(gate, value), width, gain=0.1, has_bias=False)

    def _apply_pooling(self, name: str, x: Node, context: _Context) -> Node:
        """Compute one vector per sequence from statistics of itself and of its group, and repeat it for its rows."""
        width = x.value.shape[1]
        embedding = relu(self._apply_dense(f"{name}.embedding", x, width))
        sequence_mean = average_rows(embedding, context.sequences)
        means = _describe_means(sequence_mean, context)
        population = self._describe_population(name, sequence_mean, context)
        mean_term = self._apply_dense(f"{name}.hidden", means, width)
        population_term = self._apply_dense(f"{name}.population", population, width, gain=0.5, has_bias=False)
        hidden = relu(add(mean_term, population_term))
        return broadcast_rows(self._apply_dense(f"{name}.output", hidden, width, gain=0.1), context.sequences)

    def _describe_population(self, name: str, sequence_mean: Node, context: _Context) -> Node:
        """Return each sequence's summary, its membership of learned bins, and its group's histogram over them.

        A mean over rows cannot distinguish a minority of sequences from a weak tendency in all. A histogram can.
        """
        description = concatenate_columns(sequence_mean, context.summary)
        membership = relu(self._apply_dense(f"{name}.bins", description, HISTOGRAM_BINS))
        histogram = average_rows(membership, context.groups, weights=context.sequences.lengths)
        log_histogram = broadcast_rows(log(histogram, offset=0.02), context.groups)
        return concatenate_columns(concatenate_columns(context.summary, membership), log_histogram)

    def _apply_dense(self, name: str, x: Node, n_outputs: int, gain: float = 1.0, has_bias: bool = True) -> Node:
        """Apply the layer `name`. A new one has weights of standard deviation gain / √inputs, and no offset."""
        if self.rng is not None and name not in self.nodes:
            n_inputs = x.value.shape[1]
            initial_weights = self.rng.normal(0, gain / np.sqrt(n_inputs), (n_inputs, n_outputs))
            self.nodes[name] = Node(initial_weights.astype(x.value.dtype))
            if has_bias:
                self.nodes[f"{name}.bias"] = Node(np.zeros(n_outputs, x.value.dtype))
        bias = self.nodes[f"{name}.bias"] if has_bias else None
        return dense(x, self.nodes[name], bias)


def _describe_means(sequence_mean: Node, context: _Context) -> Node:
    """Return the logarithms of each sequence's mean, of its group's mean, and of the row counts behind both."""
    lengths = context.sequences.lengths
    groups = context.groups
    group_mean = broadcast_rows(average_rows(sequence_mean, groups, weights=lengths), groups)
    # The logarithm separates rare from absent, and the counts say how precise each mean is.
    log_means = log(concatenate_columns(sequence_mean, group_mean), offset=0.05)
    group_lengths = np.repeat(np.add.reduceat(lengths, groups.starts), groups.lengths)
    row_counts = np.stack([lengths, group_lengths], axis=1) * DOWNSAMPLING_FACTOR**context.depth
    log_counts = np.log(np.minimum(row_counts, MAX_ROW_COUNT) / TYPICAL_ROW_COUNT)
    return concatenate_columns(log_means, Node(log_counts.astype(sequence_mean.value.dtype)))
