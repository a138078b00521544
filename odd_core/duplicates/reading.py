"""The files behind an index's entries, as they are now. What has gone or changed is no duplicate of anything."""

import logging
import math
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np
from PIL import ImageSequence

from odd_core.duplicates.provenance import Header, read_header
from odd_core.errors import OddError
from odd_core.imaging.decode import Picture, decode, from_image, open_image
from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.storage.tagging.names import sidecars_of

WORKING_PIXELS = 3_200_000  # An A4 page at 180 dpi, on which a digit of small print is still 12 pixels high.
HELD_PHOTOS = 4
PATH_REASONS = "has a sidecar", "preferred folder", "shortest path"

left_out = logging.getLogger("odd.duplicates")
"""Gets a warning for each file that could not be read as it was indexed."""


@dataclass(frozen=True)
class Photo:
    """A photo's bytes, and its first page at the working size."""

    file: IndexedFile
    data: bytes
    header: Header
    picture: Picture
    full_size: Callable[[], np.ndarray]
    """Decodes that page in grey, at the file's own resolution."""

    def later_pages(self) -> Iterator[Picture]:
        """Of a TIFF or an animation."""
        if self.header.pages > 1:
            with open_image(self.data) as image:
                for number, page in enumerate(ImageSequence.Iterator(image)):
                    if number:
                        yield from_image(page, _working_side(*page.size))


class Reader:
    """Checks and decodes files, and holds the last few. Thread-safe.

    Args:
        prefer: Absolute paths of the folders to keep files in, the best first.
    """

    def __init__(self, prefer: Sequence[str] = ()) -> None:
        self._prefer = prefer
        self._paths: dict[str, list[str]] = {}
        self._verified: set[str] = set()
        self._held_photo = lru_cache(HELD_PHOTOS)(self._photo)
        self._held_centre = lru_cache(1)(self._centre)
        self._has_sidecar = cache(_has_sidecar)
        self._locks: dict[str, threading.RLock] = {}

    def paths(self, file: IndexedFile) -> list[str]:
        """One path for each file that is still there, the one to keep first. A link is no copy of its target."""
        with self._lock(file):
            if file.content_hash not in self._paths:
                present = [path for path in file.paths if _is_intact(path, file, by_content=False)]
                first: dict[Hashable, str] = {}
                for path in sorted(present, key=lambda path: (_is_linked(path), self.merits(path), path)):
                    first.setdefault(_identity(path), path)
                self._paths[file.content_hash] = list(first.values())
            return self._paths[file.content_hash]

    def verified_paths(self, file: IndexedFile) -> list[str]:
        """Those of `paths` that still hold the very bytes that were indexed."""
        with self._lock(file):
            if file.content_hash not in self._verified:
                self._verified.add(file.content_hash)
                self._paths[file.content_hash] = [path for path in self.paths(file) if _is_intact(path, file, True)]
            return self._paths[file.content_hash]

    def photo(self, file: IndexedFile) -> Photo | None:
        """From the first of `verified_paths` that can be read."""
        with self._lock(file):
            return self._held_photo(file)

    def centre(self, file: IndexedFile) -> Photo | None:
        """The `photo` that many others are compared with in turn. It is held until the next, also at full size."""
        with self._lock(file):
            return self._held_centre(file)

    def merits(self, path: str) -> tuple[bool, int, int]:
        """Ranks a path, the best lowest, by PATH_REASONS. "a copy.jpg" and "backup/a.jpg" come after "a.jpg"."""
        preferred = (number for number, folder in enumerate(self._prefer) if files.is_within(path, folder))
        return not self._has_sidecar(path), next(preferred, len(self._prefer)), len(path)

    def _lock(self, file: IndexedFile) -> threading.RLock:
        return self._locks.setdefault(file.content_hash, threading.RLock())

    def _centre(self, file: IndexedFile) -> Photo | None:
        if not (photo := self.photo(file)):
            return None
        decoded = cache(photo.full_size)

        def full_size() -> np.ndarray:
            with self._lock(file):  # Or each thread would decode it for its first copy.
                return decoded()

        return replace(photo, full_size=full_size)

    def _photo(self, file: IndexedFile) -> Photo | None:
        while paths := self.verified_paths(file):
            try:
                data = files.read(paths[0])
                picture = decode(data, _working_side(file.width, file.height))
                return Photo(file, data, read_header(data), picture, partial(_full_size, data, picture))
            except OddError as error:
                _leave_out(paths.pop(0), error)
        return None


def _full_size(data: bytes, picture: Picture) -> np.ndarray:
    side = max(picture.width, picture.height)
    return (picture if max(picture.gray.shape) == side else decode(data, side)).gray


def _working_side(width: int, height: int) -> int:
    return int(max(width, height) * min(1, math.sqrt(WORKING_PIXELS / (width * height))))


def _is_intact(path: str, file: IndexedFile, by_content: bool) -> bool:
    try:
        info = files.stat(path)
        if info is None:
            raise OddError("gone since it was indexed")
        if info.size != file.size or (by_content and files.content_hash(path) != file.content_hash):
            raise OddError("changed since it was indexed")
    except (OddError, OSError) as error:
        _leave_out(path, error)
        return False
    return True


def _leave_out(path: str, error: Exception) -> None:
    left_out.warning("%s: %s", path, describe_failure(error, path))


def _has_sidecar(path: str) -> bool:
    try:
        return bool(sidecars_of(path))
    except OddError:  # The name may be too long for one more suffix.
        return False


def _is_linked(path: str) -> bool:
    return not files.is_remote(path) and os.path.realpath(path) != os.path.abspath(path)  # noqa: PTH100 (keeps links)


def _identity(path: str) -> Hashable:
    try:
        status = Path(path).stat()
    except OSError:  # In a bucket.
        return path
    return status.st_dev, status.st_ino
