"""Level lines: the closed contours at which a picture's brightness or chroma crosses a threshold."""

from typing import NamedTuple

import cv2
import numpy as np

from odd_core.imaging.resizing import resize

_POINTS = 96  # along a line
_SHORTEST = 36  # pixels
# Cr and Cb, doubled, since they vary less than brightness does.
_CHROMAS = np.array([[1, -0.84, -0.16, 128], [-0.34, -0.66, 1, 128]])


class LevelLines(NamedTuple):
    points: np.ndarray  # complex64 (n, _POINTS): x + iy. All lines have the higher values on the same side.
    lengths: np.ndarray  # (n,), in pixels
    contrasts: np.ndarray  # (n,): grey levels across the line, where it is weaker than along three quarters of it
    levels: np.ndarray  # int (n,): 256 * channel + threshold

    def select(self, which: np.ndarray) -> "LevelLines":
        return LevelLines(*(field[which] for field in self))


def level_lines(rgb: np.ndarray, step: int, chroma_pitch: int = 1) -> LevelLines:
    """The lines at every `step` grey levels. Light and dark regions give theirs alike.

    A `chroma_pitch` of 2 traces the chromas at half the size, which is all that a JPEG keeps of them.
    """
    height, width = rgb.shape[:2]
    small = resize(rgb, max(width // chroma_pitch, 1), max(height // chroma_pitch, 1))
    chromas = cv2.split(cv2.transform(small, _CHROMAS))
    found = [_lines_of(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), step)]
    for number, chroma in enumerate(chromas, 1):
        points, lengths, contrasts, levels = _lines_of(chroma, step)
        points = chroma_pitch * points + (chroma_pitch - 1) * (0.5 + 0.5j)
        found.append(LevelLines(points, chroma_pitch * lengths, contrasts, levels + 256 * number))
    return LevelLines(*map(np.concatenate, zip(*found, strict=True)))


def as_pairs(points: np.ndarray) -> np.ndarray:
    """Complex points as float32 (..., 2)."""
    return np.ascontiguousarray(points, np.complex64)[..., None].view(np.float32)


def _lines_of(channel: np.ndarray, step: int) -> LevelLines:
    channel = cv2.GaussianBlur(channel, (3, 3), 0)
    lowest, highest = cv2.minMaxLoc(channel)[:2]
    contours, levels = list[np.ndarray](), []
    for threshold in range(step // 2, 256, step):
        if lowest <= threshold < highest:
            above = cv2.threshold(channel, threshold, 1, cv2.THRESH_BINARY)[1]
            every = cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            long = [contour for contour in every if len(contour) >= _SHORTEST]
            contours += long
            levels += [threshold] * len(long)
    lengths = np.array([len(contour) for contour in contours], int)
    evenly = (lengths.cumsum() - lengths)[:, None] + np.arange(_POINTS) * lengths[:, None] // _POINTS
    pixels = np.concatenate([np.empty((0, 1, 2), np.int32), *contours]).reshape(-1, 2).take(evenly, axis=0)
    ranges = cv2.morphologyEx(channel, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    across = ranges.take(pixels[..., 1] * channel.shape[1] + pixels[..., 0]).astype(np.float32)
    points = pixels.astype(np.float32).view(np.complex64)[..., 0]
    return LevelLines(points, lengths, np.sort(across)[:, _POINTS // 4], np.array(levels, int))
