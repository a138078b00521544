"""The inverted file: for each visual word, the features that are that word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from odd_core.errors import OddError
from odd_core.kernels import kernel

FEATURE_BITS = 10
FEATURE_MASK = (1 << FEATURE_BITS) - 1
MAX_ENTRIES = 1 << 32 - FEATURE_BITS


@dataclass(frozen=True)
class Postings:
    """Word w's list is `items[starts[w] : starts[w + 1]]`, in which the features of one entry stand together.

    An item is an entry's number, followed by FEATURE_BITS that number the feature within that entry.
    """

    starts: np.ndarray
    items: np.ndarray

    @classmethod
    def invert(cls, words: np.ndarray, feature_counts: np.ndarray, vocabulary_size: int) -> Self:
        """Invert the `words` of consecutive entries, which have `feature_counts` features."""
        starts = _starts(np.bincount(words, minlength=vocabulary_size))
        return cls(starts, _sort_by_word(words, feature_counts.astype(np.int64), starts))

    @classmethod
    def merge(cls, parts: Sequence[tuple[Self, np.ndarray]], vocabulary_size: int) -> Self:
        """Join inverted files, each given with new numbers for its entries. Entries numbered -1 are left out."""
        lengths = np.zeros(vocabulary_size, np.int64)
        for part, numbers in parts:
            lengths += np.diff(part.starts) if (numbers >= 0).all() else _count_kept(part.starts, part.items, numbers)
        starts = _starts(lengths)
        items, ends = np.empty(starts[-1], np.uint32), starts.copy()
        for part, numbers in parts:
            _append_kept(part.starts, part.items, numbers, items, ends)
        return cls(starts, items)

    def entry_counts(self) -> np.ndarray:
        """For each word, in how many entries it occurs."""
        return _count_entries(self.starts, self.items)

    def norms(self, word_weights: np.ndarray, entries: int, binary: bool) -> np.ndarray:
        """The length of each entry's vector of weighted word counts, which are 0 or 1 if `binary`."""
        return np.sqrt(_squared_norms(self.starts, self.items, word_weights, entries, binary))


def check_size(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise OddError(f"an index holds at most {MAX_ENTRIES:,} photos and frames, not {entries:,}; use several")


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32)


@kernel
def _sort_by_word(words: np.ndarray, feature_counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    items, ends = np.empty(len(words), np.uint32), starts.copy()
    first = 0
    for entry, count in enumerate(feature_counts):
        for feature in range(count):
            word = words[first + feature]
            items[ends[word]] = entry << FEATURE_BITS | feature
            ends[word] += 1
        first += count
    return items


@kernel
def _count_kept(starts: np.ndarray, items: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    lengths = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(lengths)):
        for item in items[starts[word] : starts[word + 1]]:
            lengths[word] += numbers[item >> FEATURE_BITS] >= 0
    return lengths


@kernel
def _append_kept(starts: np.ndarray, items: np.ndarray, numbers: np.ndarray, out: np.ndarray, ends: np.ndarray) -> None:
    for word in range(len(starts) - 1):
        end = np.int64(ends[word])
        for item in items[starts[word] : starts[word + 1]]:
            number = numbers[item >> FEATURE_BITS]
            if number >= 0:
                out[end] = number << FEATURE_BITS | item & FEATURE_MASK
                end += 1
        ends[word] = end


@kernel
def _count_entries(starts: np.ndarray, items: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(counts)):
        previous, count = -1, 0
        for item in items[starts[word] : starts[word + 1]]:
            count += item >> FEATURE_BITS != previous
            previous = item >> FEATURE_BITS
        counts[word] = count
    return counts


@kernel
def _squared_norms(
    starts: np.ndarray, items: np.ndarray, word_weights: np.ndarray, entries: int, binary: bool
) -> np.ndarray:
    squares = np.zeros(entries, np.float32)
    for word, weight in enumerate(word_weights):
        previous, seen = -1, 0
        for item in items[starts[word] : starts[word + 1]]:
            entry = item >> FEATURE_BITS
            seen = seen + 1 if entry == previous else 0
            previous = entry
            # One more occurrence raises the squared count from seen**2 to (seen + 1)**2.
            squares[entry] += weight * weight * (int(seen == 0) if binary else 2 * seen + 1)
    return squares
