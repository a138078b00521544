"""Pairs files that are new at their paths with the rows that they may have left behind elsewhere."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from odd_core.io import files
from odd_core.io.filesystem import StorageError
from odd_core.storage.ledger.comparison import PreviousRow, WorkItem, is_reusable, previous_rows

_READS_AT_ONCE = 8


def with_origins(pending: Sequence[WorkItem], origins: Sequence[pa.Table]) -> list[WorkItem]:
    """Give each file the one row that may be its own. The worker that reads the file confirms that by its hash.

    The size nearly always singles out a row. A file is hashed here only where rows of other contents share its size.
    """
    sizes = pa.array([item.file.size for item in pending], pa.int64())
    rows = (row for table in origins for row in previous_rows(table.filter(pc.is_in(table["size"], sizes))))
    by_size: defaultdict[int, dict[str | None, PreviousRow]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.effort):  # The most thorough stays.
        if is_reusable(row, pending[0].run):
            by_size[row.size][row.content_hash] = row

    def traced(item: WorkItem) -> WorkItem:
        candidates = by_size[item.file.size]
        origin = next(iter(candidates.values())) if len(candidates) == 1 else candidates.get(_hash(item.photo))
        return replace(item, origin=origin)

    settled: list[WorkItem] = []
    unsettled: list[WorkItem] = []
    for item in pending:
        (unsettled if item.file.size in by_size and not item.reusable else settled).append(item)
    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        return [*settled, *pool.map(traced, unsettled)]


def _hash(photo: str) -> str | None:
    try:
        return files.content_hash(photo)
    except (StorageError, OSError):  # The worker that reads it next reports why.
        return None
