"""A folder of immutable Parquet segments with rows about photos, which writers share without a lock.

Nothing is ever updated in place: a photo gains rows, and `headers.rank` says which of them counts. So a crash, a
retried bundle or two runs at once cost time, never a lost or doubled row.
"""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from odd_core.errors import OddError
from odd_core.io import access, documents, files
from odd_core.io.buckets import RangeReader
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.storage.ledger.headers import HEADER_SCHEMA, LedgerRow, rank, times
from odd_core.storage.ledger.moves import Moves

ROW_GROUP = 4096
BATCH_BYTES = 8 << 20
"""How much of the stored segments is unpacked at a time."""
_WORTH_RANGES_BYTES = 1 << 20
_RANKED_BY = ["run", "time", "version", "model", "settings", "effort", "retry", "gone"]
_REPETITIVE = ["root", "run", "time", "model", "settings", "effort", "error", "stored"]
_STORED = pa.field("stored", pa.timestamp("us", "UTC"))
"""When a row was first written, which can be days after its run listed the photos."""


@dataclass(frozen=True)
class Segment:
    """An open segment. Unless opened lazily, it stays readable if compaction deletes the file."""

    file: FileInfo
    parquet: pq.ParquetFile
    schema: pa.Schema
    """The ledger's. Rows of an earlier format are read into it, with nulls in the fields that they lack."""

    def __len__(self) -> int:
        return self.parquet.metadata.num_rows

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        with _damage_explained(self.file.path):
            return self._conformed(self.parquet.read(columns, use_threads=False), columns)

    def row_group(self, number: int, columns: Sequence[str]) -> pa.Table:
        with _damage_explained(self.file.path):
            return self._conformed(self.parquet.read_row_group(number, columns, use_threads=False), columns)

    def _conformed(self, table: pa.Table, columns: Sequence[str] | None) -> pa.Table:
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, columns))
        for field in schema:
            if field.name not in table.column_names:
                table = table.append_column(field, pa.nulls(len(table), field.type))
        return table.select(schema.names).cast(schema)


