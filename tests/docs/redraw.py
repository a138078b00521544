"""Runs the recipes and the demo, and renews the output that the manual prints and pictures.

python -m tests.docs.redraw [demo] [RECIPE ...]
"""

import shutil
import sys
from contextlib import chdir, contextmanager
from functools import partial

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.docs.recipe_inputs import INPUTS
from tests.docs.recipes import DOCS, HOME, STEP, page_of, run

WIDTH, QUALITY = 1460, 70
HEIGHTS = {"demo": 1050, "find": 450, "brands": 1040, "shelves": 1050, "library": 600}
# The review is pictured while it runs.
PAGES = {
    "demo": "odd-demo/results/report.html",
    "find": "odd-search.html",
    "brands": "results/report.html",
    "library": "pictures.index/duplicates.html",
}


def screenshot(name, link):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHTS[name]})
        page.goto(link, wait_until="networkidle")
        page.screenshot(path=DOCS / "images" / f"{name}.jpg", quality=QUALITY)


def follow(recipe):
    def renewed(step):
        output = run(step["command"], visit=partial(screenshot, recipe))
        return f"$ {step['command']}\n{output if step['output'] else ''}"

    INPUTS[recipe](HOME)
    page = page_of(recipe)
    page.write_text(STEP.sub(renewed, page.read_text()))


@contextmanager
def at_home():
    HOME.mkdir()
    try:
        with chdir(HOME):
            yield
    finally:
        shutil.rmtree(HOME)


def redraw(name):
    if name == "demo":
        run("odd demo", visit=None)
    else:
        follow(name)
    if name in PAGES:
        screenshot(name, (HOME / PAGES[name]).as_uri())
    if (stages := HOME / "odd-explain.png").exists():
        picture = Image.open(stages).convert("RGB")
        picture.thumbnail((WIDTH, WIDTH))
        picture.save(DOCS / "images" / "explain.jpg", quality=QUALITY)


if __name__ == "__main__":
    for name in sys.argv[1:] or HEIGHTS:
        with at_home():
            redraw(name)
