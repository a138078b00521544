"""Google Cloud Storage as an `ObjectStore`. An object's generation is its version."""

import copy
import functools
import io
import itertools
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError

from odd_core.io.filesystem import FileInfo, MissingFileError, StorageError
from odd_core.io.object_store import CONNECTIONS, PART_BYTES, STALL_SECONDS, content_type, split

ATTEMPTS, RETRY_SECONDS = 5, 60.0
"""A request is given up only after this many attempts and this much time."""
LISTED_FIELDS = "items(name,size,generation),nextPageToken"
ERRORS: tuple[type[Exception], ...] = (
    exceptions.GoogleAPIError,
    GoogleAuthError,
    DataCorruption,
    HTTPError,
    OSError,
    ValueError,
)


def explain(path: str, error: Exception) -> StorageError | None:
    match error:
        case exceptions.NotFound():
            return MissingFileError(f"{path}: no such object or bucket")
        case exceptions.Forbidden() | exceptions.Unauthorized():
            return StorageError(f"{path}: access denied; check the account's roles on the bucket")
        case GoogleAuthError():
            login = "gcloud auth application-default login"
            return StorageError(f"{path}: no usable Google Cloud credentials; run `{login}`")
        case exceptions.RetryError():
            return StorageError(f"{path}: Cloud Storage did not answer in {error.message}")
    return None


def stat(path: str) -> FileInfo:
    blob = _blob(path)
    blob.reload(**_limits())
    return FileInfo(path, blob.size, str(blob.generation))


def download(path: str, file: BinaryIO, first: int | None = None, last: int | None = None) -> None:
    _blob(path).download_to_file(file, start=first, end=last, **_limits())


def upload(path: str, file: BinaryIO, size: int) -> None:
    _blob(path, PART_BYTES).upload_from_file(file, size=size, content_type=content_type(path), **_limits())


def delete(path: str) -> None:
    _blob(path).delete(**_limits())


def list_objects(prefix: str) -> Iterator[FileInfo]:
    bucket, name = split(prefix)
    for blob in _client().list_blobs(bucket, prefix=name, fields=LISTED_FIELDS, **_limits()):
        yield FileInfo(f"gs://{bucket}/{blob.name}", blob.size, str(blob.generation))


def _blob(path: str, chunk_size: int | None = None) -> Blob:
    bucket, name = split(path)
    return _client().bucket(bucket).blob(name, chunk_size)


def _limits() -> dict[str, Any]:
    return {"timeout": STALL_SECONDS, "retry": _retry}


def _retry(request: Callable[..., Any]) -> Callable[..., Any]:
    """The library's own policy has only a deadline, which a slow transfer has passed by its first failure."""
    deadline, attempts = time.monotonic() + RETRY_SECONDS, itertools.count(1)

    def give_up_if_due(error: Exception) -> None:
        if (attempt := next(attempts)) >= ATTEMPTS and time.monotonic() > deadline:
            raise exceptions.RetryError(f"{attempt} attempts", error)

    return DEFAULT_RETRY.with_delay(initial=0.25, maximum=8).with_timeout(None)(request, on_error=give_up_if_due)


def _client() -> Client:
    return _client_for(os.environ.get("STORAGE_EMULATOR_HOST"))


@functools.cache
def _client_for(_emulator: str | None) -> Client:
    """One client a process. It goes without credentials if the environment names an emulator."""
    client = Client(project=None)
    if not getattr(client._http, "is_mtls", False):
        for scheme in ("https://", "http://"):
            client._http.mount(scheme, _StreamingAdapter(pool_maxsize=CONNECTIONS))
    return client


class _StreamingAdapter(HTTPAdapter):
    """Sends a body in blocks. Sent in one call, the whole of it would have to leave within the timeout."""

    def send(self, request: Any, *args: Any, **options: Any) -> Any:
        if isinstance(request.body, bytes):
            request = copy.copy(request)
            request.body = io.BytesIO(request.body)
        return super().send(request, *args, **options)
