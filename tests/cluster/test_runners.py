"""Workers in processes of their own, sharing only a bucket with the launcher, give the local run's output."""

import json
import os
import signal
import socket
import subprocess
import time
import uuid
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from odd_core.io import files
from odd_core.storage.results import Results
from tests.cluster.conftest import BUILD
from tests.pictures import encode, scene, texture

JOB_PORT, POOL_PORT = 8073, 50000  # free, since the namespace is ours
OBJECTS = {"soda": texture(1), "mug": texture(2), "book": texture(3)}
SHOWN = [["soda"], ["mug", "book"], [], ["book"], ["soda", "mug", "book"], []]
# For the pool's workers, so that a run small enough for the emulator stores rows well before its end.
SMALL_SEGMENTS = "from odd_transforms import segments; segments.SegmentWriter.__init__.__defaults__ = (5, 30.0)"


@dataclass(frozen=True)
class Cluster:
    options: list[str]
    pool: subprocess.Popen | None = None  # the workers' parent
    retries: bool = False


@contextmanager
def serving(wheel, port, *command, **options):
    with wheel.start(*command, start_new_session=True, **options) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            assert server.poll() is None, f"{command} did not start"
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(
    scope="module",
    params=["processes", *(pytest.param(name, marks=pytest.mark.cluster) for name in ("prism", "flink"))],
)
def cluster(request, wheel, emulator, tmp_path_factory):
    if request.param == "processes":
        yield Cluster(["--workers=2", "--direct_running_mode=multi_processing"])
        return
    if request.param == "flink" and not os.environ.get("FLINK_JAR"):
        pytest.skip("FLINK_JAR names no job server")
    pool_command = "python", "-m", "apache_beam.runners.worker.worker_pool_main", f"--service_port={POOL_PORT}"
    workers = ["--environment_type=EXTERNAL", f"--environment_config=localhost:{POOL_PORT}"]
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(SMALL_SEGMENTS)
    with serving(wheel, POOL_PORT, *pool_command, pythonpath=site) as pool:
        if request.param == "flink":
            jar = f"--flink_job_server_jar={os.environ['FLINK_JAR']}"
            flink = ["--runner=FlinkRunner", "--flink_master=[local]", jar, "--number_of_execution_retries=3"]
            yield Cluster([*flink, "--workers=2", *workers], pool, retries=True)
        else:
            with serving(wheel, JOB_PORT, BUILD / "prism", f"--job_port={JOB_PORT}", "--serve_http=false"):
                yield Cluster(["--runner=PortableRunner", f"--job_endpoint=localhost:{JOB_PORT}", *workers], pool)


@pytest.fixture(scope="module")
def local(wheel, emulator):
    """A bucket with references and photos, and what runs on this machine made of them."""
    from google.cloud import storage

    bucket = f"gs://{storage.Client(project='test').create_bucket(f'b{uuid.uuid4().hex}').name}"
    for name, picture in OBJECTS.items():
        files.write(f"{bucket}/references/{name}/front.jpg", encode(picture))
    files.write(f"{bucket}/references/soda/object.toml", b'name = "Soda"\ntags = ["drink"]')
    for number, names in enumerate(SHOWN):
        files.write(f"{bucket}/photos/é {number}.jpg", encode(scene(number, *map(OBJECTS.get, names))[0]))
    files.write(f"{bucket}/photos/copy.jpg", encode(scene(0, OBJECTS["soda"])[0], quality=60))
    files.write(f"{bucket}/photos/broken.jpg", b"no picture")
    wheel.odd("train", f"{bucket}/references", "--model", f"{bucket}/model.odd")
    return bucket


@pytest.fixture(scope="module")
def local_tags(wheel, local):
    wheel.odd(
        "tag", f"{local}/photos", "--model", f"{local}/model.odd", "--out", f"{local}/results", "--bucket-sidecars"
    )
    return rows(f"{local}/results"), take_sidecars(local)


