"""The report's page in a browser."""

import csv

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from report_page import SVG, Page, set_viewport, wait_until

import diffmodes
from diffmodes.report.encoding import encode_decimals, encode_integers, encode_strings
from diffmodes.report.number_format import format_number

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

MARKUP_ID = "</script><img src=x>"


def test_first_screen_has_the_result_as_the_terminal_words_it(page, comparison_result):
    for selector in ("#scope", "#limits", "#states", "#contrasts li", "#chart-contrasts .panel"):
        assert page.is_in_view(selector), selector
    summary = " ".join(repr(comparison_result).replace("D:", "D").split())
    sentences = page.get_texts("#contrasts li")
    assert sentences[0].startswith("The D of the normal state in '<b>treated'")
    for text in [*sentences, *page.get_texts("#states .estimate"), *page.get_texts("#limits li")]:
        assert text in summary
    assert page.get_texts("#states tbody th")[::2] == ["immobile state 0", "normal state 1"]


def test_segments_medians_are_details_below_the_first_screen(page):
    assert page.get_texts("#estimates tbody th")[::2] == [*diffmodes.sim.MODES, "undetermined"]
    assert not page.is_in_view("#estimates table") and not page.is_in_view("#estimates #chart-shares")
    page.find("#contrasts summary").click()
    assert "D of normal segments" in page.find("#contrasts details table").text


def test_table_filters_and_sorts_all_segments(page, report_path):
    with (report_path.parent / "segments.csv").open(encoding="utf-8-sig") as file:
        segments = list(csv.DictReader(file))
    page.choose("#table-scope", "all files")
    assert page.find("#page-status").text == f"1–8 of {len(segments)} segments"
    page.choose("#mode-filter", "normal")
    values = sorted(float(row["D"]) for row in segments if row["mode"] == "normal" and row["D"])
    for direction, expected in {"ascending": values[:8], "descending": values[:-9:-1]}.items():
        page.driver.find_element("xpath", "//*[@id='data-table']//button[span='D']").click()
        assert page.find("th[aria-sort]").get_attribute("aria-sort") == direction
        assert page.get_column("D") == [format_number(value) for value in expected]

    page.choose("#mode-filter", "all")
    page.choose("#state-filter", "state 0")
    count = sum(row["state"] == "0" for row in segments)
    assert page.find("#page-status").text.endswith(f" of {count} segments")
    assert set(page.get_column("state")) == {"state 0"}


def test_empty_estimate_gives_its_reason(page):
    page.find("#search").send_keys("short")
    assert page.get_column("D")[0] == "n.d."
    assert "positions" in page.get_column("why n.d.")[0]
    assert page.find("#data-table td [title^='does not apply to undetermined']").text == "–"


def test_search_lists_the_exact_id_first_and_shows_its_plots(page):
    page.choose("#table-kind", "tracks")
    assert "quarter of the slope" in page.find("[data-glossary=track]").text
    page.choose("#current-file", "<b>treated / cell2.csv")
    page.driver.find_element("xpath", "//*[@id='data-table']//button[span='positions']").click()
    page.find("#search").send_keys("1")
    assert page.get_column("track") == ["1", "21", "11", "10"]
    page.evaluate("scrollTo(0, 0)")
    page.press(Keys.ENTER)
    assert page.get_title() == "Track 1 in <b>treated / cell2.csv"
    assert page.is_in_view("#track-view")


def test_user_text_stays_text_and_flagged_steps_are_marked(page):
    page.find("#search").send_keys(MARKUP_ID, Keys.ENTER)
    assert page.get_title().startswith(f"Track {MARKUP_ID} in")
    assert page.evaluate("document.images.length") == 0
    assert "<b>treated" in page.get_texts("#states td")
    assert "flagged step" not in page.get_texts("#path-figure text")
    page.find("#search").clear()
    page.find("#search").send_keys("jump", Keys.ENTER)
    assert "flagged step" in page.get_texts("#path-figure text")
    assert {"flagged step", "state"} <= set(page.get_texts("#time-figure text"))


