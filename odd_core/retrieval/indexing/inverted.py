"""Segments of the inverted file. Each covers some files, and names them by their keys in the ledger."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from odd_core.retrieval.indexing.collection import Collection
from odd_core.retrieval.indexing.postings import Postings
from odd_core.retrieval.indexing.words import look_up
from odd_core.vocabulary.tree import VocabularyTree


@dataclass(frozen=True)
class InvertedSegment:
    """Its entries are numbered from 0, file after file."""

    keys: list[str]
    entry_counts: np.ndarray
    postings: Postings

    @property
    def files(self) -> dict[str, int]:
        """The number of entries by key."""
        return dict(zip(self.keys, self.entry_counts.tolist(), strict=True))

    @classmethod
    def of(cls, collection: Collection, tree: VocabularyTree, keys: Iterable[str]) -> Self:
        """Invert those files of a collection that have these keys."""
        wanted = set(keys)
        chosen = np.array([key in wanted for key in collection.keys], bool)
        entries = chosen[collection.file_of]
        signatures = collection.signatures[np.repeat(entries, collection.feature_counts)]
        postings = Postings.invert(look_up(tree, signatures)[:, 0], collection.feature_counts[entries], tree.words)
        return cls([key for key in collection.keys if key in wanted], collection.entry_counts[chosen], postings)

    @classmethod
    def merge(cls, segments: Sequence[Self], entry_counts: Mapping[str, int], words: int) -> Self:
        """One segment with the files that `entry_counts` names, in that order, each from the first that has it."""
        counts = np.fromiter(entry_counts.values(), np.int32)
        firsts = dict(zip(entry_counts, (np.cumsum(counts) - counts).tolist(), strict=True))
        parts = [(s.postings, s._renumbered(np.array([firsts.pop(key, -1) for key in s.keys], int))) for s in segments]
        return cls(list(entry_counts), counts, Postings.merge(parts, words))

    def _renumbered(self, firsts: np.ndarray) -> np.ndarray:
        """New numbers for the entries, given the new number of each file's first, or -1 to drop the file."""
        counts = self.entry_counts
        numbers = np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
        return np.where(np.repeat(firsts, counts) < 0, -1, numbers)
