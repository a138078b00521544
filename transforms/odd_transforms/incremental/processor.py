"""What a kind of run does with each file."""

from typing import Any

from odd_core.storage.ledger.comparison import WorkItem
from odd_core.storage.ledger.headers import RowHeader
from odd_core.storage.ledger.runs import Run


class PhotoProcessor:
    """Computes a result from each file. It is pickled to workers and called from many threads.

    A `BrokenPhotoError` becomes an error row. Any other exception does too, but the next run tries again.
    """

    def identify(self, run: Run) -> Run:
        """Called once, before a run is recorded, to fill in what takes reading a file, such as the model's id."""
        return run

    def prepare(self, run: Run) -> None:
        """Called on each worker before a run's first file. An exception here fails the run."""

    def photo(self, item: WorkItem, data: bytes) -> Any:
        """Holds a core, so it must not wait for storage."""
        raise NotImplementedError

    def video(self, item: WorkItem, local_path: str) -> Any:
        raise NotImplementedError

    def finish(self, header: RowHeader, result: Any) -> Any:
        """The file's output: for a ledger, the values of its own columns. Holds no core, so it may wait for storage."""
        return result

    def finds(self, run: Run, result: Any) -> tuple[str, ...]:
        """What the run's summary counts of one file's result."""
        return ()
