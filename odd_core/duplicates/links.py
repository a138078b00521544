"""Finds each file's likely duplicates through the inverted file, and verifies only those."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from odd_core.duplicates.clips import compare_clips
from odd_core.duplicates.layouts import Layouts
from odd_core.duplicates.pair_classification import PairRelation, Span, classify_pair, is_copy
from odd_core.duplicates.types import Kind
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.indexing.index import Index
from odd_core.retrieval.indexing.scoring import Scoring

QUERY_FEATURES = 128
QUERY_FRAMES = 40
PATIENCE = 3  # Candidates that fail in a row before the rest, which score lower, are given up.
# The places in a short list that are verified thin out, so that a thousand copies of one picture still hang
# together without costing a million comparisons.
RANKS, RANK_RATIO = 20, 1.4
MANY_COPIES, STRIDE_AMONG_MANY = 10, 4  # After so many copies, only every fourth of those places is.
# A file that is like the one at this place, about the hundredth, is in a crowd. Once it has one copy, the rest of its
# first places are linked unverified, since each of those is compared with the file to keep anyway.
CROWD_PLACE = 12


@dataclass(frozen=True)
class Link:
    """Two files that are alike, by their content hashes. A file under several names is linked to itself."""

    source: str
    target: str
    relation: PairRelation | None
    """None if they are only presumed alike, as members of one crowd."""


class Linker:
    """Compares the files of an index. Thread-safe."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.files = {file.content_hash: file for file in index.files}
        self._is_video = np.array([file.is_video for file in index.files], bool)
        self._hashes = np.array([zlib.crc32(name.encode()) for name in self.files], np.int64)
        self._layouts = Layouts(index)

    def shard(self, number: int, of: int) -> list[IndexedFile]:
        """A share of the files that does not depend on the order in which a worker read them."""
        return [self.index.files[file] for file in np.flatnonzero(self._hashes % of == number)]

    def links(self, file: IndexedFile) -> Iterator[Link]:
        """The links from one file to those most like it."""
        if len(file.paths) > 1:
            yield Link(file.content_hash, file.content_hash, same_as_itself(file))
        linked = dict(self._alike(file))
        for other in self._layouts.nearest(file):
            if other not in linked and (relation := self.relation(file, other)):
                linked[other] = relation
        yield from (Link(file.content_hash, other.content_hash, relation) for other, relation in linked.items())

    def relation(self, source: IndexedFile, target: IndexedFile) -> PairRelation | None:
        """Compare any two photos, or any two clips."""
        plain = self._compare(source, target, mirror=False)
        return plain or self._compare(source, target, mirror=True) or self._layouts.relation(source, target)

    def picture(self, file: IndexedFile, span: Span | None = None) -> IndexEntry:
        """A photo's entry, or a clip's frame from the middle of a span, since clips begin and end in black."""
        middle = np.mean(span or (0, file.duration or 0))
        return self.index.entry(file.entries[abs(self.index.times[file.entries] - middle).argmin()])

    def _alike(self, file: IndexedFile) -> Iterator[tuple[IndexedFile, PairRelation | None]]:
        short_list = list(self._short_list(file))

        @cache
        def verified(place: int) -> PairRelation | None:
            other, mirror = short_list[place]
            relation = self._compare(file, other, mirror)
            if relation is None and mirror and place == 0:
                # Among few files, the words that two copies share weigh so little that a mirror image scores more.
                return self._compare(file, other, mirror=False)
            return relation

        def is_in_a_crowd() -> bool:
            return len(short_list) > CROWD_PLACE and verified(CROWD_PLACE) is not None

        failures = copies = 0
        for place, (other, _) in enumerate(short_list):
            if copies >= MANY_COPIES and not failures and place % STRIDE_AMONG_MANY:
                continue
            if 0 < copies < MANY_COPIES and place < CROWD_PLACE and not failures and is_in_a_crowd():
                copies += 1
                yield other, None
            elif relation := verified(place):
                failures, copies = 0, copies + is_copy(relation)
                yield other, relation
            elif (failures := failures + 1) == PATIENCE:
                return

    def _short_list(self, file: IndexedFile) -> Iterator[tuple[IndexedFile, bool]]:
        """Other files of the same medium, likeliest first, and whether they look mirrored."""
        own, firsts = self.index.file_of[file.entries.start], self.index.first_entries[:-1]
        scores = np.zeros((2, len(firsts)), np.float32)
        for number in file.entries[:: math.ceil(len(file.entries) / QUERY_FRAMES)]:
            query = self.index.entry(number)[:QUERY_FEATURES]
            for total, view in zip(scores, (query, query.mirrored()), strict=True):
                by_entry = self.index.scores(view, Scoring(probes=1))
                total += np.maximum.reduceat(by_entry, firsts) if file.is_video else by_entry[firsts]
        best = np.maximum(*scores) * (self._is_video == file.is_video)
        best[own] = 0
        # Copies rank their fellows alike, so each takes other places, lest all pass over the same one.
        phase = self._hashes[own] / 2**32
        ranks = np.unique((RANK_RATIO ** (np.arange(RANKS) + phase)).astype(int)) - 1
        ranks = ranks[ranks < np.count_nonzero(best)]
        if not len(ranks):
            return
        likely = np.flatnonzero(best >= np.partition(best, -1 - ranks[-1])[-1 - ranks[-1]])
        for number in likely[np.argsort(-best[likely], kind="stable")[ranks]]:
            yield self.index.files[number], bool(scores[1, number] > scores[0, number])

    def _compare(self, source: IndexedFile, target: IndexedFile, mirror: bool) -> PairRelation | None:
        if source.is_video:
            relation = compare_clips(self.index, source, target, mirror)
        else:
            relation = classify_pair(self.index.entry(source.entries[0]), self.index.entry(target.entries[0]), mirror)
        if relation is None or (mirror and relation.kind != Kind.COPY):  # No camera mirrors a scene.
            return None
        if are_two_exposures(source, target):
            return replace(relation, kind=Kind.SAME_SCENE)
        return relation


def same_as_itself(file: IndexedFile) -> PairRelation:
    whole = 0.0, round(file.duration or 0, 1)
    return PairRelation(Kind.COPY, 1.0, (1.0, 1.0), np.eye(3), (whole, whole) if file.is_video else None)


def are_two_exposures(first: IndexedFile, second: IndexedFile) -> bool:
    """Editors keep the time at which a photo was taken, or drop it, or drop its fraction of a second."""
    shorter, longer = sorted((first.taken or "", second.taken or ""), key=len)
    return not longer.startswith(shorter)
