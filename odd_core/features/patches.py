"""Square patches sampled from the pyramid through an affine frame, and their gradients.

Patches are flat arrays, so that each loop over one is a single vectorised run. A frame is a tuple (a, b, c, d), the
matrix [[a, b], [c, d]] that takes one sigma in the patch to pixels in the picture.
"""

import math

import numpy as np

from odd_core.features.pyramid import BASE_SIGMA, STEPS, Pyramid
from odd_core.kernels import kernel
from odd_core.kernels.simd import interpolate
from odd_core.kernels.vectors import LANES

Frame = tuple[float, float, float, float]

_BLUR = 0.6  # of the level that a patch is sampled from, in units of the feature's sigma
_ONE, _TINY = np.float32(1), np.float32(1e-12)
# A minimax polynomial for atan(t) / 2 pi on [0, 1], good to 0.04 degrees.
_ATAN = tuple(np.float32(c / (2 * np.pi)) for c in (0.995354, -0.288679, 0.079331))


def patch_grid(side: int, radius: float) -> np.ndarray:
    """float32 (2, side * side): x and y of a patch's samples, in sigmas."""
    steps = np.linspace(-radius, radius, side, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps)).reshape(2, -1)


def gradient_window(grid: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian weights for the gradients of a patch: its inner rows, with nothing at the ends of a row."""
    side = math.isqrt(grid.shape[1])
    window = np.exp(-(grid**2).sum(0) / (2 * sigma**2)).reshape(side, side)
    window[:, [0, -1]] = 0
    return window[1:-1].ravel().astype(np.float32)


@kernel
def sample_patch(
    pyramid: Pyramid, x: float, y: float, frame: Frame, grid: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Bilinear samples at (x, y) + frame @ grid. The picture's border repeats outwards."""
    sigma = math.sqrt(abs(frame[0] * frame[3] - frame[1] * frame[2]))
    x0, y0 = np.float32(x), np.float32(y)
    a, b, c, d = np.float32(frame[0]), np.float32(frame[1]), np.float32(frame[2]), np.float32(frame[3])
    for i in range(len(out)):
        scratch[0, i] = x0 + a * grid[0, i] + b * grid[1, i]
        scratch[1, i] = y0 + c * grid[0, i] + d * grid[1, i]
    sample(pyramid, _BLUR * sigma, scratch, out)


@kernel
def sample(pyramid: Pyramid, blur: float, places: np.ndarray, out: np.ndarray) -> None:
    """Bilinear samples at x = places[0], y = places[1], from the level blurred by about `blur` pixels.

    `places` has a third row, and all three are overwritten. `out` is a multiple of LANES long.
    """
    step = min(max(round(STEPS * math.log2(blur / BASE_SIGMA)), 0), STEPS * len(pyramid.octaves))
    octave = max(step - 1, 0) // STEPS
    start, width, height, stride = pyramid.octaves[octave]
    level = pyramid.pixels[start + (step - octave * STEPS) * stride * height :]

    zoom, right, bottom = np.float32(1 / (1 << octave)), np.float32(width - 1.001), np.float32(height - 1.001)
    across, down, corners, row = places[0], places[1], places[2].view(np.uint32), np.uint32(stride)
    last = np.uint32(stride * (height - 1) - 2)  # keeps even a NaN inside the level
    for i in range(len(out)):
        x = min(max(across[i] * zoom, np.float32(0)), right)
        y = min(max(down[i] * zoom, np.float32(0)), bottom)
        corners[i] = min(np.uint32(np.int32(y) * row + np.int32(x)), last)
        across[i], down[i] = x - np.floor(x), y - np.floor(y)
    for first in range(0, len(out), LANES):
        interpolate(level, stride, corners, across, down, out, first)


@kernel
def polar_gradients(patch: np.ndarray, side: int, magnitudes: np.ndarray, turns: np.ndarray) -> None:
    """Length and direction, in turns from 0 to 1, of the gradients of a patch's inner rows."""
    left, right, below = patch[side - 1 :], patch[side + 1 :], patch[2 * side :]
    for i in range(len(magnitudes)):
        dx, dy = right[i] - left[i], below[i] - patch[i]
        magnitudes[i] = math.sqrt(dx * dx + dy * dy)
        t = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + _TINY)
        turn = t * (_ATAN[0] + t * t * (_ATAN[1] + t * t * _ATAN[2]))
        turn = np.float32(0.25) - turn if abs(dy) > abs(dx) else turn
        turn = np.float32(0.5) - turn if dx < 0 else turn
        turns[i] = _ONE - turn if dy < 0 else turn
