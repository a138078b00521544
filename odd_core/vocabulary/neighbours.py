"""Approximate nearest neighbours: codes filed under the leaves of a vocabulary tree."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.simd import block_distances, lanes_below, lowest_bit
from odd_core.kernels.sorting import ascending
from odd_core.kernels.vectors import LANES
from odd_core.vocabulary.blocks import pack_blocks, unpack_blocks
from odd_core.vocabulary.projection import DIMENSIONS
from odd_core.vocabulary.tree import VocabularyTree

LEAF_SIZE = 128
_MOST_BLOCKS = 128  # read of one leaf, so that identical codes cannot slow a search
_BLOCKS_AT_ONCE = 256
_EMPTIEST = 1 / 4  # emptier leaves get no more probes
_ANY_DISTANCE = 4096  # farther than any two int8 codes


class Neighbours(NamedTuple):
    """Those of query `i` lie at starts[i] : starts[i + 1], nearest first."""

    starts: np.ndarray  # int32 (queries + 1,)
    members: np.ndarray  # int32 (n,)
    distances: np.ndarray  # float32 (n,)


class Leaves(NamedTuple):
    blocks: np.ndarray  # the codes, leaf by leaf
    starts: np.ndarray  # int32 (words + 1,): each leaf's first block
    members: np.ndarray  # int32 (slots,): which code each slot holds, or -1


@dataclass(frozen=True)
class NeighbourIndex:
    tree: VocabularyTree
    leaves: Leaves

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
        return cls(tree, Leaves(blocks, starts, members))

    def search(self, codes: np.ndarray, k: int, probes: int) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest: int32 (n, k) indices and float32 distances, which are -1 and infinite where they run out.

        It reads `probes` leaves, or more if they are far from full.
        """
        fullness = len(self.leaves.members) / (LEAF_SIZE * self.tree.words)
        words = self.tree.lookup(codes, probes * round(1 / min(max(fullness, _EMPTIEST), 1)))
        near = within(
            self.leaves, np.ascontiguousarray(codes), words, np.full(len(codes), _ANY_DISTANCE, np.float32), k
        )
        indices, distances = np.full((len(codes), k), -1, np.int32), np.full((len(codes), k), np.inf, np.float32)
        found = np.arange(k) < np.diff(near.starts)[:, None]
        indices[found], distances[found] = near.members, near.distances
        return indices, distances

    def codes(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The codes that the index was built from."""
        return unpack_blocks(self.leaves.blocks, self._slots[which])

    @cached_property
    def _slots(self) -> np.ndarray:
        used = np.flatnonzero(self.leaves.members >= 0)
        slots = np.empty(len(used), np.int32)
        slots[self.leaves.members[used]] = used
        return slots

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "NeighbourIndex":
        """As a model of format 1 stores it."""
        return cls(VocabularyTree.from_arrays(arrays), Leaves(*(arrays[f"leaves.{name}"] for name in Leaves._fields)))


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
def within(leaves: Leaves, codes: np.ndarray, words: np.ndarray, radii: np.ndarray, most: int) -> Neighbours:
    """For each code, up to `most` that lie within its radius, in the leaves that its row of `words` names.

    It goes leaf by leaf, so that each is read from memory once.
    """
    queries, bounds, probes = codes.astype(np.int16), np.empty(len(codes), np.int32), words.ravel()
    for i in range(len(codes)):
        bounds[i] = radii[i] ** 2  # A full list lowers it.
    nearest, counts = np.empty((len(codes), most), np.int64), np.zeros(len(codes), np.int32)
    distances, hits = np.empty(_MOST_BLOCKS * LANES, np.int32), np.empty(_MOST_BLOCKS + 1, np.int64)
    for probe in ascending(probes.view(np.uint32)):
        i, word, found = probe // np.uint32(words.shape[1]), probes[probe], np.uintp(0)
        query, first = queries[i], leaves.starts[word]
        for block in range(min(leaves.starts[word + 1] - first, _MOST_BLOCKS) if word >= 0 else 0):
            block_distances(leaves.blocks, first + block, query, distances, block * LANES)
            lanes = lanes_below(distances, block * LANES, bounds[i])
            hits[found], found = block << LANES | lanes, found + np.uintp(lanes != 0)
        for hit in range(found):
            lanes = np.uint16(hits[hit])
            while lanes:
                slot, lanes = (hits[hit] >> LANES) * LANES + lowest_bit(lanes), np.uint16(lanes & (lanes - 1))
                member, distance = leaves.members[np.uintp(first * LANES + slot)], distances[np.uintp(slot)]
                if member >= 0 and distance < bounds[i]:
                    entry, at = np.int64(distance) << 32 | member, min(counts[i], most - 1)
                    while at > 0 and nearest[i, at - 1] > entry:
                        nearest[i, at] = nearest[i, at - 1]
                        at -= 1
                    nearest[i, at], counts[i] = entry, min(counts[i] + 1, most)
                    if counts[i] == most:
                        bounds[i] = nearest[i, most - 1] >> 32
    return _unpacked(nearest, counts)


@kernel
def _unpacked(nearest: np.ndarray, counts: np.ndarray) -> Neighbours:
    """Each row of `nearest` begins with so many entries of (squared distance << 32) | member."""
    total = counts.sum()
    near = Neighbours(np.zeros(len(counts) + 1, np.int32), np.empty(total, np.int32), np.empty(total, np.float32))
    for i, count in enumerate(counts):
        near.starts[i + 1] = near.starts[i] + count
        for rank in range(count):
            near.members[near.starts[i] + rank] = nearest[i, rank] & 0xFFFFFFFF
            near.distances[near.starts[i] + rank] = np.sqrt(np.float32(nearest[i, rank] >> 32))
    return near
