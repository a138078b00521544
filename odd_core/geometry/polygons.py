"""Convex polygons, as (corners, 2) arrays in either winding order. A corner may be repeated."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from odd_core.geometry.boxes import Box

_FRAME_SLACK = 0.7  # OpenCV's intersection can fail on edges that coincide, as those of an exact copy do


def rectangle(near: ArrayLike, far: ArrayLike) -> np.ndarray:
    """The corners (4, 2) of an upright rectangle, clockwise from `near`."""
    (left, top), (right, bottom) = np.asarray([near, far])
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def box_and_corners(polygon: np.ndarray) -> tuple[Box, tuple[tuple[float, float], ...]]:
    """Its bounding box and its corners as results give them, to a tenth of a pixel."""
    corners = polygon.astype(float).round(1)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return (left, top, round(right - left, 1), round(bottom - top, 1)), tuple(map(tuple, corners.tolist()))


def contains(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """bool (n,): which of the (n, 2) points lie inside the polygon or on its edge."""
    sides, offsets = np.roll(polygon, -1, axis=0) - polygon, points[:, None] - polygon
    turns = sides[:, 0] * offsets[..., 1] - sides[:, 1] * offsets[..., 0]
    return (turns >= 0).all(axis=1) | (turns <= 0).all(axis=1)


def clip_to_frame(polygon: np.ndarray, size: tuple[float, float]) -> np.ndarray | None:
    """The part of a polygon inside a picture of this width and height, or None if that is less than a pixel."""
    frame = rectangle((-_FRAME_SLACK, -_FRAME_SLACK), np.add(size, _FRAME_SLACK)).astype(np.float32)
    area, inside = cv2.intersectConvexConvex(cv2.convexHull(polygon.astype(np.float32)), frame)
    if not area > 0:
        return None
    corners = inside.reshape(-1, 2).astype(np.float64).clip(0, size)
    return corners if cv2.contourArea(corners.astype(np.float32)) >= 1 else None


def overlap(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The area that two convex outlines share: over the smaller one's, and over that of both together."""
    a, b = (cv2.convexHull(outline.astype(np.float32)) for outline in (a, b))
    shared, areas = max(cv2.intersectConvexConvex(a, b)[0], 0), (cv2.contourArea(a), cv2.contourArea(b))
    return shared / max(min(areas), 1), shared / max(sum(areas) - shared, 1)
