"""Lets a launcher watch and stop steps that run in its own process. On a cluster, only the logs hear of them."""

import logging
import threading

from odd_core.storage.ledger.runs import Run
from odd_core.storage.ledger.summary import RunSummary


class Watcher:
    """Called from workers' threads."""

    def planned(self, run: Run, plan: RunSummary) -> None:
        """The photos have been listed and compared with earlier rows, and none has been read yet."""
        logging.getLogger("odd").info("Run %s: %s", run.id, dict(plan.counts))

    def expect(self, total: int) -> None:
        """So many files are about to be read."""

    def advanced(self) -> None:
        """One more file has been dealt with."""


watcher = Watcher()
stopping = threading.Event()
"""Once set, no further file is read. What was examined is stored, and the run ends in order."""
