"""Merges a ledger's small segments and drops rows that no longer count. Safe to kill and to run twice at once."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from odd_core.io import disks, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.headers import rank
from odd_core.storage.ledger.segments import BATCH_BYTES, Ledger, Segment, batches

SMALL_BYTES = BATCH_BYTES // 2
MIN_SMALL_SEGMENTS = 16
SCOPE_BYTES = 64 << 20
"""How much one pass looks at, which bounds its memory. In a larger ledger it looks at small segments only."""


def compact(ledger: Ledger, min_small_segments: int = MIN_SMALL_SEGMENTS) -> None:
    if not files.is_remote(ledger.folder):
        disks.sweep(ledger.segments_folder)
    listed = ledger.list_segments()
    small = [file for file in listed if file.size < SMALL_BYTES]
    if len(small) < min_small_segments:
        return
    for scope in batches(listed if sum(file.size for file in listed) <= SCOPE_BYTES else small, SCOPE_BYTES):
        try:
            segments = [ledger.open_segment(file) for file in scope]
        except MissingFileError:
            return  # Another run is at it.
        _compact(ledger, segments)


def _compact(ledger: Ledger, segments: Sequence[Segment]) -> None:
    needed = _needed(ledger, segments)
    worth = [s for s in segments if s.file.size < SMALL_BYTES or needed[s.file.path].mean() <= 0.5]
    if len(worth) < len(segments):
        # Of two copies of a row, keep the one being rewritten: another compaction may be about to drop the other.
        needed = _needed(ledger, sorted(segments, key=lambda segment: segment not in worth))
    for batch in batches(worth, BATCH_BYTES):
        table = pa.concat_tables(segment.read().filter(needed[segment.file.path]) for segment in batch)
        if len(table):
            ledger.write_segment(table)
    # Only now, since a row may have been dropped for its copy in a later batch.
    for segment in worth:
        files.delete(segment.file.path)


def _needed(ledger: Ledger, segments: Sequence[Segment]) -> dict[str, np.ndarray]:
    """For each segment's rows, whether they hold a photo's findings or its place in the order."""
    ranking = rank(ledger.headers(segments))
    lengths = [len(segment) for segment in segments]
    needed = np.zeros(sum(lengths), bool)
    needed[ranking.last] = needed[ranking.winners] = True
    parts = np.split(needed, np.cumsum(lengths)[:-1])
    return {segment.file.path: part for segment, part in zip(segments, parts, strict=True)}
