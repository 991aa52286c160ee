"""What Dosset's Methods describe without a plot: the learning curves, and the search over hidden layer sizes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from diffmodes.bpnn import Network, search_hidden_sizes, train
from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.dosset.models import LAG_COUNT
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, BLUE, GREY, ORANGE, create_panels, format_log_axes
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_mean_interval
from diffmodes.figures.verdicts import Comparison, Evidence, estimate_from_repeats
from diffmodes.segment import dosset, dosset_training

REFERENCE = str(dosset_training.HIDDEN_UNITS)  # the paper's choice
FEW = "few examples: "  # the prefix of panel b's series
TWO_LAYERS = f"{REFERENCE}+{REFERENCE}"


@dataclass(frozen=True)
class Parameters:
    """What a run can vary."""

    hidden_sizes: tuple[int, ...] = declare_parameter(
        (1, 2, 3, 5, 7, 10, 20), "hidden units; 5 and 5+5 are always tried", tiny=(1, 5), minimum=1, maximum=1000
    )
    lag_count: int = declare_parameter(LAG_COUNT, "input lags", minimum=2, maximum=dosset.WINDOW - 1)
    per_mode: int = declare_parameter(dosset_training.TRACKS_PER_MODE, "tracks per mode", tiny=15, minimum=2)
    epochs: int = declare_parameter(1500, "most epochs", quick=200, tiny=10, minimum=1)
    few_per_mode: int = declare_parameter(30, "tracks per mode in panel b", tiny=5, minimum=2)
    few_epochs: int = declare_parameter(10_000, "epochs in panel b", tiny=10, minimum=1)
    batch_size: int = declare_parameter(32, "examples per update; the paper uses 1", minimum=1)
    rate: float = declare_parameter(0.5, "learning rate; about 0.05 suits a batch_size of 1", maximum=100)
    momentum: float = declare_parameter(0.9, "momentum", maximum=1)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the learning curves with many and with few examples, and each architecture's lowest validation MSE."""
    numbers = Numbers()
    rng = context.create_rng("dosset-training")
    simulate_examples = partial(
        dosset_training.examples, rng, per_mode=parameters.per_mode, lag_count=parameters.lag_count
    )
    options: dict[str, Any] = {
        "epochs": parameters.epochs,
        "batch_size": parameters.batch_size,
        "rate": parameters.rate,
        "momentum": parameters.momentum,
    }

    # The paper's examples outnumber the weights 17 to 1, which leaves little to overfit. Few examples show the effect.
    for prefix, per_mode in (("", parameters.per_mode), (FEW, parameters.few_per_mode)):
        training, _ = simulate_examples(per_mode=per_mode)
        _, validation = simulate_examples()
        network = Network(parameters.lag_count, dosset_training.HIDDEN_UNITS, len(dosset.OUTPUTS), seed=context.seed)
        epoch_count = parameters.few_epochs if prefix == FEW else parameters.epochs
        history = train(
            network, *training, validation, patience=epoch_count, seed=context.seed, **options | {"epochs": epoch_count}
        )
        epochs = np.arange(1, epoch_count + 1)
        numbers.add_series(f"{prefix}training", "epoch", epochs, "MSE", history.training)
        numbers.add_series(f"{prefix}cross-validation", "epoch", epochs, "MSE", history.validation)
        numbers.add_series(f"{prefix}kept", "epoch", [history.best_epoch + 1], "MSE", [min(history.validation)])

    # Within a repeat, every architecture gets the same tracks, so that their differences are measured precisely.
    sizes = sorted({*parameters.hidden_sizes, dosset_training.HIDDEN_UNITS})
    candidates: dict[str, tuple[int, ...]] = {str(size): (size,) for size in sizes}
    candidates[TWO_LAYERS] = (dosset_training.HIDDEN_UNITS, dosset_training.HIDDEN_UNITS)
    repeats = []
    for seed in context.training_seeds:
        lowest_mse = search_hidden_sizes(candidates.values(), *simulate_examples(), seed=seed, **options)
        repeats.append(list(lowest_mse.values()))
    errors = np.array(repeats)
    names = list(candidates)
    excess = 100 * (errors / errors[:, [names.index(REFERENCE)]] - 1)
    numbers.add_series("lowest MSE", "hidden units", names, "MSE", compute_mean_interval(errors))
    numbers.add_series("against 5 units", "hidden units", names, "% more MSE", compute_mean_interval(excess))
    numbers.details = dict(zip(names, excess.T))
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Compare the best size of each repeat, and the effect of a second hidden layer."""
    excess = numbers.details
    one_layer_excess = [excess[str(size)] for size in parameters.hidden_sizes]
    best_sizes = np.take(parameters.hidden_sizes, np.argmin(one_layer_excess, axis=0))
    second_layer = estimate_from_repeats(excess[TWO_LAYERS])
    best_size = estimate_from_repeats(best_sizes)
    return [
        Comparison("hidden units with the lowest cross-validation MSE", REFERENCE, best_size, evidence=Evidence.WEAK),
        Comparison("a second hidden layer does not help: its MSE above one layer's (%)", ">= 0", second_layer),
    ]


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the learning curves beside each architecture's MSE."""
    figure, (many_ax, few_ax, sizes_ax) = create_panels(1, 3, 5, 4.4)
    titles = {"": f"a  {parameters.per_mode:,} tracks per mode", FEW: f"b  {parameters.few_per_mode:,} tracks per mode"}
    for ax, (prefix, title) in zip((many_ax, few_ax), titles.items()):
        for name, colour in (("cross-validation", ORANGE), ("training", BLUE)):
            ax.plot(numbers[prefix + name].x, numbers[prefix + name].y, color=colour, lw=1, label=name)
        ax.axvline(numbers[f"{prefix}kept"].x[0], color=BLACK, ls="--", label="weights kept")
        ax.set(title=title, xlabel="epoch", ylabel="MSE (Eq 5)", xscale="log", ylim=(0, 0.26))
        format_log_axes(ax.xaxis)
    many_ax.legend(loc="lower left")

    sizes_ax.axhline(0, color=GREY, lw=1)
    numbers["against 5 units"].draw_error_bars(sizes_ax, color=BLUE, ls="")
    mark_paper_values(sizes_ax, [REFERENCE], [0], "the paper's choice")
    sizes_ax.set(title="c  Size of the hidden layer", xlabel="hidden units")
    sizes_ax.set_ylabel("MSE above that of 5 units (%)")
    sizes_ax.legend()
    return figure


if __name__ == "__main__":
    run_as_program()
