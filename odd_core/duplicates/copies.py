"""Gathers each picture's copies around the best of them, against which every one is confirmed."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice, repeat

import numpy as np

from odd_core.duplicates.best_copy import reason_to_keep
from odd_core.duplicates.clip_comparison import compare_footage
from odd_core.duplicates.comparison import Comparison, Traits
from odd_core.duplicates.confirmation import confirm
from odd_core.duplicates.links import are_two_exposures
from odd_core.duplicates.pair_classification import is_copy
from odd_core.duplicates.reading import Reader
from odd_core.duplicates.star_clustering import LinkGraph
from odd_core.retrieval.indexing.collection import IndexedFile

SAMPLE = 32
BATCH = 64  # Comparisons queued at once, which an interrupted run waits for.


class CopyFinder:
    """Partitions linked files. No pair is compared twice. Comparisons run in `pool`, and decisions in order."""

    def __init__(self, known: LinkGraph, reader: Reader, pool: Executor) -> None:
        self._known, self._reader, self._pool = known, reader, pool
        self._compared: dict[tuple[str, str], Comparison | None] = {}

    def sets(self) -> Iterator[tuple[IndexedFile, list[Comparison]]]:
        """Every file once: as one to keep, or among the copies of one."""
        free, ranked = set(self._known.graph), self._known.best_linked_first(self._known.graph)
        for start in ranked:
            while start.content_hash in free and len(members := self._around_the_best(start, free)) > 1:
                free.difference_update(member.content_hash for member in members)
                yield members[0], [*filter(None, self._compare(members[1:], members[0]))]
        yield from ((file, []) for file in ranked if file.content_hash in free)

    def _around_the_best(self, start: IndexedFile, free: set[str]) -> list[IndexedFile]:
        """Move the centre to the best member until it stays, since an original may have copies that its crop lacks.

        Each move confirms every member again. So in a large group each centre must first be the best of a sample,
        which is drawn from the largest files, and in a small one the first centre is the likeliest to stay.
        """
        centre = start if len(free) > SAMPLE else self._climb(start, free)
        centres, seen, limit = {centre}, {start}, SAMPLE
        while True:
            members = self._around([centre, *seen], free, limit)
            is_sample = len(members) == limit < len(free)
            unseen = set(self._known.largest_first(free)[:SAMPLE]) - seen if is_sample else set()
            seen.update(members, unseen)
            if (best := self._best(members)) not in centres:
                centre, limit = best, SAMPLE
                centres.add(best)
            elif not is_sample:
                return members
            elif not unseen:
                limit = len(free)

    def _climb(self, file: IndexedFile, free: set[str]) -> IndexedFile:
        """Follow the links to ever larger and better copies, at one comparison a step."""
        while True:
            name = file.content_hash
            largest = self._known.largest_first({name, *self._known.graph[name]} & free)[0]
            if largest == file or not self._beats(largest, file):
                return file
            file = largest

    def _around(self, seeds: list[IndexedFile], free: set[str], limit: int) -> list[IndexedFile]:
        """The first seed and its copies, `limit` files at most."""
        centre, dated, room = seeds[0], seeds[0], limit - 1

        def admitted(offered: list[IndexedFile]) -> Iterator[IndexedFile]:
            nonlocal dated, room
            waiting = (file for file in offered if not are_two_exposures(file, dated))
            while batch := list(islice(waiting, min(room, BATCH))):
                for file, comparison in zip(batch, self._compare(batch, centre), strict=True):
                    # A copy without a date may resemble two frames of a burst, which makes those no copies.
                    if comparison and not are_two_exposures(file, dated):
                        dated, room = file if file.taken else dated, room - 1
                        yield file

        return self._known.star(seeds, self._known.graph, free, admitted)

    def _best(self, members: list[IndexedFile]) -> IndexedFile:
        """Those that beat the centre meet each other."""
        best = members[0]
        for member in members[1:]:
            if self._beats(member, members[0]) and self._beats(member, best):
                best = member
        return best

    def _beats(self, challenger: IndexedFile, holder: IndexedFile) -> bool:
        [comparison] = self._compare([challenger], holder)
        return comparison is not None and reason_to_keep(comparison, self._reader) is None

    def _compare(self, copies: list[IndexedFile], kept: IndexedFile) -> list[Comparison | None]:
        compared, name = self._compared, kept.content_hash
        new = [copy for copy in copies if (copy.content_hash, name) not in compared]
        for copy, comparison in zip(new, self._pool.map(self._confirm, new, repeat(kept)), strict=True):
            compared[copy.content_hash, name] = comparison
            compared[name, copy.content_hash] = comparison and comparison.reversed()
        paths = self._reader.paths  # Either may have gone in the meantime.
        return [compared[copy.content_hash, name] if paths(copy) and paths(kept) else None for copy in copies]

    def _confirm(self, copy: IndexedFile, kept: IndexedFile) -> Comparison | None:
        relation = self._known.between(copy, kept)
        proposed = relation if is_copy(relation) else None
        if copy.is_video:
            if proposed and self._reader.verified_paths(copy) and self._reader.verified_paths(kept):
                return compare_footage(self._known.linker, copy, kept, proposed)
            return None
        alignment = proposed.target_from_source if proposed else self._known.through_a_copy(copy, kept)
        if alignment is None or are_two_exposures(copy, kept):
            return None
        second, first = self._reader.centre(kept), self._reader.photo(copy)
        comparison = confirm(first, second, alignment) if first and second else None
        if comparison is None or _is_same_way_up(alignment):
            return comparison
        return replace(comparison, copy=self._with_votes(comparison.copy), kept=self._with_votes(comparison.kept))

    def _with_votes(self, traits: Traits) -> Traits:
        relations = self._known.verified[traits.file.content_hash].values()
        votes = sum(is_copy(each) and _is_same_way_up(each.target_from_source) for each in relations)
        return replace(traits, upright_copies=votes)


def _is_same_way_up(affine: np.ndarray) -> bool:
    return bool(affine.diagonal()[:2].min() > abs(affine[0, 1]))
