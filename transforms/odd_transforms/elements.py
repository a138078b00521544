"""The kinds of element by which another pipeline can hand over a photo or a video."""

import os
from contextlib import suppress
from typing import Any

from apache_beam.io.fileio import ReadableFile
from apache_beam.io.filesystem import FileMetadata

from odd_core.io import files
from odd_core.io.filesystem import StorageError
from odd_core.storage.listing import ListedFile
from odd_transforms.incremental.contents import Contents


def key_of(element: Any) -> str | None:
    """A pair's key as text, which Beam's type inference takes a row's `photo` to be."""
    if not _is_pair(element):
        return None
    return element[0].decode(errors="backslashreplace") if isinstance(element[0], bytes) else str(element[0])


def locate(element: Any) -> tuple[ListedFile, Contents]:
    """The file that a path or a Beam file stands for, or the value of a pair with one of those or with bytes."""
    value = element[1] if _is_pair(element) else element
    match value:
        case bytes() | bytearray() | memoryview() if _is_pair(element):
            data = bytes(value)
            return ListedFile("", "", len(data), ""), Contents.in_memory(data)
        case str() | os.PathLike():
            return _at(os.fsdecode(value))
        case FileMetadata():
            return locate(ReadableFile(value))
        case ReadableFile() if "://" in value.metadata.path:  # Beam has file systems that odd has not.
            path, size = value.metadata.path, value.metadata.size_in_bytes
            return _listed(path, size), Contents.streamed(path, value.open)
        case ReadableFile():
            return _at(value.metadata.path)
    raise TypeError(
        f"DetectObjects takes a path, a ReadableFile, (key, path) or (key, bytes), not {type(element).__name__} "
        f"{element!r:.60}"
    )


def _is_pair(element: Any) -> bool:
    return isinstance(element, tuple | list) and len(element) == 2


def _at(path: str) -> tuple[ListedFile, Contents]:
    info = None
    with suppress(StorageError, ValueError):  # Reading will fail too, and give the row its error.
        path = files.absolute(path)
        info = files.stat(path)
    return _listed(path, info.size if info else 0), Contents.at(path)


def _listed(path: str, size: int) -> ListedFile:
    root, _, name = path.rpartition("/")
    return ListedFile(root, name, size, "")
