"""Brings XMP sidecars in line with RESULTS."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any

import apache_beam as beam

from odd_core.formats.xmp.sidecar import PhotoTags
from odd_core.storage.listing import Selection
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.changes import Action, Change, Changes
from odd_core.storage.tagging.reconciliation import Reconciliation
from odd_core.storage.tagging.sidecars import reconcile
from odd_transforms import monitor
from odd_transforms.bounded import require_bounded

_WORK = "work"
_BATCH = 200
_WAITS_AT_ONCE = 4  # The work is mostly waiting for a disk or a bucket, and each wait holds one photo in memory.
_DEFAULTS = Tagging()


class WriteSidecars(beam.PTransform):
    """Gives the selected photos the sidecars that their rows in a results folder call for, and returns one `Changes`.

    Apply it to a pipeline, or to a collection to begin only once that is complete. It goes by the rows that count,
    whichever run wrote them, so it can be repeated, and makes up for a run that was cut short.
    """

    def __init__(self, selection: Selection, results: str, tagging: Tagging = _DEFAULTS, dry_run: bool = False) -> None:
        super().__init__()
        self._selection, self._results, self._tagging, self._dry_run = selection, results, tagging, dry_run

    def expand(self, after: Any) -> beam.PCollection:
        require_bounded(self, after)
        signals = [beam.pvalue.AsIter(after)] if isinstance(after, beam.PCollection) else []
        begin = beam.FlatMap(_begin, self._selection, self._results, self._tagging, *signals)
        compared = (
            after.pipeline
            | beam.Impulse()
            | "Begin" >> begin
            | "Compare" >> beam.FlatMap(_compare).with_outputs(_WORK, main="batches")
        )
        return (
            compared.batches
            | beam.Reshuffle()
            | "Write" >> beam.Map(_write, self._dry_run)
            | "Add up" >> beam.CombineGlobally(_add_up)
            | "End" >> beam.Map(_end, beam.pvalue.AsIter(compared[_WORK]), self._dry_run)
        )


@dataclass(frozen=True)
class _Batch:
    """A class, so that it is pickled whole: Beam's own coder for text fails on file names that are not UTF-8."""

    sidecars: list[tuple[str, list[PhotoTags]]]


def _begin(_impulse: bytes, selection: Selection, results: str, tagging: Tagging, *_signals: Any) -> Iterator[Any]:
    work = Reconciliation.begin(selection, results, tagging)
    if not monitor.stopping.is_set() and work.is_needed():
        yield work


def _compare(work: Any) -> Iterator[Any]:
    pending = work.unsettled()
    # Photos that share a sidecar are neighbours, and must take turns.
    shared = ((path, [photo_tags for _, photo_tags in same]) for path, same in groupby(pending, key=itemgetter(0)))
    while not monitor.stopping.is_set() and (batch := list(islice(shared, _BATCH))):
        yield _Batch(batch)
    yield beam.pvalue.TaggedOutput(_WORK, work)


def _write(batch: Any, dry_run: bool) -> Any:
    def write(path: str, photos: list[PhotoTags]) -> list[Change]:
        if monitor.stopping.is_set():
            return []
        return [change for photo_tags in photos if (change := reconcile(path, photo_tags, dry_run))]

    with ThreadPoolExecutor(_WAITS_AT_ONCE) as pool:
        changes = Changes.of([*chain.from_iterable(pool.map(write, *zip(*batch.sidecars, strict=True)))])
    for action, number in changes.counts.items():
        beam.metrics.Metrics.counter("odd", f"sidecars_{action}").inc(number)
    return changes


def _add_up(parts: Any) -> Any:
    return Changes.sum(parts)


def _end(changes: Any, needed: Any, dry_run: bool) -> Any:
    if not (dry_run or changes.counts[Action.SKIPPED] or monitor.stopping.is_set()):
        for work in needed:
            work.end()
    return changes
