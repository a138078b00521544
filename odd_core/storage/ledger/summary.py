"""What a run found and did, in a form that workers can add up in any order."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

MAX_PROBLEMS = 100


@dataclass
class RunSummary:
    counts: Counter[str] = field(default_factory=Counter)
    """Files by what became of them; docs/formats.md lists the keys."""
    finds: Counter[str] = field(default_factory=Counter)
    """Detections by object."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """Files of kinds that were not read, by suffix."""
    problems: dict[str, str] = field(default_factory=dict)
    """Causes by path, for the first `MAX_PROBLEMS` paths that could not be read."""
    emptied: Counter[str] = field(default_factory=Counter)
    """The folders that have no photo left, with how many rows each keeps."""

    @property
    def is_idle(self) -> bool:
        """Whether the run learnt nothing new of any photo."""
        return not any(self.counts[outcome] for outcome in ("examined", "reused", "broken", "gone", "excluded"))

    def add_problem(self, kind: str, path: str, cause: str) -> None:
        self.counts[kind] += 1
        self.problems[path] = cause.removeprefix(f"{path}: ")
        if len(self.problems) > MAX_PROBLEMS:
            del self.problems[max(self.problems)]

    @classmethod
    def sum(cls, tallies: Iterable[Self]) -> Self:
        total = cls()
        for tally in tallies:
            total.counts.update(tally.counts)
            total.finds.update(tally.finds)
            total.passed_over.update(tally.passed_over)
            total.emptied.update(tally.emptied)
            total.problems = dict(sorted((total.problems | tally.problems).items())[:MAX_PROBLEMS])
        return total

    def to_json(self) -> dict[str, Any]:
        return {name: dict(sorted(values.items())) for name, values in vars(self).items()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        counts, finds, passed_over = (Counter(data[name]) for name in ("counts", "finds", "passed_over"))
        return cls(counts, finds, passed_over, data["problems"], Counter(data.get("emptied")))
