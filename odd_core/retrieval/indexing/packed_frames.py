"""A feature's position and affine frame in six bytes.

With points as complex numbers, a frame is the map z -> a z + b conj(z): `a` turns and scales, `b / a` stretches.
"""

import numpy as np

from odd_core.kernels import kernel

CANVAS = 800
"""Stored coordinates are those of the picture scaled to this long side, whatever its real size."""

GEOMETRY_BYTES = 6

# x, y, log2 |a|, arg a, and the two parts of b / a.
_BITS = np.array([11, 11, 7, 7, 6, 6])
_LOWEST = np.array([0, 0, -1, -np.pi, -0.8, -0.8])
_STEP = (np.array([CANVAS, CANVAS, 8, np.pi, 0.8, 0.8]) - _LOWEST) / 2**_BITS
_SHIFT = np.cumsum(_BITS) - _BITS


def pack_geometry(points: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Quantise points (n, 2) and frames (n, 2, 2) on the canvas to uint8 (n, 6)."""
    across, down = (frames[:, 0] + 1j * frames[:, 1]).T
    a, b = (across - 1j * down) / 2, (across + 1j * down) / 2
    values = np.column_stack([points, np.log2(np.abs(a)), np.angle(a), (b / a).real, (b / a).imag])
    levels = np.clip((values - _LOWEST) / _STEP, 0, 2**_BITS - 1).astype(np.int64)
    return (levels << _SHIFT).sum(axis=1).astype("<u8").view(np.uint8).reshape(-1, 8)[:, :GEOMETRY_BYTES].copy()


@kernel
def unpack_geometry(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and frames that `pack_geometry` was given, to within its steps."""
    points = np.empty((len(packed), 2), np.float32)
    frames = np.empty((len(packed), 2, 2), np.float32)
    values = np.empty(len(_BITS))
    for i in range(len(packed)):
        bits = np.int64(0)
        for byte in range(GEOMETRY_BYTES):
            bits |= np.int64(packed[i, byte]) << 8 * byte
        for k in range(len(_BITS)):
            values[k] = _LOWEST[k] + _STEP[k] * ((bits >> _SHIFT[k] & (1 << _BITS[k]) - 1) + 0.5)
        a = np.exp(complex(values[2] * np.log(2), values[3]))
        b = a * complex(values[4], values[5])
        across, down = a + b, 1j * (a - b)
        points[i, 0], points[i, 1] = values[0], values[1]
        frames[i, 0, 0], frames[i, 1, 0] = across.real, across.imag
        frames[i, 0, 1], frames[i, 1, 1] = down.real, down.imag
    return points, frames
