"""The two kinds of panel that several of Dosset's figures contain."""

import numpy as np
from matplotlib.axes import Axes

from diffmodes.figures.plots.style import DOSSET_COLOURS
from diffmodes.segment.labels import Labels
from diffmodes.sim.modes import Mode

LINE_STYLES = {Mode.CONFINED: "-", Mode.DIRECTED: "--"}


def draw_outputs(ax: Axes, time: np.ndarray, labels: Labels, time_unit: str = "s") -> None:
    """Draw the confined and directed outputs over time, in bold where they pass the thresholds."""
    for mode, line_style in LINE_STYLES.items():
        output = labels.probabilities[:, mode]
        ax.plot(time, output, color=DOSSET_COLOURS[mode], ls=line_style, lw=1.2, label=mode.label)
        ax.plot(time, np.where(labels.mode == mode, output, np.nan), color=DOSSET_COLOURS[mode], lw=4)
    ax.set(xlabel=f"time ({time_unit})", ylabel="network output", ylim=(0, 1.15), yticks=np.linspace(0, 1, 6))
    ax.legend(loc="upper center", ncols=2)


def draw_confinement_inset(ax: Axes, xy: np.ndarray, length_unit: str) -> None:
    """Magnify a confined segment in the upper right corner of a panel that shows its track."""
    colour = DOSSET_COLOURS[Mode.CONFINED]
    inset = ax.inset_axes((0.7, 0.68, 0.28, 0.28), xticks=[], yticks=[])
    inset.plot(*xy.T, color=colour, lw=0.8)
    inset.set(aspect="equal", adjustable="datalim")
    inset.yaxis.set_inverted(True)
    inset.spines[:].set(visible=True, color=colour)
    inset.set_xlabel(f"{np.ptp(xy[:, 0]):.2g} {length_unit} wide", size=10, labelpad=2)
    ax.update_datalim([(ax.dataLim.x1 + 0.6 * max(ax.dataLim.size), ax.dataLim.y0)])
    ax.autoscale_view()
