"""JSON Lines and Parquet, with a row a photo, and CSV, with a line a detection."""

import codecs
import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from odd_core.exports.schema import SCHEMA, ExportRow

_PARQUET_ROW_GROUP = 20_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_DETECTION_COLUMNS = ["object", "name", "score", "x", "y", "w", "h", "reference", "start", "end", "moment", "marked"]
_LAST_COLUMNS = ["page", "reason"]  # of a detection too; programs may count the columns before them
_NO_DETECTION: list[object] = [None] * len(_DETECTION_COLUMNS)
_PHOTO_COLUMNS = [name for name in SCHEMA.names if name not in ("photo", "detections")]


def write_jsonl(records: Iterable[ExportRow], out: BinaryIO) -> None:
    encode = json.JSONEncoder(default=_timestamp).encode
    for record in records:
        out.write(f"{encode(record)}\n".encode())


def write_parquet(records: Iterable[ExportRow], out: BinaryIO) -> None:
    remaining = iter(records)
    with pq.ParquetWriter(out, SCHEMA, compression="zstd") as writer:
        while group := list(islice(remaining, _PARQUET_ROW_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, SCHEMA))


def write_csv(records: Iterable[ExportRow], out: BinaryIO) -> None:
    """A photo without detections gets one line, with no object."""
    write_spreadsheet(["photo", *_DETECTION_COLUMNS, *_PHOTO_COLUMNS, *_LAST_COLUMNS], _lines(records), out)


def write_spreadsheet(header: list[str], lines: Iterable[list[object]], out: BinaryIO) -> None:
    """Write CSV in which no text can run as a formula."""
    # All text is quoted, or a spreadsheet that splits at semicolons would start a new cell in the middle of a name.
    writer = csv.writer(codecs.getwriter("utf-8")(out), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(map(_cell, line) for line in lines)


def _lines(records: Iterable[ExportRow]) -> Iterator[list[object]]:
    for record in records:
        about_photo = [record[name] for name in _PHOTO_COLUMNS]
        for found in record["detections"] or [{}]:
            cells = _detection_cells(found) if found else _NO_DETECTION
            yield [record["photo"], *cells, *about_photo, *map(found.get, _LAST_COLUMNS)]


def _detection_cells(found: ExportRow) -> list[object]:
    box, times = found["box"] or [None] * 4, found["times"] or [None] * 2
    what = found["object"], found["name"], found["score"]
    return [*what, *box, found["reference"], *times, found["moment"], found["marked"]]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return _timestamp(value) if isinstance(value, datetime) else value


@lru_cache(maxsize=4096)
def _timestamp(time: datetime) -> str:
    return time.isoformat(timespec="microseconds").replace("+00:00", "Z")
