"""Gathers each picture's copies around the best of them, against which every one is confirmed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from odd_core.duplicates.best_copy import reason_to_keep
from odd_core.duplicates.clip_comparison import compare_footage
from odd_core.duplicates.comparison import Comparison, Traits
from odd_core.duplicates.confirmation import confirm
from odd_core.duplicates.links import are_two_exposures
from odd_core.duplicates.reading import Reader
from odd_core.duplicates.star_clustering import LinkGraph
from odd_core.duplicates.types import Kind
from odd_core.retrieval.indexing.collection import IndexedFile

SAMPLE = 32


class CopyFinder:
    """Partitions linked files. No pair is compared twice."""

    def __init__(self, known: LinkGraph, reader: Reader) -> None:
        self._known, self._reader = known, reader
        self._compared: dict[tuple[str, str], Comparison | None] = {}

    def sets(self) -> Iterator[tuple[IndexedFile, list[Comparison]]]:
        """Every file once: as one to keep, or among the copies of one."""
        free, ranked = set(self._known.graph), self._known.best_linked_first(self._known.graph)
        for start in ranked:
            while start.content_hash in free and len(members := self._around_the_best(start, free)) > 1:
                free.difference_update(member.content_hash for member in members)
                yield members[0], [*filter(None, (self._compare(copy, members[0]) for copy in members[1:]))]
        yield from ((file, []) for file in ranked if file.content_hash in free)

    def _around_the_best(self, start: IndexedFile, free: set[str]) -> list[IndexedFile]:
        """Move the centre to the best member until it stays, since an original may have copies that its crop lacks.

        Each move confirms every member again, so a sample of a large group chooses the centre first.
        """
        members, centres = [start], {start}
        for limit in SAMPLE, None:
            members = list(islice(self._around(members, free), limit))
            while (best := self._best(members)) not in centres:
                centres.add(best)
                members = list(islice(self._around([best, *members], free), limit))
        return members

    def _around(self, seeds: list[IndexedFile], free: set[str]) -> Iterator[IndexedFile]:
        centre = dated = seeds[0]

        def joins(file: IndexedFile) -> bool:
            nonlocal dated
            # A copy without a date may resemble two frames of a burst, which are no copies of each other for that.
            if are_two_exposures(file, dated) or not self._compare(file, centre):
                return False
            dated = file if file.taken else dated
            return True

        return self._known.star(seeds, self._known.graph, free, joins)

    def _best(self, members: list[IndexedFile]) -> IndexedFile:
        """Those that beat the centre meet each other."""
        best = members[0]
        for member in members[1:]:
            if self._beats(member, members[0]) and self._beats(member, best):
                best = member
        return best

    def _beats(self, challenger: IndexedFile, holder: IndexedFile) -> bool:
        comparison = self._compare(challenger, holder)
        return comparison is not None and reason_to_keep(comparison, self._reader) is None

    def _compare(self, copy: IndexedFile, kept: IndexedFile) -> Comparison | None:
        pair = copy.content_hash, kept.content_hash
        if pair not in self._compared:
            comparison = self._compared[pair] = self._confirm(copy, kept)
            self._compared[pair[::-1]] = comparison and comparison.reversed()
        # Either may have gone in the meantime.
        return self._compared[pair] if self._reader.paths(copy) and self._reader.paths(kept) else None

    def _confirm(self, copy: IndexedFile, kept: IndexedFile) -> Comparison | None:
        relation = self._known.between(copy, kept)
        proposed = relation if relation and relation.kind == Kind.COPY else None
        if copy.is_video:
            if proposed and self._reader.verified_paths(copy) and self._reader.verified_paths(kept):
                return compare_footage(self._known.linker, copy, kept, proposed)
            return None
        alignment = proposed.target_from_source if proposed else self._known.through_a_copy(copy, kept)
        if alignment is None or are_two_exposures(copy, kept):
            return None
        second, first = self._reader.photo(kept), self._reader.photo(copy)
        comparison = confirm(first, second, alignment) if first and second else None
        if comparison is None or _is_same_way_up(alignment):
            return comparison
        return replace(comparison, copy=self._with_votes(comparison.copy), kept=self._with_votes(comparison.kept))

    def _with_votes(self, traits: Traits) -> Traits:
        relations = (edge["relation"] for edge in self._known.graph[traits.file.content_hash].values())
        votes = sum(each.kind == Kind.COPY and _is_same_way_up(each.target_from_source) for each in relations)
        return replace(traits, upright_copies=votes)


def _is_same_way_up(affine: np.ndarray) -> bool:
    return bool(affine.diagonal()[:2].min() > abs(affine[0, 1]))
