import json

import pytest

from odd_core.formats.xmp.packet import Packet
from odd_core.io import files
from odd_core.storage.results.corrected import CorrectedResults
from tests import pictures
from tests.handmade import exiftool, found, store

TOWER, SODA = pictures.texture(1), pictures.texture(2)


@pytest.fixture
def model(odd, tmp_path):
    references = tmp_path / "references"
    for name, picture in {"tower": TOWER, "soda": SODA}.items():
        files.write(f"{references}/{name}/1.png", pictures.encode(picture, "PNG"))
    (references / "tower" / "object.toml").write_text('name = "Big Ben"\ntags = ["London"]\nposition = [51.5, -0.12]')
    odd("train", references, "--model", tmp_path / "model.odd")
    return tmp_path / "model.odd"


def upload(folder):
    for seed, (name, shown) in enumerate({"both.jpg": [TOWER, SODA], "soda é.JPG": [SODA], "none.jpg": []}.items()):
        files.write(f"{folder}/{name}", pictures.encode(pictures.scene(seed, *shown)[0]))


def tags(folder):
    sidecars = [file.path for file in files.walk(str(folder)) if file.path.endswith(".xmp")]
    return {path.rpartition("/")[2]: Packet(files.read(path)).items("dc:subject") for path in sidecars}


def test_tag_mark_and_untag(odd, model, tmp_path):
    photos, results = tmp_path / "photos", tmp_path / "results"
    upload(photos)
    command = ["tag", photos, "--model", model, "--out", results]

    assert f"create {photos}/soda é.JPG.xmp: +odd/soda\n" in odd(*command, "--dry-run").stdout
    assert tags(photos) == {}

    assert "Sidecars: 2 created." in odd(*command).stderr
    assert tags(photos) == {"both.jpg.xmp": ["soda", "Big Ben", "London"], "soda é.JPG.xmp": ["soda"]}
    assert exiftool(photos / "both.jpg.xmp")["GPSLongitude"] == pytest.approx(-0.12)
    assert "Big Ben" in (results / "report.html").read_text()
    assert "Sidecars: nothing to change." in odd(*command).stderr
    (photos / "both.jpg.xmp").unlink()
    assert "Sidecars: 1 created." in odd(*command).stderr

    odd("mark", results, photos / "both.jpg", "Big Ben", "--no")
    odd("mark", results, photos / "none.jpg", "soda", "--yes")
    assert tags(photos) == {"both.jpg.xmp": ["soda"], "soda é.JPG.xmp": ["soda"], "none.jpg.xmp": ["soda"]}

    (photos / "both.jpg.xmp").write_text("<broken")
    assert "both.jpg.xmp: not well-formed" in odd(*command).stderr
    recorded = [json.loads(path.read_text()).get("counts") for path in (results / "sidecars").iterdir()]
    assert {"skipped": 1} in recorded

    assert len(odd("untag", results, "--dry-run").stdout.splitlines()) == 2
    assert "2 deleted" in odd("untag", photos).stderr
    assert [path.name for path in photos.glob("*.xmp")] == ["both.jpg.xmp"]


def test_a_bucket_gets_sidecars_on_request(odd, model, bucket):
    upload(f"{bucket}/photos")
    command = ["tag", f"{bucket}/photos", "--model", model, "--out", f"{bucket}/results"]
    assert "--bucket-sidecars" in odd(*command).stderr
    assert tags(f"{bucket}/photos") == {}
    odd(*command, "--bucket-sidecars", "--short-names")
    assert set(tags(f"{bucket}/photos")) == {"both.xmp", "soda é.xmp"}
    assert files.exists(f"{bucket}/results/report.html")
    odd("mark", f"{bucket}/results", "none.jpg", "soda", "--yes", "--box", "10,10,50,50")
    assert tags(f"{bucket}/photos")["none.xmp"] == ["soda"]
    odd("untag", f"{bucket}/results")
    assert tags(f"{bucket}/photos") == {}


def test_tag_keeps_to_its_own_threshold_and_names(odd, model, tmp_path):
    photos, results = tmp_path / "photos", tmp_path / "results"
    upload(photos)
    command = ["tag", photos, "--model", model, "--out", results]
    odd(*command, "--short-names")
    tagged = tags(photos)
    assert set(tagged) == {"both.xmp", "soda é.xmp"}

    store(results, photos, {"both.jpg": [found("soda", 0.6)]}, min_score=0.99)
    odd("mark", results, "both.jpg", "beer", "--no")
    assert tags(photos)["both.xmp"] == ["Café Soda"]

    odd(*command)
    assert tags(photos) == tagged


def test_a_dry_run_changes_no_threshold(odd, model, tmp_path):
    photos, results = tmp_path / "photos", tmp_path / "results"
    upload(photos)
    odd("tag", photos, "--model", model, "--out", results, "--min-score", 0.4)
    state = (results / "tagging.json").read_text()
    odd("tag", photos, "--model", model, "--out", results, "--min-score", 0.99, "--dry-run")
    assert CorrectedResults.open(str(results)).min_score == 0.4
    assert (results / "tagging.json").read_text() == state


def test_sidecars_that_cannot_be_written_fail_the_command_but_not_the_others(odd, model, tmp_path):
    photos, results = tmp_path / "photos", tmp_path / "results"
    upload(photos)
    (photos / "both.jpg.xmp").mkdir()
    command = ["tag", photos, "--model", model, "--out", results]
    assert "Sidecars: 1 created." in odd(*command, code=1).stderr
    assert "none written.\nCould not update 1 sidecar" in odd(*command, code=1).stderr
    (photos / "both.jpg.xmp").rmdir()
    assert "Sidecars: 1 created." in odd(*command).stderr

    kept = sorted((results / "sidecars").iterdir())
    for state in ('{"format": 2, "parent": "odd", "colour": "red"}', "{"):
        (results / "tagging.json").write_text(state)
        assert "nothing to change" in odd(*command).stderr
    assert sorted((results / "sidecars").iterdir()) == kept


def test_the_parent_tag_is_one_level(odd, tmp_path):
    odd("tag", tmp_path, "--model", "m", "--out", "r", "--parent-tag", "a/b", code=2)
