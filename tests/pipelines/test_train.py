import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from odd_core.detection.catalogue import Catalogue
from odd_core.detection.detector import Detector
from odd_core.detection.types import ObjectInfo
from odd_core.io import files
from odd_core.io.filesystem import StorageError
from tests.pictures import encode, scene, shop_page, texture

SODA, MUG, BOOK = texture(1), texture(2), texture(3)


def lay_out(folder, contents):
    for name, content in contents.items():
        files.write(files.join(str(folder), name), content if isinstance(content, bytes) else encode(content))
    return str(folder)


def found_in(model, *pictures):
    return sorted(detection.object for detection in Detector.load(str(model)).detect(scene(9, *pictures)[0]))


def taken_at(latitude, longitude):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (latitude, 0, 0), 3: "E", 4: (longitude, 0, 0)}
    return exif


def test_trains_a_model_that_finds_its_objects_and_leaves_no_features_behind(odd, folder):
    references = lay_out(f"{folder}/references", {"soda/a.jpg": SODA, "Mug é.JPG": MUG})
    said = odd("train", references, "--model", f"{folder}/out/model.odd").stderr
    assert "Learned 2 objects from 2 references: Mug é, soda" in said
    assert found_in(f"{folder}/out/model.odd", SODA, MUG, BOOK) == ["Mug é", "soda"]
    assert sorted(file.path.rpartition("/")[2] for file in files.walk(f"{folder}/out")) == [
        "model.odd",
        "model.odd.summary.json",
    ]


def test_the_model_is_the_same_for_any_number_of_workers_and_any_folder(odd, tmp_path):
    pictures = {f"object {seed % 4}/{seed}.jpg": texture(seed) for seed in range(7)}
    for workers in (1, 3):
        references = lay_out(tmp_path / f"references{workers}", pictures)
        odd("train", references, "--model", tmp_path / f"{workers}.odd", "--workers", workers)
    assert (tmp_path / "1.odd").read_bytes() == (tmp_path / "3.odd").read_bytes()


def test_names_plain_shared_and_unreadable_references(odd, tmp_path):
    wall = np.full((200, 200, 3), 180, np.uint8)
    contents = {
        "soda/a.jpg": SODA,
        "cola/b.jpg": SODA,
        "wall.jpg": wall,
        "mug.jpg": encode(MUG)[:900],
        "book.jpg": BOOK,
    }
    said = odd("train", lay_out(tmp_path / "references", contents), "--model", tmp_path / "m.odd").stderr
    assert "Skipped:\n  mug.jpg: damaged or truncated" in said
    assert "print or pattern:\n  wall.jpg\n" in said
    assert "two objects:\n  cola/b.jpg and soda/a.jpg\n" in said
    assert "without a usable reference:\n  mug\n  wall\n" in said
    assert json.loads((tmp_path / "m.odd.summary.json").read_text())["too_plain"] == ["wall.jpg"]


def test_learns_from_boxes_also_when_they_were_drawn_on_a_smaller_copy(odd, tmp_path):
    photo, boxes = scene(1, SODA, MUG, BOOK)
    labels = {
        "images": [
            {"id": 1, "file_name": "shelf.jpg", "width": 320, "height": 240},
            {"id": 2, "file_name": "turned.jpg", "width": 480, "height": 640},
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(["soda", "mug", "book"])],
        "annotations": [
            {"image_id": image, "category_id": number, "bbox": [value / 2 for value in boxes[number]]}
            for number, image in enumerate([1, 1, 2])
        ],
    }
    lay_out(tmp_path, {"shelf.jpg": photo, "turned.jpg": photo, "boxes.json": json.dumps(labels).encode()})
    said = odd("train", tmp_path, "--boxes", tmp_path / "boxes.json", "--model", tmp_path / "m.odd").stderr
    assert "drawn on 480x640 pixels, but it is displayed as 640x480" in said
    assert found_in(tmp_path / "m.odd", BOOK, MUG, SODA) == ["mug", "soda"]


@pytest.mark.parametrize(("options", "position"), [([], None), (["--exif-positions"], (48.0, 2.0))])
def test_a_references_position_is_used_only_on_request(odd, tmp_path, options, position):
    contents = {
        "ben/a.jpg": encode(SODA, exif=taken_at(10, 10)),
        "ben/object.toml": b'name = "Big Ben"\ntags = ["London"]\nposition = [51.5, -0.12]',
        "tower/a.jpg": MUG,
        "tower/b.jpg": encode(BOOK, exif=taken_at(48, 2)),
    }
    odd("train", lay_out(tmp_path / "references", contents), "--model", tmp_path / "m.odd", *options)
    assert Catalogue.load(str(tmp_path / "m.odd")).objects == (
        ObjectInfo("ben", "Big Ben", ("London",), (51.5, -0.12)),
        ObjectInfo("tower", "tower", (), position),
    )


