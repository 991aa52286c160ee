"""Fit a candidate model, and compare it with the best so far by the Bayesian information criterion (BIC)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diffmodes.segment.states.criteria import compute_penalty
from diffmodes.segment.states.initialization import KnownCamera
from diffmodes.segment.states.likelihood import compute_log_likelihood
from diffmodes.segment.states.model import (
    StateModel,
)
from diffmodes.segment.states.optimization import Fit, build_prior, maximize_posterior
from diffmodes.segment.states.steps import Batch
from diffmodes.sim.modes import Mode

TOLERANCE = 0.5  # of the fits, in log-likelihood


@dataclass(frozen=True)
class Search:
    """The data and the settings that all candidates share."""

    batch: Batch
    allowed: Sequence[Mode]
    known: KnownCamera
    evidence_weight: float = 1.0
    penalty_factor: float = 1.0

    def compute_penalty(self, model: StateModel, step_counts: np.ndarray) -> float:
        """Return the part of the BIC's penalty that applies."""
        return self.penalty_factor * compute_penalty(model, step_counts)

    def fit(self, model: StateModel, required_objective: float = -np.inf) -> Fit:
        """Fit a candidate. The fit is abandoned if it will not reach `required_objective`."""
        return maximize_posterior(model, self.batch, self.evidence_weight, TOLERANCE, None, required_objective)

    def evaluate(self, model: StateModel) -> float:
        """Return the objective of `model` as it is."""
        log_likelihood = compute_log_likelihood(model, self.batch, self.evidence_weight)
        return log_likelihood + build_prior(model).compute_log_density(model.parameters)

    def try_candidate(self, best: Fit, model: StateModel, step_counts: np.ndarray) -> Fit:
        """Return the fit of `model`, whose states have about `step_counts`, if its BIC is better, or else `best`."""
        growth = np.sign(np.count_nonzero(model.is_fitted) - np.count_nonzero(best.model.is_fitted))
        best_score = best.objective + growth * best.ruggedness - self.compute_penalty(best.model, best.step_counts)
        fit = self.fit(model, best_score + self.compute_penalty(model, step_counts))
        return fit if fit.objective - self.compute_penalty(fit.model, fit.step_counts) > best_score else best
