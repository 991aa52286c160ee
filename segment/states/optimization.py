"""Maximise the posterior density of the parameters, by a quasi-Newton method that starts from the EM step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diffmodes.segment.states.gradient import compute_gradient
from diffmodes.segment.states.likelihood import Expectation, run_e_step
from diffmodes.segment.states.model import K_SPREAD, NOISE_SPREAD, StateModel
from diffmodes.segment.states.steps import Batch

MAX_ITERATION_COUNT = 40  # bounds the time; most fits take under ten
MAX_CHANGE = 1.5  # of any parameter in one iteration
STEP_LENGTHS = (1.0, 0.3, 0.1, 0.02)  # of the line search, which takes the first that gains
MEMORY_LENGTH = 6  # the number of earlier iterations that correct the curvature
MAX_COARSENESS = 3.0  # beyond this, the nodes say almost nothing about a visit
RUGGEDNESS = 5e-4  # of the objective, per step and squared unit of coarseness
REMAINING_GAIN_FACTOR = 10  # all later iterations together rarely gain more than this many times the next one


@dataclass(frozen=True)
class Prior:
    """A normal prior on `StateModel.parameters`, with its (parameters, parameters) `precision`."""

    mean: np.ndarray
    precision: np.ndarray

    def compute_log_density(self, parameters: np.ndarray) -> float:
        """Return the log-density, less a constant."""
        deviation = parameters - self.mean
        return -deviation @ self.precision @ deviation / 2


@dataclass(frozen=True)
class Fit:
    """A model, its E-step, and `objective`: the log-likelihood plus the log-prior."""

    model: StateModel
    expectation: Expectation
    objective: float

    @cached_property
    def coarseness(self) -> float:
        """The mean over the steps of their state's squared spreads. The larger it is, the farther apart the nodes."""
        model = self.model
        variances = np.sum(model.motion[..., K_SPREAD:] ** 2, axis=2) + model.camera[:, [NOISE_SPREAD]] ** 2
        return min(float(np.average(variances.mean(axis=0), weights=self.step_counts)), MAX_COARSENESS)

    @property
    def ruggedness(self) -> float:
        """The change of the objective that comes from where the nodes happen to lie. A smaller gain means nothing."""
        return RUGGEDNESS * self.step_counts.sum() * self.coarseness**2

    @cached_property
    def step_counts(self) -> np.ndarray:
        """(states,) array, the expected number of steps in each state."""
        return self.expectation.posterior.sum(axis=2).sum(axis=0) @ self.model.nodes.membership

    @property
    def visit_counts(self) -> np.ndarray:
        """(states,) array, the expected number of visits to each state."""
        return self.expectation.initial_counts + self.expectation.exit_counts.sum(axis=(0, 1))


def build_prior(model: StateModel) -> Prior:
    """Return the weak prior on the mean of the parameter sets, and the closer one on their deviations from it."""
    mean, sd, file_sd, _, _ = model.prior_table
    set_count = len(model.camera)
    motion, camera, _, _ = model.unpack(np.arange(len(mean)))
    precision = np.diag(sd**-2)
    for indices in np.hstack([motion.reshape(set_count, -1), camera]).T:
        averaging = np.full((set_count, set_count), 1 / set_count)
        deviation = (np.eye(set_count) - averaging) / file_sd[indices[0]] ** 2
        precision[np.ix_(indices, indices)] = deviation + averaging / set_count / sd[indices[0]] ** 2
    return Prior(mean, precision * np.outer(model.is_fitted, model.is_fitted))


def maximize_posterior(
    model: StateModel,
    batch: Batch,
    evidence_weight: float,
    tolerance: float,
    prior: Prior | None = None,
    required_objective: float = -np.inf,
) -> Fit:
    """Return the fit from the starting point `model`.

    Parameters
    ----------
    model, batch, evidence_weight : see `run_e_step`.
    tolerance : the fit ends when the last iteration gained less, and the next is expected to.
    prior : by default `build_prior`. A parameter with a precision of 0 is held fixed.
    required_objective : the fit also ends when its progress is too slow to reach this value.
    """
    prior = prior or build_prior(model)
    is_fitted = np.diag(prior.precision) > 0
    lower, upper = np.where(is_fitted, model.prior_table[3:], [[-np.inf], [np.inf]])

    def evaluate(parameters: np.ndarray) -> Fit:
        parameters = parameters.clip(lower, upper)
        candidate = model.with_parameters(parameters)
        expectation = run_e_step(candidate, batch, evidence_weight)
        return Fit(candidate, expectation, expectation.log_likelihood + prior.compute_log_density(parameters))

    fit = evaluate(model.parameters)
    history: list[tuple[np.ndarray, np.ndarray]] = []
    gain = np.inf
    for _ in range(MAX_ITERATION_COUNT):
        parameters = fit.model.parameters
        gradient, information = compute_gradient(fit.model, batch, fit.expectation)
        gradient -= prior.precision @ (parameters - prior.mean)
        is_free = is_fitted & np.where(gradient > 0, parameters < upper, parameters > lower)
        history = [*history[-MEMORY_LENGTH:], (parameters, gradient)]
        change = np.zeros_like(parameters)
        change[is_free] = _find_direction(history, information + prior.precision, is_free)
        next_gain = max(gain, gradient @ change / 2)
        if (
            next_gain < tolerance + fit.ruggedness
            or fit.objective + REMAINING_GAIN_FACTOR * next_gain < required_objective
        ):
            break
        change /= max(1, np.abs(change).max() / MAX_CHANGE)
        candidates = (evaluate(parameters + length * change) for length in STEP_LENGTHS)
        improved = next((each for each in candidates if each.objective > fit.objective), None)
        if improved is None and (len(history) == 1 or next_gain < 5 * tolerance):
            break
        if improved is None:
            history = []
            continue
        gain = improved.objective - fit.objective
        fit = improved
    return fit


def _find_direction(
    history: list[tuple[np.ndarray, np.ndarray]], information: np.ndarray, is_free: np.ndarray
) -> np.ndarray:
    """Return the L-BFGS step of the free parameters, from the (parameters, gradient) of each recent iteration."""
    parameters, gradients = np.moveaxis(np.array(history)[:, :, is_free], 1, 0)
    pairs = [
        (move, drop) for move, drop in zip(np.diff(parameters, axis=0), -np.diff(gradients, axis=0)) if move @ drop > 0
    ]
    direction = gradients[-1]
    factors = []
    for move, drop in reversed(pairs):
        factors.append(move @ direction / (move @ drop))
        direction = direction - factors[-1] * drop
    direction = np.linalg.solve(information[np.ix_(is_free, is_free)], direction)
    for move, drop in pairs:
        direction += move * (factors.pop() - drop @ direction / (move @ drop))
    return direction