def test_keyboard_sorts_chooses_and_zooms(page):
    page.choose("#table-scope", "all files")
    page.find("#search").click()
    page.press(*[Keys.TAB] * 5, Keys.RIGHT, Keys.ENTER, Keys.ENTER)
    assert page.get_texts("th[aria-sort=descending] span") == ["track"]
    page.press(Keys.TAB, Keys.END, Keys.PAGE_UP, Keys.HOME, Keys.DOWN, Keys.ENTER)
    assert page.get_title() == "Track short, segment 0, in control / cell2.csv"

    visited_ids = []
    while "map" not in visited_ids:
        page.press(Keys.TAB)
        visited_ids.append(page.driver.switch_to.active_element.get_attribute("id"))
        assert len(visited_ids) <= 12
    left, right, *_ = full_limits = page.get_map_limits()
    page.press("+", Keys.RIGHT)
    width = right - left
    assert page.get_map_limits()[:2] == approx([left + 0.375 * width, left + 0.875 * width], abs=0.02 * width)
    page.press("0")
    assert page.get_map_limits() == full_limits


def test_only_a_single_left_click_on_the_map_chooses_a_track(page):
    full_limits = page.get_map_limits()
    page.point_at(20, 20).click_and_hold().move_by_offset(170, 170).perform()
    assert page.find("#zoom-box").size == approx({"width": 170, "height": 170})
    webdriver.ActionChains(page.driver).release().perform()
    assert not page.find("#zoom-box").is_displayed()
    assert page.get_map_limits()[2] == approx(20, abs=2)

    page.point_at(60, 30).context_click().perform()
    page.point_at(60, 30).double_click().pause(0.5).perform()
    assert page.get_map_limits() == full_limits
    assert page.get_title() == "Track 1 in control / cell1.csv"
    page.point_at(60, 30).click().perform()
    wait_until(lambda: page.get_title() == "Track 2 in control / cell1.csv")


@pytest.mark.parametrize("browser_name", ["chromium", "firefox"])
def test_back_keeps_the_file_menu_and_the_map_together(browser_name, request, report_path, tmp_path):
    page = Page(request.getfixturevalue(browser_name), report_path)

    def shows_file(name):
        menu_name = page.evaluate("document.getElementById('current-file').selectedOptions[0].text")
        map_name = page.find("#map svg").get_attribute("aria-label").removeprefix("Tracks in ")
        selected_rows = page.get_texts("#data-table [aria-selected=true]")
        return menu_name == map_name == name and page.get_title().endswith(name) and selected_rows

    page.choose("#current-file", "control / cell3.csv")
    page.choose("#current-file", "control / cell2.csv")
    (tmp_path / "other.html").write_text("<!doctype html><title>other</title>")
    page.driver.get((tmp_path / "other.html").as_uri())
    for name in ("cell2.csv", "cell3.csv", "cell1.csv"):
        page.driver.back()
        wait_until(lambda: shows_file(f"control / {name}"))  # noqa: B023


def test_msd_fits_are_inside_their_axes_and_every_axis_has_two_labels(page):
    failures = page.evaluate(
        """{
          const failures = [];
          const check = (root) => root.querySelectorAll(".panel").forEach((panel) => {
            if (root.id !== "msd-figure" && panel.querySelectorAll(".x-tick").length >= 2) return;
            const counts = [".x-tick", ".y-tick"].map((selector) => panel.querySelectorAll(selector).length);
            if (Math.min(...counts) < 2) failures.push(`${root.id}: ${counts} ticks`);
          });
          document.querySelectorAll("figure").forEach(check);
          const figure = document.getElementById("msd-figure");
          browser.dataset.curves.fitted.forEach((value, index, values) => (values[index] = 1000 * value));
          for (const track of browser.dataset.listFileTracks(0)) {
            browser.details.show({ track, segment: null, colorColumn: "mode" });
            check(figure);
            const clip = figure.querySelector("clipPath rect");
            for (const fit of figure.querySelectorAll(".marks > path:not([d=''])")) {
              if (fit.getBBox().y < clip.y.baseVal.value) failures.push(`track ${track}: a fit is clipped`);
            }
          }
          for (const limits of [[1.1, 1.3], [2.1, 4.9], [0.3, 9], [1e-12, 1e9], [999.9, 1000.1]]) {
            for (const isLog of [true, false]) {
              const ticks = computeTicks({}, createScale(limits, 0, 150, isLog), true);
              if (new Set(ticks.map((tick) => tick.label)).size < 2) failures.push(`${limits}: too few ticks`);
            }
          }
          return failures;
        }"""
    )
    assert failures == []


def test_every_plot_is_saved_with_editable_text(page, download):
    assert page.evaluate("[...document.querySelectorAll('figure')].every((each) => each.querySelector('.save'))")
    expected_labels = {"#chart-shares": "% of all positions", "#msd-figure": "MSD (µm²)", "#map-figure": "x (µm)"}
    for selector, label in expected_labels.items():
        root = download(page.find(f"{selector} .save"))
        assert label in [element.text for element in root.iter(f"{SVG}tspan")]
    assert sum(path.get("d").count("L") for path in root.iter(f"{SVG}path")) > 200  # the map's tracks are vectors


