"""Region proposals: where a photo's patch tokens and colours resemble an object's."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.detection.embedding import colours
from odd_core.detection.embedding.exemplars import Exemplars
from odd_core.detection.embedding.network import PATCH, Network
from odd_core.geometry.polygons import rectangle
from odd_core.imaging.resizing import resize

CELLS = 4  # of a heat map, across one patch
_NEIGHBOURS = 3  # a patch's heat is its mean similarity to this many of an object's
_COLOUR_WEIGHT = 0.25
_COLOUR_BLUR = 1  # cells. More would join an object to its neighbour.
_RARE = 1e-4  # of a histogram
_BACKGROUND = 30  # the percentile of a heat map that a peak rises from
_PEAK = 90  # and that of a region which counts as its peak
_LEVELS = 0.62, 0.78  # of a peak's rise. A region is cut at each, since the looser may take in a neighbour.
_LATER_PEAK, _TIGHTER_LEVEL = 0.06, 0.05  # what each costs in priority
_LOWEST_PRIORITY = 0.45
_MOST_PEAKS = 12  # of one object


class Region(NamedTuple):
    """Cells of a heat map."""

    x: int
    y: int
    width: int
    height: int

    @property
    def corners(self) -> np.ndarray:
        return rectangle((self.x, self.y), (self.x + self.width, self.y + self.height))


class Salience(NamedTuple):
    """How a region stands out in a heat map."""

    peak: float
    contrast: float  # by how much its mean exceeds that of the patches around it


class Proposal(NamedTuple):
    priority: float
    object: int
    region: Region


def heat_maps(
    network: Network, rgb: np.ndarray, objects: Mapping[int, Exemplars], patches: int
) -> dict[int, np.ndarray]:
    """For each object, how much each place resembles it. The photo is cut into `patches`, but never enlarged."""
    zoom = min(math.sqrt(patches / math.prod(rgb.shape[:2])), 1 / PATCH)
    rows, columns = (max(round(zoom * side), 1) for side in rgb.shape[:2])
    tokens, size = network.embed(rgb, columns, rows).patches, (columns * CELLS, rows * CELLS)
    bins = colours.bins(resize(rgb, *size))
    everywhere = colours.histogram(bins)

    def heat_map(exemplars: Exemplars) -> np.ndarray:
        nearest = np.partition(tokens @ exemplars.heat_patches.T, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
        by_tokens = cv2.resize(cv2.GaussianBlur(nearest.mean(axis=1).reshape(rows, columns), (0, 0), 0.4), size)
        back_projection = (exemplars.palette / (exemplars.palette + everywhere + _RARE))[bins]
        return by_tokens + _COLOUR_WEIGHT * cv2.GaussianBlur(back_projection, (0, 0), _COLOUR_BLUR)

    return {number: heat_map(exemplars) for number, exemplars in objects.items()}


def propose(number: int, heat: np.ndarray) -> Iterator[Proposal]:
    """The regions around the peaks of an object's heat map, highest first."""
    background, left = np.percentile(heat, _BACKGROUND), cv2.GaussianBlur(heat, (0, 0), CELLS / 2)
    for rank in range(_MOST_PEAKS):
        _, peak, _, (x, y) = cv2.minMaxLoc(left)
        for tighter, level in enumerate(_LEVELS):
            priority = peak - _LATER_PEAK * math.sqrt(rank) - _TIGHTER_LEVEL * tighter
            if priority < _LOWEST_PRIORITY:
                return
            above = (heat >= min(background + level * (peak - background), heat[y, x])).astype(np.uint8)
            region = Region(*cv2.floodFill(above, None, (x, y), 2)[3])
            left[cv2.dilate(above, np.ones((CELLS + 1, CELLS + 1), np.uint8)) == 2] = 0
            if min(region.width, region.height) >= CELLS:
                yield Proposal(priority, number, region)


def salience(heat: np.ndarray, region: Region) -> Salience:
    x, y, width, height = region
    inside = heat[y : y + height, x : x + width]
    both = heat[max(y - CELLS, 0) : y + height + CELLS, max(x - CELLS, 0) : x + width + CELLS]
    around = (both.sum() - inside.sum()) / (both.size - inside.size) if both.size > inside.size else heat.min()
    return Salience(float(np.percentile(inside, _PEAK)), float(inside.mean() - around))
