"""Bringing the photo onto a view's pixels: the pose, then a smooth optical flow for what bends or has depth."""

import math
import threading
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.detection.appearance import Appearance, halve
from odd_core.geometry.homography import resizing, stretches, transfer

_COARSEST_LEVEL = 4
_SMALLEST_FOR_FLOW = 48  # pixels along each side
_FLOW_SPREAD = 1 / 9  # of the view's size. A suppler flow would bend one word into another.
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_flow = threading.local()


class Rectified(NamedTuple):
    rgb: np.ndarray  # uint8, in the shape of the view's
    visible: np.ndarray  # float32, a map: 1 inside the photo
    pitch: float  # the photo's pixels to one of the view's


class Rectifier:
    """Warps one photo onto any number of views."""

    def __init__(self, rgb: np.ndarray, scene_size: tuple[int, int]) -> None:
        self._levels, self._photo_from_scene = [rgb], resizing(scene_size, rgb.shape[1::-1])

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones(self._levels[0].shape[:2], np.uint8)

    def rectify(self, view: Appearance, scene_from_view: np.ndarray) -> Rectified:
        height, width = view.mask.shape
        pose = self._photo_from_scene @ scene_from_view @ resizing((width, height), view.size)
        pitch = math.sqrt(abs(math.prod(stretches(*transfer(pose, width / 2, height / 2)[2:]))) + 1e-6)
        rgb = self.warp(pose, (width, height), pitch)
        inside = cv2.warpPerspective(self._ones, pose, (width, height), flags=_WARP)
        return Rectified(_displaced(rgb, _smooth_flow(view, rgb)), halve(inside).astype(np.float32), pitch)

    def warp(self, photo_from_patch: np.ndarray, size: tuple[int, int], pitch: float) -> np.ndarray:
        """A patch of the photo, without aliasing. `pitch` is the photo's pixels to one of the patch's."""
        level = min(max(math.floor(math.log2(pitch) + 0.35), 0), _COARSEST_LEVEL)
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        pose = np.diag([0.5**level, 0.5**level, 1]) @ photo_from_patch
        return cv2.warpPerspective(self._levels[level], pose, size, flags=_WARP, borderMode=cv2.BORDER_REPLICATE)


def _smooth_flow(view: Appearance, rgb: np.ndarray) -> np.ndarray:
    """Dense inverse search (Kroeger et al., 2016), trusted where it makes the pictures agree and spread from there."""
    expected, seen = (
        _local_contrast(view.gray),
        _local_contrast(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)),
    )
    flow = cv2.GaussianBlur(_dense_flow(expected, seen), (0, 0), 1.5)
    a, b = (each.astype(np.float32) - 128 for each in (expected, _displaced(seen, flow)))
    ab, aa, bb = (cv2.blur(product, (7, 7)) for product in (a * b, a * a, b * b))
    trust = np.maximum(ab, 0) ** 2 / (aa * bb + 1e4)
    trust, sigma = trust * trust * view.extent + 1e-3, _FLOW_SPREAD * math.sqrt(trust.size)
    sums = cv2.GaussianBlur(cv2.merge([flow[..., 0] * trust, flow[..., 1] * trust, trust]), (0, 0), sigma)
    return 2 * cv2.resize(sums[..., :2] / (sums[..., 2:] + 0.003), rgb.shape[1::-1])


def _local_contrast(gray: np.ndarray) -> np.ndarray:
    """uint8, halved, with the lighting taken out."""
    small = halve(gray)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2)
    return (
        (128 + 50 * detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2) + 36)).clip(0, 255).astype(np.uint8)
    )


def _dense_flow(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if not hasattr(_flow, "search"):
        _flow.search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        _flow.search.setFinestScale(0)
        _flow.search.setPatchStride(3)
    height, width = a.shape
    below, right = (max(_SMALLEST_FOR_FLOW - side, 0) for side in a.shape)
    padded = (cv2.copyMakeBorder(each, 0, below, 0, right, cv2.BORDER_REPLICATE) for each in (a, b))
    return np.ascontiguousarray(_flow.search.calc(*padded, None)[:height, :width])


def _displaced(pixels: np.ndarray, flow: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(pixels, flow, None, flags, borderMode=cv2.BORDER_REPLICATE)
