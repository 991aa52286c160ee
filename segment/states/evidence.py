"""How much the classifier's probabilities count beside the likelihood (Eq S11).

Its outputs for neighbouring positions repeat the same information, so each counts for little.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.segment.states.optimization import Fit

LABEL_WEIGHT = 0.06  # per step: about 17 successive outputs count as one
COARSENESS_WEIGHT = 0.1  # broad populations add this times their squared coarseness: nodes describe them less well
CHANGE_RATE_RANGE = (0.0075, 0.02)  # of the mode, per step, over which the prior's exponent falls


@dataclass(frozen=True)
class EvidenceWeights:
    """The exponents of the classifier's probabilities. The defaults hold its labels fixed.

    Attributes
    ----------
    labels : when the states are chosen, and when steps are labelled.
    fit : when parameters are estimated. It is 0 for narrow populations, because the classifier misses brief visits.
    prior_exponent : of the file's mean probability of each mode, by which the probabilities are first divided.
        The classifier has allowed for how common a mode is, and the chain does that again, once for each visit.
    """

    labels: float = 1.0
    fit: float = 1.0
    prior_exponent: float = 0.0


def choose_evidence_weights(fit: Fit) -> EvidenceWeights:
    """Return the weights for data in which the mode changes as often, and the populations are as broad, as in `fit`."""
    modes = np.array(fit.model.modes)
    change_rate = fit.expectation.exit_counts.sum(axis=0)[modes[:, None] != modes].sum() / fit.step_counts.sum()
    fit_weight = COARSENESS_WEIGHT * fit.coarseness**2
    # Where visits are brief or the classifier counts for much, the chain's share of the prior is small.
    relative_rate = (np.clip(change_rate, *CHANGE_RATE_RANGE) + fit_weight / 4) / CHANGE_RATE_RANGE[0]
    return EvidenceWeights(fit_weight + LABEL_WEIGHT, fit_weight, float(relative_rate**-3))
