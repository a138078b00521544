"""Merges a ledger's small segments and drops rows that no longer count. Safe to kill and to run twice at once."""

from collections.abc import Sequence, Set
from contextlib import suppress

import numpy as np
import pyarrow as pa

from odd_core.io import disks, files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.storage.ledger.headers import rank
from odd_core.storage.ledger.segments import BATCH_BYTES, Ledger, Segment, batches

SMALL_BYTES = BATCH_BYTES // 2
MIN_SMALL_SEGMENTS = 16
MAX_WASTE = 0.25
"""The share of a segment's rows that may be needless before it is rewritten."""


def compact(ledger: Ledger, min_small_segments: int = MIN_SMALL_SEGMENTS, live_rows: int = 0) -> None:
    """Rewrite the segments that are small or wasteful, holding all rows' keys and one batch of segments in memory.

    Args:
        live_rows: How many rows are known to count. If those are nearly all, no key is read.
    """
    if not files.is_remote(ledger.folder):
        disks.sweep(ledger.segments_folder)
    with suppress(MissingFileError):  # Another run is at it.
        segments = [ledger.open_segment(file, lazily=True) for file in ledger.list_segments()]
        small = {segment.file for segment in segments if segment.file.size < SMALL_BYTES}
        if len(small) < min_small_segments:
            small = set()
        if small or (1 - MAX_WASTE) * sum(map(len, segments)) > live_rows:
            _compact(ledger, segments, small)


def _compact(ledger: Ledger, segments: Sequence[Segment], small: Set[FileInfo]) -> None:
    headers = ledger.headers(segments)
    starts = np.cumsum([0, *map(len, segments)])
    rows = {segment.file: slice(*starts[number : number + 2]) for number, segment in enumerate(segments)}
    needed = _needed(ledger, headers)
    chosen = {file for file in rows if file in small or needed[rows[file]].mean() <= 1 - MAX_WASTE}
    # Of two copies of a row, keep the one being rewritten: another compaction may be about to drop the other.
    # The other's segment is then rewritten too, or both copies would stay for ever.
    while 0 < len(chosen) < len(rows):
        is_left = np.repeat([file not in chosen for file in rows], np.diff(starts))
        order, before, needed = np.argsort(is_left, kind="stable"), needed, np.empty_like(needed)
        needed[order] = _needed(ledger, headers.take(order))
        displaced = {file for file, own in rows.items() if (before[own] & ~needed[own]).any()}
        if displaced <= chosen:
            break
        chosen |= displaced

    for batch in batches((s for s in segments if s.file in chosen and needed[rows[s.file]].any()), BATCH_BYTES):
        table = pa.concat_tables(segment.read().filter(needed[rows[segment.file]]) for segment in batch)
        ledger.write_segment(table, (segment.file.path for segment in batch))
    # Only now, since a row may have been dropped for its copy in a later batch.
    for file in sorted(chosen):
        files.delete(file.path)


def _needed(ledger: Ledger, headers: pa.Table) -> np.ndarray:
    """For each row, whether it holds a photo's findings or its place in the order."""
    last, winners, missing = rank(headers)
    needed = np.zeros(len(headers), bool)
    needed[last] = needed[winners[~missing] if ledger.holds_pictures else winners] = True
    return needed