def test_page_fits_390_pixels(chromium, report_path):
    set_viewport(chromium, 390, 800)
    page = Page(chromium, report_path)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.list_illegible_labels() == []
    read_hint = "getComputedStyle(document.getElementById('table-scroller'), '::before').content"
    wait_until(lambda: "Scroll sideways" in page.evaluate(read_hint))
    page.find("#data-table tbody tr:nth-child(3) td").click()
    assert page.is_in_view("#track-name") and page.is_in_view("#selected-segment") and page.is_in_view("#path-figure")
    set_viewport(chromium, 1280, 800)
    page.choose("#table-kind", "tracks")
    wait_until(lambda: page.evaluate(read_hint) == "none")


def test_crowded_category_labels_are_staggered(page):
    page.evaluate(
        """{
          const ticks = arguments[0].map((label, value) => ({ value, label }));
          const xAxis = { label: "to", minimum: -0.5, maximum: 4.5, ticks };
          const panel = { x_axis: xAxis, y_axis: { label: "" }, marks: [] };
          document.body.append(renderChart({ legend: [], panel_height: 200, panels: [panel] }, 270).svg);
        }""",
        diffmodes.sim.MODES,
    )
    assert page.get_texts("body > svg .x-tick") == list(diffmodes.sim.MODES)
    assert page.list_illegible_labels() == []


def test_columns_survive_encoding_and_numbers_round_as_in_python(page, rng):
    integers = np.array([0, -1, 1, 255, 256, -(2**40), 2**49, 7])
    decimals = np.concatenate(
        [[0, np.nan, np.inf, 999.7, 99_960, 1e-4], rng.normal(size=300) * np.logspace(-12, 12, 300)]
    )
    limits = [sign * 2**power + offset for sign in (1, -1) for power in (6, 7, 15, 30, 31) for offset in (-1, 0)]
    read_values = "Promise.all(arguments[0].map(async (column) => (await decodeIntegers(column))[0]))"
    assert page.evaluate(read_values, [encode_integers(np.array([value])) for value in limits]) == limits
    strings = ["a", MARKUP_ID, "細胞", ""]
    table = {
        "plain": encode_integers(integers),
        "delta": encode_integers(integers, is_delta=True),
        "zeros": encode_integers(np.zeros(3, dtype=int)),
        "decimals": encode_decimals(decimals),
        "strings": encode_strings(strings),
    }
    decoded = page.evaluate(
        """{
          const { plain, delta, zeros, decimals, strings } = await decodeTable(arguments[0]);
          return [[...plain], [...delta], [...zeros], Array.from(decimals, formatNumber), strings];
        }""",
        table,
    )
    assert decoded == [integers.tolist(), integers.tolist(), [0, 0, 0], list(map(format_number, decimals)), strings]


def test_positions_in_the_page_match_the_tables(page, comparison_result):
    positions = comparison_result.positions
    columns = page.evaluate("['x', 'y', 't', 'state'].map((name) => [...browser.dataset.positions[name]])")
    for name, column in zip(["x", "y", "t", "state"], columns):
        assert column == approx(positions[name], abs=0.002)


def test_image_is_behind_the_tracks_and_in_the_export(chromium, download, rng, tmp_path):
    xy = 20 + rng.normal(size=(30, 2))
    tracks = diffmodes.Tracks.from_table({"frame": np.arange(30), "x": xy[:, 0], "y": xy[:, 1]})
    pixels = np.zeros((40, 60), dtype=np.uint8)
    pixels[20:] = 255
    Image.fromarray(pixels).save(tmp_path / "cell.png")
    diffmodes.analyze(tracks, "dosset").save(tmp_path / "out", image=tmp_path / "cell.png")
    set_viewport(chromium, 1280, 800)
    page = Page(chromium, tmp_path / "out" / "report.html")
    read_brightness = """[5, 35].map((y) => {
      const { container, viewport } = browser.map;
      const context = container.querySelector("canvas").getContext("2d");
      return context.getImageData(viewport.x.toPixel(50), viewport.y.toPixel(y), 1, 1).data[0];
    })"""
    wait_until(lambda: page.evaluate(read_brightness) == [0, 255])
    assert download(page.find("#map-save")).find(f".//{SVG}image") is not None
    assert page.get_texts("#states") == []
    assert [entry for entry in chromium.get_log("browser") if "getImageData" not in entry["message"]] == []
