"""Where a view's outline lies in the photo."""

import math

import numpy as np

from odd_core.detection.palette import place_by_colour
from odd_core.detection.templates import Template, template_of, warp_colours
from odd_core.features.colour import Colours
from odd_core.geometry.homography import compose, scaling, transfer
from odd_core.kernels import kernel

_ZOOMS = 2 ** np.linspace(-0.5, 0.5, 5)
_SIZE_BONUS = 0.4  # a power of the zoom: any part of an object has as much contrast as the whole
_ZOOM_PENALTY, _TEMPERATURE = 0.5, 0.08


@kernel
def final_outline(
    colours: Colours,
    templates: Template,
    view: int,
    corners: np.ndarray,
    pose: np.ndarray,
    support: np.ndarray,
    flat: bool,
) -> np.ndarray:
    """A solid's is a mean of its placements by colour at several sizes, since few matches misjudge the size."""
    template, outline, total = template_of(templates, view), np.zeros(corners.shape), 0.0
    if flat:
        add_outline(pose, corners, 1.0, outline)
        return outline
    for zoom in _ZOOMS:
        zoomed = compose(pose, scaling(zoom, zoom, support[0] * (1 - zoom), support[1] * (1 - zoom)))
        posed = warp_colours(colours, template, zoomed, 0)
        placement, contrast = place_by_colour(colours, template, zoomed, posed, support)
        weight = math.exp((contrast * zoom**_SIZE_BONUS - _ZOOM_PENALTY * math.log(zoom) ** 2) / _TEMPERATURE)
        add_outline(placement, corners, weight, outline)
        total += weight
    for at in range(outline.size):
        outline[at // 2, at % 2] /= total
    return outline


@kernel
def add_outline(pose: np.ndarray, corners: np.ndarray, weight: float, out: np.ndarray) -> None:
    """Add to `out` the places that a pose takes the corners to, times `weight`."""
    for i in range(len(corners)):
        x, y = transfer(pose, np.float64(corners[i, 0]), np.float64(corners[i, 1]))[:2]
        out[i, 0] += weight * x
        out[i, 1] += weight * y