@dataclass(frozen=True)
class Ledger:
    """The segments in `folder`.

    Attributes:
        kind: "results" or "index"; a segment of another kind is refused.
        fields: Columns beside those of `RowHeader`. They are null in tombstones and in rows with an error.
        holds_pictures: The rows show what is in the photos. So they are no more readable than those, and are
            dropped when those have gone.
        view: Reads a whole segment.
    """

    folder: str
    kind: str
    fields: tuple[pa.Field, ...] = ()
    compression: str = "zstd"
    holds_pictures: bool = False
    view: files.View = files.view

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*HEADER_SCHEMA, _STORED, *self.fields])

    @property
    def segments_folder(self) -> str:
        return files.join(self.folder, "segments")

    def append(self, rows: Sequence[LedgerRow]) -> None:
        """Store rows as one new segment: all of them or none."""
        columns: dict[str, Any] = dict(
            zip(HEADER_SCHEMA.names, zip(*(r.header for r in rows), strict=True), strict=True)
        )
        for name in ("root", "path"):
            columns[name] = [os.fsencode(path) for path in columns[name]]
        for field in self.fields:
            columns[field.name] = [row.values.get(field.name) for row in rows]
        columns[_STORED.name] = pa.repeat(pa.scalar(datetime.now(UTC), _STORED.type), len(rows))
        self.write_segment(pa.table(columns, self.schema), (row.header.photo for row in rows if row.values))

    def readers(self, sources: Iterable[str]) -> access.Readers:
        """Who may read a file of this ledger that is made from some photos or segments."""
        return access.AccessLimits(self.folder).readers(sources) if self.holds_pictures else access.EVERYONE

    def write_segment(self, table: pa.Table, sources: Iterable[str] = ()) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(
            table.replace_schema_metadata({"odd.kind": self.kind, "odd.format": str(documents.FORMAT)}),
            sink,
            row_group_size=ROW_GROUP,
            compression=self.compression,
            use_dictionary=_REPETITIVE,
            write_statistics=False,
            write_page_checksum=True,
        )
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(8)}.parquet"
        access.write(files.join(self.segments_folder, name), sink.getvalue().to_pybytes(), self.readers(sources))

    def list_segments(self) -> list[FileInfo]:
        # A listing is no snapshot: it can miss both what a compaction deletes and what that wrote. A second one cannot.
        before = self._list()
        while not set(before) <= set(after := self._list()):
            before = after
        return after

    def _list(self) -> list[FileInfo]:
        return [file for file in files.contents(self.segments_folder) if file.path.endswith(".parquet")]

    def open_segment(self, file: FileInfo, lazily: bool = False) -> Segment:
        """Open `lazily` to download only the columns read, at the risk of a `MissingFileError` when reading them."""
        lazily = lazily and files.is_remote(file.path) and file.size > _WORTH_RANGES_BYTES
        contents = RangeReader(file) if lazily else pa.BufferReader(pa.py_buffer(self.view(file.path)))
        with _damage_explained(file.path):
            parquet = pq.ParquetFile(contents, page_checksum_verification=True, pre_buffer=lazily)
            metadata = parquet.metadata.metadata or {}
            documents.check_format(file.path, int(metadata[b"odd.format"]))
            if (kind := metadata[b"odd.kind"].decode()) != self.kind:
                raise OddError(f"{self.folder}: holds odd's {kind}, not its {self.kind}")
        return Segment(file, parquet, self.schema)

    def open_segments(self, share: Sequence[FileInfo] | None = None, others: Iterable[str] = ()) -> list[Segment]:
        """Open all segments, or a worker's `share` of a listing, following any that compaction has replaced since.

        Args:
            others: The rest of that listing's paths, which other workers read.
        """
        waiting = self.list_segments() if share is None else share
        seen, segments = set(others), []
        while waiting:
            vanished = False
            for file in waiting:
                seen.add(file.path)
                try:
                    segments.append(self.open_segment(file))
                except MissingFileError:
                    vanished = True
            waiting = [file for file in self.list_segments() if file.path not in seen] if vanished else []
        return segments

    def headers(self, segments: Sequence[Segment], columns: Sequence[str] = ()) -> pa.Table:
        """What `rank` needs of every row of some segments, and further `columns`. `photo` is where it is now."""
        moves = Moves.load(self.folder)
        wanted = list(dict.fromkeys(["root", "path", *_RANKED_BY, *columns]))
        tables = (segment.read(wanted) for segment in segments)
        return pa.concat_tables(
            table.append_column("photo", _photos(table, moves)).select(
                ["photo", *dict.fromkeys([*_RANKED_BY, *columns])]
            )
            for table in tables
        )

    def winners(
        self,
        columns: Sequence[str] | None = None,
        include_missing: bool = False,
        where: Callable[[str], bool] | None = None,
    ) -> Iterator[pa.Table]:
        """The row that counts for each photo, a few segments at a time; sorted by path within each table.

        Beside `columns` (by default all), the tables have `photo`, the full path as bytes, and `missing`.
        `where` chooses photos by that path.
        """
        segments = self.open_segments()
        if not segments:
            return
        photos, rows, missing = self._locate_winners(segments, include_missing)
        if where:
            chosen = np.flatnonzero([where(os.fsdecode(photo)) for photo in photos.to_pylist()])
            photos, rows, missing = photos.take(chosen), rows[chosen], missing[chosen]
        start = 0
        for batch in batches(segments, BATCH_BYTES):
            stop = start + sum(map(len, batch))
            (here,) = np.nonzero((start <= rows) & (rows < stop))
            if len(here):
                table = pa.concat_tables(segment.read(columns) for segment in batch).take(rows[here] - start)
                yield table.append_column("photo", photos.take(here)).append_column("missing", pa.array(missing[here]))
            start = stop

    def photos(self, include_missing: bool = False) -> list[str]:
        """The full paths of the photos that have a row, sorted."""
        segments = self.open_segments()
        photos = self._locate_winners(segments, include_missing)[0].to_pylist() if segments else []
        return [os.fsdecode(photo) for photo in photos]

    def photo_folders(self) -> list[str]:
        """The folders of the photos that have any row, sorted."""
        if not (segments := self.open_segments()):
            return []
        folders = pc.list_element(pc.split_pattern(self.headers(segments)["photo"], "/", max_splits=1, reverse=True), 0)
        return sorted(os.fsdecode(folder) or "/" for folder in folders.unique().to_pylist())

    def _locate_winners(
        self, segments: Sequence[Segment], include_missing: bool
    ) -> tuple[pa.ChunkedArray, np.ndarray, np.ndarray]:
        headers = self.headers(segments)
        _, rows, missing = rank(headers)
        if not include_missing:
            rows, missing = rows[~missing], missing[~missing]
        return headers["photo"].take(rows), rows, missing


def batches(items: Iterable[Any], limit: int) -> Iterator[list[Any]]:
    """Consecutive files or segments, in lists of at most `limit` bytes unless one alone is larger."""
    batch: list[Any] = []
    total = 0
    for item in items:
        size = item.file.size if isinstance(item, Segment) else item.size
        if batch and total + size > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


def _photos(table: pa.Table, moves: Moves) -> pa.Array:
    photos = pc.binary_join_element_wise(table["root"], table["path"], b"/")
    if not moves:
        return photos
    recorded = zip(photos.to_pylist(), times(table["time"]), strict=True)
    return pa.array([os.fsencode(moves.apply(os.fsdecode(photo), time)) for photo, time in recorded], pa.binary())


@contextmanager
def _damage_explained(path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise OddError(f"{path}: damaged; delete it, and the next run reads its photos again") from error
