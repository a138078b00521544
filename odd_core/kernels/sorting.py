"""Stable radix sorts for use inside kernels. numba's own sorts are several times slower, to run and to compile."""

import numpy as np

from odd_core.kernels import kernel

_BITS = 11
_DIGIT = np.uint32((1 << _BITS) - 1)


@kernel
def ascending(keys: np.ndarray) -> np.ndarray:
    """The uint32 indices that sort uint32 `keys`."""
    order, spare, used = np.empty_like(keys), np.empty_like(keys), np.uint32(0)
    for i in range(len(keys)):
        order[i], used = i, used | keys[i]
    for shift in range(0, 32, _BITS):
        if used >> shift:
            places, total = np.zeros(1 << _BITS, np.uint32), 0
            for key in keys:
                places[key >> shift & _DIGIT] += 1
            for digit in range(len(places)):
                places[digit], total = total, total + places[digit]
            for index in order:
                digit = keys[index] >> shift & _DIGIT
                spare[places[digit]] = index
                places[digit] += 1
            order, spare = spare, order
    return order


@kernel
def descending(values: np.ndarray) -> np.ndarray:
    """The uint32 indices that put the greatest first, of float32 `values` that are not negative."""
    keys = values.view(np.uint32).copy()  # The bits of such floats are in the same order as their values.
    for i in range(len(keys)):
        keys[i] = ~keys[i]
    return ascending(keys)
