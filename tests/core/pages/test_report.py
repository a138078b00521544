from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from odd_core.detection.types import ObjectInfo
from odd_core.io import files
from odd_core.pages import report
from odd_core.storage.results import Results
from odd_core.storage.results.thumbnails import Thumbnails
from tests import pictures
from tests.handmade import OBJECTS, found, program, store

MARKUP = "</script><img src=x onerror=document.title='ran'>&é"
PIXELS = pictures.background(0, 40, 30)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # The pages are files, so the browser has no name to look up.
        args = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=args)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it raises an error, or asks for anything but files that exist."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("requestfailed", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))

    def go(path):
        page.goto(Path(path).as_uri())
        return page

    yield go
    page.close()
    assert [fault for fault in faults if getattr(fault, "failure", None) != "net::ERR_ABORTED"] == []


@pytest.fixture
def results(tmp_path):
    photos = {f"shelf/{n:03}.jpg": [found("soda", 0.99 - n / 1000)] for n in range(70)} | {
        "beers.jpg": [found("beer", 0.7), found("beer", 0.3, (200.0, 100.0, 50.0, 50.0))],
        "doubtful.jpg": [found("beer", 0.2)],
        "clip.mp4": [found("beer", 0.6, times=(5.0, 62.0), moment=7.5)],
        "none.jpg": [],
        f"{MARKUP.replace('/', '')}.jpg": [found(MARKUP)],
        "empty.jpg": MARKUP,
    }
    folder = str(tmp_path / "résultats #1")
    files.write(f"{tmp_path}/shop/none.jpg", pictures.encode(PIXELS))
    store(folder, tmp_path / "shop", photos, [*OBJECTS, ObjectInfo(MARKUP, MARKUP), ObjectInfo("wine", "wine")])
    thumbnails = Thumbnails(folder, "m1", lambda _: pictures.encode(PIXELS))
    for row in Results(folder).rows():
        stills = {7.5: pictures.encode(PIXELS)} if row.photo.endswith(".mp4") else None
        seen = SimpleNamespace(picture=SimpleNamespace(rgb=PIXELS), detections=row.detections, stills=stills)
        thumbnails.save(row.content_hash, seen)
    return folder


def test_filtering_and_paging(visit, results):
    page = visit(report.write_report(results))
    expect(page.locator(".stat b")).to_have_text(["75", "73", "3", "1"])
    expect(page.locator("#absent p")).to_have_text("wine")

    page.get_by_role("link", name="Café Soda").click()
    expect(page.locator(".card")).to_have_count(60)
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".card .file")).to_have_text([f"{n:03}.jpg" for n in range(60, 70)])
    page.locator("#order").select_option("weakest")
    expect(page.locator(".card .file").first).to_have_text("069.jpg")

    page.locator("nav").get_by_role("link", name="beer").click()
    expect(page.locator(".card .file")).to_have_text(["clip.mp4", "beers.jpg"])
    expect(page.locator(".card .note").first).to_contain_text("0:05\N{EN DASH}1:02")
    expect(page.locator("polygon")).to_have_count(2)
    page.locator("#score").fill("0.2")
    expect(page.locator("polygon.warn")).to_have_count(2)
    page.locator("#search").fill("BEERS")
    expect(page.locator("polygon.good")).to_have_attribute("points", "40 30 120 30 120 90 40 90")
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 40)
    page.locator("#score").fill("1")
    expect(page.locator("#nothing")).to_be_visible()


def test_names_stay_text(visit, results):
    page = visit(report.write_report(results))
    page.locator("nav").get_by_role("link", name=MARKUP).click()
    expect(page.locator("h2 .name")).to_have_text(MARKUP)
    expect(page.locator("#skipped td").last).to_have_text(MARKUP)
    assert page.title() != "ran"


def test_marks_show_at_once(odd, visit, results):
    odd("mark", results, "beers.jpg", "beer", "--no")
    odd("mark", results, "none.jpg", "beer", "--yes")
    page = visit(f"{results}/report.html")
    page.locator("nav").get_by_role("link", name="beer").click()
    expect(page.locator(".card .file")).to_have_text(["none.jpg", "clip.mp4"])
    expect(page.locator(".card").first).to_contain_text("Marked by you")


def test_a_standalone_report_holds_the_pictures_of_the_best_finds(odd, visit, results, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_EMBEDDED_CARDS", 3)
    odd("report", results, "--to", tmp_path / "alone.html")
    page = visit(tmp_path / "alone.html")
    expect(page.locator(".card .file")).to_have_text(["000.jpg", "001.jpg", "002.jpg"])
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 40)
    expect(page.locator("p.warn")).to_contain_text("70 weakest")


def test_the_report_is_rewritten_only_when_what_it_shows_changes(results):
    written = files.stat(report.write_report(results))
    objects = Results(results).objects("m1")
    store(results, "/shop", {}, objects)
    assert files.stat(report.write_report(results)) == written
    store(results, "/shop", {}, objects, min_score=0.8)
    assert files.stat(report.write_report(results)) != written
