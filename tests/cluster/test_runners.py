"""Workers in processes of their own, sharing only storage with the launcher, give the local run's output."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from odd_core.formats.xmp.sidecar import Sidecar
from odd_core.io import files
from odd_core.storage.results import Results
from tests.cluster.conftest import BUILD, HELPERS
from tests.conftest import answers, new_bucket
from tests.pictures import encode, scene, texture

JOB_PORT, POOL_PORT = 8073, 50000  # free, since the namespace is ours
HOSTS = ("10.0.1.2", "10.0.2.2")
OBJECTS = {"soda": texture(1), "mug": texture(2), "book": texture(3)}
SHOWN = [["soda"], ["mug", "book"], [], ["book"], ["soda", "mug", "book"], []]


@dataclass(frozen=True)
class Cluster:
    options: list[str]
    scheme: str
    pools: tuple[subprocess.Popen, ...] = ()  # the workers' parents
    retries: bool = False


@contextmanager
def serving(wheel, host, port, *command):
    with wheel.start(*command, start_new_session=True) as server:
        try:
            assert answers(server, host, port), f"{command} did not start"
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def disks():
    """A folder with the disks "everywhere" and "partly", which the second of `HOSTS` lacks."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("everywhere", "partly"):
            Path(folder, name).mkdir()
        yield Path(folder)


@pytest.fixture(
    scope="module",
    params=["processes", *(pytest.param(name, marks=pytest.mark.cluster) for name in ("prism", "flink"))],
)
def cluster(request, wheel, s3_server, disks, tmp_path_factory):
    if request.param == "processes":
        yield Cluster(["--workers=2", "--direct_running_mode=multi_processing"], "gs")
        return
    if request.param == "flink" and not os.environ.get("FLINK_JAR"):
        pytest.skip("FLINK_JAR names no job server")
    pool = ["python", HELPERS / "pool.py"]
    with ExitStack() as servers:

        def serve(*args):
            return servers.enter_context(serving(wheel, *args))

        if request.param == "flink":
            jar = f"--flink_job_server_jar={os.environ['FLINK_JAR']}"
            flink = ["--runner=FlinkRunner", "--flink_master=[local]", jar, "--number_of_execution_retries=3"]
            workers = ["--workers=2", "--environment_type=EXTERNAL", f"--environment_config=localhost:{POOL_PORT}"]
            pools = (serve("127.0.0.1", POOL_PORT, *pool, "localhost", POOL_PORT),)
            yield Cluster([*flink, *workers], "s3", pools, retries=True)
            return
        hidden = [str(tmp_path_factory.getbasetemp()), f"{tmp_path_factory.getbasetemp()} {disks / 'partly'}"]
        pools = tuple(
            serve(host, POOL_PORT, "bash", HELPERS / "host.sh", host, folders, *pool, host, POOL_PORT)
            for host, folders in zip(HOSTS, hidden, strict=True)
        )
        serve("127.0.0.1", JOB_PORT, BUILD / "prism", f"--job_port={JOB_PORT}", "--serve_http=false")
        addresses = ",".join(f"{host}:{POOL_PORT}" for host in HOSTS)
        prism = ["--runner=two_pools.TwoPoolsRunner", f"--job_endpoint=localhost:{JOB_PORT}"]
        yield Cluster([*prism, "--environment_type=EXTERNAL", f"--environment_config={addresses}"], "s3", pools)


@pytest.fixture
def bucket(request, cluster):
    return new_bucket(request, cluster.scheme)


@pytest.fixture(scope="module")
def local(request, wheel, cluster):
    """A bucket with references and photos, and what runs on this machine made of them."""
    bucket = new_bucket(request, cluster.scheme)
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
    return {path: without_owner(data) for path, data in sidecars.items()}


def without_owner(sidecar):
    """A sidecar names the RESULTS that its tags come from, and each run here has its own."""
    (owner,) = Sidecar(sidecar).record.hashes
    return sidecar.replace(owner.encode(), b"")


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
    def outputs(index, *options):
        wheel.odd("index", f"{local}/photos", "--index", index, *options)
        hits = wheel.odd("search", f"{local}/references/book/front.jpg", "--index", index, "--json").stdout
        return hits, wheel.odd("duplicates", "--index", index, "--json", *options).stdout

    hits, groups = outputs(f"{bucket}/local")
    assert {json.loads(line)["photo"][-5] for line in hits.splitlines()[:3]} == {"1", "3", "4"}
    assert "copy.jpg" in groups
    assert outputs(f"{bucket}/remote", *cluster.options) == (hits, groups)


def test_both_hosts_work(wheel, cluster, local, bucket, s3_log):
    if len(cluster.pools) < 2:
        pytest.skip("one host")
    wheel.odd("train", f"{local}/references", "--model", f"{bucket}/model.odd", *cluster.options)
    requests = [line for line in s3_log.read_text().splitlines() if bucket.removeprefix("s3://") in line]
    assert {line.split()[0] for line in requests} >= set(HOSTS)


def test_a_shared_disk_must_be_on_every_host(wheel, cluster, local, disks):
    if len(cluster.pools) < 2:
        pytest.skip("one host")
    for disk in disks.iterdir():
        files.write(f"{disk}/photos/a.jpg", encode(scene(0, OBJECTS["soda"])[0]))

    def detect(photos, results, code):
        job = f"file://{disks}/{photos}", "--model", f"{local}/model.odd", "--out", f"file://{disks}/{results}"
        return wheel.odd("detect", *job, *cluster.options, code=code).stderr

    detect("everywhere/photos", "everywhere/results", code=0)
    assert [row.photo for row in Results(f"{disks}/everywhere/results").rows()] == [f"{disks}/everywhere/photos/a.jpg"]
    for photos, results in [("partly", "everywhere/results"), ("everywhere/photos", "partly/results")]:
        assert detect(photos, results, code=1).splitlines()[-1].startswith(f"odd: {disks}/partly: the worker on ")


def test_a_submitted_job_outlives_the_launcher(wheel, cluster, local, bucket):
    if not any(option.startswith("--job_endpoint") for option in cluster.options):
        pytest.skip("no job server of its own")
    job = "train", f"{local}/references", "--model", f"{bucket}/model.odd", *cluster.options
    assert wheel.odd(*job, "--no_wait_until_finish").stderr.endswith("The job was submitted.\n")
    while not files.exists(f"{bucket}/model.odd"):
        time.sleep(0.2)
    assert files.read(f"{bucket}/model.odd") == files.read(f"{local}/model.odd")


def test_a_workers_error_is_one_line(wheel, cluster, bucket):
    said = wheel.odd("train", f"{bucket}/missing", "--model", f"{bucket}/model.odd", *cluster.options, code=1).stderr
    assert said.splitlines()[-1] == f"odd: {bucket}/missing: no such file or folder"


def test_each_photo_has_one_row_after_a_worker_is_killed(wheel, cluster, local, bucket):
    if not cluster.pools:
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
            for pool in cluster.pools:
                os.kill(max(workers_of(pool)), signal.SIGKILL)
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
