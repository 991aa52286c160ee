"""Keep a file's context from overruling a stretch's own evidence for or against transport.

The network minimises the expected error, so it gives a doubtful track its file's commonest mode. For weak
transport against free diffusion that erases minorities, because whole tracks are doubtful.
"""

import numpy as np

from diffmodes.features.deep.stretch_statistics import get_transport_evidence
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode

MIN_STRETCH_FRAMES = 50  # a shorter stretch gives too uncertain a D to judge its net displacement
MAX_LOG_ODDS_DEVIATION = 1.0  # log-odds that vary more within a stretch indicate a switch of mode
MIN_STEADY_FRACTION = 0.5  # of a file's stretches without a switch: the mixture gives each stretch one speed
MIN_LOG_BAYES_FACTOR = 4.0  # for any transport in a file: among free tracks, a few go far by chance
PRIOR_DISCOUNT = 2.0  # from log-odds that favour transport: the mixture explains free tracks by slow speeds too
MAX_SHIFT_PER_EVIDENCE = 2.0  # the shift is at most this multiple of the log-likelihood ratio
MAX_LOG_ODDS_SHIFT = 4.0  # beyond this, the network sees what a net displacement hides, such as a reversal


def restore_minorities(logits: np.ndarray, statistics: np.ndarray, stretches: Runs, groups: Runs) -> np.ndarray:
    """Move the odds of directed against normal to those of the speed mixture, where a stretch opposes its file.

    The odds only ever move towards the file's minority.

    Parameters
    ----------
    logits : (frames, modes) outputs of the network.
    statistics : (stretches, 19) result of `compute_stretch_statistics`.
    stretches : the partition of the frames.
    groups : the partition of the stretches into experiments.

    Returns
    -------
    (frames, modes) logits.
    """
    log_odds = logits[:, Mode.DIRECTED] - logits[:, Mode.NORMAL]
    network_log_odds = stretches.mean(log_odds)
    is_steady = stretches.mean(log_odds**2) - network_log_odds**2 < MAX_LOG_ODDS_DEVIATION**2
    log_likelihood_ratio, log_prior_odds = get_transport_evidence(statistics)
    opposes_prior = log_likelihood_ratio * log_prior_odds < 0

    # ln of a net displacement's likelihood in the mixture, over its likelihood if no stretch were transported
    log_bayes_factor = np.logaddexp(0, log_prior_odds + log_likelihood_ratio) - np.logaddexp(0, log_prior_odds)
    has_transport = groups.sum(log_bayes_factor) > MIN_LOG_BAYES_FACTOR
    is_mixture = groups.repeat(has_transport & (groups.mean(is_steady) > MIN_STEADY_FRACTION))
    is_eligible = is_mixture & is_steady & opposes_prior & (stretches.lengths >= MIN_STRETCH_FRAMES)

    mixture_log_odds = log_likelihood_ratio + log_prior_odds - np.clip(log_prior_odds, 0, PRIOR_DISCOUNT)
    max_shift = np.clip(MAX_SHIFT_PER_EVIDENCE * log_likelihood_ratio, -MAX_LOG_ODDS_SHIFT, MAX_LOG_ODDS_SHIFT)
    shift = np.clip(mixture_log_odds - network_log_odds, np.minimum(max_shift, 0), np.maximum(max_shift, 0))
    shifted = logits.copy("F")
    shifted[:, Mode.DIRECTED] += stretches.repeat(shift * is_eligible)
    return shifted
