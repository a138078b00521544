import json
import os

from odd_core import Index, find_duplicates
from odd_core.io import files
from tests.clips import pan, write_clip
from tests.pictures import encode, texture

ODD_NAME = "<b>é & \x1b[0m.jpg"


def test_groups_as_a_table_as_json_and_as_a_page(odd, folder, tmp_path_factory):
    photos, index = files.join(folder, "photos"), files.join(folder, "index")
    scratch = tmp_path_factory.mktemp("clips")
    contents = {
        "a.jpg": encode(texture(0, 480, 360)),
        "backup/a.jpg": encode(texture(0, 480, 360)),
        ODD_NAME: encode(texture(0, 480, 360)[:300, :400].copy()),
        "other.jpg": encode(texture(1)),
        "broken.jpg": b"",
        "whole.mp4": files.read(write_clip(scratch / "a.mp4", pan(2, 6))),
        "part.mp4": files.read(write_clip(scratch / "b.mp4", pan(2, 6)[20:])),
    }
    for name, data in contents.items():
        files.write(files.join(photos, name), data)
    odd("index", photos, "--videos", "--index", index)

    rows = [json.loads(line) for line in odd("duplicates", "--index", index, "--json").stdout.splitlines()]
    assert {(row["kind"], *(path.removeprefix(photos + "/") for path in row["photos"])) for row in rows} == {
        ("copy", "a.jpg", "backup/a.jpg", ODD_NAME),
        ("copy", "whole.mp4", "part.mp4"),
    }
    assert rows == json.loads(json.dumps([group.to_json() for group in find_duplicates(Index.open(index))]))

    done = odd("duplicates", "--index", index, "--workers", 1)
    assert "its 0:00-0:04 is 0:02-0:06 of the one to keep" in done.stdout
    assert "\x1b" not in done.stdout
    assert "2 groups of copies, with 3 copies" in done.stderr
    page = files.read(files.join(index, "duplicates.html")).decode()
    assert page.count('src="data:image/jpeg') == 5
    assert "&lt;b&gt;é &amp;" in page
    assert {name: files.read(files.join(photos, name)) for name in contents} == contents


def test_the_index_decides_what_is_grouped(odd, tmp_path):
    photos, index = tmp_path / "photos", tmp_path / "index"
    photos.mkdir()
    copy = photos / os.fsdecode(b"caf\xe9.jpg")
    for path in photos / "a.jpg", copy:
        path.write_bytes(encode(texture(0)))
    odd("index", photos, "--index", index)
    copy.unlink()

    done = odd("duplicates", "--index", index, "--json", "--out", tmp_path / "out")
    assert json.loads(done.stdout)["photos"] == [str(photos / "a.jpg"), str(copy)]
    assert "data:image/webp" in (tmp_path / "out" / "duplicates.html").read_text()

    odd("index", photos, "--index", index)
    done = odd("duplicates", "--index", index)
    assert (done.stdout, done.stderr.splitlines()[0]) == ("", "No duplicates.")


def test_a_link_is_no_copy_and_a_file_that_has_gone_is_not_the_one_to_keep(odd, tmp_path):
    photos, album, index = tmp_path / "p", tmp_path / "album", tmp_path / "index"
    for path, seed in (album / "linked.jpg", 0), (photos / "b.jpg", 1):
        files.write(str(path), encode(texture(seed)))
    (photos / "a.jpg").symlink_to(album / "linked.jpg")
    (photos / "f").symlink_to(album)
    odd("index", photos, album, "--index", index)
    assert odd("duplicates", "--index", index).stdout == ""

    renamed = photos.rename(tmp_path / "renamed")
    odd("index", renamed / "b.jpg", "--index", index)
    kept = {group.keep for group in find_duplicates(Index.open(str(index)))}
    assert kept == {str(album / "linked.jpg"), str(renamed / "b.jpg")}


def test_a_missing_index_is_one_line(odd, tmp_path):
    done = odd("duplicates", "--index", tmp_path / "none", code=1)
    assert done.stderr == f"odd: {tmp_path}/none: no index here; make one with `odd index`\n"
    assert not (tmp_path / "none").exists()
