"""The `deep` network's weights: initialisation, and migration from older model formats."""

import numpy as np

from diffmodes.bpnn.deep.unet import UNet
from diffmodes.features.deep.network_inputs import compute_network_inputs
from diffmodes.features.gaps import interpolate_gaps
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import MODES

RENAMED_IN_FORMAT_2 = {"ask": "embedding", "think": "hidden", "tell": "output"}
ADDED_IN_FORMAT_2 = {"summary", "bins", "population"}


def initialise_weights(seed: int) -> dict[str, np.ndarray]:
    """Draw the weights of an untrained network.

    Parameters
    ----------
    seed : the seed of the random draws.

    Returns
    -------
    float32 arrays by layer name.
    """
    # The network creates its layers on first use, so it is run on a track of one position.
    network = UNet(len(MODES), {}, np.random.default_rng(seed))
    single_run = Runs(np.array([1]))
    track = interpolate_gaps(np.zeros(1, int), np.zeros((1, 2)), single_run)
    network.compute_logits(*compute_network_inputs(track, single_run), single_run.lengths, single_run.lengths)
    return network.weights


def migrate_format_1_weights(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Convert the arrays of a format 1 model into format 2 weights that give the same probabilities.

    Parameters
    ----------
    arrays : the arrays of a `deep` model, by their format 1 names.

    Returns
    -------
    The same arrays by their current names, and zeros for the layers that format 2 added.
    """
    weights = {}
    for name, array in initialise_weights(0).items():
        if ADDED_IN_FORMAT_2.intersection(name.split(".")):
            weights[name] = np.zeros_like(array)
    for name, array in arrays.items():
        new_name = ".".join(RENAMED_IN_FORMAT_2.get(part, part) for part in name.split("."))
        weights[new_name] = array
    return weights
