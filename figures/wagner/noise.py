"""Wagner's Discussion: the α of tracks that are nothing but localisation noise."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.features.displacement import msd
from diffmodes.features.msd_fits import compute_fit_weights, fit_power_law
from diffmodes.features.wagner import FEATURE_NAMES, wagner_features
from diffmodes.figures.annotations import mark_paper_values
from diffmodes.figures.context import Context
from diffmodes.figures.parameters import declare_parameter
from diffmodes.figures.plots.style import BLUE, LINES, ORANGE, create_panels
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers, compute_wilson_interval
from diffmodes.figures.verdicts import Comparison, estimate_from_samples

PAPER_LIMIT = 0.06
FEATURE = "the alpha feature"
OVERLAPPING = "fitted to the overlapping MSD"


@dataclass(frozen=True)
class Parameters:
    """The paper does not say how many tracks it simulated."""

    position_count: int = declare_parameter(60, "positions per track", minimum=6, maximum=1000)
    track_count: int = declare_parameter(20_000, "tracks", tiny=100, minimum=2, maximum=200_000)


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Tabulate the cumulative distribution of α, from the forest's feature and from the ordinary MSD."""
    numbers = Numbers()
    shape = (parameters.track_count, parameters.position_count)
    tracks = context.create_rng("wagner-noise").standard_normal((*shape, 2))
    pair_counts = np.broadcast_to(np.arange(parameters.position_count, 0, -1), shape)
    weights = compute_fit_weights(pair_counts, np.full(parameters.track_count, parameters.position_count))
    numbers.details = {
        FEATURE: wagner_features(tracks)[:, FEATURE_NAMES.index("alpha")],
        OVERLAPPING: fit_power_law(msd(tracks), weights)[1],
    }
    limits = np.linspace(0, 0.2, 41)
    for name, alphas in numbers.details.items():
        counts = np.count_nonzero(alphas[:, None] <= limits, axis=0)
        numbers.add_series(name, "α", limits, "% of tracks at or below", compute_wilson_interval(counts, len(alphas)))
    return numbers


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """Judge "95 % have alpha values smaller than 0.06" as a bound, so the paper's sample size does not matter."""
    comparisons = []
    for name, alphas in numbers.details.items():
        estimate = estimate_from_samples(100 * (alphas < PAPER_LIMIT), len(alphas))
        reading = "" if name == FEATURE else f"α {name}"
        comparisons.append(Comparison("pure noise with α < 0.06 (%)", ">= 95", estimate, reading))
    return comparisons


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw both distributions, with the paper's point."""
    figure, (ax,) = create_panels(width=7.5, height=4.6)
    for (name, series), color, line in zip(numbers.items(), (BLUE, ORANGE), LINES):
        series.draw_band(ax, color, ls=line, label=name)
    mark_paper_values(ax, [PAPER_LIMIT], [95])
    ax.set_title(f"Pure noise, {parameters.position_count} positions (negative slopes count as 0)")
    ax.set(xlabel="α", ylabel="tracks at or below α (%)", xlim=(0, 0.2))
    ax.legend(loc="lower right")
    return figure


if __name__ == "__main__":
    run_as_program()
