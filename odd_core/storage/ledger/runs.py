"""The record that each run leaves: when it listed, what it looked with, and how it ended."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Self

from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.summary import RunSummary

_LATEST = "latest-run.json"
_READS_AT_ONCE = 8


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
        for kind, _ in _records(folder):
            return cls(folder, kind)
        raise OddError(f"{folder}: holds neither results nor an index")

    def begin(self, run: Run) -> Run:
        """Record a run that is about to list photos, and return it with its place in the order."""
        run = replace(run, time=self.next_time())
        self.save(run)
        return run

    def finish(self, run: Run, summary: RunSummary) -> Run:
        run = replace(run, finished=max(datetime.now(UTC), run.time), summary=summary)
        self.save(run)
        return run

    def next_time(self) -> datetime:
        """Now, or just after the latest run if a clock went back."""
        now, latest = datetime.now(UTC), self.latest()
        return max(now, (latest.finished or latest.time) + timedelta(microseconds=1)) if latest else now

    def save(self, run: Run) -> None:
        document = {"kind": self.kind, **vars(run), "time": run.time.isoformat()}
        document["finished"] = run.finished and run.finished.isoformat()
        document["summary"] = run.summary and run.summary.to_json()
        documents.save(self.path(run.id), document)
        latest = self.latest()
        if latest is None or latest.time <= run.time:
            documents.save(self.latest_path, document)

    def get(self, run_id: str) -> Run | None:
        """None if its record has been pruned, or is damaged."""
        return self._of_our_kind(_load(self.path(run_id)))

    def latest(self) -> Run | None:
        return self._of_our_kind(next(_records(self.folder), None))

    def ids(self) -> list[str]:
        """Of the runs that have a record, oldest first to within a second."""
        return _ids(self.folder)

    def all(self) -> list[Run]:
        """Those that have a record, oldest first."""
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return sorted(filter(None, pool.map(self.get, self.ids())), key=lambda run: (run.time, run.id))

    def path(self, run_id: str) -> str:
        return _path(self.folder, run_id)

    @property
    def latest_path(self) -> str:
        return files.join(self.folder, _LATEST)

    def _of_our_kind(self, record: tuple[str, Run] | None) -> Run | None:
        if record is None:
            return None
        kind, run = record
        if kind != self.kind:
            raise OddError(f"{self.folder}: holds odd's {kind}, not its {self.kind}")
        return run


def recorded_runs(folder: str) -> Iterator[Run]:
    """The runs on a folder of either kind, newest first. The newest may come twice."""
    return (run for _, run in _records(folder))


def time_in_id(run_id: str) -> datetime | None:
    """A time shortly before a run began, which outlasts its record."""
    with suppress(ValueError):
        if stamp := re.fullmatch(r"(\d{8}T\d{6}Z)-[0-9a-f]+", run_id):
            return datetime.fromisoformat(stamp[1])
    return None


def _records(folder: str) -> Iterator[tuple[str, Run]]:
    """Newest first. latest-run.json is only a copy, so the others stand in for it when it is lost or damaged."""
    if latest := _load(files.join(folder, _LATEST)):
        yield latest
    for _, same_second in groupby(reversed(_ids(folder)), key=time_in_id):
        records = filter(None, (_load(_path(folder, run_id)) for run_id in same_second))
        yield from sorted(records, key=lambda record: record[1].time, reverse=True)


def _ids(folder: str) -> list[str]:
    return documents.names(files.join(folder, "runs"))


def _path(folder: str, run_id: str) -> str:
    return files.join(folder, "runs", f"{run_id}.json")


def _load(path: str) -> tuple[str, Run] | None:
    """A run with the kind of its folder."""
    try:
        data = documents.load(path)
        known = {each.name: data[each.name] for each in fields(Run) if each.name in data}
        known["roots"] = tuple(data["roots"])
        known["time"] = datetime.fromisoformat(data["time"]).astimezone(UTC)
        known["finished"] = data["finished"] and datetime.fromisoformat(data["finished"]).astimezone(UTC)
        known["summary"] = data["summary"] and RunSummary.from_json(data["summary"])
        return data["kind"], Run(**known)
    except (MissingFileError, documents.DamagedFileError, KeyError, TypeError, ValueError):
        return None
