"""Train Wagner's forest on simulated single-mode tracks."""

from dataclasses import asdict

import numpy as np
lazy from numpy.random import Generator

from diffmodes.features.runs import Runs
from diffmodes.features.wagner import compute_run_features
from diffmodes.forest.random_forest import RandomForest
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.progress import Progress, ignore_progress
from diffmodes.segment.wagner import pack_forest
from diffmodes.sim.wagner import WagnerRanges, simulate_wagner_training_set


def training_table(
    rng: Generator, per_mode: int = 5000, ranges: WagnerRanges | None = None, uses_early_area: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate Wagner's training set, and return each track's features and mode.

    Parameters
    ----------
    rng : the source of randomness.
    per_mode : tracks for each of the four modes.
    ranges : of the tracks' parameters; by default those printed in the paper.
    uses_early_area : convert B to a radius as the authors' library did until August 2016.

    Returns
    -------
    features : (4 * per_mode, 9) array, dimensionless, in the order of FEATURE_NAMES.
    modes : (4 * per_mode,) array of `Mode` values.
    """
    recording = simulate_wagner_training_set(rng, per_mode, ranges, uses_early_area)
    tracks = Runs.from_equal_values(recording.track)
    return compute_run_features(recording.xyz, tracks), recording.mode[tracks.starts]


def train_wagner(
    seed: int = 0,
    ranges: WagnerRanges | None = None,
    per_mode: int = 5000,
    n_trees: int = 500,
    progress: Progress = ignore_progress,
) -> Model:
    """Train a model for the method `wagner`, on all cores. The defaults give the shipped model.

    Parameters
    ----------
    seed : determines the tracks and the trees.
    ranges : of the tracks' parameters; by default those printed in the paper.
    per_mode : tracks for each of the four modes.
    n_trees : the number of trees.
    progress : called as the work advances.

    Returns
    -------
    Model, with the seed, the ranges and the out-of-bag error in `about`.
    """
    ranges = ranges or WagnerRanges()
    progress("simulating tracks", 0, 1)
    features, modes = training_table(np.random.default_rng(seed), per_mode, ranges)
    forest = RandomForest(n_trees, seed=seed, n_jobs=-1)
    forest.fit(features, modes, lambda grown_count: progress("growing trees", grown_count, n_trees))
    about = {"seed": seed, "ranges": asdict(ranges), "oob_error": forest.oob_error_}
    return Model("wagner", about, pack_forest(forest))
