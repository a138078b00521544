"""Level lines: the closed contours at which a picture's brightness or chroma crosses a threshold."""

from typing import NamedTuple

import cv2
import numpy as np

from odd_core.imaging.resizing import resize
from odd_core.kernels import kernel

_POINTS = 96  # along a line
_SHORTEST = 36  # pixels
_PIXELS_A_LINE = 16  # No picture has its lines more densely.
# Cr and Cb, doubled, since they vary less than brightness does.
_CHROMAS = np.array([[1, -0.84, -0.16, 128], [-0.34, -0.66, 1, 128]])


class LevelLines(NamedTuple):
    points: np.ndarray  # complex64 (n, _POINTS): x + iy. All lines have the higher values on the same side.
    lengths: np.ndarray  # (n,), in pixels
    contrasts: np.ndarray  # (n,): grey levels across the line, where it is weaker than along three quarters of it
    levels: np.ndarray  # int (n,): 256 * channel + threshold

    def select(self, which: np.ndarray) -> "LevelLines":
        return LevelLines(*(field[which] for field in self))


def level_lines(rgb: np.ndarray, step: int, faintest: int = 0, chroma_pitch: int = 1) -> LevelLines:
    """The lines at every `step` grey levels, 16 or more, whose contrast is `faintest` at least.

    Light and dark regions give theirs alike. A `chroma_pitch` of 2 traces the chromas at half the size, which is
    all that a JPEG keeps of them.
    """
    height, width = rgb.shape[:2]
    small = resize(rgb, max(width // chroma_pitch, 1), max(height // chroma_pitch, 1))
    chromas = cv2.split(cv2.transform(small, _CHROMAS))
    found = [_lines_of(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), step, faintest)]
    for number, chroma in enumerate(chromas, 1):
        points, lengths, contrasts, levels = _lines_of(chroma, step, faintest)
        points = chroma_pitch * points + (chroma_pitch - 1) * (0.5 + 0.5j)
        found.append(LevelLines(points, chroma_pitch * lengths, contrasts, levels + 256 * number))
    return LevelLines(*map(np.concatenate, zip(*found, strict=True)))


def as_pairs(points: np.ndarray) -> np.ndarray:
    """Complex points as float32 (..., 2)."""
    return np.ascontiguousarray(points, np.complex64)[..., None].view(np.float32)


def _lines_of(channel: np.ndarray, step: int, faintest: int) -> LevelLines:
    channel = cv2.GaussianBlur(channel, (3, 3), 0)
    ranges = cv2.morphologyEx(channel, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    thresholds = np.arange(step // 2, 256, step)
    bands = cv2.LUT(channel, np.searchsorted(thresholds, np.arange(256)).astype(np.uint8))
    # A frame of the lowest band closes the lines that run off the picture.
    bands, ranges = (
        cv2.copyMakeBorder(each, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=int(each.min())) for each in (bands, ranges)
    )
    points, (lengths, contrasts, crossed) = _trace_all(bands.ravel(), ranges.ravel(), bands.shape[1], faintest)
    return LevelLines(points.view(np.complex64)[..., 0], lengths, contrasts.astype(np.float32), thresholds[crossed])


@kernel
def _trace_all(bands: np.ndarray, ranges: np.ndarray, width: int, faintest: int) -> tuple[np.ndarray, np.ndarray]:
    """Each line's points, and rows of their lengths, their contrasts and the numbers of their thresholds.

    `bands` is how many thresholds each pixel exceeds. One scan serves them all, where OpenCV would need one for each,
    and would follow every faint line too.
    """
    room, count = len(bands) // _PIXELS_A_LINE, 0
    points, facts = np.empty((room, _POINTS, 2), np.float32), np.empty((3, room), np.int64)
    followed, path = np.zeros(len(bands), np.uint16), np.empty(2 * len(bands), np.uint32)
    starts, histogram, found = np.empty(len(bands), np.uint32), np.empty(256, np.uint8), np.uintp(0)
    for at in range(1, len(bands)):
        starts[found] = at
        found += np.uintp((bands[at] > bands[at - 1]) & (ranges[at] >= faintest))
    for start in starts[:found]:
        for threshold in range(bands[start - 1], bands[start]):
            length = 0 if followed[start] >> threshold & 1 else _follow(bands, width, start, threshold, followed, path)
            if length < _SHORTEST or count == room:
                continue
            histogram[:] = 0
            for point in range(_POINTS):
                pixel = path[point * length // _POINTS]
                row = pixel // np.uint32(width)
                points[count, point, 0], points[count, point, 1] = pixel - row * width - 1, row - 1.0
                histogram[ranges[pixel]] += 1
            contrast, weaker = 0, np.int64(histogram[0])
            while weaker <= _POINTS // 4:
                contrast += 1
                weaker += histogram[contrast]
            facts[0, count], facts[1, count], facts[2, count] = length, contrast, threshold
            count += contrast >= faintest
    return points[:count], facts[:, :count]


@kernel
def _follow(bands: np.ndarray, width: int, start: int, threshold: int, followed: np.ndarray, path: np.ndarray) -> int:
    """Go round the 8-connected pixels above a threshold, down from one whose left neighbour is not.

    Writes the border's pixels to `path` and returns their number. Marks those that it passed on the way down.
    """
    steps, at, heading, length = (width, 1, -width, -1), np.int64(start), 0, 0
    while True:
        followed[np.uintp(at)] |= (heading == 0) << threshold
        ahead, outwards = steps[heading], steps[(heading - 1) & 3]
        turns_out = bands[np.uintp(at + ahead + outwards)] > threshold
        moves = turns_out | (bands[np.uintp(at + ahead)] > threshold)
        path[np.uintp(length)], length = at, length + moves
        at, heading = at + moves * ahead + turns_out * outwards, (heading + 1 - moves - turns_out) & 3
        if (at == start) & (heading == 0):
            return length
