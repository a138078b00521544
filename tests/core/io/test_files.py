import os
from pathlib import Path

import pytest

from odd_core.io import files
from odd_core.io.filesystem import MissingFileError, StorageError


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


def test_a_missing_bucket_is_named(emulator):
    with pytest.raises(StorageError, match="gs://absent: no such bucket"):
        files.contents("gs://absent/photos")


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
