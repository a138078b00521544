import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

from odd_core import Index, find_duplicates
from odd_core.io import files
from tests.clips import pan, write_clip
from tests.core.duplicates.making import lettered
from tests.pictures import encode, texture

ODD = Path(sys.executable).with_name("odd")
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


def test_lists_to_act_on(odd, tmp_path):
    photos, index, picture = tmp_path / "photos", tmp_path / "index", texture(0, 480, 360)
    twins = [photos / "b" / os.fsdecode(b"caf\xe9\n%d.jpg" % number) for number in range(13)]
    kept, captioned = photos / "chosen folder" / "picture.jpg", photos / "captioned.jpg"
    for path in kept, *twins:
        files.write(str(path), encode(picture))
    captioned.write_bytes(encode(lettered(picture, "SO MUCH CAPTION", 250)))
    odd("index", photos, "--index", index)
    command = "duplicates", "--index", index, "--prefer", kept.parent

    listed = subprocess.run([ODD, *command, "--print0"], capture_output=True, check=True)
    assert sorted(listed.stdout.split(b"\0")) == sorted([b"", *map(os.fsencode, twins)])
    assert b"13 spare" in listed.stderr
    assert (index / "duplicates.html").read_text().count("<figure") == 15

    rows = list(csv.DictReader(io.StringIO(odd(*command, "--csv", "--kind", "copy").stdout)))
    assert [row["advice"] for row in rows] == ["keep", *["spare"] * 13, "check"]
    assert (rows[0]["photo"], rows[0]["reason"]) == (str(kept), "no caption or logo, preferred folder")
    assert odd(*command, "--kind", "same-scene").stdout == ""
    assert "only one of" in odd(*command, "--json", "--print0", code=2).stderr


def test_a_link_is_no_copy_and_files_that_have_gone_are_named(odd, tmp_path):
    photos, album, index = tmp_path / "p", tmp_path / "album", tmp_path / "index"
    for path, seed in (album / "linked.jpg", 0), (photos / "b.jpg", 1):
        files.write(str(path), encode(texture(seed)))
    (photos / "a.jpg").symlink_to(album / "linked.jpg")
    (photos / "f").symlink_to(album)
    odd("index", photos, album, "--index", index)
    done = odd("duplicates", "--index", index, "--out", tmp_path / "out")
    assert (done.stdout, done.stderr.splitlines()[0]) == ("", "No duplicates.")
    assert (tmp_path / "out" / "duplicates.html").exists()

    renamed = photos.rename(tmp_path / "renamed")
    odd("index", renamed / "b.jpg", "--index", index)
    done = odd("duplicates", "--index", index)
    assert done.stdout == ""
    assert f"{photos}/b.jpg: gone since it was indexed" in done.stderr


def test_a_missing_index_is_one_line(odd, tmp_path):
    done = odd("duplicates", "--index", tmp_path / "none", code=1)
    assert done.stderr == f"odd: {tmp_path}/none: no index here; make one with `odd index`\n"
    assert not (tmp_path / "none").exists()
