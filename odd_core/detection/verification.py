"""Verification: lay each candidate over its view's template and measure how the pixels agree."""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.palette import place_by_colour
from odd_core.detection.refinement import centred_grid, paired_grays
from odd_core.detection.templates import COLOUR, FINE, Template, warp_colours
from odd_core.features.colour import Colours
from odd_core.features.pyramid import Pyramid
from odd_core.kernels import kernel

_NOISE = np.float32(0.12)  # squared gradients of a standardised picture below this count for little
_BLANK = 3.0  # a cell with less gradient energy than this agrees with nothing
_EVEN = 0.0005  # likewise for the variance of chroma
_DULL = 0.02  # and for its square


class PhotometricEvidence(NamedTuple):
    """The colour measures are zero where either picture is black and white."""

    pose: np.ndarray  # float64 (3, 3): photo_from_view
    placement: np.ndarray  # the same, or one undistorted and moved to where the object's colours are
    corners: float  # cells whose gradients agree in both directions: a straight edge agrees with any other
    edges: float  # the correlation of all gradients
    visible: float  # the share of the object that lies inside the photo
    pattern: float  # the correlation of chroma, near the matches
    hue: float  # how far both show the same strong colours in the same places
    contrast: float  # how much the object's colours stand out from the surroundings


@kernel
def verify(
    pyramid: Pyramid, colours: Colours, template: Template, pose: np.ndarray, support: np.ndarray, to_beat: float
) -> PhotometricEvidence:
    """`support` is the candidate's. The colours of a pose whose `corners` are `to_beat` or less are left out."""
    corners, edges, visible = _compare_gradients(pyramid, template, pose, centred_grid(template, FINE, support)[2])
    if corners <= to_beat or not (colours.colourful and template.colourful[0]):
        return PhotometricEvidence(pose, pose, corners, edges, visible, 0.0, 0.0, 0.0)
    posed = warp_colours(colours, template, pose, 0)
    pattern, hue = _compare_colours(posed, template, support)
    placement, contrast = place_by_colour(colours, template, pose, posed, support)
    return PhotometricEvidence(pose, placement, corners, edges, visible, pattern, hue, contrast)


@kernel
def _compare_gradients(
    pyramid: Pyramid, template: Template, pose: np.ndarray, window: np.ndarray
) -> tuple[float, float, float]:
    """Returns PhotometricEvidence's `corners`, `edges` and `visible`."""
    expected, seen, usable = paired_grays(pyramid, template, pose, FINE, window)
    width = template.grid[0] * FINE
    products = _gradient_products(expected, seen, width)
    corners = shared = own = other = 0.0
    columns = np.empty((len(products), width), np.float32)
    for top in range(0, len(seen), FINE * width):
        columns[:] = 0
        for term in range(len(products)):
            for y in range(FINE):
                row = products[term, top + y * width :]
                for x in range(1, width - 1):
                    columns[term, x] += row[x]
        for left in range(0, width, FINE):
            xx = xy = yy = energy = seen_energy = np.float32(0)
            for x in range(left, left + FINE):
                xx, xy, yy = xx + columns[0, x], xy + columns[1, x], yy + columns[2, x]
                energy, seen_energy = energy + columns[3, x], seen_energy + columns[4, x]
            weight, norm = usable[top + FINE // 2 * width + left + FINE // 2], math.sqrt(energy * seen_energy) + _BLANK
            weaker = xx + yy - math.sqrt((xx - yy) ** 2 + xy * xy)  # twice the smaller eigenvalue
            corners += weight * max(weaker, 0) * max(xx + yy, 0) / norm**2
            shared, own, other = shared + weight * (xx + yy), own + weight * energy, other + weight * seen_energy
    return corners, shared / (math.sqrt(own * other) + _BLANK), 255 * usable.sum() / (template.fine[1].sum() + 1)


@kernel
def _gradient_products(a: np.ndarray, b: np.ndarray, width: int) -> np.ndarray:
    """float32 (5, n), of both pictures' gradients cut to unit length: xx, xy + yx, yy, |a|^2, |b|^2."""
    out, one, row = np.zeros((5, len(a)), np.float32), np.uintp(1), np.uintp(width)
    for above in range(len(a) - 2 * width):
        i = np.uintp(above + width)
        ax, ay, bx, by = a[i + one] - a[i - one], a[i + row] - a[above], b[i + one] - b[i - one], b[i + row] - b[above]
        to_a, to_b = np.float32(1) / (ax * ax + ay * ay + _NOISE), np.float32(1) / (bx * bx + by * by + _NOISE)
        both = math.sqrt(to_a * to_b)
        out[0, i], out[1, i], out[2, i] = ax * bx * both, (ax * by + ay * bx) * both, ay * by * both
        out[3, i], out[4, i] = (ax * ax + ay * ay) * to_a, (bx * bx + by * by) * to_b
    return out


@kernel
def _compare_colours(seen: np.ndarray, template: Template, support: np.ndarray) -> tuple[float, float]:
    """Returns PhotometricEvidence's `pattern` and `hue`. `seen` is the photo on the template's colour grid."""
    expected = template.colours[:, : seen.shape[1]].astype(np.float32) * np.float32(1 / 127)
    whole = expected[3] * seen[3]
    near = whole * centred_grid(template, COLOUR, support)[2]
    whole, near = whole / (whole.sum() + np.float32(1e-6)), near / (near.sum() + np.float32(1e-6))
    own, other, shared = (
        expected[1] ** 2 + expected[2] ** 2,
        seen[1] ** 2 + seen[2] ** 2,
        expected[1] * seen[1] + expected[2] * seen[2],
    )
    red, yellow, seen_red, seen_yellow = (
        _dot(near, expected[1]),
        _dot(near, expected[2]),
        _dot(near, seen[1]),
        _dot(near, seen[2]),
    )
    covariance = _dot(near, shared) - red * seen_red - yellow * seen_yellow
    variances = _dot(near, own) - red**2 - yellow**2 + _EVEN, _dot(near, other) - seen_red**2 - seen_yellow**2 + _EVEN
    return covariance / math.sqrt(variances[0] * variances[1]), _dot(whole, 2 * shared / (own + other + _DULL))


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)
