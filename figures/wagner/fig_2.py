"""Wagner Fig 2: the decrease in accuracy when each feature is shuffled, per mode and overall."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.features.wagner import FEATURE_NAMES
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import GREY, WAGNER_COLOURS, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_normal_interval
from diffmodes.figures.verdicts import Comparison, estimate_from_repeats
from diffmodes.figures.wagner.training import (
    MODE_NAMES,
    TrainingParameters,
    get_reading,
    get_training,
    get_trainings_by_generator,
)
from diffmodes.sim.wagner import WAGNER_MODES

KEY_FEATURES = [FEATURE_NAMES.index("fractal_dimension"), FEATURE_NAMES.index("trappedness")]


@dataclass(frozen=True)
class Parameters(TrainingParameters):
    """Only those of the forest."""


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Tabulate the permutation importance. Its intervals are over the trees."""
    numbers = Numbers()
    importance = get_training(context, parameters).importance
    means = np.column_stack([importance.per_class, importance.overall])
    errors = np.column_stack([importance.per_class_error, importance.overall_error])
    for name, mean, error in zip((*MODE_NAMES, "all"), means.T, errors.T):
        intervals = compute_normal_interval(mean, error)
        numbers.add_series(name, "feature", FEATURE_NAMES, "mean decrease in accuracy", intervals)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare the Discussion's "approximately 55 %" with the sum of the two features' decreases."""
    comparisons = []
    for generator, trainings in get_trainings_by_generator(context, parameters).items():
        sums = [100 * training.importance.overall[KEY_FEATURES].sum() for training in trainings]
        tree_error = 100 * float(np.linalg.norm(trainings[0].importance.overall_error[KEY_FEATURES]))
        estimate = estimate_from_repeats(sums, tree_error)
        quantity = "fractal dimension plus trappedness (points of accuracy)"
        comparisons.append(Comparison(quantity, "55", estimate, get_reading(generator)))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one panel per mode, with the features in order of overall importance."""
    figure, axes = create_panels(1, len(numbers), 2.8, 5, sharex=True, sharey=True)
    order = np.argsort(numbers["all"].y)
    feature_labels = [FEATURE_NAMES[index].replace("_", " ") for index in order]
    colors = [*(WAGNER_COLOURS[mode] for mode in WAGNER_MODES), GREY]
    for ax, (name, series), color in zip(axes, numbers.items(), colors):
        ax.barh(feature_labels, series.y[order], xerr=series.errors[:, order], color=color)
        ax.set_title(name)
    figure.supxlabel("mean decrease in accuracy", size=12)
    key_sum = 100 * numbers["all"].y[KEY_FEATURES].sum()
    figure.suptitle(f"Fractal dimension plus trappedness: {key_sum:.0f} points of accuracy (paper: about 55)", size=13)
    return figure


if __name__ == "__main__":
    run_as_program()
