"""The features of a picture."""

from dataclasses import dataclass

import numpy as np

from odd_core.features import sift
from odd_core.features.affine import affine_frames
from odd_core.features.hessian import detect_keypoints
from odd_core.features.pyramid import Pyramid, build_pyramid
from odd_core.kernels import kernel

_GRID = 8  # cells along the picture's longer side, among which features are spread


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
    peaks = detect_keypoints(pyramid)
    if mask is not None:
        x, y = peaks[:, :2].round().astype(np.intp).T
        peaks = peaks[mask[y, x] != 0]
    ranked = peaks.take(np.argsort(-_priorities(peaks, pyramid.octaves[:1, 1:].max(initial=1)))[:count], axis=0)
    points, frames = affine_frames(pyramid, ranked, count)
    return Features(points, frames, sift.describe(pyramid, points, frames))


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
def _priorities(peaks: np.ndarray, long_side: int) -> np.ndarray:
    """Strong and large peaks come first, but less so in a busy part of the picture, lest it take every feature."""
    priorities = np.sqrt(peaks[:, 3] * np.sqrt(peaks[:, 2]))
    cells = np.empty(len(peaks), np.intp)
    density = np.zeros(_GRID * _GRID, np.float32)
    for i in range(len(peaks)):
        cells[i] = int(peaks[i, 1] * _GRID / long_side) * _GRID + int(peaks[i, 0] * _GRID / long_side)
        density[cells[i]] += priorities[i]
    floor = np.float32(0.25) * density.sum() / len(density)
    for i in range(len(peaks)):
        priorities[i] /= np.sqrt(density[cells[i]] + floor)
    return priorities
