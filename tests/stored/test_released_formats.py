"""What a release stored must open in every later one. Each folder here was written once, and is never rewritten.

For a new format version, add its folder with: ODD_WRITE_FORMAT=tests/stored/format-N pytest tests/stored
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from odd_core import Detector, Searcher
from odd_core.io import files
from tests.pictures import encode, scene, texture

RELEASED = sorted(Path(__file__).parent.glob("format-*"))
MUG = texture(0)
PHOTO, (BOX,) = scene(0, MUG)


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: path.name)
def test_a_released_model_results_and_index_still_work(odd, stored, tmp_path):
    stored = shutil.copytree(stored, tmp_path / "stored")

    (found,) = Detector.load(stored / "model.odd").detect(PHOTO)
    assert (found.object, found.box) == ("mug", pytest.approx(BOX, abs=3))

    sibling = MUG.copy()
    sibling[40:140, 60:180] = texture(1, 120, 100)
    assert Detector.load(stored / "model.odd").detect(scene(0, sibling)[0]) == []

    rows = map(json.loads, odd("export", stored / "results", "--format", "jsonl").stdout.splitlines())
    assert {Path(row["photo"]).name: (row["error"], [d["object"] for d in row["detections"]]) for row in rows} == {
        "empty.jpg": ("the file is empty", []),
        "marked.jpg": (None, ["mug"]),
        "mug.jpg": (None, ["mug"]),
    }

    hit = Searcher.load(str(stored / "index")).search(MUG)[0]
    assert (Path(hit.photo).name, hit.verified, hit.box) == ("mug.jpg", True, pytest.approx(BOX, abs=10))


@pytest.mark.skipif("ODD_WRITE_FORMAT" not in os.environ, reason="writes a new folder only on request")
@pytest.mark.parametrize("bucket", ["gs"], indirect=True)
def test_write_the_current_format(odd, bucket):
    """In a bucket, so that no path of this machine is stored."""
    inputs = {"references/mug.png": encode(MUG, "PNG"), "photos/mug.jpg": encode(PHOTO), "photos/empty.jpg": b""}
    for name, data in (inputs | {"photos/marked.jpg": encode(scene(1)[0])}).items():
        files.write(f"{bucket}/{name}", data)
    out, folder = f"{bucket}/stored", os.environ["ODD_WRITE_FORMAT"]
    assert not Path(folder).exists()
    odd("train", f"{bucket}/references", "--model", f"{out}/model.odd")
    odd("detect", f"{bucket}/photos", "--model", f"{out}/model.odd", "--out", f"{out}/results")
    odd("mark", f"{out}/results", f"{bucket}/photos/marked.jpg", "mug", "--yes")
    odd("index", f"{bucket}/photos", "--index", f"{out}/index")
    for file in files.walk(out):
        if not file.path.endswith((".html", ".jpg", ".summary.json")):  # made again on request
            files.write(folder + file.path.removeprefix(out), files.read(file.path))
