"""Splits linked files into stars: one central file, and those that were each verified against it.

Being linked is not handed on, so no chain of links can join its two unrelated ends.
"""

from collections.abc import Iterable, Iterator

import networkx as nx
import numpy as np

from odd_core.duplicates.best_copy import AlignedFile
from odd_core.duplicates.edits import corners
from odd_core.duplicates.links import Link, Linker, are_two_exposures, same_as_itself
from odd_core.duplicates.pair_classification import PairRelation
from odd_core.duplicates.types import Kind
from odd_core.geometry.homography import project
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.index import Index

MIN_SHOWN = 0.5  # A centre that shows less of a file is only a part of it, and cannot vouch for the whole.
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


def star_clusters(known: LinkGraph, near: nx.Graph, kind: Kind) -> Iterator[list[AlignedFile]]:
    """Partition the files of `near`, whose edges say where to look, into centres and the files like them."""
    linker = known.linker

    def precedence(name: str) -> tuple[bool, float]:
        """A picture comes before its crops, and otherwise the best linked comes first."""
        relations = [edge["relation"] for edge in known.graph[name].values()]
        crops = (relation for relation in relations if relation.kind == Kind.COPY)
        has_parts = kind == Kind.COPY and any(_shown(linker.files[name], crop) < MIN_SHOWN for crop in crops)
        return has_parts, sum(relation.agreement for relation in relations if kind in (relation.kind, Kind.SAME_SCENE))

    free = set(near)
    for name in sorted(near, key=precedence, reverse=True):
        if name not in free:
            continue
        centre = linker.files[name]
        star, tried = _Star(kind, _place(linker.index, centre, same_as_itself(centre))), {name}
        for member in star.members:  # The list grows: each new member's neighbours are tried as well.
            for other in sorted(free.intersection(near[member.file.content_hash]) - tried):
                tried.add(other)
                if relation := known.between(linker.files[other], centre):
                    star.offer(_place(linker.index, linker.files[other], relation))
        free.difference_update(member.file.content_hash for member in star.members)
        yield star.members


class _Star:
    """A centre, and files that are like it and do not contradict each other."""

    def __init__(self, kind: Kind, centre: AlignedFile) -> None:
        self.members = [centre]
        self._kind = kind
        self._extents = self._extent(centre)[None]
        self._dated = centre.file

    def offer(self, newcomer: AlignedFile) -> None:
        file, relation = newcomer.file, newcomer.relation
        # A copy without a date may resemble two frames of a burst, which are no copies of each other for that.
        if self._kind == Kind.COPY and (
            relation.kind != Kind.COPY or _shown(file, relation) < MIN_SHOWN or are_two_exposures(file, self._dated)
        ):
            return
        (low, high), (lows, highs) = (extent := self._extent(newcomer)), self._extents.swapaxes(0, 1)
        common = (np.minimum(high, highs) - np.maximum(low, lows)).clip(0).prod(axis=1)
        if (common >= MIN_COMMON * np.minimum((high - low).prod(), (highs - lows).prod(axis=1))).all():
            self.members.append(newcomer)
            self._extents = np.concatenate([self._extents, extent[None]])
            self._dated = file if file.taken else self._dated

    def _extent(self, member: AlignedFile) -> np.ndarray:
        """The lowest and the highest x, y and time in the centre that a member shows."""
        shown = project(member.relation.target_from_source, corners(member.entry)).clip(0, self.members[0].entry.canvas)
        _, span = member.relation.times or ((0, 1), (0, 1))
        return np.column_stack([[shown.min(axis=0), shown.max(axis=0)], span])


def _place(index: Index, file: IndexedFile, relation: PairRelation) -> AlignedFile:
    """A clip is shown by a frame from the middle of what it shares, since clips begin and end in black."""
    middle = np.mean(relation.times[0]) if relation.times else 0
    return AlignedFile(file, index.entry(file.entries[abs(index.times[file.entries] - middle).argmin()]), relation)


def _shown(source: IndexedFile, relation: PairRelation) -> float:
    """The share of the source, in area or in time, that the target shows."""
    if relation.times and source.duration:
        start, end = relation.times[0]
        return (end - start) / source.duration
    return relation.covered[0]
