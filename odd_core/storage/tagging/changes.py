"""What a run did to sidecars, in a form that workers can add up in any order."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from odd_core.io import documents, files

MAX_LISTED = 10_000


class Action(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    DELETED = "deleted"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Change:
    sidecar: str
    action: Action
    added: Sequence[str] = ()
    removed: Sequence[str] = ()
    cause: str | None = None
    """Why it was skipped."""


@dataclass(frozen=True)
class Changes:
    counts: Counter[str] = field(default_factory=Counter)
    """Sidecars by `Action`."""
    listed: Sequence[Change] = ()
    """At most `MAX_LISTED` of them: the skipped ones first, then by path."""

    @classmethod
    def of(cls, changes: Sequence[Change]) -> Self:
        return cls(Counter(change.action.value for change in changes), changes)

    @classmethod
    def sum(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        listed = (change for part in parts for change in part.listed)
        first = heapq.nsmallest(MAX_LISTED, listed, key=lambda change: (change.cause is None, change.sidecar))
        return cls(sum((part.counts for part in parts), Counter()), first)

    @classmethod
    def load(cls, path: str) -> Self:
        document = documents.load(path)
        listed = [Change(**change | {"action": Action(change["action"])}) for change in document["changes"]]
        return cls(Counter(document["counts"]), listed)

    def save(self, path: str, dry_run: bool) -> None:
        documents.save(path, {"dry_run": dry_run, "counts": self.counts, "changes": [*map(vars, self.listed)]})


def changes_path(results: str, run_id: str) -> str:
    return files.join(results, "sidecars", f"{run_id}.json")
