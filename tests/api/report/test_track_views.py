"""The map, the search and the charts of one track, driven with the pointer and the keyboard."""

import numpy as np
import pytest
from pytest import approx
from report_page import SVG, Page, set_viewport, wait_until

import diffmodes

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys


@pytest.fixture(scope="module")
def geometry_path(tmp_path_factory):
    """The page of a few tracks with long steps, whose lines are far from their positions."""
    paths = {
        "upper": [(0, 0), (100, 0)],
        "diagonal": [(0, 10), (100, 60)],
        "near": [(50, 40), (50, 50), (50, 60)],  # its first position is 5 below the middle of "diagonal"
        "tiny": [(80, 90), (80.01, 90), (80, 90.01)],
        "below": [(50, 52), (50, 58)],  # on the line of "near"
        "point": [(10, 90)],
    }
    rows = [(name, frame, x, y) for name, path in paths.items() for frame, (x, y) in enumerate(path)]
    tracks = diffmodes.Tracks.from_table(dict(zip(("track", "frame", "x", "y"), map(np.array, zip(*rows)))))
    directory = tmp_path_factory.mktemp("geometry")
    diffmodes.analyze(tracks, "dosset").save(directory)
    return directory / "report.html"


@pytest.fixture
def geometry(chromium, geometry_path):
    set_viewport(chromium, 1280, 800)
    yield Page(chromium, geometry_path)
    assert chromium.get_log("browser") == []


def open_track(page, track_id):
    page.find("#search").clear()
    page.find("#search").send_keys(track_id, Keys.ENTER)


def get_center_and_width(page):
    left, right, top, bottom = page.get_map_limits()
    return [(left + right) / 2, (top + bottom) / 2], right - left


def test_click_between_two_positions_opens_the_track_of_that_line(geometry):
    for point, name in {(50, 35): "diagonal", (50, 0): "upper", (10, 90): "point"}.items():
        geometry.point_at(*point).click().perform()
        wait_until(lambda: geometry.get_title() == f"Track {name} in table")  # noqa: B023


def test_click_on_the_highlight_keeps_the_track_that_covers_another(geometry):
    open_track(geometry, "below")
    geometry.point_at(50, 55).click().pause(0.5).perform()
    assert geometry.get_title() == "Track below in table"


def test_click_outside_the_plot_opens_nothing(geometry):
    geometry.find("#zoom-track").click()
    *_, top, bottom = geometry.get_map_limits()
    y = top - 0.01 * (bottom - top)  # just above the plot, where "diagonal" is cut off
    geometry.point_at(2 * (y - 10), y).click().pause(0.5).perform()
    assert geometry.get_title() == "Track near in table"


@pytest.mark.parametrize(("name", "position"), [("tiny", [80, 90]), ("point", [10, 90])])
def test_zoom_to_a_small_track(geometry, name, position):
    open_track(geometry, name)
    geometry.find("#zoom-track").click()
    center, width = get_center_and_width(geometry)
    assert center == approx(position, abs=0.1) and width < 5


def test_drag_moves_a_zoomed_map_and_with_shift_zooms(geometry):
    geometry.find("#zoom-track").click()
    (x, y), width = get_center_and_width(geometry)
    pixel_size = geometry.evaluate("browser.map.viewport.x.toValue(1) - browser.map.viewport.x.toValue(0)")
    geometry.point_at(x, y).click_and_hold().move_by_offset(30, 0).move_by_offset(50, -40).release().perform()
    center, dragged_width = get_center_and_width(geometry)
    assert center == approx([x - 80 * pixel_size, y + 40 * pixel_size]) and dragged_width == approx(width)
    actions = geometry.point_at(*center).key_down(Keys.SHIFT)
    actions.click_and_hold().move_by_offset(100, 20).release().key_up(Keys.SHIFT).perform()
    assert get_center_and_width(geometry)[1] == approx(100 * pixel_size, rel=0.02)


def test_zoomed_map_follows_the_table_at_the_same_magnification(geometry):
    geometry.find("#zoom-track").click()
    _, width = get_center_and_width(geometry)
    geometry.driver.find_element("xpath", "//*[@id='data-table']//td[.='tiny']").click()
    center, new_width = get_center_and_width(geometry)
    assert center == approx([80, 90], abs=0.1) and new_width == approx(width)


def test_saved_map_has_the_outline_of_the_chosen_track(geometry, download):
    def list_outlines():
        paths = download(geometry.find("#map-save")).iter(f"{SVG}path")
        return [path.get("d") for path in paths if path.get("stroke-width") == "4"]

    (outline,) = list_outlines()
    assert outline.count("L") == 2  # "near", the longest track
    open_track(geometry, "upper")
    (outline,) = list_outlines()
    assert outline.count("L") == 1


def test_one_file_serves_the_table_the_search_and_the_map(page, comparison_result):
    name = "<b>treated / cell2.csv"
    page.choose("#current-file", name)
    assert page.find("#page-status").text.endswith(f" of {len(comparison_result.files[4].segments['mode'])} segments")
    open_track(page, "21")
    assert page.get_title() == f"Track 21 in {name}"
    assert page.find("#map svg").get_attribute("aria-label") == f"Tracks in {name}"

    page.choose("#table-scope", "all files")
    page.driver.find_element("xpath", "//*[@id='data-table']//td[.='control / cell1.csv']").click()
    assert page.find("#current-file option:checked").text == "control / cell1.csv"


def test_enter_opens_the_typed_id_whatever_the_filter_or_page(page):
    page.choose("#table-scope", "all files")
    page.find("#search").send_keys("2")
    page.find("#next-page").click()
    page.find("#search").send_keys(Keys.ENTER)
    assert page.get_title() == "Track 2 in control / cell1.csv"
    page.choose("#mode-filter", "directed")
    open_track(page, "short")
    assert page.get_title() == "Track short in control / cell1.csv"


def test_enter_opens_no_track_whose_id_only_contains_the_text(page):
    open_track(page, "jum")
    assert page.get_title() == "Track 1 in control / cell1.csv"
    assert page.find("#search-status").text == "This page has no track “jum” in control / cell1.csv."


def test_intervals_of_the_chosen_segment_are_in_view(page):
    set_viewport(page.driver, 1280, 600)
    page.find("#data-table tbody td").click()
    assert page.is_in_view("#selected-segment")
    D = page.get_column("D")[0]
    assert f"D {D} (" in page.find("#selected-segment").text


def test_bars_break_at_gaps_and_mark_each_boundary(chromium, rng, tmp_path):
    frames = np.r_[0:40, 41:80, 2000:2060]  # one missed frame, then a gap that ends the segment
    x, y = rng.normal(size=(2, len(frames))).cumsum(axis=1)
    result = diffmodes.analyze(diffmodes.Tracks.from_table({"frame": frames, "x": x, "y": y}), modes=["normal"])
    assert result.segments["start_frame"].tolist() == [0, 2000]
    result.save(tmp_path)
    page = Page(chromium, tmp_path / "report.html")
    marks = page.evaluate("buildTimeChart(browser.dataset, browser.selection).panels[0].marks")
    bars = [(mark["left"], mark["right"]) for mark in marks if mark["type"] == "rectangles"]
    assert bars == [([-0.5, 40.5, 1999.5], [39.5, 79.5, 2059.5])] * 2  # of the mode and of the state
    assert set(marks[-1]["x"]) == {1999.5}
