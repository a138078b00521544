import json

import numpy as np
import pytest

from odd_core.io import files
from tests.clips import turn_clockwise, write_clip
from tests.pictures import background, scene, texture


@pytest.fixture
def phone_clip(tmp_path_factory):
    """A clip stored on its side that shows the mug in its second half, and the mug's box."""
    photo, [box] = scene(0, texture(0))
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_clip(path, [np.rot90(frame) for frame in [background(0)] * 3 + [photo] * 3], fps=2)
    turn_clockwise(path)
    return path.read_bytes(), box


def test_detect_gives_times_and_an_error_row(odd, model, folder, phone_clip):
    clip, box = phone_clip
    videos, results = files.join(folder, "videos"), files.join(folder, "results")
    files.write(files.join(videos, "Phone.MP4"), clip)
    files.write(files.join(videos, "cut.mp4"), clip[:5000])
    odd("detect", videos, "--videos", "--model", model, "--out", results)

    rows = map(json.loads, odd("export", results, "--format", "jsonl").stdout.splitlines())
    good, broken = sorted(rows, key=lambda row: row["photo"])
    assert (good["width"], good["height"], broken["error"]) == (640, 480, "the video is truncated")
    [find] = good["detections"]
    assert (find["object"], find["times"]) == ("mug", [1.25, 3])
    assert find["box"] == pytest.approx(box, abs=10)


def test_source_code_with_a_videos_suffix_is_no_broken_video(odd, model, folder):
    for name, text in {"app.ts": "export const café = 1;", "empty.mts": "", "go.mod": "module example"}.items():
        files.write(files.join(folder, "code", name), text.encode())
    files.write(files.join(folder, "code/damaged.ts"), b"G\0" * 500)
    done = odd("detect", files.join(folder, "code"), "--videos", "--model", model, "--out", files.join(folder, "out"))
    assert "Passed over 3 files of unsupported kinds" in done.stderr
    [row] = odd("export", files.join(folder, "out"), "--format", "jsonl").stdout.splitlines()
    assert json.loads(row)["photo"].endswith("damaged.ts")


def test_the_finds_in_a_named_video_are_printed_with_their_times(odd, model, tmp_path, phone_clip):
    (tmp_path / "a.mp4").write_bytes(phone_clip[0])
    _, find = odd("detect", tmp_path / "a.mp4", "--model", model).stdout.splitlines()
    assert " mug " in find
    assert find.endswith("a.mp4  0:01 to 0:03")


def test_a_named_video_is_tagged(odd, model, tmp_path, phone_clip):
    (tmp_path / "a.mp4").write_bytes(phone_clip[0])
    odd("tag", tmp_path / "a.mp4", "--model", model, "--out", tmp_path / "results")
    assert ">mug<" in (tmp_path / "a.mp4.xmp").read_text()
