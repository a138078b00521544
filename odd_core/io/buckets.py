"""Files as objects in buckets. A service's client library is imported only once one of its buckets is used."""

import functools
import io
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from odd_core.io.filesystem import FileInfo, MissingFileError, StorageError
from odd_core.io.object_store import ObjectStore, split

SCHEMES = ("gs://", "s3://")


class Buckets:
    def absolute(self, path: str) -> str:
        return path.rstrip("/")

    def stat(self, path: str) -> FileInfo | None:
        if not split(path)[1].strip("/"):
            return None
        with suppress(MissingFileError), _store(path) as store:
            return store.stat(path)
        return None

    def read(self, path: str) -> bytes:
        return _download(path)

    def view(self, path: str) -> memoryview:
        return memoryview(self.read(path))

    @contextmanager
    def local_copy(self, path: str) -> Iterator[str]:
        with tempfile.TemporaryDirectory(prefix="odd-") as staging:
            copy = Path(staging, "download" + Path(path).suffix)
            with _store(path) as store, copy.open("wb") as file:
                store.download(path, file)
            yield str(copy)

    def write(self, path: str, data: bytes, durable: bool) -> None:
        with _store(path) as store:
            store.upload(path, io.BytesIO(data), len(data))

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        # One upload is atomic, a rename is not.
        with _store(path) as store, tempfile.TemporaryDirectory(prefix="odd-") as staging:
            staged = Path(staging, "upload")
            with staged.open("wb") as file:
                yield file
            with staged.open("rb") as finished:
                store.upload(path, finished, staged.stat().st_size)

    def delete(self, path: str) -> None:
        with _store(path) as store:
            store.delete(path)

    def walk(
        self, folder: str, skip: Callable[[str], bool], on_unreadable: Callable[[str, StorageError], None]
    ) -> Iterator[FileInfo]:
        prefix = folder.rstrip("/") + "/"
        skip_folder = functools.lru_cache(maxsize=1024)(skip)
        found = False
        try:
            with _store(folder) as store:
                for file in store.list_objects(prefix):
                    found = True
                    relative = file.path.removeprefix(prefix)
                    *folders, name = relative.split("/")
                    parents = itertools.accumulate(folders, "{}/{}".format)
                    # The consoles mark an empty folder with an object that has no name of its own.
                    if name and not any(map(skip_folder, parents)) and not skip(relative):
                        yield file
        except MissingFileError as error:
            raise StorageError(f"{'/'.join(prefix.split('/')[:3])}: no such bucket") from error
        if split(prefix)[1] and not found:
            raise MissingFileError(f"{folder}: no such file or folder")


class RangeReader(io.RawIOBase):
    """A seekable object in a bucket, which downloads exactly what is read."""

    def __init__(self, file: FileInfo) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        self._position = self._file.size if size < 0 else min(start + size, self._file.size)
        return _download(self._file.path, start, self._position - 1) if self._position > start else b""


def _download(path: str, first: int | None = None, last: int | None = None) -> bytes:
    contents = io.BytesIO()
    with _store(path) as store:
        store.download(path, contents, first, last)
    return contents.getvalue()


@contextmanager
def _store(path: str) -> Iterator[ObjectStore]:
    """The service that holds `path`. Within the block, its failures become `StorageError`s."""
    store = _service(path)
    try:
        yield store
    except store.ERRORS as error:
        raise store.explain(path, error) or StorageError(f"{path}: {' '.join(str(error).split())}") from error


def _service(path: str) -> ObjectStore:
    if path.startswith("gs://"):
        from odd_core.io import gcs

        return gcs
    try:
        from odd_core.io import s3
    except ModuleNotFoundError as error:
        raise StorageError(f"{path}: S3 needs odd's `s3` extra: in odd's folder, run pip install '.[s3]'") from error
    return s3
