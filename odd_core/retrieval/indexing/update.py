"""The steps that bring an inverted file up to date with its ledger. Each may be killed, or run twice at once."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odd_core.io import files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.retrieval.indexing.collection import COLUMNS, Collection
from odd_core.retrieval.indexing.generations import Generation, restrict
from odd_core.retrieval.indexing.inverted import InvertedSegment
from odd_core.retrieval.indexing.postings import check_size
from odd_core.retrieval.indexing.rows import keys_of, ledger_of
from odd_core.retrieval.indexing.words import is_outgrown, learn_words, words_for
from odd_core.storage.ledger.headers import rank
from odd_core.storage.ledger.segments import Segment, batches

SHARE_BYTES = 32 << 20
"""How much of the ledger one task reads, and so what one segment of the inverted file covers."""
SMALL_SEGMENT = 1_000_000  # postings
MIN_SMALL_SEGMENTS = 8


@dataclass(frozen=True)
class LedgerSlice:
    """One task's part of a ledger: row numbers by segment."""

    index: str
    rows: dict[FileInfo, np.ndarray]

    def read(self) -> Collection:
        return Collection(self._tables())

    def _tables(self) -> Iterator[pa.Table]:
        ledger = ledger_of(self.index)
        for file, rows in self.rows.items():
            with suppress(MissingFileError):  # Another run has compacted it, and goes on to invert what it wrote.
                table = ledger.open_segment(file).read(["path", *COLUMNS]).take(rows)
                yield table.rename_columns({"path": "photo"})


@dataclass(frozen=True)
class IndexPlan:
    """What an index holds, and the work that its inverted file needs."""

    index: str
    features: int
    generation: Generation | None
    """None if words have to be learnt first."""
    shares: list[LedgerSlice]
    """The rows that the generation does not cover."""

    @classmethod
    def of(cls, index: str) -> Self:
        segments, live, features = _live_rows(index)
        generation = Generation.current(index)
        if generation and (generation.discard_if_damaged() or is_outgrown(generation.learnt_for, features)):
            generation = None
        inverted = generation.segments(on_damage=files.delete) if generation else {}
        covered = {key for segment in inverted.values() for key in segment.keys}
        rows = np.sort(np.array([row for key, row in live.items() if key not in covered], int))
        return cls(index, features, generation, list(_shares(index, segments, rows)))

    def with_words(self, signatures: np.ndarray) -> Self:
        """Begin a generation with words learnt from a sample, unless the present one will do."""
        if self.generation:
            return self
        tree = learn_words(signatures, words_for(self.features))
        return replace(self, generation=Generation.create(self.index, tree, self.features))


def invert(share: LedgerSlice, generation: Generation) -> None:
    with suppress(MissingFileError):  # A later generation has replaced this one.
        collection = share.read()
        generation.add(InvertedSegment.of(collection, generation.tree(), collection.keys))


def publish(generation: Generation) -> None:
    """Make a generation current. Then merge its small segments, and rewrite those that are mostly not needed."""
    generation.publish()
    restrict(generation.index)
    _, unclaimed, _ = _live_rows(generation.index)
    segments = generation.segments()
    needed = {
        path: {key: count for key, count in segment.files.items() if unclaimed.pop(key, None) is not None}
        for path, segment in segments.items()
    }
    small = [path for path, segment in segments.items() if len(segment.postings.items) < SMALL_SEGMENT]
    wasteful = [path for path, segment in segments.items() if 2 * len(needed[path]) <= len(segment.keys)]
    for group in [small] if len(small) >= MIN_SMALL_SEGMENTS else [[path] for path in wasteful]:
        parts = [segments[path] for path in group]
        if kept := {key: count for path in group for key, count in needed[path].items()}:
            generation.add(InvertedSegment.merge(parts, kept, len(parts[0].postings.starts) - 1))
        for path in group:
            files.delete(path)


def _live_rows(index: str) -> tuple[list[Segment], dict[str, int], int]:
    """The ledger's segments; for each key that counts, a row with it, numbered through them; and their features."""
    ledger, headers = ledger_of(index), None
    while headers is None:
        with suppress(MissingFileError):
            segments = [ledger.open_segment(file, lazily=True) for file in ledger.list_segments()]
            if not segments:
                return [], {}, 0
            headers = ledger.headers(segments, ["content_hash", "checksum", "feature_counts"])
    _, winners, missing = rank(headers)
    rows = winners[~missing & headers["checksum"].is_valid().to_numpy()[winners]]
    live = dict(zip(keys_of(headers.take(rows)), rows.tolist(), strict=True))
    counts = pc.list_flatten(headers["feature_counts"].take(np.fromiter(live.values(), int))).to_numpy()
    check_size(len(counts))
    return segments, live, int(counts.sum())


def _shares(index: str, segments: list[Segment], rows: np.ndarray) -> Iterator[LedgerSlice]:
    firsts = np.cumsum([0, *map(len, segments)])
    parts = zip(segments, np.split(rows, np.searchsorted(rows, firsts[1:])), firsts, strict=False)
    wanted = {segment.file: own - first for segment, own, first in parts if len(own)}
    return (LedgerSlice(index, {file: wanted[file] for file in batch}) for batch in batches(wanted, SHARE_BYTES))
