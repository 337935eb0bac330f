"""Reads the figures of a job's page back into numbers, and prints a page."""

import base64
import re
import shutil
import subprocess

import pytest

from support.browser import GAP

SECONDS = {"d": 86400, "h": 3600, "min": 60, "s": 1}
FACTORS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "kW": 1000,
           "Wh": 3600, "kWh": 3.6e6, "MWh": 3.6e9}
TIME = r"(?:\d+ (?:d|h|min|s)\b ?)+"


def is_figure(text, value):
    """Whether the text begins with the value, in seconds, bytes, watts or joules, as rounded."""
    if value is None:
        return text == GAP
    if time := re.match(TIME, text):
        parts = [(int(count), SECONDS[unit]) for count, unit in re.findall(r"(\d+) (\w+)", time[0])]
        step = {86400: 3600, 3600: 60}.get(parts[0][1], 1)
        return 0 <= value - sum(count * unit for count, unit in parts) < step
    number, unit = re.match(r"[*~]?([\d,.]+) ?([%\w]*)", text).groups()
    shown = float(number.replace(",", "")) * FACTORS.get(unit, 1)
    return abs(shown - value) <= (0.051 if unit == "%" else 0.005 * value + 1e-4)


def has_figure(text, value):
    """Whether the value is any of the figures in a sentence."""
    return any(is_figure(text[found.start():], value)
               for found in re.finditer(r"(?<![\d,.])\d", text))


def tile_texts(page):
    """By label, each tile's figure and its lines, with | between them."""
    return dict(page.run("""return [...document.querySelectorAll(".tile")].map((tile) => {
        const [label, ...rest] = tile.innerText.split("\\n");
        return [label, rest.join("|")]; })"""))


def printed_pages(page):
    """The text of each page on A4 paper, with only what lies inside the margins."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    pdf = page.driver.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
    text = subprocess.run(["pdftotext", "-layout", "-x", "0", "-y", "0", "-W", "560", "-H", "842",
                           "-", "-"], input=base64.b64decode(pdf["data"]), capture_output=True,
                          check=True).stdout.decode()
    return text.split("\f")[:-1]
