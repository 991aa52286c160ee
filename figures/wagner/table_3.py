"""Wagner Table 3: the histogram distance ΔH between resampling rates, and the rate that it selects."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from diffmodes.figures.annotations import mark_track_source
from diffmodes.figures.context import Context
from diffmodes.figures.plots.style import create_panels
from diffmodes.figures.plots.table_plots import draw_table
from diffmodes.figures.scripts import run_as_program
from diffmodes.figures.series import Numbers
from diffmodes.figures.verdicts import Comparison, ReplicationEstimate
from diffmodes.figures.wagner.recordings import STAND_INS, StandInParameters, segment_recording, select_recordings

PAPER_RATES = {"NTA": "1", "darkfield": "3", "confocal": "3", "fluorescence": "3"}
RATES = (1, 2, 3)


@dataclass(frozen=True)
class Parameters(StandInParameters):
    """The rates are always compared at a window of 120."""


def compute(context: Context, parameters: Parameters) -> Numbers:
    """Tabulate ΔH between each rate and the next. It is NaN if no track has 120 positions."""
    numbers = Numbers()
    for name in select_recordings(context, tuple(STAND_INS)):
        distances = segment_recording(context, parameters, name).method_settings.delta_h
        numbers.add_series(name, "rate", RATES, "ΔH to the next rate", distances or [np.nan] * len(RATES))
    return numbers


def select_rate(distances: np.ndarray) -> int:
    """Return the rate with the lowest ΔH; 1 if there is none."""
    return 1 if np.isnan(distances).all() else RATES[distances.argmin()]


def compare(numbers: Numbers, context: Context, parameters: Parameters) -> list[Comparison]:
    """List the rate of the paper's free beads beside ours. The tracks are not the paper's, so there is no verdict."""
    (name,) = select_recordings(context, ("NTA",))
    estimate = ReplicationEstimate(select_rate(numbers[name].y))
    return [Comparison("free beads: resampling rate", PAPER_RATES["NTA"], estimate, is_comparable=False)]


def draw(numbers: Numbers, context: Context, parameters: Parameters) -> Figure:
    """Draw one row per recording."""
    figure, (ax,) = create_panels(width=10, height=1.8 + 0.45 * len(numbers))
    rows = {}
    for name, series in numbers.items():
        cells = ["no track of 120" if np.isnan(distance) else f"{distance:.3f}" for distance in series.y]
        rows[name] = [*cells, f"{select_rate(series.y)}", PAPER_RATES.get(name, "")]
    headings = [*(f"ΔH({rate}, {rate + 1})" for rate in RATES), "rate chosen", "paper's rate"]
    draw_table(ax, headings, rows, "Histogram distances at a window of 120")
    mark_track_source(figure, context)
    return figure


if __name__ == "__main__":
    run_as_program()
