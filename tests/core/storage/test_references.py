import json
import unicodedata

import pytest

from odd_core.detection.types import ObjectInfo, Reference
from odd_core.errors import OddError
from odd_core.io import files
from odd_core.storage import references
from odd_core.storage.references import ReferenceFile, Skipped, find_references


def lay_out(folder, *names):
    for name in names:
        files.write(files.join(str(folder), name), b"# anything")
    return str(folder)


def names_by_object(found):
    return sorted(
        (ref.object, ref.name) for item in found if isinstance(item, ReferenceFile) for ref in item.references
    )


def skipped(found):
    return {item.name: item.cause for item in found if isinstance(item, Skipped)}


def coco(folder, *labels):
    """Each label is a file name, an object, and what else its annotation holds."""
    photos, objects = (list(dict.fromkeys(label[part] for label in labels)) for part in (0, 1))
    document = {
        "images": [{"id": n, "file_name": name, "width": 640, "height": 480} for n, name in enumerate(photos)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(objects)],
        "annotations": [
            {"image_id": photos.index(photo), "category_id": objects.index(name), **rest}
            for photo, name, rest in labels
        ],
    }
    files.write(path := files.join(str(folder), "boxes.json"), json.dumps(document).encode())
    return path


def test_folders_and_loose_files_name_their_objects(folder):
    lay_out(folder, "soda/a.JPG", "soda/side/b.png", "soda.webp", "St. Paul's.jpeg")
    assert names_by_object(find_references(folder)) == [
        ("St. Paul's", "St. Paul's.jpeg"),
        ("soda", "soda.webp"),
        ("soda", "soda/a.JPG"),
        ("soda", "soda/side/b.png"),
    ]


def test_drawings_are_references_and_all_other_files_are_named(tmp_path):
    found = find_references(lay_out(tmp_path, "acme.SVG", "acme.toml", "logo.ai", "logo/print.pdf", "README"))
    assert names_by_object(found) == [("acme", "acme.SVG")]
    assert list(skipped(found)) == ["README", "logo.ai", "logo/print.pdf"]


def test_one_file_is_one_object(folder):
    lay_out(folder, "soda.png", "other.png")
    assert names_by_object(find_references(files.join(folder, "soda.png"))) == [("soda", "soda.png")]


def test_passes_over_system_and_excluded_files_and_names_unsupported_ones(tmp_path):
    lay_out(tmp_path, "soda/a.jpg", "soda/._a.jpg", "@eaDir/x.jpg", "soda/notes.txt", "old/a.jpg", "mug/a.CR2")
    found = find_references(str(tmp_path), exclude=["OLD"])
    assert names_by_object(found) == [("soda", "soda/a.jpg")]
    assert list(skipped(found)) == ["mug/a.CR2", "soda/notes.txt"]
    assert [item.id for item in found if isinstance(item, ObjectInfo)] == ["mug", "soda"]


def test_an_id_is_the_same_however_its_accents_are_stored(tmp_path):
    lay_out(tmp_path, unicodedata.normalize("NFD", "café/a.jpg"), "café.jpg")
    assert {name for name, _ in names_by_object(find_references(str(tmp_path)))} == {"café"}


def test_object_files_describe_their_objects(folder):
    lay_out(folder, "ben/a.jpg", "soda.png", "mug.png", "mug.toml.txt", "gone.toml")
    files.write(files.join(folder, "ben/Object.TOML"), b'name = "Big Ben"\nposition = [51.5, -0.12]')
    files.write(files.join(folder, "soda.toml"), b'tags = ["drink"]')
    found = find_references(folder)
    assert [item for item in found if isinstance(item, ObjectInfo)] == [
        ObjectInfo("ben", "Big Ben", (), (51.5, -0.12)),
        ObjectInfo("mug", "mug"),
        ObjectInfo("soda", "soda", ("drink",)),
    ]
    assert sorted(skipped(found)) == ["gone.toml", "mug.toml.txt"]


def test_two_files_for_one_object_are_an_error(tmp_path):
    with pytest.raises(OddError, match="both describe ben"):
        find_references(lay_out(tmp_path, "ben/a.jpg", "ben/object.toml", "ben.toml"))


def test_boxes_become_references(folder):
    lay_out(folder, "day1/A.JPG", "day1/b.jpg", "unlabelled.jpg")
    box = {"bbox": [10, 20, 100, 50]}
    boxes = coco(
        folder,
        ("a.jpg", "soda", box),
        ("a.jpg", "soda", box),
        ("a.jpg", "mug", box | {"iscrowd": 1}),
        ("C:\\labelling\\b.jpg", "mug", box),
    )
    found = find_references(folder, boxes)
    assert found[0] == ReferenceFile(
        files.join(folder, "day1/A.JPG"),
        (Reference("soda", "soda/day1/A.JPG#xywh=10,20,100,50", (10, 20, 100, 50)),),
        (640, 480),
    )
    assert [name for name, _ in names_by_object(found)] == ["mug", "soda"]
    assert not skipped(found)


def test_a_label_from_another_machine_fits_in_any_letter_case(tmp_path):
    lay_out(tmp_path, "a.jpg")
    labels = coco(tmp_path, ("/home/ada/A.JPG", "soda", {"bbox": [10, 20, 100, 50]}))
    assert skipped(find_references(str(tmp_path), labels)) == {}


def test_labels_that_fit_no_one_picture_are_named(tmp_path):
    lay_out(tmp_path, "ok.jpg", "bare.jpg", "x/twin.jpg", "y/twin.jpg")
    box = {"bbox": [10, 20, 100, 50]}
    labels = ("ok.jpg", "a", box), ("bare.jpg", "a", {}), ("twin.jpg", "a", box), ("gone.jpg", "a", box)
    assert skipped(find_references(str(tmp_path), coco(tmp_path, *labels))) == {
        "bare.jpg": "its label for a has no box",
        "twin.jpg": "could be x/twin.jpg or y/twin.jpg: give its folder in the labels",
        "gone.jpg": f"no such picture in {tmp_path}",
    }


def test_nothing_to_train_on_is_an_error(tmp_path):
    with pytest.raises(OddError, match="no such file or folder"):
        find_references(str(tmp_path / "missing"))
    with pytest.raises(OddError, match=r"no usable reference.*notes\.txt"):
        find_references(lay_out(tmp_path, "notes.txt"))
    with pytest.raises(OddError, match="holds no pictures"):
        find_references(lay_out(tmp_path / "bare", "mug.toml"))
    with pytest.raises(OddError, match=r"no usable reference.*a\.jpg: no such picture"):
        find_references(str(tmp_path), coco(tmp_path, ("a.jpg", "a", {"bbox": [0, 0, 9, 9]})))


def test_refuses_a_whole_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(references, "MAX_REFERENCES", 2)
    with pytest.raises(OddError, match="3 references are more than the limit of 2"):
        find_references(lay_out(tmp_path, "a.jpg", "b.jpg", "c.jpg"))
