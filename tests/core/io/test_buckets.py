"""What the emulator does not do: paging, refusals, outages and preconditions, from a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from odd_core.io import buckets, files
from odd_core.io.filesystem import StorageError


@pytest.fixture
def server(monkeypatch):
    """Answers with `server.replies` in turn, then with 503, and notes each query in `server.queries`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if "/o" not in urlsplit(self.path).path:  # The client asks after the bucket in the background.
                status, body = 200, {}
            else:
                scripted.queries.append(parse_qs(urlsplit(self.path).query))
                status, body = scripted.replies.pop(0) if scripted.replies else (503, {})
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as scripted:
        scripted.replies, scripted.queries = [], []
        threading.Thread(target=scripted.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{scripted.server_port}")
        yield scripted
        scripted.shutdown()


def item(name, generation=7):
    return {"name": name, "size": "3", "generation": str(generation)}


def test_listing_follows_pages_through_a_passing_failure(server):
    first = {"items": [item("in/"), item("in/a")], "nextPageToken": "more"}
    server.replies = [(200, first), (503, {}), (200, {"items": [item("in/b")]})]
    assert list(files.walk("gs://b/in")) == [("gs://b/in/a", 3, "7"), ("gs://b/in/b", 3, "7")]
    assert [query.get("pageToken") for query in server.queries] == [None, ["more"], ["more"]]


def test_reads_and_writes_are_retried(server):
    server.replies = [(503, {}), (200, b"abc"), (429, {}), (200, item("a"))]
    assert files.read("gs://b/a") == b"abc"
    files.write("gs://b/a", b"abc")
    assert not server.replies


@pytest.mark.parametrize("action", [files.read, files.stat, files.contents, lambda path: files.write(path, b"")])
def test_denied_access_is_said_at_once(server, action):
    server.replies = [(403, {"error": {"message": "no"}})]
    with pytest.raises(StorageError, match=r"^gs://b/a: access denied"):
        action("gs://b/a")
    assert len(server.queries) == 1


@pytest.mark.parametrize("action", [files.read, files.contents])
def test_a_lasting_outage_ends_in_an_error(server, monkeypatch, action):
    monkeypatch.setattr(buckets, "RETRY_SECONDS", 0.1)
    with pytest.raises(StorageError, match=r"^gs://b/a: Cloud Storage did not answer"):
        action("gs://b/a")


def test_append_starts_over_when_another_writer_came_between(server):
    server.replies = [(404, {}), (412, {}), (200, item("a", 9)), (200, b"one"), (200, item("a", 10))]
    files.append("gs://b/a", b"two")
    assert [query["ifGenerationMatch"] for query in server.queries if "uploadType" in query] == [["0"], ["9"]]
