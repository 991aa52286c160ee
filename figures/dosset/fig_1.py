"""Dosset Fig 1: the trained network, one neuron, and the steps from a track to its modes."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diffmodes.bpnn import Network, sigmoid
from diffmodes.features.displacement import compute_normalised_msd
from diffmodes.figures.context import Context
from diffmodes.figures.dosset import evaluation
from diffmodes.figures.dosset.drawing import draw_outputs
from diffmodes.figures.dosset.models import MAX_WINDOW, ThresholdParameters, classify_recording, train_model
from diffmodes.figures.model_plots import draw_network
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLACK, DOSSET_COLOURS, GREY, RED
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.segment import dosset
from diffmodes.segment.labels import Labels
from diffmodes.sim.dosset import DOSSET_DT


@dataclass(frozen=True)
class Parameters(ThresholdParameters):
    """What a run can vary."""

    window_start: int = declare_parameter(105, "first frame of the window shown", maximum=400 - MAX_WINDOW)


@dataclass(frozen=True)
class Details:
    """The network, and the track that it labels."""

    network: Network
    xy: np.ndarray
    window_xy: np.ndarray
    labels: Labels


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Return the network's weights, and its inputs and outputs for one window."""
    numbers = Numbers()
    model = train_model(context, parameters)
    network = dosset.load_network(model)
    for layer_name, weights in zip(("hidden", "output"), network.weights):
        source_units = np.arange(1, len(weights) + 1)
        for unit, unit_weights in enumerate(weights.T, start=1):
            numbers.add_series(f"into {layer_name} unit {unit}", "from unit", source_units, "weight", unit_weights)

    recording = evaluation.simulate_fig_4_tracks(context, track_count=1)
    window_xy = recording.xyz[parameters.window_start : parameters.window_start + parameters.window]
    inputs = compute_normalised_msd(window_xy, network.input_count)
    outputs = dosset.normalise_outputs(network.predict(inputs))
    lags = np.arange(1, network.input_count + 1) * DOSSET_DT
    numbers.add_series("window", "lag (s)", lags, "normalised MSD", inputs)
    numbers.add_series("outputs", "mode", [mode.label for mode in dosset.OUTPUTS], "output", outputs)
    labels = classify_recording(model, recording)
    numbers.details = Details(network, recording.xyz, window_xy, labels)
    return numbers


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw the network and a neuron above the four steps of the method."""
    details = numbers.details
    figure = Figure(figsize=(14, 8.4), layout="constrained")
    axes = figure.subplot_mosaic(
        [["network", "network", "neuron", "neuron"], ["track", "msd", "outputs", "time"]], height_ratios=[1.4, 1]
    )

    draw_network(axes["network"], details.network, numbers["outputs"].x.tolist())
    axes["network"].set_title(
        f"a  Our trained network: {details.network.input_count} lags, {parameters.hidden_units} hidden units, "
        "3 outputs\nblue weights are positive and orange ones negative"
    )
    axes["network"].annotate("", (0.9, 0.04), (2, 0.04), arrowprops={"arrowstyle": "->"}, annotation_clip=False)
    axes["network"].text(1.45, 0.06, "the error propagates back", ha="center")
    _draw_neuron(axes["neuron"])

    axes["track"].plot(*details.xy.T, color=GREY, lw=0.8)
    axes["track"].plot(*details.window_xy.T, color=RED, lw=1.5)
    axes["track"].set(title="b  1. Slide a window", xlabel="x (µm)", ylabel="y (µm)")
    axes["track"].set_aspect("equal", adjustable="datalim")
    axes["msd"].plot(numbers["window"].x, numbers["window"].y, "o-", color=RED, ms=4)
    axes["msd"].set(title="2. Normalise its MSD", xlabel="lag (s)", ylabel="MSD / maximum", ylim=(0, 1.05))
    colours = [DOSSET_COLOURS[mode] for mode in dosset.OUTPUTS]
    axes["outputs"].bar(numbers["outputs"].x, numbers["outputs"].y, color=colours)
    axes["outputs"].set(title="3. Apply the network", ylabel="output", ylim=(0, 1.05))
    draw_outputs(axes["time"], np.arange(len(details.xy)) * DOSSET_DT, details.labels)
    axes["time"].set_title("4. Average per frame")
    return figure


def _draw_neuron(ax: Axes) -> None:
    """Draw the diagram of one unit: inputs, weighted sum, sigmoid and output."""
    arrow = {"arrowstyle": "->", "shrinkB": 6}
    for subscript, y in (("1", 0.85), ("2", 0.55), ("m", 0.15)):
        ax.annotate(f"X{subscript}", (0.31, 0.5), (0.02, y), arrowprops=arrow, va="center", size=14)
        ax.text(0.17, (y + 0.5) / 2 + 0.06, f"W{subscript}j", ha="center")
    ax.text(0.04, 0.35, "⋮", size=16)
    box = {"boxstyle": "round,pad=0.6", "fc": "white"}
    ax.text(0.41, 0.5, "Aj = Σ Wij Xi", ha="center", va="center", size=14, bbox=box)
    ax.annotate("", (0.6, 0.5), (0.53, 0.5), arrowprops=arrow)
    ax.annotate("Yj", (0.88, 0.5), (0.96, 0.5), arrowprops={"arrowstyle": "<-"}, va="center", size=14)
    inset = ax.inset_axes((0.65, 0.33, 0.22, 0.34))
    weighted_sums = np.linspace(-6, 6)
    inset.plot(weighted_sums, sigmoid(weighted_sums), color=BLACK)
    inset.set(title="sigmoid f", xlabel="Aj", yticks=[0, 1])
    ax.set_title("One neuron j")
    ax.set_axis_off()


if __name__ == "__main__":
    run_as_program()
