"""From round peaks to oriented affine frames: shape adaptation (Baumberg, 2000), then dominant directions."""

import math

import numpy as np

from odd_core.features.patches import Frame, gradient_window, patch_grid, polar_gradients, sample_patch
from odd_core.features.pyramid import Pyramid
from odd_core.kernels import kernel

_SIDE = 12
_GRID = patch_grid(_SIDE, radius=5)
_WINDOW = gradient_window(_GRID, sigma=2.5)
_ADAPTATION_STEPS = 2
_MAX_STEP_STRETCH = 2.2  # on a straight edge a step would stretch without end
_DIRECTIONS = 32
_SECOND_DIRECTION = 0.8  # a second peak this near the first gets a frame of its own


@kernel
def affine_frames(pyramid: Pyramid, peaks: np.ndarray, order: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to two frames for each peak in `order`, until there are `count`: points (n, 2) and frames (n, 2, 2)."""
    points, frames = np.empty((count + 1, 2), np.float32), np.empty((count + 1, 2, 2), np.float32)
    patch, scratch = np.empty(_SIDE * _SIDE, np.float32), np.empty((3, _SIDE * _SIDE), np.float32)
    magnitudes, turns = np.empty(len(_WINDOW), np.float32), np.empty(len(_WINDOW), np.float32)
    histograms = np.empty((2, _DIRECTIONS + 8), np.float32)
    n = 0
    for peak in order:
        if n >= count:
            break
        x, y, sigma = peaks[peak, 0], peaks[peak, 1], np.float64(peaks[peak, 2])
        shape = (sigma, 0.0, 0.0, sigma)
        for _ in range(_ADAPTATION_STEPS):
            sample_patch(pyramid, x, y, shape, _GRID, scratch, patch)
            shape = _times(shape, _isotropic_from_patch(patch))
        sample_patch(pyramid, x, y, shape, _GRID, scratch, patch)
        polar_gradients(patch, _SIDE, magnitudes, turns)
        for angle in _dominant_directions(magnitudes, turns, histograms):
            if angle > -math.pi:
                cos, sin = math.cos(angle), math.sin(angle)
                points[n, 0], points[n, 1] = x, y
                frames[n, 0, 0], frames[n, 0, 1], frames[n, 1, 0], frames[n, 1, 1] = _times(
                    shape, (cos, -sin, sin, cos)
                )
                n += 1
    return points[: min(n, count)], frames[: min(n, count)]


@kernel
def _times(m: Frame, n: Frame) -> Frame:
    return m[0] * n[0] + m[1] * n[2], m[0] * n[1] + m[1] * n[3], m[2] * n[0] + m[3] * n[2], m[2] * n[1] + m[3] * n[3]


@kernel
def _isotropic_from_patch(patch: np.ndarray) -> Frame:
    """The inverse square root of the gradients' second moments, with determinant one."""
    xx = xy = yy = np.float32(0)
    for i in range(len(_WINDOW)):
        dx, dy = patch[i + _SIDE + 1] - patch[i + _SIDE - 1], patch[i + 2 * _SIDE] - patch[i]
        xx += _WINDOW[i] * dx * dx
        xy += _WINDOW[i] * dx * dy
        yy += _WINDOW[i] * dy * dy
    return _inverse_root(np.float64(xx), np.float64(xy), np.float64(yy))


@kernel
def _inverse_root(xx: float, xy: float, yy: float) -> Frame:
    mean, spread = 0.5 * (xx + yy), math.sqrt(0.25 * (xx - yy) ** 2 + xy * xy)
    # Adding to both eigenvalues brings their ratio within the limit.
    limit = _MAX_STEP_STRETCH**2
    floor = max(spread * (limit + 1) / (limit - 1) - mean, 0) + 1e-6
    root = math.sqrt((xx + floor) * (yy + floor) - xy * xy)
    norm = 1 / math.sqrt(root * (xx + yy + 2 * floor + 2 * root))
    return (yy + floor + root) * norm, -xy * norm, -xy * norm, (xx + floor + root) * norm


@kernel
def _dominant_directions(magnitudes: np.ndarray, turns: np.ndarray, histograms: np.ndarray) -> tuple[float, float]:
    """The two highest peaks of the histogram of directions, in radians. One that is missing or weak is -2 pi."""
    raw, smooth = histograms[0], histograms[1]
    raw[:] = 0
    for i in range(len(_WINDOW)):
        raw[np.uint32(turns[i] * np.float32(_DIRECTIONS) + np.float32(0.5)) % np.uint32(_DIRECTIONS)] += (
            _WINDOW[i] * magnitudes[i]
        )
    for i in range(8):
        raw[_DIRECTIONS + i] = raw[i]
    for i in range(_DIRECTIONS + 2):  # smooth[i] is centred on bin i + 3
        near, middle, far = raw[i + 2] + raw[i + 4], raw[i + 1] + raw[i + 5], raw[i] + raw[i + 6]
        smooth[i] = np.float32(7) * raw[i + 3] + np.float32(6) * near + np.float32(3) * middle + far

    first = second = -2 * math.pi
    highest = next_highest = 0.0
    for i in range(_DIRECTIONS):
        before, height, after = smooth[i], smooth[i + 1], smooth[i + 2]
        if (height > before) & (height >= after) & (height > next_highest):
            angle = (i + 4 + 0.5 * (after - before) / (2 * height - before - after)) * (2 * math.pi / _DIRECTIONS)
            if height > highest:
                first, second, highest, next_highest = angle, first, height, highest
            else:
                second, next_highest = angle, height
    return first, second if next_highest >= _SECOND_DIRECTION * highest else -2 * math.pi
