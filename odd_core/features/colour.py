"""Colour at any place and scale of a picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.imaging.resizing import rescale
from odd_core.kernels import kernel

_LONG_SIDE = 512
_DARK = 48  # added to the brightness that chroma is divided by: the hue of a dark pixel is mostly noise
_LEAST_TINT = 8  # grey levels by which the channels of a coloured pixel differ
_LEAST_COLOURED = 0.001  # the share of such pixels in a colour picture


class Colours(NamedTuple):
    sums: np.ndarray  # int32 (h + 1, w + 1, 3): the integral image of a reduced copy
    zoom: float  # its pixels to one of the picture's
    colourful: bool  # false for a black-and-white picture


def build_colours(rgb: np.ndarray) -> Colours:
    small = rescale(rgb, 0.5 ** max(math.ceil(math.log2(max(rgb.shape[:2]) / _LONG_SIDE)), 0))  # halving is quickest
    return Colours(cv2.integral(small), max(small.shape[:2]) / max(rgb.shape[:2]), _is_colourful(small))


@kernel
def _is_colourful(rgb: np.ndarray) -> bool:
    strays = 0
    for y in range(0, rgb.shape[0], 2):
        for x in range(0, rgb.shape[1], 2):
            red, green, blue = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            strays += max(red, green, blue) - min(red, green, blue) > _LEAST_TINT
    return strays > _LEAST_COLOURED * rgb[::2, ::2, 0].size


@kernel
def mean_colours(colours: Colours, xs: np.ndarray, ys: np.ndarray, radius: float) -> np.ndarray:
    """float32 (4, n), of the squares around the float32 points.

    Brightness from 0 to 1, red-green and yellow-blue chroma from -1 to 1, and 1; or zeros outside the picture.
    Only the middle one of the three loops has to go point by point.
    """
    height, width, count = np.int32(colours.sums.shape[0] - 1), np.int32(colours.sums.shape[1] - 1), len(xs)
    zoom, half, row = np.float32(colours.zoom), np.float32(max(radius * colours.zoom, 0.5)), 3 * (width + 1)
    corners, out = np.empty((4, count), np.uint32), np.empty((4, count), np.float32)
    for i in range(count):
        left, right = _span(xs[i], zoom, half, width)
        top, bottom = _span(ys[i], zoom, half, height)
        corners[0, i], corners[1, i] = top * row + 3 * left, top * row + 3 * right
        corners[2, i], corners[3, i] = bottom * row + 3 * left, bottom * row + 3 * right
        out[3, i] = (right - left) * (bottom - top)

    sums = colours.sums.ravel()
    for i in range(count):
        a, b, c, d = corners[0, i], corners[1, i], corners[2, i], corners[3, i]
        for channel in range(np.uint32(3)):
            out[channel, i] = np.int32(sums[a + channel] - sums[b + channel] - sums[c + channel] + sums[d + channel])

    for i in range(count):
        red, green, blue, area = out[0, i], out[1, i], out[2, i], out[3, i]
        inside = np.float32((xs[i] > -1) & (xs[i] * zoom < width) & (ys[i] > -1) & (ys[i] * zoom < height))
        scale = inside / (red + green + blue + np.float32(_DARK) * area)
        out[0, i], out[3, i] = inside * (red + green + blue) / (np.float32(765) * area), inside
        out[1, i], out[2, i] = (red - green) * scale, (np.float32(0.5) * (red + green) - blue) * scale
    return out


@kernel
def _span(centre: float, zoom: float, half: float, size: int) -> tuple[np.int32, np.int32]:
    """Where a square starts and ends along one axis of the integral image. It is a pixel wide at least."""
    middle, last = (centre + np.float32(0.5)) * zoom + np.float32(0.5), np.float32(size)
    start = np.int32(min(max(middle - half, np.float32(0)), last))
    start = max(min(start, np.int32(size - 1)), np.int32(0))  # even a NaN stays inside
    end = np.int32(min(max(middle + half, np.float32(0)), last))
    return start, min(max(end, np.int32(start + 1)), np.int32(size))
