"""The features of a picture."""

import math
from dataclasses import dataclass

import numpy as np

from odd_core.features import sift
from odd_core.features.affine import affine_frames
from odd_core.features.hessian import detect_keypoints
from odd_core.features.pyramid import Pyramid, build_pyramid
from odd_core.features.sift import describe
from odd_core.kernels import kernel
from odd_core.kernels.sorting import descending

_GRID = 8  # cells along the picture's longer side, among which features are spread
_EVERYWHERE = np.empty((0, 0), np.uint8)  # as a mask


@dataclass(frozen=True)
class Features:
    """Oriented affine regions with their descriptors, strongest first."""

    points: np.ndarray  # float32 (n, 2): x, y, with a pixel's centre at whole numbers
    frames: np.ndarray  # float32 (n, 2, 2): image_from_patch, taking the unit circle to the ellipse of one sigma
    descriptors: np.ndarray  # uint8 (n, 128): RootSIFT of length 512

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: np.ndarray | slice) -> "Features":
        return Features(self.points[which], self.frames[which], self.descriptors[which])


def extract(gray: np.ndarray, count: int, mask: np.ndarray | None = None) -> Features:
    """The strongest `count` features of a uint8 (h, w) picture, among those centred where `mask` is not zero."""
    if gray.ndim != 2 or (mask is not None and mask.shape != gray.shape):
        raise ValueError(f"expected a grey picture and a mask of the same shape, not {gray.shape}")
    return extract_from(build_pyramid(gray), count, mask)


def extract_from(pyramid: Pyramid, count: int, mask: np.ndarray | None = None) -> Features:
    return Features(*_extract(pyramid, count, _EVERYWHERE if mask is None else np.require(mask, np.uint8, ["C", "W"])))


def mirrored(features: Features, width: int) -> Features:
    """The features of the picture flipped left to right."""
    points = features.points * np.array([-1, 1], np.float32) + np.array([width - 1, 0], np.float32)
    frames = features.frames * np.array([[-1, 1], [1, -1]], np.float32)  # the patch flips too, about its own direction
    bins = features.descriptors.reshape(-1, sift.DIRECTIONS, sift.CELLS, sift.CELLS)
    return Features(points, frames, bins[:, -np.arange(sift.DIRECTIONS), ::-1].reshape(-1, sift.SIZE))


def inverted(features: Features) -> Features:
    """The features of the negative: every gradient turns half a circle, and so does every patch."""
    bins = features.descriptors.reshape(-1, sift.DIRECTIONS, sift.CELLS, sift.CELLS)
    return Features(features.points, -features.frames, bins[:, :, ::-1, ::-1].reshape(-1, sift.SIZE))


@kernel
def _extract(pyramid: Pyramid, count: int, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    peaks, kept = detect_keypoints(pyramid), 0
    for i in range(len(peaks) if mask.size else 0):
        for column in range(4):
            peaks[kept, column] = peaks[i, column]
        kept += mask[round(peaks[i, 1]), round(peaks[i, 0])] != 0
    peaks = peaks[:kept] if mask.size else peaks
    points, frames = affine_frames(pyramid, peaks, descending(_priorities(peaks, pyramid)), count)
    return points, frames, describe(pyramid, points, frames)


@kernel
def _priorities(peaks: np.ndarray, pyramid: Pyramid) -> np.ndarray:
    """Strong and large peaks come first, but less so in a busy part of the picture, lest it take every feature."""
    priorities, cells = np.empty(len(peaks), np.float32), np.empty(len(peaks), np.uint32)
    density, floor = np.zeros(_GRID * _GRID, np.float32), np.float32(0)
    per_pixel = np.float32(_GRID / max(pyramid.octaves[0, 1], pyramid.octaves[0, 2]) if len(peaks) else 0)
    for i in range(len(peaks)):
        priorities[i] = math.sqrt(peaks[i, 3] * math.sqrt(peaks[i, 2]))
        cells[i] = np.int32(peaks[i, 1] * per_pixel) * _GRID + np.int32(peaks[i, 0] * per_pixel)
        floor += priorities[i] * np.float32(0.25 / (_GRID * _GRID))
    for i in range(len(peaks)):
        density[cells[i]] += priorities[i]
    for i in range(len(peaks)):
        priorities[i] /= math.sqrt(density[cells[i]] + floor)
    return priorities
