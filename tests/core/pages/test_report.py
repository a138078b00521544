import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from odd_core.detection.examination import Examination
from odd_core.detection.types import LOOK_ALIKE, ObjectInfo
from odd_core.imaging.decode import from_array
from odd_core.io import files
from odd_core.pages import report, standalone
from odd_core.storage.results import Results
from odd_core.storage.results.thumbnails import FIND_SIDE, Thumbnails
from tests import pictures
from tests.handmade import OBJECTS, found, store

MARKUP = "</script><img src=x onerror=document.title='ran'>&é"
PIXELS = pictures.background(0, 400, 300)


def save_thumbnails(folder, pixels=PIXELS):
    thumbnails, picture = Thumbnails(folder, "m1", lambda _: pictures.encode(PIXELS)), from_array(pixels, 1024)
    for row in Results(folder).rows():
        stills = {7.5: pictures.encode(pixels)} if row.photo.endswith(".mp4") else {}
        thumbnails.save(row.content_hash, Examination(picture, row.detections, stills))


@pytest.fixture
def results(tmp_path):
    photos = {f"shelf/{n:03}.jpg": [found("soda", (990 - n) / 1000)] for n in range(70)} | {
        "beers.jpg": [found("beer", 0.7), found("beer", 0.3, (200.0, 100.0, 50.0, 50.0))],
        "doubtful.jpg": [found("beer", 0.2, reason=LOOK_ALIKE)],
        "clip.mp4": [found("beer", 0.6, times=(5.0, 62.0), moment=7.5)],
        "none.jpg": [],
        f"{MARKUP.replace('/', '')}.jpg": [found(MARKUP)],
        "empty.jpg": MARKUP,
    }
    folder = str(tmp_path / "résultats #1")
    files.write(f"{tmp_path}/shop/none.jpg", pictures.encode(PIXELS))
    store(folder, tmp_path / "shop", photos, [*OBJECTS, ObjectInfo(MARKUP, MARKUP), ObjectInfo("wine", "wine")])
    save_thumbnails(folder)
    return folder


def choose(page, name):
    page.locator("#objects").get_by_title(name, exact=True).click()


def test_totals_filtering_and_paging(visit, results):
    page = visit(report.write_report(results))
    expect(page.locator(".stat b")).to_have_text(["75", "73", "73", "3"])
    expect(page.locator("#bars tr").nth(1).locator("td.number")).to_have_text(["2", "2", "2.7%", "4.0%", "57.0 s"])
    expect(page.locator("#absent p")).to_have_text("wine")
    expect(page.locator("#review-command")).to_have_text(f"odd review '{results}'")

    choose(page, "Café Soda")
    expect(page.locator(".card")).to_have_count(60)
    page.locator("#next").click()
    expect(page.locator(".card .file")).to_have_text([f"{n:03}.jpg" for n in range(60, 70)])
    page.locator("#order").select_option("doubtful")
    expect(page.locator(".card .file").first).to_have_text("069.jpg")

    choose(page, "beer")
    expect(page.locator(".card .file")).to_have_text(["0:05\N{EN DASH}1:02 · clip.mp4", "beers.jpg"])
    page.locator("#score").fill("0.2")
    expect(page.locator(".standing.warn")).to_have_text(["Not counted", "Look-alike"])
    page.locator("#search").fill("BEERS")
    expect(page.locator("polygon.good")).to_have_attribute("points", "40 30 120 30 120 90 40 90")
    page.locator("#score").fill("1")
    expect(page.locator("#nothing")).to_be_visible()


def test_the_filter_and_the_place_survive_a_reload(visit, results, tmp_path):
    files.write(f"{tmp_path}/shop/shelf/008.jpg", pictures.encode(PIXELS))
    page = visit(report.write_report(results))
    page.locator("#order").select_option("doubtful")
    page.locator("#search").fill("cafe")
    page.keyboard.press("Enter")
    for key in ("PageDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#viewer-place")).to_have_text("62 of 70")
    page.keyboard.press("Escape")
    expect(page.locator(".card:focus .file")).to_have_text("008.jpg")
    expect(page.locator(".card:focus")).to_be_in_viewport()


def test_the_slider_keeps_the_focus_and_does_not_scroll(visit, results):
    page = visit(report.write_report(results))
    page.evaluate("scrollTo(0, 900)")
    page.locator("#score").focus()
    before = page.evaluate("scrollY")
    page.keyboard.press("End")
    expect(page.locator(".card")).to_have_count(0)
    expect(page.locator("#score")).to_be_focused()
    assert page.evaluate("scrollY") == before > 0


def test_nothing_is_wider_than_a_phone(visit, results):
    page = visit(report.write_report(results))
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_names_stay_text(visit, results):
    page = visit(report.write_report(results))
    choose(page, MARKUP)
    expect(page.locator("#finds h2")).to_have_text(MARKUP)
    expect(page.locator("#skipped td").last).to_have_text(MARKUP)
    assert page.title() != "ran"


