"""`odd index` and `odd search`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import lxml.html
import pytest

from odd_core import Index, Searcher
from odd_core.io import files
from odd_core.io.buckets import Buckets
from odd_core.retrieval.indexing import update
from odd_core.retrieval.indexing.generations import Generation
from odd_core.retrieval.indexing.rows import ledger_of
from tests import pictures
from tests.conftest import ODD


def add(folder, seeds):
    for seed in seeds:
        files.write(f"{folder}/{seed}.jpg", pictures.encode(pictures.texture(seed, 400, 300)))


def found(index, seed):
    hits = Searcher.load(index).search(pictures.texture(seed, 400, 300)[30:, 40:])
    return [hit.photo.rpartition("/")[2] for hit in hits if hit.verified]


def covered(index):
    """The keys in the stored inverted file, which a reader would otherwise make up for unnoticed."""
    return sorted(key for segment in Generation.current(str(index)).segments().values() for key in segment.keys)


@pytest.fixture
def indexed(odd, tmp_path):
    add(tmp_path / "photos", range(3))
    odd("index", tmp_path / "photos", "--index", tmp_path / "index")
    return tmp_path / "photos", tmp_path / "index"


def test_follows_a_collection_that_changes_and_grows(odd, folder):
    photos, index = f"{folder}/photos", f"{folder}/index"
    add(photos, range(3))
    files.write(f"{photos}/broken.jpg", b"no photo")
    assert "broken.jpg: not a JPEG" in odd("index", photos, "--index", index).stderr
    first = Generation.current(index)
    assert found(index, 1) == ["1.jpg"]

    files.delete(f"{photos}/0.jpg")
    files.write(f"{photos}/1.jpg", pictures.encode(pictures.texture(50, 400, 300)))
    add(photos, [3])
    assert "2 photos to read: 1 new, 1 changed" in odd("index", photos, "--index", index).stderr
    assert [found(index, seed) for seed in (0, 1, 50, 3)] == [[], [], ["1.jpg"], ["3.jpg"]]
    assert Generation.current(index) == first

    # New words come from what is stored: the first folder is neither named nor there.
    for file in files.contents(photos):
        files.delete(file.path)
    add(f"{folder}/more", range(10, 20))
    assert "10 photos to read" in odd("index", f"{folder}/more", "--index", index).stderr
    second = Generation.current(index)
    assert second.tree().words > first.learnt_for / 50
    assert {file.path.split("/")[-2] for file in files.contents(f"{index}/generations")} == {second.name}
    assert covered(index) == sorted(Index.open(index).keys)
    assert [found(index, seed) for seed in (2, 15)] == [["2.jpg"], ["15.jpg"]]


def test_search_downloads_only_what_is_new_in_a_buckets_index(odd, bucket, tmp_path, monkeypatch):
    def downloaded_to_find(seed):
        odd("index", tmp_path / "photos", "--index", bucket)
        paths.clear()
        assert f"{seed}.jpg" in odd("search", tmp_path / f"photos/{seed}.jpg", "--index", bucket, "--top", 1).stdout
        return {path for path in paths if not path.endswith(".json")}

    paths, read = [], Buckets.read
    monkeypatch.setattr(Buckets, "read", lambda self, path: paths.append(path) or read(self, path))
    add(tmp_path / "photos", range(3))
    first = downloaded_to_find(0)
    add(tmp_path / "photos", [3])
    assert first
    assert not first & downloaded_to_find(3)


def test_the_words_are_the_same_for_any_number_of_workers(odd, indexed, tmp_path):
    photos, index = indexed
    odd("index", photos, "--index", tmp_path / "other", "--workers", 3)
    assert Generation.current(str(tmp_path / "other")).name == Generation.current(str(index)).name


def test_an_unpublished_generation_is_not_used_and_the_next_run_finishes_it(odd, indexed, monkeypatch):
    photos, index = indexed
    first = Generation.current(str(index))
    add(photos, range(10, 20))
    with monkeypatch.context() as patch:
        patch.setattr(Generation, "publish", lambda self: files.read("/no/such/disk"))
        odd("index", photos, "--index", index, code=1)
    assert Generation.current(str(index)) == first
    assert [found(index, seed) for seed in (1, 15)] == [["1.jpg"], ["15.jpg"]]

    assert "Nothing to read" in odd("index", photos, "--index", index).stderr
    assert Generation.current(str(index)) > first
    assert covered(index) == sorted(Index.open(index).keys)


def test_a_killed_run_and_two_at_once_leave_each_photo_once(tmp_path):
    photos, index = tmp_path / "photos", tmp_path / "index"
    add(photos, range(30))
    command = [ODD, "index", photos, "--index", index]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as killed:
        while killed.poll() is None and not ledger_of(str(index)).list_segments():
            time.sleep(0.002)
        killed.kill()
    assert len(Index.open(index)) > 0

    add(photos, range(30, 40))
    runs = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    opened = Index.open(index)
    assert sorted(path for file in opened.files for path in file.paths) == sorted(map(str, photos.iterdir()))
    assert set(covered(index)) == set(opened.keys)
    assert found(index, 35) == ["35.jpg"]


def test_small_segments_are_merged_and_gone_photos_dropped(odd, indexed, monkeypatch):
    photos, index = indexed
    monkeypatch.setattr(update, "MIN_SMALL_SEGMENTS", 2)
    (photos / "0.jpg").unlink()
    add(photos, [3])
    odd("index", photos, "--index", index)
    assert len(Generation.current(str(index)).segments()) == 1
    assert covered(index) == sorted(Index.open(index).keys)
    assert [found(index, seed) for seed in (0, 2, 3)] == [[], ["2.jpg"], ["3.jpg"]]


def test_an_index_begun_on_blank_photos_grows(odd, tmp_path):
    photos, index = tmp_path / "photos", tmp_path / "index"
    files.write(f"{photos}/blank.png", pictures.encode(pictures.texture(0)[:1, :1], "PNG"))
    odd("index", photos, "--index", index)
    assert found(index, 1) == []
    add(photos, range(5))
    odd("index", photos, "--index", index)
    assert found(index, 1) == ["1.jpg"]
    assert Index.open(index).tree.words > 16


def test_the_users_own_files_in_the_index_folder_stay(odd, tmp_path):
    photo = tmp_path / "generations" / "0" / "a.jpg"
    files.write(str(photo), pictures.encode(pictures.texture(0)))
    odd("index", photo, "--index", tmp_path)
    assert photo.exists()


@pytest.mark.parametrize("name", ["*.inverted", "vocabulary.odd"])
def test_a_damaged_generation_is_searched_without_and_rebuilt(odd, indexed, name):
    photos, index = indexed
    (file,) = index.glob(f"generations/*/{name}")
    file.write_bytes(damaged := file.read_bytes()[:-100])
    assert found(index, 1) == ["1.jpg"]
    odd("index", photos, "--index", index)
    assert len(covered(index)) == 3
    assert damaged not in [path.read_bytes() for path in index.glob("generations/*/*")]


def test_an_index_stays_in_proportion_to_its_photos(odd, indexed):
    def size():
        return sum(file.size for file in ledger_of(str(index)).list_segments())

    photos, index = indexed
    whole = size()
    for photo in photos.iterdir():
        photo.chmod(0o664)
    assert "Kept the earlier results of 3" in odd("index", photos, "--index", index).stderr
    assert size() < 1.2 * whole
    (photos / "0.jpg").unlink()
    odd("index", photos, "--index", index, "--exclude", "1.jpg")
    assert [found(index, seed) for seed in range(3)] == [[], [], ["2.jpg"]]
    assert size() < 0.7 * whole
    odd("index", photos, "--index", index, "--exclude", "*.jpg")
    assert found(index, 2) == []


def test_an_index_is_no_more_readable_than_its_photos(odd, tmp_path):
    def modes():
        return {path.stat().st_mode & 0o777 for path in [*index.glob("segments/*"), *index.glob("generations/*/*")]}

    photos, index = tmp_path / "photos", tmp_path / "index"
    add(photos, range(2))
    (photos / "unindexed.jpg").touch(0o600)
    odd("index", photos, "--index", index)
    assert modes() == {(photos / "0.jpg").stat().st_mode & 0o777}
    photos.chmod(0o700)
    odd("index", photos, "--index", index)
    assert modes() == {0o600}


def test_search_prints_a_table_json_and_a_page(odd, indexed, tmp_path):
    photos, index = indexed
    strange = (photos / "1.jpg").rename(photos / os.fsdecode(b"<b>caf\xe9 & co.JPG"))
    odd("index", photos, "--index", index)
    search = "search", strange, "--index", index, "--box", "100, 50,200,150"

    title, best, *rest = odd(*search, "--top", 2).stdout.splitlines()
    assert title.split() == ["score", "verified", "box", "photo"]
    assert best.split()[1] == "yes" and best.endswith(r"<b>caf\xe9 & co.JPG")
    assert [line.split()[1] for line in rest] == ["no"]

    (hit,) = map(json.loads, odd(*search, "--json", "--verified", "--weights", "tf-idf").stdout.splitlines())
    assert (hit["photo"], hit["verified"], hit["time"]) == (str(strange), True, None)
    assert hit["box"] == pytest.approx([100, 50, 200, 150], abs=2)

    (photos / "0.jpg").unlink()
    odd(*search, "--page", tmp_path / "hits.html")
    page = lxml.html.parse(tmp_path / "hits.html")
    assert page.xpath("//figcaption/a/text()")[0] == r"<b>caf\xe9 & co.JPG"
    assert sorted(link[:15] for link in page.xpath("//image/@href")) == [*["data:image/jpeg"] * 3, "data:image/webp"]


def test_search_explains_bad_input(odd, indexed, tmp_path):
    photos, index = indexed
    photo, broken = photos / "1.jpg", tmp_path / "broken.jpg"
    broken.write_bytes(photo.read_bytes()[:2000])
    assert f"{tmp_path}/none: no index here" in odd("search", photo, "--index", tmp_path / "none", code=1).stderr
    assert f"{broken}: damaged" in odd("search", broken, "--index", index, code=1).stderr
    assert "missing.jpg" in odd("search", tmp_path / "missing.jpg", "--index", index, code=1).stderr
    for box in "1,2,3", "a,b,c,d", "1,1,0,5", "1,1,nan,5":
        odd("search", photo, "--index", index, "--box", box, code=2)
    before = photo.read_bytes()
    odd("search", photo, "--index", index, "--page", photo, code=2)
    assert photo.read_bytes() == before


def test_a_search_that_the_index_settles_imports_neither_beam_nor_the_detector(indexed):
    photos, index = indexed
    query = photos.parent / "large.jpg"
    query.write_bytes(pictures.encode(pictures.texture(1, 400, 300).repeat(2, axis=0).repeat(2, axis=1)))
    command = [sys.executable, "-X", "importtime", ODD, "search", query, "--index", index]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert str(Path(photos, "1.jpg")) in done.stdout
    assert "numba" in done.stderr and "apache_beam" not in done.stderr
    assert "odd_core.detection.detector" not in done.stderr
