"""Upright frames of a video file, sampled evenly, one in memory at a time."""

import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from odd_core.errors import BrokenPhotoError
from odd_core.imaging.decode import Picture, from_array

FRAMES_PER_SECOND = 2
MAX_FRAMES = 600
"""Of the frames that an index keeps of one video. Detection has no such limit."""

MAX_FRAME_PIXELS = 8192 * 4320
SEEK_SECONDS = 2.0  # Over a longer gap, jumping to a key frame is cheaper than decoding every frame on the way.
MIN_THREADS, MAX_THREADS = 2, 8  # Of the decoder. Each holds frames of its own, and more gain little.
_RESTART_SECONDS = 1.0  # Timestamps that step back by more have started again.

# FFmpeg and OpenCV write their complaints straight to the terminal; ours become errors that name the file.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclass(frozen=True)
class Frame:
    """The picture on screen `time` seconds into a video."""

    time: float
    picture: Picture


class Video:
    """A local video file. `width` and `height` are as displayed, after rotation.

    `duration` is in seconds. A video can be read once, which corrects it if the file states a wrong one.
    Raises BrokenPhotoError, here or while frames are read, if the file cannot be decoded.
    """

    def __init__(self, path: str, threads: int = MIN_THREADS) -> None:
        self._path = Path(path).absolute()  # FFmpeg would take a relative name with a colon for a URL.
        _check_whole(self._path)
        self._capture = self._open(cv2.CAP_PROP_N_THREADS, min(max(threads, MIN_THREADS), MAX_THREADS))
        self.width, self.height = self._displayed_size()
        if self.width * self.height > MAX_FRAME_PIXELS:
            raise BrokenPhotoError(f"frames of {self.width} x {self.height} are over the limit of 8192 x 4320")
        self._frame_seconds = 1 / (self._capture.get(cv2.CAP_PROP_FPS) or 25)
        stated = self._capture.get(cv2.CAP_PROP_FRAME_COUNT) * self._frame_seconds
        self.duration: float = stated if stated > 0 else self._measured_duration()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def samples(self) -> Iterator[tuple[float, np.ndarray]]:
        """The time and the BGR pixels, as stored, of FRAMES_PER_SECOND frames a second, however long the video."""
        step = 1 / FRAMES_PER_SECOND
        # A screen recording has no frames while nothing moves, so one between two samples may stay for minutes.
        held = {stamp for stamp, following in pairwise(self._timestamps()) if following - stamp > step}
        return self._sample(step, held)

    def frames(self, long_side: int) -> Iterator[Frame]:
        """At most MAX_FRAMES evenly spaced frames, shrunk to `long_side`."""
        samples = self._sample(max(1 / FRAMES_PER_SECOND, self.duration / MAX_FRAMES))
        return (Frame(time, self._picture(bgr, long_side)) for time, bgr in islice(samples, MAX_FRAMES))

    def frame_at(self, time: float, long_side: int) -> Picture:
        """The frame at `time` seconds, shrunk to `long_side`."""
        self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * time)
        decoded, pixels = self._capture.read()
        if not decoded:
            raise BrokenPhotoError(f"the video has no frame at {time:g} s")
        return self._picture(pixels, long_side)

    def displayed(self, bgr: np.ndarray, long_side: float = math.inf) -> np.ndarray:
        """The RGB pixels of a sample in its displayed shape. Any thread may call this."""
        scale = min(1.0, long_side / max(self.width, self.height))
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        return cv2.cvtColor(cv2.resize(bgr, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)

    def _sample(self, step: float, held: Collection[float] = ()) -> Iterator[tuple[float, np.ndarray]]:
        """The first frame in every `step` seconds, and those with the timestamps `held`."""
        due, seeks = 0.0, step > SEEK_SECONDS
        clock, slack = _Clock(self._frame_seconds), min(self._frame_seconds / 2, step / 10)
        while self._capture.grab():
            stamp = _timestamp(self._capture)
            time = stamp if seeks else clock.time_of(stamp)
            if time + slack < due and stamp not in held:
                continue
            decoded, pixels = self._capture.retrieve()
            if not decoded:
                continue
            yield round(time, 3), pixels
            due = step * (math.floor((time + slack) / step) + 1)
            if seeks and due < self.duration:
                self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * due)
        if due == 0:
            raise BrokenPhotoError("no frame of the video can be decoded")
        if not seeks and abs(time + self._frame_seconds - self.duration) > step:  # cut short, or joined from several
            self.duration = time + self._frame_seconds
        self.duration = max(self.duration, time)

    def _open(self, *settings: int) -> cv2.VideoCapture:
        # As bytes, since OpenCV cannot take a name that is not valid UTF-8 as text.
        capture = cv2.VideoCapture(os.fsencode(self._path), cv2.CAP_FFMPEG, settings)  # type: ignore[call-overload]
        if not capture.isOpened():
            raise BrokenPhotoError("not a video that can be decoded")
        return capture

    def _displayed_size(self) -> tuple[int, int]:
        """OpenCV turns the frames, but leaves the non-square pixels of DV and broadcast video unstretched."""
        get = self._capture.get
        width, height = get(cv2.CAP_PROP_FRAME_WIDTH), get(cv2.CAP_PROP_FRAME_HEIGHT)
        across, down = get(cv2.CAP_PROP_SAR_NUM), get(cv2.CAP_PROP_SAR_DEN)
        stretch = across / down if across > 0 and down > 0 else 1.0
        if get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:
            return round(width), round(height * stretch)
        return round(width * stretch), round(height)

    def _measured_duration(self) -> float:
        """Live recordings state no length."""
        return max(self._timestamps(), default=0) + self._frame_seconds

    def _timestamps(self) -> list[float]:
        """Those of all frames, in order, from their packets, which are not decoded."""
        packets, stamps = self._open(cv2.CAP_PROP_FORMAT, -1), []
        while packets.grab():
            stamps.append(_timestamp(packets))
        packets.release()
        return sorted(stamps)

    def _picture(self, bgr: np.ndarray, long_side: int) -> Picture:
        return replace(from_array(self.displayed(bgr, long_side), long_side), width=self.width, height=self.height)


class _Clock:
    """Playing time, from timestamps that may be missing, or start again as in a DVD or in joined recordings."""

    def __init__(self, frame_seconds: float) -> None:
        self._frame_seconds, self._offset, self._time = frame_seconds, 0.0, -frame_seconds

    def time_of(self, stamp: float) -> float:
        following = self._time + self._frame_seconds
        if stamp and stamp + self._offset < self._time - _RESTART_SECONDS:
            self._offset = following - stamp
        self._time = stamp + self._offset if stamp else following  # OpenCV gives 0 for none
        return self._time


def _timestamp(capture: cv2.VideoCapture) -> float:
    return max(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 0.0)


def _check_whole(path: Path) -> None:
    """Refuse an MP4 or MOV file that ends inside its media, of which FFmpeg would play the start without a word."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END)
        if end == 0:
            raise BrokenPhotoError("the file is empty")
        start = file.seek(0)
        while len(header := file.read(16)) == 16 and (start > 0 or header[4:8] == b"ftyp"):
            size = int.from_bytes(header[:4])
            size = int.from_bytes(header[8:]) if size == 1 else size
            if size < 8:
                return
            if start + size > end:
                if header[4:8] == b"mdat":
                    raise BrokenPhotoError("the video is truncated")
                return
            start = file.seek(start + size)
