"""Colour histograms, and placing a solid object by its colours.

On a rotated 3D object the matched print is off-centre, so the pose puts the outline beside the object. Its colours
are much the same from every side, so histogram back-projection (Swain and Ballard, 1991) re-centres it.
"""

import math

import numpy as np

from odd_core.detection.templates import COLOUR, Template, view_from_grid, warp_colours
from odd_core.features.colour import Colours
from odd_core.geometry.homography import compose, scaling, similarity_at
from odd_core.kernels import kernel

_SHADES, _HUES = 4, 12  # bins of brightness, and along each chroma
BINS = _SHADES * _HUES * _HUES
_DULL = np.float32(0.25)  # chroma bins are finest below this saturation
_SMOOTHING = np.float32(0.17)  # what a bin shares with each neighbour
_MARGIN = 7  # colour samples that the outline may move by: nearly half the object's size
_SHIFT_PENALTY = np.float32(0.6 / 16**2)  # the cost of moving, for each squared sample
# The inside counts a little as surroundings. Else anything would stand out that fills the photo, and so has none.
_INSIDE_SHARE = 0.03
_RARE = np.float32(1e-3)


@kernel
def histogram(colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """float32 (BINS,), smoothed and summing to 1, of float32 (3 or more, n) brightness and chromas."""
    counts = np.zeros(BINS, np.float32)
    for i, at in enumerate(_bins(colours)):
        counts[at] += weights[i]
    for step in (1, _HUES, _HUES * _HUES):
        before = counts.copy()
        lower, upper, onto = before[:-step], before[step:], counts[step:]
        for i in range(len(lower)):
            counts[i] += _SMOOTHING * (upper[i] - lower[i])
        for i in range(len(lower)):
            onto[i] += _SMOOTHING * (lower[i] - upper[i])
    return counts / (counts.sum() + np.float32(1e-6))


@kernel
def place_by_colour(
    colours: Colours, template: Template, photo_from_view: np.ndarray, posed: np.ndarray, support: np.ndarray
) -> tuple[np.ndarray, float]:
    """The pose, or an undistorted placement near it if the object's colours stand out more there.

    Also returns by how much they do: from -1 to 1, the mean over the outline of how much likelier each colour is on
    the object than around it. `posed` is what `warp_colours` gives for the pose.
    """
    upright = similarity_at(photo_from_view, support[0], support[1])
    width, height = template.grid[0] * COLOUR, template.grid[1] * COLOUR
    seen = warp_colours(colours, template, upright, _MARGIN)
    row, mask = width + 2 * _MARGIN, template.colours[3, : width * height].astype(np.float32) * np.float32(1 / 127)
    around = seen[3].copy()
    for i in range(len(mask)):
        around[(i // width + _MARGIN) * row + i % width + _MARGIN] *= 1 - (1 - _INSIDE_SHARE) * mask[i]
    surroundings = histogram(seen, around)
    odds = (template.palette - surroundings) / (template.palette + surroundings + _RARE)
    back_projection = odds[_bins(seen)] * seen[3]

    # All shifts at once: totals[down * row + across] is the sum under the mask moved by (across, down).
    totals = np.zeros(2 * _MARGIN * row + 2 * _MARGIN + 1, np.float32)
    for i in range(len(mask)):
        moved, weight = back_projection[i // width * row + i % width :], mask[i]
        for shift in range(len(totals)):
            totals[shift] += weight * moved[shift]
    best, best_x, best_y, area = -math.inf, 0, 0, mask.sum() + 1e-6
    for y in range(-_MARGIN, _MARGIN + 1):
        for x in range(-_MARGIN, _MARGIN + 1):
            contrast = totals[(y + _MARGIN) * row + x + _MARGIN] / area - _SHIFT_PENALTY * (x * x + y * y)
            if contrast > best:
                best, best_x, best_y = contrast, x, y
    as_posed = (odds[_bins(posed)] * posed[3] * mask).sum() / area
    if as_posed >= best:
        return photo_from_view, as_posed
    to_view = view_from_grid(template, COLOUR)
    return compose(upright, scaling(1.0, 1.0, best_x * to_view[0, 0], best_y * to_view[1, 1])), best


@kernel
def _bins(colours: np.ndarray) -> np.ndarray:
    bins, half = np.empty(colours.shape[1], np.uint32), np.float32(_HUES / 2)
    for i in range(len(bins)):
        red, yellow = colours[1, i], colours[2, i]
        scale = half / (math.sqrt(red * red + yellow * yellow) + _DULL)
        shade = np.int32(colours[0, i] * np.float32(_SHADES - 0.01))
        bins[i] = (shade * _HUES + np.int32(half + red * scale)) * _HUES + np.int32(half + yellow * scale)
    return bins
