"""Says what an incremental run is about to do, and shows how far it is."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from odd_core.storage.ledger.runs import Run
from odd_core.storage.ledger.summary import RunSummary
from odd_pipelines.cli import console
from odd_pipelines.cli.run_summary import describe_plan, to_read
from odd_transforms import monitor

LOG_LINE_SECONDS = 30
"""How often progress is printed where stderr is not a terminal."""


@contextmanager
def watch() -> Iterator[None]:
    """Follow the `UpdateLedger` steps that run in this process during the block."""
    before, monitor.watcher = monitor.watcher, (progress := _Progress())
    try:
        yield
    finally:
        monitor.watcher = before
        progress.close()


class _Progress(monitor.Watcher):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bar: Any = None
        self._done = self._total = 0
        self._said = time.monotonic()

    def planned(self, run: Run, plan: RunSummary) -> None:
        console.say(describe_plan(plan))
        self.expect(to_read(plan))

    def expect(self, total: int) -> None:
        self._total, self._said = total, time.monotonic()
        if self._total and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
            self._bar = progress.Progress(
                *columns,
                console=Console(stderr=True, soft_wrap=True),
                transient=True,
                refresh_per_second=4,
                redirect_stdout=sys.stdout.isatty(),  # It would go to stderr, above the bar.
            )
            self._task = self._bar.add_task("", total=self._total)
            self._bar.start()

    def advanced(self) -> None:
        with self._lock:
            self._done += 1
            if self._bar:
                self._bar.advance(self._task)
            elif time.monotonic() - self._said >= LOG_LINE_SECONDS:
                self._said = time.monotonic()
                console.say(f"{self._done:,} of {self._total:,} done")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
