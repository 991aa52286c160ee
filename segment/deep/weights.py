"""The `deep` network's initial weights."""

import numpy as np

from diffmodes.bpnn.deep.unet import UNet
from diffmodes.features.deep.network_inputs import compute_network_inputs
from diffmodes.features.gaps import interpolate_gaps
from diffmodes.features.runs import Runs
from diffmodes.sim.modes import MODES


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
