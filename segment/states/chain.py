"""The Markov chain: how visits age, end, and lead to one another.

A step is conditioned only on displacements of its own visit, so a hidden state is a pair: the age class of the
visit, and its node. The first visit of a piece has a class of its own, the last, because its age is unknown.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.segment.states.model import INITIAL, PACE, RATES, StateModel

AGE_ORDERS = np.array([0, 1, 3, 5, 7, 7])  # the number of earlier displacements that each age class uses
AGE_DURATIONS = np.array([1, 3, 12, 48, np.inf])  # the usual number of steps in each class
RELATIVE_AGES = np.array([1, 3, 10, 40, 100]) / 40  # the typical age in each class
AGE_COUNT = len(AGE_ORDERS)
MAX_DENSE_SIZE = 100  # hidden states: up to here, one product with the full matrix is the fastest transition


@dataclass(frozen=True)
class Chain:
    """The probabilities of the chain. All arrays may have leading axes.

    Attributes
    ----------
    initial : (states,) array, that a piece starts in each state.
    exits : (ages, states, states) array, that a visit ends after a step, by the state of the next visit.
    promotions, stays : (ages, states) arrays, that it continues in the next age class, or in its own.
    """

    initial: np.ndarray
    exits: np.ndarray
    promotions: np.ndarray
    stays: np.ndarray


def compute_chain(logits: np.ndarray, ageing: np.ndarray | float, has_transition: np.ndarray) -> Chain:
    """Return the chain for `StateModel.chain` and `ageing` (Eq S10).

    The first visit ends at the reciprocal of the mean lifetime, as visits of unknown age do on average.
    """
    odds = np.exp(logits[..., None, RATES, :]) * has_transition
    aged_odds = odds * (RELATIVE_AGES ** np.expand_dims(ageing, -1))[..., None, None]
    exits = aged_odds / (1 + aged_odds.sum(axis=-1, keepdims=True))
    hazards = np.maximum(exits.sum(axis=-1), 1e-30)
    durations = 1 + (AGE_DURATIONS[:, None] - 1) * np.exp(logits[..., None, PACE, :])
    promotions = (1 - hazards) / durations
    sojourns = 1 / (hazards + promotions)
    arrivals = np.cumulative_prod(promotions * sojourns, axis=-2, include_initial=True)[..., :-1, :]
    times = arrivals * sojourns  # the expected number of a visit's steps in each class
    mean_exits = np.sum(exits * times[..., None], axis=-3) / times.sum(axis=-2)[..., None]

    exits = np.concatenate([exits, mean_exits[..., None, :, :]], axis=-3)
    promotions = np.concatenate([promotions, 0 * promotions[..., :1, :]], axis=-2)
    weights = np.exp(logits[..., INITIAL, :])
    stays = np.maximum(1 - exits.sum(axis=-1) - promotions, 0)
    return Chain(weights / weights.sum(axis=-1, keepdims=True), exits, promotions, stays)


@dataclass(frozen=True)
class SparseTransition:
    """A transition matrix with a diagonal, one more diagonal at `offset`, and a part of low rank, `left @ right`."""

    diagonal: np.ndarray
    shifted: np.ndarray
    offset: int
    left: np.ndarray
    right: np.ndarray
    __array_ufunc__ = None  # so that NumPy leaves `vectors @ self` to `__rmatmul__`

    def __rmatmul__(self, vectors: np.ndarray) -> np.ndarray:
        product = vectors @ self.left @ self.right
        product += vectors * self.diagonal
        if self.offset > 0:
            product[..., self.offset :] += vectors[..., : -self.offset] * self.shifted
        else:
            product[..., : self.offset] += vectors[..., -self.offset :] * self.shifted
        return product

    @property
    def ndim(self) -> int:
        """As for an array: 3 if it holds several matrices."""
        return self.left.ndim

    @property
    def mT(self) -> SparseTransition:
        """The transposed matrix."""
        return SparseTransition(self.diagonal, self.shifted, -self.offset, self.right.T, self.left.T)


def build_hidden_chain(model: StateModel, floor: float) -> tuple[np.ndarray, np.ndarray | SparseTransition]:
    """Return the float32 initial distribution and transition matrix of the hidden states, ordered by age and node.

    Every hidden state can be entered with at least the probability `floor`, so that no step is impossible.
    A leading axis of `model.chain` and `model.ageing` gives several of each.
    """
    nodes = model.nodes
    node_count = len(nodes.state)
    hidden_count = AGE_COUNT * node_count
    chain = compute_chain(model.chain, model.ageing, model.has_transition)
    leading_shape = chain.initial.shape[:-1]
    initial = np.full((*leading_shape, 1, hidden_count), floor, dtype=np.float32)
    initial[..., 0, -node_count:] += chain.initial[..., nodes.state] * nodes.weight
    # A visit that ends draws its next state, and then a node of that state. The last column and row add the floor.
    exits = np.ones((*leading_shape, hidden_count, model.state_count + 1), dtype=np.float32)
    exits[..., :-1] = chain.exits[..., nodes.state, :].reshape(*leading_shape, hidden_count, -1)
    entries = np.zeros((model.state_count + 1, hidden_count), dtype=np.float32)
    entries[:-1, :node_count] = nodes.membership.T * nodes.weight
    entries[-1] = floor
    stays, promotions = (
        each[..., nodes.state].reshape(*leading_shape, 1, -1).astype(np.float32)
        for each in (chain.stays, chain.promotions)
    )
    transition = SparseTransition(stays, promotions[..., :-node_count], node_count, exits, entries)
    if hidden_count <= MAX_DENSE_SIZE:
        return initial, np.eye(hidden_count, dtype=np.float32) @ transition
    return initial, transition
