"""From 128 bytes of SIFT to 64 by principal components, which halves the cost of every distance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.simd import block_distances
from odd_core.kernels.vectors import LANES
from odd_core.vocabulary.blocks import pack_blocks

DIMENSIONS = 64
SCALE = 0.4  # a distance between codes is about this times the distance between descriptors
_AXIS_LENGTH = 256  # before rounding to int8
_BATCH = 4096  # descriptors held as floats at once


@dataclass(frozen=True)
class Projection:
    axes: np.ndarray  # blocks of DIMENSIONS int8 axes
    offsets: np.ndarray  # int32 (DIMENSIONS,): |axis|^2 - 2 axis . mean

    @classmethod
    def fit(cls, descriptors: np.ndarray) -> "Projection":
        count, total = max(len(descriptors), 1), descriptors.sum(0, dtype=np.float64)
        batches = (batch.astype(np.float64) for batch in np.array_split(descriptors, 1 + count // _BATCH))
        # Sums of whole numbers are exact, so the axes do not depend on how BLAS shares out the work.
        scatter = (sum(batch.T @ batch for batch in batches) - np.outer(total, total) / count) / count
        axes = np.linalg.eigh(scatter)[1][:, : -DIMENSIONS - 1 : -1].T
        axes *= np.sign(axes[np.arange(DIMENSIONS), abs(axes).argmax(1)])[:, None]
        axes = (axes * _AXIS_LENGTH).round().clip(-127, 127)
        offsets = (axes**2).sum(1) - 2 * (axes @ total) / count
        return cls(
            pack_blocks(axes.astype(np.int8, order="C"), np.arange(DIMENSIONS)), offsets.round().astype(np.int32)
        )

    def apply(self, descriptors: np.ndarray) -> np.ndarray:
        """int8 (n, DIMENSIONS) codes of uint8 (n, 128) descriptors."""
        return _project(self.axes, self.offsets, np.require(descriptors, np.uint8, ["C", "W"]))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"projection.axes": self.axes, "projection.offsets": self.offsets}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Projection":
        return cls(arrays["projection.axes"].copy(), arrays["projection.offsets"].copy())


@kernel
def _project(axes: np.ndarray, offsets: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """Dot products by way of distances, which have the quick kernel: 2 a.b = |a|^2 + |b|^2 - |a - b|^2."""
    codes = np.empty((len(descriptors), DIMENSIONS), np.int8)
    query, distances = np.empty(descriptors.shape[1], np.int16), np.empty(DIMENSIONS, np.int32)
    for i in range(len(descriptors)):
        energy = np.int32(0)
        for dimension in range(len(query)):
            query[dimension] = descriptors[i, dimension]
            energy = np.int32(energy + query[dimension] * query[dimension])
        for block in range(len(axes)):
            block_distances(axes, block, query, distances, block * LANES)
        for axis in range(len(offsets)):
            value = np.float32(np.int32(energy + offsets[axis] - distances[axis])) * np.float32(
                SCALE / 2 / _AXIS_LENGTH
            )
            codes[i, axis] = np.int32(np.rint(min(max(value, np.float32(-127)), np.float32(127))))
    return codes
