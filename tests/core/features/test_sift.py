"""The SIFT kernel against a plain statement of it."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from odd_core.features import sift
from odd_core.features.pyramid import build_pyramid, levels_of
from tests.pictures import texture

SIDE, SIGMA, LEVEL = 20, 2.6, 2  # a patch is sampled from the level blurred by 0.6 of its sigma


def root_sift(pixels, point, frame):
    steps = np.linspace(-sift.RADIUS, sift.RADIUS, SIDE)
    grid = np.stack(np.meshgrid(steps, steps))
    x, y = point[:, None, None] + np.tensordot(frame, grid, 1)
    dy, dx = (slope[1:-1, 1:-1] for slope in np.gradient(map_coordinates(pixels, [y, x], order=1)))
    u, v = grid[:, 1:-1, 1:-1]
    magnitudes = np.hypot(dx, dy) * np.exp(-(u**2 + v**2) / (2 * sift.RADIUS**2))
    turns = np.arctan2(dy, dx)[..., None] / (2 * np.pi) * 8 - np.arange(8)
    directions = (1 - abs((turns + 4) % 8 - 4)).clip(0)
    cell = 2 * sift.RADIUS / 4.7
    across, down = ((1 - abs(axis[..., None] / cell - (np.arange(4) - 1.5))).clip(0) for axis in (u, v))
    bins = np.einsum("yx,yxd,yxr,yxc->drc", magnitudes, directions, down, across).ravel()
    bins = bins.clip(max=0.2 * np.linalg.norm(bins))
    return sift.LENGTH * np.sqrt(bins / bins.sum())


def test_descriptors_are_root_sift_of_the_warped_patch():
    rng, pyramid = np.random.default_rng(0), build_pyramid(cv2.cvtColor(texture(0), cv2.COLOR_RGB2GRAY))
    points = rng.uniform((60, 60), (180, 120), (30, 2)).astype(np.float32)
    turns = [cv2.getRotationMatrix2D((0, 0), degrees, SIGMA)[:, :2] for degrees in rng.uniform(0, 360, 30)]
    frames = (np.array(turns) @ np.diag([1.25, 0.8])).astype(np.float32)
    expected = [root_sift(levels_of(pyramid, 0)[LEVEL], *region) for region in zip(points, frames, strict=True)]
    assert np.linalg.norm(sift.describe(pyramid, points, frames) - expected, axis=1).max() < 0.015 * sift.LENGTH
