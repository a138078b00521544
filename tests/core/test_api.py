"""The front door for Python."""

import io
from importlib import import_module

import pytest
from PIL import ExifTags, Image

import odd_core
from odd_core import Detector, OddError, train_model
from tests.pictures import encode, scene, texture

# Programs written from a release's docs import these from here.
DOCUMENTED = {
    "detection.catalogue": "Catalogue",
    "detection.references": "describe_reference",
    "detection.training": "train",
    "detection.types": "Reference",
    "detection.video": "examine_video",
    "evaluation.judge": "Judge",
    "evaluation.labels": "read_labels",
    "evaluation.truth": "Truth",
    "storage.listing": "Selection",
    "storage.references": "ReferenceFile",
    "storage.results": "Results",
    "storage.tagging": "Tagging",
}


def test_every_public_name_is_listed_and_resolves():
    assert {"Detector", "Results", "Index", "train_model"} <= set(dir(odd_core))
    assert [getattr(odd_core, name).__name__ for name in dir(odd_core)] == dir(odd_core)


@pytest.mark.parametrize(("module", "name"), DOCUMENTED.items())
def test_a_documented_import_is_the_real_home(module, name):
    assert getattr(import_module(f"odd_core.{module}"), name).__module__ == f"odd_core.{module}"


def test_a_folder_gives_the_model_that_the_command_does(odd, tmp_path):
    (tmp_path / "references/mug").mkdir(parents=True)
    (tmp_path / "references/mug/front.jpg").write_bytes(encode(texture(0)))
    (tmp_path / "references/mug/object.toml").write_text('name = "Mug"')
    (tmp_path / "references/mug/torn.jpg").write_bytes(b"")
    odd("train", tmp_path / "references", "--model", tmp_path / "command.odd")
    with pytest.warns(UserWarning, match="skipped mug/torn.jpg: the file is empty"):
        train_model(tmp_path / "references").save(tmp_path / "api.odd")
    assert (tmp_path / "api.odd").read_bytes() == (tmp_path / "command.odd").read_bytes()


def test_every_form_of_a_picture_gives_the_same_finds(tmp_path):
    detector = Detector(train_model({"mug": Image.fromarray(texture(0)), "tin": [texture(1), encode(texture(2))]}))
    photo = scene(0, texture(0), texture(2))[0]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    data = encode(Image.fromarray(photo).rotate(90, expand=True), "PNG", exif=exif)
    (path := tmp_path / "a.png").write_bytes(data)
    expected = detector.detect(photo)
    assert {(found.object, found.reference) for found in expected} == {("mug", "mug/1"), ("tin", "tin/2")}
    with path.open("rb") as file, Image.open(path) as image:
        for source in (path, str(path), data, io.BytesIO(data), file, image, image):
            assert detector.detect(source) == expected


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ({}, "there are no references"),
        ({"mug": []}, "'mug': an object needs a name and at least one picture"),
        ({"mug": [texture(0), b"text"]}, "mug/2: not a JPEG"),
        ({"mug": io.StringIO()}, "mug/1: a picture is a path, bytes, a binary file"),
        ({"mug": "absent.jpg"}, "mug/1: absent.jpg: no such file"),
    ],
)
def test_a_bad_mapping_is_explained(references, message):
    with pytest.raises(OddError, match=message):
        train_model(references)
