"""The references that a vocabulary is fitted to: boundedly many, the same in whatever order and groups they arrive."""

import bisect
import hashlib
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from odd_core.detection.references import DescribedReference

FEWEST, MOST = 256, 4096  # pictures
_ONE_IN = 4  # between those bounds, which gives k-means 32 codes for each leaf

Source = TypeVar("Source")


@dataclass(frozen=True, order=True)
class Entry(Generic[Source]):
    """A reference without its bulk, which `source` leads to. Entries sort by their pictures, not by their names."""

    fingerprint: bytes
    object: str
    name: str
    features: tuple[int, ...]  # of each view
    preview_length: int
    source: Source = field(compare=False)

    @classmethod
    def of(cls, described: DescribedReference, source: Source) -> "Entry[Source]":
        reference, features = described.reference, tuple(len(view.features) for view in described.views)
        fingerprint = hashlib.sha256(described.preview.data).digest()
        return cls(fingerprint, reference.object, reference.name, features, len(described.preview), source)


@dataclass
class Sample(Generic[Source]):
    """The pictures of lowest fingerprint, each once, so that a placeholder under many objects cannot fill it."""

    lowest: list[Entry[Source]] = field(default_factory=list)
    references: int = 0  # how many were offered

    def add(self, entry: Entry[Source]) -> None:
        self.merge(Sample([entry], 1))

    def merge(self, other: "Sample[Source]") -> None:
        self.references += other.references
        for entry in other.lowest:
            at = bisect.bisect_left(self.lowest, entry.fingerprint, key=lambda each: each.fingerprint)
            if at < len(self.lowest) and self.lowest[at].fingerprint == entry.fingerprint:
                self.lowest[at] = min(self.lowest[at], entry)
            else:
                self.lowest.insert(at, entry)
                del self.lowest[MOST:]

    @property
    def pictures(self) -> int:
        """How many the sample stands for. Once it is full, repeated ones count too."""
        return len(self.lowest) if len(self.lowest) < MOST else self.references

    @property
    def chosen(self) -> list[Entry[Source]]:
        return self.lowest[: max(self.pictures // _ONE_IN, FEWEST)]
