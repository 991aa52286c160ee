"""The charts show the tables' numbers, and `plots` and `Result.plot` draw them."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from samples import experiment, write_table

import diffmodes
from diffmodes.figures.plots.chart import Axis, Labels, Line, Points, Rectangles
from diffmodes.report.chart_conditions import list_chart_conditions
from diffmodes.report.estimate_charts import build_contrast_chart, build_estimate_panel
from diffmodes.report.overview import build_overview
from diffmodes.report.writer import build_charts
from diffmodes.tables.table import select_rows


def get_charts(result):
    overview = build_overview(result.files, result.settings, result.comparisons)
    return {chart.name: chart for chart in build_charts(result.files, result.comparisons, overview)}


def list_marks(panel, mark_type):
    return [mark for mark in panel.marks if isinstance(mark, mark_type)]


def simulate_table(rng, velocity=0):
    xy = np.cumsum(rng.normal(velocity, 0.1, (12, 60, 2)), axis=1).reshape(-1, 2)
    return {"track": np.arange(720) // 60, "frame": np.arange(720) % 60, "x": xy[:, 0], "y": xy[:, 1]}


def simulate_tracks(rng, velocity=0, **options):
    return diffmodes.Tracks.from_table(simulate_table(rng, velocity), **options)


@pytest.fixture(scope="module")
def charts(comparison_result):
    return get_charts(comparison_result)


def test_shares_are_of_all_positions_with_a_dot_for_each_file(charts, comparison_result):
    (panel,) = charts["shares"].panels
    assert [tick.label for tick in panel.y_axis.ticks] == [*diffmodes.sim.MODES, "undetermined"]
    shares = comparison_result.comparisons["shares"]
    rows = select_rows(shares, level="condition")
    assert [bar.right[0] for bar in list_marks(panel, Rectangles)] == approx(100 * rows["share_of_all"])
    assert [line.x[1] for line in list_marks(panel, Line)] == approx(100 * rows["share_of_all_high"], nan_ok=True)
    file_rows = select_rows(shares, level="file", condition="control", mode="normal")
    assert list_marks(panel, Points)[0].x == approx(100 * file_rows["share_of_all"])


def test_contrast_bars_have_the_reported_ratio(charts, comparison_result):
    (panel,) = [panel for panel in charts["contrasts"].panels if panel.title.startswith("D of the normal state")]
    assert [len(dots.x) for dots in list_marks(panel, Points)] == [3, 3]
    reference_bar, condition_bar = list_marks(panel, Line)
    row = select_rows(comparison_result.contrasts, quantity="D", state=1)
    assert condition_bar.x[0] / reference_bar.x[0] == approx(row["estimate"][0])


def test_contrast_of_shares_is_in_percent(comparison_result):
    overview = build_overview(comparison_result.files, comparison_result.settings, comparison_result.comparisons)
    (contrast,) = [each for each in overview.contrasts if (each.quantity, each.state) == ("share", 1)]
    (panel,) = build_contrast_chart(list_chart_conditions(overview.conditions), [contrast]).panels
    rows = select_rows(comparison_result.states, level="file", condition="control", state=1)
    assert panel.x_axis.label == "share (%)"
    assert list_marks(panel, Points)[0].x == approx(100 * rows["share"])


def test_parameter_box_spans_the_quartiles_of_the_segments(charts, comparison_result):
    values = select_rows(comparison_result.segments, condition="control", mode="normal")["D"]
    whiskers, box, _, median = charts["parameters"].panels[0].marks[:4]
    actual = [whiskers.x[0], box.left[0], median.x[0], box.right[0], whiskers.x[1]]
    assert actual == approx(np.nanpercentile(values, [5, 25, 50, 75, 95]))


def test_survival_keeps_its_value_until_the_next_event(charts, comparison_result):
    rows = select_rows(comparison_result.comparisons["survival"], level="condition", condition="control", mode="normal")
    line = list_marks(charts["survival"].panels[0], Line)[0]
    midpoints = (rows["time"][:-1] + rows["time"][1:]) / 2
    assert len(midpoints) > 2
    assert np.interp(midpoints, line.x, line.y) == approx(rows["survival"][:-1])


def test_dwell_time_with_few_exits_is_an_arrow_and_no_bar(charts, comparison_result):
    rows = select_rows(comparison_result.comparisons["dwell_times"], level="condition")
    is_bound = rows["n_exits"] < 10
    (panel,) = charts["dwell_times"].panels
    arrows = [mark.x[0] for mark in list_marks(panel, Points) if mark.marker == "arrow"]
    assert arrows and arrows == approx(rows["mean_dwell_low"][is_bound])
    assert [bar.right[0] for bar in list_marks(panel, Rectangles)] == approx(rows["mean_dwell"][~is_bound])


def test_fitted_jump_lengths_are_at_the_centers_of_their_bins(charts, comparison_result):
    histogram, curve = charts["jump_lengths"].panels[0].marks
    assert curve.x == approx((histogram.left + histogram.right) / 2)
    rows = select_rows(comparison_result.comparisons["jump_lengths"], level="condition", condition="control")
    assert curve.y == approx(select_rows(rows, lag_time=rows["lag_time"].min())["fitted_density"])


def test_distribution_of_D_has_the_data_as_bars_and_the_model_as_a_line(charts, comparison_result):
    histogram, curve = charts["D_distribution"].panels[0].marks
    bins = select_rows(comparison_result.comparisons["D_distribution"], level="condition", condition="control")
    is_shown = np.isin(bins["D_start"], histogram.left)
    assert sum(histogram.top) == approx(100, abs=1)
    assert histogram.top == approx(100 * bins["observed_share"][is_shown])
    assert curve.y == approx(100 * bins["share"][is_shown])


def test_state_msd_has_the_data_as_points_and_the_model_as_a_line(charts, comparison_result):
    immobile, normal = charts["state_msd"].panels
    assert (immobile.title, normal.title) == ("immobile", "normal")
    rows = select_rows(comparison_result.comparisons["state_msd"], level="condition", condition="control", state=1)
    assert list_marks(normal, Points)[0].y == approx(rows["msd"])
    assert list_marks(normal, Line)[0].y == approx(rows["fitted_msd"])


def test_transport_chart_counts_the_directed_segments_and_marks_the_models_speed(charts):
    assert "transport" not in charts
    result = diffmodes.analyze(diffmodes.Tracks.from_table(experiment(tracks=8, frames=200, modes="normal,directed")))
    runs = select_rows(result.segments, mode="directed")
    run_lengths, speeds = get_charts(result)["transport"].panels
    whole, cut_off = list_marks(run_lengths, Rectangles)
    assert sum(whole.top) == np.count_nonzero(~runs["at_track_end"]) > 0
    assert sum(cut_off.top) == len(runs["speed"])
    assert whole.right[-1] == approx(max(runs["speed"] * runs["duration"]))
    expected_speeds = select_rows(result.states, level="condition", mode="directed")["speed"]
    assert [line.x[0] for line in list_marks(speeds, Line)] == approx(expected_speeds)


def test_transition_counts_are_in_the_row_of_their_origin(charts, comparison_result):
    panel = charts["transitions"].panels[0]
    labels = [tick.label for tick in panel.y_axis.ticks]
    counts = {(labels[mark.y[0]], labels[mark.x[0]]): int(mark.texts[0]) for mark in list_marks(panel, Labels)}
    rows = select_rows(comparison_result.comparisons["transitions"], level="condition", condition="control")
    assert counts == dict(zip(zip(rows["from_mode"], rows["to_mode"]), rows["count"]))


def test_mixed_units_never_share_an_axis(rng):
    charts = get_charts(diffmodes.analyze([simulate_tracks(rng), simulate_tracks(rng, dt=0.1, pixel_size=0.2)]))
    expected_labels = {
        "dwell_times": ["mean dwell time (frame)", "mean dwell time (s)"],
        "parameters": ["D (pixel²/frame)", "D (µm²/s)"],
        "msd": ["lag (frame)", "lag (s)"],
    }
    for name, labels in expected_labels.items():
        assert [panel.x_axis.label for panel in charts[name].panels[:2]] == labels


def test_huge_interval_runs_off_the_axis():
    marks = [Rectangles([0], [5], [0], [1], "red"), Line([1, 1e40], [0, 0], "black")]
    panel = build_estimate_panel("", "time", Axis(), marks)
    assert panel.x_axis.maximum == 20
    assert list(panel.marks[1].x) == [1, 20]


def test_page_shortens_long_names_and_lists_them_in_full(rng, tmp_path):
    names = [f"2026-03-14_U2OS_HaloTag_{dose}_stroboscopic" for dose in ("DMSO", "10nM")]
    table_path = write_table(tmp_path / "cell.csv", simulate_table(rng))
    result = diffmodes.analyze([diffmodes.read_tracks(table_path, condition=name) for name in names], "dosset")
    result.save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert f"<li>…10nM… = {names[1]}</li>" in page
    assert "<td>…DMSO…</td>" in page
    assert str(tmp_path) not in page


def test_drift_chart_shows_what_was_subtracted(rng):
    result = diffmodes.analyze(simulate_tracks(rng, velocity=0.5), remove_drift=True)
    x_line, _ = get_charts(result)["drift"].panels[0].marks
    assert np.polyfit(x_line.x, x_line.y, 1)[0] == approx(0.5, abs=0.02)


def test_plots_are_saved_with_editable_text(rng, tmp_path):
    diffmodes.analyze(simulate_tracks(rng), "dosset").save(tmp_path, report=False, plots="svg")
    names = {"shares", "dwell_times", "survival", "transitions", "msd", "parameters", "tracks-1"}
    assert {path.stem for path in tmp_path.glob("*.svg")} - {"transport"} == names
    assert ">% of all positions</text>" in (tmp_path / "shares.svg").read_text("utf-8")


def test_track_plot_shows_states_flagged_steps_and_fits(comparison_result):
    path_ax, time_ax, msd_ax = Figure().subplots(1, 3)
    comparison_result.plot("jump", [path_ax, time_ax, msd_ax], file="control/cell1.csv")
    (flagged,) = [line for line in path_ax.lines if line.get_label() == "flagged step"]
    assert [0, 0] in flagged.get_xydata().tolist()
    assert [label.get_text() for label in time_ax.get_yticklabels()][-2:] == ["mode", "state"]
    measured, fitted = msd_ax.lines[:2]
    assert fitted.get_ydata()[0] == approx(measured.get_ydata()[0], rel=0.3)


def test_track_plot_breaks_its_bars_at_gaps_and_marks_each_boundary(rng):
    frames = np.r_[0:40, 41:80, 2000:2060]
    x, y = rng.normal(size=(2, len(frames))).cumsum(axis=1)
    result = diffmodes.analyze(diffmodes.Tracks.from_table({"frame": frames, "x": x, "y": y}), modes=["normal"])
    axes = Figure().subplots(1, 3)
    result.plot(result.tracks["track"][0], axes)
    mode_bar, *_, boundaries = axes[1].collections
    assert [line[:, 0].tolist() for line in mode_bar.get_segments()] == [[-0.5, 39.5], [40.5, 79.5], [1999.5, 2059.5]]
    assert [line[0, 0] for line in boundaries.get_segments()] == [1999.5]


def test_report_does_not_import_matplotlib(tmp_path):
    code = (
        "import sys, diffmodes; table = {'frame': [0, 1], 'x': [0, 1], 'y': [0, 0]}; "
        "diffmodes.analyze(diffmodes.Tracks.from_table(table)).save('out'); sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "BMC Bioinformatics" in (tmp_path / "out" / "report.html").read_text("utf-8")
