"""A file as a row of an index's ledger."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from odd_core.imaging.decode import decode
from odd_core.io import files
from odd_core.retrieval.indexing.entry import IndexEntry, describe
from odd_core.retrieval.indexing.packed_frames import CANVAS, pack_geometry
from odd_core.storage.ledger.segments import Ledger

KIND = "index"
DESCRIPTION = "hessian-affine-128"
"""Names how pictures are described. Rows that were described otherwise are made again."""

FRAME_SIDE = 640
FRAME_FEATURES = 300  # Frames are soft and repeat each other, so fewer features lose little.

FIELDS = (
    pa.field("width", pa.int32()),
    pa.field("height", pa.int32()),
    pa.field("taken", pa.string()),
    pa.field("duration", pa.float64()),
    pa.field("checksum", pa.uint32()),
    # One item for each entry: the photo, or each sampled frame.
    pa.field("feature_counts", pa.list_(pa.int32())),
    pa.field("times", pa.list_(pa.float64())),
    pa.field("thumbnails", pa.list_(pa.binary())),
    # The arrays of all entries, end to end.
    pa.field("colours", pa.binary()),
    pa.field("geometry", pa.binary()),
    pa.field("signatures", pa.binary()),
)


def ledger_of(folder: str, view: files.View = files.view) -> Ledger:
    return Ledger(folder, KIND, FIELDS, compression="none", holds_pictures=True, view=view)


def describe_photo(data: bytes) -> dict[str, Any]:
    """The values of FIELDS for a photo. Raises BrokenPhotoError."""
    picture = decode(data, CANVAS)
    return _values([describe(picture)]) | {"taken": picture.taken}


def describe_video(local_path: str) -> dict[str, Any]:
    """The values of FIELDS for a video. Raises BrokenPhotoError."""
    from odd_core.imaging.video import Video

    with Video(local_path) as video:
        frames = video.frames(FRAME_SIDE)
        entries = [describe(frame.picture, FRAME_FEATURES, frame.time) for frame in frames]
        return _values(entries) | {"duration": video.duration}


def keys_of(rows: pa.Table) -> list[str]:
    """What the inverted file knows rows by. Another processor may find slightly other features in the same bytes."""
    pairs = zip(rows["content_hash"].to_pylist(), rows["checksum"].to_pylist(), strict=True)
    return [f"{content_hash}-{checksum}" for content_hash, checksum in pairs]


def _values(entries: Sequence[IndexEntry]) -> dict[str, Any]:
    signatures = b"".join(entry.signatures.tobytes() for entry in entries)
    return {
        "width": entries[0].width,
        "height": entries[0].height,
        "checksum": zlib.crc32(signatures),
        "feature_counts": [len(entry) for entry in entries],
        "times": [np.nan if entry.time is None else entry.time for entry in entries],
        "thumbnails": [entry.thumbnail for entry in entries],
        "colours": b"".join(entry.colours.tobytes() for entry in entries),
        "geometry": b"".join(pack_geometry(entry.points, entry.frames).tobytes() for entry in entries),
        "signatures": signatures,
    }
