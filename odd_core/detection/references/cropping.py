"""Where in a reference picture the object is: inside a box, a mask or a plain margin, or in front of a backdrop."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.errors import BrokenPhotoError
from odd_core.geometry.boxes import Box
from odd_core.imaging.decode import Picture
from odd_core.imaging.resizing import resize, shrink

_SMALLEST_SIDE = 8
_OPAQUE = 32  # the least alpha that is part of the object
_CONTEXT = 0.06  # kept around a mask, as a share of its size, so that its outline gives features
_PLAIN = 6  # grey levels by which a plain margin may vary
_CAMERA_SHAPES = (1, 4 / 3, 3 / 2, 16 / 9)
_GRABCUT_SIDE, _GRABCUT_MARGIN, _GRABCUT_ITERATIONS = 96, 3, 3
_UNDRAWN, _UNDRAWN_BESIDE = 0.2, 0.6  # of a picture's area, and of what is not its commonest colour
_FOREGROUND_AREA = 0.015, 0.5  # of the picture's


class Crop(NamedTuple):
    rgb: np.ndarray  # uint8 (h, w, 3)
    mask: np.ndarray  # uint8 (h, w): 255 on the object


def cut_out(picture: Picture, box: Box | None) -> Crop:
    rgb, mask = picture.rgb, picture.alpha
    if box:
        x, y, width, height = np.array(box) * (rgb.shape[1] / picture.width)
        window = np.s_[max(round(y), 0) : max(round(y + height), 0), max(round(x), 0) : max(round(x + width), 0)]
        rgb, mask = rgb[window], np.full(rgb[window].shape[:2], 255, np.uint8) if mask is None else mask[window]
    mask = _inside_margin(rgb) if mask is None else mask
    if not mask.size or min(cv2.boundingRect(_solid(mask))[2:]) < _SMALLEST_SIDE:
        raise BrokenPhotoError(f"the object is under {_SMALLEST_SIDE} pixels across")
    return crop_to_mask(Crop(rgb, mask if picture.alpha is None else _with_gaps_filled(mask)))[0]


def crop_to_mask(crop: Crop) -> tuple[Crop, Box]:
    """The masked part with a little around it, and where that lies, as shares of the whole."""
    x, y, width, height = cv2.boundingRect(_solid(crop.mask))
    rows, columns = crop.mask.shape
    context = round(_CONTEXT * math.sqrt(width * height))
    left, top = max(x - context, 0), max(y - context, 0)
    right, bottom = min(x + width + context, columns), min(y + height + context, rows)
    part = Crop(*(np.ascontiguousarray(array[top:bottom, left:right]) for array in crop))
    return part, (left / columns, top / rows, (right - left) / columns, (bottom - top) / rows)


def segment_foreground(crop: Crop) -> np.ndarray | None:
    """The mask of whatever stands in the middle of an uncropped photo, by GrabCut (Rother et al., 2004)."""
    shape = max(crop.mask.shape) / min(crop.mask.shape)
    if not crop.mask.all() or not any(math.isclose(shape, usual, rel_tol=0.01) for usual in _CAMERA_SHAPES):
        return None
    small = shrink(crop.rgb, _GRABCUT_SIDE)
    height, width = small.shape[:2]
    if max(height, width) < _GRABCUT_SIDE or _is_drawn(small):
        return None
    labels = np.full((height, width), cv2.GC_BGD, np.uint8)
    labels[_GRABCUT_MARGIN:-_GRABCUT_MARGIN, _GRABCUT_MARGIN:-_GRABCUT_MARGIN] = cv2.GC_PR_BGD
    cv2.ellipse(labels, ((width / 2, height / 2), (0.6 * width, 0.6 * height), 0), cv2.GC_PR_FGD, cv2.FILLED)
    cv2.setRNGSeed(0)
    cv2.grabCut(
        small, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), _GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK
    )

    brush = np.ones((3, 3), np.uint8)
    pieces = _contours(cv2.morphologyEx((labels == cv2.GC_PR_FGD).astype(np.uint8), cv2.MORPH_CLOSE, brush))
    foreground = cv2.fillPoly(np.zeros_like(labels), sorted(pieces, key=cv2.contourArea)[-1:], 255)
    if not _FOREGROUND_AREA[0] < np.count_nonzero(foreground) / foreground.size < _FOREGROUND_AREA[1]:
        return None
    return resize(cv2.dilate(foreground, brush), *crop.mask.shape[::-1])


def commonest_colour(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colour, and bool (h, w): where the picture has it."""
    bins = np.ravel_multi_index(tuple(rgb.reshape(-1, 3).T >> 3), (32,) * 3)
    colour = np.median(rgb.reshape(-1, 3)[bins == np.bincount(bins).argmax()], axis=0)
    return colour, cv2.inRange(rgb, colour - _PLAIN / 2, colour + _PLAIN / 2) > 0


def hull_of(mask: np.ndarray) -> np.ndarray:
    """int32 (corners, 1, 2): the convex hull of a mask that is not empty."""
    return cv2.convexHull(np.concatenate(_contours((mask >= min(_OPAQUE, mask.max())).astype(np.uint8))))


def _is_drawn(rgb: np.ndarray) -> bool:
    """Whether two flat colours make up most of the picture, as in an icon. Nothing stands in front of those."""
    others = rgb[~commonest_colour(rgb)[1]]
    rest = np.count_nonzero(~commonest_colour(others[None])[1]) if len(others) else 0
    return bool(rest <= min(_UNDRAWN * rgb[..., 0].size, _UNDRAWN_BESIDE * len(others)))


def _solid(mask: np.ndarray) -> np.ndarray:
    return (mask >= _OPAQUE).astype(np.uint8)


def _contours(solid: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])


def _inside_margin(rgb: np.ndarray) -> np.ndarray:
    """All of the picture but a margin in one flat colour, such as shops put around a product."""
    corners = rgb[[0, 0, -1, -1], [0, -1, 0, -1]].astype(float)
    x, y, width, height = cv2.boundingRect(255 - cv2.inRange(rgb, corners[0] - _PLAIN, corners[0] + _PLAIN))
    mask = np.full(rgb.shape[:2], 255, np.uint8)
    if (
        np.ptp(corners, axis=0).max() <= _PLAIN / 2
        and min(width, height) >= _SMALLEST_SIDE
        and width * height < 0.9 * mask.size
    ):
        mask[:] = 0
        mask[y : y + height, x : x + width] = 255
    return mask


def _with_gaps_filled(mask: np.ndarray) -> np.ndarray:
    """The mask; or its hull for lettering and line art, where the gaps belong to the design."""
    solid = _solid(mask)
    hull = cv2.fillConvexPoly(np.zeros_like(solid), hull_of(mask), 1)
    return 255 * hull if len(_contours(solid)) > 2 and solid.sum() < 0.6 * hull.sum() else mask
