"""Pages, frames and very long pictures, through `Detector`."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from odd_core import Detection, Detector, OddError
from odd_core.detection.effort import BUDGETS
from odd_core.detection.examination import examine_file
from odd_core.imaging import sequences
from odd_core.imaging.decode import decode
from tests.pictures import background, encode, encode_all, plant, scene, texture

EMPTY = background(0)
MUG, [MUG_BOX] = scene(0, texture(0))


@pytest.fixture(scope="module")
def detector(model):
    return Detector.load(model)


def test_a_find_names_its_page_and_lies_within_the_rows_size(detector):
    tall = background(1, 480, 900)
    tin_box = plant(tall, texture(1), (240, 700))
    examination = detector.examine(encode_all([EMPTY, MUG, tall], "TIFF"))
    finds = {find.page: find for find in examination.detections if find.score >= 0.5}
    assert {page: find.object for page, find in finds.items()} == {2: "mug", 3: "tin"}
    assert finds[2].box == pytest.approx(MUG_BOX, abs=10)
    assert finds[3].box == pytest.approx(tin_box, abs=10)
    assert (examination.picture.width, examination.picture.height) == (640, 900)
    still = decode(examination.stills[3], 900)
    assert still.width / still.height == pytest.approx(640 / 900, abs=0.01)


def test_previews_are_not_pages(detector):
    preview = Image.fromarray(MUG)
    preview.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    for kind in ("TIFF", "MPO"):
        [find] = detector.detect(encode(MUG, kind, save_all=True, append_images=[preview]))
        assert (find.page, find.times) == (None, None)


def test_a_tiffs_mask_is_no_page(detector):
    mask = Image.new("1", (640, 480))
    mask.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 4}}
    data = encode(MUG, "TIFF", save_all=True, append_images=[mask])
    photometric = b"\x06\x01\x03\0\x01\0\0\0"
    assert data.count(photometric + b"\x01") == 1
    assert [find.page for find in detector.detect(data.replace(photometric + b"\x01", photometric + b"\x04"))] == [None]


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
def test_a_find_in_an_animation_names_its_time_however_brief(detector, kind):
    options = {"speed": 10} if kind == "AVIF" else {}
    [find] = detector.detect(encode_all([EMPTY, MUG, EMPTY], kind, duration=[200, 40, 300], **options))
    assert (find.object, find.times, find.moment, find.page) == ("mug", (0.2, 0.24), 0.2, None)


def test_a_copy_that_moves_through_an_animation_is_one_find(detector):
    frames = [np.roll(MUG, 30 * number, axis=1) for number in range(3)]
    assert [find.times for find in detector.detect(encode_all(frames, "WEBP", duration=0))] == [(0, 0.3)]


def test_a_damaged_or_endless_file_is_refused_by_name(detector, tmp_path, monkeypatch):
    (path := tmp_path / "scan.tif").write_bytes(encode_all([EMPTY, EMPTY, MUG], "TIFF")[:-5000])
    with pytest.raises(OddError, match=r"scan\.tif: page 3: damaged"):
        detector.detect(path)
    monkeypatch.setattr(sequences, "MAX_PICTURES", 2)
    for kind in ("TIFF", "GIF"):
        with pytest.raises(OddError, match="limit of 2 pages or frames"):
            detector.detect(encode_all([texture(seed) for seed in range(3)], kind))


@pytest.mark.parametrize("orientation", [1, 6])
def test_each_copy_in_a_long_picture_is_found_once(detector, orientation):
    photo = background(2, 6000, 400)
    boxes = [plant(photo, texture(0), (x, 200), 0.8) for x in (120, 790, 1050, 1600, 3333, 5880)]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    finds = detector.detect(encode(np.rot90(photo, int(orientation == 6)), exif=exif))
    assert np.array(sorted(find.box for find in finds)) == pytest.approx(np.array(boxes), abs=10)


@pytest.mark.parametrize(("top", "bottom"), [(700, 900), (400, 1300), (100, 3900)])
def test_pieces_of_a_copy_that_no_tile_holds_are_joined(top, bottom):
    pixels = np.zeros((4000, 300), np.uint8)
    pixels[top:bottom, 50:250] = 255

    def search(tile):
        rows = np.flatnonzero(tile.gray.max(axis=1))
        if tile.height == 4000 or not len(rows):
            return []
        outline = (50, rows[0]), (250, rows[0]), (250, rows[-1] + 1), (50, rows[-1] + 1)
        return [Detection("bar", (50, rows[0], 200, len(rows)), 0.9 - len(rows) % 7 / 100, outline, "bar/a")]

    [find] = examine_file(pixels, BUDGETS["normal"], search).detections
    assert find.box == pytest.approx((50, top, 200, bottom - top), abs=2)
