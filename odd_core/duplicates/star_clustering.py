"""Splits linked files into stars: one central file, and those that were each verified against it.

Being linked is not handed on, so no chain of links can join its two unrelated ends.
"""

from collections.abc import Callable, Iterable, Iterator

import networkx as nx
import numpy as np

from odd_core.duplicates.links import Link, Linker, same_as_itself
from odd_core.duplicates.pair_classification import PairRelation
from odd_core.duplicates.registration import corners
from odd_core.duplicates.types import Kind
from odd_core.geometry.homography import project
from odd_core.retrieval.indexing.collection import IndexedFile

MIN_COMMON = 0.2  # Of the smaller of any two members. The halves of a collage have nothing in common.


class LinkGraph:
    """The links that were found, in both directions, and any other comparison on demand."""

    def __init__(self, linker: Linker, links: Iterable[Link]) -> None:
        self.linker = linker
        self.graph = nx.DiGraph()
        for link in sorted(links, key=lambda link: (link.source, link.target)):
            if link.source in linker.files and link.target in linker.files:  # The index may have changed since.
                self.graph.add_edge(link.source, link.target, relation=link.relation)
                self.graph.add_edge(link.target, link.source, relation=link.relation.reversed())

    def between(self, source: IndexedFile, target: IndexedFile) -> PairRelation | None:
        edge = self.graph[source.content_hash].get(target.content_hash)
        return edge["relation"] if edge else self.linker.relation(source, target)

    def through_a_copy(self, source: IndexedFile, target: IndexedFile) -> np.ndarray | None:
        """The map between two photos' canvases by way of a third that seems a copy of both."""
        edges = self.graph[source.content_hash]
        copies = [name for name in edges if edges[name]["relation"].kind == Kind.COPY]
        if not copies:
            return None
        third = max(copies, key=lambda name: (name in self.graph[target.content_hash], name))
        onward = self.between(self.linker.files[third], target)
        if onward is None or onward.kind != Kind.COPY:
            return None
        return np.asarray(onward.target_from_source @ edges[third]["relation"].target_from_source)

    def best_linked_first(self, names: Iterable[str]) -> list[IndexedFile]:
        def linkage(name: str) -> float:
            return sum(edge["relation"].agreement for edge in self.graph[name].values())

        return [self.linker.files[name] for name in sorted(names, key=lambda name: (-linkage(name), name))]

    def largest_first(self, names: Iterable[str]) -> list[IndexedFile]:
        """The likeliest to be kept come first, which spares confirming the others against a worse one."""
        chosen = (self.linker.files[name] for name in names)
        return sorted(chosen, key=lambda file: (-file.width * file.height, -file.size, file.content_hash))

    def star(
        self, seeds: list[IndexedFile], near: nx.Graph, free: set[str], joins: Callable[[IndexedFile], bool]
    ) -> Iterator[IndexedFile]:
        """The first seed, and the free files that `joins` admits: other seeds, and neighbours of any member."""
        members, tried = seeds[:1], {seeds[0].content_hash}
        yield seeds[0]
        for member in members:  # The list grows.
            names = {*near[member.content_hash], *(seed.content_hash for seed in seeds)}
            for file in self.largest_first((names & free) - tried):
                tried.add(file.content_hash)
                if joins(file):
                    members.append(file)
                    yield file


def scenes(known: LinkGraph, near: nx.Graph) -> Iterator[list[IndexedFile]]:
    """Partition the files of `near`, whose edges say where to look, into shots of one scene each."""
    free = set(near)
    for centre in known.best_linked_first(near):
        if centre.content_hash in free:
            shots = list(known.star([centre], near, free, _Scene(known, centre).admits))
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
