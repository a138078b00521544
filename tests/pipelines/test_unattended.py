"""Real processes that are killed, starved of disk, run twice at once, or left running."""

import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from odd_core.storage.ledger.history import RECENT
from odd_core.storage.results import Results
from tests.conftest import ODD
from tests.pictures import encode, scene, texture

PHOTOS = 1500


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Enough tiny photos for several segments."""
    folder, data = tmp_path_factory.mktemp("photos"), encode(texture(9, 16, 16))
    for number in range(PHOTOS):
        (folder / f"{number}.jpg").write_bytes(data)
    return folder


@contextmanager
def started(*args, **options):
    with subprocess.Popen([ODD, "detect", *map(str, args)], stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def read_until(text, process):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if text in line:
            return
    pytest.fail(f"no {text!r} in {lines}")


def assert_one_row_each(results, photos):
    rows = list(Results(str(results)).rows())
    assert sorted(row.photo for row in rows) == sorted(map(str, photos.iterdir()))
    assert not any(row.error for row in rows)


def test_the_next_run_completes_what_killed_runs_began(odd, photos, model, tmp_path):
    args = [photos, "--model", model, "--out", tmp_path, "--workers", 1]
    for sign in ("runs/*.json", "segments/*.parquet"):
        with started(*args) as process:
            wait_until(lambda sign=sign: any(tmp_path.glob(sign)), process)
        assert process.returncode == -signal.SIGKILL
    kept = sum(1 for _ in Results(str(tmp_path)).rows())
    assert 0 < kept < PHOTOS
    assert f"{PHOTOS - kept:,} new. {kept:,} up to date" in odd("detect", *args).stderr
    assert_one_row_each(tmp_path, photos)


def test_a_run_that_cannot_write_says_so_and_the_next_completes(odd, photos, model, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    args = [photos, "--model", model, "--out", tmp_path]
    odd("detect", photos / "0.jpg", *args[1:])
    with started(*args, preexec_fn=limit_file_size) as process:
        assert process.stderr.readlines()[-1].endswith(".parquet: file too large\n")
        assert process.wait() == 1
    assert len(list((tmp_path / "segments").iterdir())) == 1
    odd("detect", *args)
    assert_one_row_each(tmp_path, photos)


def test_overlapping_runs_leave_one_row_a_photo(photos, model, tmp_path):
    args = [photos, "--model", model, "--out", tmp_path, "--workers", 8]  # Together, enough segments to compact.
    with started(*args) as first:
        read_until("to read", first)
        first.send_signal(signal.SIGSTOP)
        with started(*args) as second:
            read_until("to read", second)
            first.send_signal(signal.SIGCONT)
            assert (first.wait(), second.wait()) == (0, 0)
    assert sum(run.summary.counts["examined"] for run in Results(str(tmp_path)).runs()) > PHOTOS
    assert_one_row_each(tmp_path, photos)


def test_a_run_opens_no_socket_and_on_sigterm_stores_what_was_examined(photos, model, tmp_path):
    with started(photos, "--model", model, "--out", tmp_path, "--workers", 1) as process:
        wait_until(lambda: any(tmp_path.glob("segments/*.parquet")), process)
        assert not [path for path in Path(f"/proc/{process.pid}/fd").glob("*") if path.is_socket()]
        process.terminate()
        read_until("Stopping.", process)
        read_until("stopped before the end", process)
        assert process.wait() == 1
    counts = Results(str(tmp_path)).latest_run().summary.counts
    assert counts["interrupted"] > 0
    assert sum(1 for _ in Results(str(tmp_path)).rows()) == counts["examined"] == PHOTOS - counts["interrupted"]


def test_every_outlives_a_failed_round_takes_up_a_new_model_and_stops_on_sigterm(odd, model, tmp_path):
    uploads, results, own_model = tmp_path / "uploads", tmp_path / "results", tmp_path / "model.odd"
    shutil.copy(model, own_model)
    for name, picture in {
        "staging/a.jpg": scene(1, texture(0), texture(5))[0],
        "references/hat.jpg": texture(5),
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(encode(picture))

    with started(uploads, "--model", own_model, "--out", results, "--every", "0.5s") as process:
        read_until("uploads: no such file or folder", process)
        (tmp_path / "staging").rename(uploads)
        read_until("1  mug", process)
        odd("train", tmp_path / "references", "--model", own_model)
        read_until("1 last seen by another model", process)
        read_until("1  hat", process)
        process.terminate()
        read_until("Stopped.", process)
        assert process.wait() == 0


def test_tagging_goes_on_beside_an_emptied_inbox_and_idle_rounds_leave_no_files(odd, model, tmp_path):
    inbox, archive, results = tmp_path / "inbox", tmp_path / "archive", tmp_path / "results"
    for folder in inbox, archive:
        folder.mkdir()
    (inbox / "a.jpg").write_bytes(encode(scene(1, texture(0))[0]))
    options = "--model", model, "--out", results
    odd("detect", inbox, *options)
    (inbox / "a.jpg").rename(archive / "b.jpg")
    stored = []
    for _ in range(RECENT + 3):
        said = odd("tag", inbox, archive, *options).stderr
        assert f"{inbox} has no photos" in said and "Examined" not in said and "a.jpg" not in said
        stored.append(len(list(results.rglob("*"))))
    assert (archive / "b.jpg.xmp").exists()
    assert stored[-1] == stored[-2]
