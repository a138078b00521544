"""The forward file: the entries of all indexed files, in a few large arrays."""

import mmap
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odd_core.retrieval.indexing.colour import COLOUR_BINS
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.indexing.packed_frames import GEOMETRY_BYTES, unpack_geometry
from odd_core.retrieval.indexing.rows import FIELDS, keys_of

COLUMNS = ["content_hash", "size", *(field.name for field in FIELDS)]
_ARRAYS = ["signatures", "geometry", "colours"]
_SCHEMA = pa.schema([("content_hash", pa.string()), ("size", pa.int64()), *FIELDS])


@dataclass(frozen=True)
class IndexedFile:
    """Some bytes, and every path that holds them."""

    paths: tuple[str, ...]
    content_hash: str
    size: int
    width: int
    height: int
    taken: str | None
    duration: float | None
    """Seconds; None for a photo."""
    entries: range

    @property
    def is_video(self) -> bool:
        return self.duration is not None


class Collection:
    """Files and their entries, both numbered from 0 in the order of the rows.

    Args:
        tables: Ledger rows with COLUMNS and `photo`. Rows without features, which are errors, are left out.
        stored_bytes: About how large they are, which spares the arrays from being moved as they grow.
    """

    def __init__(self, tables: Iterable[pa.Table], stored_bytes: int = 0) -> None:
        self._paths: dict[str, list[bytes]] = {}
        arrays = {name: _Buffer(stored_bytes) for name in _ARRAYS}
        rows = [_SCHEMA.empty_table().drop_columns(_ARRAYS)]
        for table in tables:
            unseen = self._note_paths(table)
            for name, array in arrays.items():
                for chunk in unseen[name].chunks:
                    array.extend(_bytes_of(chunk))
            rows.append(unseen.select(rows[0].column_names).cast(rows[0].schema))
        self._rows = pa.concat_tables(rows)

        self.signatures = arrays["signatures"].used.view(np.uint64).reshape(-1, 2)
        self.colours = arrays["colours"].used.reshape(-1, COLOUR_BINS)
        self._geometry = arrays["geometry"].used.reshape(-1, GEOMETRY_BYTES)
        self._thumbnails = pc.list_flatten(self._rows["thumbnails"])
        self._sizes = np.column_stack([self._rows["width"].to_numpy(), self._rows["height"].to_numpy()])
        self.times: np.ndarray = pc.list_flatten(self._rows["times"]).to_numpy()
        self.feature_counts: np.ndarray = pc.list_flatten(self._rows["feature_counts"]).to_numpy()
        self.entry_counts: np.ndarray = pc.list_value_length(self._rows["times"]).to_numpy()
        self.file_of = np.repeat(np.arange(len(self._rows)), self.entry_counts)
        self.first_entries = _firsts(self.entry_counts)
        self.first_features = _firsts(self.feature_counts)

    def __len__(self) -> int:
        """The number of entries."""
        return len(self.file_of)

    @cached_property
    def keys(self) -> list[str]:
        return keys_of(self._rows)

    @cached_property
    def files(self) -> list[IndexedFile]:
        return self.files_numbered(np.arange(len(self._rows)))

    def files_numbered(self, numbers: np.ndarray) -> list[IndexedFile]:
        rows = self._rows.select(["content_hash", "size", "width", "height", "taken", "duration"]).take(numbers)
        return [
            IndexedFile(
                paths=tuple(sorted(map(os.fsdecode, self._paths[row["content_hash"]]))),
                entries=range(*self.first_entries[number : number + 2]),
                **row,
            )
            for number, row in zip(numbers, rows.to_pylist(), strict=True)
        ]

    def entry(self, number: int) -> IndexEntry:
        features = slice(*self.first_features[number : number + 2])
        points, frames = unpack_geometry(self._geometry[features])
        width, height = self._sizes[self.file_of[number]].tolist()
        time = float(self.times[number])
        return IndexEntry(
            signatures=self.signatures[features],
            points=points,
            frames=frames,
            colours=self.colours[number],
            thumbnail=self._thumbnails[int(number)].as_py(),
            width=width,
            height=height,
            time=None if np.isnan(time) else time,
        )

    def _note_paths(self, table: pa.Table) -> pa.Table:
        """Record each row's path under its content, and return the rows whose content is new."""
        unseen = np.zeros(len(table), bool)
        columns = table["photo"], table["content_hash"], table["checksum"]
        for row, (photo, content_hash, checksum) in enumerate(zip(*(c.to_pylist() for c in columns), strict=True)):
            if checksum is not None:
                unseen[row] = content_hash not in self._paths
                self._paths.setdefault(content_hash, []).append(photo)
        return table if unseen.all() else table.filter(unseen)


class _Buffer:
    """Bytes that grow. Unlike a bytearray, it fills without the GIL."""

    def __init__(self, room: int) -> None:
        self._room = _untouched(room)
        self.used = self._room[:0]

    def extend(self, more: np.ndarray) -> None:
        start, stop = len(self.used), len(self.used) + len(more)
        if stop > len(self._room):
            self._room = _untouched(2 * stop)
            self._room[:start] = self.used
        self._room[start:stop] = more
        self.used = self._room[:stop]


def _untouched(size: int) -> np.ndarray:
    """Takes memory only where written. NumPy would ask for huge pages, which were three times slower to get in a VM."""
    return np.frombuffer(mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY), np.uint8)


def _bytes_of(values: pa.BinaryArray) -> np.ndarray:
    """The values of a column, end to end, without a copy."""
    if not len(values):
        return np.empty(0, np.uint8)
    _, offsets, data = values.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[values.offset, values.offset + len(values)]]
    return np.frombuffer(data, np.uint8)[start:stop]


def _firsts(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