@pytest.mark.parametrize(
    ("content", "message"), [(b"text", "none of the references can be read"), (np.zeros_like(SODA), "too plain")]
)
def test_a_failed_run_keeps_the_earlier_model_and_cleans_up(odd, tmp_path, content, message):
    model = tmp_path / "out" / "m.odd"
    odd("train", lay_out(tmp_path / "good", {"a.jpg": SODA}), "--model", model)
    before = {path: path.read_bytes() for path in model.parent.iterdir()}
    assert message in odd("train", lay_out(tmp_path / "bad", {"a.jpg": content}), "--model", model, code=1).stderr
    assert {path: path.read_bytes() for path in model.parent.iterdir()} == before


def test_replaces_nothing_but_a_model(odd, tmp_path):
    lay_out(tmp_path, {"a.jpg": SODA})
    assert "is not a model" in odd("train", tmp_path, "--model", tmp_path / "a.jpg", code=1).stderr
    assert "is a folder" in odd("train", tmp_path, "--model", tmp_path, code=1).stderr
    assert (tmp_path / "a.jpg").read_bytes() == encode(SODA)


def test_a_missing_folder_is_one_line(odd, tmp_path):
    said = odd("train", tmp_path / "missing", "--model", tmp_path / "m.odd", code=1).stderr
    assert said.splitlines()[-1] == f"odd: {tmp_path}/missing: no such file or folder"


def test_says_what_it_cut_down_and_shows_it_on_a_sheet(odd, tmp_path):
    references = lay_out(tmp_path / "references", {"soda.png": shop_page(SODA), "<mug>.png": shop_page(MUG)})
    said, sheet = odd("train", references, "--model", tmp_path / "m.odd").stderr, tmp_path / "m.odd.references.html"
    assert "share the rest:\n  <mug>.png\n  soda.png" in said
    assert str(sheet) in said
    assert sheet.read_text().count("<polygon") == 2
    assert "<mug>" not in sheet.read_text()
    odd("train", lay_out(tmp_path / "cropped", {"soda.png": SODA[:150]}), "--model", tmp_path / "m.odd")
    assert not sheet.exists()


@pytest.mark.parametrize("entry", ["box = [{}]", '[boxes]\n"Scene.JPG" = [{}]'])
def test_an_object_file_gives_a_references_box(odd, tmp_path, entry):
    photo, (_, box) = scene(1, SODA, MUG)
    toml = entry.format(", ".join(map(str, box))).encode()
    references = lay_out(tmp_path / "references", {"mug/scene.jpg": photo, "mug/object.toml": toml})
    odd("train", references, "--model", tmp_path / "m.odd")
    assert (found_in(tmp_path / "m.odd", MUG), found_in(tmp_path / "m.odd", SODA)) == (["mug"], [])
    (tmp_path / "references/mug/scene.jpg").rename(tmp_path / "references/mug/a.jpg")
    lay_out(references, {"mug/b.jpg": MUG})
    assert 'name one such as "a.jpg", "b.jpg"' in odd("train", references, "--model", tmp_path / "m.odd", code=1).stderr


def test_a_read_that_fails_for_now_fails_the_training(odd, tmp_path, monkeypatch):
    references, model = lay_out(tmp_path / "references", {"soda.jpg": SODA, "mug.jpg": MUG}), tmp_path / "m.odd"
    odd("train", references, "--model", model)
    before, read = model.read_bytes(), files.read

    def timing_out(path):
        if path.endswith("mug.jpg"):
            raise StorageError(f"{path}: timed out")
        return read(path)

    monkeypatch.setattr(files, "read", timing_out)
    assert "mug.jpg: timed out" in odd("train", references, "--model", model, code=1).stderr
    assert model.read_bytes() == before


def test_names_and_tags_are_no_part_of_a_models_id(odd, tmp_path):
    ids = set()
    for toml in (b"", b'name = "Fizz"\ntags = ["drink"]'):
        odd("train", lay_out(tmp_path / "r", {"soda.jpg": SODA, "soda.toml": toml}), "--model", tmp_path / "m.odd")
        ids.add(Catalogue.load(str(tmp_path / "m.odd")).id)
    assert len(ids) == 1
