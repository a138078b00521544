"""Writes rows into a ledger as they arrive."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.transforms.window import GlobalWindows

from odd_core.io.filesystem import StorageError
from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.segments import Ledger
from odd_core.storage.ledger.summary import RunSummary

# One bundle can be half of a collection, so these two bound what a crash loses.
SEGMENT_ROWS = 500
SEGMENT_SECONDS = 30.0


@dataclass(frozen=True)
class Outcome:
    """What became of one file."""

    status: Literal["examined", "reused", "broken", "unreadable", "interrupted"]
    header: RowHeader
    output: Any = None
    """From `PhotoProcessor.finish`; None after a failure."""
    store: bool = True
    finds: tuple[str, ...] = ()
    """The object of each detection that counts."""


class WriteSegments(beam.PTransform):
    """Stores the rows of `Outcome`s. Returns their `RunSummary` (none for no input) once all are stored."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    def expand(self, outcomes: beam.PCollection) -> beam.PCollection:
        return (
            outcomes
            | beam.ParDo(_Write(self._ledger)).with_output_types(RunSummary)
            | beam.CombineGlobally(_SumSummaries()).without_defaults()
        )


class _SumSummaries(beam.CombineFn):
    def create_accumulator(self) -> RunSummary:
        return RunSummary()

    def add_input(self, total: RunSummary, summary: RunSummary) -> RunSummary:
        return RunSummary.sum([total, summary])

    def merge_accumulators(self, totals: Iterable[RunSummary]) -> RunSummary:
        return RunSummary.sum(totals)

    def extract_output(self, total: RunSummary) -> RunSummary:
        return total


class SegmentWriter:
    """Collects rows, and stores them when they are many or the oldest has waited long enough."""

    def __init__(self, ledger: Ledger, max_rows: int = SEGMENT_ROWS, max_seconds: float = SEGMENT_SECONDS) -> None:
        self._ledger, self._max_rows, self._max_seconds = ledger, max_rows, max_seconds
        self._rows: list[LedgerRow] = []
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self.milliseconds: list[int] = []
        """How long each segment took to write."""

    def add(self, row: LedgerRow) -> None:
        with self._lock:
            self._rows.append(row)
            if len(self._rows) >= self._max_rows:
                self.flush()
            elif self._timer is None:
                # A timer, since the next row may be minutes away, behind a video.
                self._timer = threading.Timer(self._max_seconds, self._flush_in_background)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            if self._rows:
                started = time.perf_counter()
                self._ledger.append(self._rows)
                self._rows = []
                self.milliseconds.append(round(1000 * (time.perf_counter() - started)))

    def _flush_in_background(self) -> None:
        with suppress(StorageError):  # The rows stay, and the next flush reports it.
            self.flush()


class _Write(beam.DoFn):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def start_bundle(self) -> None:
        self._writer, self._summary = SegmentWriter(self._ledger), RunSummary()

    def process(self, outcome: Outcome) -> None:
        header, summary = outcome.header, self._summary
        if outcome.store:
            self._writer.add(LedgerRow(header, outcome.output or {}))
        if header.error:
            summary.add_problem(outcome.status, header.photo, header.error)
        else:
            summary.counts[outcome.status] += 1
        if outcome.finds:
            summary.counts["with_finds"] += 1
            summary.finds.update(outcome.finds)

    def finish_bundle(self) -> Iterator[Any]:
        self._writer.flush()
        for milliseconds in self._writer.milliseconds:
            Metrics.distribution("odd", "write_segment_ms").update(milliseconds)
        yield GlobalWindows.windowed_value(self._summary)
