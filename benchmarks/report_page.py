"""Times the report and the review in Chromium on made-up results: report_page.py [FINDS], by default 100,000."""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Page, sync_playwright

from odd_core.detection.types import Detection, ObjectInfo
from odd_core.imaging.drawing import thumbnail
from odd_core.io import files
from odd_core.io.run_ids import new_run_id
from odd_core.pages.report import write_report
from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.results import KIND, Results, thumbnails

OBJECTS, FINDS_A_PHOTO, PRESSES = 50, 4, 15
# From the key's own time stamp until the frame that shows its effect has been drawn.
TIMER = """addEventListener("keydown", ({ timeStamp }) => window.answer = new Promise(resolve =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)))), true)"""


def make_results(folder: str, finds: int) -> None:
    rng, runs, results = random.Random(0), Runs(folder, KIND), Results(folder)
    names = [f"brand {number}" for number in range(OBJECTS)]
    results.record_objects("model", [ObjectInfo(name, name) for name in names])
    run = runs.begin(Run(new_run_id(), "model", "graph", 1))
    jpeg = thumbnail(np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8).repeat(20, 0).repeat(20, 1), 640)

    def detection() -> Detection:
        name, (x, y, width, height) = rng.choice(names), (rng.randint(100, 300) for _ in range(4))
        outline = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
        return Detection(name, (x, y, width, height), round(rng.uniform(0.25, 1), 4), outline, name)

    rows, pictures = [], [thumbnails.reference_thumbnail("model", name) for name in names]
    for number in range(finds // FINDS_A_PHOTO):
        header = RowHeader("/photos", f"{number // 1000}/IMG_{number}.jpg", run.id, run.time, model="model", effort=1)
        values = {"width": 800, "height": 600, "detections": [vars(detection()) for _ in range(FINDS_A_PHOTO)]}
        content_hash = rng.randbytes(32).hex()
        rows.append(LedgerRow(header._replace(content_hash=content_hash), values | {"picture_hash": content_hash}))
        pictures.append(thumbnails.photo_thumbnail(content_hash))
    files.write(original := f"{folder}/picture.jpg", jpeg)
    for path in (Path(thumbnails.thumbnail_path(folder, name)) for name in pictures):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(original)
    results.ledger.append(rows)
    runs.finish(run, RunSummary())


def time_keys(page: Page, title: str, *keys: str) -> None:
    """Also the CPU time of the page's thread for all that follows a key, which other programs do not inflate."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_ms() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(1000 * metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    waits, costs = [], []
    for key in keys * (PRESSES // len(keys)):
        before = cpu_ms()
        page.keyboard.press(key)
        waits.append(page.evaluate("answer"))
        page.wait_for_timeout(400)
        costs.append(cpu_ms() - before)
    devtools.detach()
    print(
        f"  {title}: median {median(waits):.0f} ms to the frame, {median(costs):.0f} ms of CPU (most {max(costs):.0f})"
    )


def time_page(page: Page, title: str, link: str, live: bool) -> None:
    started = time.perf_counter()
    page.goto(link)
    print(f"{title}: opens in {time.perf_counter() - started:.1f} s")
    page.evaluate(TIMER)
    time_keys(page, "next card", "ArrowRight")
    time_keys(page, "next page", "PageDown")
    if live:
        time_keys(page, "confirm or reject", "y", "n")
        time_keys(page, "rename", "1", "2")
    page.locator("#score").focus()
    time_keys(page, "slider", "ArrowRight")


def main(finds: int) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        make_results(folder, finds)
        started = time.process_time()
        report = Path(write_report(folder))
        print(f"report of {report.stat().st_size / 1e6:.1f} MB written in {time.process_time() - started:.1f} CPU s")
        args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=args)
        time_page(browser.new_page(), "report", report.as_uri(), live=False)
        command = [str(Path(sys.executable).with_name("odd")), "review", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                time_page(browser.new_page(), "review", server.stdout.readline().strip(), live=True)
            finally:
                server.kill()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
