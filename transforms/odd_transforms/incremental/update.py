"""One incremental run on a ledger, from listing to summary."""

from collections.abc import Iterable

import apache_beam as beam

from odd_core.storage.ledger.compaction import compact
from odd_core.storage.ledger.history import prune_records
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.segments import Ledger
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.listing import Selection
from odd_transforms.incremental.planning import Plan, PlanRun
from odd_transforms.incremental.processing import ProcessFiles
from odd_transforms.incremental.processor import PhotoProcessor
from odd_transforms.incremental.segments import WriteSegments


class UpdateLedger(beam.PTransform):
    """Examines the selected files that a ledger lacks current rows for, and compacts it.

    Takes a collection of one `Run`, and returns it finished, with its summary, once everything is stored.
    """

    def __init__(
        self, ledger: Ledger, selection: Selection, processor: PhotoProcessor, threads: int | None = None
    ) -> None:
        super().__init__()
        self._ledger, self._selection, self._processor, self._threads = ledger, selection, processor, threads

    def expand(self, run: beam.PCollection) -> beam.PCollection:
        pending, plan = run | PlanRun(self._ledger, self._selection, self._processor)
        done = pending | ProcessFiles(self._processor, self._ledger, self._threads) | WriteSegments(self._ledger)
        return plan | "Compact and summarise" >> beam.Map(_finish, self._ledger, beam.pvalue.AsIter(done))


def _finish(plan: Plan, ledger: Ledger, summaries: Iterable[RunSummary]) -> Run:
    runs, summary = Runs(ledger.folder, ledger.kind), RunSummary.sum([plan.summary, *summaries])
    compact(ledger, live_rows=summary.counts["listed"] if summary.is_idle else 0)
    run = runs.finish(plan.run, summary)
    prune_records(runs, run)
    return run
