"""How an earlier export is recognised, so that a new one replaces nothing else."""

import pyarrow as pa
import pyarrow.parquet as pq

from odd_core.io.outputs import OutputKind


def _is_parquet_export(data: memoryview) -> bool:
    try:
        schema = pq.read_schema(pa.BufferReader(pa.py_buffer(data)))
    except (pa.ArrowException, OSError):
        return False
    return (
        schema.names[:5] == ["photo", "width", "height", "error", "detections"] and schema.names[-1] == "schema_version"
    )


EXPORT_KINDS = {
    "jsonl": OutputKind.matching("a JSON Lines export", r'\{"photo": "[^\n]*"schema_version": \d+\}\n'),
    "csv": OutputKind.matching(
        "a CSV export", '(\N{BYTE ORDER MARK})?"photo","object","name","score","x","y","w","h",'
    ),
    "parquet": OutputKind("a Parquet export", _is_parquet_export),
    "coco": OutputKind.matching("a COCO export", r'\{"info": \{"description": "Detections by odd", '),
}
