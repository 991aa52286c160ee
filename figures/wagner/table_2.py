"""Wagner Table 2: sensitivity and specificity by 10-fold cross-validation.

The authors' TrainEvaluateClassifier.R trains on one fold and tests on the other nine, the inverse of the usual way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator
from numpy.typing import ArrayLike

from diffmodes.figures.context import Context
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import create_panels
from diffmodes.figures.plots.table_plots import draw_table
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_repeats
from diffmodes.figures.wagner.training import (
    MODE_NAMES,
    Training,
    TrainingParameters,
    get_reading,
    get_training,
    get_trainings_by_generator,
)
from diffmodes.forest.random_forest import RandomForest
from diffmodes.forest.scores import compute_accuracy, compute_kappa, compute_sensitivity, compute_specificity
from diffmodes.forest.validation import cross_validate

PAPER_SCORES = {"accuracy": "0.92", "kappa": "0.89"}
BOOTSTRAP_COUNT = 500
ORDINARY_TREE_COUNT = 100  # for the other reading, whose folds are nine times as large


@dataclass(frozen=True)
class Parameters(TrainingParameters):
    """The defaults follow the authors' script."""

    fold_count: int = declare_parameter(10, "folds", tiny=2, minimum=2, maximum=40)
    scheme: str = declare_parameter(
        "inverted", "train on one fold, or on all but one", choices=("inverted", "ordinary")
    )


def run_cross_validation(training: Training, parameters: Parameters) -> np.ndarray:
    """Return the confusion matrix, scaled so that each track counts once."""
    forest = RandomForest(parameters.tree_count, parameters.max_features, training.seed)
    is_inverted = parameters.scheme == "inverted"
    confusion = cross_validate(forest, training.features, training.modes, parameters.fold_count, inverted=is_inverted)
    return confusion * len(training.modes) / confusion.sum()


def compute_overall_scores(confusion: np.ndarray) -> list[float]:
    """Return the scores that PAPER_SCORES names."""
    return [compute_accuracy(confusion), compute_kappa(confusion)]


def resample_confusion(rng: Generator, confusion: np.ndarray) -> np.ndarray:
    """Return (BOOTSTRAP_COUNT, modes, modes) matrices, with the tracks of each true mode resampled."""
    track_counts = confusion.sum(axis=1)
    shape = (BOOTSTRAP_COUNT, len(confusion))
    return rng.multinomial(track_counts.round().astype(int), confusion / track_counts[:, None], shape)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Cross-validate, with bootstrap intervals."""
    numbers = Numbers()
    confusion = numbers.details = run_cross_validation(get_training(context, parameters), parameters)
    resampled = resample_confusion(context.create_rng("wagner-table-2"), confusion)

    def add_scores(name: str, x_name: str, x: Sequence[str], compute_scores: Callable[[np.ndarray], ArrayLike]) -> None:
        low, high = np.percentile([compute_scores(matrix) for matrix in resampled], [2.5, 97.5], axis=0)
        numbers.add_series(name, x_name, x, "value", np.column_stack([compute_scores(confusion), low, high]))

    add_scores("sensitivity", "mode", MODE_NAMES, compute_sensitivity)
    add_scores("specificity", "mode", MODE_NAMES, compute_specificity)
    add_scores("overall", "score", list(PAPER_SCORES), compute_overall_scores)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare accuracy and kappa under the declared reading, and with either the generator or the scheme changed."""
    rng = context.create_rng("wagner-table-2 verdicts")
    trainings = get_trainings_by_generator(context, parameters)
    declared_trainings = trainings[parameters.generator]
    ordinary = replace(parameters, scheme="ordinary", tree_count=min(parameters.tree_count, ORDINARY_TREE_COUNT))
    confusions = {
        "": [numbers.details, *(run_cross_validation(training, parameters) for training in declared_trainings[1:])],
        get_reading("printed"): [run_cross_validation(trainings["printed"][0], parameters)],
        get_reading("released"): [run_cross_validation(trainings["released"][0], parameters)],
        f"ordinary cross-validation, {ordinary.tree_count} trees": [
            run_cross_validation(declared_trainings[0], ordinary)
        ],
    }
    comparisons = []
    for reading, repeats in confusions.items():
        scores = np.array([compute_overall_scores(confusion) for confusion in repeats])
        sampling_errors = np.std([compute_overall_scores(each) for each in resample_confusion(rng, repeats[0])], axis=0)
        for (name, paper_value), values, sampling_error in zip(PAPER_SCORES.items(), scores.T, sampling_errors):
            estimate = estimate_from_repeats(values, sampling_error)
            comparisons.append(
                Comparison(f"10-fold {name}", paper_value, estimate, reading, evidence=Evidence.SELECTED)
            )
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the table, with accuracy and kappa in its title."""
    figure, (ax,) = create_panels(width=11.5, height=2.2)
    rows = {}
    for name in ("sensitivity", "specificity"):
        series = numbers[name]
        rows[name] = [f"{y:.3f} ({low:.3f}–{high:.3f})" for y, low, high in zip(series.y, series.low, series.high)]
    overall = [f"{name} {y:.3f} (paper {PAPER_SCORES[name]})" for name, y in zip(PAPER_SCORES, numbers["overall"].y)]
    title = f"{parameters.fold_count}-fold cross-validation, {parameters.scheme}: {', '.join(overall)}"
    draw_table(ax, MODE_NAMES, rows, title)
    return figure


if __name__ == "__main__":
    run_as_program()
