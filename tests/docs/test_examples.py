"""The manual's commands and programs, as its pages print them."""

import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path
from urllib.request import urlopen

import pytest

from odd_core import CorrectedResults
from odd_pipelines.demo.collection import COFFEE, LOGO, PHOTOS, POSTER
from tests.docs.recipe_inputs import FILMED, INPUTS, SECONDS_A_SHOT, STORES
from tests.docs.recipes import DOCS, HOME, STEP, page_of, run
from tests.handmade import exiftool, program


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a recipe, checks the output that its page shows, and returns each command's."""
    monkeypatch.chdir(tmp_path)

    def follow(recipe):
        INPUTS[recipe](tmp_path)
        printed = []
        for command, shown in STEP.findall(page_of(recipe).read_text()):
            printed.append(run(command, visit=lambda link: urlopen(link).close()).replace(str(tmp_path), str(HOME)))
            assert not shown or wording(printed[-1]) == wording(shown), command
        return printed

    return follow


def wording(output):
    """Without the numbers and the order of lines, which another processor's rounding can change."""
    return sorted(re.sub(r"\d+", "0", line).split() for line in output.splitlines())


def showing(name):
    return {photo for photo, (_, shown) in PHOTOS.items() if name in shown}


def test_find_one_thing(follow):
    scanned, _, indexed = ({Path(line).name for line in output.splitlines()[1:]} for output in follow("find"))
    assert (scanned, indexed) == (showing(LOGO), showing(COFFEE))
    assert Path("odd-search.html").is_file()


def test_measure_brands(follow):
    follow("brands")
    with Path("exposure.csv").open() as file:
        seconds = {row["object"]: float(row["seconds"]) for row in csv.DictReader(file) if row["photo"].endswith("mp4")}
    filmed = {name: SECONDS_A_SHOT * len(showing(name) & set(FILMED)) for name in (LOGO, POSTER, COFFEE)}
    assert seconds == pytest.approx(filmed, abs=0.5)
    # FiftyOne is given no folder of images, so it needs whole paths.
    images = [Path(image["file_name"]) for image in json.loads(Path("finds.json").read_text())["images"]]
    assert sorted(images) == sorted(Path.cwd().glob("campaign/*.jpg"))


def test_audit_shelves(follow):
    follow("shelves")
    finds = [(Path(row.photo).name, find) for row in CorrectedResults.open("results").rows() for find in row.detections]
    facings = Counter((photo, name) for photos in STORES.values() for photo in photos for name in PHOTOS[photo][1])
    assert Counter((photo, find.object) for photo, find in finds) == facings


def test_keep_a_library(follow):
    program("jq")
    follow("library")
    assert {path.name for path in Path("spare").iterdir()} == {"wall-1.jpg", "square.jpg", "grey.jpg"}
    tags = {str(path): set(exiftool(path)["Subject"]) for path in Path("Pictures").rglob("*.xmp")}
    assert tags == {f"Pictures/albums/wall-{number}.jpg.xmp": {"Jazz night", "Live"} for number in (1, 3)}


def test_the_python_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    INPUTS["shelves"](tmp_path)
    for name in "shelf.jpg", "copy.jpg":
        shutil.copy("visits/harbour/shelf-1.jpg", name)
    Path("albums").mkdir()
    examples = re.findall(r"(?s)```python\n(.*?)```", (DOCS / "python.md").read_text())
    for example, expected in zip(examples, [COFFEE, "copy.jpg", COFFEE], strict=True):
        exec(example, {})
        assert expected in capsys.readouterr().out
