"""Compares a listing with a ledger: which photos need reading, and which have gone."""

import os
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from odd_core.imaging.kinds import is_media
from odd_core.io import files
from odd_core.storage.ledger.headers import LedgerRow, RowHeader, rank
from odd_core.storage.ledger.runs import Run
from odd_core.storage.ledger.segments import Ledger, Segment
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.listing import ListedFile, Sources

REASONS_TO_READ = ("new", "changed", "returned", "retried", "other_model", "other_settings", "more_effort")


class PreviousRow(NamedTuple):
    """What a ledger already holds of a photo, and where."""

    version: str
    size: int
    content_hash: str | None
    model: str
    settings: str
    effort: int
    error: str | None
    retry: bool
    segment: str
    row: int
    missing: bool


_NO_ROWS = pa.table({name: [] for name in ("photo", *PreviousRow._fields)})


@dataclass(frozen=True)
class WorkItem:
    """A file that a run has to read."""

    file: ListedFile
    run: Run
    earlier: PreviousRow | None = None
    origin: PreviousRow | None = None
    """The row of another path, from which this file may have been moved."""

    @property
    def photo(self) -> str:
        return files.join(self.file.root, self.file.path)

    @property
    def effort(self) -> int:
        """The run's, or the earlier row's if that was higher: a quicker search never replaces a thorough one."""
        return max(self.run.effort, self.earlier.effort) if self.has_findings and self.earlier else self.run.effort

    @property
    def has_findings(self) -> bool:
        return self.earlier is not None and self.earlier.error is None

    @property
    def reusable(self) -> PreviousRow | None:
        """A stored row that will do if the file turns out to hold the same bytes."""
        row = self.origin or self.earlier
        return row if row and row.size == self.file.size and is_reusable(row, self.run) else None

    def header(self, content_hash: str | None = None, error: str | None = None, retry: bool = False) -> RowHeader:
        (root, path, size, version, _), run = self.file, self.run
        return RowHeader(
            root,
            path,
            run.id,
            run.time,
            size,
            version,
            content_hash,
            run.model,
            run.settings,
            self.effort,
            error,
            retry,
        )


@dataclass
class ListingDiff:
    pending: list[WorkItem] = field(default_factory=list)
    tombstones: list[LedgerRow] = field(default_factory=list)
    origins: pa.Table | None = None
    """The rows whose files were not seen at their paths, and so may have moved, with the fields of `PreviousRow`."""
    summary: RunSummary = field(default_factory=RunSummary)


def read_headers(ledger: Ledger, segments: Sequence[Segment]) -> pa.Table:
    """The columns that `compare` needs."""
    headers = ledger.headers(segments, ["size", "content_hash", "error"])
    lengths = [len(segment) for segment in segments]
    numbers = np.repeat(np.arange(len(segments), dtype=np.int32), lengths)
    paths = pa.array([segment.file.path.rpartition("/")[2] for segment in segments])
    headers = headers.append_column("segment", paths.take(numbers))
    return headers.append_column(
        "row", pa.array(np.concatenate([np.arange(length) for length in lengths]))
    ).combine_chunks()


def compare(
    run: Run, sources: Sources, listed: Iterable[ListedFile], headers: Sequence[pa.Table], unreadable: Set[str]
) -> ListingDiff:
    """Decide about a share of the photos, given all their listings and rows.

    Args:
        unreadable: Paths that could not be listed. Nothing at or below them is taken for gone.
    """
    winners = _winners(pa.concat_tables(headers)) if headers else _NO_ROWS
    photos = list(map(os.fsdecode, winners["photo"].to_pylist()))
    known = dict(zip(photos, previous_rows(winners), strict=True))
    present = {files.join(file.root, file.path): file for file in sorted(listed, key=lambda file: file.wanted)}
    result = ListingDiff()
    counts = result.summary.counts

    for photo, file in present.items():
        earlier = known.pop(photo, None)
        if not file.wanted:
            continue
        reason = _reason(file, earlier, run)
        counts["listed"] += 1
        counts[reason] += 1
        if reason in REASONS_TO_READ:
            result.pending.append(WorkItem(file, run, earlier))

    replaced = {item.photo for item in result.pending if item.earlier and item.earlier.version != item.file.version}
    unseen = np.array([photo in known or photo in replaced for photo in photos], bool)
    result.origins = winners.select(PreviousRow._fields).filter(unseen)

    for photo, earlier in known.items():
        if earlier.missing or not is_media(photo):
            continue
        if fate := _fate(photo, sources, unreadable):
            root, _, name = photo.rpartition("/")
            result.tombstones.append(LedgerRow(RowHeader(root, name, run.id, run.time, gone=True)))
            counts[fate] += 1
        elif sources.emptied and (folder := sources.rules.root_of(photo, sources.emptied)):
            result.summary.emptied[folder] += 1
    return result


def _fate(photo: str, sources: Sources, unreadable: Set[str]) -> str | None:
    """Why a photo that has a row but was not listed is to be hidden, if it is."""
    if sources.root_of(photo):
        return "gone" if unreadable.isdisjoint(files.lineage(photo)) else None
    if sources.excludes(photo):
        return "excluded"
    # A shell's glob names only what is still there.
    return "gone" if photo.rpartition("/")[0] in sources.named_in and not os.path.lexists(photo) else None


def _winners(headers: pa.Table) -> pa.Table:
    _, rows, missing = rank(headers)
    return headers.take(rows).append_column("missing", pa.array(missing))


def previous_rows(table: pa.Table) -> Iterator[PreviousRow]:
    return map(PreviousRow, *(table[name].to_pylist() for name in PreviousRow._fields))


def _reason(file: ListedFile, earlier: PreviousRow | None, run: Run) -> str:
    if earlier is None:
        return "new"
    if earlier.missing:
        return "returned"
    if earlier.version != file.version:
        return "changed"
    if earlier.retry:
        return "retried"
    if stale := _stale_reason(earlier, run):
        return "stale" if run.only_new else stale
    return "still_broken" if earlier.error else "unchanged"


def is_reusable(row: PreviousRow, run: Run) -> bool:
    """Whether a run would accept a row's findings for a file with the same bytes."""
    return row.error is None and (run.only_new or not _stale_reason(row, run))


def _stale_reason(earlier: PreviousRow, run: Run) -> str | None:
    if earlier.model != run.model:
        return "other_model"
    if earlier.settings != run.settings:
        return "other_settings"
    return "more_effort" if earlier.effort < run.effort else None
