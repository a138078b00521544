"""The schema of exported rows, which docs/formats.md describes.

It keeps to what BigQuery can load: no list directly inside a list, and an empty list rather than a null one.
"""

from typing import Any

import pyarrow as pa

from odd_core.detection.types import Detection
from odd_core.io.files import printable
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import MarkedDetection, is_placed

SCHEMA_VERSION = 1

_NUMBERS = pa.list_(pa.float64())
_TIME = pa.timestamp("us", "UTC")
_DETECTION = pa.struct(
    {
        "object": pa.string(),
        "name": pa.string(),
        "box": _NUMBERS,
        "score": pa.float64(),
        "outline": _NUMBERS,
        "reference": pa.string(),
        "times": _NUMBERS,
        "moment": pa.float64(),
        "marked": pa.bool_(),
        "page": pa.int64(),
        "reason": pa.string(),
    }
)
SCHEMA = pa.schema(
    {
        "photo": pa.string(),
        "width": pa.int64(),
        "height": pa.int64(),
        "error": pa.string(),
        "detections": pa.list_(_DETECTION),
        "taken": pa.string(),
        "content_hash": pa.string(),
        "missing": pa.bool_(),
        "run": pa.string(),
        "time": _TIME,
        "updated": _TIME,
        "model": pa.string(),
        "method": pa.string(),
        "effort": pa.string(),
        "schema_version": pa.int64(),
    }
)

ExportRow = dict[str, Any]


def to_export_row(row: Row, corrected: CorrectedResults) -> ExportRow:
    """A row in `SCHEMA`."""
    return {
        "photo": printable(row.photo),
        "width": row.width,
        "height": row.height,
        "error": row.error,
        "detections": [_detection(detection, corrected) for detection in row.detections],
        "taken": row.taken,
        "content_hash": row.content_hash,
        "missing": row.missing,
        "run": row.run,
        "time": row.time,
        "updated": corrected.updated(row),
        "model": row.model,
        "method": row.method,
        "effort": row.effort.value,
        "schema_version": SCHEMA_VERSION,
    }


def flat_outline(detection: Detection) -> list[float]:
    """x, y, x, y and so on."""
    return [round(value, 1) for point in detection.outline for value in point]


def _detection(detection: Detection, corrected: CorrectedResults) -> ExportRow:
    return {
        "object": detection.object,
        "name": corrected.info(detection.object).name,
        "box": [round(value, 1) for value in detection.box] if is_placed(detection) else [],
        "score": round(detection.score, 6),
        "outline": flat_outline(detection),
        "reference": detection.reference or None,
        "times": detection.times or [],
        "moment": detection.moment,
        "marked": isinstance(detection, MarkedDetection),
        "page": detection.page,
        "reason": detection.reason,
    }
