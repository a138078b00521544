"""Fit the hyperplanes of the index's signatures, on generated pictures.

The table is part of the stored format: an index made with one table cannot be searched with another.

    python benchmarks/fit_hyperplanes.py odd_core/retrieval/indexing/hyperplanes.npy
"""

import sys

import cv2
import numpy as np

from odd_core.features.extract import extract, mirrored
from odd_core.retrieval.indexing.signatures import BITS, CODE_SHIFT, CODE_SIZE, HYPERPLANE

PICTURES = 150
SIDE = 512
COMPONENTS = 56  # Weaker principal components are mostly noise.
WHITENING = 0.25  # At 0 the strongest components set every bit; at 1 the weak ones count as much as they do.
ROUNDS = 50
CODE_UNIT = 2  # Descriptors have length 512, so halves of their components fit in a signed byte.


def dead_leaves(rng: np.random.Generator) -> np.ndarray:
    """Overlapping shapes with sizes on a power law, which have the statistics of photos (Lee, Mumford and Huang)."""
    picture = np.full((2 * SIDE, 2 * SIDE), 128, np.uint8)
    smallest = rng.uniform(3, 10)
    for radius in np.minimum(smallest * rng.random(round(200_000 / smallest**2)) ** -0.55, SIDE):
        shape = (tuple(rng.uniform(0, 2 * SIDE, 2)), tuple(2 * radius * rng.uniform(0.3, 2, 2)), rng.uniform(0, 180))
        shade = int(rng.integers(256))
        if rng.random() < 0.5:
            cv2.ellipse(picture, shape, shade, cv2.FILLED)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), shade)
    return cv2.resize(cv2.GaussianBlur(picture, None, rng.uniform(0.5, 3)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def nearest_orthonormal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def fit(plain: np.ndarray, flipped: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Iterative quantisation (Gong and Lazebnik, 2011), held to planes that come in mirrored pairs."""
    order = np.array([np.flatnonzero((plain == column[:, None]).all(axis=0))[0] for column in flipped.T])
    both = np.concatenate([plain, flipped]).astype(float)
    mean = both.mean(axis=0)
    variances, axes = (strongest[..., ::-1] for strongest in np.linalg.eigh(np.cov(both.T)))
    basis = (axes * variances ** (-WHITENING / 2))[:, :COMPONENTS]
    # Mirroring keeps each principal axis or negates it. A plane and its twin differ in the sign of the second kind.
    parity = np.sign((basis * basis[order]).sum(axis=0))
    components = (plain - mean) @ basis
    kinds = parity > 0, parity < 0
    rotation = rng.normal(size=(COMPONENTS, BITS // 2))
    for _ in range(ROUNDS):
        sides, twin_sides = np.sign(components @ rotation), np.sign(components * parity @ rotation)
        for kind, target in zip(kinds, (sides + twin_sides, sides - twin_sides), strict=True):
            rotation[kind] = nearest_orthonormal(components[:, kind].T @ target)

    normals = (basis @ rotation).T
    normals = np.round(127 * normals / np.abs(normals).max(axis=1, keepdims=True))
    table = np.zeros(BITS, HYPERPLANE)
    table["normal"] = np.concatenate([normals, normals[:, order]])
    table["offset"] = np.tile(np.round(normals @ mean), 2)
    sides = np.where(both @ table["normal"].T > table["offset"], 1.0, -1.0)
    directions = np.linalg.lstsq(sides, (both - mean) @ axes[:, :CODE_SIZE])[0] * 2**CODE_SHIFT / CODE_UNIT
    table["direction"] = np.round(directions).clip(-127, 127)
    return table


def main(path: str) -> None:
    rng = np.random.default_rng(0)
    features = [extract(dead_leaves(rng), 600) for _ in range(PICTURES)]
    plain = np.concatenate([each.descriptors for each in features])
    flipped = np.concatenate([mirrored(each, SIDE).descriptors for each in features])
    np.save(path, fit(plain, flipped, rng))


if __name__ == "__main__":
    main(sys.argv[1])
