"""Lists photos and a ledger's rows on workers, and brings each photo's listing and rows to the same shard.

They travel in bulk, as lists and Arrow tables: one Beam element a photo would take several times as long.
"""

import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from odd_core.errors import OddError
from odd_core.imaging.kinds import is_media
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
    folders, segments = sorted(sources.folders), ledger.list_segments()
    paths = [file.path for file in segments]
    tasks: list[Callable[[], Parts]] = [
        *(partial(_list_folders, light, folders[i::_LISTING_TASKS]) for i in range(min(len(folders), _LISTING_TASKS))),
        *(partial(_read_rows, ledger, share, paths) for share in batches(segments, BATCH_BYTES)),
        partial(_list_named, sources),
        partial(_broadcast, ShardPart(light)),
    ]
    return enumerate(tasks)


def _perform(_key: int, tasks: Iterable[Any]) -> Parts:
    for task in tasks:
        yield from task()


def _broadcast(part: ShardPart) -> Parts:
    return ((shard, part) for shard in range(SHARDS))


def _list_named(sources: Sources) -> Parts:
    summary = RunSummary()
    yield from _shard_listing(sources.list_named(summary))
    yield 0, ShardPart(summary=summary)


def _list_folders(context: RunContext, folders: Sequence[str]) -> Parts:
    summary, empty = RunSummary(), set(folders)
    unreadable: list[str] = []

    def listing() -> Iterator[ListedFile]:
        for folder in folders:
            for file in context.sources.list_folder(folder, summary, unreadable):
                empty.discard(folder)
                yield file

    yield from _shard_listing(listing())
    if empty:
        _refuse_emptied(context, empty)
    if unreadable:
        yield from _broadcast(ShardPart(unreadable=unreadable))
    yield 0, ShardPart(summary=summary)


def _refuse_emptied(context: RunContext, empty: Iterable[str]) -> None:
    known = Counter(context.sources.root_of(photo) for photo in context.ledger.photos() if is_media(photo))
    for folder in sorted(empty):
        if had := known[folder]:
            raise OddError(f"{folder}: has no photos, but had {had:,} before; is it mounted? Their rows are untouched")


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
