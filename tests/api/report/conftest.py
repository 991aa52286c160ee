"""A three-against-three result for the report's tests, and the browsers that open its page."""

import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from report_page import Page, set_viewport, wait_until
from samples import write_table

import diffmodes

CHROMIUM_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run"),
    *("disable-background-networking", "disable-component-update", "disable-sync"),
    "host-resolver-rules=MAP * ~NOTFOUND",
)
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.sessionhistory.max_total_viewers": 0,  # Back then reloads the page and restores its form values
}


def simulate_file(rng, D):
    """Return 6 tracks that bind halfway, one track of 1 position, and one with a position written as (0, 0)."""
    tables = []
    for index, track_id in enumerate(["1", "2", "10", "11", "21", "</script><img src=x>", "short", "jump"]):
        length = 1 if track_id == "short" else 100 - 2 * index
        step_sizes = np.full((length, 1), np.sqrt(2 * D * 0.05))
        if index < 6:
            step_sizes[length // 2 :] = 0
        xy = np.cumsum(step_sizes * rng.normal(size=(length, 2)), axis=0) + rng.normal(0, 0.02, (length, 2))
        xy += 30 * np.array([1 + index % 3, 1 + index // 3])
        if track_id == "jump":
            xy[40] = 0
        tables.append({"track": np.full(length, track_id), "frame": np.arange(length), "x": xy[:, 0], "y": xy[:, 1]})
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


@pytest.fixture(scope="session")
def comparison_result(tmp_path_factory):
    """Three control files against three in which D is 8 times as large."""
    directory = tmp_path_factory.mktemp("inputs")
    rng = np.random.default_rng(0)
    files = []
    for condition, D in {"control": 0.2, "<b>treated": 1.6}.items():
        for number in (1, 2, 3):
            path = write_table(directory / condition.strip("<b>") / f"cell{number}.csv", simulate_file(rng, D))
            files.append(diffmodes.read_tracks(path, pixel_size=1, dt=0.05, condition=condition))
    return diffmodes.analyze(files)


@pytest.fixture(scope="session")
def report_path(comparison_result, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    comparison_result.save(directory)
    return directory / "report.html"


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    browser_path = shutil.which("chromium")
    driver_path = shutil.which("chromedriver")
    if not (browser_path and driver_path):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser_path
    for flag in (*CHROMIUM_FLAGS, f"user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield driver


@pytest.fixture(scope="session")
def firefox():
    webdriver = pytest.importorskip("selenium.webdriver")
    browser_path = shutil.which("firefox-esr") or shutil.which("firefox")
    driver_path = shutil.which("geckodriver")
    if not (browser_path and driver_path):
        pytest.skip("needs firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser_path
    options.add_argument("-headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        yield driver


@pytest.fixture
def page(chromium, report_path):
    set_viewport(chromium, 1280, 800)
    yield Page(chromium, report_path)
    assert chromium.get_log("browser") == []


@pytest.fixture
def download(chromium, tmp_path):
    """Return a function that clicks a button and parses the SVG file that it saves."""
    directory = tmp_path / "downloads"
    directory.mkdir()
    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(directory)})

    def download_svg(button):
        button.click()
        wait_until(lambda: any(path.stat().st_size for path in directory.glob("*.svg")))
        (path,) = directory.glob("*.svg")
        root = ElementTree.parse(path).getroot()
        path.unlink()
        return root

    return download_svg
