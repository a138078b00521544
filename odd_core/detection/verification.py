"""Verification: lay each candidate over its view's template and measure how the pixels agree."""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.candidates import Candidates
from odd_core.detection.palette import place_by_colour
from odd_core.detection.refinement import centred_grid, paired_grays, refine_pose
from odd_core.detection.scene import Scene
from odd_core.detection.templates import COLOUR, FINE, Template, template_of, warp_colours
from odd_core.features.colour import Colours
from odd_core.features.pyramid import Pyramid
from odd_core.geometry.homography import project, transfer
from odd_core.kernels import kernel

_FIRM = 25  # a pose that rests on matches in this many places needs no refining
_FLAT_EDGES, _FLAT_PLACES = 0.55, 70  # with edges that agree this well, or matches in this many places, a pose holds
_NOISE = np.float32(0.12)  # squared gradients of a standardised picture below this count for little
_BLANK = 3.0  # a cell with less gradient energy than this agrees with nothing
_EVEN = 0.0005  # likewise for the variance of chroma
_DULL = 0.02  # and for its square
_ZOOMS = 2 ** np.linspace(-0.5, 0.5, 5)
_SIZE_BONUS = 0.4  # a power of the zoom: any part of an object has as much contrast as the whole
_ZOOM_PENALTY, _TEMPERATURE = 0.5, 0.08


class PhotometricEvidence(NamedTuple):
    """One entry a candidate. The colour measures are zero where either picture is black and white."""

    poses: np.ndarray  # float64 (n, 3, 3): photo_from_view, refined
    placements: np.ndarray  # the same, or one undistorted and moved to where the object's colours are
    corners: np.ndarray  # cells whose gradients agree in both directions: a straight edge agrees with any other
    edges: np.ndarray  # the correlation of all gradients
    visible: np.ndarray  # the share of the object that lies inside the photo
    pattern: np.ndarray  # the correlation of chroma, near the matches
    hue: np.ndarray  # how far both show the same strong colours in the same places
    contrast: np.ndarray  # how much the object's colours stand out from the surroundings


def verify(scene: Scene, templates: Template, candidates: Candidates) -> PhotometricEvidence:
    """The evidence for each pose as the matches give it."""
    count = len(candidates.views)
    seen = PhotometricEvidence(candidates.poses.copy(), candidates.poses.copy(), *np.zeros((6, count)))
    _measure(scene.pyramid, scene.colours, templates, candidates, np.arange(count), False, seen)
    return seen


def refine(
    scene: Scene, templates: Template, candidates: Candidates, seen: PhotometricEvidence, promising: np.ndarray
) -> PhotometricEvidence:
    """Align the promising poses that rest on few matches on the pixels, and keep those that then fit better."""
    refined = PhotometricEvidence(*map(np.copy, seen))
    chosen = np.flatnonzero(promising & (candidates.places < _FIRM))
    _measure(scene.pyramid, scene.colours, templates, candidates, chosen, True, refined)
    return refined


@kernel
def _measure(
    pyramid: Pyramid,
    colours: Colours,
    templates: Template,
    candidates: Candidates,
    chosen: np.ndarray,
    refining: bool,
    seen: PhotometricEvidence,
) -> None:
    for i in chosen:
        template, support = template_of(templates, candidates.views[i]), candidates.supports[i]
        pose = refine_pose(pyramid, template, candidates.poses[i], support) if refining else candidates.poses[i]
        gradients = _compare_gradients(pyramid, template, pose, centred_grid(template, FINE, support)[2])
        if refining and gradients[0] <= seen.corners[i]:
            continue
        seen.corners[i], seen.edges[i], seen.visible[i] = gradients
        placement = pose
        if colours.colourful and template.colourful[0]:
            seen.pattern[i], seen.hue[i] = _compare_colours(colours, template, pose, support)
            placement, seen.contrast[i] = place_by_colour(colours, template, pose, support)
        for at in np.ndindex(3, 3):
            seen.poses[i][at], seen.placements[i][at] = pose[at], placement[at]


def are_flat(candidates: Candidates, seen: PhotometricEvidence) -> np.ndarray:
    """Where a pose explains little of the picture, the object is taken for a solid that has turned."""
    return (seen.edges > _FLAT_EDGES) | (candidates.places >= _FLAT_PLACES)


def outline(candidates: Candidates, seen: PhotometricEvidence, view_outlines: np.ndarray) -> np.ndarray:
    """float64 (n, corners, 2): each candidate's outline in the photo. A solid is placed by its colours."""
    poses = np.where(are_flat(candidates, seen)[:, None, None], seen.poses, seen.placements)
    return _project_each(poses, view_outlines[candidates.views])


def outline_solid(
    scene: Scene, templates: Template, candidates: Candidates, number: int, pose: np.ndarray, corners: np.ndarray
) -> np.ndarray:
    """The `corners` of one candidate's view: a mean of placements at several sizes, which few matches misjudge."""
    (x, y, _), repeated = candidates.supports[number], [number] * len(_ZOOMS)
    poses = pose @ [[[zoom, 0, x - zoom * x], [0, zoom, y - zoom * y], [0, 0, 1]] for zoom in _ZOOMS]
    zoomed = candidates._replace(views=candidates.views[repeated], poses=poses, supports=candidates.supports[repeated])
    seen = verify(scene, templates, zoomed)
    merits = seen.contrast * _ZOOMS**_SIZE_BONUS - _ZOOM_PENALTY * np.log(_ZOOMS) ** 2
    outlines = [project(placement, corners) for placement in seen.placements]
    return np.average(outlines, axis=0, weights=np.exp(merits / _TEMPERATURE))


@kernel
def _project_each(poses: np.ndarray, corners: np.ndarray) -> np.ndarray:
    outlines = np.empty(corners.shape)
    for i in range(len(poses)):
        for corner, (u, v) in enumerate(corners[i]):
            outlines[i, corner, 0], outlines[i, corner, 1] = transfer(poses[i], np.float64(u), np.float64(v))[:2]
    return outlines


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
def _compare_colours(
    colours: Colours, template: Template, pose: np.ndarray, support: np.ndarray
) -> tuple[float, float]:
    """Returns PhotometricEvidence's `pattern` and `hue`."""
    seen = warp_colours(colours, template, pose, 0)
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
