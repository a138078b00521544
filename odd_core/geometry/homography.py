"""Homographies, and the small dense algebra that kernels fit them with: a LAPACK call would cost more than the sums."""

import math
from collections.abc import Sequence

import numpy as np

from odd_core.kernels import kernel

_NEAREST_DEPTH = 1e-3  # a point at or behind the horizon goes far away, not to the other side


@kernel
def solve(normal: np.ndarray) -> None:
    """Solve a positive definite system [A | b] in place, from A's upper triangle. The last column becomes x."""
    n = len(normal)
    for pivot in range(n):
        for row in range(pivot + 1, n):
            factor = normal[pivot, row] / normal[pivot, pivot]
            for column in range(row, n + 1):
                normal[row, column] -= factor * normal[pivot, column]
    for row in range(n - 1, -1, -1):
        for column in range(row + 1, n):
            normal[row, n] -= normal[row, column] * normal[column, n]
        normal[row, n] /= normal[row, row]


@kernel
def compose(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b for 3x3 matrices."""
    product = np.empty((3, 3))
    for row in range(3):
        for column in range(3):
            product[row, column] = a[row, 0] * b[0, column] + a[row, 1] * b[1, column] + a[row, 2] * b[2, column]
    return product


@kernel
def invert(h: np.ndarray) -> np.ndarray:
    """The inverse homography; for a degenerate one, its adjugate."""
    adjugate = np.empty((3, 3))
    for row in range(3):
        for column in range(3):
            r, s, c, d = (column + 1) % 3, (column + 2) % 3, (row + 1) % 3, (row + 2) % 3
            adjugate[row, column] = h[r, c] * h[s, d] - h[r, d] * h[s, c]
    determinant = h[0, 0] * adjugate[0, 0] + h[0, 1] * adjugate[1, 0] + h[0, 2] * adjugate[2, 0]
    return adjugate / determinant if determinant else adjugate


@kernel
def scaling(scale_x: float, scale_y: float, x: float, y: float) -> np.ndarray:
    """The homography that scales, then moves by (x, y)."""
    return np.array(((scale_x, 0.0, x), (0.0, scale_y, y), (0.0, 0.0, 1.0)))


@kernel
def transfer(h: np.ndarray, u: float, v: float) -> tuple[float, float, float, float, float, float]:
    """Where the homography takes (u, v), and its Jacobian there: x, y, xx, xy, yx, yy."""
    w = 1 / max(h[2, 0] * u + h[2, 1] * v + h[2, 2], _NEAREST_DEPTH)
    x, y = (h[0, 0] * u + h[0, 1] * v + h[0, 2]) * w, (h[1, 0] * u + h[1, 1] * v + h[1, 2]) * w
    return (
        x,
        y,
        (h[0, 0] - x * h[2, 0]) * w,
        (h[0, 1] - x * h[2, 1]) * w,
        (h[1, 0] - y * h[2, 0]) * w,
        (h[1, 1] - y * h[2, 1]) * w,
    )


@kernel
def similarity_at(h: np.ndarray, u: float, v: float) -> np.ndarray:
    """The turn, zoom and shift that treat the vertical through (u, v) as the homography does."""
    x, y, _, xy, _, yy = transfer(h, u, v)
    cos, sin = yy, -xy
    return np.array(((cos, -sin, x - cos * u + sin * v), (sin, cos, y - sin * u - cos * v), (0.0, 0.0, 1.0)))


@kernel
def stretches(xx: float, xy: float, yx: float, yy: float) -> tuple[float, float]:
    """The larger and the smaller singular value of a 2x2 matrix; the smaller is negative if it mirrors."""
    turning, mirroring = 0.5 * math.hypot(xx + yy, yx - xy), 0.5 * math.hypot(xx - yy, yx + xy)
    return turning + mirroring, turning - mirroring


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where a homography takes (n, 2) points."""
    return linearise(homography, points)[0]


def linearise(homography: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a homography takes (n, 2) points, and its (n, 2, 2) Jacobians there."""
    mapped = _transfer_all(np.array(homography, np.float64, order="C"), np.array(points, np.float64, order="C"))
    return mapped[:, :2], mapped[:, 2:].reshape(-1, 2, 2)


@kernel
def _transfer_all(h: np.ndarray, points: np.ndarray) -> np.ndarray:
    mapped = np.empty((len(points), 6))
    for i in range(len(points)):
        for column, value in enumerate(transfer(h, points[i, 0], points[i, 1])):
            mapped[i, column] = value
    return mapped


def resizing(old_size: Sequence[float], new_size: Sequence[float]) -> np.ndarray:
    """The homography between the pixels of one picture at two sizes, given as width and height."""
    x, y = new_size[0] / old_size[0], new_size[1] / old_size[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
