"""A place beside a run's output for what is too bulky to pass between its steps. Every worker can reach it."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from odd_core.io import files
from odd_core.io.filesystem import StorageError
from odd_core.io.parallel import parallel_map
from odd_core.io.run_ids import new_run_id

ABANDONED_AFTER = timedelta(days=2)
PARALLEL_REQUESTS = 16


@dataclass(frozen=True)
class Scratch:
    output: str
    run: str = field(default_factory=new_run_id)

    @property
    def folder(self) -> str:
        """Hidden, and shared by all runs that write this output."""
        parent, slash, name = self.output.rpartition("/")
        return f"{parent}{slash}.{name}.scratch"

    def put(self, data: bytes) -> str:
        """Store `data` under a new name, which is returned."""
        path = files.join(self.folder, f"{self.run}-{secrets.token_hex(8)}")
        try:
            files.write(path, data, durable=False)
        except StorageError as error:
            raise StorageError(
                f"{self.output}: cannot be written{str(error).removeprefix(files.plain(path))}"
            ) from error
        return path

    def clear(self) -> None:
        """Delete this run's files, and those that a killed run left. An overlapping run keeps its own."""
        abandoned = f"{datetime.now(UTC) - ABANDONED_AFTER:%Y%m%d}"  # a run's id begins with its date
        names = (file.path.rpartition("/")[2] for file in files.contents(self.folder))
        stale = [files.join(self.folder, name) for name in names if name.startswith(self.run) or name < abandoned]
        list(parallel_map(files.delete, stale, PARALLEL_REQUESTS))
        if not files.is_remote(self.folder):
            with suppress(OSError):
                Path(files.plain(self.folder)).rmdir()
