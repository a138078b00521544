from hypothesis import given, settings
from hypothesis import strategies as st

from odd_core import Detection
from odd_core.detection.tracking import Tracker


def tracked(*frames, step=0.5):
    """Each frame gives the score of each copy, 100 pixels square, by its left edge."""
    tracker = Tracker(step)
    for number, frame in enumerate(frames):
        copies = [Detection("mug", (left, 0, 100, 100), score, (), "mug/a") for left, score in frame.items()]
        tracker.add(number * step, copies, still=bytes([number]))
    detections, stills = tracker.finish(len(frames) * step)
    assert stills == {find.moment: bytes([round(find.moment / step)]) for find in detections}
    return [(find.times, find.moment, find.score) for find in detections]


def test_a_range_reaches_halfway_to_the_frames_without_the_object():
    assert tracked({}, {}, {0: 0.7}, {0: 0.9}, {}, {}) == [((0.75, 1.75), 1.5, 0.9)]


def test_a_short_miss_is_bridged_and_a_long_one_is_not():
    assert tracked({0: 0.9}, {}, {0: 0.2}, {0: 0.8}) == [((0, 2), 0, 0.9)]
    assert tracked({0: 0.9}, {}, {}, {}, {0: 0.8}) == [((0, 0.25), 0, 0.9), ((1.75, 2.5), 2, 0.8)]


def test_doubtful_frames_do_not_lengthen_a_sure_range():
    assert tracked({0: 0.1}, {0: 0.2}, {0: 0.9}) == [((0, 0.75), 0.5, 0.2), ((0.75, 1.5), 1, 0.9)]


def test_each_copy_has_its_own_times():
    frames = [{0: 0.9}] * 4 + [{110: 0.8}, {110: 0.8, 0: 0.9}] + [{0: 0.9}] * 10
    assert tracked(*frames) == [((0, 8), 0.5, 0.9), ((1.75, 2.75), 2.5, 0.8)]


def test_a_double_find_in_one_frame_does_not_split_a_range():
    frames = [{0: 0.9}] * 4 + [{0: 0.9, 40: 0.6}] + [{35: 0.9}] * 3
    assert [times for times, _, _ in tracked(*frames)] == [(0, 4), (1.75, 2.25)]


def test_a_copy_that_appears_elsewhere_as_one_leaves_is_another():
    assert tracked({0: 0.9}, {0: 0.9}, {500: 0.8}) == [((0, 0.75), 0.5, 0.9), ((0.75, 1.5), 1, 0.8)]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(speed=st.integers(-400, 400), copies=st.integers(1, 4))
def test_copies_stay_themselves_in_a_pan(speed, copies):
    frames = [{150 * copy + speed * number: 0.9 - copy / 10 for copy in range(copies)} for number in range(6)]
    assert [(times, score) for times, _, score in tracked(*frames)] == [
        ((0, 3), 0.9 - copy / 10) for copy in range(copies)
    ]
