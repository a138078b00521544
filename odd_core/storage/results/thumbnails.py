"""The small pictures that the report shows, kept in RESULTS so that building it opens no photo and no model.

Each is named after what it shows, so writing one twice does no harm and a row needs no pointer to it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from odd_core.errors import OddError
from odd_core.imaging.kinds import is_video
from odd_core.io import access, files

if TYPE_CHECKING:
    from odd_core.detection.detector import Examination

FOLDER = "odd-thumbnails"
LONG_SIDE = 320


def photo_thumbnail(content_hash: str, moment: float | None = None) -> str:
    """The name of a photo's thumbnail, or of the frame at a moment of a video."""
    return content_hash[:16] if moment is None else f"{content_hash[:16]}-{round(moment * 1000)}"


def reference_thumbnail(model_id: str, reference: str) -> str:
    """The name of a reference's thumbnail."""
    return hashlib.sha256(f"{model_id}/{reference}".encode(errors="surrogatepass")).hexdigest()[:16]


def thumbnail_path(results: str, name: str) -> str:
    return files.join(results, FOLDER, name[:2], f"{name}.jpg")


def ensure_thumbnail(results: str, photo: str, content_hash: str, moment: float | None = None) -> None:
    """Save the thumbnail of a photo, or of a video's frame, unless it exists or the file is no longer what it was."""
    path = thumbnail_path(results, photo_thumbnail(content_hash, moment))
    with suppress(OddError, OSError):
        if files.exists(path) or (is_video(photo) and moment is None):
            return
        with files.local_copy(photo) as local_path, Path(local_path).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == content_hash:
                readers = access.AccessLimits(results).readers([photo])
                access.write(path, _draw(local_path, moment), readers, durable=False)


def _draw(local_path: str, moment: float | None) -> bytes:
    from odd_core.imaging.decode import decode
    from odd_core.imaging.drawing import thumbnail
    from odd_core.imaging.video import Video

    if moment is None:
        return thumbnail(decode(files.read(local_path), LONG_SIDE).rgb, LONG_SIDE)
    with Video(local_path) as video:
        return thumbnail(video.frame_at(moment, LONG_SIDE).rgb, LONG_SIDE)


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
        stills = getattr(examination, "stills", None) or {None: thumbnail(examination.picture.rgb, LONG_SIDE)}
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
