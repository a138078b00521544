"""Follows each copy of an object from frame to frame, to tell when it is visible.

Detections are assigned to tracks by position, the sure ones first, as in ByteTrack (Zhang et al., 2022).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from odd_core.detection.types import DEFAULT_MIN_SCORE, Detection
from odd_core.geometry.boxes import iou

BRIDGED_SECONDS = 1.0  # A copy missed for this long, in a blur or behind a hand, has not left.
_JITTER_SECONDS = 0.1  # between the times at which samples are due and those of real frames
_REACH = 0.75  # of its size: how far a copy at rest may be from its last place; less than to a copy beside it
_OUT_OF_REACH = 1e12  # above any squared distance, yet small enough to add to one without rounding it away


@dataclass
class _Stretch:
    """Frames, by number, in which one copy is sure throughout, or doubtful throughout."""

    first: int
    last: int
    clearest: Detection
    steadiness: float  # of the clearest. It breaks ties, since blurred and half-hidden copies score 1 too.
    still: bytes


@dataclass
class _Track:
    """One copy. `latest` has the time at which it was last seen as its `moment`."""

    latest: Detection
    velocity: complex | None = None  # x + iy, in pixels a second, once it has been seen twice
    sure_sightings: int = 0  # after the first
    stretches: list[_Stretch] = field(default_factory=list)

    def cost(self, detection: Detection) -> float:
        """The squared distance from where the copy would be, had it kept moving or stopped.

        A young track pays more, so that a copy which was found twice in one frame keeps its old track.
        """
        if detection.object != self.latest.object:
            return _OUT_OF_REACH
        shift, seconds = self._step_to(detection)
        expected = (self.velocity or 0) * seconds
        distance = min(abs(shift), abs(shift - expected))
        reach = _REACH * math.sqrt(max(_area(detection), _area(self.latest))) + abs(expected)
        may_be_fast = self.velocity is None and _is_sure(self.latest) and _is_sure(detection)
        return distance**2 + reach**2 / (1 + self.sure_sightings) if distance <= reach or may_be_fast else _OUT_OF_REACH

    def move_to(self, detection: Detection) -> None:
        shift, seconds = self._step_to(detection)
        self.sure_sightings += _is_sure(detection)
        self.latest, self.velocity = detection, shift / seconds if seconds > 0 else self.velocity

    def _step_to(self, detection: Detection) -> tuple[complex, float]:
        return _centre(detection) - _centre(self.latest), (detection.moment or 0) - (self.latest.moment or 0)


class Tracker:
    """Joins the detections of successive frames into one for each copy and each stretch of time in which it shows.

    Args:
        step: The seconds between samples, or 0 if every frame is given. A sample stands for the time from halfway
            to the one before.
    """

    def __init__(self, step: float) -> None:
        self._step, self._time = step, 0.0
        self._starts: list[float] = []
        self._open: list[_Track] = []
        self._closed: list[_Stretch] = []

    def add(self, time: float, detections: Sequence[Detection], still: bytes = b"") -> None:
        """Take the next frame. Its `still` is kept for as long as it is some stretch's clearest."""
        self._starts.append(max((self._time + time) / 2, time - self._step / 2) if self._starts else 0.0)
        self._time = time
        self._closed += [part for track in self._open if self._is_over(track.stretches[-1]) for part in track.stretches]
        self._open = [track for track in self._open if not self._is_over(track.stretches[-1])]
        free = dict(enumerate(self._open))
        for sure in (True, False):
            found = [replace(detection, moment=time) for detection in detections if _is_sure(detection) == sure]
            assigned = _assign(found, free)
            for number, detection in enumerate(found):
                if number in assigned:
                    track = free.pop(assigned[number])
                    steadiness = iou(track.latest.box, detection.box)
                    track.move_to(detection)
                else:
                    track, steadiness = _Track(detection), 0.0
                    self._open.append(track)
                self._extend(track.stretches, detection, steadiness, still)

    def finish(self, end: float) -> tuple[tuple[Detection, ...], dict[float, bytes]]:
        """The joined detections in order of time, and the still of each one's `moment`."""
        edges = [round(edge, 3) for edge in (*self._starts, end)]
        stretches = [*self._closed, *(stretch for track in self._open for stretch in track.stretches)]
        joined = [replace(part.clearest, times=(edges[part.first], edges[part.last + 1])) for part in stretches]
        joined.sort(key=lambda detection: (detection.times, detection.object, -detection.score))
        return tuple(joined), {part.clearest.moment or 0.0: part.still for part in stretches}

    def _is_over(self, stretch: _Stretch) -> bool:
        return self._starts[-1] - self._starts[stretch.last + 1] > BRIDGED_SECONDS + _JITTER_SECONDS

    def _extend(self, stretches: list[_Stretch], detection: Detection, steadiness: float, still: bytes) -> None:
        """A sure stretch bridges misses and doubtful frames. Doubtful frames never lengthen it, but form their own."""
        frame, sure = len(self._starts) - 1, _is_sure(detection)
        for position in reversed(range(len(stretches))):
            stretch = stretches[position]
            if self._is_over(stretch) if sure else stretch.last < frame - 1:
                break
            if _is_sure(stretch.clearest) == sure:
                del stretches[position + 1 :]
                stretch.last = frame
                if (detection.score, steadiness) > (stretch.clearest.score, stretch.steadiness):
                    stretch.clearest, stretch.steadiness, stretch.still = detection, steadiness, still
                return
        stretches.append(_Stretch(frame, frame, detection, steadiness, still))


def _assign(detections: Sequence[Detection], tracks: dict[int, _Track]) -> dict[int, int]:
    """The key of the track that each detection continues, by the Hungarian method."""
    if not (detections and tracks):
        return {}
    from scipy.optimize import linear_sum_assignment

    costs = np.array([[track.cost(detection) for track in tracks.values()] for detection in detections])
    keys, pairs = list(tracks), zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): keys[column] for row, column in pairs if costs[row, column] < _OUT_OF_REACH}


def _is_sure(detection: Detection) -> bool:
    return detection.score >= DEFAULT_MIN_SCORE


def _area(detection: Detection) -> float:
    return detection.box[2] * detection.box[3]


def _centre(detection: Detection) -> complex:
    x, y, width, height = detection.box
    return complex(x + width / 2, y + height / 2)
