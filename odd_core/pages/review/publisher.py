"""Carries a review's marks into sidecars and the report. Both read all rows, so no request waits for them."""

import threading
import time
from collections.abc import Callable

from odd_core.errors import OddError
from odd_core.pages.report import write_report
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.tagging.changes import Changes
from odd_core.storage.tagging.retagging import retag

_PAUSE_SECONDS = 2.0
_PAUSE_PER_SECOND_OF_WORK = 10  # With large results, this leaves the processor to the page.


class Publisher:
    """Works in a thread of its own from the first `notify` until `close`.

    Args:
        on_retag: Told what happened to sidecars. It may raise an OddError.
    """

    def __init__(self, published: CorrectedResults, on_retag: Callable[[Changes], None]) -> None:
        self._published = self._latest = published
        self._on_retag = on_retag
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self.problem: str | None = None
        """Why the last attempt failed. The marks themselves are stored."""

    def notify(self, latest: CorrectedResults) -> None:
        self._latest = latest
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        """Publish what is left, or raise an OddError."""
        self._closing.set()
        if self._thread.ident is not None:
            self._thread.join()
        self._publish()

    def _work(self) -> None:
        pause = _PAUSE_SECONDS
        while not self._closing.wait(pause):
            started = time.monotonic()
            try:
                self._publish()
            except OddError as error:
                self.problem = str(error)
            pause = max(_PAUSE_SECONDS, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - started))

    def _publish(self) -> None:
        if (latest := self._latest) is self._published:
            return
        # Opened again, since a run or another writer may have changed what the sidecars should say.
        folder = latest.results.folder
        changes = retag(self._published, CorrectedResults.open(folder))
        write_report(folder)
        self._published, self.problem = latest, None
        if changes:
            self._on_retag(changes)
