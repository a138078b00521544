"""Splits linked files into stars: one central file, and those that were each verified against it.

Being linked is not handed on, so no chain of links can join its two unrelated ends.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import networkx as nx
import numpy as np

from odd_core.duplicates.links import Link, Linker, same_as_itself
from odd_core.duplicates.pair_classification import PairRelation, is_copy
from odd_core.duplicates.registration import corners
from odd_core.geometry.homography import project
from odd_core.retrieval.indexing.collection import IndexedFile

MIN_COMMON = 0.2  # Of the smaller of any two members. The halves of a collage have nothing in common.


class LinkGraph:
    """The links that were found, in both directions, and any other comparison on demand."""

    def __init__(self, linker: Linker, links: Iterable[Link]) -> None:
        self.linker = linker
        self.graph = nx.Graph()
        self.verified = defaultdict[str, dict[str, PairRelation]](dict)
        """The relations of the links that have one, by source and target."""
        for link in sorted(links, key=lambda link: (link.source, link.target)):
            self.graph.add_edge(link.source, link.target)
            if link.relation:
                self.verified[link.source][link.target] = link.relation
                self.verified[link.target][link.source] = link.relation.reversed()

    def between(self, source: IndexedFile, target: IndexedFile) -> PairRelation | None:
        return self.verified[source.content_hash].get(target.content_hash) or self.linker.relation(source, target)

    def through_a_copy(self, source: IndexedFile, target: IndexedFile) -> np.ndarray | None:
        """The map between two photos' canvases by way of a third that seems a copy of both."""
        copies = {name: each for name, each in self.verified[source.content_hash].items() if is_copy(each)}
        if not copies:
            return None
        third = max(copies, key=lambda name: (name in self.verified[target.content_hash], name))
        onward = self.between(self.linker.files[third], target)
        return np.asarray(onward.target_from_source @ copies[third].target_from_source) if is_copy(onward) else None

    def best_linked_first(self, names: Iterable[str]) -> list[IndexedFile]:
        def linkage(name: str) -> float:
            return sum(relation.agreement for relation in self.verified[name].values())

        return [self.linker.files[name] for name in sorted(names, key=lambda name: (-linkage(name), name))]

    def largest_first(self, names: Iterable[str]) -> list[IndexedFile]:
        """The likeliest to be kept come first, which spares confirming the others against a worse one."""
        chosen = (self.linker.files[name] for name in names)
        return sorted(chosen, key=lambda file: (-file.width * file.height, -file.size, file.content_hash))

    def star(
        self,
        seeds: list[IndexedFile],
        near: nx.Graph,
        free: set[str],
        admitted: Callable[[list[IndexedFile]], Iterable[IndexedFile]],
    ) -> list[IndexedFile]:
        """The first seed, and the free files that are `admitted`: other seeds, and neighbours of any member.

        The search is breadth-first, and offers a whole level at once, which can be compared in parallel.
        """
        members, level = seeds[:1], seeds[:1]
        tried, others = {seeds[0].content_hash}, {seed.content_hash for seed in seeds}
        while level:
            offered = []
            for member in level:
                names = ({*near[member.content_hash], *others} & free) - tried
                offered += self.largest_first(names)
                tried |= names
                others = set()
            level = list(admitted(offered))
            members += level
        return members


def scenes(known: LinkGraph, near: nx.Graph) -> Iterator[list[IndexedFile]]:
    """Partition the files of `near`, whose edges say where to look, into shots of one scene each."""
    free = set(near)
    for centre in known.best_linked_first(near):
        if centre.content_hash in free:
            shots = known.star([centre], near, free, partial(filter, _Scene(known, centre).admits))
            free.difference_update(shot.content_hash for shot in shots)
            yield shots


class _Scene:
    """A centre, and files that are like it and each share a part of it with every other."""

    def __init__(self, known: LinkGraph, centre: IndexedFile) -> None:
        self._known, self._centre = known, centre
        self._canvas = known.linker.index.entry(centre.entries[0]).canvas
        self._extents = self._extent(centre, same_as_itself(centre))[None]

    def admits(self, file: IndexedFile) -> bool:
        relation = self._known.between(file, self._centre)
        if relation is None or relation.is_by_layout:
            return False
        (low, high), (lows, highs) = (extent := self._extent(file, relation)), self._extents.swapaxes(0, 1)
        common = (np.minimum(high, highs) - np.maximum(low, lows)).clip(0).prod(axis=1)
        if (common < MIN_COMMON * np.minimum((high - low).prod(), (highs - lows).prod(axis=1))).any():
            return False
        self._extents = np.concatenate([self._extents, extent[None]])
        return True

    def _extent(self, file: IndexedFile, relation: PairRelation) -> np.ndarray:
        """The lowest and the highest x, y and time in the centre that a file shows."""
        entry = self._known.linker.index.entry(file.entries[0])
        shown = project(relation.target_from_source, corners(entry.canvas)).clip(0, self._canvas)
        _, span = relation.times or ((0, 1), (0, 1))
        return np.column_stack([[shown.min(axis=0), shown.max(axis=0)], span])
