import os

import pytest

from odd_core.io import files
from odd_core.io.downloads import cached_view


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def kept(cache):
    return sorted(path.read_bytes() for path in cache.glob("odd/downloads/*/*"))


def test_the_copies_follow_the_bucket_and_are_the_users_alone(cache, bucket):
    for name in "a", "b":
        files.write(f"{bucket}/{name}", name.encode())
    cached_view(bucket, files.contents(bucket))
    assert kept(cache) == [b"a", b"b"]
    assert (cache / "odd/downloads").stat().st_mode & 0o077 == 0

    files.write(f"{bucket}/a", b"new")
    files.delete(f"{bucket}/b")
    view = cached_view(bucket, files.contents(bucket))
    files.write(f"{bucket}/later", b"later")
    assert (view(f"{bucket}/a"), view(f"{bucket}/later"), kept(cache)) == (b"new", b"later", [b"new"])


def test_copies_that_were_not_used_for_long_go(cache, tmp_path):
    for name in "old", "recent", "present":
        files.write(f"{tmp_path}/{name}/file", name.encode())
        cached_view(name, files.contents(f"{tmp_path}/{name}"))
        if name == "old":
            os.utime(next(cache.glob("odd/downloads/*")), (0, 0))
    assert kept(cache) == [b"present", b"recent"]


def test_without_a_cache_folder_the_source_is_read(cache, tmp_path):
    cache.write_text("no folder")
    files.write(path := f"{tmp_path}/source/file", b"data")
    assert cached_view("name", [files.stat(path)])(path) == b"data"
