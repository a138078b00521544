"""Lays one picture over another to a fraction of a pixel, and says what either has beyond the overlap."""

from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from odd_core.geometry.homography import project, resizing
from odd_core.geometry.polygons import rectangle

SAME_SCALE = 0.98
GRID = 12  # Patches a side that are tracked.
PATCH = (21, 21)
MIN_TRACKS = 8
TRACK_ERROR = 0.7  # Pixels, as are the next four.
SNAP = 0.12  # An alignment this close to whole pixels is exact, and is not interpolated.
MIN_REACH = 0.6  # Resizers disagree about half a pixel.
RIM = 2  # Interpolation and ringing spoil the edge of the overlap.
SEAM_OFFSET = 5
FAINT = 20  # Grey levels that compression can add to a flat area.
PLAIN_SHARE = 0.6
MIN_FRAMED = 0.55  # The share of a file that a picture in an ornate frame takes up.
SEAM_CONTRAST = 2.0  # Times the contrast along parallel lines beside it.


class Margin(Enum):
    """What a picture has beyond the other's edges."""

    NONE = auto()
    BLANK = auto()
    FRAME = auto()
    """Something that ends at the other's edges, such as an ornament or a captioned bar."""
    COLLAGE = auto()
    """The same, but too large and too full for a frame."""
    SCENE = auto()
    """More of the same picture."""


@dataclass(frozen=True)
class Registration:
    """Two pictures on one grid, at the resolution of the coarser."""

    pictures: tuple[np.ndarray, np.ndarray]
    inside: np.ndarray
    """uint8; 1 where both have pixels."""
    second_from_first: np.ndarray
    """Between the pictures as they were given."""
    margins: tuple[Margin, Margin]


def register(first: np.ndarray, second: np.ndarray, second_from_first: np.ndarray) -> Registration | None:
    """Refine a rough affine map between two RGB pictures. None if no affine map fits."""
    if abs(np.linalg.det(second_from_first)) > 1:  # Interpolate the finer one.
        back = register(second, first, np.linalg.inv(second_from_first))
        return back and Registration(
            back.pictures[::-1], back.inside, np.linalg.inv(back.second_from_first), back.margins[::-1]
        )
    moving, from_first = _shrunk(first, second_from_first)
    fixed, from_second = _shrunk(second, np.linalg.inv(second_from_first))
    refined = _refined(moving, fixed, from_second @ second_from_first @ np.linalg.inv(from_first))
    if refined is None:
        return None
    warp, slack = refined[0], MIN_REACH + 2 * refined[1]
    inside = cv2.erode(_footprint(moving, fixed, warp), _square(RIM), borderValue=0)
    left, top, width, height = cv2.boundingRect(inside)
    if min(width, height) < PATCH[0]:
        return None
    box = np.s_[top : top + height, left : left + width]
    return Registration(
        (warped(moving, warp, fixed.shape)[box], fixed[box]),
        inside[box],
        np.linalg.inv(from_second) @ warp @ from_first,
        (_margin(moving, fixed, np.linalg.inv(warp), slack), _margin(fixed, moving, warp, slack)),
    )


