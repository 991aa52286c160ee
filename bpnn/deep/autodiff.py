"""Reverse-mode automatic differentiation: Dosset's chain rule, applied to any graph of operations.

Each operation returns a Node that stores, for each of its inputs, a function from the gradient of the
output to the gradient of that input. Rows are examples and columns are units. There are far more rows
than columns, so arrays are column-major (order="F"): NumPy is fastest along long contiguous axes.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

type BackwardFunction = Callable[[np.ndarray], np.ndarray]

_creation_counter = count()


class Node:
    """An array in a computation graph.

    Parameters
    ----------
    value : the array.
    *parents : for each input of the operation that produced `value`, its Node and its backward function.
    requires_grad : True for weights. A Node inherits it from its parents.
    """

    def __init__(self, value: np.ndarray, *parents: tuple[Node, BackwardFunction], requires_grad: bool = False) -> None:
        self.value = value
        # Parents that need no gradient are dropped, so inference frees each activation after its last use.
        self.parents = [(node, backward) for node, backward in parents if node.requires_grad]
        self.requires_grad: bool = requires_grad or bool(self.parents)
        self.creation_index = next(_creation_counter)


def backpropagate(output: Node, output_gradient: np.ndarray) -> dict[Node, np.ndarray]:
    """Apply the chain rule from dE/d(`output`) back to the weights, and return dE/d(weights) for each weight Node."""
    pending: dict[Node, np.ndarray] = {output: output_gradient}
    weight_gradients: dict[Node, np.ndarray] = {}
    while pending:
        # Reverse creation order is a topological order: all consumers of the newest node are done.
        node = max(pending, key=lambda node: node.creation_index)
        gradient = pending.pop(node)
        for parent, backward in node.parents:
            totals = pending if parent.parents else weight_gradients
            contribution = backward(gradient)
            totals[parent] = totals[parent] + contribution if parent in totals else contribution
    return weight_gradients


def dense(x: Node, weights: Node, bias: Node | None = None) -> Node:
    """Return y = x W + b, for x of shape (rows, inputs) and W of shape (inputs, outputs)."""
    y = np.matmul(x.value, weights.value, order="F")
    parents: list[tuple[Node, BackwardFunction]] = [
        (x, lambda g: np.matmul(g, weights.value.T, order="F")),
        (weights, lambda g: x.value.T @ g),
    ]
    if bias is not None:
        y += bias.value
        parents.append((bias, lambda g: np.ones(len(g), g.dtype) @ g))
    return Node(y, *parents)


def add(a: Node, b: Node) -> Node:
    """Return a + b."""
    return Node(a.value + b.value, (a, lambda g: g), (b, lambda g: g))


def multiply(a: Node, b: Node) -> Node:
    """Return the element-wise product of a and b."""
    return Node(a.value * b.value, (a, lambda g: g * b.value), (b, lambda g: g * a.value))


def relu(x: Node) -> Node:
    """Return max(x, 0)."""
    y = x.value.clip(0, np.inf)  # faster than np.maximum with a scalar
    return Node(y, (x, lambda g: g * (y > 0)))


def log(x: Node, offset: float) -> Node:
    """Return ln(x + offset) for x >= 0. The positive `offset` bounds the result and its gradient."""
    return Node(np.log(x.value + offset), (x, lambda g: g / (x.value + offset)))


def normalise_rows(x: Node) -> Node:
    """Scale each row to a root mean square of 1 (RMSNorm), which keeps a deep network's activations in range."""
    scale = 1 / np.sqrt(_compute_mean_product(x.value, x.value) + 1e-4)
    y = x.value * scale
    return Node(y, (x, lambda g: (g - y * _compute_mean_product(g, y)) * scale))


def _compute_mean_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the mean of a·b over each row, as a column."""
    return np.einsum("ij,ij->i", a, b)[:, None] / a.shape[1]


def concatenate_columns(a: Node, b: Node) -> Node:
    """Return the columns of a, followed by those of b."""
    width = a.value.shape[1]
    return Node(np.hstack([a.value, b.value]), (a, lambda g: g[:, :width]), (b, lambda g: g[:, width:]))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return p_k = exp(s_k) / Σ exp(s) for each row of logits s."""
    by_class = np.ascontiguousarray(logits.T)  # NumPy reduces a few long rows faster than many short ones
    odds = np.exp(by_class - by_class.max(axis=0))
    return (odds / odds.sum(axis=0)).T


def compute_cross_entropy(logits: np.ndarray, classes: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the loss E = -Σ ln p(true class), and dE/d(logits): p - 1 at the true class, and p elsewhere."""
    probabilities = softmax(logits)
    true_entries = (np.arange(len(classes)), classes)
    loss = -np.log(probabilities[true_entries] + 1e-12).sum()
    gradient = probabilities
    gradient[true_entries] -= 1
    return float(loss), gradient
