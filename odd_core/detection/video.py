"""When and where objects are visible in a video: the detections in its frames, joined into time ranges."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from odd_core.detection.detector import Detector
from odd_core.detection.examination import Examination, still_of
from odd_core.detection.tracking import Tracker
from odd_core.imaging.changes import ChangeFilter
from odd_core.imaging.video import FRAMES_PER_SECOND, Video
from odd_core.io.parallel import parallel_map
from odd_core.machine import cores

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def examine_video(
    detector: Detector, path: str, map_frames: Map | None = None, threads: int | None = None
) -> Examination:
    """Detect in the sampled frames of a local video. Raises BrokenPhotoError if it cannot be decoded.

    Args:
        map_frames: Works like `map`, and may search several frames at once. It must not read far ahead.
            By default it has `threads` threads of its own.
        threads: How many cores to use; by default all.
    """
    threads = threads or cores()
    map_frames = map_frames or partial(parallel_map, threads=threads)
    tracker, changes, first = Tracker(1 / FRAMES_PER_SECOND), ChangeFilter(), None

    def search(sample: tuple[float, np.ndarray | None]) -> tuple[float, Examination | None, bytes]:
        time, pixels = sample
        if pixels is None:
            return time, None, b""
        examination = detector.examine(video.displayed(pixels))
        return time, examination, still_of(examination.picture, examination.detections)

    with Video(path, threads) as video:
        samples = ((time, pixels if changes.passes(pixels) else None) for time, pixels in video.samples())
        for time, examination, new_still in map_frames(search, samples):
            if examination:  # An unchanged frame shows what the one before it did.
                first, detections, still = first or examination.picture, examination.detections, new_still
            tracker.add(time, detections, still)
        assert first is not None
        return Examination(first, *tracker.finish(video.duration))
