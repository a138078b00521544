"""Fourier descriptors of closed lines, normalised for slant by the second moments of the regions inside them."""

from functools import cache
from typing import NamedTuple

import numpy as np

_SAMPLES = 64
_HARMONICS = np.r_[-10:0, 1:11]
_UPRIGHT = 0.004  # settles the ties between the rotations of a symmetric shape
_WAVES = np.exp(2j * np.pi * np.outer(_HARMONICS, np.arange(_SAMPLES)) / _SAMPLES).astype(np.complex64)


class Descriptors(NamedTuple):
    """Points are complex numbers."""

    spectra: np.ndarray  # complex64 (n, harmonics), of unit length
    centres: np.ndarray  # complex (n,)
    frames: np.ndarray  # (n, 2, 2): from the normalised line to the picture
    areas: np.ndarray  # (n,): the sign tells light regions from dark ones

    def select(self, which: np.ndarray) -> "Descriptors":
        return Descriptors(*(field[which] for field in self))


def describe(lines: np.ndarray) -> Descriptors:
    """`lines` is complex (n, points)."""
    lines = (np.roll(lines, 1, axis=1) + 2 * lines + np.roll(lines, -1, axis=1)) / 4  # Jagged pixels add length.
    origins = lines.mean(axis=1, keepdims=True)
    a = lines - origins
    b = np.roll(a, -1, axis=1)
    # The moments of a polygon, as sums over the triangles between its sides and the origin.
    triangles, both = (a.conj() * b).imag / 2, a + b
    areas = triangles.sum(axis=1)
    shares = triangles / np.where(abs(areas) < 1, 1, areas)[:, None]
    centres = (shares * both).sum(axis=1) / 3
    spread = (shares * (abs(a) ** 2 + abs(b) ** 2 + abs(both) ** 2)).sum(axis=1) / 12 - abs(centres) ** 2
    skew = (shares * (a * a + b * b + both * both)).sum(axis=1) / 12 - centres**2
    spread = np.maximum(spread, abs(skew)) + 0.1
    # z - squeeze * conj(z) makes the region as wide as it is long in every direction.
    squeeze = skew / (spread + np.sqrt(spread**2 - abs(skew) ** 2))
    a -= centres[:, None]
    round_lines = a - squeeze[:, None] * a.conj()
    round_lines = np.where(areas[:, None] < 0, round_lines[:, ::-1], round_lines)
    samples = resample(round_lines, _SAMPLES)
    spectra = samples @ _WAVES.conj().T / _SAMPLES
    sizes = np.linalg.norm(spectra, axis=1) + 1e-6
    scales = sizes / (1 - abs(squeeze) ** 2)
    frames = np.stack([1 + squeeze.real, squeeze.imag, squeeze.imag, 1 - squeeze.real], axis=1) * scales[:, None]
    middles = samples.mean(axis=1)
    centres += origins[:, 0] + (middles + squeeze * middles.conj()) * scales / sizes
    return Descriptors(spectra / sizes[:, None], centres, frames.reshape(-1, 2, 2), areas)


def resample(lines: np.ndarray, count: int) -> np.ndarray:
    """`count` points at even distances along each closed line."""
    closed = np.concatenate([lines, lines[:, :1]], axis=1)
    along = (abs(np.diff(closed, prepend=closed[:, :1])) + 1e-4).cumsum(axis=1)
    rows = 2 * np.arange(len(lines))[:, None]  # keep the lines apart in one interpolation
    wanted, known = rows + np.linspace(0, 1, count, endpoint=False) + 1e-4, rows + along / along[:, -1:]
    return np.interp(wanted, known.ravel(), closed.ravel()).astype(np.complex64) if len(lines) else wanted + 0j


def least_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)): a quick lower bound on the distances that `align` gives."""
    return _distance(abs(a) @ abs(b).T)


def align(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of spectra, the root-mean-square distance of their lines, and the rotation that takes b onto a."""
    correlations = (a * b.conj()) @ _WAVES  # for each starting point
    best = correlations[np.arange(len(correlations)), (abs(correlations) + _UPRIGHT * correlations.real).argmax(axis=1)]
    return _distance(abs(best)), np.angle(best)


def distinctiveness(spectra: np.ndarray) -> np.ndarray:
    """The distance to the nearest of the shapes that chance gives everywhere: ellipses, triangles and bars."""
    return np.min([align(spectra, plain)[0] for plain in _plain_spectra()], axis=0)


@cache
def _plain_spectra() -> np.ndarray:
    polygons = (100 * np.exp(2j * np.pi * np.arange(corners) / corners) for corners in (3, 4, 96))
    return describe(np.concatenate([resample(polygon[None], 96) for polygon in polygons])).spectra


def _distance(correlation: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(1 - correlation**2, 0))
