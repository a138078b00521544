"""The Gaussian scale space of a picture, in one buffer that kernels can index."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.vectors import LANES, Vector, flanks, load, prefetch, splat, store

STEPS = 3  # scales searched in an octave
LEVELS = STEPS + 2  # an extremum needs a level below it and one above
BASE_SIGMA = 1.0  # lower than SIFT's 1.6: the same features from a smaller picture, with shorter filters
_CAMERA_SIGMA = 0.5
_SMALLEST_SIDE = 10

_RADIUS = 4  # of the filters; `_blur` is written out for it


def _half_filters() -> np.ndarray:
    """float32 (LEVELS, _RADIUS + 1): from its middle outwards, the Gaussian that makes each level from the last."""
    sigmas = np.sqrt(np.diff((BASE_SIGMA * 2 ** (np.arange(LEVELS) / STEPS)) ** 2, prepend=_CAMERA_SIGMA**2))[:, None]
    offsets = np.arange(_RADIUS + 1)
    taps = np.exp(-0.5 * (offsets / sigmas) ** 2) * (offsets <= np.round(2.8 * sigmas))
    return (taps / (2 * taps.sum(axis=1, keepdims=True) - 1)).astype(np.float32)


_FILTERS = _half_filters()
_scratch = threading.local()


class Pyramid(NamedTuple):
    """Level `l` of octave `o` is blurred by BASE_SIGMA * 2 ** (l / STEPS) of its pixels, which are 2 ** o wide.

    The right border is repeated up to a whole number of vectors, so that every row begins a cache line.
    """

    pixels: np.ndarray  # float32, all levels end to end
    octaves: np.ndarray  # int64 (n, 4): where the first level starts, width, height, and the length of a row


def build_pyramid(gray: np.ndarray) -> Pyramid:
    """The result lives in this thread's buffer, until its next call: fresh memory costs more than the blurs."""
    octaves, size = _lay_out(*gray.shape)
    if not hasattr(_scratch, "pixels") or len(_scratch.pixels) < size:
        spacious = np.empty(size + LANES, np.float32)
        _scratch.pixels = spacious[-spacious.ctypes.data // spacious.itemsize % LANES :]
    pyramid = Pyramid(_scratch.pixels, octaves)
    _fill(pyramid, np.require(gray, np.uint8, ["C", "W"]))
    return pyramid


@lru_cache(maxsize=64)
def _lay_out(height: int, width: int) -> tuple[np.ndarray, int]:
    """A pyramid's `octaves`, and how many pixels it has."""
    octaves, size = [], 0
    while min(width, height) >= _SMALLEST_SIDE:
        stride = width + -width % LANES
        octaves.append((size, width, height, stride))
        size += LEVELS * stride * height
        width, height = (width + 1) // 2, (height + 1) // 2
    return np.array(octaves, np.int64).reshape(-1, 4), size + LANES  # A vector may be read from the last pixel on.


@kernel
def levels_of(pyramid: Pyramid, octave: int) -> np.ndarray:
    """float32 (LEVELS, height, the length of a row)."""
    start, _, height, stride = pyramid.octaves[octave]
    return pyramid.pixels[start : start + LEVELS * stride * height].reshape(LEVELS, height, stride)


@kernel
def _fill(pyramid: Pyramid, gray: np.ndarray) -> None:
    for octave in range(len(pyramid.octaves)):
        levels, finer = levels_of(pyramid, octave), levels_of(pyramid, max(octave - 1, 0))[STEPS]
        # The picture is too sharp for level 0, so it waits in level 1 to be blurred into it.
        first, width = levels[0 if octave else 1], pyramid.octaves[octave, 1]
        for y in range(len(first)):
            if octave:
                for x in range(width):
                    first[y, x] = finer[2 * y, 2 * x]
            else:
                for x in range(width):
                    first[y, x] = gray[y, x]
            _repeat_border(first, y, width)
        for level in range(1 if octave else 0, LEVELS):
            _blur(levels[level - 1 if level else 1], _FILTERS[level], width, levels[level])


@kernel
def _blur(source: np.ndarray, taps: np.ndarray, width: int, out: np.ndarray) -> None:
    """A separable filter, with the border repeated. It is several times as quick as OpenCV's."""
    height, stride = source.shape
    weights = splat(taps[0]), splat(taps[1]), splat(taps[2]), splat(taps[3]), splat(taps[4])
    columns = np.empty(LANES, np.float32)
    for y in range(height):
        here = _blur_down(source, y, 0, weights)
        store(columns, 0, here)
        before = splat(columns[0])
        for x in range(0, stride, LANES):
            if x + LANES < stride:
                after = _blur_down(source, y, x + LANES, weights)
            else:
                store(columns, 0, here)
                after = splat(columns[LANES - 1])
            (a, b), (c, d) = flanks(before, here, after, 1), flanks(before, here, after, 2)
            (e, f), (g, h) = flanks(before, here, after, 3), flanks(before, here, after, 4)
            near = weights[0] * here + weights[1] * (a + b) + weights[2] * (c + d)
            store(out, y * stride + x, near + weights[3] * (e + f) + weights[4] * (g + h))
            prefetch(out, (y + 1) * stride + x)
            prefetch(source, (y + _RADIUS + 1) * stride + x)
            before, here = here, after
        _repeat_border(out, y, width)


@kernel
def _blur_down(source: np.ndarray, y: int, x: int, weights: tuple[Vector, ...]) -> Vector:
    (height, stride), total = source.shape, weights[0] * load(source, y * source.shape[1] + x)
    for step in range(1, _RADIUS + 1):
        above, below = max(y - step, 0), min(y + step, height - 1)
        total = total + weights[step] * (load(source, above * stride + x) + load(source, below * stride + x))
    return total


@kernel
def _repeat_border(level: np.ndarray, y: int, width: int) -> None:
    border = level[y, width - 1]
    for x in range(width, level.shape[1]):
        level[y, x] = border
