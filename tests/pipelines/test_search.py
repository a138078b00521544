"""`odd search` without an index, and the counts on its page."""

import json
import subprocess
import sys

import cv2
import lxml.html
import pytest
from PIL import Image

from odd_core.io import files
from tests import pictures
from tests.conftest import ODD

LOGO, OTHER = pictures.texture(0), pictures.texture(1)


@pytest.fixture(autouse=True)
def logo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files.write("logo.png", pictures.encode(LOGO, "PNG"))


def add(path, seed, picture):
    photo, (box,) = pictures.scene(seed, picture)
    files.write(path, pictures.encode(photo))
    return box


def hits_of(done):
    return {hit["photo"].rpartition("/")[2]: hit for hit in map(json.loads, done.stdout.splitlines())}


def test_finds_copies_and_mirror_images_and_names_what_it_skips(odd, folder):
    photos = f"{folder}/photos"
    boxes = {"a.JPG": add(f"{photos}/a.JPG", 1, LOGO), "b.jpg": add(f"{photos}/trip/b.jpg", 2, LOGO[:, ::-1].copy())}
    add(f"{photos}/other.jpg", 3, OTHER)
    add(f"{photos}/private/c.jpg", 4, LOGO)
    files.write(f"{photos}/broken.jpg", b"no photo")
    files.write(f"{photos}/notes.txt", b"text")
    done = odd("search", "logo.png", photos, f"{photos}/a.JPG", "--exclude", "private", "--json")
    assert len(done.stdout.splitlines()) == 2
    for name, box in boxes.items():
        assert hits_of(done)[name]["box"] == pytest.approx(box, abs=6)
    assert f"Skipped 1 file:\n  {photos}/broken.jpg: not a JPEG" in done.stderr
    assert "1 .txt" in done.stderr
    assert not files.exists("odd-search.html")


def test_the_page_counts_every_match_and_links_each_picture_beside_its_folder(odd, tmp_path):
    def heading():
        return lxml.html.parse("odd-search.html").xpath("string(//h2)")

    for seed in range(3):
        add(f"photos/<b> trip/{seed}.jpg", seed, LOGO)
    assert "Found in 3 files.\nPage: odd-search.html" in odd("search", "logo.png", "photos").stderr
    page, paths = lxml.html.parse("odd-search.html"), sorted(tmp_path.glob("photos/*/*"))
    assert sorted(page.xpath("//a[svg]/@href")) == [path.as_uri() for path in paths]
    assert page.xpath("//bdi/text()") == [str(paths[0].parent)] * 3

    assert len(odd("search", "logo.png", "photos", "--top", 2).stdout.splitlines()) == 1 + 2
    assert heading() == "Found in 3 files"
    odd("index", "photos", "--index", "index")
    for top, expected in (["--top", 2], "Found in at least 2 files"), ([], "Found in 3 files"):
        odd("search", "logo.png", "--index", "index", "--page", "odd-search.html", *top)
        assert heading() == expected


def test_a_box_is_sought_in_clips_and_on_later_pages(odd, tmp_path):
    (tmp_path / "photos").mkdir()
    without, (frame, _) = pictures.scene(1, OTHER)[0], pictures.scene(1, LOGO)
    Image.fromarray(without).save("photos/scan.tif", save_all=True, append_images=[Image.fromarray(frame)])
    writer = cv2.VideoWriter("photos/clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 2, (640, 480))
    for pixels in [without] * 4 + [frame] * 4:
        writer.write(pixels[..., ::-1].copy())
    writer.release()
    add("photos/other.jpg", 2, OTHER)
    files.write("both.png", pictures.encode(cv2.hconcat([OTHER, LOGO]), "PNG"))
    hits = hits_of(
        odd("search", "both.png", "photos", "--box", "240,0,240,180", "--videos", "--json", "--page", "p.html")
    )
    assert set(hits) == {"scan.tif", "clip.mp4"}
    assert hits["scan.tif"]["page"] == 2
    assert 2 <= hits["clip.mp4"]["time"] < 4


def test_explains_bad_input(odd, tmp_path):
    add("photos/a.jpg", 1, LOGO)
    (tmp_path / "empty").mkdir()
    files.write("blank.png", pictures.encode(LOGO * 0, "PNG"))
    for wrong in [], ["photos", "--index", "index"], ["photos", "--no-detect"], ["--index", "index", "--videos"]:
        odd("search", "logo.png", *wrong, code=2)
    assert "blank.png: too small or too plain" in odd("search", "blank.png", "photos", code=1).stderr
    assert "phtos" in odd("search", "logo.png", "phtos", code=1).stderr
    for _ in range(2):
        assert "No photos found" in odd("search", "logo.png", "empty").stderr
    files.write("odd-search.html", b"mine")
    assert "not written by odd" in odd("search", "logo.png", "photos", code=1).stderr
    assert files.read("odd-search.html") == b"mine"


def test_does_not_import_beam():
    add("photos/a.jpg", 1, LOGO)
    command = [sys.executable, "-X", "importtime", ODD, "search", "logo.png", "photos"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "a.jpg" in done.stdout and "apache_beam" not in done.stderr
