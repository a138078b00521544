"""From links between files to groups."""

from collections.abc import Iterable, Iterator, Sequence

import networkx as nx

from odd_core.duplicates.best_copy import AlignedFile, best_copy, best_shot, differences
from odd_core.duplicates.identical_files import separate_files
from odd_core.duplicates.links import Link, Linker
from odd_core.duplicates.star_clustering import LinkGraph, star_clusters
from odd_core.duplicates.types import Group, Kind, Member, Overlap
from odd_core.retrieval.indexing.index import Index


def find_duplicates(index: Index) -> list[Group]:
    """Group the copies and the shots of one scene in an index, in this thread."""
    linker = Linker(index)
    links = [link for file in index.files for link in linker.links(file)]
    return in_order(group for part in connected(links) for group in groups_of(linker, part))


def in_order(groups: Iterable[Group]) -> list[Group]:
    """Copies first, and those that free the most space before the others."""
    return sorted(groups, key=lambda group: (group.kind, -group.spare_bytes, group.keep))


def connected(links: Sequence[Link]) -> list[list[Link]]:
    """Split links into parts that can be grouped independently."""
    parts = list(nx.connected_components(nx.Graph((link.source, link.target) for link in links)))
    part_of = {name: number for number, part in enumerate(parts) for name in part}
    split: list[list[Link]] = [[] for _ in parts]
    for link in links:
        split[part_of[link.source]].append(link)
    return split


def groups_of(linker: Linker, links: Iterable[Link]) -> Iterator[Group]:
    """The groups of copies, and then those of one scene, in which the file to keep stands for all its copies."""
    known = LinkGraph(linker, links)
    kept_for: dict[str, str] = {}
    for copies in star_clusters(known, known.graph, Kind.COPY):
        kept = best_copy(copies) if len(copies) > 1 else copies[0]
        kept_for |= {copy.file.content_hash: kept.file.content_hash for copy in copies}
        if len(copies) > 1 or len(separate_files(kept.file.paths)) > 1:
            yield _group(Kind.COPY, copies, kept, known)

    scenes = nx.Graph((kept_for[a], kept_for[b]) for a, b in known.graph.edges if kept_for[a] != kept_for[b])
    for shots in star_clusters(known, scenes, Kind.SAME_SCENE):
        if len(shots) > 1:
            yield _group(Kind.SAME_SCENE, shots, best_shot(shots), known)


def _group(kind: Kind, star: Sequence[AlignedFile], kept: AlignedFile, known: LinkGraph) -> Group:
    keep, *identical = separate_files(kept.file.paths)
    members = [_member(keep, kept)]
    if kind == Kind.COPY:
        members += [_member(path, kept, ("identical",)) for path in identical]
    for aligned in sorted((aligned for aligned in star if aligned is not kept), key=lambda aligned: aligned.file.paths):
        relation = known.between(aligned.file, kept.file) if aligned.file.is_video else None
        overlap = Overlap(*relation.times) if relation and relation.times else None
        paths = separate_files(aligned.file.paths)
        if kind == Kind.COPY:
            members += [_member(path, aligned, differences(aligned, kept), overlap) for path in paths]
        else:
            members.append(_member(paths[0], aligned, (), overlap))
    return Group(kind, tuple(members))


def _member(path: str, aligned: AlignedFile, changes: tuple[str, ...] = (), overlap: Overlap | None = None) -> Member:
    file, entry = aligned.file, aligned.entry
    return Member(path, file.width, file.height, file.size, changes, overlap, entry.thumbnail, entry.time)
