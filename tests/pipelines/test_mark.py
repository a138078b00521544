import json
import os
import re
import unicodedata

import pytest

from odd_core.storage.tagging import Tagging
from tests.core.storage.tagging.test_sidecars import sync
from tests.handmade import found, store
from tests.pictures import background, encode

FINDS = [found("soda", 0.97), found("soda", 0.6, (200.0, 100.0, 100.0, 150.0))]


def exported(odd, results):
    rows = map(json.loads, odd("export", results).stdout.splitlines())
    return [(find["object"], find["box"], find["marked"]) for row in rows for find in row["detections"]]


def test_single_finds_are_marked_listed_and_undone(odd, tmp_path):
    store(tmp_path, "/shop", {"a.jpg": FINDS})
    before = exported(odd, tmp_path)
    odd("mark", tmp_path, "a.jpg", "soda", "--box", "[42, 28, 80, 60]", "--no")
    odd("mark", tmp_path, "a.jpg", "soda", "--box", "200,100,100,150", "--rename", "beer")
    odd("mark", tmp_path, "a.jpg", "soda", "--box", "0,200,50,50", "--yes")
    assert exported(odd, tmp_path) == [("beer", [200, 100, 100, 150], True), ("soda", [0, 200, 50, 50], True)]

    lines = odd("mark", tmp_path, "--list").stdout.splitlines()[1:]
    assert [re.split("  +", line)[2:] for line in lines] == [
        ["/shop/a.jpg", "does not show soda at 40,30,80,60"],
        ["/shop/a.jpg", "shows beer instead of soda at 200,100,100,150"],
        ["/shop/a.jpg", "shows soda at 0,200,50,50"],
    ]
    odd("mark", tmp_path, "--undo", lines[1].split()[0])
    odd("mark", tmp_path, "a.jpg", "soda", "--box", "0,200,50,50", "--clear")
    assert exported(odd, tmp_path) == before[1:]
    odd("mark", tmp_path, "a.jpg", "soda", "--clear")
    assert exported(odd, tmp_path) == before


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        ("a.jpg soda --no --box 0,200,50,50", 1, "its finds are at 40,30,80,60 and at 200,100,100,150"),
        ("a.jpg soda --yes --box 500,0,50,50", 1, "covers none of its 400 x 300"),
        ("a.jpg soda --yes --box nan,0,50,50", 2, "--box"),
        ("a.jpg soda --yes --box 1,2,3", 2, "--box"),
        ("a.jpg soda --rename soda", 1, "to itself"),
        ("a.mp4 soda --no --box 40,30,80,60", 1, "give --page or --moment"),
        ("a.mp4 beer --yes --box 40,30,80,60", 1, "needs the moment"),
        ("b.jpg soda --yes", 1, "until a run has read it"),
        ("a.jpg --yes", 2, "a photo and an object"),
        ("--undo 123", 1, "has no mark 123"),
    ],
)
def test_a_mark_that_makes_no_sense_is_refused(odd, tmp_path, args, code, message):
    clip = [found("soda", times=(n, n + 1), moment=n) for n in (1, 5)]
    store(tmp_path, "/shop", {"a.jpg": FINDS, "a.mp4": clip, "b.jpg": "input/output error"})
    assert message in odd("mark", tmp_path, *args.split(), code=code).stderr
    assert not (tmp_path / "corrections").exists()


def test_a_photo_is_found_by_any_spelling_of_its_path(odd, tmp_path):
    decomposed, undecodable = unicodedata.normalize("NFD", "café.jpg"), os.fsdecode(b"th\xe9.jpg")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "link").symlink_to("elsewhere")
    (tmp_path / "link/a.jpg").write_bytes(b"a")
    results = tmp_path / "results"
    store(results, tmp_path, dict.fromkeys([decomposed, undecodable, "link/a.jpg"], FINDS))
    printed = [json.loads(line)["photo"] for line in odd("export", results).stdout.splitlines()]
    for path in [*printed, "café.jpg", tmp_path / "café.jpg", tmp_path / "elsewhere/a.jpg"]:
        odd("mark", results, path, unicodedata.normalize("NFD", "Café Soda"), "--no")
    assert exported(odd, results) == []


@pytest.mark.parametrize("untagged", ["results", "photos", "photos/day"])
def test_marks_write_no_sidecar_where_tags_were_taken_back(odd, tmp_path, untagged):
    photos, results = tmp_path / "photos", tmp_path / "results"
    (photos / "day").mkdir(parents=True)
    rows = {"day/a.jpg": FINDS, "day/b.jpg": [], "c.jpg": FINDS}
    for seed, name in enumerate(rows):
        (photos / name).write_bytes(encode(background(seed, 40, 30)))
    store(results, photos, rows)
    sync(str(photos), str(results), Tagging())
    odd("untag", tmp_path / untagged)
    for name, answer in [("a.jpg", "--no"), ("b.jpg", "--yes"), ("a.jpg", "--yes"), ("c.jpg", "--yes")]:
        odd("mark", results, name, "soda", answer)
    assert [path.name for path in photos.rglob("*.xmp")] == ["c.jpg.xmp"] * (untagged == "photos/day")