def test_marks_show_at_once(odd, visit, results):
    odd("mark", results, "beers.jpg", "beer", "--no")
    odd("mark", results, "none.jpg", "beer", "--yes")
    page = visit(f"{results}/report.html")
    choose(page, "beer")
    expect(page.locator(".card .file")).to_contain_text(["clip.mp4", "none.jpg"])
    expect(page.locator(".card").last).to_contain_text("Added by you")
    page.get_by_role("button", name="Rejected").click()
    expect(page.locator(".card .file")).to_have_text(["beers.jpg"] * 2)


def pixels_across_the_find(page):
    """How many pixels of the best picture in the first card lie across its outline."""
    page.wait_for_function("[...document.querySelectorAll('.card .scene img')].every(image => image.naturalWidth)")
    return page.locator(".card .scene").first.evaluate("""scene => Math.max(...[...scene.querySelectorAll("img")].map(
        image => image.naturalWidth / image.width * scene.querySelector("polygon").getBoundingClientRect().width))""")


def test_a_colleague_without_the_photos_can_judge_a_small_find(odd, visit, tmp_path):
    pixels, results = cv2.resize(PIXELS, (4000, 3000)), str(tmp_path / "results")
    files.write(photo := f"{tmp_path}/shop/a.jpg", pictures.encode(pixels))
    store(results, tmp_path / "shop", {"a.jpg": [found("soda", box=(900, 800, 600, 400))]}, width=4000, height=3000)
    save_thumbnails(results, pixels)
    page = visit(report.write_report(results))
    page.keyboard.press("Enter")
    expect(page.get_by_role("link")).to_have_attribute("href", f"file://{photo}")

    odd("report", results, "--to", tmp_path / "alone.html")
    shutil.move(results, tmp_path / "sent")
    shutil.rmtree(tmp_path / "shop")
    for copy in (tmp_path / "sent/report.html", tmp_path / "alone.html"):
        page = visit(copy)
        assert pixels_across_the_find(page) >= 0.95 * FIND_SIDE
        page.locator(".card").click()
        expect(page.locator("#path")).to_have_text(photo)
        before = page.locator("#stage polygon").bounding_box()["width"]
        page.keyboard.press("+")
        assert page.locator("#stage polygon").bounding_box()["width"] == pytest.approx(1.5 * before, rel=0.05)
        expect(page.locator("a")).to_have_count(0)


def test_a_tiny_find_is_cut_from_the_photo_for_the_one_file(odd, visit, tmp_path):
    pixels, results = np.zeros((3000, 4000, 3), np.uint8), str(tmp_path / "results")
    files.write(f"{tmp_path}/shop/a.jpg", pictures.encode(pixels))
    store(results, tmp_path / "shop", {"a.jpg": [found("soda", box=(0, 0, 160, 90))]}, width=4000, height=3000)
    save_thumbnails(results, pixels)
    odd("report", results, "--to", tmp_path / "alone.html")
    assert pixels_across_the_find(visit(tmp_path / "alone.html")) >= 155


def test_a_drawn_copy_gets_a_larger_thumbnail(odd, visit, tmp_path):
    pixels, results = cv2.resize(PIXELS, (1000, 750)), str(tmp_path / "results")
    files.write(f"{tmp_path}/shop/a.jpg", pictures.encode(pixels))
    store(results, tmp_path / "shop", {"a.jpg": [found("soda", box=(0, 0, 900, 700))]}, width=1000, height=750)
    save_thumbnails(results, pixels)
    odd("mark", results, "a.jpg", "beer", "--yes", "--box", "500,500,100,100")
    assert pixels_across_the_find(visit(f"{results}/report.html")) >= 95


def test_a_page_without_its_thumbnails_says_so(visit, results, tmp_path):
    page = visit(shutil.copy(report.write_report(results), tmp_path))
    expect(page.locator("#no-pictures")).to_be_visible()
    page.close()
    visit.faults.clear()


def test_the_one_file_has_the_best_finds_and_the_totals_of_all(odd, visit, results, tmp_path, monkeypatch):
    monkeypatch.setattr(standalone, "MAX_FINDS", 3)
    odd("report", results, "--to", tmp_path / "alone.html")
    page = visit(tmp_path / "alone.html")
    expect(page.locator(".card .file")).to_have_text(["000.jpg", "001.jpg", "002.jpg"])
    expect(page.locator(".card .reference").first).to_have_js_property("naturalWidth", 400)
    expect(page.get_by_text("70 weakest")).to_be_visible()
    expect(page.locator("#copies-found")).to_have_text("73")


def test_the_report_is_rewritten_only_when_what_it_shows_changes(results):
    written = files.stat(report.write_report(results))
    objects = Results(results).objects("m1")
    store(results, "/shop", {}, objects)
    assert files.stat(report.write_report(results)) == written
    store(results, "/shop", {}, objects, min_score=0.8)
    assert files.stat(report.write_report(results)) != written
