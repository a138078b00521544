"""What Cloud Storage and S3 have in common. Each is a module with the functions of `ObjectStore`."""

import mimetypes
from collections.abc import Iterator
from typing import BinaryIO, Protocol

from odd_core.io.filesystem import FileInfo, StorageError

CONNECTIONS = 64  # The clients' default of 10 would close and reopen connections under parallel reads.
STALL_SECONDS = 15.0
"""A request is sent again once no byte has moved for this long. A transfer that keeps moving may take any time."""
PART_BYTES = 16 << 20
"""A larger upload goes in parts, so that a failure repeats only one."""


class ObjectStore(Protocol):
    """Every request may be repeated, since objects are only ever written whole."""

    ERRORS: tuple[type[Exception], ...]
    """What the other functions raise."""

    def explain(self, path: str, error: Exception) -> StorageError | None:
        """One of `ERRORS` in a user's terms, or None if its own words will do."""

    def stat(self, path: str) -> FileInfo: ...

    def download(self, path: str, file: BinaryIO, first: int | None = None, last: int | None = None) -> None:
        """Write the object, or its bytes from `first` to `last` inclusive, to an empty file."""

    def upload(self, path: str, file: BinaryIO, size: int) -> None: ...

    def delete(self, path: str) -> None: ...

    def list_objects(self, prefix: str) -> Iterator[FileInfo]: ...


def split(path: str) -> tuple[str, str]:
    """A URL's bucket, and the object's name in it."""
    bucket, _, name = path.partition("://")[2].partition("/")
    return bucket, name


def content_type(path: str) -> str:
    return mimetypes.guess_type(path)[0] or "application/octet-stream"
