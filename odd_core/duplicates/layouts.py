"""Proposes resized copies of pages and screens by their thumbnails alone.

Features fail there: a letter matches the same letter on every page, and each size of a page has other strongest ones.
"""

import cv2
import numpy as np

from odd_core.duplicates.agreement import agreement
from odd_core.duplicates.pair_classification import PAPER, PairRelation
from odd_core.duplicates.registration import grey
from odd_core.duplicates.types import Kind
from odd_core.geometry.homography import resizing
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.index import Index

HASH_SIDE = 32
MIN_STEP = 1  # Grey levels. Blank paper sets no bit.
MIN_DICE = 0.5  # Copies of a page share over 0.55 of their set bits, and other pages seldom this many.
NEAREST = 3
MIN_AGREEMENT = 0.45  # Fine print aliases in a thumbnail. Other pages agree in under 0.4.


class Layouts:
    """A difference hash of each photo that is largely of one colour. Thread-safe."""

    def __init__(self, index: Index) -> None:
        self._index = index
        is_paper = index.colours.max(axis=1, initial=0) > 255 * np.sqrt(PAPER)
        self._files = [file for file in index.files if not file.is_video and is_paper[file.entries[0]]]
        self._rows = {file.content_hash: row for row, file in enumerate(self._files)}
        hashes = [_difference_hash(index.entry(file.entries[0]).pixels()) for file in self._files]
        self._hashes = np.array(hashes, np.uint64).reshape(-1, HASH_SIDE**2 // 64)
        self._set_bits = np.bitwise_count(self._hashes).sum(axis=1)

    def nearest(self, file: IndexedFile) -> list[IndexedFile]:
        """The few other photos that are laid out most like this one, if any are."""
        if (row := self._rows.get(file.content_hash)) is None:
            return []
        dice = self._dice(row, slice(None))
        dice[row] = 0
        alike = np.flatnonzero(dice >= MIN_DICE)
        return [self._files[other] for other in alike[np.argsort(-dice[alike], kind="stable")[:NEAREST]]]

    def relation(self, source: IndexedFile, target: IndexedFile) -> PairRelation | None:
        """Whether one may be the other at another size."""
        row, other = self._rows.get(source.content_hash), self._rows.get(target.content_hash)
        if row is None or other is None or self._dice(row, other) < MIN_DICE:
            return None
        first, second = (self._index.entry(file.entries[0]) for file in (source, target))
        stretch = resizing(first.canvas, second.canvas)
        found = agreement(first, second, stretch, matched=np.empty((0, 2)))
        if found.share < MIN_AGREEMENT:
            return None
        return PairRelation(Kind.COPY, found.share, found.covered, stretch, is_by_layout=True)

    def _dice(self, row: int, others: int | slice) -> np.ndarray:
        shared = np.bitwise_count(self._hashes[others] & self._hashes[row]).sum(axis=-1)
        return np.asarray(2 * shared / (self._set_bits[others] + self._set_bits[row] + 1))


def _difference_hash(rgb: np.ndarray) -> np.ndarray:
    """A bit for each cell of a grid: whether the next to its right is lighter."""
    cells = cv2.resize(grey(rgb).astype(np.float32), (HASH_SIDE + 1, HASH_SIDE), interpolation=cv2.INTER_AREA)
    return np.packbits(np.diff(cells) > MIN_STEP).view(np.uint64)
