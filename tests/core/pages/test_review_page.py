"""`odd review` in a browser."""

import json

import pytest
from playwright.sync_api import expect

from odd_core.io import files
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.tagging import Tagging
from tests import pictures
from tests.core.pages.test_report import choose, save_thumbnails
from tests.core.storage.tagging.test_sidecars import sync
from tests.handmade import found, store

SCORES = {"a.jpg": 0.99, "b.jpg": 0.55, "c.jpg": 0.4, "d.jpg": 0.7, "e.jpg": 0.95, "blank.jpg": None}


@pytest.fixture
def results(tmp_path):
    for seed, name in enumerate(SCORES):
        files.write(f"{tmp_path}/shop/{name}", pictures.encode(pictures.background(seed, 400, 300)))
    photos = {name: [found("soda", score)] if score else [] for name, score in SCORES.items()}
    store(folder := str(tmp_path / "results"), tmp_path / "shop", photos)
    save_thumbnails(folder)
    return folder


def press(page, *keys):
    """Press keys, and wait until the server has answered for all."""
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".told").first).not_to_have_text("Saving…")


def exported(odd, results):
    rows = map(json.loads, odd("export", results).stdout.splitlines())
    return {
        row["photo"].rpartition("/")[2]: [(find["object"], find["marked"]) for find in row["detections"]]
        for row in rows
        if row["detections"]
    }


def test_one_key_a_find(odd, visit, review, results, tmp_path):
    sync(str(tmp_path / "shop"), results, Tagging())
    assert (tmp_path / "shop/b.jpg.xmp").exists()
    server = review(results)
    page = visit(server.link)
    expect(page.locator(".card .file")).to_have_text(["b.jpg", "c.jpg", "d.jpg", "e.jpg", "a.jpg"])
    press(page, "n", "y", "r", "b", "Enter")
    standings = ["✕ Rejected by you", "✓ Confirmed by you", "→ beer, by you", "", ""]
    expect(page.locator(".standing")).to_have_text(standings)
    expect(page.locator(".card:focus .file")).to_have_text("e.jpg")
    expect(page.locator("#bars th")).to_have_text(["Café Soda", "beer"])
    expect(page.locator("#learn")).to_be_hidden()
    unmarked = [("soda", False)]
    marked = {"a.jpg": unmarked, "c.jpg": [("soda", True)], "d.jpg": [("beer", True)], "e.jpg": unmarked}
    assert exported(odd, results) == marked

    while (tmp_path / "shop/b.jpg.xmp").exists():  # Sidecars follow while the review runs.
        page.wait_for_timeout(100)

    press(page, "y")
    expect(page.locator("#learn code")).to_have_text(f"odd train REFERENCES --model FILE --learn-from {results}")
    page.reload()
    expect(page.locator(".card:focus .file")).to_have_text("a.jpg")
    press(page, "z")
    expect(page.locator(".card:focus .file")).to_have_text("e.jpg")
    assert exported(odd, results) == marked

    assert server.stop() == 0
    assert "beer" in (tmp_path / "shop/d.jpg.xmp").read_text()
    expect(visit(f"{results}/report.html").locator("#bars th")).to_have_text(["Café Soda", "beer"])


def test_many_finds_are_marked_and_undone_at_once(odd, visit, review, results):
    before, page = exported(odd, results), visit(review(results).link)
    page.locator(".tick").first.click()
    page.locator(".card").nth(2).click(modifiers=["Shift"])
    expect(page.locator("#selected")).to_have_text("3 selected")
    press(page, "1")
    assert [name for name, finds in exported(odd, results).items() if finds == [("beer", True)]] == [
        "b.jpg",
        "c.jpg",
        "d.jpg",
    ]
    press(page, "a", "n")
    expect(page.locator(".standing")).to_have_text(["✕ Rejected by you"] * 5)
    assert exported(odd, results) == {}
    press(page, "z", "z")
    expect(page.locator(".standing.bad")).to_have_count(0)
    assert exported(odd, results) == before


def test_a_missed_copy_is_drawn_on_a_photo_without_finds(visit, review, results):
    page = visit(review(results).link)
    choose(page, "Photos without finds")
    expect(page.locator(".card .file")).to_have_text(["blank.jpg", "c.jpg"])
    press(page, "d")
    photo = page.locator("#stage .scene").bounding_box()
    page.mouse.move(photo["x"] + photo["width"] / 4, photo["y"] + photo["height"] / 3)
    page.mouse.down()
    page.mouse.move(photo["x"] + photo["width"] / 2, photo["y"] + photo["height"] / 2)
    page.mouse.up()
    press(page, "c", "a", "f", "e", "Enter")
    expect(page.locator("#stage polygon.info")).to_have_count(1)
    (mark,) = CorrectedResults.open(results).marks()
    assert (mark.object, mark.place.box) == ("soda", pytest.approx((100, 100, 100, 50), abs=1))
    press(page, "z")
    expect(page.locator("#stage polygon")).to_have_count(0)


def test_a_run_adds_photos_during_the_review(visit, review, results, tmp_path):
    page = visit(review(results).link)
    store(results, tmp_path / "shop", {"new.jpg": [found("beer", 0.6)]})
    save_thumbnails(results)
    press(page, "y")
    page.evaluate("dispatchEvent(new Event('focus'))")
    page.get_by_role("button", name="Show them").click()
    expect(page.locator(".card")).to_have_count(6)
    expect(page.locator(".card:focus .file")).to_have_text("c.jpg")
    expect(page.locator("[data-verdict=confirmed] .file")).to_have_text("b.jpg")


def test_a_mark_that_is_not_saved_is_not_shown(visit, review, results, tmp_path):
    page = visit(review(results).link)
    (tmp_path / "results/corrections").write_text("a file in the way of the folder")
    press(page, "y")
    expect(page.locator("#problem")).to_contain_text("corrections")
    expect(page.locator("[data-verdict=confirmed]")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.locator(".card:focus")).to_have_count(1)
    visit.faults.clear()
