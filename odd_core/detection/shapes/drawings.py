"""A traced logo made ready for comparison, on a patch: the small picture onto which a photo is warped."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from odd_core.detection.shapes.fourier import Descriptors, describe, distinctiveness, resample
from odd_core.detection.shapes.level_lines import LevelLines, as_pairs

_SIDE, _MARGIN = 56, 20  # the root of the area of a drawing's bounds, and the rest of its patch
_MOST_LINES = 12
_MOST_ANCHORS = 2
_LEAST_SHARE = 0.1  # of a drawing's length, for an anchor
_PLAINEST = 0.05  # the least distinctiveness of an anchor
_PLAINEST_ALONE, _PLAINEST_FILLED = 0.1, 0.15  # of a drawing's only line; and if that encloses several colours
_FLAT = 0.15  # the deviation of one colour, over the contrast
_POINTS, _FEWEST_POINTS = 128, 6  # of a drawing, and of each line
_BLANK_STEP, _BLANK_DISTANCE = 4, 3.5  # pixels between blank points, and from any line
_BESIDE = 2  # pixels from a line, where its two colours are read


@dataclass(frozen=True, eq=False)
class Drawing:
    """Points are complex64: x + iy on the patch."""

    view: int
    size: tuple[int, int]  # of the patch
    points: np.ndarray  # evenly along all lines
    normals: np.ndarray  # of unit length, all towards the same tone
    lines: np.ndarray  # int: which line each point is on
    within: np.ndarray  # blank points inside the convex hull
    around: np.ndarray  # and outside it
    length: float  # of all lines, over _SIDE
    anchors: Descriptors  # of the lines that photos are searched for; the others are then expected in their places
    anchor_lines: np.ndarray  # int
    distinctiveness: np.ndarray  # of each anchor
    tones: np.ndarray  # (2, 3): the reference's colours on either side of the lines

    def monomials(self, points: np.ndarray) -> np.ndarray:
        """(n, 6): the terms of a quadratic warp, in coordinates that run from -1 to 1 across the drawing."""
        half = np.array(self.size) / 2
        x, y = ((as_pairs(points) - half) / (half - _MARGIN + 1)).T
        return np.array([np.ones_like(x), x, y, x * x, x * y, y * y]).T


def draw(view: int, rgb: np.ndarray, traced: LevelLines) -> Drawing | None:
    """None if the lines traced in the picture are too many, or none of them is worth a search."""
    pairs = as_pairs(traced.points).reshape(-1, 2)
    corner, extent = complex(*pairs.min(axis=0)), np.ptp(pairs, axis=0)
    zoom, margin = _SIDE / math.sqrt(extent.prod()), _MARGIN * (1 + 1j)
    lines, shares = zoom * (traced.points - corner) + margin, traced.lengths / traced.lengths.sum()
    described = describe(lines)
    distinct = distinctiveness(described.spectra)
    ranked = np.argsort(-shares * distinct)
    anchors = ranked[(shares[ranked] >= _LEAST_SHARE) & (distinct[ranked] >= _PLAINEST)][:_MOST_ANCHORS]
    if not len(anchors) or len(lines) > _MOST_LINES:
        return None

    counts = np.maximum(shares * _POINTS, _FEWEST_POINTS).round().astype(int)
    fine = [resample(line[None], 3 * count)[0] for line, count in zip(lines, counts, strict=True)]
    points = np.concatenate([line[::3] for line in fine])
    normals = np.exp(1j * np.angle(1j * np.concatenate([(np.roll(line, -2) - np.roll(line, 2))[::3] for line in fine])))
    width, height = (zoom * extent + 2 * _MARGIN).round().astype(int).tolist()
    within, around = _blank_points(lines, width, height)
    tones = beside(rgb, (points - margin) / zoom + corner, normals / zoom).mean(axis=1)
    filling = np.linalg.norm(sample(rgb, (within[None] - margin) / zoom + corner).std(axis=1))
    is_flat = filling < _FLAT * np.linalg.norm(tones[0] - tones[1])
    if len(lines) == 1 and distinct[0] < (_PLAINEST_ALONE if is_flat else _PLAINEST_FILLED):
        return None  # A shield, say: a bowl has that outline too, and so has every other crest.
    return Drawing(
        view=view,
        size=(width, height),
        points=points,
        normals=normals,
        lines=np.repeat(np.arange(len(counts)), counts),
        within=within,
        around=around,
        length=float(traced.lengths.sum() * zoom / _SIDE),
        anchors=described.select(anchors),
        anchor_lines=anchors,
        distinctiveness=distinct[anchors],
        tones=tones,
    )


def sample(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A picture's values at complex (rows, n) points."""
    return cv2.remap(pixels, as_pairs(points), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def beside(pixels: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A picture's values on the two sides of a line: (2, n), and its channels."""
    return sample(pixels, np.array([points + _BESIDE * normals, points - _BESIDE * normals]))


def _blank_points(lines: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    pixels, grid = as_pairs(lines).round().astype(np.int32), np.s_[:height:_BLANK_STEP, :width:_BLANK_STEP]
    blank = cv2.polylines(np.ones((height, width), np.uint8), list(pixels), True, 0)
    hull = cv2.fillConvexPoly(np.zeros_like(blank), cv2.convexHull(pixels.reshape(-1, 2)), 1)[grid] > 0
    distances, (y, x) = cv2.distanceTransform(blank, cv2.DIST_L2, 3)[grid], np.mgrid[grid]
    points, least = (x + 1j * y).astype(np.complex64), min(_BLANK_DISTANCE, distances[hull].max(initial=0))
    return points[hull & (distances >= least)], points[~hull & (distances > _BLANK_DISTANCE) & (distances < _MARGIN)]
