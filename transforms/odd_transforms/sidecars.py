"""Brings XMP sidecars in line with RESULTS."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any

import apache_beam as beam

from odd_core.storage.listing import Selection
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.changes import Changes
from odd_core.storage.tagging.names import both_names
from odd_core.storage.tagging.reconciliation import Reconciliation, Task, Written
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
        begin = beam.FlatMap(_begin, self._selection, self._results, self._tagging, self._dry_run, *signals)
        compared = (
            after.pipeline
            | beam.Impulse()
            | "Begin" >> begin
            | "Compare" >> beam.FlatMap(_compare).with_outputs(_WORK, main="batches")
        )
        written = compared.batches | beam.Reshuffle() | "Write" >> beam.Map(_write, self._dry_run)
        end = beam.Map(_end, beam.pvalue.AsIter(compared[_WORK]), beam.pvalue.AsIter(written))
        return after.pipeline | "Once" >> beam.Impulse() | "End" >> end


@dataclass(frozen=True)
class _Batch:
    """A class, so that it is pickled whole: Beam's own coder for text fails on file names that are not UTF-8."""

    items: list[Any]


def _begin(
    _impulse: bytes, selection: Selection, results: str, tagging: Tagging, dry_run: bool, *_signals: Any
) -> Iterator[Any]:
    work = Reconciliation.begin(selection, results, tagging, dry_run)
    if not monitor.stopping.is_set() and work.is_needed():
        yield work


def _compare(work: Any) -> Iterator[Any]:
    # Photos that share a sidecar are neighbours, and must take turns.
    shared = (list(same) for _, same in groupby(work.tasks(), key=lambda task: both_names(task.photo_tags.photo)[1]))
    while not monitor.stopping.is_set() and (batch := list(islice(shared, _BATCH))):
        yield _Batch(batch)
    yield beam.pvalue.TaggedOutput(_WORK, work)


def _write(batch: Any, dry_run: bool) -> Any:
    def write(tasks: list[Task]) -> list[Written]:
        return [] if monitor.stopping.is_set() else [task.perform(dry_run) for task in tasks]

    with ThreadPoolExecutor(_WAITS_AT_ONCE) as pool:
        return _Batch([*chain.from_iterable(pool.map(write, batch.items))])


def _end(_impulse: bytes, needed: Any, batches: Any) -> Any:
    written = [each for batch in batches for each in batch.items]
    listed = [each.change for each in written if each.change]
    for work in needed:
        listed += work.observations
        if not (work.dry_run or monitor.stopping.is_set()):
            work.end(written)
    changes = Changes.of(listed)
    for action, number in changes.counts.items():
        beam.metrics.Metrics.counter("odd", f"sidecars_{action}").inc(number)
    return changes
