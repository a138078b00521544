"""Searches a very long picture, such as a panorama or a scrolling screenshot, in overlapping tiles.

Shrunk whole to the size at which photos are searched, it would be too narrow to show anything.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.detection.effort import Budget
from odd_core.detection.suppression import outlines_compete
from odd_core.detection.types import DEFAULT_MIN_SCORE, Detection
from odd_core.errors import BrokenPhotoError
from odd_core.geometry.boxes import intersection_area
from odd_core.geometry.polygons import box_and_corners, clip_to_frame
from odd_core.imaging.decode import Picture
from odd_core.imaging.resizing import shrink

MAX_TILES = 1000
_TILE_ASPECT = 1.5
_STRIDE = 2 / 3  # of a tile, at most
_TILED_ABOVE = 5 / 3  # tiles; with the aspect of a tile, 2.5 to 1, which leaves a phone's screen whole
_EDGE = 0.01  # of a tile: an outline that comes this close to its end may go on beyond it

Search = Callable[[Picture], Sequence[Detection]]


class _Piece(NamedTuple):
    """A detection in the whole picture's pixels, and the tile that it was found in."""

    detection: Detection
    near: np.ndarray  # the tile's top left corner
    far: np.ndarray
    is_cut: bool

    @property
    def is_sure(self) -> bool:
        return self.detection.score >= DEFAULT_MIN_SCORE


def decoded_side(budget: Budget, width: int, height: int) -> int:
    """The long side at which a picture has enough pixels for each of its tiles."""
    return round(budget.largest_side * max(width, height, 1) / _tile_length(budget, width, height))


def search_in_tiles(picture: Picture, budget: Budget, search: Search) -> Sequence[Detection]:
    """The detections in a picture of any shape, best first. It must be decoded to `decoded_side`."""
    length = _tile_length(budget, picture.width, picture.height)
    if length == max(picture.width, picture.height):
        return search(picture)
    size = np.array([picture.width, picture.height], float)
    # The whole is searched too, for an object that is longer than a tile.
    rgb, gray = (shrink(pixels, budget.largest_side) for pixels in (picture.rgb, picture.gray))
    whole = Picture(rgb, gray, None, picture.width, picture.height)
    pieces = [
        _piece(detection, near, near + np.array([tile.width, tile.height]), size)
        for tile, near in [(whole, np.zeros(2)), *_tiles(picture, length)]
        for detection in search(tile)
    ]
    return sorted(_merge(pieces), key=lambda detection: -detection.score)


def _tile_length(budget: Budget, width: int, height: int) -> int:
    """In full-size pixels. A picture of a usual shape is one tile."""
    length, whole = max(round(_TILE_ASPECT * min(width, height)), budget.side), max(width, height, 1)
    if whole > MAX_TILES * _STRIDE * length:
        raise BrokenPhotoError(f"{width} x {height} is too long: it would be searched in over {MAX_TILES:,} parts")
    return length if whole > _TILED_ABOVE * length else whole


def _tiles(picture: Picture, length: int) -> Iterator[tuple[Picture, np.ndarray]]:
    """Each tile, with its top left corner in full-size pixels."""
    is_tall, whole = picture.height > picture.width, max(picture.width, picture.height)
    scale = max(picture.gray.shape) / whole
    for start in np.linspace(0, whole - length, 1 + math.ceil((whole - length) / (_STRIDE * length))):
        span = slice(round(start * scale), round((start + length) * scale))
        rgb, gray = (np.ascontiguousarray(a[span] if is_tall else a[:, span]) for a in (picture.rgb, picture.gray))
        size, offset = ((picture.width, length), (0, 1)) if is_tall else ((length, picture.height), (1, 0))
        yield Picture(rgb, gray, None, *size), np.multiply(offset, span.start / scale)


def _piece(detection: Detection, near: np.ndarray, far: np.ndarray, size: np.ndarray) -> _Piece:
    outline, margin = np.minimum(np.add(detection.outline, near), size), _EDGE * (far - near).max()
    cut_before = (near > 0) & (outline.min(axis=0) < near + margin)
    cut_after = (far < size - margin) & (outline.max(axis=0) > far - margin)
    return _Piece(_outlined(detection, outline), near, far, bool((cut_before | cut_after).any()))


def _merge(pieces: Sequence[_Piece]) -> Iterator[Detection]:
    """Non-maximum suppression across tiles, in which a whole copy beats a cut one. Cut pieces of one are joined."""

    def rank(piece: _Piece) -> tuple[bool, bool, float]:
        return piece.is_sure or piece.detection.reason is not None, not piece.is_cut, piece.detection.score

    groups: list[list[_Piece]] = []
    for piece in sorted(pieces, key=rank, reverse=True):
        rivals = [group for group in groups if any(_coincide(piece, member) for member in group)]
        if not rivals:
            groups.append([piece])
        elif (winner := rivals[0][0]).is_cut and _are_alike(piece, winner):
            # The middle piece of a long object joins its two ends.
            joined = [group for group in rivals[1:] if group[0].is_cut and _are_alike(piece, group[0])]
            rivals[0] += [piece, *(member for group in joined for member in group)]
            groups = [group for group in groups if not any(group is other for other in joined)]
    for group in groups:
        corners = np.concatenate([piece.detection.outline for piece in group]).astype(np.float32)
        yield _outlined(group[0].detection, cv2.convexHull(corners).reshape(-1, 2))


def _are_alike(a: _Piece, b: _Piece) -> bool:
    return (a.detection.object, a.is_sure) == (b.detection.object, b.is_sure)


def _coincide(a: _Piece, b: _Piece) -> bool:
    """Whether two tiles found the same thing, going by the strip that both of them show."""
    if a.near is b.near or not intersection_area(a.detection.box, b.detection.box):
        return False
    near, far = np.maximum(a.near, b.near), np.minimum(a.far, b.far)
    first, second = (clip_to_frame(np.subtract(piece.detection.outline, near), tuple(far - near)) for piece in (a, b))
    if first is None or second is None:
        return False
    return outlines_compete(first, second, a.detection.object == b.detection.object)


def _outlined(detection: Detection, outline: np.ndarray) -> Detection:
    box, corners = box_and_corners(outline)
    return replace(detection, box=box, outline=corners)
