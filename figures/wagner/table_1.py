"""Wagner Table 1: the out-of-bag confusion matrix."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import create_panels
from diffmodes.figures.plots.table_plots import draw_table
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_repeats
from diffmodes.figures.wagner.training import (
    MODE_NAMES,
    TrainingParameters,
    get_reading,
    get_training,
    get_trainings_by_generator,
)

PAPER_ERRORS = {"normal": "10.6", "directed": "10.6", "confined": "5.5", "anomalous": "1.9", "all": "7.2"}  # %


@dataclass(frozen=True)
class Parameters(TrainingParameters):
    """Only those of the forest."""


def count_errors(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of misclassified tracks and of all tracks, for each mode and then overall."""
    track_counts = confusion.sum(axis=1)
    error_counts = track_counts - np.diag(confusion)
    return np.append(error_counts, error_counts.sum()), np.append(track_counts, track_counts.sum())


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Tabulate the confusion matrix and the error rates."""
    numbers = Numbers()
    confusion = get_training(context, parameters).oob_confusion
    for name, row in zip(MODE_NAMES, confusion):
        numbers.add_series(f"truly {name}", "predicted", MODE_NAMES, "tracks", row)
    errors = compute_wilson_interval(*count_errors(confusion))
    numbers.add_series("errors", "mode", list(PAPER_ERRORS), "OOB error (%)", errors)
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare the five error rates. Each training is a whole repeat of the paper's experiment."""
    comparisons = []
    for generator, trainings in get_trainings_by_generator(context, parameters).items():
        counts = np.array([count_errors(training.oob_confusion) for training in trainings])
        for index, (name, paper_value) in enumerate(PAPER_ERRORS.items()):
            error_counts, track_counts = counts[:, :, index].T
            rates = error_counts / track_counts
            binomial_error = np.sqrt(rates.mean() * (1 - rates.mean()) / track_counts.mean())
            estimate = estimate_from_repeats(100 * rates, 100 * binomial_error)
            quantity = f"OOB error, {name} (%)"
            comparisons.append(
                Comparison(quantity, paper_value, estimate, get_reading(generator), evidence=Evidence.SELECTED)
            )
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the matrix with each row's error beside the paper's."""
    figure, (ax,) = create_panels(width=11.5, height=3.3)
    rows = {}
    for name, paper_value in PAPER_ERRORS.items():
        counts = [f"{count:.0f}" for count in numbers[f"truly {name}"].y] if name in MODE_NAMES else [""] * 4
        error, low, high = numbers["errors"].get_interval(name)
        rows[name] = [*counts, f"{error:.1f} ({low:.1f}–{high:.1f})", paper_value]
    title = f"True mode by row, out-of-bag vote by column ({parameters.generator} generator)"
    draw_table(ax, [*MODE_NAMES, "error (%)", "paper (%)"], rows, title)
    return figure


if __name__ == "__main__":
    run_as_program()
