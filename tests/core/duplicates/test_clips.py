from pathlib import Path

import cv2
import numpy as np
import pytest

from odd_core import Index, find_duplicates
from tests.clips import FPS, black, pan, write_clip
from tests.pictures import plant, texture


@pytest.fixture
def groups_of(tmp_path):
    def group(**clips):
        return find_duplicates(Index.of(write_clip(tmp_path / f"{name}.mp4", frames) for name, frames in clips.items()))

    return group


def names(groups):
    return sorted((group.kind, *sorted(Path(path).stem for path in group.photos)) for group in groups)


def test_edited_clips_are_copies_with_their_overlap(groups_of):
    whole = pan(0, 8)
    [group] = groups_of(
        whole=whole,
        trimmed=whole[23:68],
        letterboxed=[np.pad(cv2.resize(frame, (200, 150)), ((25, 25), (0, 0), (0, 0))) for frame in whole],
        recoloured=[frame[..., ::-1] // 2 + 40 for frame in whole[:60]],
        mirrored=[np.fliplr(frame) for frame in whole[10:]],
        other=pan(1, 8),
    )
    assert (group.kind, Path(group.keep).stem) == ("copy", "whole")
    overlaps = {
        Path(member.photo).stem: (*member.overlap.times, *member.overlap.kept_times) for member in group.members[1:]
    }
    expected = {
        "trimmed": (0, 4.5, 2.3, 6.8),
        "letterboxed": (0, 8, 0, 8),
        "recoloured": (0, 6, 0, 6),
        "mirrored": (0, 7, 1, 8),
    }
    assert overlaps == {name: pytest.approx(times, abs=0.3) for name, times in expected.items()}


def test_clips_that_each_have_footage_of_their_own_are_no_copies(groups_of):
    assert names(groups_of(a=pan(0, 8)[: 6 * FPS], b=pan(0, 8)[2 * FPS :])) == [("same-scene", "a", "b")]


def test_black_frames_make_no_duplicates(groups_of):
    assert groups_of(a=black(6), b=black(7), c=black(5) + pan(0, 2), d=black(5) + pan(1, 2)) == []


@pytest.mark.parametrize("seconds", [2, 6])
def test_a_shared_intro_makes_no_duplicates(groups_of, seconds):
    intro = pan(9, seconds)
    assert groups_of(a=intro + pan(0, 4), b=intro + pan(1, 4)) == []


def test_an_intro_that_is_a_file_too_does_not_join_the_episodes(groups_of):
    intro = pan(9, 4)
    groups = names(groups_of(intro=intro, a=intro + pan(0, 6), b=intro + pan(1, 6)))
    assert groups
    assert not any("a" in group and "b" in group for group in groups)


def test_shared_subtitles_make_no_duplicates(groups_of):
    def subtitled(frames):
        return [np.vstack([frame[:130], texture(50 + number // FPS, 240, 50)]) for number, frame in enumerate(frames)]

    assert groups_of(a=subtitled(pan(0, 5)), b=subtitled(pan(1, 5))) == []


def test_the_same_frames_in_another_order_are_no_copy(groups_of):
    assert "copy" not in [group.kind for group in groups_of(a=pan(0, 8), b=pan(0, 8)[::-1])]


@pytest.mark.parametrize("first", [1, 3, 5])
def test_two_takes_from_a_fixed_camera_are_the_same_scene(groups_of, first):
    def take(seed):
        rng = np.random.default_rng(seed)
        frames = [texture(0, 320, 240) for _ in range(6 * FPS)]
        for number, frame in enumerate(frames):
            plant(frame, texture(100 * seed + number, 60, 60), rng.uniform((100, 80), (220, 160)))
        # Without a sensor's noise, the codec's own errors would be the same in both, and keep step.
        return [rng.normal(frame, 3).clip(0, 255).astype(np.uint8) for frame in frames]

    assert names(groups_of(a=take(first), b=take(first + 1))) == [("same-scene", "a", "b")]


def test_real_clips(shared_photos):
    groups = find_duplicates(Index.of(sorted((shared_photos / "videos" / "clips").iterdir())))
    assert names(groups) == [
        ("copy", "chair-22-with-large-logo-bar", "chair-orig-22-sd-bar"),
        ("copy", "pattern-hd-no-bar", "pattern-sd-grey-bar"),
    ]
