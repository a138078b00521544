"""Approximate nearest neighbours: codes filed under the leaves of a vocabulary tree."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from odd_core.kernels import kernel
from odd_core.simd import LANES
from odd_core.vocabulary.blocks import nearest_in_blocks, pack_blocks, unpack_blocks
from odd_core.vocabulary.projection import DIMENSIONS
from odd_core.vocabulary.tree import VocabularyTree

LEAF_SIZE = 128
_MOST_BLOCKS = 128  # read for one query, so that a leaf full of identical codes cannot slow it
_BLOCKS_AT_ONCE = 256


@dataclass(frozen=True)
class NeighbourIndex:
    tree: VocabularyTree
    blocks: np.ndarray  # the codes, leaf by leaf
    starts: np.ndarray  # int32 (words + 1,): each leaf's first block
    members: np.ndarray  # int32 (slots,): which code each slot holds, or -1

    @classmethod
    def build(cls, tree: VocabularyTree, words: np.ndarray, batches: Iterable[np.ndarray]) -> "NeighbourIndex":
        """File each code under its word. The codes come in batches, in order, so that they are never held twice."""
        starts, slots, members = _lay_out(words.astype(np.int32), tree.words)
        blocks = np.empty((starts[-1], DIMENSIONS // 2, LANES, 2), np.int8)
        # A code goes to its slot as a row, which touches one cache line and not sixteen. Then rows turn into lanes.
        rows, filed = blocks.reshape(-1, DIMENSIONS), 0
        for codes in batches:
            rows[slots[filed : filed + len(codes)]] = codes
            filed += len(codes)
        for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
            own = slice(first * LANES, (first + _BLOCKS_AT_ONCE) * LANES)
            used = np.where(members[own] >= 0, np.arange(len(members[own])), -1)
            blocks[first : first + _BLOCKS_AT_ONCE] = pack_blocks(rows[own], used)
        for array in (blocks, starts, members):
            array.flags.writeable = False  # as in format 1, so that kernels compile once for both
        return cls(tree, blocks, starts, members)

    def search(self, codes: np.ndarray, k: int, probes: int) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest in `probes` leaves: int32 (n, k) indices, -1 where they run out, and float32 distances."""
        codes = np.ascontiguousarray(codes)
        return _search(self.blocks, self.starts, self.members, codes, self.tree.lookup(codes, probes), k)

    def codes(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The codes that the index was built from."""
        return unpack_blocks(self.blocks, self._slots[which])

    @cached_property
    def _slots(self) -> np.ndarray:
        used = np.flatnonzero(self.members >= 0)
        slots = np.empty(len(used), np.int32)
        slots[self.members[used]] = used
        return slots

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "NeighbourIndex":
        """As a model of format 1 stores it."""
        own = (arrays[f"leaves.{name}"] for name in ("blocks", "starts", "members"))
        return cls(VocabularyTree.from_arrays(arrays), *own)


@kernel
def _lay_out(words: np.ndarray, leaves: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort by word. Returns each leaf's first block, each code's slot, and each slot's code."""
    starts, free = np.zeros(leaves + 1, np.int32), np.zeros(leaves, np.int32)
    for word in words:
        free[word] += 1
    for word in range(leaves):
        starts[word + 1] = starts[word] + (free[word] + LANES - 1) // LANES
        free[word] = starts[word] * LANES
    slots, members = np.empty(len(words), np.int32), np.full(starts[-1] * LANES, -1, np.int32)
    for code, word in enumerate(words):
        slots[code], members[free[word]] = free[word], code
        free[word] += 1
    return starts, slots, members


@kernel
def _search(
    blocks: np.ndarray, starts: np.ndarray, members: np.ndarray, codes: np.ndarray, words: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    indices, distances = np.full((len(codes), k), -1, np.int32), np.zeros((len(codes), k), np.float32)
    wanted, scratch = np.empty(_MOST_BLOCKS, np.int32), np.empty((3, _MOST_BLOCKS * LANES), np.int32)
    query, nearest = np.empty(codes.shape[1], np.int16), np.empty(k, np.int64)
    for i in range(len(codes)):
        for dimension in range(len(query)):
            query[dimension] = codes[i, dimension]
        count = 0
        for word in words[i]:
            if word >= 0:
                for block in range(starts[word], min(starts[word + 1], starts[word] + _MOST_BLOCKS - count)):
                    wanted[count] = block
                    count += 1
        for rank in range(nearest_in_blocks(blocks, wanted[:count], query, scratch, nearest)):
            indices[i, rank] = members[nearest[rank] & 0xFFFFFFFF]
            distances[i, rank] = np.sqrt(np.float32(nearest[rank] >> 32))
    return indices, distances
