"""Direct alignment: nudge a pose that rests on few matches until the photo's pixels fit the template's.

Gauss-Newton on an affine update, with both pictures' gradients averaged (Benhimane and Malis, 2004).
"""

import math

import numpy as np

from odd_core.detection.templates import COARSE, FINE, Template, view_from_grid, warp_gray
from odd_core.features.pyramid import Pyramid
from odd_core.geometry.homography import compose, scaling, solve
from odd_core.kernels import kernel

_SCHEDULE = ((COARSE, 4), (FINE, 1))  # steps at each size
_DAMPING = 0.02
_OUTLIER = np.float32(0.7)  # a residual of this many standard deviations counts half


@kernel
def refine_pose(pyramid: Pyramid, template: Template, photo_from_view: np.ndarray, support: np.ndarray) -> np.ndarray:
    """`support` is (x, y, radius) in the view: where the matches are, and so where the pixels count most."""
    from_support = scaling(support[2], support[2], support[0], support[1])
    to_support = scaling(1 / support[2], 1 / support[2], -support[0] / support[2], -support[1] / support[2])
    for side, steps in _SCHEDULE:
        centred, to_view = centred_grid(template, side, support), view_from_grid(template, side)
        across, down = support[2] / to_view[0, 0], support[2] / to_view[1, 1]
        for _ in range(steps):
            expected, seen, usable = paired_grays(pyramid, template, photo_from_view, side, centred[2])
            step = _step(expected, seen, usable * centred[2], centred, template.grid[0] * side, across, down)
            photo_from_view = compose(compose(photo_from_view, from_support), compose(step, to_support))
    return photo_from_view


@kernel
def centred_grid(template: Template, side: int, support: np.ndarray) -> np.ndarray:
    """float32 (3, n): each sample's offset from the support's centre, in radii, and a weight that falls with it."""
    width, to_view = template.grid[0] * side, view_from_grid(template, side)
    out, row = np.empty((3, width * template.grid[1] * side), np.float32), np.float32(width)
    across, left = np.float32(to_view[0, 0] / support[2]), np.float32((to_view[0, 2] - support[0]) / support[2])
    down, top = np.float32(to_view[1, 1] / support[2]), np.float32((to_view[1, 2] - support[1]) / support[2])
    for i in range(out.shape[1]):
        v = np.floor((np.float32(np.int32(i)) + np.float32(0.5)) / row)
        x, y = (np.float32(np.int32(i)) - v * row) * across + left, v * down + top
        out[0, i], out[1, i], out[2, i] = x, y, np.float32(1) / (np.float32(1) + x * x + y * y) ** 2
    return out


@kernel
def paired_grays(
    pyramid: Pyramid, template: Template, photo_from_view: np.ndarray, side: int, window: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The template and the photo on its grid, both standardised near the support, and where both show the object."""
    pixels = template.fine if side == FINE else template.coarse
    seen, usable = warp_gray(pyramid, template, photo_from_view, side)
    expected, weights = np.empty_like(seen), np.empty_like(seen)
    for i in range(len(seen)):
        usable[i] *= np.float32(pixels[1, i]) * np.float32(1 / 255)
        expected[i], weights[i] = pixels[0, i], usable[i] * window[i]
    _standardise(expected, weights)
    _standardise(seen, weights)
    return expected, seen, usable


@kernel
def _standardise(values: np.ndarray, weights: np.ndarray) -> None:
    """Bring `values` to a weighted mean of 0 and deviation of 1, in place."""
    total, first, second = np.float32(1e-6), np.float32(0), np.float32(0)
    for i in range(len(values)):
        total += weights[i]
        first += weights[i] * values[i]
        second += weights[i] * values[i] * values[i]
    mean = first / total
    deviation = math.sqrt(max(second / total - mean * mean, np.float32(1)))
    for i in range(len(values)):
        values[i] = (values[i] - mean) / deviation


@kernel
def _step(
    expected: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    centred: np.ndarray,
    width: int,
    across: float,
    down: float,
) -> np.ndarray:
    """The affine update in the support's coordinates, whose unit is `across` by `down` samples."""
    count = len(expected) - 2 * width
    terms, weighted = np.empty((7, count), np.float32), np.empty((6, count), np.float32)
    both, x_scale, y_scale = expected + seen, np.float32(across / 4), np.float32(down / 4)
    for i in range(count):
        at = np.uintp(i + width)
        dx, dy = (
            (both[at + np.uintp(1)] - both[at - np.uintp(1)]) * x_scale,
            (both[at + np.uintp(width)] - both[i]) * y_scale,
        )
        terms[2, i], terms[5, i], terms[6, i] = dx, dy, expected[at] - seen[at]
    for axis in range(2):
        for i in range(count):
            at = np.uintp(i + width)
            terms[3 * axis, i] = terms[3 * axis + 2, i] * centred[0, at]
            terms[3 * axis + 1, i] = terms[3 * axis + 2, i] * centred[1, at]
    robust = weights[width:-width]
    for i in range(count):
        robust[i] /= np.float32(1) + (terms[6, i] / _OUTLIER) ** 2
    robust[::width] = 0
    robust[width - 1 :: width] = 0

    normal = np.zeros((6, 7))
    for row in range(6):
        for i in range(count):
            weighted[row, i] = robust[i] * terms[row, i]
        for column in range(row, 7):
            total = np.float32(0)
            for i in range(count):
                total += weighted[row, i] * terms[column, i]
            normal[row, column] = total
    damping = _DAMPING * (normal[2, 2] + normal[5, 5]) / 2 + 1e-6
    for row in range(6):
        normal[row, row] += damping
    solve(normal)
    step = scaling(1.0, 1.0, 0.0, 0.0)
    for unknown in range(6):
        step[unknown // 3, unknown % 3] += normal[unknown, 6]
    return step
