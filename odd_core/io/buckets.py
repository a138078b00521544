"""Objects in Google Cloud Storage. The client library is imported only once a bucket is used."""

import functools
import io
import itertools
import mimetypes
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from odd_core.io.filesystem import FileInfo, MissingFileError, StorageError

SCHEME = "gs://"
CONNECTIONS = 64
RETRY_SECONDS = 60
LISTED_FIELDS = "items(name,size,generation),nextPageToken"


class Buckets:
    def absolute(self, path: str) -> str:
        return path.rstrip("/")

    def stat(self, path: str) -> FileInfo | None:
        if not _split(path)[1].strip("/"):
            return None
        with suppress(MissingFileError), _explained(path):
            blob = _blob(path)
            blob.reload(retry=_retry())
            return FileInfo(path, blob.size, str(blob.generation))
        return None

    def read(self, path: str) -> bytes:
        with _explained(path):
            return _blob(path).download_as_bytes(retry=_retry())

    def view(self, path: str) -> memoryview:
        return memoryview(self.read(path))

    @contextmanager
    def local_copy(self, path: str) -> Iterator[str]:
        with tempfile.NamedTemporaryFile(prefix="odd-", suffix=Path(path).suffix) as copy:
            with _explained(path):
                _blob(path).download_to_file(copy, retry=_retry())
                copy.flush()
            yield copy.name

    def write(self, path: str, data: bytes, durable: bool) -> None:
        with _explained(path):
            _blob(path).upload_from_string(data, content_type=_content_type(path), retry=_retry())

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        # One upload is atomic, a rename is not.
        with _explained(path), tempfile.TemporaryDirectory(prefix="odd-") as staging:
            staged = Path(staging, "upload")
            with staged.open("wb") as file:
                yield file
            _blob(path).upload_from_filename(str(staged), content_type=_content_type(path), retry=_retry())

    def append(self, path: str, data: bytes) -> None:
        from google.api_core.exceptions import PreconditionFailed

        while True:
            found = self.stat(path)
            generation, before = (int(found.version), self.read(path)) if found else (0, b"")
            with _explained(path), suppress(PreconditionFailed):  # Another writer came between.
                _blob(path).upload_from_string(
                    before + data, content_type=_content_type(path), if_generation_match=generation, retry=_retry()
                )
                return

    def delete(self, path: str) -> None:
        with _explained(path):
            _blob(path).delete(retry=_retry())

    def walk(
        self, folder: str, skip: Callable[[str], bool], on_unreadable: Callable[[str, StorageError], None]
    ) -> Iterator[FileInfo]:
        bucket, prefix = _split(folder.rstrip("/") + "/")
        skip_folder = functools.lru_cache(maxsize=1024)(skip)
        found = False
        with _explained(folder, missing=StorageError(f"{SCHEME}{bucket}: no such bucket")):
            for blob in _client().list_blobs(bucket, prefix=prefix, fields=LISTED_FIELDS, retry=_retry()):
                found = True
                relative = blob.name.removeprefix(prefix)
                *folders, name = relative.split("/")
                parents = itertools.accumulate(folders, "{}/{}".format)
                # The console marks an empty folder with an object that has no name of its own.
                if name and not any(map(skip_folder, parents)) and not skip(relative):
                    yield FileInfo(f"{SCHEME}{bucket}/{blob.name}", blob.size, str(blob.generation))
        if prefix and not found:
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
        if self._position <= start:
            return b""
        with _explained(self._file.path):
            return _blob(self._file.path).download_as_bytes(start=start, end=self._position - 1, retry=_retry())


def _split(path: str) -> tuple[str, str]:
    bucket, _, name = path.removeprefix(SCHEME).partition("/")
    return bucket, name


def _blob(path: str) -> Any:
    bucket, name = _split(path)
    return _client().bucket(bucket).blob(name)


def _content_type(path: str) -> str:
    return mimetypes.guess_type(path)[0] or "application/octet-stream"


def _client() -> Any:
    return _client_for(os.environ.get("STORAGE_EMULATOR_HOST"))


@functools.cache
def _client_for(_emulator: str | None) -> Any:
    """One client a process. It goes without credentials if the environment names an emulator."""
    from google.cloud.storage import Client
    from requests.adapters import HTTPAdapter

    client = Client(project=None)
    # The default of 10 would close and reopen connections under parallel reads.
    if not getattr(client._http, "is_mtls", False):
        client._http.mount("https://", HTTPAdapter(pool_maxsize=CONNECTIONS))
    return client


def _retry() -> Any:
    """Every call here may be repeated, since objects are only ever written whole."""
    from google.cloud.storage.retry import DEFAULT_RETRY

    return DEFAULT_RETRY.with_delay(initial=0.25, maximum=8).with_timeout(RETRY_SECONDS)


@contextmanager
def _explained(path: str, missing: StorageError | None = None) -> Iterator[None]:
    from google.api_core import exceptions
    from google.auth.exceptions import GoogleAuthError
    from google.cloud.storage.exceptions import DataCorruption
    from urllib3.exceptions import HTTPError

    try:
        yield
    except exceptions.NotFound as error:
        raise missing or MissingFileError(f"{path}: no such object or bucket") from error
    except (exceptions.Forbidden, exceptions.Unauthorized) as error:
        raise StorageError(f"{path}: access denied; check the account's roles on the bucket") from error
    except GoogleAuthError as error:
        raise StorageError(
            f"{path}: no usable Google Cloud credentials; run `gcloud auth application-default login`"
        ) from error
    except exceptions.RetryError as error:
        raise StorageError(f"{path}: Cloud Storage did not answer within {RETRY_SECONDS} s") from error
    except (exceptions.GoogleAPIError, DataCorruption, HTTPError, OSError, ValueError) as error:
        raise StorageError(f"{path}: {' '.join(str(error).split())}") from error
