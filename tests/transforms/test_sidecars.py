import os
from pathlib import Path

import pytest

from odd_core.io import files
from odd_core.storage.listing import Selection
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.reconciliation import Reconciliation
from odd_pipelines.runner import Launch, run
from odd_transforms import WriteSidecars, monitor
from tests import pictures
from tests.handmade import found, store

NAMES = ["a.jpg", "a.png", os.fsdecode(b"caf\xe9.jpg")]


@pytest.fixture
def job(tmp_path):
    for seed, name in enumerate(NAMES):
        files.write(f"{tmp_path}/photos/{name}", pictures.encode(pictures.background(seed, 40, 30)))
    store(tmp_path / "results", tmp_path / "photos", {name: [found("beer")] for name in NAMES})
    return Selection([f"{tmp_path}/photos"]), f"{tmp_path}/results", Tagging()


def write(*job):
    run(lambda pipeline: pipeline | WriteSidecars(*job), Launch(workers=2))


def test_it_works_from_the_rows_alone_and_then_rests_until_something_changes(job, tmp_path):
    write(*job)
    assert sorted(path.name for path in (tmp_path / "photos").glob("*.xmp")) == [f"{name}.xmp" for name in NAMES]
    assert not Reconciliation.begin(*job).is_needed()
    assert Reconciliation.begin(*job[:2], Tagging(regions=True)).is_needed()
    store(job[1], tmp_path / "photos", {"a.jpg": []})
    assert Reconciliation.begin(*job).is_needed()


def test_photos_that_return_to_an_emptied_folder_get_their_sidecars(job, tmp_path):
    photos, away = tmp_path / "photos", tmp_path / "away"
    photos.rename(away)
    photos.mkdir()
    write(*job)
    away.replace(photos)
    write(*job)
    assert len(list(photos.glob("*.xmp"))) == len(NAMES)


def test_a_skipped_sidecar_is_tried_again(job, tmp_path):
    write(*job[:2], Tagging(short_names=True))
    assert '"photo":"a.jpg"' in (tmp_path / "photos" / "a.xmp").read_text()
    assert Reconciliation.begin(*job[:2], Tagging(short_names=True)).is_needed()


def test_a_stopped_run_leaves_the_rest_to_the_next(job, tmp_path, monkeypatch):
    monkeypatch.setattr(monitor.stopping, "is_set", lambda: True)
    write(*job)
    assert not list((tmp_path / "photos").glob("*.xmp"))
    assert Reconciliation.begin(*job).is_needed()


def test_only_sidecars_whose_finds_or_files_changed_are_read_again(job, tmp_path, monkeypatch):
    write(*job)
    store(job[1], tmp_path / "photos", {"a.jpg": [found("soda")]})
    (tmp_path / "photos" / "a.png.xmp").unlink()
    opened, read = set(), files.read
    monkeypatch.setattr(files, "read", lambda path: opened.add(Path(path).name.lower()) or read(path))
    write(*job)
    assert {name for name in opened if name.endswith(".xmp")} == {"a.jpg.xmp", "a.png.xmp", "a.xmp"}
    assert "Soda" in (tmp_path / "photos" / "a.jpg.xmp").read_text()
    assert "beer" in (tmp_path / "photos" / "a.png.xmp").read_text()
