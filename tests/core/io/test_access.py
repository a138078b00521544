import os

import pytest

from odd_core.io import access
from odd_core.io.access import EVERYONE, OWNER, AccessLimits, Readers


@pytest.mark.parametrize(
    ("folder_mode", "photo_mode", "expected"),
    [
        (0o755, 0o644, 0o644),
        (0o711, 0o666, 0o644),
        (0o755, 0o640, 0o640),
        (0o750, 0o644, 0o640),
        (0o755, 0o604, 0o600),
        (0o755, 0o600, 0o600),
        (0o744, 0o644, 0o600),
    ],
)
@pytest.mark.parametrize("name", ["photos/a.jpg", "link.jpg", "linked/a.jpg"])
def test_a_file_gets_no_reader_that_its_photo_lacks(tmp_path, name, folder_mode, photo_mode, expected):
    photo, derived = tmp_path / "photos" / "a.jpg", tmp_path / "derived"
    photo.parent.mkdir()
    photo.touch()
    photo.chmod(photo_mode)
    photo.parent.chmod(folder_mode)
    (tmp_path / "link.jpg").symlink_to(photo)
    (tmp_path / "linked").symlink_to(photo.parent)
    umask = os.umask(0o022)
    try:
        access.write(str(derived), b"data", AccessLimits(str(tmp_path)).readers([str(tmp_path / name)]))
    finally:
        os.umask(umask)
    assert (derived.stat().st_mode & 0o777, derived.read_bytes()) == (expected, b"data")


def test_a_file_that_is_replaced_is_closed_too_and_a_pipe_is_left_as_it_is(tmp_path):
    page, pipe = tmp_path / "page.html", tmp_path / "pipe"
    page.touch()
    os.mkfifo(pipe)
    for path in page, pipe:
        path.chmod(0o666)
    with pipe.open("r+b", buffering=0) as reader:
        for path in page, pipe:
            access.write(str(path), b"data", OWNER)
        assert page.read_bytes() == reader.read(4) == b"data"
    assert [path.stat().st_mode & 0o777 for path in (page, pipe)] == [0o600, 0o666]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can use any group")
def test_a_file_takes_the_group_of_its_photos_if_they_share_one(tmp_path):
    for name, group in ("a", 4321), ("b", 4321), ("c", 1234), ("derived", 0):
        (tmp_path / name).touch(0o640)
        os.chown(tmp_path / name, -1, group)
    limits = AccessLimits(str(tmp_path))
    assert limits.readers([f"{tmp_path}/a", f"{tmp_path}/c"]) == OWNER
    assert limits.readers([f"{tmp_path}/a", f"{tmp_path}/b"]) == Readers(group=4321)
    access.restrict(f"{tmp_path}/derived", Readers(group=4321))
    assert (tmp_path / "derived").stat().st_gid == 4321


def test_photos_in_a_bucket_are_private_on_a_disk_and_a_bucket_has_its_own_policy(tmp_path):
    assert AccessLimits(str(tmp_path)).readers(["gs://shop/a.jpg"]) == OWNER
    assert AccessLimits("gs://shop/results").readers(["gs://shop/a.jpg"]) == EVERYONE
