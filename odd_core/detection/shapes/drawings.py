"""A traced logo made ready for comparison, on a patch: the small picture onto which a photo is warped."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from odd_core.detection.appearance import is_on_paper
from odd_core.detection.shapes.fourier import Descriptors, describe, distinctiveness, resample
from odd_core.detection.shapes.level_lines import LevelLines, as_pairs

_SIDE, _MARGIN = 56, 20  # the root of the area of a drawing's bounds, and the rest of its patch
_MOST_LINES = 12
_MOST_ANCHORS = 2
_LEAST_SHARE = 0.1  # of a drawing's length, for an anchor
_PLAINEST, _PLAINEST_ALONE = 0.05, 0.1  # the least distinctiveness of an anchor, and of a drawing's only line
_FLAT = 0.6  # the most that the ink may deviate from one colour, over its contrast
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
    any_colour: bool  # it is one shape on white or black

    @property
    def is_one_shape(self) -> bool:
        """Whether it has an outline and one hole at most, as a letter has."""
        return bool(self.lines[-1] <= 1)

    def monomials(self, points: np.ndarray) -> np.ndarray:
        """(n, 6): the terms of a quadratic warp, in coordinates that run from -1 to 1 across the drawing."""
        half = np.array(self.size) / 2
        x, y = ((as_pairs(points) - half) / (half - _MARGIN + 1)).T
        return np.array([np.ones_like(x), x, y, x * x, x * y, y * y]).T


def draw(view: int, rgb: np.ndarray, traced: LevelLines) -> Drawing | None:
    """None if the lines traced in the picture are too many or too plain, or do not enclose one colour."""
    pairs = as_pairs(traced.points).reshape(-1, 2)
    corner, extent = complex(*pairs.min(axis=0)), np.ptp(pairs, axis=0)
    zoom, margin = _SIDE / math.sqrt(extent.prod()), _MARGIN * (1 + 1j)
    lines, shares = zoom * (traced.points - corner) + margin, traced.lengths / traced.lengths.sum()
    described = describe(lines)
    distinct = distinctiveness(described.spectra)
    ranked = np.argsort(-shares * distinct)
    plainest = _PLAINEST if len(lines) > 1 else _PLAINEST_ALONE
    anchors = ranked[(shares[ranked] >= _LEAST_SHARE) & (distinct[ranked] >= plainest)][:_MOST_ANCHORS]
    if not len(anchors) or len(lines) > _MOST_LINES:
        return None

    counts = np.maximum(shares * _POINTS, _FEWEST_POINTS).round().astype(int)
    fine = [resample(line[None], 3 * count)[0] for line, count in zip(lines, counts, strict=True)]
    points = np.concatenate([line[::3] for line in fine])
    normals = np.exp(1j * np.angle(1j * np.concatenate([(np.roll(line, -2) - np.roll(line, 2))[::3] for line in fine])))
    width, height = (zoom * extent + 2 * _MARGIN).round().astype(int).tolist()
    within, around = _blank_points(lines, width, height)
    tones = beside(rgb, (points - margin) / zoom + corner, normals / zoom).mean(axis=1)
    if _ink_deviation(rgb, traced) > _FLAT * np.linalg.norm(tones[0] - tones[1]):
        return None  # The silhouette of a solid or a crest, which others of its kind share.
    ground = sample(rgb, (around[None] - margin) / zoom + corner)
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
        any_colour=len(lines) == 1 and is_on_paper(ground, np.ones(ground.shape[:2])),
    )


def sample(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A picture's values at complex (rows, n) points."""
    return cv2.remap(pixels, as_pairs(points), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def beside(pixels: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A picture's values on the two sides of a line: (2, n), and its channels."""
    return sample(pixels, np.array([points + _BESIDE * normals, points - _BESIDE * normals]))


def _ink_deviation(rgb: np.ndarray, traced: LevelLines) -> float:
    """How far from their median colour three quarters of the enclosed pixels lie, at most."""
    inside = cv2.fillPoly(np.zeros(rgb.shape[:2], np.uint8), list(as_pairs(traced.points).round().astype(np.int32)), 1)
    ink = rgb[cv2.erode(inside, np.ones((3, 3), np.uint8)) > 0]
    return float(np.quantile(np.linalg.norm(ink - np.median(ink, axis=0), axis=1), 0.75)) if len(ink) else 0


def _blank_points(lines: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    pixels, grid = as_pairs(lines).round().astype(np.int32), np.s_[:height:_BLANK_STEP, :width:_BLANK_STEP]
    blank = cv2.polylines(np.ones((height, width), np.uint8), list(pixels), True, 0)
    hull = cv2.fillConvexPoly(np.zeros_like(blank), cv2.convexHull(pixels.reshape(-1, 2)), 1)[grid] > 0
    hull[_MARGIN // _BLANK_STEP, width // (2 * _BLANK_STEP)] |= not hull.any()  # A hairline may miss the grid.
    distances, (y, x) = cv2.distanceTransform(blank, cv2.DIST_L2, 3)[grid], np.mgrid[grid]
    points, least = (x + 1j * y).astype(np.complex64), min(_BLANK_DISTANCE, distances[hull].max())
    return points[hull & (distances >= least)], points[~hull & (distances > _BLANK_DISTANCE) & (distances < _MARGIN)]
