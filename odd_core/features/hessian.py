"""Blobs and saddles: the peaks of |det Hessian| over position and scale (Mikolajczyk and Schmid, 2002)."""

import numpy as np

from odd_core.features.pyramid import BASE_SIGMA, LEVELS, STEPS, Pyramid, levels_of
from odd_core.kernels import kernel
from odd_core.kernels.simd import lowest_bit
from odd_core.kernels.vectors import LANES, Vector, exceeds, flanks, load, maximum, prefetch, splat, store

MIN_RESPONSE = np.float32(1.0)  # in squared grey levels: below it lie sensor noise and JPEG blocks
_PIXELS_PER_PEAK = 8  # no picture has peaks more densely than this
_MARGIN = 2  # a response needs a pixel's neighbours, and a peak their responses
_ROWS, _COLUMNS = 32, LANES - 2  # of a tile, whose responses stay in the nearest cache
_NORMALISERS = ((BASE_SIGMA * 2 ** (np.arange(LEVELS) / STEPS)) ** 4).astype(np.float32)


@kernel
def detect_keypoints(pyramid: Pyramid) -> np.ndarray:
    """Return float32 (n, 4): x, y and sigma in the picture's pixels, and the response."""
    pixels = pyramid.octaves[0, 1] * pyramid.octaves[0, 2] if len(pyramid.octaves) else 0
    peaks, count = np.empty((pixels // _PIXELS_PER_PEAK, 4), np.float32), 0
    responses, marked = np.empty((LEVELS, _ROWS + 2, LANES), np.float32), np.empty(STEPS * _ROWS + 1, np.int64)
    for octave in range(len(pyramid.octaves)):
        levels, width, height = levels_of(pyramid, octave), pyramid.octaves[octave, 1], pyramid.octaves[octave, 2]
        for top in range(_MARGIN - 1, height - _MARGIN - 1, _ROWS):
            rows = min(_ROWS, height - _MARGIN - 1 - top)
            for left in range(_MARGIN - 1, width - _MARGIN - 1, _COLUMNS):
                _respond(levels, left, top, rows + 2, responses)
                found = _mark_peaks(responses, min(_COLUMNS, width - _MARGIN - 1 - left), rows, marked)
                count = _locate(responses, marked[:found], left, top, 1 << octave, peaks, count)
    return peaks[:count]


@kernel
def _respond(levels: np.ndarray, left: int, top: int, rows: int, out: np.ndarray) -> None:
    """The scale-normalised |det Hessian| of a tile on every level. Lanes beyond the picture's width are nonsense."""
    _, height, stride = levels.shape
    for level in range(LEVELS):
        at, normaliser = (level * height + top) * stride + left, splat(_NORMALISERS[level])
        above, slope_above = load(levels, at - stride), load(levels, at - stride + 1) - load(levels, at - stride - 1)
        west, centre, east = load(levels, at - 1), load(levels, at), load(levels, at + 1)
        for row in range(rows):
            at += stride
            prefetch(levels, at + 2 * LANES)  # for the next tile: the processor does not foresee a column
            south_west, below, south_east = load(levels, at - 1), load(levels, at), load(levels, at + 1)
            xx, yy = west + east - (centre + centre), above + below - (centre + centre)
            xy = splat(0.25) * (south_east - south_west - slope_above)
            response = normaliser * (xx * yy - xy * xy)
            store(out, (level * (_ROWS + 2) + row) * LANES, maximum((response, splat(0) - response)))
            above, slope_above, west, centre, east = centre, east - west, south_west, below, south_east


@kernel
def _mark_peaks(responses: np.ndarray, columns: int, rows: int, out: np.ndarray) -> int:
    """Find what exceeds its eight neighbours, and the nearest five on the levels beside it.

    Each row of the tile that has a peak is written as its offset << LANES | a bit for each peak. Returns how many.
    """
    inside, count, plane = (2 << columns) - 2, 0, (_ROWS + 2) * LANES
    for row in range(1, rows + 1):
        _, _, finer = _neighbourhood(responses, row * LANES)
        centre, ring, cross = _neighbourhood(responses, row * LANES + plane)
        for level in range(1, LEVELS - 1):
            at = level * plane + row * LANES
            next_centre, next_ring, coarser = _neighbourhood(responses, at + plane)
            marks = exceeds(centre, maximum((splat(MIN_RESPONSE), ring, finer, coarser))) & inside
            out[np.uintp(count)] = at << LANES | marks
            count += marks != 0
            centre, ring, finer, cross = next_centre, next_ring, cross, coarser
    return count


@kernel
def _neighbourhood(responses: np.ndarray, at: int) -> tuple[Vector, Vector, Vector]:
    """A row of responses, the greatest of each one's eight neighbours, and the greatest of it and the nearest four."""
    centre, beside = load(responses, at), maximum((load(responses, at - LANES), load(responses, at + LANES)))
    column = maximum((centre, beside))
    (left, right), (west, east) = flanks(column, column, column, 1), flanks(centre, centre, centre, 1)
    return centre, maximum((beside, left, right)), maximum((column, west, east))


@kernel
def _locate(
    responses: np.ndarray, marked: np.ndarray, left: int, top: int, zoom: int, out: np.ndarray, count: int
) -> int:
    """Add the marked peaks to the `count` in `out`, each at its parabolas' vertices, and return the new count."""
    for entry in marked:
        level, y = divmod(np.uint32(entry >> LANES) // np.uint32(LANES), np.uint32(_ROWS + 2))
        marks = np.uint16(entry)
        while marks and count < len(out):
            x, marks = lowest_bit(marks), np.uint16(marks & (marks - 1))
            peak = responses[level, y, x]
            scale = level + _vertex(responses[level - 1, y, x], peak, responses[level + 1, y, x])
            out[count, 0] = zoom * (left + x + _vertex(responses[level, y, x - 1], peak, responses[level, y, x + 1]))
            out[count, 1] = zoom * (top + y + _vertex(responses[level, y - 1, x], peak, responses[level, y + 1, x]))
            out[count, 2], out[count, 3] = zoom * BASE_SIGMA * np.exp2(np.float32(scale / STEPS)), peak
            count += 1
    return count


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where, from -0.5 to 0.5, the parabola through three samples peaks."""
    return 0.5 * (after - before) / max(2 * peak - before - after, 1e-9)
