"""What the test servers do not do: paging, refusals, outages, stalls and slow links, from a scripted one."""

import json
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from odd_core.io import files, gcs, s3
from odd_core.io.filesystem import StorageError

STALL_SECONDS = 1.0


@dataclass
class Reply:
    status: int | None = 200
    """None never answers."""
    body: bytes | dict = b""
    """A dict is JSON for Google's client, and nothing for S3's."""
    headers: dict = field(default_factory=dict)
    stall_after: int | None = None
    """Bytes of the body."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        left = int(self.headers.get("Content-Length", 0))
        if self.headers.get("Expect"):
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while left and (block := self.rfile.read(min(left, 1 << 18))):
            left -= len(block)
            time.sleep(len(block) / server.bytes_a_second)
        if left:
            return
        if url.path.endswith("/v1/b/b"):  # Google's client asks after the bucket in the background.
            reply = Reply(body={})
        else:
            server.requests.append(dict(parse_qsl(url.query)) | {k.lower(): v for k, v in self.headers.items()})
            reply = server.replies.pop(0) if server.replies else Reply(503)
        if reply.status:
            data = reply.body
            if isinstance(data, dict):
                data = b"" if "X-Amz-Date" in self.headers else json.dumps(data).encode()
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(data), "ETag": '"7"'} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data[: reply.stall_after])
        if reply.status is None or reply.stall_after:
            server.closing.wait()

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    """Answers with `server.replies` in turn, then with 503, and notes each query and its headers in `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as scripted:
        scripted.replies, scripted.requests, scripted.closing = [], [], threading.Event()
        scripted.bytes_a_second = float("inf")
        scripted.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
        scripted.address = f"http://127.0.0.1:{scripted.server_port}"
        threading.Thread(target=scripted.serve_forever, args=[0.01], daemon=True).start()
        for name in ("STORAGE_EMULATOR_HOST", "AWS_ENDPOINT_URL"):
            monkeypatch.setenv(name, scripted.address)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "dummy")
        s3._client_for.cache_clear()  # An earlier server may have had this port.
        yield scripted
        scripted.closing.set()
        scripted.shutdown()


@pytest.fixture
def impatient(monkeypatch):
    """Short limits. Any failure comes after the deadline, as it does in a long transfer."""
    monkeypatch.setattr(gcs, "RETRY_SECONDS", 0)
    for store in (gcs, s3):
        monkeypatch.setattr(store, "STALL_SECONDS", STALL_SECONDS)
        monkeypatch.setattr(store, "ATTEMPTS", 3)


@pytest.fixture(params=["gs", "s3"])
def scheme(request):
    return request.param


def item(name, version=7):
    return {"name": name, "size": "3", "generation": str(version)}


def described(version=7):
    """An object's description, for either service."""
    return Reply(body=item("a", version), headers={"ETag": f'"{version}"'})


def page(scheme, names, token=None):
    if scheme == "gs":
        return Reply(body={"items": [item(name) for name in names]} | ({"nextPageToken": token} if token else {}))
    objects = "".join(f'<Contents><Key>{name}</Key><Size>3</Size><ETag>"7"</ETag></Contents>' for name in names)
    more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    return Reply(body=f"<ListBucketResult>{objects}{more}</ListBucketResult>".encode())


def write(path):
    files.write(path, b"abc")


def test_listing_follows_pages_through_a_passing_failure(server, scheme):
    server.replies = [page(scheme, ["in/", "in/a"], "more"), Reply(503), page(scheme, ["in/b"])]
    assert list(files.walk(f"{scheme}://b/in")) == [(f"{scheme}://b/in/{name}", 3, "7") for name in "ab"]
    token = {"gs": "pageToken", "s3": "continuation-token"}[scheme]
    assert [request.get(token) for request in server.requests] == [None, "more", "more"]


def test_reads_and_writes_are_retried(server, scheme):
    server.replies = [Reply(503), Reply(body=b"abc"), Reply(500), described()]
    assert files.read(f"{scheme}://b/a") == b"abc"
    write(f"{scheme}://b/a")
    assert not server.replies


@pytest.mark.parametrize("action", [files.read, files.stat, files.contents, files.delete, write])
def test_a_request_that_stalls_is_sent_again(server, impatient, scheme, action):
    server.replies = [Reply(None), page(scheme, ["a/b"]) if action is files.contents else described()]
    action(f"{scheme}://b/a")
    assert not server.replies


def test_a_download_that_stalls_goes_on_where_it_stopped(server, impatient, scheme):
    half = 1 << 17
    data = b"a" * half + b"b" * half
    rest = {"Content-Range": f"bytes {half}-{len(data) - 1}/{len(data)}"}
    server.replies = [
        Reply(body=data, headers={"x-goog-generation": 7}, stall_after=half),
        Reply(206, data[half:], rest),
    ]
    assert files.read(f"{scheme}://b/a") == data
    resumed = server.requests[1]
    assert resumed["range"] == f"bytes={half}-"
    assert resumed.get("generation") == "7" or resumed.get("if-match") == '"7"'


def test_an_upload_may_take_longer_than_any_limit_while_it_moves(server, impatient, scheme):
    data = bytes(gcs.PART_BYTES)
    server.bytes_a_second = len(data) / (2 * STALL_SECONDS)
    session = [Reply(headers={"Location": f"{server.address}/session"})] if scheme == "gs" else []
    server.replies = [*session, *[Reply(body=item("a") | {"crc32c": "o6uFQg=="})] * 3]
    files.write(f"{scheme}://b/a", data)
    assert int(server.requests[-1]["content-length"]) == len(data)


@pytest.mark.parametrize("action", [files.read, files.stat, files.contents, write])
def test_denied_access_is_said_at_once(server, scheme, action):
    server.replies = [Reply(403)]
    with pytest.raises(StorageError, match=f"^{scheme}://b/a: access denied"):
        action(f"{scheme}://b/a")
    assert len(server.requests) == 1


@pytest.mark.parametrize("action", [files.read, files.contents])
def test_a_lasting_outage_ends_in_an_error(server, impatient, scheme, action):
    with pytest.raises(StorageError, match=f"^{scheme}://b/a: .*(did not answer in 3 attempts|503)"):
        action(f"{scheme}://b/a")
    assert len(server.requests) == 3


def test_missing_aws_credentials_are_named(server, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    with pytest.raises(StorageError, match=r"^s3://b/a: no AWS credentials"):
        files.read("s3://b/a")


def test_a_missing_extra_is_named(server):
    script = "import sys; sys.modules['boto3'] = None; from odd_core.io import files; files.read('s3://b/a')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("S3 needs odd's `s3` extra: in odd's folder, run pip install '.[s3]'\n")
