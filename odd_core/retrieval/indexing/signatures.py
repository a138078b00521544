"""Hamming signatures: each descriptor as the sides that it takes of 128 fixed hyperplanes.

Jegou et al. (2010) sign a descriptor within its visual word. These signatures depend on no vocabulary and hold enough
of the descriptor to derive its word from, so an index learns new words without reading any photo again.

The last 64 planes mirror the first 64: a mirrored feature's signature is the same two halves, swapped.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numba.extending import intrinsic

from odd_core.kernels import kernel

BITS = 128
CODE_SIZE = 64
CODE_SHIFT = 5  # The directions are stored in 32nds of a code's unit.

HYPERPLANE = np.dtype([("normal", "i1", 128), ("offset", "<i4"), ("direction", "i1", CODE_SIZE)])
"""A row of hyperplanes.npy, which is part of the stored format. `direction` is what a set bit adds to a code."""


def sign(descriptors: np.ndarray) -> np.ndarray:
    """Return the signatures, uint64 (n, 2), of RootSIFT descriptors, uint8 (n, 128)."""
    normals, offsets, _ = _hyperplanes()
    return _sides(np.ascontiguousarray(descriptors), normals, offsets)


def codes_of(signatures: np.ndarray) -> np.ndarray:
    """Estimate the signed descriptors' principal components, int8 (n, 64), which is what a vocabulary takes."""
    return _sum_directions(np.array(signatures, order="C"), _hyperplanes()[2])


def _popcount_instruction(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_count_ones: Any = intrinsic(_popcount_instruction)


@kernel
def hamming(low: np.uint64, high: np.uint64, other_low: np.uint64, other_high: np.uint64) -> np.int64:
    """Count the bits in which two signatures, given by their halves, differ."""
    return np.int64(_count_ones(low ^ other_low) + _count_ones(high ^ other_high))


@cache
def _hyperplanes() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    with files(__package__).joinpath("hyperplanes.npy").open("rb") as file:
        table = np.load(file)
    return table["normal"].astype(np.float32), table["offset"].astype(np.float32), table["direction"].astype(np.int16)


@kernel
def _sides(descriptors: np.ndarray, normals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    # Every sum is a whole number under 2**24, so float32 is exact and all machines agree.
    signatures = np.zeros((len(descriptors), 2), np.uint64)
    descriptor = np.empty(descriptors.shape[1], np.float32)
    for i in range(len(descriptors)):
        for k in range(len(descriptor)):
            descriptor[k] = descriptors[i, k]
        for bit in range(BITS):
            height = np.float32(0)
            for k in range(len(descriptor)):
                height += normals[bit, k] * descriptor[k]
            signatures[i, bit // 64] |= np.uint64(height > offsets[bit]) << np.uint64(bit % 64)
    return signatures


@kernel
def _sum_directions(signatures: np.ndarray, directions: np.ndarray) -> np.ndarray:
    codes = np.empty((len(signatures), CODE_SIZE), np.int8)
    total = np.empty(CODE_SIZE, np.int16)
    for i in range(len(signatures)):
        total[:] = 0
        for bit in range(BITS):
            side = np.int16(signatures[i, bit // 64] >> np.uint64(bit % 64) & np.uint64(1)) * 2 - 1
            for k in range(CODE_SIZE):
                total[k] += np.int16(side) * directions[bit, k]
        for k in range(CODE_SIZE):
            codes[i, k] = min(max(total[k] >> CODE_SHIFT, -127), 127)
    return codes
