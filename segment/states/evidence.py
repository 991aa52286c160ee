"""How much the classifier's probabilities count beside the likelihood (Eq S11).

Its outputs for neighbouring positions repeat the same information, so each counts for little.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.segment.states.optimization import Fit

WEIGHT_PER_VISIT = 4.0  # the sum of the exponents over a visit of the mean length
WEIGHT_RANGE = (0.03, 0.08)  # per step
SELECTION_WEIGHT = 0.06  # per step, while states are added and removed
COARSENESS_WEIGHT = 0.1  # broad populations add this times their squared coarseness: nodes describe them less well


@dataclass(frozen=True)
class EvidenceWeights:
    """The exponents of the classifier's probabilities. The defaults hold its labels fixed.

    Attributes
    ----------
    labels, selection : when steps are labelled, and when the states are chosen.
    fit : when parameters are estimated. It is 0 for narrow populations, because the classifier misses brief visits.
    prior_exponent : of the file's mean probability of each mode, by which the probabilities are first divided.
        The classifier has allowed for how common a mode is, and the chain does that again, once for each visit.
    """

    labels: float = 1.0
    selection: float = 1.0
    fit: float = 1.0
    prior_exponent: float = 0.0


def choose_evidence_weights(fit: Fit) -> EvidenceWeights:
    """Return the weights for data in which the mode changes as often, and the populations are as broad, as in `fit`."""
    modes = np.array(fit.model.modes)
    change_rate = fit.expectation.exit_counts.sum(axis=0)[modes[:, None] != modes].sum() / fit.step_counts.sum()
    weight = float(np.clip(WEIGHT_PER_VISIT * change_rate, *WEIGHT_RANGE))
    fit_weight = COARSENESS_WEIGHT * fit.coarseness**2
    prior_exponent = (WEIGHT_RANGE[0] / (fit_weight + weight)) ** 3
    return EvidenceWeights(fit_weight + weight, fit_weight + SELECTION_WEIGHT, fit_weight, prior_exponent)
