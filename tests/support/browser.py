"""A headless Chromium that asks nothing of any other machine, and what tests read from its page."""

import contextlib
import os
import re
import shutil
from urllib.parse import parse_qsl

import pytest

from support import BUILD, wait_for

FLAGS = ["--headless=new", "--disable-gpu", "--disable-dev-shm-usage", "--disable-quic",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--no-proxy-server", "--window-size=1440,1000",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
GAP = "–"
ENTER, LEFT, RIGHT, DOWN = "\ue007", "\ue012", "\ue014", "\ue015"

# Lets a test put the page's clock forward, which fires the timers that are then due.
SKIPPING_CLOCK = """{
    const [timers, set, clear] = [new Map(), setTimeout, clearTimeout];
    const now = performance.now.bind(performance);
    let ahead = 0;
    performance.now = () => now() + ahead;
    window.clearTimeout = (id) => { timers.delete(id); clear(id); };
    window.setTimeout = (act, ms = 0) => {
        const id = set(() => { timers.delete(id); act(); }, ms);
        timers.set(id, [performance.now() + ms, act]);
        return id;
    };
    window.skip = (ms) => {
        ahead += ms;
        for (const [id, [due, act]] of [...timers])
            if (due <= performance.now() && timers.has(id)) { clearTimeout(id); act(); }
    };
}"""


def shows(text, value):
    """Whether a text begins with the value, rounded as the dashboard does, or is a gap's dash."""
    if value is None:
        return text == GAP
    shown = float(re.match(r"[\d,.]+", text)[0].replace(",", ""))
    return abs(shown - value) <= (0.05 if "%" in text else min(0.5, 0.005 * value)) + 1e-4


class Browser:
    def __init__(self, driver):
        self.driver, self.run, self.user = driver, driver.execute_script, None

    def log_in(self, server, user):
        self.server, self.user = server, (server, user)
        self.link = server.grant("--user", user)["link"]
        self.driver.get(self.link)
        self.settle()

    def leave(self):
        """Closes the page, and forgets its errors."""
        self.driver.get("about:blank")
        self.user = None
        self.errors()

    def settle(self):
        """Waits until the page shows the answer for its address, and has painted its plots."""
        wait_for(lambda: self.driver.execute_async_script("""
            requestAnimationFrame(() => setTimeout(() => arguments[0](
                document.querySelector("#content") !== null
                && document.querySelector("main [aria-busy], .plot:empty") === null)))"""),
                 "the page", 60)

    def skip(self, seconds):
        self.run("skip(1000 * arguments[0])", seconds)

    def update(self):
        """Brings on the next update, and waits until it has replaced the content."""
        self.run("document.querySelector('#content').append(document.createElement('hr'))")
        wait_for(lambda: self.skip(2) or not self.texts("#content > hr"), "the update", 60, 0.1)
        self.settle()

    def go(self, address):
        self.run("location.hash = arguments[0]", address)
        self.settle()

    @property
    def address(self):
        return self.run("return location.hash")

    @property
    def view(self):
        """The address, as its path and its parameters."""
        path, _, query = self.address.removeprefix("#/").partition("?")
        return path, dict(parse_qsl(query))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def follow(self, text):
        self.driver.find_element("link text", text).click()
        self.settle()

    def choose(self, label, value):
        self.find(f"select[aria-label='{label}'] [value='{value}']").click()
        self.settle()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)
        self.settle()

    def drag(self, selector, across, down=0):
        """From the middle of an element."""
        from selenium.webdriver import ActionChains
        ActionChains(self.driver, duration=0).click_and_hold(self.find(selector)).move_by_offset(
            across, down).release().perform()
        self.settle()

    @contextlib.contextmanager
    def width(self, pixels):
        """As on a phone, since a window cannot be made so narrow."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": pixels, "height": 844, "deviceScaleFactor": 1, "mobile": False})
        try:
            self.settle()
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((each) => each.textContent)", selector)

    def tiles(self):
        return dict(zip(self.texts(".tile .label"), self.texts(".tile strong")))

    def facts(self):
        return dict(zip(self.texts(".facts dt"), self.texts(".facts dd")))

    def table(self, name):
        titles, cells = (self.texts(f"[data-name={name}] {tag}") for tag in ("th", "td"))
        return [dict(zip(titles, cells[i:])) for i in range(0, len(cells), len(titles))]

    def errors(self):
        """What the console has gained, failed and forbidden requests included."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


def need_dashboard():
    if not (BUILD / "web/app.js").exists():
        pytest.skip("the dashboard is not built")


@contextlib.contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    need_dashboard()
    if not program or not driver:
        pytest.skip("chromium and chromedriver are not both installed")
    webdriver = pytest.importorskip("selenium.webdriver")

    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.accept_insecure_certs = True
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(driver, env={**os.environ, "TZ": "UTC"})
    with webdriver.Chrome(service=service, options=options) as started:
        started.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": SKIPPING_CLOCK})
        yield Browser(started)
