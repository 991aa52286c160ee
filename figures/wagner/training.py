"""The forests behind Wagner's figures, and the readings of the paper under which they are trained."""

from dataclasses import dataclass

import numpy as np

from diffmodes.figures.context import Context, cache_per_run
from diffmodes.figures.parameters import declare_parameter
from diffmodes.forest.random_forest import RandomForest
from diffmodes.forest.validation import Importance, permutation_importance
from diffmodes.segment.models.model_file import Model
from diffmodes.segment.wagner import pack_forest
from diffmodes.segment.wagner_training import training_table
from diffmodes.sim.wagner import WAGNER_MODES, WAGNER_RELEASED, WagnerRanges

MODE_NAMES = tuple(mode.label for mode in WAGNER_MODES)
DECLARED_GENERATOR = "august-2016"
OTHER_READING_TRAININGS = 2  # fewer than the declared reading gets, to save time


@dataclass(frozen=True)
class WagnerGenerator:
    """One version of the training set.

    Attributes
    ----------
    ranges : of the tracks' parameters.
    uses_early_area : whether B is converted to a radius with TraJ's early form of Eq 7.
    """

    ranges: WagnerRanges
    uses_early_area: bool = False


# The ranges in GenerateTrainingSet.java of the authors' ij-trajectory-classifier at commit b28ee55.
WAGNER_AUGUST_2016 = WagnerRanges(steps=(30, 630), boundedness=(1, 7), directedness=(2, 18))
WAGNER_GENERATORS = {
    "august-2016": WagnerGenerator(WAGNER_AUGUST_2016, uses_early_area=True),
    "printed": WagnerGenerator(WagnerRanges()),
    "released": WagnerGenerator(WAGNER_RELEASED),
}


@dataclass(frozen=True)
class ForestParameters:
    """The size of the training set and of the forest."""

    tracks_per_mode: int = declare_parameter(5000, "training tracks", quick=2500, tiny=15, minimum=10, maximum=100_000)
    tree_count: int = declare_parameter(500, "trees", quick=100, tiny=10, minimum=1, maximum=5000)
    max_features: int = declare_parameter(4, "features tried per split", minimum=1, maximum=9)


@dataclass(frozen=True)
class TrainingParameters(ForestParameters):
    """The parameters that the figures with one forest share."""

    generator: str = declare_parameter(DECLARED_GENERATOR, "the training set", choices=list(WAGNER_GENERATORS))


@dataclass(frozen=True)
class Training:
    """One training set, and what the figures need of the forest that was fitted to it.

    Attributes
    ----------
    seed : of the tracks and the trees.
    features, modes : the (tracks, 9) table and its (tracks,) labels.
    model : the trees.
    oob_confusion : (modes, modes) array, with the true mode by row.
    oob_curve, oob_track_counts : (trees,) arrays: the OOB error after each tree, and the tracks that it covers.
    importance : the mean decrease in accuracy.
    """

    seed: int
    features: np.ndarray
    modes: np.ndarray
    model: Model
    oob_confusion: np.ndarray
    oob_curve: np.ndarray
    oob_track_counts: np.ndarray
    importance: Importance


def get_training(context: Context, parameters: TrainingParameters) -> Training:
    """Return the training that a figure draws: the one that `parameters` describe, with the first training seed."""
    generator = WAGNER_GENERATORS[parameters.generator]
    return get_training_with_generator(context, parameters, generator, context.training_seeds[0])


def get_training_with_generator(
    context: Context, parameters: ForestParameters, generator: WagnerGenerator, seed: int
) -> Training:
    """Return the training on `generator` with `seed`. It is run once, and shared between figures."""
    return _run_training(
        context, generator, parameters.tracks_per_mode, parameters.tree_count, parameters.max_features, seed
    )


def get_trainings_by_generator(context: Context, parameters: TrainingParameters) -> dict[str, list[Training]]:
    """Return the independent trainings that the verdicts rest on, for each name in WAGNER_GENERATORS."""
    trainings = {}
    for name, generator in WAGNER_GENERATORS.items():
        seeds = context.training_seeds
        if name != DECLARED_GENERATOR:
            seeds = seeds[:OTHER_READING_TRAININGS]
        trainings[name] = [get_training_with_generator(context, parameters, generator, seed) for seed in seeds]
    return trainings


def get_reading(generator_name: str) -> str:
    """Return the `Comparison.reading` of a generator: empty for the declared one."""
    return "" if generator_name == DECLARED_GENERATOR else f"{generator_name} ranges"


@cache_per_run
def _run_training(
    context: Context, generator: WagnerGenerator, tracks_per_mode: int, tree_count: int, max_features: int, seed: int
) -> Training:
    """Simulate a training set, and fit a forest to it."""
    rng = np.random.default_rng(seed)
    features, modes = training_table(rng, tracks_per_mode, generator.ranges, generator.uses_early_area)
    forest = RandomForest(tree_count, max_features, seed).fit(features, modes)
    has_oob_vote = np.logical_or.accumulate(forest.bags_ == 0)  # (trees, tracks)
    return Training(
        seed=seed,
        features=features,
        modes=modes,
        model=Model("wagner", {"seed": seed}, pack_forest(forest)),
        oob_confusion=forest.oob_confusion_,
        oob_curve=forest.oob_curve_,
        oob_track_counts=has_oob_vote.sum(axis=1),
        importance=permutation_importance(forest, features, modes, seed),
    )
