"""Which rows `odd export --since` has to send, so that a series of such exports misses none."""

import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from odd_core.storage.ledger.runs import time_in_id
from odd_core.storage.results import Results, Row
from odd_core.storage.results.corrected import CorrectedResults

WRITE_SLACK = timedelta(hours=1)
"""How long before it becomes visible a row may have been stamped, for a slow upload or a worker's clock."""


@dataclass(frozen=True)
class Increment:
    """The changes after some moment.

    A row bears the time at which its run began. The rows of a run that was still going at that moment would look too
    old, so they are selected by when they were stored. That way a killed run's rows are not sent again for ever.
    """

    start: datetime
    late: frozenset[str]
    """The photos that may have gained a row after `start` from a run that began before it."""
    next_run: str | None
    """The run that the next export should start after. None if no run has finished since."""

    @classmethod
    def after(cls, start: datetime, results: Results) -> Self:
        """Call this before reading rows and marks, or what comes between would count as sent."""
        ends = {run.id: run.finished for run in results.runs() if run.finished}
        last = max(ends, key=ends.__getitem__, default=None)
        done = [run_id for run_id, finished in ends.items() if finished <= start]
        return cls(start, _late_photos(results, start, done), last if last and ends[last] >= start else None)

    def holds(self, row: Row, corrected: CorrectedResults) -> bool:
        return row.photo in self.late or corrected.updated(row) > self.start


def end_of(run_id: str, results: Results) -> datetime | None:
    """When a run finished, or else a time before that. None if this is no run's id."""
    run = results.run(run_id)
    return (run.finished or run.time) if run else time_in_id(run_id)


def _late_photos(results: Results, start: datetime, done: list[str]) -> frozenset[str]:
    ledger = results.ledger
    if not (segments := ledger.open_segments()):
        return frozenset()
    headers = ledger.headers(segments, ["stored"])
    stored = pc.coalesce(headers["stored"], headers["time"])  # Rows of format 1 do not say.
    recent = pc.greater(pc.add(stored, WRITE_SLACK), start)
    unfinished = pc.invert(pc.is_in(headers["run"], pa.array(done, pa.string())))
    late = headers.filter(pc.and_(pc.and_(recent, unfinished), pc.less_equal(headers["time"], start)))
    return frozenset(map(os.fsdecode, late["photo"].to_pylist()))
