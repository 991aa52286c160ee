"""Drive the report's page with Selenium."""

import time

lazy from selenium import webdriver

SVG = "{http://www.w3.org/2000/svg}"


class Page:
    """The operations that the tests share."""

    def __init__(self, driver, path):
        self.driver = driver
        driver.get("about:blank")  # otherwise the same URL would be a reload, which keeps the selection
        driver.get(path.as_uri())
        self.wait_until_ready()

    def evaluate(self, expression, *arguments):
        """Return the value of a JavaScript expression, in which `browser` is the page's TrackBrowser."""
        return self.driver.execute_script(f"return window.pageReady.then(async (browser) => {expression})", *arguments)

    def wait_until_ready(self):
        self.evaluate("true")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def get_texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def get_column(self, label):
        index = self.get_texts("#data-table th span").index(label)
        return self.get_texts(f"#data-table td:nth-child({index + 1})")

    def get_title(self):
        return self.get_texts("#track-name")[0]

    def get_map_limits(self):
        return self.evaluate("[...browser.map.viewport.x.limits, ...browser.map.viewport.y.limits]")

    def choose(self, selector, label):
        self.find(selector).find_element("xpath", f"option[.='{label}']").click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def point_at(self, x, y):
        """Return actions that begin by moving the pointer to the data coordinates (x, y) of the map."""
        left, top = self.evaluate(
            """{
              const { container, viewport } = browser.map;
              container.scrollIntoView({ block: "center" });
              const bounds = container.getBoundingClientRect();
              return [bounds.left + viewport.x.toPixel(arguments[0]), bounds.top + viewport.y.toPixel(arguments[1])];
            }""",
            x,
            y,
        )
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(round(left), round(top))
        actions.w3c_actions.key_action.pause()
        return actions

    def is_in_view(self, selector):
        bounds = self.evaluate("arguments[0].getBoundingClientRect().toJSON()", self.find(selector))
        return -1 <= bounds["top"] < bounds["bottom"] <= self.evaluate("innerHeight") + 1

    def list_illegible_labels(self):
        """Return the texts of the plots' labels that overlap another label or the edge of their plot."""
        return self.evaluate(
            """[...document.querySelectorAll("svg")].flatMap((svg) => {
              const outer = svg.getBoundingClientRect();
              const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent);
              const boxes = texts.map((text) => text.getBoundingClientRect());
              const overlaps = (a, b) =>
                a !== b && a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
              const isIllegible = (box) =>
                box.left < outer.left - 1 || box.right > outer.right + 1 || boxes.some((other) => overlaps(box, other));
              return texts.filter((_, index) => isIllegible(boxes[index])).map((text) => text.textContent);
            })"""
        )


def wait_until(predicate, timeout=20):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.03)


def set_viewport(chromium, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
