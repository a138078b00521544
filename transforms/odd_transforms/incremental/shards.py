"""Lists photos and a ledger's rows on workers, and brings each photo's listing and rows to the same shard.

They travel in bulk, as lists and Arrow tables: one Beam element a photo would take several times as long.
"""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from odd_core.io import files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.storage.ledger.comparison import read_headers
from odd_core.storage.ledger.runs import Run
from odd_core.storage.ledger.segments import BATCH_BYTES, Ledger, batches
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.listing import ListedFile, Sources

SHARDS = 64
"""One worker holds a whole shard in memory."""
_LISTING_TASKS = 64
_LISTED_AT_ONCE = 100_000


@dataclass(frozen=True)
class RunContext:
    """A run that has begun."""

    ledger: Ledger
    run: Run
    sources: Sources


@dataclass
class ShardPart:
    """What one task has for one shard. Exactly one part of each shard has the `context`."""

    context: RunContext | None = None
    listed: list[tuple[Any, ...]] = field(default_factory=list)
    """The fields of `ListedFile`; plain tuples pickle several times faster."""
    headers: pa.Table | None = None
    unreadable: Sequence[str] = ()
    summary: RunSummary | None = None


Parts = Iterator[tuple[int, ShardPart]]


class GatherShards(beam.PTransform):
    """A collection of one `RunContext` to `SHARDS` pairs of a shard's number and its `ShardPart`s."""

    def expand(self, context: beam.PCollection) -> beam.PCollection:
        return (
            context
            | "Split" >> beam.FlatMap(_split)
            | "Spread" >> beam.GroupByKey()
            | "List photos and rows" >> beam.FlatMapTuple(_perform)
            | "Join" >> beam.GroupByKey()
        )


def _split(context: RunContext) -> Iterator[tuple[int, Any]]:
    ledger, sources = context.ledger, context.sources
    light = RunContext(ledger, replace(context.run, roots=()), replace(sources, named=()))
    folders = sources.folders | sources.emptied  # The latter for their files of other kinds.
    remote, segments = sorted(filter(files.is_remote, folders)), ledger.list_segments()
    paths = [file.path for file in segments]
    tasks: list[Callable[[], Parts]] = [
        # One task for all that is local, since links may lead from any of it to the same file.
        partial(_list, sources, sorted(folders.difference(remote))),
        *(partial(_list, light.sources, remote[i::_LISTING_TASKS]) for i in range(min(len(remote), _LISTING_TASKS))),
        *(partial(_read_rows, ledger, share, paths) for share in batches(segments, BATCH_BYTES)),
        partial(_broadcast, ShardPart(light)),
    ]
    return enumerate(tasks)


def _perform(_key: int, tasks: Iterable[Any]) -> Parts:
    for task in tasks:
        yield from task()


def _broadcast(part: ShardPart) -> Parts:
    return ((shard, part) for shard in range(SHARDS))


def _list(sources: Sources, folders: Sequence[str]) -> Parts:
    """List some of the folders, and any named files."""
    summary = RunSummary()
    unreadable: list[str] = []
    seen: set[str] = set()

    def listing() -> Iterator[ListedFile]:
        yield from sources.list_named(summary, seen)
        for folder in folders:
            try:
                yield from sources.list_folder(folder, summary, unreadable, seen)
            except MissingFileError:
                if folder not in sources.emptied:
                    raise

    yield from _shard_listing(listing())
    if unreadable:
        yield from _broadcast(ShardPart(unreadable=unreadable))
    yield 0, ShardPart(summary=summary)


def _shard(photo: bytes) -> int:
    return zlib.crc32(photo) % SHARDS


def _shard_listing(listing: Iterable[ListedFile]) -> Parts:
    parts: defaultdict[int, ShardPart] = defaultdict(ShardPart)
    for count, file in enumerate(listing, 1):
        parts[_shard(os.fsencode(f"{file.root}/{file.path}"))].listed.append(tuple(file))
        if count % _LISTED_AT_ONCE == 0:
            yield from parts.items()
            parts.clear()
    yield from parts.items()


def _read_rows(ledger: Ledger, share: Sequence[FileInfo], listed: Sequence[str]) -> Parts:
    try:
        headers = read_headers(ledger, [ledger.open_segment(file, lazily=True) for file in share])
    except MissingFileError:  # Compacted since the listing.
        if not (segments := ledger.open_segments(share, listed)):
            return
        headers = read_headers(ledger, segments)
    shards = np.fromiter(map(_shard, headers["photo"].to_pylist()), int)
    for shard in set(shards.tolist()):
        yield shard, ShardPart(headers=headers.filter(shards == shard))
