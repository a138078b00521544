"""What a run did to sidecars."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from odd_core.io import documents
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.history import sidecar_changes_path

MAX_LISTED = 10_000


class Action(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    DELETED = "deleted"
    SKIPPED = "skipped"
    FAILED = "failed"
    """It could not be read or written."""
    LEFT_BEHIND = "left_behind"
    SHADOWED = "shadowed"
    """It is new, and photo managers may read another in its place."""
    MARKED = "marked"
    """A tag that the user removed from it has become a mark."""


@dataclass(frozen=True)
class Change:
    sidecar: str
    action: Action
    added: Sequence[str] = ()
    removed: Sequence[str] = ()
    cause: str | None = None
    """What is the matter with it."""


@dataclass(frozen=True)
class Changes:
    counts: Counter[str] = field(default_factory=Counter)
    """Sidecars by `Action`."""
    listed: Sequence[Change] = ()
    """At most `MAX_LISTED` of them: those with a cause first, then by path."""

    @classmethod
    def of(cls, changes: Sequence[Change]) -> Self:
        first = heapq.nsmallest(MAX_LISTED, changes, key=lambda change: (change.cause is None, change.sidecar))
        return cls(Counter(change.action.value for change in changes), first)

    @classmethod
    def load(cls, results: str, run_id: str) -> Self:
        try:
            document = documents.load(sidecar_changes_path(results, run_id))
        except MissingFileError:
            return cls()
        listed = [Change(**change | {"action": Action(change["action"])}) for change in document["changes"]]
        return cls(Counter(document["counts"]), listed)

    def save(self, results: str, run_id: str, dry_run: bool) -> None:
        """A run with nothing to tell leaves no file. The others go when their runs' records are pruned."""
        if not self.counts:
            return
        document = {"dry_run": dry_run, "counts": self.counts, "changes": [*map(vars, self.listed)]}
        documents.save(sidecar_changes_path(results, run_id), document)