def warped(picture: np.ndarray, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    flags = cv2.INTER_NEAREST if np.allclose(affine, affine.round()) else cv2.INTER_CUBIC
    return cv2.warpAffine(picture, affine[:2], shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def corners(size: ArrayLike) -> np.ndarray:
    """The outer corners of a picture of this width and height, whose first pixel is centred on 0, 0."""
    return rectangle((0, 0), size) - 0.5


def grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _shrunk(picture: np.ndarray, other_from_own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture, no finer than the other along either axis, and the map to it."""
    scales, size = np.linalg.norm(other_from_own[:2, :2], axis=0), picture.shape[1::-1]
    width, height = (np.where(scales < SAME_SCALE, scales, 1) * size).round().clip(1).astype(int).tolist()
    if (width, height) != size:
        picture = np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.LANCZOS))
    return picture, resizing(size, (width, height))


def _refined(moving: np.ndarray, fixed: np.ndarray, warp: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Track a grid of patches by Lucas-Kanade. Return the map that most agree with, and their median error."""
    height, width = fixed.shape[:2]
    steps = (np.arange(GRID) + 0.5) / GRID
    outline = corners(moving.shape[1::-1])
    seen = project(warp, outline).clip(0, (width, height))
    points = seen.min(axis=0) + np.ptp(seen, axis=0) * np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    start, end = _local_contrast(grey(fixed)), _local_contrast(warped(grey(moving), warp, fixed.shape))
    points = _nearest_corners(start, points, reach=max(2, int(np.ptp(seen, axis=0).min() / GRID / 2)))
    tracked, status, _ = cv2.calcOpticalFlowPyrLK(start, end, points, points.copy(), winSize=PATCH, maxLevel=1)
    found = status.ravel() > 0
    if found.sum() < MIN_TRACKS:
        return None
    points, tracked = points[found], tracked[found]
    correction, inliers = cv2.estimateAffine2D(tracked, points, ransacReprojThreshold=TRACK_ERROR)
    if correction is None or inliers.sum() < MIN_TRACKS:
        return None
    given = np.column_stack([tracked, np.ones(len(tracked))])
    for _ in range(3):  # RANSAC's choice among noisy tracks is biased.
        errors = np.hypot(*(given @ correction.T - points).T)
        noise = float(np.median(errors[errors < 3 * TRACK_ERROR]))
        weights = 1 / (1 + (errors[:, None] / (3 * noise + 0.02)) ** 2)
        correction = np.linalg.lstsq(given * weights, points * weights)[0].T
    warp = np.vstack([correction, [0, 0, 1]]) @ warp
    exact = warp.round()
    exact[:2, 2] += (project(warp, outline) - project(exact, outline)).mean(axis=0).round()
    error = np.median(abs(project(exact @ np.linalg.inv(warp), points) - points), axis=0).max()
    return exact if error < SNAP else warp, noise


def _local_contrast(shades: np.ndarray) -> np.ndarray:
    """Detail at one contrast everywhere, so that a change of tones does not look like motion."""
    detail = cv2.subtract(cv2.blur(shades, (3, 3)), cv2.blur(shades, (11, 11)), dtype=cv2.CV_32F)
    return cv2.convertScaleAbs(cv2.divide(detail, cv2.blur(abs(detail), PATCH) + 2), alpha=25, beta=128)


def _nearest_corners(shades: np.ndarray, points: np.ndarray, reach: int) -> np.ndarray:
    """Move each point to the best corner within reach."""
    moved = []
    for x, y in (points - reach).clip(0).astype(int).tolist():
        if (patch := shades[y : y + 2 * reach + 1, x : x + 2 * reach + 1]).size:
            across, down = cv2.minMaxLoc(cv2.cornerMinEigenVal(patch, 5))[3]
            moved.append((x + across, y + down))
    return np.array(moved, np.float32)


def _margin(picture: np.ndarray, other: np.ndarray, own_from_other: np.ndarray, slack: float) -> Margin:
    own = project(np.linalg.inv(own_from_other), corners(picture.shape[1::-1]))
    if max((-0.5 - own).max(), (own + 0.5 - other.shape[1::-1]).max()) < slack:
        return Margin.NONE
    shared = _footprint(other, picture, own_from_other)
    shades = grey(picture)
    beyond = cv2.blur(shades, (3, 3))[cv2.dilate(shared, _square(RIM + 1)) == 0]
    if not len(beyond):  # Too thin to tell, as after a hand shook.
        return Margin.SCENE
    deviations = abs(beyond - np.median(beyond))
    if deviations.max() <= FAINT:
        return Margin.BLANK
    contrast = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, _square(1))
    outlines = cv2.erode(shared, _square(SEAM_OFFSET)), shared, cv2.dilate(shared, _square(SEAM_OFFSET))
    lines = (contrast[cv2.morphologyEx(area, cv2.MORPH_GRADIENT, _square(1)) > 0] for area in outlines)
    within, seam, without = (float(np.median(line)) if len(line) else 0 for line in lines)
    if seam <= SEAM_CONTRAST * (max(within, without) + 1):
        return Margin.SCENE
    return Margin.FRAME if (deviations <= FAINT).mean() > PLAIN_SHARE or shared.mean() > MIN_FRAMED else Margin.COLLAGE


def _footprint(source: np.ndarray, target: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(np.ones(source.shape[:2], np.uint8), affine[:2], target.shape[1::-1], flags=cv2.INTER_NEAREST)


def _square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1,) * 2, np.uint8)
