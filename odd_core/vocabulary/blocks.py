"""Codes packed sixteen to a block, the layout in which distances are quickest to compute."""

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.simd import block_distances
from odd_core.kernels.vectors import LANES

_FAR = 127  # fills unused lanes: a code under 300 long, as ours are, is nearer to any other than to this
_LAST_KEY = np.uint32(0xFFFFFFFF)


@kernel
def pack_blocks(codes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """int8 (blocks, dimensions / 2, LANES, 2), holding `codes[members]`. A negative member leaves its lane unused."""
    blocks = np.full(((len(members) + LANES - 1) // LANES, codes.shape[1] // 2, LANES, 2), _FAR, np.int8)
    for slot, member in enumerate(members):
        if member >= 0:
            for dimension in range(codes.shape[1]):
                blocks[slot // LANES, dimension // 2, slot % LANES, dimension % 2] = codes[member, dimension]
    return blocks


def unpack_blocks(blocks: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The int8 (n, dimensions) codes in the given slots."""
    return blocks[slots // LANES, :, slots % LANES].reshape(len(slots), 2 * blocks.shape[1])


@kernel
def nearest_in_blocks(
    blocks: np.ndarray, wanted: np.ndarray, query: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> int:
    """Write the nearest codes in `blocks[wanted]` to `out`, in order, each as (squared distance << 32) | slot.

    `scratch` is int32 (2, LANES * len(wanted)) at least. Returns how many were written, unused lanes included.
    """
    distances, keys, count = scratch[0], scratch[1].view(np.uint32), LANES * len(wanted)
    for i in range(len(wanted)):
        block_distances(blocks, wanted[i], query, distances, i * LANES)
    places = np.uint32(count)
    farthest = np.int32(_LAST_KEY // places - 1)
    for at in range(count):
        keys[at] = np.uint32(min(distances[at], farthest)) * places + np.uint32(at)
    # A pass for each rank has no branch to miss. Keys that are taken already wrap round to the largest numbers.
    floor = np.uint32(0)
    for rank in range(min(count, len(out))):
        least = _LAST_KEY
        for at in range(count):
            least = min(least, np.uint32(keys[at] - floor))
        place, floor = np.uint32(floor + least) % places, np.uint32(floor + least + np.uint32(1))
        out[rank] = np.int64(distances[place]) << 32 | wanted[place // LANES] * LANES + place % LANES
    return min(count, len(out))
