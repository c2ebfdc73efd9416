"""Retake the manual's pictures, by following the tutorial in a browser.

make screenshots
"""

import os
import tempfile
from pathlib import Path

from ragjudge_core.datasets import SAMPLE
from tests.support import browser as ui
from tests.support.browser import choose, fill, press, see, settle, visit
from tests.support.product import serving

FOLDER = Path(__file__).parent / "images"
SCORING = 600_000  # In milliseconds, with the first download.


def take(page, name, height=720):
    page.set_viewport_size({"width": 1280, "height": height})
    page.mouse.move(0, 0)
    page.get_by_test_id("stToast").first.wait_for(state="hidden")
    page.wait_for_timeout(2000)  # Charts are redrawn for the new size.
    page.screenshot(path=FOLDER / f"{name}.png")


def drop(page, name):
    ui.upload(page, name, SAMPLE.with_name(name).read_bytes())


def score_a_file(page, url):
    visit(page, f"{url}/datasets", "Templates")
    drop(page, "week_2.jsonl")
    see(page, "64 rows ready")
    take(page, "upload", 900)
    press(page, "Save and evaluate")
    press(page, "Start run")
    see(page, "Write or index a page", timeout=SCORING)
    take(page, "results", 1000)


def score_the_sample(page, url):
    visit(page, url, "See it work")
    press(page, "Evaluate the sample")
    see(page, "in the 7 weeks before", timeout=SCORING)
    page.get_by_text("Finding the topics").wait_for(state="hidden", timeout=SCORING)
    take(page, "home", 780)
    press(page, "Compare two versions")
    see(page, "Where it differs", timeout=SCORING)
    take(page, "compare", 900)


def read_keep_and_check(page, url):
    press(page, "Read the rows")
    choose(page, "Problem", "The answer says what the passages do not")
    fill(page, "Your name", "Support")
    press(page, "Bad")
    page.get_by_role("combobox", name="Failure modes").fill("quotes the launch offer")
    page.keyboard.press("Enter")
    settle(page)
    fill(page, "Note", "This offer ended long ago.")
    take(page, "row")
    press(page, "Keep as a test")
    page.get_by_role("dialog").get_by_text("rows in the list").click()
    press(page, "Keep 6 rows")
    visit(page, f"{url}/datasets", "Regression set")
    page.get_by_role("link", name="Regression set").click()
    press(page, "Check a file of new answers")
    drop(page, "new_answers.jsonl")
    press(page, "Choose the metrics")
    press(page, "Start run")
    see(page, "Completed", timeout=SCORING)
    page.get_by_role("link", name="See which cases").click()
    see(page, "Fixed: 5")
    take(page, "cases", 900)


with tempfile.TemporaryDirectory() as home:
    os.environ["RAGJUDGE_HOME"] = home
    with serving() as server, ui.chromium() as browser, ui.visitor(browser) as opened:
        score_the_sample(opened, server.url)
        score_a_file(opened, server.url)
        read_keep_and_check(opened, server.url)
