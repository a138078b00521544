import os
import random
from pathlib import Path

import pytest

from odd_core.io import files
from odd_core.io.buckets import RangeReader
from odd_core.io.filesystem import MissingFileError, StorageError
from odd_core.io.object_store import PART_BYTES


def names(folder, **options):
    return sorted(info.path.removeprefix(f"{folder}/") for info in files.walk(str(folder), **options))


@pytest.mark.parametrize("name", ["a.jpg", "deep/er/Été 1 #?%20+.JPG"])
def test_a_file_is_written_read_listed_and_deleted(folder, name):
    path = files.join(folder, name)
    assert not files.exists(path)
    files.write(path, b"one")
    first = files.stat(path)
    assert list(files.walk(folder)) == [first]
    with files.create(path) as stream:
        stream.write(b"three")
    assert files.read(path) == bytes(files.view(path)) == b"three"
    with files.local_copy(path) as copy:
        assert Path(copy).read_bytes() == b"three"
    assert files.stat(path).size == 5
    assert files.stat(path).version != first.version
    files.delete(path)
    files.delete(path)
    with pytest.raises(MissingFileError, match="no such"):
        files.read(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(folder):
    path = files.join(folder, "a")
    files.write(path, b"old")
    with pytest.raises(KeyError), files.create(path) as stream:
        stream.write(b"new")
        raise KeyError
    assert files.read(path) == b"old"
    assert names(folder) == ["a"]


def test_walk_skips_whole_folders_and_keeps_to_its_own(folder):
    for name in ["in/a", "in/no/b", "in/yes/c", "inside/d"]:
        files.write(files.join(folder, name), b"")
    assert names(f"{folder}/in", skip=lambda relative: relative == "no") == ["a", "yes/c"]
    with pytest.raises(MissingFileError):
        names(f"{folder}/absent")
    assert files.contents(f"{folder}/absent") == []


@pytest.mark.parametrize("size", [0, PART_BYTES + 1000])
def test_empty_and_large_files_come_back_whole(folder, size):
    data = random.Random(0).randbytes(size)
    files.write(f"{folder}/a", data)
    assert files.read(f"{folder}/a") == data


def test_a_range_of_an_object_is_read(bucket):
    files.write(f"{bucket}/a", b"0123456789")
    reader = RangeReader(files.stat(f"{bucket}/a"))
    assert (reader.read(2), reader.seek(-3, os.SEEK_END), reader.read(9), reader.read()) == (b"01", 7, b"789", b"")


def test_a_missing_bucket_is_named_and_an_empty_one_is_no_error(bucket):
    assert list(files.walk(bucket)) == []
    with pytest.raises(StorageError, match=f"^{bucket}-absent: no such bucket"):
        files.contents(f"{bucket}-absent/photos")


@pytest.mark.parametrize("scheme", ["gs://", "s3://"])
def test_a_url_without_a_bucket_is_refused(scheme):
    with pytest.raises(StorageError, match="name is missing"):
        files.read(files.join(scheme, "a"))


def test_a_file_url_is_the_same_file_as_its_path(tmp_path):
    path = str(tmp_path / "é 100%20.jpg")
    files.write(f"file://{path}", b"one")
    assert files.absolute(f"file://{path}") == path
    assert list(files.walk(f"file://{tmp_path}")) == [files.stat(f"file://{path}")] == [files.stat(path)]
    with pytest.raises(StorageError, match="must be followed by an absolute path"):
        files.read("file://nas/photos/a.jpg")


def test_links_are_followed_without_loops_or_doubles(tmp_path):
    for name in ["photos/own/a", "elsewhere/b"]:
        files.write(str(tmp_path / name), b"")
    photos = tmp_path / "photos"
    for link, target in {"again": photos / "own", "loop": tmp_path, "out": tmp_path / "elsewhere"}.items():
        (photos / link).symlink_to(target)
    (photos / "unmounted").symlink_to(tmp_path / "nowhere")
    os.mkfifo(photos / "pipe")
    unreadable = []
    assert names(photos, on_unreadable=lambda path, _: unreadable.append(path)) == ["out/b", "own/a"]
    assert unreadable == [str(photos / "unmounted")]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_replacing_keeps_the_owner(tmp_path):
    sidecar = tmp_path / "a.jpg.xmp"
    sidecar.touch(0o640)
    os.chown(sidecar, 1234, 4321)
    files.write(str(sidecar), b"new")
    assert (sidecar.stat().st_uid, sidecar.stat().st_gid) == (1234, 4321)


def test_replacing_keeps_the_mode_and_the_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    files.write(str(link), b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)
