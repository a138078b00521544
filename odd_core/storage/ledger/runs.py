"""The record that each run leaves: when it listed, what it looked with, and how it ended."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.summary import RunSummary

_LATEST = "latest-run.json"


@dataclass(frozen=True)
class Run:
    id: str
    model: str
    """A row is redone when this differs from the run's, as it is for `settings`."""
    settings: str = ""
    effort: int = 0
    """A row is redone only for a higher effort."""
    only_new: bool = False
    """Leave rows of other models, settings or efforts as they are."""
    roots: tuple[str, ...] = ()
    model_path: str | None = None
    min_score: float | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When it listed the photos. Rows are ordered by this, then by `id`."""
    finished: datetime | None = None
    error: str | None = None
    summary: RunSummary | None = None


@dataclass(frozen=True)
class Runs:
    """The runs on one folder, which holds `kind` of data: "results" or "index"."""

    folder: str
    kind: str

    @classmethod
    def find(cls, folder: str) -> Self:
        """The runs on an existing folder of either kind."""
        try:
            return cls(folder, documents.load(files.join(folder, _LATEST))["kind"])
        except MissingFileError:
            raise OddError(f"{folder}: holds neither results nor an index") from None

    def begin(self, run: Run) -> Run:
        """Record a run that is about to list photos, and return it with its place in the order."""
        run = replace(run, time=self.next_time())
        self.save(run)
        return run

    def finish(self, run: Run, summary: RunSummary) -> Run:
        run = replace(run, finished=datetime.now(UTC), summary=summary)
        self.save(run)
        return run

    def next_time(self) -> datetime:
        """Now, or just after the latest run if a clock went back."""
        now, latest = datetime.now(UTC), self.latest()
        return max(now, latest.time + timedelta(microseconds=1)) if latest else now

    def save(self, run: Run) -> None:
        document = {"kind": self.kind, **vars(run), "time": run.time.isoformat()}
        document["finished"] = run.finished and run.finished.isoformat()
        document["summary"] = run.summary and run.summary.to_json()
        documents.save(self.path(run.id), document)
        latest = self.latest()
        if latest is None or latest.time <= run.time:
            documents.save(self.latest_path, document)

    def get(self, run_id: str) -> Run | None:
        return self._load(self.path(run_id))

    def latest(self) -> Run | None:
        return self._load(self.latest_path)

    def all(self) -> list[Run]:
        """Oldest first."""
        runs = map(self.get, documents.names(files.join(self.folder, "runs")))
        return sorted(filter(None, runs), key=lambda run: (run.time, run.id))

    def path(self, run_id: str) -> str:
        return files.join(self.folder, "runs", f"{run_id}.json")

    @property
    def latest_path(self) -> str:
        return files.join(self.folder, _LATEST)

    def _load(self, path: str) -> Run | None:
        try:
            data: dict[str, Any] = documents.load(path)
        except MissingFileError:
            return None
        if (kind := data.pop("kind")) != self.kind:
            raise OddError(f"{self.folder}: holds odd's {kind}, not its {self.kind}")
        data["roots"] = tuple(data["roots"])
        data["time"] = datetime.fromisoformat(data["time"])
        data["finished"] = data["finished"] and datetime.fromisoformat(data["finished"])
        data["summary"] = data["summary"] and RunSummary.from_json(data["summary"])
        return Run(**data)
