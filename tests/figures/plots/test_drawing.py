import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from pytest import approx

from diffmodes.features.runs import Runs
from diffmodes.figures.plots.chart import Axis, Chart, Line, Panel, Rectangles, make_category_axis
from diffmodes.figures.plots.chart_figure import draw_chart
from diffmodes.figures.plots.style import create_panels, format_log_axes
from diffmodes.figures.plots.track_plots import BackgroundImage, draw_paths


def test_step_takes_the_color_of_its_end_and_tracks_are_not_joined():
    xy = np.array([[0, 0], [1, 0], [np.nan, 0], [3, 0], [10, 5], [11, 5]])
    _, (ax,) = create_panels()
    draw_paths(ax, xy, np.array([0, 0, 0, 1, 1, 1]), Runs([4, 2]), "µm", ["#ff0000", "#0000ff"])
    lines = ax.collections[0]
    assert [line[:, 0].tolist() for line in lines.get_segments()] == [[0, 1], [1, 3], [10, 11]]
    assert [to_hex(color) for color in lines.get_colors()] == ["#ff0000", "#0000ff", "#0000ff"]
    assert ax.yaxis_inverted()


def test_image_extent_centers_the_first_original_pixel_on_the_origin():
    image = BackgroundImage(np.zeros((10, 20, 3)), pixel_size=0.2, binning=2, aspect_ratio=3)
    assert image.extent == approx((-0.1, 7.9, 11.7, -0.3))


@pytest.mark.parametrize("limits", [(1.1, 1.3), (2.1, 9.9), (1.01, 4.9), (0.3, 9), (0.02, 5), (1e-9, 1e3)])
def test_log_axis_has_two_tick_labels(limits):
    _, (ax,) = create_panels()
    ax.set(xscale="log", xlim=limits)
    format_log_axes(ax.xaxis)
    assert sum(limits[0] <= tick <= limits[1] for tick in ax.get_xticks()) >= 2


def test_chart_is_drawn_as_declared():
    marks = [Rectangles([1], [4], [-0.25], [0.25], "red"), Line([2, 9], [1, 1], "black")]
    panel = Panel("title", Axis("length", minimum=0), make_category_axis(["first", "second"]), marks)
    figure = Figure()
    draw_chart(Chart("name", "chart", "", [panel]), figure)
    (ax,) = figure.axes
    assert ax.patches[0].get_bbox().extents == approx([1, -0.25, 4, 0.25])
    assert ax.get_xlim()[0] == 0 and ax.get_xlim()[1] > 9
    assert ax.get_ylim() == (1.5, -0.5)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["first", "second"]
