"""A picture, or a box in it, as something to search for."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.geometry.polygons import rectangle
from odd_core.imaging.decode import Picture
from odd_core.imaging.sources import PictureSource, picture_loader
from odd_core.retrieval.indexing.entry import IndexEntry, describe
from odd_core.retrieval.indexing.packed_frames import CANVAS

QUERY_FEATURES = 1000  # More than an entry has, since a query is not stored, and may show its subject larger.
MARGIN = 0.1  # Of a box's size: features at its edge are described by what lies around them too.
LARGEST_SIDE = 4096  # A photo is decoded no larger than this for the sake of a small box.


@dataclass(frozen=True)
class Query:
    """`entry` describes `picture`, which is cut around the box if there was one."""

    picture: Picture
    entry: IndexEntry
    outline: np.ndarray
    """The corners (4, 2) of what is sought, on the entry's canvas."""
    is_box: bool

    def mirrored(self) -> Self:
        """The query flipped from left to right. The picture stays as it is."""
        (left, top), (right, bottom), width = self.outline[0], self.outline[2], self.entry.canvas[0]
        outline = rectangle((width - right, top), (width - left, bottom))
        return replace(self, entry=self.entry.mirrored(), outline=outline)


def make_query(image: PictureSource, box: Box | None = None) -> Query:
    """Describe a picture. `box` is x, y, width, height in the picture as displayed."""
    load = picture_loader(image)
    picture = load(CANVAS)
    inside = np.array([[0, 0], [1, 1]])
    if box is not None:
        corners = _within(box, picture)
        long_side = CANVAS * max(picture.width, picture.height) / np.ptp(corners, axis=0).max()
        picture, inside = _cut(load(min(round(long_side), LARGEST_SIDE)), corners)
    entry = describe(picture, QUERY_FEATURES)
    return Query(picture, entry, rectangle(*inside * entry.canvas), box is not None)


def _within(box: Box, picture: Picture) -> np.ndarray:
    """The two far corners of the part of a box that lies on the picture."""
    x, y, width, height = box
    corners = np.clip([[x, y], [x + width, y + height]], 0, (picture.width, picture.height))
    if not (corners[1] - corners[0] >= 1).all():
        numbers = ",".join(f"{number:g}" for number in box)
        raise OddError(f"the box {numbers} holds no pixel of the picture, which is {picture.width} x {picture.height}")
    return corners


def _cut(picture: Picture, corners: np.ndarray) -> tuple[Picture, np.ndarray]:
    """The box with a margin that is masked out, and the box's corners as shares of that picture's size."""
    size = np.array(picture.gray.shape[::-1])
    scaled = corners * size / (picture.width, picture.height)
    inner = np.array([np.floor(scaled[0]), np.ceil(scaled[1])]).astype(int).clip(0, size)
    margin = math.ceil(MARGIN * np.ptp(inner, axis=0).max())
    outer = np.clip([inner[0] - margin, inner[1] + margin], 0, size)
    kept, sought = (np.s_[top:bottom, left:right] for (left, top), (right, bottom) in (outer, inner))
    mask = np.zeros_like(picture.gray)
    mask[sought] = 255 if picture.alpha is None else picture.alpha[sought]
    rgb, gray, mask = (array[kept].copy() for array in (picture.rgb, picture.gray, mask))
    cut = replace(picture, rgb=rgb, gray=gray, alpha=mask, width=gray.shape[1], height=gray.shape[0])
    return cut, (scaled - outer[0]) / gray.shape[::-1]
