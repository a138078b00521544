from playwright.sync_api import expect

from odd_core.io import files
from tests import pictures
from tests.handmade import found, store


def test_near_misses_come_first_and_open_large(odd, visit, tmp_path):
    photos = {"lost.jpg": [], "far.jpg": [found("soda", 0.1)], "near.jpg": [found("soda", 0.4)]}
    for seed, name in enumerate(photos):
        files.write(f"{tmp_path}/shop/{name}", pictures.encode(pictures.background(seed, 400, 300)))
    photos["vanished.mp4"] = []
    store(tmp_path / "results", tmp_path / "shop", photos)
    (tmp_path / "labels.csv").write_text("".join(f"{name},soda\n" for name in photos))
    odd("evaluate", tmp_path / "results", "--truth", tmp_path / "labels.csv")

    page = visit(tmp_path / "results/evaluation.html")
    expect(page.locator("#export-command")).to_have_text(f"odd export {tmp_path}/results --min-score 0.1")
    expect(page.locator(".mistake .badge")).to_have_text(["0.400", "0.100", "no candidate", "no candidate"])
    small = page.locator(".mistake polygon").first.bounding_box()["width"]
    page.locator(".opener").first.click()
    assert page.locator("#stage polygon").bounding_box()["width"] > 3 * small
    page.keyboard.press("ArrowRight")
    expect(page.locator("#path")).to_have_text(f"{tmp_path}/shop/far.jpg")
    page.keyboard.press("Escape")
    expect(page.locator(".opener").nth(1)).to_be_focused()
