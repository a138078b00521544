"""Begins a run and finds, on workers, which photos it has to read."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.window import GlobalWindows

from odd_core.storage.ledger.comparison import WorkItem, compare
from odd_core.storage.ledger.origins import with_origins
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.segments import ROW_GROUP, Ledger
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.listing import ListedFile, Selection
from odd_transforms import monitor
from odd_transforms.incremental.processor import PhotoProcessor
from odd_transforms.incremental.segments import SegmentWriter
from odd_transforms.incremental.shards import GatherShards, RunContext, ShardPart

_PHOTOS_A_BATCH = 16
_SIZE_MODULUS = 61  # A prime, since many cameras pad their files to a power of two.
_TOMBSTONES_A_SEGMENT = 50_000


@dataclass(frozen=True)
class Plan:
    """A run that has begun, and what the comparison made of its photos."""

    run: Run
    summary: RunSummary


class PlanRun(beam.PTransform):
    """Records a run, lists its photos, compares them with a ledger, and writes tombstones for those that have gone.

    Takes a collection of one `Run`. Returns the `WorkItem` files, spread over the workers, and a collection of one
    `Plan`, which is complete before the first file appears.
    """

    def __init__(self, ledger: Ledger, selection: Selection, processor: PhotoProcessor) -> None:
        super().__init__()
        self._ledger, self._selection, self._processor = ledger, selection, processor

    def expand(self, run: beam.PCollection) -> tuple[beam.PCollection, beam.PCollection]:
        context = run | "Begin" >> beam.Map(_begin, self._ledger, self._selection, self._processor)
        compare = beam.ParDo(_Compare(self._ledger)).with_output_types(tuple[int, Any])
        compared = context | GatherShards() | "Compare" >> compare.with_outputs("summary", main="by_size")
        plan = context | "Announce" >> beam.Map(_announce, beam.pvalue.AsIter(compared.summary))
        spread = (
            compared.by_size
            | "Join by size" >> beam.GroupByKey()
            | "Trace moved files" >> beam.FlatMap(_trace).with_output_types(tuple[int, Any])
            | "Spread" >> beam.GroupByKey()
        )
        return spread | "After the plan" >> beam.FlatMap(_unbatch, beam.pvalue.AsSingleton(plan)), plan


def _begin(run: Run, ledger: Ledger, selection: Selection, processor: PhotoProcessor) -> RunContext:
    sources = selection.resolve(ledger.folder)
    run = processor.identify(replace(run, roots=sources.paths))
    return RunContext(ledger, Runs(ledger.folder, ledger.kind).begin(run), sources)


class _Compare(beam.DoFn):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def start_bundle(self) -> None:
        self._tombstones = SegmentWriter(self._ledger, _TOMBSTONES_A_SEGMENT)
        self._origins: list[pa.Table] = []  # Sent on together, since each table has a cost of its own.

    def process(self, element: tuple[int, Iterable[ShardPart]]) -> Iterator[Any]:
        parts = list(element[1])
        context = next(part.context for part in parts if part.context)
        result = compare(
            context.run,
            context.sources,
            listed=(ListedFile(*file) for part in parts for file in part.listed),
            headers=[part.headers for part in parts if part.headers is not None],
            unreadable={path for part in parts for path in part.unreadable},
        )
        for tombstone in result.tombstones:
            self._tombstones.add(tombstone)
        yield from _pending_by_size(result.pending)
        if result.origins:
            self._origins.append(result.origins)
        yield beam.pvalue.TaggedOutput(
            "summary", RunSummary.sum([result.summary, *(p.summary for p in parts if p.summary)])
        )

    def finish_bundle(self) -> Iterator[Any]:
        self._tombstones.flush()
        if self._origins:
            yield from map(
                GlobalWindows.windowed_value, _origins_by_size(pa.concat_tables(self._origins).combine_chunks())
            )


@dataclass
class _SizeShard:
    """Files to read, and rows that they may have left behind at other paths. A move keeps a file's size."""

    pending: list[WorkItem] = field(default_factory=list)
    origins: pa.Table | None = None


def _pending_by_size(pending: Iterable[WorkItem]) -> Iterable[tuple[int, _SizeShard]]:
    shards: defaultdict[int, _SizeShard] = defaultdict(_SizeShard)
    for item in pending:
        shards[item.file.size % _SIZE_MODULUS].pending.append(item)
    return shards.items()


def _origins_by_size(origins: pa.Table) -> Iterator[tuple[int, _SizeShard]]:
    shards = origins["size"].fill_null(0).to_numpy() % _SIZE_MODULUS
    for shard in set(shards.tolist()):
        yield shard, _SizeShard(origins=origins.filter(shards == shard))


def _trace(group: tuple[int, Iterable[Any]]) -> Iterable[tuple[int, list[WorkItem]]]:
    shard, parts = group[0], list(group[1])
    pending = [item for part in parts for item in part.pending]
    return _batches(shard, with_origins(pending, [part.origins for part in parts if part.origins]) if pending else [])


def _batches(shard: int, pending: Sequence[WorkItem]) -> Iterable[tuple[int, list[WorkItem]]]:
    """Small keyed batches. Files that may reuse rows stored together share a key, so that those are read once."""
    batches = defaultdict(list)
    for number, each in enumerate(pending):
        if earlier := each.reusable:
            key = -1 - zlib.crc32(f"{earlier.segment}/{earlier.row // ROW_GROUP}".encode())
        else:
            key = number // _PHOTOS_A_BATCH * _SIZE_MODULUS + shard
        batches[key].append(each)
    return batches.items()


def _announce(context: RunContext, summaries: Iterable[Any]) -> Plan:
    plan = Plan(context.run, RunSummary.sum(summaries))
    monitor.watcher.planned(plan.run, plan.summary)
    return plan


def _unbatch(group: tuple[int, Iterable[Any]], _plan: Plan) -> Iterator[WorkItem]:
    for batch in group[1]:
        yield from batch
