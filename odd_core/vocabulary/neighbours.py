"""Approximate nearest neighbours: codes filed under the leaves of a vocabulary tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from odd_core.kernels import kernel
from odd_core.simd import LANES
from odd_core.vocabulary.blocks import nearest_in_blocks, pack_blocks, unpack_blocks
from odd_core.vocabulary.tree import VocabularyTree

LEAF_SIZE = 128
_MOST_BLOCKS = 128  # read for one query, so that a leaf full of identical codes cannot slow it


@dataclass(frozen=True)
class NeighbourIndex:
    tree: VocabularyTree
    blocks: np.ndarray  # the codes, leaf by leaf
    starts: np.ndarray  # int32 (words + 1,): each leaf's first block
    members: np.ndarray  # int32 (slots,): which code each slot holds, or -1

    @classmethod
    def build(cls, codes: np.ndarray) -> "NeighbourIndex":
        tree = VocabularyTree.fit(codes, len(codes) // LEAF_SIZE)
        words = tree.lookup(codes)[:, 0]
        sizes = np.bincount(words, minlength=tree.words)
        starts = np.cumulative_sum(-(-sizes // LANES), include_initial=True)
        gaps = starts[:-1] * LANES - (sizes.cumsum() - sizes)
        members = np.full(starts[-1] * LANES, -1)
        members[np.arange(len(codes)) + gaps.repeat(sizes)] = words.argsort(kind="stable")
        return cls(tree, pack_blocks(codes, members), starts.astype(np.int32), members.astype(np.int32))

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

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {"leaves.blocks": self.blocks, "leaves.starts": self.starts, "leaves.members": self.members}
        return self.tree.to_arrays() | own

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "NeighbourIndex":
        own = (arrays[f"leaves.{name}"] for name in ("blocks", "starts", "members"))
        return cls(VocabularyTree.from_arrays(arrays), *own)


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
