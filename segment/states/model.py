"""The parameters of the switching model, with their priors.

A state is a population of one mode. If its members differ, it is represented by quadrature nodes: a visit
to the state draws one node and keeps it. Lengths are in units of the median step, and times in frames.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from diffmodes.features.fitting.motion_models import Motion, compute_msd
from diffmodes.sim.modes import Mode

# The columns of a state's parameters. SHAPE is alpha's logit, ln radius or ln speed. LONG_RANGE is ln(D_long / D) or
# ln persistence_time. FRACTION, for a run, is 1 if it keeps its speed and 0 if its velocity is Gaussian. For anomalous
# motion it is the fraction of the exposure that blurs it, which depends on how rough the path is within a frame.
LOG_K, SHAPE, LONG_RANGE, FRACTION, K_SPREAD, SHAPE_SPREAD = MOTION_COLUMNS = range(6)
# The columns of the camera's parameters: ln of the noise variance in x and y and in z, its spread, and the exposure.
LOG_NOISE, LOG_Z_NOISE, NOISE_SPREAD, EXPOSURE = CAMERA_COLUMNS = range(4)
# The rows of the chain's parameters: the initial logits, ln of the time that a visit takes to age, and ln of the odds
# of each transition.
INITIAL, PACE, RATES = 0, 1, slice(2, None)
MODE_COLUMNS = {
    Mode.NORMAL: [LOG_K],
    Mode.DIRECTED: [LOG_K, SHAPE, LONG_RANGE, FRACTION],
    Mode.CONFINED: [LOG_K, SHAPE, LONG_RANGE],
    Mode.ANOMALOUS: [LOG_K, SHAPE, FRACTION],
    Mode.IMMOBILE: [],
}

MIN_EXPOSURE = 0.1  # frames: a shorter one counts as none
MAX_EXPOSURE = 1.4  # frames: a video filter carries one image over into the next
# One row for each column: the prior's mean and standard deviation, the standard deviation between files, and bounds.
MOTION_PRIOR = np.array(
    [
        (-1.0, 4.0, 0.5, -16, 16),
        (0.0, 3.0, 0.5, -8, 8),
        (0.0, 2.0, 0.5, -12, 12),
        (1.0, 0.15, 0.1, 0.01, 0.999),
        (0.0, 1.0, 0.1, 0.02, 3),
        (0.0, 0.7, 0.1, 0.02, 2),
    ]
)
CAMERA_PRIOR = np.array(
    [
        (-2.0, 4.0, 1.5, -16, 16),
        (-1.0, 4.0, 1.5, -16, 16),
        (0.0, 1.0, 0.2, 0.02, 3),
        (0.5, 0.5, 0.2, MIN_EXPOSURE, MAX_EXPOSURE),
    ]
)
INITIAL_PRIOR = (0.0, 3.0, 2.0, -15, 15)  # of the logit of starting in a state
PACE_PRIOR = (0.0, 0.5, 0.3, -3, 3)  # of ln of the factor on the durations of the age classes
RATE_PRIOR = (-7.0, 3.0, 2.0, -18, 1)  # of ln of the odds per step of a transition
AGEING_PRIOR = (0.0, 0.5, 0.3, -0.5, 3)  # of the exponent with which those odds grow with the age of the visit
LONG_RANGE_OFFSETS = {Mode.CONFINED: -6.0, Mode.DIRECTED: 5.0}  # so that the prior means tight traps and straight runs
MAX_ALPHA_DEVIATION = 0.98  # from 1: at 0 and at 2 the covariance is singular

NODE_COUNTS = (1, 8, 12, 16)  # of a state whose members differ in 0, 1, 2 or 3 parameters
LATTICE_GENERATORS = ((5**0.5 - 1) / 2, 3**0.5 - 1)  # irrational, so that the points never line up
NODE_WIDTH = 1.4  # the nodes are drawn this much wider than the population, so that they reach its tails


@dataclass(frozen=True)
class Nodes:
    """The quadrature nodes of all states, state after state.

    Attributes
    ----------
    state, weight : (nodes,) arrays. The weights of each state sum to 1.
    points : (3, nodes) array, the deviations of ln K, the shape and the noise, in standard deviations.
    """

    state: np.ndarray
    weight: np.ndarray
    points: np.ndarray

    @cached_property
    def membership(self) -> np.ndarray:
        """(nodes, states) float32 array of 0 and 1. A product with it sums over each state's nodes."""
        return np.eye(self.state[-1] + 1, dtype=np.float32)[self.state]


