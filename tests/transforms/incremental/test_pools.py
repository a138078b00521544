import itertools
import threading

import pytest

from odd_transforms import monitor
from odd_transforms.incremental.pools import Pools, StoppedError


def test_one_videos_frames_take_all_threads_and_come_back_in_order():
    together = threading.Barrier(3, timeout=20)
    assert list(Pools(3).map_frames(lambda frame: (together.wait(), frame)[1], range(12))) == list(range(12))


def test_a_long_video_does_not_delay_stopping(monkeypatch):
    monkeypatch.setattr(monitor, "stopping", threading.Event())
    with pytest.raises(StoppedError):
        list(Pools(1).map_frames(lambda _: monitor.stopping.set(), itertools.count()))
