"""A view's template, and the warp that brings a photo's pixels onto the same grid.

A template is a grid of up to CELLS square cells, held flat and row by row, at two sizes: FINE and COARSE pixels a cell.
"""

import math
from typing import NamedTuple

import numpy as np

from odd_core.features.colour import Colours, mean_colours
from odd_core.features.patches import sample
from odd_core.features.pyramid import Pyramid
from odd_core.geometry.homography import compose, scaling, stretches, transfer
from odd_core.kernels import kernel
from odd_core.kernels.vectors import LANES

CELLS = 64
FINE, COARSE, COLOUR = 6, 3, 2  # samples along a cell's side
PIXELS = CELLS * FINE * FINE
_BLUR = 0.65  # in the template's pixels


class Template(NamedTuple):
    """One view's, or with a further first axis every view's."""

    size: np.ndarray  # float32 (2,): the view's width and height
    grid: np.ndarray  # int32 (2,): cells across and down
    fine: np.ndarray  # uint8 (2, PIXELS): grey, and how surely each pixel is the object
    coarse: np.ndarray  # uint8 (2, CELLS * COARSE**2): likewise
    colours: np.ndarray  # int8 (4, CELLS * COLOUR**2): brightness, two chromas and the mask, times 127
    palette: np.ndarray  # float32 (palette.BINS,): the object's colours, over all its views
    colourful: np.ndarray  # bool (1,): whether the colours say anything about the object


def grid_for(width: int, height: int) -> tuple[int, int]:
    """Cells across and down that are nearly square."""
    fewer = min(max(round(math.sqrt(CELLS * min(width, height) / max(width, height))), 2), math.isqrt(CELLS))
    return (CELLS // fewer, fewer) if width > height else (fewer, CELLS // fewer)


@kernel
def template_of(templates: Template, view: int) -> Template:
    return Template(
        templates.size[view],
        templates.grid[view],
        templates.fine[view],
        templates.coarse[view],
        templates.colours[view],
        templates.palette[view],
        templates.colourful[view],
    )


@kernel
def view_from_grid(template: Template, side: int) -> np.ndarray:
    """The homography from a template with `side` samples a cell to the view's own pixels."""
    across, down = (
        np.float64(template.size[0]) / (template.grid[0] * side),
        np.float64(template.size[1]) / (template.grid[1] * side),
    )
    return scaling(across, down, 0.5 * across - 0.5, 0.5 * down - 0.5)


@kernel
def warp_gray(
    pyramid: Pyramid, template: Template, photo_from_view: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """The photo's grey on the template's grid, and 1 or 0 for whether each sample lies inside the photo."""
    width, height = template.grid[0] * side, template.grid[1] * side
    count = (width * height + LANES - 1) // LANES * LANES
    gray, inside, places = np.empty(count, np.float32), np.empty(count, np.float32), np.empty((3, count), np.float32)
    photo_from_grid = compose(photo_from_view, view_from_grid(template, side))
    right, bottom = np.float32(pyramid.octaves[0, 1]), np.float32(pyramid.octaves[0, 2])
    _transfer_grid(photo_from_grid, width, places)
    for i in range(count):
        inside[i] = (places[0, i] > -1) & (places[0, i] < right) & (places[1, i] > -1) & (places[1, i] < bottom)
    sample(pyramid, _BLUR * _pitch(photo_from_grid, width, height), places, gray)
    return gray[: width * height], inside[: width * height]


@kernel
def warp_colours(colours: Colours, template: Template, photo_from_view: np.ndarray, margin: int) -> np.ndarray:
    """The photo on the template's colour grid and `margin` samples beyond it on all sides.

    float32 (4, n): brightness, the two chromas, and 1 or 0 for whether the sample lies inside the photo.
    """
    width, height = template.grid[0] * COLOUR, template.grid[1] * COLOUR
    photo_from_grid = compose(photo_from_view, view_from_grid(template, COLOUR))
    places = np.empty((2, (width + 2 * margin) * (height + 2 * margin)), np.float32)
    _transfer_grid(
        compose(photo_from_grid, scaling(1.0, 1.0, -1.0 * margin, -1.0 * margin)), width + 2 * margin, places
    )
    return mean_colours(colours, places[0], places[1], 0.5 * _pitch(photo_from_grid, width, height))


@kernel
def _transfer_grid(homography: np.ndarray, width: int, out: np.ndarray) -> None:
    """Write to out[0] and out[1] where a homography takes the points of a grid, row by row."""
    h, row = homography.astype(np.float32), np.float32(width)
    (xu, xv, x0), (yu, yv, y0), (wu, wv, w0) = h[0], h[1], h[2]
    for i in range(out.shape[1]):
        v = np.floor((np.float32(np.int32(i)) + np.float32(0.5)) / row)
        u = np.float32(np.int32(i)) - v * row
        w = max(wu * u + wv * v + w0, np.float32(1e-3))
        out[0, i], out[1, i] = (xu * u + xv * v + x0) / w, (yu * u + yv * v + y0) / w


@kernel
def _pitch(photo_from_grid: np.ndarray, width: int, height: int) -> float:
    """How many of the photo's pixels lie between two samples."""
    longer, shorter = stretches(*transfer(photo_from_grid, width / 2, height / 2)[2:])
    return math.sqrt(max(abs(longer * shorter), 1e-6))
