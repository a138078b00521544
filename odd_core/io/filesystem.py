"""What local disks and buckets have in common."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple, Protocol

from odd_core.errors import OddError


class StorageError(OddError):
    """A file could not be listed, read or written. Trying again later may help."""


class MissingFileError(StorageError):
    """There is no such file or folder."""


class FileInfo(NamedTuple):
    path: str
    size: int
    version: str
    """Changes whenever the contents do."""


class FileSystem(Protocol):
    """The functions of `odd_core.io.files`, which documents them, for one kind of path."""

    def absolute(self, path: str) -> str: ...
    def stat(self, path: str) -> FileInfo | None: ...
    def read(self, path: str) -> bytes: ...
    def view(self, path: str) -> memoryview: ...
    def local_copy(self, path: str) -> AbstractContextManager[str]: ...
    def write(self, path: str, data: bytes, durable: bool) -> None: ...
    def create(self, path: str) -> AbstractContextManager[BinaryIO]: ...
    def delete(self, path: str) -> None: ...
    def walk(
        self, folder: str, skip: Callable[[str], bool], on_unreadable: Callable[[str, StorageError], None]
    ) -> Iterator[FileInfo]: ...
