"""Data-parallel training of one network in two processes.

The weights are in shared memory. For each update, each worker computes the gradient of half the examples,
and then updates half the layers. The result does not depend on which process finishes first.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import RawArray
from typing import Any

import numpy as np

from diffmodes.bpnn.deep.muon import apply_muon_step

WORKER_COUNT = 2  # fixed, because it sets the order of the floating-point sums

type Arrays = dict[str, np.ndarray]  # by layer name
type GradientFunction = Callable[[Arrays, Any], tuple[float, Arrays]]  # (weights, example) -> (loss, gradient)
type _Buffers = list[dict[str, Any]]

_shared_arrays: list[Arrays] = []  # in each worker: the weights, the velocity, and one gradient per worker


class DataParallelTrainer(ProcessPoolExecutor):
    """A process pool that trains a network with Muon. Use it as a context manager.

    Parameters
    ----------
    weights : float32 arrays by layer name; they are copied.
    velocity : Muon's state by layer name; zero where a name is absent.
    initializer : runs in each worker when it starts.

    Attributes
    ----------
    weights, velocity : the current arrays, in shared memory.
    """

    def __init__(self, weights: Arrays, velocity: Arrays, initializer: Callable[[], None]) -> None:
        shapes = {name: array.shape for name, array in weights.items()}
        buffers = [
            {name: RawArray("f", array.size) for name, array in weights.items()} for _ in range(2 + WORKER_COUNT)
        ]
        super().__init__(WORKER_COUNT, initializer=_attach_worker, initargs=(buffers, shapes, initializer))
        self.weights, self.velocity, *_ = _view_as_arrays(buffers, shapes)
        for name in weights:
            self.weights[name][...] = weights[name]
            self.velocity[name][...] = velocity.get(name, 0)

    def update_weights(
        self, compute_gradient: GradientFunction, examples: Sequence[Any], costs: Sequence[int], learning_rate: float
    ) -> float:
        """Take one optimiser step on the summed gradient of `examples`.

        `compute_gradient` must be picklable, and maps the weights and one example to its loss and gradient. `costs` are
        the relative computing times of the examples. Returns the summed loss before the step.
        """
        accumulate = partial(_accumulate_gradients, compute_gradient)
        loss = sum(self.map(accumulate, range(WORKER_COUNT), _balance_load(examples, costs)))
        layer_sizes = [array.size for array in self.weights.values()]
        layer_names = _balance_load(list(self.weights), layer_sizes)
        list(self.map(partial(_update_layers, learning_rate), layer_names))
        return loss


def _balance_load(items: Sequence[Any], costs: Sequence[int]) -> list[list[Any]]:
    """Partition `items` among the workers: the costliest remaining one goes to the least loaded worker."""
    partitions: list[list[Any]] = [[] for _ in range(WORKER_COUNT)]
    loads = np.zeros(WORKER_COUNT)
    for index in np.argsort(costs, kind="stable")[::-1]:
        worker = loads.argmin()
        partitions[worker].append(items[index])
        loads[worker] += costs[index]
    return partitions


def _view_as_arrays(buffers: _Buffers, shapes: dict[str, tuple[int, ...]]) -> list[Arrays]:
    """Wrap shared buffers in arrays, without copying."""
    return [{name: np.frombuffer(each[name], np.float32).reshape(shapes[name]) for name in shapes} for each in buffers]


def _attach_worker(buffers: _Buffers, shapes: dict[str, tuple[int, ...]], initializer: Callable[[], None]) -> None:
    """Attach a worker process to the shared memory."""
    initializer()
    _shared_arrays[:] = _view_as_arrays(buffers, shapes)


def _accumulate_gradients(compute_gradient: GradientFunction, worker: int, examples: list[Any]) -> float:
    """Sum the gradients of `examples` into the shared gradient number `worker`, and return their summed loss."""
    weights, _, *worker_gradients = _shared_arrays
    total_gradient = worker_gradients[worker]
    for array in total_gradient.values():
        array.fill(0)
    total_loss = 0.0
    for example in examples:
        loss, gradient = compute_gradient(weights, example)
        total_loss += loss
        for name, array in gradient.items():
            total_gradient[name] += array
    return total_loss


def _update_layers(learning_rate: float, layer_names: list[str]) -> None:
    """Apply the sum of all workers' gradients to the named layers."""
    weights, velocity, *worker_gradients = _shared_arrays
    for name in layer_names:
        gradient = np.add.reduce([each[name] for each in worker_gradients])
        apply_muon_step(weights[name], velocity[name], gradient, learning_rate)
