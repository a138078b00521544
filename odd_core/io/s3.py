"""Amazon S3, or a server with its protocol, as an `ObjectStore`. An object's ETag is its version."""

import functools
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any, BinaryIO

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config
from urllib3.exceptions import HTTPError, SSLError

from odd_core.io.filesystem import FileInfo, MissingFileError, StorageError
from odd_core.io.object_store import CONNECTIONS, PART_BYTES, STALL_SECONDS, content_type, split

ATTEMPTS = 10
PARALLEL_PARTS = 4
ERRORS: tuple[type[Exception], ...] = (
    exceptions.BotoCoreError,
    exceptions.ClientError,
    Boto3Error,
    HTTPError,
    OSError,
    ValueError,
)
_BROKEN_OFF = (exceptions.HTTPClientError, exceptions.IncompleteReadError, SSLError)
_connecting = threading.Lock()


def explain(path: str, error: Exception) -> StorageError | None:
    if isinstance(error, exceptions.NoCredentialsError):
        return StorageError(f"{path}: no AWS credentials; run `aws configure`, or set AWS_PROFILE or AWS_ACCESS_KEY_ID")
    if not isinstance(error, exceptions.ClientError):
        return None
    code = error.response["Error"].get("Code")
    match error.response["ResponseMetadata"]["HTTPStatusCode"]:
        case 404 if code != "NoSuchUpload":
            return MissingFileError(f"{path}: no such object or bucket")
        case 412:
            return StorageError(f"{path}: changed while it was being read")
        case 401 | 403:
            return StorageError(f"{path}: access denied ({code}); check the credentials and the bucket's policy")
    return None


def stat(path: str) -> FileInfo:
    found = _client().head_object(**_address(path))
    return FileInfo(path, found["ContentLength"], found["ETag"].strip('"'))


def download(path: str, file: BinaryIO, first: int | None = None, last: int | None = None) -> None:
    # The client retries a request only until its body begins. `download_fileobj` does more, but takes no range.
    request = _address(path)
    for attempt in range(1, ATTEMPTS + 1):
        if first is not None or file.tell():
            request["Range"] = f"bytes={(first or 0) + file.tell()}-{'' if last is None else last}"
        response = _client().get_object(**request)
        request["IfMatch"] = response["ETag"]
        try:
            with closing(response["Body"]) as body:
                shutil.copyfileobj(body, file)
            return
        except _BROKEN_OFF:
            if attempt == ATTEMPTS:
                raise


def upload(path: str, file: BinaryIO, size: int) -> None:
    if size <= PART_BYTES:  # `upload_fileobj` would start threads for each thumbnail.
        _client().put_object(**_address(path), Body=file, ContentType=content_type(path))
    else:
        parts = TransferConfig(PART_BYTES, max_concurrency=PARALLEL_PARTS, multipart_chunksize=PART_BYTES)
        _client().upload_fileobj(file, **_address(path), ExtraArgs={"ContentType": content_type(path)}, Config=parts)


def delete(path: str) -> None:
    _client().delete_object(**_address(path))


def list_objects(prefix: str) -> Iterator[FileInfo]:
    bucket, name = split(prefix)
    for page in _client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=name):
        for found in page.get("Contents", ()):
            yield FileInfo(f"s3://{bucket}/{found['Key']}", found["Size"], found["ETag"].strip('"'))


def _address(path: str) -> dict[str, str]:
    bucket, name = split(path)
    return {"Bucket": bucket, "Key": name}


def _client() -> Any:
    with _connecting:  # Making one takes a while, and all of a worker's threads ask at once.
        return _client_for(os.environ.get("AWS_ENDPOINT_URL"))


@functools.cache
def _client_for(_endpoint: str | None) -> Any:
    """One client a process. boto3 finds the credentials, the region and the endpoint itself."""
    config = Config(
        connect_timeout=STALL_SECONDS,
        read_timeout=STALL_SECONDS,
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        max_pool_connections=CONNECTIONS,
    )
    return boto3.Session().client("s3", config=config)
