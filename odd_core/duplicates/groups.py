"""From links between files to groups."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import chain

import networkx as nx

from odd_core.duplicates.best_copy import REASONS, reason_to_keep, reason_to_keep_path, summarise
from odd_core.duplicates.comparison import Comparison
from odd_core.duplicates.copies import CopyFinder
from odd_core.duplicates.links import Link, Linker
from odd_core.duplicates.reading import Reader
from odd_core.duplicates.star_clustering import LinkGraph, scenes
from odd_core.duplicates.types import Group, Kind, Member, Overlap
from odd_core.io import files
from odd_core.io.parallel import parallel_map
from odd_core.machine import cores
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.index import Index


def find_duplicates(index: Index, prefer: Iterable[str | os.PathLike[str]] = ()) -> list[Group]:
    """Group the copies and the shots of one scene in an index, on all cores.

    Args:
        prefer: Folders, the best first. Of equally good copies, one in such a folder is kept.
    """
    linker, folders = Linker(index), absolute_folders(prefer)
    links = chain.from_iterable(parallel_map(lambda file: list(linker.links(file)), index.files))
    with ThreadPoolExecutor(cores()) as pool:
        groups = parallel_map(lambda part: list(groups_of(linker, part, pool, folders)), connected(list(links)))
        return in_order(chain.from_iterable(groups))


def absolute_folders(folders: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Each must exist, or a typing error would silently keep the wrong files."""
    if isinstance(folders, str | os.PathLike):
        folders = [folders]
    found = [files.absolute(os.fspath(folder)) for folder in folders]
    for folder in found:
        files.require_folder(folder)
    return found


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


def groups_of(linker: Linker, links: Sequence[Link], pool: Executor, prefer: Sequence[str] = ()) -> Iterator[Group]:
    """The groups of copies, and then those of one scene, in which the file to keep stands for all its copies.

    Copies are confirmed in `pool`. Calls that share one hold no more pictures in work than it has threads.
    """
    reader, names = Reader(prefer), {name for link in links for name in (link.source, link.target)}
    # The index may have changed since the links were found, and the files since they were indexed.
    present = {name for name in sorted(names) if name in linker.files and reader.paths(linker.files[name])}
    known = LinkGraph(linker, (link for link in links if {link.source, link.target} <= present))
    kept_for: dict[str, str] = {}
    copied: set[IndexedFile] = set()
    for kept, copies in CopyFinder(known, reader, pool).sets():
        if copies or (len(reader.paths(kept)) > 1 and len(reader.verified_paths(kept)) > 1):
            copied.add(kept)
            yield _copy_group(kept, copies, known, reader)
        if reader.paths(kept):
            kept_for |= {file.content_hash: kept.content_hash for file in (kept, *(c.copy.file for c in copies))}

    pairs = ((kept_for.get(a), kept_for.get(b)) for a, b in known.graph.edges)
    for shots in scenes(known, nx.Graph((a, b) for a, b in pairs if a and b and a != b)):
        if len(shots) > 1:
            yield _scene_group(shots, copied, known, reader)


def _copy_group(kept: IndexedFile, copies: list[Comparison], known: LinkGraph, reader: Reader) -> Group:
    keep, *twins = reader.paths(kept)
    members = [_member(keep, kept, kept, known)]
    members += [_member(path, kept, kept, known, ("identical",), spare=True) for path in twins]
    reasons = [reason_to_keep_path(keep, twin, reader) for twin in twins]
    for comparison in sorted(copies, key=lambda comparison: comparison.copy.file.paths):
        copy, reason = comparison.copy.file, reason_to_keep(comparison, reader)
        # Three copies can beat each other in a circle. Then one that beats the kept file is not spare.
        spare = comparison.is_spare and reason is not None
        members += [_member(path, copy, kept, known, comparison.differences, spare) for path in reader.paths(copy)]
        reasons += [reason] if reason else []
    return Group(Kind.COPY, tuple(members), summarise(reasons))


def _scene_group(shots: list[IndexedFile], copied: set[IndexedFile], known: LinkGraph, reader: Reader) -> Group:
    def merits(shot: IndexedFile) -> dict[str, float]:
        return {
            "the shot that was copied": shot in copied,
            "largest picture": max(shot.width, shot.height),
            # At one size and quality, a sharper picture takes more bytes.
            "most detail": shot.size / (shot.width * shot.height),
        }

    best, second, *_ = sorted(shots, key=lambda shot: ([-merit for merit in merits(shot).values()], shot.paths))
    reason = next((name for name, merit in merits(best).items() if merit != merits(second)[name]), REASONS[-1])
    shots = sorted(shots, key=lambda shot: (shot != best, shot.paths))
    return Group(Kind.SAME_SCENE, tuple(_member(reader.paths(s)[0], s, best, known) for s in shots), reason)


def _member(
    path: str,
    file: IndexedFile,
    kept: IndexedFile,
    known: LinkGraph,
    differences: tuple[str, ...] = (),
    spare: bool = False,
) -> Member:
    relation = known.between(file, kept) if file.is_video and file != kept else None
    overlap = Overlap(*relation.times) if relation and relation.times else None
    entry = known.linker.picture(file, overlap.times if overlap else None)
    return Member(path, file.width, file.height, file.size, differences, overlap, spare, entry.thumbnail, entry.time)
