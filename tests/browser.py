"""A report in a headless browser, used as a reader uses it: by pointer, wheel and keys."""

import base64
import io
import os
import shutil
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

PROGRAMS = {
    "chromium": (("chromium", "chromium-browser"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
CHOSEN = (0x8A, 0x00, 0xE6)
WATCH = """() => {
  window.problems = [];
  addEventListener("error", (event) => problems.push(event.message));
  addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
}"""


def launch(name, downloads):
    names, driver = PROGRAMS[name]
    program, driver_path = next(filter(None, map(shutil.which, names)), None), shutil.which(driver)
    if not (program and driver_path):
        pytest.skip(f"needs {names[0]} and {driver} on PATH")
    if name == "chromium":
        options, start, service = webdriver.ChromeOptions(), webdriver.Chrome, webdriver.ChromeService(driver_path)
        for argument in ["--headless", *QUIET, *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]:
            options.add_argument(argument)
        allowed = {"profile.default_content_setting_values.automatic_downloads": 1}
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads), **allowed})
    else:
        options, start, service = webdriver.FirefoxOptions(), webdriver.Firefox, webdriver.FirefoxService(driver_path)
        options.add_argument("--headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
    options.binary_location, options.enable_bidi = program, True
    return Page(start(options=options, service=service), downloads)


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the page did not get there"
        time.sleep(0.02)
    return found


def pixels_of(png):
    return np.rint(255 * imread(io.BytesIO(png))).astype(int)


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.run = driver, downloads, driver.execute_script
        driver.script.pin(WATCH)

    def open(self, path, address="", width=1200, height=1500):
        self.driver.get("about:blank")
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport={"width": width, "height": height})
        self.driver.get(path.as_uri() + address)
        until(lambda: self.run("return document.body.dataset.ready || problems.length"))
        return self.check()

    def check(self):
        """It has raised no error, and fetched nothing."""
        assert (problems := self.run("return problems")) == [], problems
        assert self.run("return performance.getEntriesByType('resource').map((each) => each.name)") == []
        return self.settled()

    def settled(self):
        until(lambda: self.run("return !document.querySelector('[aria-busy=true]')"))
        return self

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def text(self, selector):
        return self.settled().texts(selector)[0]

    def click(self, selector, text=None):
        found = self.driver.find_elements("css selector", selector)
        found[self.texts(selector).index(text) if text else 0].click()
        self.settled()

    def pick(self, selector, label):
        Select(self.find(selector)).select_by_visible_text(label)
        self.settled()

    def paste(self, selector, text):
        script = "const [box, text] = arguments; box.focus(); box.value = text; box.dispatchEvent(new Event('input'))"
        self.run(script, self.find(selector), text)

    def press(self, *keys, control=False):
        chain = webdriver.ActionChains(self.driver)
        if control:
            chain.key_down(Keys.CONTROL).send_keys(*keys).key_up(Keys.CONTROL).perform()
        else:
            chain.send_keys(*keys).perform()
        self.settled()

    def address(self, part):
        """The address after the #, once it holds `part`."""
        until(lambda: part in self.driver.current_url)
        return "#" + self.driver.current_url.partition("#")[2]

    def go(self, text):
        self.paste("#location", text)
        self.press(Keys.ENTER)

    def search(self, text):
        """The number of rows that it finds."""
        self.paste("#search", text)
        return self.count

    @property
    def count(self):
        return int(self.text("#count").replace("No rows", "0").split()[-1].replace(",", ""))

    @property
    def view(self):
        chrom, span = self.settled().find("#location").get_property("value").replace(",", "").split(":")
        return chrom, *map(int, span.split("-"))

    def rows(self, selector="#table tbody tr"):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map((r) => [...r.cells].map((c) => c.textContent))"
        )
        return pd.DataFrame(self.run(script, selector), columns=self.texts("#table th"))

    def chosen_row(self):
        (row,) = self.rows("#table tr[aria-selected=true]").itertuples()
        return row

    def pixels(self, canvas="#map"):
        url = self.settled().run("return document.querySelector(arguments[0]).toDataURL()", canvas)
        return pixels_of(base64.b64decode(url.partition(",")[2]))[..., :3]

    @property
    def left(self):
        return 62 if self.run("return innerWidth") > 640 else 48

    def panels(self):
        """The first and last rows of pixels in each map, found by its frame."""
        framed = self.pixels()[:, self.left - 1].max(axis=1) < 240
        runs = np.flatnonzero(np.diff(np.r_[False, framed, False])).reshape(-1, 2)
        return [(top + 1, end - 2) for top, end in runs.tolist() if end - top > 30]

    def marked(self):
        """For each map, where it has the colour of the chosen row."""
        chosen = abs(self.pixels() - CHOSEN).max(axis=2) < 40
        return [chosen[top:bottom] for top, bottom in self.panels()]

    def x(self, position):
        _, start, end = self.view
        width = self.find("#map").get_property("clientWidth") - self.left - 6
        return self.left + width * (position - start) / (end - start)

    def on_screen(self, x, y):
        script = "arguments[0].scrollIntoView({block: 'nearest'}); return arguments[0].getBoundingClientRect()"
        box = self.run(script, self.find("#map"))
        return round(box["left"] + x), round(box["top"] + y)

    def point(self, x, y, click=False, drag=0):
        """Point at a pixel of the map, and return what the page tells of it."""
        actions, (x, y) = ActionBuilder(self.driver, duration=0), self.on_screen(x, y)
        actions.pointer_action.move_to_location(x, y)
        if click or drag:
            actions.pointer_action.pointer_down().move_to_location(x + drag, y).pointer_up()
        actions.perform()
        return "\n".join(self.settled().texts("#tip:not([hidden]) > *"))

    def wheel(self, x, y, amount, control=False):
        """Turn the wheel over a pixel of the map."""
        chain = webdriver.ActionChains(self.driver, duration=0)
        origin = ScrollOrigin.from_viewport(*self.on_screen(x, y))
        if control:
            chain.key_down(Keys.CONTROL).scroll_from_origin(origin, 0, amount).key_up(Keys.CONTROL).perform()
        else:
            chain.scroll_from_origin(origin, 0, amount).perform()

    def pinch(self, x, y, before, after):
        """Two fingers on either side of a pixel of the map, first `before` and then `after` pixels from it."""
        (x, y), actions = self.on_screen(x, y), ActionBuilder(self.driver, PointerInput("touch", "left"), duration=0)
        actions.add_pointer_input("touch", "right")
        for finger, side in zip(actions.pointer_inputs, (-1, 1), strict=True):
            finger.create_pointer_move(0, x + side * before, y, "viewport")
            finger.create_pointer_down(button=0)
            for reach in np.linspace(before, after, 4)[1:]:
                finger.create_pointer_move(20, round(x + side * reach), y, "viewport")
            finger.create_pointer_up(0)
        actions.perform()

    def in_sight(self, selector):
        """Whether all of an element is on the screen, with nothing over its middle."""
        script = """const box = arguments[0].getBoundingClientRect();
            const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
            return box.top >= 0 && box.bottom <= innerHeight + 1 && arguments[0].contains(top)"""
        return self.run(script, self.find(selector))

    def printed(self):
        """The text of each printed page, without its spaces."""
        if not shutil.which("pdftotext"):
            pytest.skip("needs pdftotext on PATH")
        pdf = base64.b64decode(self.driver.print_page())
        text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout
        return ["".join(each.split()) for each in text.decode().split("\f")]

    def save(self, button):
        """Click a button, and return the content of the file that it saves. Its name is then `saved`."""
        self.click(button)

        def finished():
            paths = list(self.downloads.iterdir())
            return len(paths) == 1 and paths[0].suffix in (".tsv", ".bed", ".png") and paths[0].stat().st_size and paths

        (path,) = until(finished)
        content, self.saved = path.read_bytes(), path.name
        path.unlink()
        return content
