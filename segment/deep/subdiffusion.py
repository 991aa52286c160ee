"""Recognise subdiffusion in long stretches whose steps are mostly localisation noise.

There the network confuses it with slow free motion and with immobility: the three differ only in how the MSD
grows over hundreds of frames. The likelihood of the whole stretch measures that growth directly.
"""

import numpy as np

from diffmodes.features.deep.mixtures import fit_mixture_counts
from diffmodes.features.deep.position_spectra import Growth, compute_growth_likelihoods
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import Mode

MIN_STRETCH_POSITIONS = 200
MAX_STEP_CORRELATION = -1 / 3  # of successive steps: its value where the noise's variance equals a free step's
MIN_MSD_GROWTH = 2.0  # the mean MSD over all pairs of positions, divided by the MSD at lag 1
CONFUSED_MODES = [Mode.NORMAL, Mode.IMMOBILE]
MIN_CONFUSED_PROBABILITY = 0.8  # of these modes and anomalous together
MAX_PROBABILITY_VARIANCE = 0.15  # within a stretch, summed over the modes. More indicates a switch of mode.
PSEUDOCOUNTS = {Growth.LINEAR: 1.0, Growth.PLATEAU: 1.0, Growth.SUBDIFFUSIVE: 0.2}


def reassign_subdiffusion(probabilities: np.ndarray, xyz: np.ndarray, stretches: Runs, groups: Runs) -> np.ndarray:
    """Move probability from normal and immobile to anomalous, as far as a stretch's MSD grows subdiffusively.

    Parameters
    ----------
    probabilities : (positions, modes) outputs of the network.
    xyz : (positions, dims) coordinates, in any length unit.
    stretches : the partition of the positions.
    groups : the partition of the stretches into experiments, each of which has its own prior.

    Returns
    -------
    (positions, modes) probabilities.
    """
    is_eligible = _is_long_and_noisy(xyz, stretches) & _is_confusable(probabilities, stretches)
    if not is_eligible.any():
        return probabilities
    eligible, rows = stretches.select(is_eligible)
    likelihoods = compute_growth_likelihoods(xyz[rows], eligible)
    pseudocounts = np.array([PSEUDOCOUNTS[growth] for growth in Growth])
    eligible_groups = Runs.from_equal_values(groups.run_index[is_eligible])
    posterior = likelihoods * fit_mixture_counts(likelihoods, pseudocounts, eligible_groups)
    subdiffusive_probability = posterior[:, Growth.SUBDIFFUSIVE] / posterior.sum(axis=1)

    confused_cells = np.ix_(rows, CONFUSED_MODES)
    transferred = probabilities[confused_cells] * eligible.repeat(subdiffusive_probability)[:, None]
    reassigned = probabilities.copy()
    reassigned[confused_cells] -= transferred
    reassigned[rows, Mode.ANOMALOUS] += transferred.sum(axis=1)
    return reassigned


def _is_long_and_noisy(xyz: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return which stretches are long, have steps that are mostly noise, and yet have an MSD that grows."""
    steps = stretches.diff(xyz)
    first_msd = stretches.mean(np.vecdot(steps, steps))
    step_covariance = stretches.mean(np.vecdot(steps, np.roll(steps, 1, axis=0)))
    mean_msd = 2 * _compute_total_variance(xyz, stretches)
    is_long = stretches.lengths >= MIN_STRETCH_POSITIONS
    is_noisy = step_covariance < MAX_STEP_CORRELATION * first_msd
    return is_long & is_noisy & (mean_msd > MIN_MSD_GROWTH * first_msd)


def _is_confusable(probabilities: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return in which stretches the network sees no transport, no trap and no clear switch of mode."""
    confused_probability = probabilities[:, [*CONFUSED_MODES, Mode.ANOMALOUS]].sum(axis=1)
    is_steady = _compute_total_variance(probabilities, stretches) < MAX_PROBABILITY_VARIANCE
    return is_steady & (stretches.mean(confused_probability) > MIN_CONFUSED_PROBABILITY)


def _compute_total_variance(values: np.ndarray, stretches: Runs) -> np.ndarray:
    """Return the variance of (rows, columns) `values` within each stretch, summed over the columns."""
    deviations = values - stretches.repeat(stretches.mean(values))
    return stretches.mean(np.vecdot(deviations, deviations))
