"""The vocabulary tree (Nister and Stewenius, 2006): hierarchical k-means, whose leaves are the visual words."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.vectors import LANES
from odd_core.vocabulary.blocks import nearest_in_blocks, pack_blocks
from odd_core.vocabulary.kmeans import assign, kmeans

BRANCHES = 128
_FEWEST_BRANCHES = 2
_SLOT = 0xFFFFFFFF


@dataclass(frozen=True)
class VocabularyTree:
    """Each node has a slot in `centres`, and the children of a node fill a run of blocks. The root's come first."""

    centres: np.ndarray  # blocks of int8 codes
    children: np.ndarray  # int32 (slots + 1, 2): the first block and the one past the last; the root's are last
    word_of: np.ndarray  # int32 (slots,): the word of a leaf, -1 elsewhere

    @classmethod
    def fit(cls, codes: np.ndarray, words: int, seed: int = 0, levels: int | None = None) -> "VocabularyTree":
        """About `words` leaves of about equal size. A node splits 128 ways, or as many as its share of the words.

        With `levels`, the tree is no deeper than that and branches evenly, which leaves few lanes unused.
        """
        if not len(codes):
            codes = np.zeros((1, codes.shape[1]), np.int8)
        rng, leaf_size = np.random.default_rng(seed), max(len(codes) / max(words, 1), 1)
        members: list[int] = []
        centres, children, leaves = [], {}, []
        waiting, nodes = deque([(-1, np.arange(len(codes)), levels)]), 0
        while waiting:
            slot, own, below = waiting.popleft()
            branches = 0 if below == 0 else min(BRANCHES, round((len(own) / leaf_size) ** (1 / (below or 1))))
            split = kmeans(codes[own], max(branches, 1), rng) if branches >= _FEWEST_BRANCHES or slot < 0 else codes[:0]
            if len(split) < _FEWEST_BRANCHES and slot >= 0:
                leaves.append(slot)
                continue
            labels = assign(codes[own], split)
            groups = [own[labels == label] for label in range(len(split))]
            # Identical codes cannot be told apart, however often they are split.
            waiting += [
                (len(members) + i, group if len(group) < len(own) else group[:0], below and below - 1)
                for i, group in enumerate(groups)
            ]
            first = len(members) // LANES
            members += [*range(nodes, nodes + len(split)), *[-1] * (-len(split) % LANES)]
            children[slot], nodes = (first, len(members) // LANES), nodes + len(split)
            centres.append(split)

        runs, word_of = np.zeros((len(members) + 1, 2), np.int32), np.full(len(members), -1, np.int32)
        runs[list(children)] = list(children.values())
        word_of[leaves] = np.arange(len(leaves))
        return cls(pack_blocks(np.concatenate(centres), np.array(members)), runs, word_of)

    @cached_property
    def words(self) -> int:
        return int(self.word_of.max()) + 1

    def lookup(self, codes: np.ndarray, probes: int = 1) -> np.ndarray:
        """int32 (n, probes): the nearest words that a beam of that width finds, nearest first; -1 if they run out."""
        return self.nearest(codes, probes)[0]

    def nearest(self, codes: np.ndarray, probes: int) -> tuple[np.ndarray, np.ndarray]:
        """The words that `lookup` gives, and the float32 distances to their centres."""
        return _descend(self.centres, self.children, self.word_of, np.ascontiguousarray(codes), probes)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"tree.centres": self.centres, "tree.children": self.children, "tree.word_of": self.word_of}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "VocabularyTree":
        # Copies, since numba would compile each kernel again for read-only arrays.
        return cls(*(arrays[f"tree.{name}"].copy() for name in ("centres", "children", "word_of")))


@kernel
def _descend(
    centres: np.ndarray, children: np.ndarray, word_of: np.ndarray, codes: np.ndarray, probes: int
) -> tuple[np.ndarray, np.ndarray]:
    words, distances = np.full((len(codes), probes), -1, np.int32), np.zeros((len(codes), probes), np.float32)
    wanted = np.empty(probes * BRANCHES // LANES, np.int32)
    query, scratch = np.empty(codes.shape[1], np.int16), np.empty((2, probes * BRANCHES), np.int32)
    beam, leaves = np.empty(probes, np.int64), np.empty(probes, np.int64)
    none = np.iinfo(np.int64).max
    for i in range(len(codes)):
        for dimension in range(len(query)):
            query[dimension] = codes[i, dimension]
        leaves[:] = none
        count = children[-1, 1]
        for block in range(count):
            wanted[block] = block
        while count:
            found, count = nearest_in_blocks(centres, wanted[:count], query, scratch, beam), 0
            for entry in beam[:found]:
                slot = entry & _SLOT
                for block in range(children[slot, 0], children[slot, 1]):
                    wanted[count] = block
                    count += 1
                if word_of[slot] >= 0:
                    for rank in range(probes):
                        leaves[rank], entry = min(leaves[rank], entry), max(leaves[rank], entry)
        for rank in range(probes):
            if leaves[rank] != none:
                words[i, rank] = word_of[leaves[rank] & _SLOT]
                distances[i, rank] = np.sqrt(np.float32(leaves[rank] >> 32))
    return words, distances
