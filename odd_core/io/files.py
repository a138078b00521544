"""Files on disks and in gs:// and s3:// buckets, behind one set of functions. Every failure is a `StorageError`."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from odd_core.io.buckets import SCHEMES, Buckets
from odd_core.io.disks import Disks
from odd_core.io.filesystem import FileInfo, FileSystem, MissingFileError, StorageError
from odd_core.io.object_store import split

View = Callable[[str], memoryview]
"""Works like `view`."""

FILE_SCHEME = "file://"
_BUCKETS, _DISKS = Buckets(), Disks()


def is_remote(path: str) -> bool:
    """Whether the path is in a bucket."""
    return path.startswith(SCHEMES)


def plain(path: str) -> str:
    """A path without file://. As in a bucket's URL, the rest is taken as it is written, with no %-escapes."""
    if path.startswith(FILE_SCHEME) and not os.path.isabs(path.removeprefix(FILE_SCHEME)):  # noqa: PTH117
        raise StorageError(f"{path}: {FILE_SCHEME} must be followed by an absolute path, as in file:///mnt/photos")
    return path.removeprefix(FILE_SCHEME)


class _FileUrls:
    """`Disks` for file:// paths. What it returns has plain ones, so that a file has one name however it was given."""

    def __getattr__(self, name: str) -> Any:
        return lambda path, *args, **options: getattr(_DISKS, name)(plain(path), *args, **options)


def _system(path: str) -> FileSystem:
    if is_remote(path):
        if not split(path)[0]:
            raise StorageError(f"{path}: the bucket's name is missing")
        return _BUCKETS
    if path.startswith(FILE_SCHEME):
        return _FileUrls()
    if not path:  # An unset shell variable must not mean the working directory.
        raise StorageError("a path is empty")
    if "://" in path:
        raise StorageError(f"{path}: only local paths, {', '.join(SCHEMES)} and {FILE_SCHEME} are supported")
    return _DISKS


def join(folder: str, *names: str) -> str:
    # Stripped of its slashes, a bare gs:// would be a local folder.
    return "/".join([folder if folder in SCHEMES else folder.rstrip("/"), *names])


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are absolute."""
    return path == folder or path.startswith(join(folder, ""))


def lineage(path: str) -> Iterator[str]:
    """Every folder above a path, outermost first, and then the path."""
    steps = itertools.accumulate(path.split("/"), "{}/{}".format)
    return (step or "/" for step in steps)


def absolute(path: str) -> str:
    """The one spelling of a path: the same from any working directory and through any link to a folder."""
    return _system(path).absolute(path)


def stat(path: str) -> FileInfo | None:
    """Size and version of a file, or None if no file has this path (a folder may)."""
    return _system(path).stat(path)


def exists(path: str) -> bool:
    """Whether a file, not a folder, has this path."""
    return stat(path) is not None


def read(path: str) -> bytes:
    return _system(path).read(path)


def view(path: str) -> memoryview:
    """The contents, mapped where possible so that only what is used gets read. Outlives the file's deletion."""
    return _system(path).view(path)


def local_copy(path: str) -> AbstractContextManager[str]:
    """A local path to the contents, for libraries that open files themselves."""
    return _system(path).local_copy(path)


def content_hash(path: str) -> str:
    """The SHA-256 of a file of any size."""
    with local_copy(path) as local_path, Path(local_path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(path: str, data: bytes, durable: bool = True) -> None:
    """Replace a file atomically, making its folders. Unless `durable`, a power cut may lose it."""
    _system(path).write(path, data, durable)


def write_new(path: str, data: bytes) -> None:
    """Write one of many small files into a new folder. Three times as quick as `write` on a disk, but not atomic."""
    _BUCKETS.write(path, data, durable=False) if is_remote(path) else _DISKS.write_new(plain(path), data)


def create(path: str) -> AbstractContextManager[BinaryIO]:
    """Stream into a file that appears, whole, when the block ends without an exception."""
    return _system(path).create(path)


def delete(path: str) -> None:
    """Remove a file if it is there."""
    with suppress(MissingFileError):
        _system(path).delete(path)


def walk(
    folder: str,
    skip: Callable[[str], bool] | None = None,
    on_unreadable: Callable[[str, StorageError], None] | None = None,
) -> Iterator[FileInfo]:
    """Every file below `folder`, in no particular order, without opening any.

    Args:
        skip: Given the relative path of a file or a folder, whether to leave it out.
        on_unreadable: Told of each path below `folder` that cannot be listed. Without it, that is an error.

    Raises:
        MissingFileError: There is no such folder, or no object with such a prefix.
    """
    return _system(folder).walk(folder, skip or (lambda _: False), on_unreadable or _fail)


def require_folder(path: str) -> None:
    """Raise the error that listing `path` would."""
    next(walk(path, on_unreadable=lambda *_: None), None)


def contents(folder: str) -> list[FileInfo]:
    """The files below one of odd's own folders, sorted, without unfinished ones. Empty if it does not exist yet."""
    try:
        return sorted(walk(folder, skip=lambda relative: relative.rpartition("/")[2].startswith(".")))
    except MissingFileError:
        return []


def printable(path: str) -> str:
    """A path as valid Unicode, with undecodable bytes written as \\xNN."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _fail(_path: str, error: StorageError) -> None:
    raise error