def rows(results):
    return sorted(
        (row.photo, row.error, row.content_hash, row.model, row.detections) for row in Results(results).rows()
    )


def take_sidecars(bucket):
    sidecars = {
        file.path: files.read(file.path) for file in files.walk(f"{bucket}/photos") if file.path.endswith(".xmp")
    }
    for path in sidecars:
        files.delete(path)
    return sidecars


def test_train(wheel, cluster, local, bucket):
    said = wheel.odd("train", f"{local}/references", "--model", f"{bucket}/model.odd", *cluster.options).stderr
    assert "3 objects" in said
    assert files.read(f"{bucket}/model.odd") == files.read(f"{local}/model.odd")
    assert len(list(files.walk(bucket))) == 2  # the model and its summary, and no features


def test_detect_then_tag(wheel, cluster, local, local_tags, bucket):
    expected_rows, expected_sidecars = local_tags
    assert (len(expected_rows), len(expected_sidecars)) == (8, 5)
    job = f"{local}/photos", "--model", f"{local}/model.odd", "--out", f"{bucket}/results", *cluster.options

    wheel.odd("detect", *job)
    assert rows(f"{bucket}/results") == expected_rows
    assert files.exists(f"{bucket}/results/report.html")

    wheel.odd("tag", *job, "--bucket-sidecars")
    assert take_sidecars(local) == expected_sidecars
    assert Results(f"{bucket}/results").latest_run().summary.counts["examined"] == 0


def test_index_and_duplicates(wheel, cluster, local, bucket):
    def answers(index, *options):
        wheel.odd("index", f"{local}/photos", "--index", index, *options)
        hits = wheel.odd("search", f"{local}/references/book/front.jpg", "--index", index, "--json").stdout
        return hits, wheel.odd("duplicates", "--index", index, "--json", *options).stdout

    hits, groups = answers(f"{bucket}/local")
    assert {json.loads(line)["photo"][-5] for line in hits.splitlines()[:3]} == {"1", "3", "4"}
    assert "copy.jpg" in groups
    assert answers(f"{bucket}/remote", *cluster.options) == (hits, groups)


def test_a_workers_error_is_one_line(wheel, cluster, bucket):
    said = wheel.odd("train", f"{bucket}/missing", "--model", f"{bucket}/model.odd", *cluster.options, code=1).stderr
    assert said.splitlines()[-1] == f"odd: {bucket}/missing: no such file or folder"


def test_each_photo_has_one_row_after_a_worker_is_killed(wheel, cluster, local, bucket):
    if cluster.pool is None:
        pytest.skip("no pool of workers")
    photos, results = {f"{bucket}/photos/{number}.jpg" for number in range(200)}, f"{bucket}/results"
    picture = encode(scene(0, OBJECTS["soda"])[0])
    for photo in photos:
        files.write(photo, picture)
    job = "detect", f"{bucket}/photos", "--model", f"{local}/model.odd", "--out", results, *cluster.options

    with wheel.start("odd", *job, start_new_session=True) as launcher:
        try:
            while not files.contents(f"{results}/segments"):
                assert launcher.poll() is None
                time.sleep(0.1)
            os.kill(max(workers_of(cluster.pool)), signal.SIGKILL)
            if cluster.retries:
                assert launcher.wait() == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)
    if not cluster.retries:  # The job fails or hangs, and the next run has to finish it.
        stored = len(rows(results))
        assert 0 < stored < len(photos)
        wheel.odd(*job)
        assert Results(results).latest_run().summary.counts["examined"] <= len(photos) - stored

    exported = [json.loads(line) for line in wheel.odd("export", results).stdout.splitlines()]
    assert Counter(row["photo"] for row in exported) == Counter(photos)
    assert {tuple(found["object"] for found in row["detections"]) for row in exported} == {("soda",)}


def workers_of(parent):
    """The process ids of a pool's workers."""
    children = (
        pid for task in Path(f"/proc/{parent.pid}/task").iterdir() for pid in (task / "children").read_text().split()
    )
    return [int(pid) for pid in children]
