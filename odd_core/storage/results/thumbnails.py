"""The small pictures that the report shows, kept in RESULTS so that building it opens no photo and no model.

Each is named after what it shows, so writing one twice does no harm and a row needs no pointer to it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from odd_core.errors import OddError
from odd_core.io import access, files

if TYPE_CHECKING:
    from odd_core.detection.detector import Examination
    from odd_core.detection.types import Detection
    from odd_core.storage.results import Row

FOLDER = "odd-thumbnails"
LONG_SIDE = 320
MAX_SIDE = 1024  # for small finds; about the size at which a photo is searched
FIND_SIDE = 144
_LARGE_ENOUGH = 0.6


def photo_thumbnail(content_hash: str, moment: float | None = None) -> str:
    """The name of a photo's thumbnail, or of the frame at a moment of a video."""
    return content_hash[:16] if moment is None else f"{content_hash[:16]}-{round(moment * 1000)}"


def reference_thumbnail(model_id: str, reference: str) -> str:
    """The name of a reference's thumbnail."""
    return hashlib.sha256(f"{model_id}/{reference}".encode(errors="surrogatepass")).hexdigest()[:16]


def thumbnail_path(results: str, name: str) -> str:
    return files.join(results, FOLDER, name[:2], f"{name}.jpg")


def frame_of(detection: Detection) -> float | None:
    """Its page, or its moment in a video."""
    return detection.page or detection.moment


def thumbnail_side(full_side: int, detections: Iterable[Detection]) -> int:
    """The long side at which a thumbnail shows the smallest find well enough to judge it."""
    smallest = min(max(*detection.box[2:], 1) for detection in detections)
    return min(max(round(full_side * FIND_SIDE / smallest), LONG_SIDE), MAX_SIDE, full_side)


def ensure_thumbnail(results: str, row: Row, frame: float | None) -> None:
    """Draw a frame with the row's detections, unless its thumbnail is large enough or the file is not what it was."""
    from odd_core.imaging.decode import open_image
    from odd_core.imaging.frames import cut, read_frame

    assert row.content_hash and row.width and row.height
    path = thumbnail_path(results, photo_thumbnail(row.content_hash, frame))
    side = thumbnail_side(max(row.width, row.height), (each for each in row.detections if frame_of(each) == frame))
    with suppress(OddError):
        if max(open_image(files.read(path)).size) >= _LARGE_ENOUGH * side:
            return
    with suppress(OddError, OSError), files.local_copy(row.photo) as local_path:
        if files.content_hash(local_path) == row.content_hash:
            jpeg = cut(read_frame(local_path, frame, side), (0, 0, row.width, row.height), side)
            access.write(path, jpeg, access.AccessLimits(results).readers([row.photo]), durable=False)


class Thumbnails:
    """Saves the pictures of one model's finds. Thread-safe."""

    def __init__(self, results: str, model_id: str, preview: Callable[[str], bytes]) -> None:
        self._results, self._model_id, self._preview = results, model_id, preview
        self._saved_references: set[str] = set()
        self._limits = access.AccessLimits(results)

    def save(self, content_hash: str, examination: Examination, photo: str | None = None) -> None:
        """Save a photo that has detections, or the frames of a video that have, and the references they matched.

        Args:
            photo: Its path. Accounts that cannot read that cannot read the thumbnails.
        """
        from odd_core.imaging.drawing import thumbnail

        if not examination.detections:
            return
        picture = examination.picture
        side = thumbnail_side(max(picture.width, picture.height), examination.detections)
        stills: Mapping[Any, bytes] = examination.stills or {None: thumbnail(picture.rgb, side)}
        readers = self._limits.readers([photo] if photo else [])
        for moment, jpeg in stills.items():
            path = thumbnail_path(self._results, photo_thumbnail(content_hash, moment))
            access.write(path, jpeg, readers, durable=False)
        for reference in {detection.reference for detection in examination.detections} - self._saved_references:
            # Every worker meets the same references, and a bucket allows one write a second to a name.
            path = thumbnail_path(self._results, reference_thumbnail(self._model_id, reference))
            if not files.exists(path):
                files.write(path, self._preview(reference), durable=False)
            self._saved_references.add(reference)
