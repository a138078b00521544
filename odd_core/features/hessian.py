"""Blobs and saddles: the peaks of |det Hessian| over position and scale (Mikolajczyk and Schmid, 2002)."""

import numpy as np

from odd_core.features.pyramid import BASE_SIGMA, LEVELS, STEPS, Pyramid, levels_of
from odd_core.kernels import kernel
from odd_core.simd import lowest_bit

MIN_RESPONSE = np.float32(1.0)  # in squared grey levels: below it lie sensor noise and JPEG blocks
_BAND_PIXELS = 16_000
_PIXELS_PER_PEAK = 8  # no picture has peaks more densely than this


@kernel
def detect_keypoints(pyramid: Pyramid) -> np.ndarray:
    """Return float32 (n, 4): x, y and sigma in the picture's pixels, and the response."""
    if not len(pyramid.octaves):
        return np.empty((0, 4), np.float32)
    peaks = np.empty((pyramid.octaves[0, 1] * pyramid.octaves[0, 2] // _PIXELS_PER_PEAK, 4), np.float32)
    count = 0
    for octave, (_, width, height) in enumerate(pyramid.octaves):
        levels = levels_of(pyramid, octave).reshape(LEVELS, height * width)
        # A band of rows at a time, flat: long loops for the vector unit, on responses that stay in the cache.
        band = max(_BAND_PIXELS // width, 8)
        responses, is_peak = np.zeros((LEVELS, (band + 2) * width), np.float32), np.zeros(band * width + 8, np.uint8)
        for top in range(2, height - 2, band):
            rows = min(band, height - 2 - top)
            for level in range(LEVELS):
                normaliser = np.float32((BASE_SIGMA * 2 ** (level / STEPS)) ** 4)
                _respond(levels[level, (top - 2) * width :], width, normaliser, responses[level, : (rows + 2) * width])
            for level in range(1, LEVELS - 1):
                _mark_peaks(responses, level, width, rows, is_peak)
                count += _locate(responses, level, width, top, 1 << octave, is_peak, peaks[count:])
    return peaks[:count].copy()


@kernel
def _respond(pixels: np.ndarray, width: int, normaliser: float, out: np.ndarray) -> None:
    """The scale-normalised |det Hessian| of the rows from the second on."""
    above, row, below = pixels, pixels[width:], pixels[2 * width :]
    for x in range(len(out) - 2):
        twice = row[x + 1] + row[x + 1]
        xx = row[x] + row[x + 2] - twice
        yy = above[x + 1] + below[x + 1] - twice
        xy = np.float32(0.25) * (above[x] - above[x + 2] - below[x] + below[x + 2])
        out[x + 1] = normaliser * abs(xx * yy - xy * xy)


@kernel
def _mark_peaks(responses: np.ndarray, level: int, width: int, rows: int, out: np.ndarray) -> None:
    """From the second row on, mark what exceeds its eight neighbours, and the nearest five on the levels beside it."""
    above, row, below = responses[level], responses[level, width:], responses[level, 2 * width :]
    finer, coarser, down = responses[level - 1], responses[level + 1], np.uintp(width)
    for x in range(rows * width - 2):
        rival = max(MIN_RESPONSE, row[x], row[x + 2], above[x], above[x + 1], above[x + 2])
        rival = max(rival, below[x], below[x + 1], below[x + 2])
        up, left = np.uintp(x + 1), np.uintp(x) + down
        centre, right, under = up + down, left + np.uintp(2), up + down + down
        rival = max(rival, finer[up], finer[left], finer[centre], finer[right], finer[under])
        rival = max(rival, coarser[up], coarser[left], coarser[centre], coarser[right], coarser[under])
        out[x + 1] = row[x + 1] > rival
    out[rows * width - 1 :] = 0


@kernel
def _locate(
    responses: np.ndarray, level: int, width: int, top: int, zoom: int, is_peak: np.ndarray, out: np.ndarray
) -> int:
    """Write the marked peaks to `out`, each at its parabolas' vertices, and return their number."""
    own, count = responses[level], 0
    for group, marks in enumerate(is_peak[: len(is_peak) // 8 * 8].view(np.uint64)):
        while marks and count < len(out):
            mark = 8 * group + lowest_bit(marks) // 8
            marks &= marks - np.uint64(1)
            (y, x), at = divmod(np.uint32(mark), np.uint32(width)), mark + width
            if 2 <= x < width - 2:
                scale = level + _vertex(responses[level - 1, at], own[at], responses[level + 1, at])
                out[count, 0] = zoom * (x + _vertex(own[at - 1], own[at], own[at + 1]))
                out[count, 1] = zoom * (top + y + _vertex(own[at - width], own[at], own[at + width]))
                out[count, 2] = zoom * BASE_SIGMA * np.exp2(np.float32(scale / STEPS))
                out[count, 3] = own[at]
                count += 1
    return count


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where, from -0.5 to 0.5, the parabola through three samples peaks."""
    return 0.5 * (after - before) / max(2 * peak - before - after, 1e-9)
