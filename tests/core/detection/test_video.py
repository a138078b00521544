import numpy as np
import pytest

from odd_core import Detector
from odd_core.detection.video import examine_video
from odd_transforms.incremental.pools import Pools
from tests.clips import write_clip
from tests.pictures import background, plant, scene, texture


def test_only_changed_frames_are_searched_and_threads_find_the_same(model, tmp_path):
    detector, searched = Detector.load(model), []
    examine = detector.examine
    detector.examine = lambda pixels: searched.append(1) or examine(pixels)
    one, two = scene(0, texture(0))[0], scene(0, texture(0), texture(0))[0]
    path = write_clip(tmp_path / "a.mp4", [background(0)] * 4 + [one] * 6 + [two] * 2 + [one] * 8, fps=2)

    detections = examine_video(detector, path, map, threads=1).detections

    assert [find.times for find in detections if find.score >= 0.5] == [(1.75, 10), (4.75, 5.75)]
    assert len(searched) < 10
    assert examine_video(detector, path, Pools(3).map_frames, threads=3).detections == detections
    assert examine_video(detector, path).detections == detections


def test_a_slow_fade_is_a_change(model, tmp_path):
    empty, shown = background(0), scene(0, texture(0))[0]
    frames = [(empty + share * (shown - empty.astype(float))).astype(np.uint8) for share in np.linspace(0, 1, 40)]
    detections = examine_video(Detector.load(model), write_clip(tmp_path / "a.mp4", frames, fps=2)).detections
    assert ("mug", 20) in [(find.object, find.times[1]) for find in detections if find.score >= 0.5]


def test_objects_are_found_when_and_where_they_appear(model, tmp_path):
    frames, boxes = [], {}
    for number in range(12):
        frames.append(background(0))
        if 2 <= number < 6:
            boxes["mug", number / 2] = plant(frames[-1], texture(0), (150 + 20 * number, 200))
        if number >= 9:
            boxes["tin", number / 2] = plant(frames[-1], texture(1), (400, 300), degrees=10 * number)

    examination = examine_video(Detector.load(model), write_clip(tmp_path / "a.mp4", frames, fps=2))

    finds = [find for find in examination.detections if find.score >= 0.5]
    assert [(find.object, find.times) for find in finds] == [("mug", (0.75, 2.75)), ("tin", (4.25, 6))]
    for find in finds:
        assert find.box == pytest.approx(boxes[find.object, find.moment], abs=10)
        assert examination.stills[find.moment].startswith(b"\xff\xd8")
