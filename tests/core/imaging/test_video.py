import os

import numpy as np
import pytest

from odd_core.errors import BrokenPhotoError
from odd_core.imaging.kinds import holds_video, is_video, kind_of
from odd_core.imaging.video import MAX_FRAMES, Video
from tests.clips import hold_frame, pan, turn_clockwise, write_clip
from tests.pictures import encode, texture


def counting(count):
    """Frames whose shade tells their number, modulo 25."""
    return [np.full((32, 48, 3), 10 * (number % 25), np.uint8) for number in range(count)]


def number_of(picture):
    return round(picture.gray.mean() / 10 + 0.2)


def test_two_frames_a_second_are_sampled_and_shrunk(tmp_path):
    with Video(write_clip(tmp_path / "a.mp4", counting(23))) as video:
        frames = list(video.frames(24))
    assert video.duration == pytest.approx(2.3)
    assert [frame.time for frame in frames] == [0, 0.5, 1, 1.5, 2]
    assert [number_of(frame.picture) for frame in frames] == [0, 5, 10, 15, 20]
    assert frames[0].picture.rgb.shape == (16, 24, 3)
    assert (frames[0].picture.width, frames[0].picture.height) == (48, 32)


def test_a_slow_video_gives_each_frame_once(tmp_path):
    with Video(write_clip(tmp_path / "a.mp4", counting(4), fps=1)) as video:
        assert [frame.time for frame in video.frames(48)] == [0, 1, 2, 3]


def times_of(path):
    with Video(str(path)) as video:
        return [time for time, _ in video.samples()], video.duration


def test_samples_come_at_one_rate_whatever_the_length(tmp_path):
    times, _ = times_of(write_clip(tmp_path / "a.mp4", counting(4 * MAX_FRAMES), fps=4))
    assert times == [number / 2 for number in range(2 * MAX_FRAMES)]


def test_a_frame_that_stays_on_screen_is_sampled_though_it_begins_between_samples(tmp_path):
    write_clip(path := tmp_path / "screen.mp4", counting(10))
    hold_frame(path, 7, frames=50)
    assert times_of(path)[0] == [0, 0.5, 0.7, 5.7]


def test_recordings_joined_end_to_end_are_sampled_throughout(tmp_path):
    write_clip(path := tmp_path / "a.ts", counting(75), fps=25, codec="mpg2")
    path.write_bytes(path.read_bytes() * 2)
    times, duration = times_of(path)
    assert times == pytest.approx(np.arange(0, 6, 0.5), abs=0.05)
    assert duration == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("written", "name", "codec"),
    [("a.ts", "b.ts", "mpg2"), ("a.flv", "b.flv", "FLV1"), ("a.vob", "b.VOB", "mpg2"), ("a.mpg", "b.MOD", "mpg2")],
)
def test_broadcast_and_camcorder_files_are_videos(tmp_path, written, name, codec):
    write_clip(tmp_path / written, counting(50), fps=25, codec=codec)
    path = (tmp_path / written).rename(tmp_path / name)
    assert is_video(kind_of(str(path), path.stat().st_size))
    assert holds_video(path.read_bytes())
    assert times_of(path)[0] == pytest.approx([0, 0.5, 1, 1.5], abs=0.05)


@pytest.mark.parametrize("kind", ["JPEG", "GIF", "WEBP", "AVIF", "TIFF"])
def test_a_photos_bytes_are_no_video(kind):
    assert not holds_video(encode(texture(0), kind))


def test_an_index_gets_few_frames_of_a_long_video_to_its_end(tmp_path):
    with Video(write_clip(tmp_path / "hour.mp4", counting(3600), fps=1)) as video:
        samples = [(frame.time, number_of(frame.picture)) for frame in video.frames(48)]
    assert samples == [(time, time % 25) for time in range(0, 3600, 3600 // MAX_FRAMES)]


def test_a_frame_is_found_again_by_its_time(tmp_path):
    with Video(write_clip(tmp_path / "a.mp4", counting(23))) as video:
        assert number_of(video.frame_at(1.5, 48)) == 15
        with pytest.raises(BrokenPhotoError, match="no frame at 60 s"):
            video.frame_at(60, 48)


def test_rotation_is_respected(tmp_path):
    frames = pan(0, 1)
    write_clip(path := tmp_path / "phone.mp4", frames)
    turn_clockwise(path)
    with Video(str(path)) as video:
        shown = next(video.frames(800)).picture
    assert (shown.width, shown.height) == (180, 240)
    assert abs(shown.rgb.astype(int) - np.rot90(frames[0], -1)).mean() < 12


@pytest.mark.parametrize("name", ["été 100%d.MP4", "take:2.mp4", os.fsdecode(b"caf\xe9.mp4")], ids=ascii)
def test_any_name_is_a_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_clip(path := tmp_path / "a.mp4", counting(10))
    path.rename(name)
    with Video(name) as video:
        assert len(list(video.frames(48))) == 2


def blank_media(data):
    start, end = data.index(b"mdat") + 4, data.rindex(b"moov") - 4
    return data[:start] + bytes(end - start) + data[end:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"no video" * 100, "not a video"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (blank_media, "decoded"),
    ],
)
def test_a_damaged_file_is_refused_without_noise(tmp_path, capfd, damage, cause):
    write_clip(path := tmp_path / "a.mp4", pan(0, 1))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BrokenPhotoError, match=cause), Video(str(path)) as video:
        list(video.frames(100))
    assert capfd.readouterr() == ("", "")