@dataclass(frozen=True)
class StateModel:
    """The structure of the model, and its parameters. Each parameter set belongs to a file or a group of files.

    Attributes
    ----------
    modes : the mode of each state.
    seen_modes : the mode that the classifier gives it. It differs where only the likelihood shows subdiffusion.
    motion : (sets, states, MOTION_COLUMNS) array.
    camera : (sets, CAMERA_COLUMNS) array.
    chain : (2 + states, states) array. A transition from a state to itself starts a new visit, as when a run reverses.
    ageing : the exponent with which those odds grow with the age of the visit; 0 for exponential lifetimes.
    has_spread : (states, 2) bool array, whether the members of a state differ in K and in the shape.
    is_camera_fitted : (CAMERA_COLUMNS,) bool array.
    has_wobble : whether the error of an immobile spot is correlated over some frames. It then has the MSD of a trap.
    has_ageing : whether `ageing` is fitted.
    resolution : a factor on the number of nodes.
    """

    modes: tuple[Mode, ...]
    seen_modes: tuple[Mode, ...]
    motion: np.ndarray
    camera: np.ndarray
    chain: np.ndarray
    ageing: float
    has_spread: np.ndarray
    is_camera_fitted: np.ndarray
    has_wobble: bool = False
    has_ageing: bool = True
    resolution: int = 1

    @property
    def state_count(self) -> int:
        """The number of states."""
        return len(self.modes)

    @cached_property
    def curves(self) -> tuple[Mode, ...]:
        """The mode whose MSD curve each state has."""
        return tuple(Mode.CONFINED if self.has_wobble and mode == Mode.IMMOBILE else mode for mode in self.modes)

    @cached_property
    def is_motion_fitted(self) -> np.ndarray:
        """(states, MOTION_COLUMNS) bool array."""
        is_fitted = np.array([[column in MODE_COLUMNS[mode] for column in MOTION_COLUMNS] for mode in self.curves])
        is_fitted[np.equal(self.modes, Mode.IMMOBILE), LONG_RANGE] = False
        is_fitted[:, K_SPREAD:] = self.has_spread
        return is_fitted

    @cached_property
    def has_transition(self) -> np.ndarray:
        """(states, states) bool array. Only a directed state follows itself, with a new heading."""
        return ~np.diag(np.not_equal(self.modes, Mode.DIRECTED))

    @property
    def parameters(self) -> np.ndarray:
        """All parameters as one vector."""
        return self.pack(self.motion, self.camera, self.chain, self.ageing)

    @cached_property
    def is_fitted(self) -> np.ndarray:
        """Which entries of `parameters` are free."""
        is_chain_fitted = np.vstack([np.full((2, self.state_count), self.state_count > 1), self.has_transition])
        return self.pack(
            self.is_motion_fitted, self.is_camera_fitted, is_chain_fitted, self.has_ageing and self.state_count > 1
        )

    @cached_property
    def prior_table(self) -> np.ndarray:
        """(5, parameters) array with the columns of MOTION_PRIOR as rows."""
        chain = np.array([INITIAL_PRIOR, PACE_PRIOR] + [RATE_PRIOR] * self.state_count)
        columns = zip(MOTION_PRIOR.T, CAMERA_PRIOR.T, chain.T[:, :, None], AGEING_PRIOR)
        return np.array([self.pack(*each) for each in columns])

    @cached_property
    def nodes(self) -> Nodes:
        """The quadrature nodes."""
        has_noise_spread = bool(self.camera[:, NOISE_SPREAD].any())
        rules = [
            build_quadrature((*has_spread, has_noise_spread), self.resolution)
            for has_spread in self.has_spread.tolist()
        ]
        points, weights = zip(*rules)
        state = np.repeat(np.arange(self.state_count), [len(each) for each in weights])
        return Nodes(state, np.concatenate(weights), np.concatenate(points, axis=1))

    def select_evidence(self, evidence: np.ndarray) -> np.ndarray:
        """Return the (states, steps) evidence for each state, from the (modes, steps) `evidence`."""
        return np.maximum(evidence[list(self.modes)], evidence[list(self.seen_modes)])

    def pack(self, motion: np.ndarray, camera: np.ndarray, chain: np.ndarray, ageing: float) -> np.ndarray:
        """Return one vector, in the order of `parameters`, from arrays that broadcast to the model's own."""
        pairs = ((motion, self.motion), (camera, self.camera), (chain, self.chain))
        return np.concatenate([*(np.broadcast_to(values, own.shape).ravel() for values, own in pairs), [ageing]])

    def unpack(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Return the arguments of `pack`."""
        motion, camera, chain = np.split(vector[:-1], [self.motion.size, self.motion.size + self.camera.size])
        shaped = motion.reshape(self.motion.shape), camera.reshape(self.camera.shape), chain.reshape(self.chain.shape)
        return *shaped, vector[-1]

    def with_parameters(self, parameters: np.ndarray) -> StateModel:
        """Return a model of the same structure with other `parameters`."""
        motion, camera, chain, ageing = self.unpack(parameters)
        return replace(self, motion=motion, camera=camera, chain=chain, ageing=ageing)

    def select_states(self, states: np.ndarray) -> StateModel:
        """Return the model of the `states` with these indices, which may repeat."""
        return replace(
            self,
            modes=tuple(self.modes[state] for state in states),
            seen_modes=tuple(self.seen_modes[state] for state in states),
            motion=self.motion[:, states],
            chain=self.chain[np.append([INITIAL, PACE], states + RATES.start)][:, states],
            has_spread=self.has_spread[states],
        )


def compute_motion(mode: Mode, columns: np.ndarray, points: np.ndarray) -> Motion:
    """Return the motion of a state's members (Eq S8).

    Parameters
    ----------
    mode : the state's mode.
    columns : (..., MOTION_COLUMNS) array, its parameters.
    points : (3, nodes) array, the members' deviations from the state's centre.

    Returns
    -------
    Motion of (..., nodes) arrays.
    """
    columns = columns[..., None]
    log_K_deviation = columns[..., K_SPREAD, :] * points[0]
    K = np.exp(columns[..., LOG_K, :] + log_K_deviation)
    shape = columns[..., SHAPE, :] + columns[..., SHAPE_SPREAD, :] * points[1]
    if mode not in LONG_RANGE_OFFSETS:
        return Motion(K * (mode != Mode.IMMOBILE), alpha=convert_logit_to_alpha(shape))
    # A member with longer steps also has a larger trap or a faster run.
    length = np.exp(shape + log_K_deviation / 2)
    long_range = np.exp(columns[..., LONG_RANGE, :] + LONG_RANGE_OFFSETS[mode])
    if mode == Mode.CONFINED:
        return Motion(K, radius=length, D_long=K * long_range)
    return Motion(K, speed=length, persistence_time=long_range)


def convert_logit_to_alpha(logit: np.ndarray) -> np.ndarray:
    """Return alpha, between 0 and 2, for any real number."""
    return 1 + MAX_ALPHA_DEVIATION * np.tanh(logit / 2)


@cache
def build_quadrature(is_varied: tuple[bool, ...], resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (3, nodes) points and (nodes,) weights for a standard normal along the dimensions that are varied.

    The points are a lattice in opposite pairs. Unlike on a grid, all differ in every coordinate, so few of them
    resolve each parameter finely. Their mean and covariance are exact.
    """
    dimension_count = sum(is_varied)
    node_count = NODE_COUNTS[dimension_count] * (resolution if dimension_count else 1)
    points = np.zeros((len(is_varied), node_count))
    if node_count == 1:
        return points, np.ones(1)
    centred_indices = np.arange(node_count) - (node_count - 1) / 2
    generators = np.array([1 / node_count, *LATTICE_GENERATORS])[:dimension_count, None]
    ranks = np.argsort(np.argsort((0.5 + generators * centred_indices) % 1))
    quantiles = (ranks + 0.5) / node_count
    normal = np.vectorize(NormalDist().inv_cdf)(quantiles)
    weights = np.exp(-(NODE_WIDTH**2 - 1) * np.sum(normal**2, axis=0) / 2)
    weights /= weights.sum()
    covariance = (normal * weights) @ normal.T
    points[list(is_varied)] = np.linalg.solve(np.linalg.cholesky(covariance), normal)
    return points, weights


def compute_node_msd(model: StateModel, motion: np.ndarray, lag: float, dimension_count: int) -> np.ndarray:
    """Return the (..., nodes) true MSD per axis at one `lag`, for (..., states, MOTION_COLUMNS) `motion`."""
    nodes = model.nodes
    parts = []
    for state, mode in enumerate(model.curves):
        members = compute_motion(mode, motion[..., state, :], nodes.points[:, nodes.state == state])
        parts.append(compute_msd(mode.label, members, np.array(lag), dimension_count, 0.0))
    return np.concatenate(parts, axis=-1)


def compute_mean_msd(model: StateModel, lag: float, dimension_count: int) -> np.ndarray:
    """Return each state's true MSD per axis at one `lag`, at the mean of the parameter sets."""
    node_msd = compute_node_msd(model, model.motion.mean(axis=0), lag, dimension_count)
    return (node_msd * model.nodes.weight) @ model.nodes.membership
