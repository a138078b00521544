"""The columns that every ledger's rows have, and the rule that says which row of a photo counts."""

import functools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odd_core.io import files


class RowHeader(NamedTuple):
    root: str
    path: str
    """Relative to `root`."""
    run: str
    time: datetime
    """When the run listed the photos."""
    size: int | None = None
    version: str | None = None
    content_hash: str | None = None
    model: str | None = None
    settings: str | None = None
    effort: int = 0
    error: str | None = None
    retry: bool = False
    """The error may pass, so the next run tries again."""
    gone: bool = False
    """A tombstone: the photo was not in its folder."""

    @property
    def photo(self) -> str:
        return files.join(self.root, self.path)


# Paths are bytes because file names need not be valid in any encoding.
HEADER_SCHEMA = pa.schema(
    {
        "root": pa.binary(),
        "path": pa.binary(),
        "run": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        "size": pa.int64(),
        "version": pa.string(),
        "content_hash": pa.string(),
        "model": pa.string(),
        "settings": pa.string(),
        "effort": pa.int8(),
        "error": pa.string(),
        "retry": pa.bool_(),
        "gone": pa.bool_(),
    }
)


@dataclass(frozen=True)
class LedgerRow:
    """A row on its way into a ledger: its header, and values for the ledger's own columns."""

    header: RowHeader
    values: dict[str, Any] = field(default_factory=dict)


class Ranking(NamedTuple):
    """Row numbers in a table of headers, each array in the order of the photos' paths."""

    last: np.ndarray
    """Each photo's last row, which may be a tombstone."""
    winners: np.ndarray
    """The row that holds each photo's findings."""
    missing: np.ndarray
    """For each of `winners`, whether a later tombstone hides it."""


def rank(headers: pa.Table) -> Ranking:
    """Order each photo's rows by their run's listing time and id. Of equal rows, the first in the table counts.

    The last row wins, except that it yields to a more thorough search of the same file with the same model and
    settings, which overlapping runs can leave just before it.

    Args:
        headers: The header columns, and `photo`, the full path.
    """
    newest_first = [("time", "descending"), ("run", "descending"), ("gone", "ascending"), ("retry", "ascending")]
    order = pc.sort_indices(headers, [("photo", "ascending"), *newest_first]).to_numpy().astype(np.int64)
    is_last = _changes(headers, order, "photo")
    gone = headers["gone"].to_numpy()[order]
    missing = gone[is_last][np.cumsum(is_last) - 1]

    live = order[~gone]
    is_first = _changes(headers, live, "photo")
    if not is_first.all():
        search = np.cumsum(is_first | _changes(headers, live, "version", "model", "settings", "retry"))
        live = live[np.lexsort((-headers["effort"].to_numpy()[live], search))]
    return Ranking(order[is_last], live[is_first], missing[~gone][is_first])


def _changes(table: pa.Table, rows: np.ndarray, *columns: str) -> np.ndarray:
    """For each of `rows`, whether it differs from the one before in any of `columns`."""
    changed = np.zeros(len(rows), bool)
    changed[:1] = True
    for name in columns:
        values = table[name].take(rows)
        changed[1:] |= pc.not_equal(values[1:], values[:-1]).fill_null(True).to_numpy()
    return changed


def times(column: pa.ChunkedArray) -> list[datetime]:
    """A column of listing times. Few are distinct, which makes this much quicker than `to_pylist`."""
    return [_time(microseconds) for microseconds in column.cast(pa.int64()).to_pylist()]


@functools.lru_cache(maxsize=4096)
def _time(microseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
